"""What a specialist has learnt: linear maps over its encoders' features."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file, save

from ..core.folders import replacing


@dataclass(frozen=True, eq=False)
class Heads:
    """A linear map is (inputs + 1, outputs), with its bias last."""

    locator: np.ndarray
    """From a square to the share of it that the subject covers."""
    centre: np.ndarray
    spread: np.ndarray
    classifier: np.ndarray
    """From an embedding to calibrated logits, one for each of the manifest's categories."""
    presence: np.ndarray
    """From a summary to the logit that it shows the subject, and not what lies beside it."""
    presence_limits: np.ndarray
    """The logits below which a photo is refused, and doubted."""
    captions: np.ndarray
    """The summaries that the manifest's captions describe: (captions, width)."""
    cases: np.ndarray
    """Each training photo's embedding, at unit length. The arrays below follow their order."""
    case_digests: np.ndarray
    case_categories: np.ndarray
    case_probabilities: np.ndarray
    """From a classifier that saw nothing of the photo's group: (photos, categories)."""
    case_captions: np.ndarray
    """How well each caption describes it: (photos, captions)."""

    def embed(self, squares: np.ndarray) -> np.ndarray:
        return (pool(squares, self.locator) - self.centre) / self.spread

    def save(self, file: Path) -> None:
        arrays = {name: np.ascontiguousarray(array) for name, array in asdict(self).items()}
        with replacing(file) as draft:
            draft.write_bytes(save(arrays))

    @classmethod
    def load(cls, file: Path) -> Self:
        return cls(**load_file(file))


def linear(inputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return inputs @ weights[:-1] + weights[-1]


def pool(squares: np.ndarray, locator: np.ndarray) -> np.ndarray:
    """Average (pictures, squares, width) where the subject lies, whatever the framing."""
    weights = linear(squares, locator).clip(0.02, 1) ** 3
    return (weights * squares).sum(axis=1) / weights.sum(axis=1)
