"""A cache of tensors, bounded in bytes."""

from collections.abc import Hashable, Mapping
from typing import Any, Generic, TypeVar

from cachetools import LRUCache
from torch import Tensor

Entry = TypeVar("Entry", bound=Mapping[Any, Tensor])


def size_of(entry: Mapping[Any, Tensor]) -> int:
    return sum(tensor.nbytes for tensor in entry.values())


class TensorCache(Generic[Entry]):
    """Keeps the latest entries. A limit on their number too keeps it from growing with a long job,
    where the photos in flight need less than `most_bytes`."""

    def __init__(self, most_bytes: int, most_entries: int) -> None:
        least = most_bytes // most_entries
        self._entries: LRUCache[Hashable, Entry] = LRUCache(
            most_bytes, getsizeof=lambda entry: max(size_of(entry), least)
        )

    def get(self, key: Hashable) -> Entry | None:
        return self._entries.get(key)

    def put(self, key: Hashable, entry: Entry) -> None:
        if size_of(entry) <= self._entries.maxsize:
            self._entries[key] = entry

    def clear(self) -> None:
        self._entries.clear()
