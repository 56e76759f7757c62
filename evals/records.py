"""What a run folder holds."""

from pathlib import Path

from ..core import Assessment, Epoch, Record, Task

FORMAT_VERSION = 1


class Prediction(Assessment):
    """One line of predictions.jsonl: an assessment, beside the truth."""

    mode: str
    backbone: str
    fold: int | None
    """None where the whole set is scored at once, as an external test set is."""
    photo: str
    """The sample's name in its set."""
    path: Path
    digest: str
    group: str
    truth: str
    columns: dict[str, str] = {}  # noqa: RUF012
    seen_in_training: bool = False
    """Whether this photo, or a twin of it, was among those that the row learnt from."""


class Published(Record):
    """A paper's figures for one row, as fractions: mean and SD over folds."""

    accuracy: tuple[float, float]
    f1: tuple[float, float]


class Row(Record):
    """One mode on one backbone."""

    mode: str
    backbone: str
    setup: str = ""
    """A digest of the data and settings behind the row's predictions."""
    planned: int = 0
    """How many predictions make it complete. Those missing got no reply, and are not scored."""
    unavailable: str | None = None
    """Why this combination can't work."""
    outdated: bool = False
    """Whether the folder's latest sweep left this row out, and would have run it otherwise."""
    parameters: int | None = None
    """The backbone's size, where it is known."""
    training: dict[str, tuple[Epoch, ...]] = {}  # noqa: RUF012
    """The log of each adapter, by its fold's number, or by `all`."""
    notes: tuple[str, ...] = ()
    """The notes of the sweep that made it."""
    published: Published | None = None

    @property
    def key(self) -> tuple[str, str]:
        return self.mode, self.backbone


class Run(Record):
    """run.json: what was swept."""

    format_version: int = FORMAT_VERSION
    task: Task
    rows: tuple[Row, ...]
    by: tuple[str, ...] = ()
    """The columns by which the figures are split."""
    seed: int = 0
    folds: dict[str, dict[str, int]] = {}  # noqa: RUF012
    """Each photo's fold by its digest, for each way of splitting that has been used."""
    notes: tuple[str, ...] = ()
    """What a reader must know, such as leaks. Counts only: never a file name or patient data."""
