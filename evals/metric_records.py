"""What metrics.json holds. Rates are fractions, and a figure that is undefined is None."""

from ..core import Record
from .records import Published, RowName

Interval = tuple[float, float]


class Score(Record):
    """The headline figures of some predictions, with 95% intervals where there are two groups."""

    n: int = 0
    groups: int = 0
    failed: int = 0
    """How many replies held no label. They count as wrong."""
    accuracy: float | None = None
    accuracy_interval: Interval | None = None
    macro_f1: float | None = None
    macro_f1_interval: Interval | None = None


class Spread(Record):
    """The mean and the sample SD over folds."""

    mean: float
    sd: float


class FoldScore(Score):
    fold: int
    sensitivity: dict[str, float | None]


class SplitScore(Score):
    """The figures of the photos that share one value of a column."""

    column: str
    value: str


class LabelMetrics(Record):
    """One label against the rest."""

    label: str
    n: int
    precision: float | None
    sensitivity: float | None
    specificity: float | None
    f1: float | None


class OrderMetrics(Record):
    """How far off the answers are, among the `n` that have a label."""

    n: int
    kappa: float | None
    two_or_more_off: float
    too_low: float
    too_high: float


class ReliabilityBin(Record):
    n: int
    confidence: float
    accuracy: float


class ProbabilityMetrics(Record):
    """The quality of the probabilities, among the `n` answers that have them."""

    n: int
    auc: float | None
    label_auc: dict[str, float]
    roc: tuple[float, ...]
    """The labels' mean sensitivity at evenly spaced false-positive rates, from 0 to 1."""
    calibration_error: float
    brier: float
    reliability: tuple[ReliabilityBin, ...]


class ReflectionRound(Record):
    """What one round of critique and revision did, summed over photos."""

    number: int
    accepted: int
    rejected: int
    failed: int
    """How many critiques held no verdict."""
    fixed: int
    broke: int
    accuracy_before: float
    accuracy_after: float
    seconds: float
    tokens: int


class WatchedMetrics(Record):
    """The photos of one category that a gate watches for."""

    category: str
    n: int
    flagged: int
    unflagged_as: dict[str, int]
    """The labels that the others got."""


class Step(Record):
    """An answer from some of a mode's parts, and what the whole mode fixed and broke of it."""

    name: str
    accuracy: float
    fixed: int
    broke: int


class ReviewMetrics(Record):
    """Shares are of the row's photos."""

    unflagged: float
    unflagged_accuracy: float | None
    refused: int
    reasons: dict[str, int]
    truth_possible: float | None
    """How often the true label is among those that are not ruled out."""
    critiqued: float | None
    with_rationale: float | None
    watched: tuple[WatchedMetrics, ...]
    steps: tuple[Step, ...]


class Comparison(RowName):
    """A row against the row named here, on the `n` photos that both answered."""

    n: int
    changed: int
    """On how many their labels differ."""
    fixed: int
    """On how many only the row is right."""
    broke: int
    """On how many only the row named here is right."""
    difference: float
    """The row's accuracy, less that of the row named here."""
    p: float
    p_holm: float


class RowMetrics(RowName, Score):
    """All figures of one row, pooled over folds unless they say otherwise."""

    unavailable: str | None = None
    outdated: bool = False
    missing: int = 0
    """How many planned photos got no reply. They are not scored."""
    seen_in_training: int = 0
    unseen: Score | None = None
    """Where some photos were seen in training, the figures of the rest."""
    parameters: int | None = None
    published: Published | None = None
    folds: tuple[FoldScore, ...] = ()
    fold_accuracy: Spread | None = None
    fold_macro_f1: Spread | None = None
    confusion: tuple[tuple[int, ...], ...] = ()
    """A line for each true label, with a column for each answer and a last one for no label."""
    labels: tuple[LabelMetrics, ...] = ()
    order: OrderMetrics | None = None
    probabilities: ProbabilityMetrics | None = None
    reflection: tuple[ReflectionRound, ...] = ()
    review: ReviewMetrics | None = None
    seconds_per_photo: float | None = None
    input_tokens_per_photo: float | None = None
    output_tokens_per_photo: float | None = None
    splits: tuple[SplitScore, ...] = ()
    comparisons: tuple[Comparison, ...] = ()
