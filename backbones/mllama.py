"""Llama 3.2 Vision (`mllama`): a photo enters through cross-attention."""

from collections.abc import Sequence
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from .family import LANGUAGE_TARGETS, Family, Features, shrunk


class Mllama(Family):
    max_images = 1
    # Each row holds the keys and values of some 6,400 image tokens.
    batch_size = 8
    cache_bytes = 2**33  # 98 MB a photo
    shares_openings = False

    def __init__(self) -> None:
        self.lora_targets = {
            "language": LANGUAGE_TARGETS,
            "connector": r".*multi_modal_projector",
            "vision": r".*vision_model.*\.self_attn\.(q|v)_proj",
        }

    def encode(
        self, model: Any, processor: Any, image: Image.Image, resolution: int | None
    ) -> Features:
        tiled = processor.image_processor([[shrunk(image, resolution)]], return_tensors="pt")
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
        tiles = self.later_inputs(features, 1)["cross_attention_mask"].to(ids.device)
        return {
            "cross_attention_states": model.model.multi_modal_projector(patches),
            "cross_attention_mask": after_photo[:, :, None, None] * tiles,
        }

    def later_inputs(self, features: Sequence[Features], tokens: int) -> dict[str, Tensor]:
        tiles = torch.stack([photo["real_tiles"] for photo in features])
        return {"cross_attention_mask": tiles[:, None, None, :].expand(-1, tokens, -1, -1)}

    def photo_layers(self, model: Any) -> Sequence[int]:
        return model.config.text_config.cross_attention_layers

    def pooled(self, features: Features) -> Tensor:
        return features["patches"][features["real_tiles"].bool()].float().mean((0, 1))
