"""Small copies of a run's photos, made once each and kept in its folder."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..core import PhotoError
from ..core.folders import replacing
from ..core.progress import progress
from ..intake.photos import read_photo
from .records import Prediction

THUMBNAILS = "thumbnails"
_SIDE = 448
_MAX_THREADS = 8


def make_thumbnails(folder: Path, predictions: Sequence[Prediction]) -> dict[str, str]:
    """By digest, each thumbnail's place in `folder`. A photo gone or changed before has none."""
    sources: defaultdict[str, set[Path]] = defaultdict(set)
    for prediction in predictions:
        sources[prediction.digest].add(prediction.path)
    places = {digest: f"{THUMBNAILS}/{digest}.jpg" for digest in sources}
    needed = [digest for digest, place in places.items() if not (folder / place).is_file()]
    with (
        ThreadPoolExecutor(min(_MAX_THREADS, os.cpu_count() or 1)) as pool,
        progress("Thumbnails", len(needed)) as advance,
    ):
        made = pool.map(
            lambda digest: _make(folder / places[digest], digest, sources[digest]), needed
        )
        for digest, is_made in zip(needed, made, strict=True):
            if not is_made:
                del places[digest]
            advance(1)
    return places


def _make(file: Path, digest: str, sources: Iterable[Path]) -> bool:
    for source in sources:
        try:
            photo = read_photo(source)
        except PhotoError:
            continue
        if photo.digest == digest:
            image = photo.image()
            image.thumbnail((_SIDE, _SIDE))
            with replacing(file) as draft:
                image.save(draft, "JPEG", quality=85)
            return True
    return False
