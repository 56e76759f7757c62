"""Photos of the categories that a task watches for, dealt into the folds of its labelled ones."""

from collections.abc import Iterable, Sequence

from .folds import Folds
from .groups import join_groups
from .labelled_set import Sample, Split


def add_watched(folds: Folds, samples: Sequence[Sample], twins: bool) -> Folds:
    """Deal out those of `samples` that `folds` lacks. They never move a labelled photo."""
    placed = {sample.name: sample for sample in folds.samples}
    if len(placed) == len(samples):
        return folds
    joined = join_groups(samples, twins=twins)
    mates = {one.group: placed[one.name] for one in joined if one.name in placed}
    numbers = [split.fold for split in folds.splits]

    def fold_of(sample: Sample) -> int | None:
        if labelled := placed.get(sample.name) or mates.get(sample.group):
            return labelled.fold
        if sample.fold in numbers:
            return sample.fold
        return numbers[int(sample.group_key, 16) % len(numbers)]

    dealt = [sample.replace(fold=fold_of(sample)) for sample in joined]
    watched = [sample for sample in dealt if sample.name not in placed]

    def with_mates(some: Iterable[Sample]) -> tuple[Sample, ...]:
        return tuple(one.replace(group=mates.get(one.group, one).group) for one in some)

    def extended(split: Split) -> Split:
        barred = {one.group for one in dealt if one.fold == split.fold}
        training = with_mates(one for one in watched if one.group not in barred)
        held_out = with_mates(one for one in watched if one.fold == split.fold)
        return split.replace(training=split.training + training, held_out=split.held_out + held_out)

    return folds.replace(
        samples=folds.samples + with_mates(watched), splits=tuple(map(extended, folds.splits))
    )
