"""SmolVLM (`idefics3`): a photo becomes prompt tokens."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from torch.signal.windows import gaussian

from .family import Family, Features, as_prompt_tokens


class SmolVLM(Family):
    exportable = True

    def __init__(self) -> None:
        self.lora_targets = {
            "language": r".*text_model.*\.self_attn\.(q|v)_proj",
            "connector": r".*connector\.modality_projection\.proj",
            "vision": r".*vision_model.*\.self_attn\.(q|v)_proj",
        }

    def encode(
        self, model: Any, processor: Any, image: Image.Image, resolution: int | None
    ) -> Features:
        """One square tile: the processor's default of 17 costs 16 times as much."""
        vision = model.config.vision_config
        side = min(resolution or vision.image_size, vision.image_size)
        # The connector folds squares of patches into tokens, so a tile holds whole squares.
        square = vision.patch_size * model.config.scale_factor
        pixels = processor.image_processor(
            [[image.resize((side, side), Image.Resampling.LANCZOS)]],
            do_resize=False,
            do_image_splitting=False,
            max_image_size={"longest_edge": math.ceil(side / square) * square},
            return_tensors="pt",
        )["pixel_values"][0]
        tower = model.model.vision_model
        return {"patches": tower(pixels.to(model.device, model.dtype)).last_hidden_state[0]}

    def placeholder(self, model: Any, processor: Any, features: Features) -> str:
        tokens = len(features["patches"]) // model.config.scale_factor**2
        fence = processor.fake_image_token
        return fence + processor.global_image_tag + processor.image_token * tokens + fence

    def photo_inputs(self, model: Any, ids: Tensor, features: Sequence[Features]) -> dict[str, Any]:
        patches = torch.stack([photo["patches"] for photo in features]).to(model.device)
        return as_prompt_tokens(list(model.model.connector(patches)))

    def pooled(self, features: Features) -> Tensor:
        """Weighted towards the centre, where people put what they photograph."""
        patches = features["patches"].float()
        side = math.isqrt(len(patches))
        bell = gaussian(side, std=0.3 * side, device=patches.device)
        weights = torch.outer(bell, bell).flatten()
        return weights @ patches / weights.sum()
