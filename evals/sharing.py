"""What must be taken out of a run and its figures before they are shown to anyone else."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..intake.columns import identifies
from .metric_records import RowMetrics
from .records import Run

MIN_GROUPS = 3
"""A value of a column that fewer groups share may be a patient's id, a file name or a note."""

_LOCATION = re.compile(r"\w+://\S+|(?<![\w/\\)%])(?:[A-Za-z]:|~|\.{1,2})?[/\\]+[^\s/\\]\S*")


def public_names(backbones: Iterable[str]) -> dict[str, str]:
    """Number the backbones whose name holds a path or an address. The others keep theirs."""
    private = [name for name in dict.fromkeys(backbones) if _is_private(name)]
    return {name: f"private model {number}" for number, name in enumerate(private, 1)}


def shareable(run: Run, metrics: Sequence[RowMetrics]) -> tuple[Run, list[RowMetrics]]:
    """Copies without paths, addresses, or the rare values of the columns in `run.by`."""
    names = public_names(row.backbone for row in run.rows)
    common = {
        (split.column, split.value)
        for row in metrics
        for split in row.splits
        if split.groups >= MIN_GROUPS and not identifies(split.column)
    }

    def cleaned(text: str) -> str:
        for name in sorted(names, key=len, reverse=True):
            text = re.sub(rf"(?<![\w/\\-]){re.escape(name)}(?![\w/\\-])", names[name], text)
        return _LOCATION.sub("[path]", text)

    def public(record: object) -> dict[str, str]:
        return {field: cleaned(getattr(record, field)) for field in ("mode", "backbone")}

    return run.replace(
        rows=tuple(row.replace(**public(row), unavailable=None, notes=()) for row in run.rows),
        notes=tuple(map(cleaned, run.notes)),
    ), [
        row.replace(
            **public(row),
            unavailable=row.unavailable and cleaned(row.unavailable),
            comparisons=tuple(other.replace(**public(other)) for other in row.comparisons),
            splits=tuple(split for split in row.splits if (split.column, split.value) in common),
        )
        for row in metrics
    ]


def _is_private(backbone: str) -> bool:
    """A hub id has one slash, so a relative folder of that shape is known only by being there."""
    is_nested = "\\" in backbone or backbone.count("/") > 1
    return is_nested or bool(_LOCATION.search(backbone)) or Path(backbone).is_dir()
