"""How well, and how fast, twins are found.

python benchmarks/twins.py pairs TABLE    against the `group` column of a table
python benchmarks/twins.py scale          on synthetic features, with no encoder
"""

import hashlib
import os
import tempfile
import time
from collections.abc import Hashable, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np
import typer
from ftarm.core import Photo, Picture
from ftarm.encoders import Dino, Encoder, Features, PerceptualHash, cached_features
from ftarm.intake import Sample, make_folds
from ftarm.intake.components import members
from ftarm.intake.groups import find_twins
from ftarm.intake.reading import survey_set
from ftarm.prompts import load_task

app = typer.Typer()


@app.command()
def pairs(table: Path) -> None:
    """Compare the twins found in the photos alone with the table's groups."""
    samples = survey_set(table, load_task(), None).samples
    given = _pairs([sample.group or sample.name for sample in samples])
    twins = find_twins(samples)
    found = _pairs(twins)
    print(
        f"{len(samples)} photos: {len(found & given)} of {len(given)} given pairs joined "
        f"({len(found & given) / len(given):.1%}), and {len(found - given)} others. "
        f"The largest group has {max(map(len, members(twins)))} photos."
    )


@app.command()
def scale(photos: int = 10_000) -> None:
    """Time caching, joining and splitting, for photos that each have one twin."""
    labels = load_task().label_names
    digests = [hashlib.sha256(str(n).encode()).hexdigest() for n in range(photos)]
    samples = [
        Sample(name=digest, path=Path(), digest=digest, label=labels[n // 2 % len(labels)])
        for n, digest in enumerate(digests)
    ]
    with tempfile.TemporaryDirectory() as cache:
        os.environ["FTARM_CACHE"] = cache
        seeds = {digest: n // 2 for n, digest in enumerate(digests)}
        encoders = [_Synthetic(encoder, seeds) for encoder in (Dino(), PerceptualHash())]
        wall, cpu = time.perf_counter(), time.process_time()
        cached_features(encoders, digests, lambda digest: Photo(digest=digest, jpeg=b""))
        groups = {sample.group for sample in make_folds(samples).samples}
        print(
            f"{photos} photos, {len(groups)} groups, 5 folds: {time.perf_counter() - wall:.1f} s "
            f"({time.process_time() - cpu:.1f} s of CPU)"
        )


class _Synthetic:
    """Fills another encoder's cache with random signs."""

    def __init__(self, encoder: Encoder, seeds: dict[str, int]) -> None:
        self.key, self.width, self._seeds = encoder.key, encoder.width, seeds
        self._size = encoder.width**-0.5 if isinstance(encoder, Dino) else 1

    def encode(self, photos: Sequence[Picture]) -> Features:
        randoms = (np.random.default_rng(self._seeds[photo.digest]) for photo in photos)
        rows = [random.choice([-self._size, self._size], self.width) for random in randoms]
        return np.array(rows, np.float16)


def _pairs(groups: Sequence[Hashable]) -> set[tuple[int, int]]:
    return {pair for group in members(groups) for pair in combinations(group, 2)}


if __name__ == "__main__":
    app()
