"""Llama 3.2 Vision (`mllama`): a photo enters through cross-attention."""

from collections.abc import Sequence
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from .family import Features


class Mllama:
    def __init__(self) -> None:
        self.max_images: int | None = 1
        # Each row holds the keys and values of some 6,400 image tokens.
        self.batch_size = 8
        self.cache_bytes = 2**33  # 98 MB a photo
        self.shares_openings = False
        self.lora_targets = {
            "language": r".*language_model.*\.self_attn\.(q|v)_proj",
            "connector": r".*multi_modal_projector",
            "vision": r".*vision_model.*\.self_attn\.(q|v)_proj",
        }

    def encode(
        self, model: Any, processor: Any, image: Image.Image, resolution: int | None
    ) -> Features:
        if resolution:
            image.thumbnail((resolution, resolution), Image.Resampling.LANCZOS, reducing_gap=None)
        tiled = processor.image_processor([[image]], return_tensors="pt")
        names = ("pixel_values", "aspect_ratio_ids", "aspect_ratio_mask")
        output = model.model.vision_model(**{name: tiled[name].to(model.device) for name in names})
        # patches: (tiles, patches, width), padding included. real_tiles: (tiles,)
        return {
            "patches": output.last_hidden_state[0, 0],
            "real_tiles": tiled["aspect_ratio_mask"][0, 0],
        }

    def placeholder(self, model: Any, processor: Any, features: Features) -> str:
        return processor.image_token

    def photo_inputs(self, model: Any, ids: Tensor, features: Sequence[Features]) -> dict[str, Any]:
        patches = torch.cat([photo["patches"] for photo in features]).to(model.device)
        after_photo = (ids == model.config.image_token_index).cumsum(1)
        tiles = self.step_inputs(features)["cross_attention_mask"].to(ids.device)
        return {
            "cross_attention_states": model.model.multi_modal_projector(patches),
            "cross_attention_mask": after_photo[:, :, None, None] * tiles,
        }

    def step_inputs(self, features: Sequence[Features]) -> dict[str, Tensor]:
        tiles = torch.stack([photo["real_tiles"] for photo in features])
        return {"cross_attention_mask": tiles[:, None, None, :]}

    def pooled(self, features: Features) -> Tensor:
        return features["patches"][features["real_tiles"].bool()].float().mean((0, 1))
