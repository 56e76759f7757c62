"""How figures and cautions are put into words, in the terminal and on the pages alike."""

from ..core import Record
from .metric_records import Interval, RowMetrics, Spread

UNDEFINED = "–"
PUBLISHED = (
    "Published figures are the FT-ARM paper's, on PIID. They are not comparable with figures on "
    "any other set."
)


class Caution(Record):
    """Something that a reader must know before believing a row."""

    mark: str
    text: str


def cautions(row: RowMetrics) -> list[Caution]:
    found = {}
    if row.unavailable:
        found["NA"] = row.unavailable
    if row.unseen:
        rest = (
            f"Accuracy on the other {row.unseen.n:,}: {percent(row.unseen.accuracy)}."
            if row.unseen.n
            else "No unseen photo is left."
        )
        found["seen in training"] = (
            f"{row.seen_in_training:,} of {row.n:,} photos, or their twins, were trained on, "
            f"which flatters the figures. {rest}"
        )
    if row.missing:
        found["incomplete"] = (
            f"{row.missing:,} of {row.n + row.missing:,} photos got no reply, and are not scored."
        )
    if row.outdated:
        found["outdated"] = "From an earlier sweep, with other data or settings."
    return [Caution(mark=mark, text=text) for mark, text in found.items()]


def percent(fraction: float | None) -> str:
    return UNDEFINED if fraction is None else f"{fraction:.1%}"


def number(value: float | None, decimals: int = 2) -> str:
    return UNDEFINED if value is None else f"{value:,.{decimals}f}"


def interval(bounds: Interval | None) -> str:
    return UNDEFINED if bounds is None else f"{100 * bounds[0]:.1f}–{100 * bounds[1]:.1f}"


def spread(figure: Spread | None) -> str:
    return UNDEFINED if figure is None else f"{100 * figure.mean:.1f} ± {100 * figure.sd:.1f}"


def published(figure: tuple[float, float]) -> str:
    """A paper's mean and SD, with no more digits than it gave."""
    return f"{100 * figure[0]:g} ± {100 * figure[1]:g}"


def points(difference: float) -> str:
    return f"{100 * difference:+.1f}".replace("-", "−") if difference else "0.0"


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
