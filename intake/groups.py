"""Groups of samples that must stay on one side of every split."""

from collections.abc import Sequence

from ..core import digest_of
from .components import connect, members
from .fingerprints import LookalikeError, fingerprint
from .labelled_set import Sample

PLAIN_WAY_OUT = "If the photos are independent, use plain splitting (--plain-folds)."


def join_groups(samples: Sequence[Sample], *, twins: bool = True) -> list[Sample]:
    """Give each sample a group that holds its twins and all of its given group.

    A group's id depends on its photos alone. Without `twins`, no encoder runs, and only exact
    copies are joined.
    """
    try:
        photos = find_twins(samples) if twins else [sample.digest for sample in samples]
    except LookalikeError as error:
        raise LookalikeError(f"{error} {PLAIN_WAY_OUT}") from None
    ids = {}
    for group in members(connect(len(samples), photos, [sample.group for sample in samples])):
        ids |= dict.fromkeys(group, digest_of(min(samples[i].digest for i in group))[:16])
    return [sample.replace(group=ids[i]) for i, sample in enumerate(samples)]


def find_twins(samples: Sequence[Sample]) -> list[int]:
    """A number for each sample, which it shares with its twins."""
    groups = fingerprint(samples).twin_groups()
    return [groups[sample.digest] for sample in samples]
