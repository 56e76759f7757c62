"""What differs between families of local models."""

from collections.abc import Sequence
from typing import Any, Protocol

from PIL import Image
from torch import Tensor

Features = dict[str, Tensor]
"""One photo's output from the vision tower. It is taken before the connector, which adapters
may change."""


class Family(Protocol):
    """`model` and `processor` are transformers' own objects for that family."""

    max_images: int | None
    batch_size: int
    cache_bytes: int
    """Room in memory for the features of all photos in flight."""
    shares_openings: bool
    """Whether the tokens before a photo are computed without regard to it."""
    lora_targets: dict[str, str]
    """A pattern of module names for each of `language`, `connector` and `vision`."""

    def encode(
        self, model: Any, processor: Any, image: Image.Image, resolution: int | None
    ) -> Features:
        """Run the vision tower on an image shrunk to `resolution`, or at the model's own."""
        ...

    def placeholder(self, model: Any, processor: Any, features: Features) -> str:
        """The text that stands for one photo in a prompt."""
        ...

    def photo_inputs(self, model: Any, ids: Tensor, features: Sequence[Features]) -> dict[str, Any]:
        """The forward arguments that bring photos, in reading order, into ids (rows, tokens)."""
        ...

    def step_inputs(self, features: Sequence[Features]) -> dict[str, Tensor]:
        """The forward arguments of each later token, with one row for each prompt."""
        ...

    def pooled(self, features: Features) -> Tensor:
        """An average of the patches (width,), for a linear probe."""
        ...
