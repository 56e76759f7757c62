"""Encoded photos, kept so that each is encoded once."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from safetensors.torch import load_file, save_file

from ..core import digest_of
from ..core.folders import replacing
from .family import Features
from .tensor_cache import TensorCache, size_of

# The 64 photos in flight, the batch that replaces some of them, and few-shot examples.
_PHOTOS_IN_MEMORY = 104


class FeatureCache:
    """The latest features in memory and, while a folder is lent, all of them on disk.

    `maker` is a digest of all that decides the features, apart from their keys.
    """

    def __init__(self, memory_bytes: int, maker: str) -> None:
        self._memory: TensorCache[Features] = TensorCache(memory_bytes, _PHOTOS_IN_MEMORY)
        self._maker = maker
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
        features, file = self._memory.get(key), self._file(key)
        if features is None and file and file.exists():
            self._memory.put(key, features := load_file(file))
        return features

    def put(self, key: str, features: Features) -> None:
        self._memory.put(key, features)
        if (file := self._file(key)) and self._room > size_of(features):
            self._room -= size_of(features)
            with replacing(file) as draft:
                save_file(features, draft)

    def _file(self, key: str) -> Path | None:
        return self._folder and self._folder / digest_of(self._maker, key)
