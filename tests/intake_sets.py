"""Drawn sets, and a quick stand-in for DINOv2, for the tests of intake."""

import numpy as np
from ftarm.encoders import Dino
from PIL import Image

STAGES = ("Stage I", "Stage II", "Stage III", "Stage IV")
_LEVELS = 7


def mosaic(seed):
    """Tiles in six colours, which `colour_encoder` tells from those of any other seed."""
    random = np.random.default_rng(seed)
    palette = ((random.integers(_LEVELS, size=(6, 3)) + 0.5) * 256 / _LEVELS).astype(np.uint8)
    tiles = palette[random.permutation(36).reshape(6, 6) % 6]
    return Image.fromarray(tiles).resize((96, 96), Image.Resampling.NEAREST)


def save(file, picture):
    """Write an image, or the mosaic of a seed."""
    file.parent.mkdir(parents=True, exist_ok=True)
    (mosaic(picture) if isinstance(picture, int) else picture).save(file)
    return file


def flipped(seed):
    return mosaic(seed).transpose(Image.Transpose.FLIP_LEFT_RIGHT)


def colour_encoder(monkeypatch, cache):
    """Put a colour histogram in DINOv2's place. Gives the list of the digests that it encodes."""
    encoded = []

    def encode(_, photos):
        encoded.extend(photo.digest for photo in photos)
        levels = [np.asarray(photo.image()).astype(int) * _LEVELS // 256 for photo in photos]
        bins = [(pixels @ [_LEVELS**2, _LEVELS, 1]).ravel() for pixels in levels]
        counts = np.stack([np.bincount(row, minlength=Dino.width) for row in bins])
        return (counts / np.linalg.norm(counts, axis=1, keepdims=True)).astype(np.float16)

    monkeypatch.setenv("FTARM_CACHE", str(cache))
    monkeypatch.setattr(Dino, "encode", encode)
    return encoded
