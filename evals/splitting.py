"""Which photos a sweep learns from, and which it scores."""

from collections.abc import Sequence

from ..core import DataError, SettingsError, Task
from ..intake import Folds, Sample, Split, fingerprint, join_groups, make_folds, read_set
from .sweep import Sweep


def split_for(sweep: Sweep, data: str, task: Task, learns: bool) -> Folds:
    """Cross-validation folds, or one split for an external set.

    `learns` says whether any mode takes photos from a training side.
    """
    samples = read_set(data, task, sweep.label_map)
    scored = read_set(sweep.test, task, sweep.label_map) if sweep.test else samples
    columns = {column for sample in scored for column in sample.columns}
    if unknown := [column for column in sweep.by if column.lower() not in columns]:
        known = f"Its columns are {', '.join(sorted(columns))}" if columns else "It is no table"
        raise SettingsError(f"{sweep.test or data} has no column {unknown[0]}. {known}.")
    if sweep.test:
        return _against(join_groups(samples) if learns else [], join_groups(scored))
    try:
        return make_folds(samples, sweep.folds, sweep.seed, sweep.plain_folds)
    except DataError:
        if learns:
            raise
    note = "The set can't be split into folds. These modes need none, so it is scored whole."
    return _whole([], join_groups(samples), [note])


def _against(samples: Sequence[Sample], test: Sequence[Sample]) -> Folds:
    seen = fingerprint(test).seen(samples) if samples else []
    leaking = {sample.group for sample, twin in zip(samples, seen, strict=True) if twin}
    training = [sample for sample in samples if sample.group not in leaking]
    notes = ["The figures are for an external test set."]
    if samples and not training:
        raise DataError("The test set has a twin of every training photo, or of its group.")
    if leaking:
        notes.append(
            f"{len(samples) - len(training)} training photos were left out, because the test set "
            "has a twin of them or of their group."
        )
    return _whole(training, test, notes)


def _whole(training: Sequence[Sample], scored: Sequence[Sample], notes: Sequence[str]) -> Folds:
    split = Split(training=tuple(training), held_out=tuple(scored))
    return Folds(samples=split.held_out, splits=(split,), leaked=frozenset(), notes=tuple(notes))
