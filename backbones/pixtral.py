"""Pixtral, which transformers loads as Llava: a photo becomes rows of prompt tokens."""

from collections.abc import Sequence
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from .family import LANGUAGE_TARGETS, Family, Features, as_prompt_tokens, connector_inputs, shrunk


class Pixtral(Family):
    def __init__(self) -> None:
        self.lora_targets = {
            "language": LANGUAGE_TARGETS,
            "connector": r".*multi_modal_projector\.linear_1",
            "vision": r".*vision_tower.*\.attention\.(q|v)_proj",
        }

    def encode(
        self, model: Any, processor: Any, image: Image.Image, resolution: int | None
    ) -> Features:
        pixels = processor.image_processor(
            [shrunk(image, resolution)], patch_size=processor.patch_size, return_tensors="pt"
        )
        (patches,) = connector_inputs(model, model.model.multi_modal_projector, **pixels)
        return {"patches": patches[0], "image_sizes": pixels["image_sizes"]}

    def photo_inputs(self, model: Any, ids: Tensor, features: Sequence[Features]) -> dict[str, Any]:
        patches = torch.cat([photo["patches"] for photo in features]).to(model.device)
        return as_prompt_tokens([model.model.multi_modal_projector(patches)])
