"""What a set says about itself, before any photo is opened or any label is resolved."""

from dataclasses import dataclass, field
from pathlib import Path

from ..core import Record


class Entry(Record):
    """One photo, as its set describes it."""

    name: str
    path: Path
    where: str
    """The file and line that describe it, for messages."""
    classes: tuple[str, ...] = ()
    """In the set's own words."""
    note: str | None = None
    location: str | None = None
    group: str | None = None
    patient: str | None = None
    fold: int | None = None
    columns: dict[str, str] = {}  # noqa: RUF012


@dataclass
class Listing:
    """A reader's result. A fault in one row is a problem, and doesn't stop the others."""

    entries: list[Entry] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    outlined: bool = False
    """Whether classes belong to regions, so that a photo may have several or none."""
    unlabelled: str | None = None
    """Why the set has no labels at all."""
    passed_over: list[Path] = field(default_factory=list)
    """Files among the photos whose extension is not a photo's."""
