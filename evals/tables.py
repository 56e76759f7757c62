"""The table that a sweep prints."""

from collections.abc import Iterator, Sequence

from rich import box
from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from .metric_records import RowMetrics
from .prompt_sets import Contrast, Flip, contrasts
from .wording import (
    PUBLISHED,
    cautions,
    interval,
    number,
    p_value,
    percent,
    points,
    published,
    spread,
)

_WIDTHS = {
    "n": 6,
    "no\nlabel": 6,
    "accuracy": 9,
    "95%\ninterval": 11,
    "folds:\nmean ± SD": 12,
    "macro\nF1": 8,
    "s a\nphoto": 6,
}
_MOST_FLIPS = 10


def terminal_table(metrics: Sequence[RowMetrics], flips: Sequence[Flip] = ()) -> RenderableType:
    """A table for each backbone, with its cautions below it. It fits 80 columns."""
    parts: list[RenderableType] = []
    for backbone in dict.fromkeys(row.backbone for row in metrics):
        rows = [row for row in metrics if row.backbone == backbone]
        parts += [Text(backbone, style="bold cyan"), _table(rows), *_footnotes(rows), Text()]
        for contrast in contrasts(rows):
            parts += [*_contrast(contrast, flips), Text()]
    if any(row.published for row in metrics):
        parts.append(Text(PUBLISHED, style="dim"))
    return Group(*parts)


def _table(rows: Sequence[RowMetrics]) -> Table:
    table = Table(
        # The padded heading lines the tables up, yet lets the column shrink for long figures.
        Column("mode".ljust(13), overflow="fold"),
        *(
            Column(heading, justify="right", no_wrap=True, min_width=width)
            for heading, width in _WIDTHS.items()
        ),
        box=box.SIMPLE_HEAD,
        show_edge=False,
        padding=0,
    )
    for row in rows:
        if row.unavailable:
            table.add_row(Text(row.title), "", "", "NA", "", "", "NA", style="dim")
        else:
            table.add_row(
                Text.assemble(row.title, (" !" if cautions(row) else "", "bold yellow")),
                f"{row.n:,}",
                f"{row.failed:,}",
                Text(percent(row.accuracy), style="bold"),
                interval(row.accuracy_interval),
                spread(row.fold_accuracy),
                percent(row.macro_f1),
                number(row.seconds_per_photo),
            )
        if row.published:
            accuracy, f1 = published(row.published.accuracy), published(row.published.f1)
            table.add_row("  published", "", "", "", "", accuracy, f1, style="dim")
    return table


def _contrast(contrast: Contrast, flips: Sequence[Flip]) -> Iterator[RenderableType]:
    row, test = contrast.row, contrast.test
    yield Text(f"{row.mode}: {row.prompts} against {contrast.baseline.prompts}", style="bold")
    yield Text(
        f"{points(test.difference)} points on {test.n:,} photos, {p_value(test.p)} "
        f"(corrected, {p_value(test.p_holm)})."
    )
    yield Text(f"Labels changed: {test.changed:,}. Fixed: {test.fixed:,}. Broke: {test.broke:,}.")
    own = sorted((flip for flip in flips if flip.key == row.key), key=lambda flip: flip.effect)
    for flip in own[:_MOST_FLIPS]:
        before, after = (label or "no label" for label in (flip.before, flip.after))
        yield Text(f"  {flip.effect}: {flip.photo}, {before} → {after}")
    if more := len(own[_MOST_FLIPS:]):
        yield Text(f"  and {more:,} more, in cases.html", style="dim")


def _footnotes(rows: Sequence[RowMetrics]) -> Iterator[RenderableType]:
    for row in rows:
        for caution in cautions(row):
            style = "dim" if row.unavailable else "bold yellow"
            yield Text.assemble((f"{row.title}, {caution.mark}: ", style), caution.text)
