import io

import numpy as np
from ftarm.core import Epoch
from ftarm.core.loss_plot import loss_figure


def test_each_log_is_a_line_in_each_panel_and_both_losses_fit():
    held_out = [
        Epoch(number=1, train_loss=1.0, validation_loss=3.0, validation_accuracy=0.5),
        Epoch(number=2, train_loss=0.5, validation_loss=2.0, validation_accuracy=0.75),
    ]
    figure = loss_figure({"fold 0": held_out, "all": [Epoch(number=1, train_loss=0.9)]})
    np.testing.assert_equal(
        [[list(line.get_ydata()) for line in axes.lines] for axes in figure.axes],
        [[[1.0, 0.5], [0.9]], [[3.0, 2.0], [np.nan]], [[0.5, 0.75], [np.nan]]],
    )
    assert figure.axes[1].get_ylim()[1] >= 3
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["fold 0", "all"]


def test_a_log_without_validation_says_so_under_any_name():
    figure = loss_figure({r"$\nonsense{$": [Epoch(number=1, train_loss=0.9)]})
    figure.savefig(io.BytesIO(), format="png")
    assert [len(axes.texts) for axes in figure.axes] == [0, 1, 1]
