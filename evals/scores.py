"""Accuracy and macro F1 from confusion counts, for thousands of resamples at a time."""

from collections.abc import Sequence

import numpy as np

from ..core import Task
from .metric_records import Score
from .records import Prediction
from .statistics import percentile_interval, resampled_totals


def label_numbers(predictions: Sequence[Prediction], task: Task) -> tuple[np.ndarray, np.ndarray]:
    """The truths and the answers as positions in the task. No label comes after the last."""
    number = {label: index for index, label in enumerate((*task.label_names, None))}
    return (
        np.array([number[prediction.truth] for prediction in predictions], dtype=int),
        np.array([number[prediction.label] for prediction in predictions], dtype=int),
    )


def score(predictions: Sequence[Prediction], task: Task, seed: int) -> Score:
    if not predictions:
        return Score()
    names, group = np.unique([prediction.group for prediction in predictions], return_inverse=True)
    counts = np.zeros((len(names), len(task.labels), len(task.labels) + 1), dtype=int)
    np.add.at(counts, (group, *label_numbers(predictions, task)), 1)
    confusion = counts.sum(axis=0)
    pooled = Score(
        n=len(predictions),
        groups=len(names),
        failed=int(confusion[:, -1].sum()),
        accuracy=float(_accuracy(confusion)),
        macro_f1=float(_macro_f1(confusion)),
    )
    if len(names) < 2:
        return pooled
    resampled = resampled_totals(counts, seed)
    return pooled.replace(
        accuracy_interval=percentile_interval(_accuracy(resampled)),
        macro_f1_interval=percentile_interval(_macro_f1(resampled)),
    )


def _accuracy(confusion: np.ndarray) -> np.ndarray:
    """(..., labels, labels + 1) -> (...)."""
    return confusion.trace(axis1=-2, axis2=-1) / confusion.sum(axis=(-2, -1))


def _macro_f1(confusion: np.ndarray) -> np.ndarray:
    """(..., labels, labels + 1) -> (...), over the labels that are a truth or an answer."""
    occurrences = confusion.sum(axis=-1) + confusion.sum(axis=-2)[..., :-1]
    f1 = 2 * confusion.diagonal(axis1=-2, axis2=-1) / np.maximum(occurrences, 1)
    return f1.sum(axis=-1) / (occurrences > 0).sum(axis=-1)
