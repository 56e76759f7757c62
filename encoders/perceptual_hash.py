"""A perceptual hash that can be compared under flips and quarter turns without the photo."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from ..core import Picture, digest_of
from .protocol import Features

_SIDE = 32
_WAVES = 8
_COSINES = np.cos(np.pi * np.outer(np.arange(_WAVES), np.arange(_SIDE) + 0.5) / _SIDE)


class PerceptualHash:
    """The signs of the grey photo's lowest frequencies, as 1 and -1."""

    width = _WAVES**2
    key = digest_of("signs of the cosine transform", _SIDE, _WAVES)

    def encode(self, photos: Sequence[Picture]) -> Features:
        size, filter_ = (_SIDE, _SIDE), Image.Resampling.LANCZOS
        grey = np.stack([np.asarray(p.image().convert("L").resize(size, filter_)) for p in photos])
        signs = np.where(_COSINES @ grey @ _COSINES.T < 0, -1, 1)
        return signs.reshape(-1, self.width).astype(np.float16)


def differing_bits(first: Features, second: Features) -> np.ndarray:
    """The distance of each pair of hashes, in the orientation that fits best: (first, second)."""
    squares = first.astype(np.float32).reshape(-1, _WAVES, _WAVES)
    others = second.astype(np.float32).T
    # A flip negates the odd frequencies along its axis.
    flips = (np.ones(_WAVES, np.float32), np.resize(np.array([1, -1], np.float32), _WAVES))
    agreement = np.zeros((len(first), len(second)), np.float32)
    for turned in (squares, squares.transpose(0, 2, 1)):
        for signs in (np.outer(rows, columns) for rows in flips for columns in flips):
            np.maximum(agreement, (turned * signs).reshape(-1, _WAVES**2) @ others, out=agreement)
    return (_WAVES**2 - agreement) / 2
