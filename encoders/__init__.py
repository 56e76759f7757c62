"""Frozen image encoders, and the cache of their features."""

from .cache import cache_folder, cached_features
from .dino import Dino
from .perceptual_hash import PerceptualHash, differing_bits
from .protocol import Encoder, Features

__all__ = [
    "Dino",
    "Encoder",
    "Features",
    "PerceptualHash",
    "cache_folder",
    "cached_features",
    "differing_bits",
]
