"""The `--map` option of every command that reads a labelled set."""

from typing import Annotated

import typer

LabelMapOption = Annotated[
    list[str] | None,
    typer.Option(
        "--map",
        metavar="CLASS=LABEL",
        help='The label of one of the set\'s classes, as in 0="Stage I". Repeat it for each.',
    ),
]


def parse_label_map(pairs: list[str] | None) -> dict[str, str]:
    label_map: dict[str, str] = {}
    for pair in pairs or []:
        name, _, label = (part.strip() for part in pair.partition("="))
        if not name or not label:
            raise typer.BadParameter(f"{pair!r} is not CLASS=LABEL", param_hint="--map")
        if label_map.setdefault(name, label) != label:
            raise typer.BadParameter(f"{name} is mapped to two labels", param_hint="--map")
    return label_map
