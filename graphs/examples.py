"""The labelled photos that a few-shot prompt shows."""

from collections.abc import Sequence

from ..core import DataError, Task, digest_of
from ..intake import Sample


def pick_examples(
    samples: Sequence[Sample], task: Task, per_label: int, seed: int = 0
) -> list[Sample]:
    """Draw photos of each label, from different groups where there are enough, labels in turn."""
    if not per_label:
        return []
    # Ordering by a digest, unlike shuffling, keeps the draw when other photos come or go.
    drawn = sorted(samples, key=lambda sample: digest_of(seed, sample.digest))
    columns = []
    for label in task.label_names:
        ours = [sample for sample in drawn if sample.label == label]
        if len(ours) < per_label:
            raise DataError(
                f"Few-shot needs {per_label} examples of each {task.label_noun}, "
                f"and has {len(ours)} of {label}."
            )
        firsts = {sample.group_key: sample.name for sample in reversed(ours)}
        names = set(firsts.values())
        columns.append(sorted(ours, key=lambda sample: sample.name not in names)[:per_label])
    return [sample for turn in zip(*columns, strict=True) for sample in turn]
