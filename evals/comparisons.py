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
    right, group, label = _aligned(predictions)
    tests = []
    for first, second in combinations(range(len(rows)), 2):
        gains = right[first] - right[second]
        common = ~np.isnan(gains)
        if common.any():
            # An outdated row may have been grouped otherwise, so the other one's groups hold.
            groups = group[second if rows[first].outdated else first, common]
            p = sign_flip_p(np.bincount(groups, gains[common]).astype(int))
            counted = (common, common & (label[first] != label[second]), gains > 0, gains < 0)
            tests.append((first, second, [int(photos.sum()) for photos in counted], p))
    comparisons: list[list[Comparison]] = [[] for _ in rows]
    corrected = holm([test[-1] for test in tests])
    for (first, second, (n, changed, won, lost), p), p_holm in zip(tests, corrected, strict=True):
        for own, other, fixed, broke in ((first, second, won, lost), (second, first, lost, won)):
            comparisons[own].append(
                Comparison(
                    **rows[other].names,
                    n=n,
                    changed=changed,
                    fixed=fixed,
                    broke=broke,
                    difference=(fixed - broke) / n,
                    p=p,
                    p_holm=p_holm,
                )
            )
    return [tuple(each) for each in comparisons]


def _aligned(predictions: Sequence[Sequence[Prediction]]) -> tuple[np.ndarray, ...]:
    """Arrays (rows, photos): 1 for right, 0 for wrong or NaN for no reply; groups; labels."""
    photos: dict[tuple[str, str, str], int] = {}
    groups: dict[str, int] = {}
    places = [
        [photos.setdefault(each.case_key, len(photos)) for each in own] for own in predictions
    ]
    right = np.full((len(predictions), len(photos)), np.nan)
    group = np.zeros(right.shape, dtype=int)
    label = np.full(right.shape, None)
    for row, (place, own) in enumerate(zip(places, predictions, strict=True)):
        right[row, place] = [each.label == each.truth for each in own]
        group[row, place] = [groups.setdefault(each.group, len(groups)) for each in own]
        label[row, place] = [each.label for each in own]
    return right, group, label
