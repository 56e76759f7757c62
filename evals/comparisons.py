"""Paired tests between every two rows of a run."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from .metric_records import Comparison
from .records import Prediction, Row
from .statistics import holm, sign_flip_p


def compare(
    rows: Sequence[Row], predictions: Sequence[Sequence[Prediction]]
) -> list[tuple[Comparison, ...]]:
    """For each row, given with its predictions, its tests against those that share a photo."""
    right, group = _aligned(predictions)
    tests = []
    for first, second in combinations(range(len(rows)), 2):
        gains = right[first] - right[second]
        common = ~np.isnan(gains)
        if common.any():
            # An outdated row may have been grouped otherwise, so the other one's groups hold.
            groups = group[second if rows[first].outdated else first, common]
            p = sign_flip_p(np.bincount(groups, gains[common]).astype(int))
            tests.append((first, second, int(common.sum()), int(gains[common].sum()), p))
    comparisons: list[list[Comparison]] = [[] for _ in rows]
    corrected = holm([test[-1] for test in tests])
    for (first, second, n, gain, p), p_holm in zip(tests, corrected, strict=True):
        for own, other, lead in ((first, rows[second], gain), (second, rows[first], -gain)):
            comparisons[own].append(
                Comparison(
                    mode=other.mode,
                    backbone=other.backbone,
                    n=n,
                    difference=lead / n,
                    p=p,
                    p_holm=p_holm,
                )
            )
    return [tuple(each) for each in comparisons]


def _aligned(predictions: Sequence[Sequence[Prediction]]) -> tuple[np.ndarray, np.ndarray]:
    """Two arrays (rows, photos): 1 for right, 0 for wrong or NaN for no reply; group numbers."""
    photos: dict[tuple[str, str, str], int] = {}
    groups: dict[str, int] = {}
    places = [
        [photos.setdefault((each.photo, each.digest, each.truth), len(photos)) for each in own]
        for own in predictions
    ]
    right = np.full((len(predictions), len(photos)), np.nan)
    group = np.zeros(right.shape, dtype=int)
    for row, (place, own) in enumerate(zip(places, predictions, strict=True)):
        right[row, place] = [each.label == each.truth for each in own]
        group[row, place] = [groups.setdefault(each.group, len(groups)) for each in own]
    return right, group
