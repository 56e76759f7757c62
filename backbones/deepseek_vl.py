"""DeepSeek-VL, the first of that name. DeepSeek-VL2 is another model, which transformers lacks."""

from collections.abc import Sequence
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from .family import LANGUAGE_TARGETS, Family, Features, as_prompt_tokens, connector_inputs, shrunk


class DeepSeekVL(Family):
    """The 1.3B model, with one vision tower."""

    _towers: tuple[str, ...] = ("patches",)
    _connector = "linear1"

    def __init__(self) -> None:
        self.lora_targets = {
            "language": LANGUAGE_TARGETS,
            "connector": rf".*aligner\.{self._connector}",
            "vision": r".*\.vision_model.*\.self_attn\.(q|v)_proj",
        }

    def encode(
        self, model: Any, processor: Any, image: Image.Image, resolution: int | None
    ) -> Features:
        pixels = processor.image_processor([shrunk(image, resolution)], return_tensors="pt")
        outputs = connector_inputs(model, model.model.aligner, **pixels)
        return {tower: output[0] for tower, output in zip(self._towers, outputs, strict=True)}

    def photo_inputs(self, model: Any, ids: Tensor, features: Sequence[Features]) -> dict[str, Any]:
        outputs = (torch.stack([photo[tower] for photo in features]) for tower in self._towers)
        return as_prompt_tokens(model.model.aligner(*(one.to(model.device) for one in outputs)))


class DeepSeekVLHybrid(DeepSeekVL):
    """The 7B model, with a second tower for fine detail."""

    _towers = ("patches", "fine_patches")
    _connector = "vision_proj"
