"""Qwen2-VL and Qwen2.5-VL: a photo's tokens have positions in time, height and width."""

from collections.abc import Sequence
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from transformers.vision_utils import get_vision_window_index

from .family import LANGUAGE_TARGETS, Family, Features, as_prompt_tokens, connector_inputs, shrunk

# At most 1,024 tokens a photo. The processor's own limit is 16,384.
_LONGEST_SIDE = 896


class Qwen2VL(Family):
    def __init__(self) -> None:
        self.lora_targets = {
            "language": LANGUAGE_TARGETS,
            "connector": r".*visual\.merger\.mlp\.0",
            "vision": r".*visual\.blocks.*\.attn\.qkv",
        }

    def encode(
        self, model: Any, processor: Any, image: Image.Image, resolution: int | None
    ) -> Features:
        image = shrunk(image, resolution or _LONGEST_SIDE)
        pixels = processor.image_processor([image], return_tensors="pt")
        tower, grid = model.model.visual, pixels["image_grid_thw"]
        (merged,) = connector_inputs(model, tower.merger.mlp, **pixels)
        patches = self._in_reading_order(tower, merged, grid).reshape(int(grid.prod()), -1)
        return {"patches": patches, "image_grid_thw": grid}

    def photo_inputs(self, model: Any, ids: Tensor, features: Sequence[Features]) -> dict[str, Any]:
        merger = model.model.visual.merger
        patches = torch.cat([photo["patches"] for photo in features]).to(model.device)
        return as_prompt_tokens([merger.mlp(patches.view(-1, merger.hidden_size))])

    def positions(self, model: Any, ids: list[int], features: Sequence[Features]) -> Tensor:
        """Given outright, they also keep the model from reusing another call's `rope_deltas`."""
        tokens = torch.tensor([ids])
        positions, _ = model.model.get_rope_index(
            tokens,
            mm_token_type_ids=(tokens == model.config.image_token_id).int(),
            image_grid_thw=[photo["image_grid_thw"][0] for photo in features],
        )
        return positions[:, 0]

    def _in_reading_order(self, tower: Any, merged: Tensor, grid: Tensor) -> Tensor:
        return merged


class Qwen25VL(Qwen2VL):
    def _in_reading_order(self, tower: Any, merged: Tensor, grid: Tensor) -> Tensor:
        """This tower works window by window, and sorts its tokens only after the connector."""
        order, _ = get_vision_window_index(
            grid, tower.spatial_merge_size, tower.window_size, tower.patch_size
        )
        return merged[order.argsort()]
