"""The picture of a training log."""

from collections.abc import Mapping, Sequence
from math import nan

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from .saved_model import Epoch

_PANELS = {
    "train_loss": "Training loss",
    "validation_loss": "Validation loss",
    "validation_accuracy": "Validation accuracy",
}


def loss_figure(logs: Mapping[str, Sequence[Epoch]]) -> Figure:
    """Draw both losses, on one scale, and validation accuracy, with a line for each named log."""
    figure = Figure(figsize=(12, 3.2), layout="constrained")
    training, validation, accuracy = panels = figure.subplots(1, 3, sharex=True)
    validation.sharey(training)
    for axes, (field, title) in zip(panels, _PANELS.items(), strict=True):
        for epochs in logs.values():
            values = [getattr(epoch, field) for epoch in epochs]
            axes.plot(
                [epoch.number for epoch in epochs],
                [nan if value is None else value for value in values],
                marker="o",
                markersize=3,
            )
        if all(getattr(epoch, field) is None for epochs in logs.values() for epoch in epochs):
            axes.text(0.5, 0.5, "not measured", ha="center", transform=axes.transAxes)
        axes.set(title=title, xlabel="Epoch")
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(True, color="#e8ebef")
    training.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    training.set_ylim(bottom=0)
    accuracy.set_ylim(0, 1.02)
    accuracy.yaxis.set_major_formatter(PercentFormatter(1))
    if logs:
        legend = figure.legend(training.lines, list(logs), loc="outside right upper", frameon=False)
        for text in legend.get_texts():
            text.set_parse_math(False)
    return figure
