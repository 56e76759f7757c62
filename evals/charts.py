"""The report's charts, as SVG to stand inside a page."""

import io
import re
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from itertools import cycle
from typing import Any, ParamSpec

import numpy as np
from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator, PercentFormatter

from ..core import Epoch, Task
from ..core.loss_plot import loss_figure
from .metric_records import RowMetrics
from .wording import cautions

Arguments = ParamSpec("Arguments")
Colours = Mapping[str, str]

_PALETTE = ("#0072b2", "#56b4e9", "#009e73", "#e69f00", "#b565a7", "#c8401e", "#5b6573", "#8c6d1f")
_MARKERS = "os^DvPX*"
_GREY = "#5b6573"
_STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": "#b9c0ca",
    "axes.grid": True,
    "axes.labelcolor": _GREY,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.titley": 1,
    "font.size": 9,
    "grid.color": "#e8ebef",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "ftarm",
    "text.color": "#1b2430",
    "text.parse_math": False,
    "text.usetex": False,
    "xtick.color": _GREY,
    "xtick.major.size": 0,
    "ytick.color": _GREY,
    "ytick.major.size": 0,
}


def _as_svg(draw: Callable[Arguments, Figure]) -> Callable[Arguments, Markup]:
    @wraps(draw)
    def drawn(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Markup:
        file = io.StringIO()
        with rc_context(_STYLE), warnings.catch_warnings():
            # The browser draws the text, with its own fonts.
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
            draw(*args, **kwargs).savefig(file, format="svg", metadata=metadata)
        return Markup(
            re.sub(r'\A.*?(viewBox="[^"]*").*?>', r"<svg \1>", file.getvalue(), flags=re.DOTALL)
        )

    return drawn


def mode_colours(modes: Iterable[str]) -> Colours:
    return dict(zip(dict.fromkeys(modes), cycle(_PALETTE)))


@_as_svg
def cost_chart(rows: Sequence[RowMetrics], colours: Colours) -> Figure:
    """Accuracy against model size, and against time. A row with a caution is hollow."""
    markers = dict(zip(dict.fromkeys(row.backbone for row in rows), cycle(_MARKERS)))
    figure = Figure(
        figsize=(12, max(4, 0.24 * (len(colours) + len(markers)))), layout="constrained"
    )
    size, time = figure.subplots(1, 2, sharey=True)
    # The modes of one backbone have one size, and would hide each other's intervals.
    nudges = dict(
        zip(colours, 1.03 ** (np.arange(len(colours)) - (len(colours) - 1) / 2), strict=True)
    )
    for row in rows:
        colour = colours[row.title]
        for axes, x in (
            (size, (row.parameters or 0) * nudges[row.title]),
            (time, row.seconds_per_photo),
        ):
            if x:
                if row.accuracy_interval:
                    axes.plot([x, x], row.accuracy_interval, color=colour, linewidth=1, alpha=0.6)
                face = "white" if cautions(row) else colour
                axes.plot(
                    x, row.accuracy, markers[row.backbone], color=colour, markerfacecolor=face
                )
    size.set(title="Accuracy against model size", xlabel="Parameters", ylim=(-0.02, 1.02))
    time.set(title="Accuracy against time", xlabel="Model seconds a photo")
    size.yaxis.set_major_formatter(PercentFormatter(1))
    _logarithmic(size, _short_count, "No backbone's size is known")
    _logarithmic(time, "{:g}".format, "No time was recorded")
    shapes = {
        name: Line2D([], [], marker=marker, color=_GREY, linestyle="")
        for name, marker in markers.items()
    }
    _legend(figure, rows, colours, shapes)
    return figure


@_as_svg
def backbone_chart(rows: Sequence[RowMetrics], task: Task, colours: Colours) -> Figure:
    """The modes of one backbone: sensitivity over folds, and any ROC and reliability curves."""
    if any(row.probabilities for row in rows):
        figure = Figure(figsize=(12, 3.5), layout="constrained")
        boxes, roc, reliability = figure.subplots(1, 3, width_ratios=(1.7, 1, 1))
        _draw_probabilities(roc, reliability, rows, colours)
    else:
        figure = Figure(figsize=(12, 3), layout="constrained")
        boxes = figure.subplots()
    _draw_boxes(boxes, rows, task, colours)
    _legend(figure, rows, colours, {})
    return figure


@_as_svg
def loss_chart(training: Mapping[str, Sequence[Epoch]]) -> Figure:
    return loss_figure(
        {f"fold {key}" if key.isdigit() else key: log for key, log in training.items()}
    )


def _draw_boxes(axes: Axes, rows: Sequence[RowMetrics], task: Task, colours: Colours) -> None:
    step = min(0.8 / len(rows), 0.25)
    for place, row in enumerate(rows):
        colour = colours[row.title]
        dots = []
        for number, label in enumerate(row.labels):
            x = number + step * (place - (len(rows) - 1) / 2)
            figures = [fold.sensitivity[label.label] for fold in row.folds] or [label.sensitivity]
            known = [figure for figure in figures if figure is not None]
            dots += [(x, figure) for figure in known]
            if len(known) > 1:
                low, first, median, third, high = np.percentile(known, [0, 25, 50, 75, 100])
                left, right = x - 0.4 * step, x + 0.4 * step
                axes.fill(
                    [left, right, right, left],
                    [first, first, third, third],
                    color=colour,
                    alpha=0.35,
                    linewidth=0,
                )
                axes.plot(
                    [x, x, np.nan, left, right],
                    [low, high, np.nan, median, median],
                    color=colour,
                    linewidth=1,
                )
        axes.plot(
            *zip(*dots, strict=True), "o", color=colour, markersize=2.5 if row.fold_accuracy else 6
        )
    crowded = len(task.labels) * max(map(len, task.label_names)) > 50
    axes.set_xticks(
        range(len(task.labels)),
        task.label_names,
        rotation=30 * crowded,
        ha="right" if crowded else "center",
    )
    over = ", over folds" if any(row.fold_accuracy for row in rows) else ""
    axes.set(
        title=f"Sensitivity by {task.label_noun}{over}",
        xlim=(-0.5, len(task.labels) - 0.5),
        ylim=(-0.02, 1.02),
    )
    axes.xaxis.grid(False)
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _draw_probabilities(
    roc: Axes, reliability: Axes, rows: Sequence[RowMetrics], colours: Colours
) -> None:
    for axes in (roc, reliability):
        axes.plot([0, 1], [0, 1], "--", color="#b9c0ca", linewidth=1)
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    roc.set(title="ROC", xlabel="1 − specificity", ylabel="Sensitivity")
    reliability.set(title="Reliability", xlabel="Confidence", ylabel="Accuracy")
    for row in rows:
        if figures := row.probabilities:
            colour = colours[row.title]
            if figures.roc:
                roc.plot([0, *np.linspace(0, 1, len(figures.roc))], [0, *figures.roc], color=colour)
            reliability.plot(
                [each.confidence for each in figures.reliability],
                [each.accuracy for each in figures.reliability],
                "o-",
                color=colour,
                markersize=3,
                linewidth=0.8,
            )


def _logarithmic(axes: Axes, tick: Callable[[float], str], if_empty: str) -> None:
    if not axes.lines:
        axes.set_xticks([])
        axes.text(0.5, 0.5, if_empty, ha="center", color=_GREY, transform=axes.transAxes)
        return
    low, high = axes.dataLim.intervalx
    # At least a decade, so that the nudge between modes never reads as a difference in size.
    margin = max(1.6, (12 * low / high) ** 0.5)
    axes.set(xscale="log", xlim=(low / margin, high * margin))
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 500 else (1,)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: tick(value)))


def _short_count(count: float) -> str:
    for unit, suffix in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")):
        if count >= unit:
            return f"{count / unit:g}{suffix}"
    return f"{count:g}"


def _legend(
    figure: Figure, rows: Sequence[RowMetrics], colours: Colours, more: dict[str, Line2D]
) -> None:
    modes = [mode for mode in colours if any(row.title == mode for row in rows)]
    lines = [Line2D([], [], color=colours[mode], linewidth=4) for mode in modes]
    figure.legend(
        [*lines, *more.values()], [*modes, *more], loc="outside right upper", handlelength=1.2
    )
