"""Encoded photos, kept so that each is encoded once."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cachetools import LRUCache
from safetensors.torch import load_file, save_file

from ..core.folders import replacing
from .family import Features


def _size(features: Features) -> int:
    return sum(tensor.nbytes for tensor in features.values())


class FeatureCache:
    """The latest features in memory and, while a folder is lent, all of them on disk."""

    def __init__(self, memory_bytes: int) -> None:
        self._memory: LRUCache[str, Features] = LRUCache(memory_bytes, getsizeof=_size)
        self._folder: Path | None = None
        self._room = 0

    @contextmanager
    def on_disk(self, folder: Path) -> Iterator[None]:
        """Keep features in `folder` too, unless an outer job has lent one already."""
        if self._folder:
            yield
            return
        folder.mkdir(parents=True, exist_ok=True)
        # Llama's features take 100 MB a photo. Past half of the free space, encode again instead.
        used = sum(file.stat().st_size for file in folder.iterdir())
        self._folder, self._room = folder, (shutil.disk_usage(folder).free - used) // 2
        try:
            yield
        finally:
            self._folder = None

    def forget(self) -> None:
        self._memory.clear()

    def get(self, key: str) -> Features | None:
        if key not in self._memory and self._folder and (self._folder / key).exists():
            self._memory[key] = load_file(self._folder / key)
        return self._memory.get(key)

    def put(self, key: str, features: Features) -> None:
        self._memory[key] = features
        if self._folder and self._room > _size(features):
            self._room -= _size(features)
            with replacing(self._folder / key) as draft:
                save_file(features, draft)
