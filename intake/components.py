"""Connected components: a twin's twin, or a twin's patient, belongs with it too."""

from collections import defaultdict
from collections.abc import Hashable, Sequence


def connect(count: int, *keys: Sequence[Hashable | None]) -> list[int]:
    """Number the items so that two with an equal key in any one of `keys` have one number."""
    from scipy.cluster.hierarchy import DisjointSet

    sets = DisjointSet(range(count))
    for column in keys:
        firsts: dict[Hashable, int] = {}
        for item, key in enumerate(column):
            if key is not None:
                sets.merge(item, firsts.setdefault(key, item))
    return [sets[item] for item in range(count)]


def members(components: Sequence[Hashable]) -> list[list[int]]:
    """The items of each component, in order."""
    items = defaultdict(list)
    for item, component in enumerate(components):
        items[component].append(item)
    return list(items.values())
