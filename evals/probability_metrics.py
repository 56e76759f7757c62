"""How well a row's probabilities rank photos, and how far they can be believed."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import auc, brier_score_loss, roc_curve

from ..core import Task
from .metric_records import ProbabilityMetrics, ReliabilityBin
from .records import Prediction
from .scores import label_numbers

_BINS = 10
_FALSE_POSITIVE_RATES = np.linspace(0, 1, 101)


def probability_metrics(predictions: Sequence[Prediction], task: Task) -> ProbabilityMetrics | None:
    """None where no answer has both a label and probabilities."""
    names = task.label_names
    truth, answer = label_numbers(predictions, task)
    given = np.array(
        [[(each.probabilities or {}).get(name, 0.0) for name in names] for each in predictions]
    )
    usable = (answer < len(names)) & (given.sum(axis=1) > 0)
    if not usable.any():
        return None
    truth, answer, given = truth[usable], answer[usable], given[usable]
    given /= given.sum(axis=1, keepdims=True)
    curves = {
        name: roc_curve(truth == number, given[:, number])[:2]
        for number, name in enumerate(names)
        if 0 < (truth == number).sum() < len(truth)
    }
    areas = {name: float(auc(*curve)) for name, curve in curves.items()}
    sampled = [np.interp(_FALSE_POSITIVE_RATES, *curve) for curve in curves.values()]
    bins = _reliability(given[np.arange(len(answer)), answer], truth == answer)
    gaps = [abs(each.accuracy - each.confidence) for each in bins]
    return ProbabilityMetrics(
        n=len(truth),
        auc=float(np.mean(list(areas.values()))) if areas else None,
        label_auc=areas,
        roc=np.mean(sampled, axis=0).round(4).tolist() if sampled else (),
        calibration_error=float(np.average(gaps, weights=[each.n for each in bins])),
        brier=float(
            brier_score_loss(truth, given, labels=range(len(names)), scale_by_half=False)  # pyright: ignore[reportArgumentType]
        ),
        reliability=bins,
    )


def _reliability(confidence: np.ndarray, right: np.ndarray) -> tuple[ReliabilityBin, ...]:
    """The bins of scikit-learn's `calibration_curve` by quantile, with the counts that it omits."""
    edges = np.quantile(confidence, np.linspace(0, 1, _BINS + 1))
    number = np.searchsorted(edges[1:-1], confidence)
    return tuple(
        ReliabilityBin(
            n=int(inside.sum()),
            confidence=float(confidence[inside].mean()),
            accuracy=float(right[inside].mean()),
        )
        for inside in (number == each for each in np.unique(number))
    )
