"""A loaded transformers model, with all that answering and training share."""

import time
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, Protocol

import torch
from PIL import Image
from torch import Tensor
from transformers import AutoModelForImageTextToText, AutoProcessor
from transformers.utils import logging

from ..core import ModelError, Prompt, PromptTooLongError, digest_of
from .adapters import AdapterSlot
from .checkpoint import Checkpoint, explaining_failure
from .family import Family, Features
from .feature_cache import FeatureCache
from .tokens import ChatTokens


class Picture(Protocol):
    """A `Photo`, or anything else that can produce its pixels when they are needed."""

    @property
    def digest(self) -> str: ...

    def image(self) -> Image.Image: ...


@dataclass(frozen=True)
class Encoded:
    """A prompt, ready for the language model."""

    ids: list[int]
    features: list[Features]
    opening: int = 0
    """How many tokens of the whole prompt come before its last photo."""
    read: Any = None
    """The cache of that opening, where `ids` and `features` are only what follows it."""

    @property
    def length(self) -> int:
        return len(self.ids) + (self.opening if self.read else 0)

    @property
    def photo_seconds(self) -> float:
        """The time that its last photo took. Earlier ones are examples, which all cases share."""
        return float(self.features[-1]["seconds"]) if self.features else 0.0


class Network:
    """Not thread-safe: `LocalBackbone` lets one caller at a time hold it."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        family: Family,
        resolution: int | None,
        device: str,
        dtype: torch.dtype,
        cache: FeatureCache,
    ) -> None:
        folder = checkpoint.folder()
        logging.disable_progress_bar()
        with explaining_failure(checkpoint.source):
            self.processor: Any = AutoProcessor.from_pretrained(folder)
            loaded: Any = AutoModelForImageTextToText.from_pretrained(
                folder,
                dtype=dtype,
                device_map="auto" if device == "cuda" else device,
                use_safetensors=True,
                output_loading_info=True,
            )
        self.model, report = loaded
        if missing := report["missing_keys"]:
            raise ModelError(f"{checkpoint.source} lacks weights, such as {min(missing)}")
        self.model.requires_grad_(False)
        self.family = family
        self.adapter = AdapterSlot(self.model, family.lora_targets)
        ends = self.model.generation_config.eos_token_id
        self.tokens = ChatTokens(self.processor, [ends] if isinstance(ends, int) else ends)
        self._resolution = resolution
        self._cache = cache
        self._preprocessing = digest_of(checkpoint.revision, resolution, str(dtype))

    def features(self, picture: Picture) -> Features:
        """Run the vision tower on a picture, unless it has seen it before."""
        tuned = self.adapter.changes_vision
        if tuned and self.adapter.digest is None:
            return self._see(picture)
        key = digest_of(self._preprocessing, picture.digest, tuned and self.adapter.digest)
        if (features := self._cache.get(key)) is None:
            with torch.no_grad():
                seen = self._see(picture)
            features = {name: tensor.cpu().contiguous() for name, tensor in seen.items()}
            self._cache.put(key, features)
        return features

    def encode(self, prompt: Prompt, features: list[Features], reply_tokens: int) -> Encoded:
        """Tokenise a prompt around its photos' features. One that is too long is never cut."""
        places = [self.family.placeholder(self.model, self.processor, one) for one in features]
        opening, rest = self.tokens.of_prompt(prompt, places)
        ids = opening + rest
        limit = self.model.config.get_text_config().max_position_embeddings
        if len(ids) + reply_tokens > limit:
            raise PromptTooLongError(
                f"The prompt is too long: it takes {len(ids):,} tokens and its reply up to "
                f"{reply_tokens}, and the model reads {limit:,}. Shorten the note."
            )
        return Encoded(ids, features, len(opening))

    def forward(self, ids: Tensor, rows: Sequence[Encoded], **arguments: Any) -> Any:
        """Run the language model on ids (rows, tokens) and the photos of `rows`.

        If the rows' opening has been read, it is the same for all of them.
        """
        if read := rows[0].read:
            # Dynamic layers grow into new tensors, so shallow copies leave `read` as it is.
            arguments["cache"] = cache = copy(read)
            cache.layers = [copy(layer) for layer in read.layers]
            cache.batch_repeat_interleave(len(rows))
        ids = ids.to(self.model.device)
        if features := [photo for row in rows for photo in row.features]:
            arguments |= self.family.photo_inputs(self.model, ids, features)
        return self.model(input_ids=ids, **arguments)

    def _see(self, picture: Picture) -> Features:
        start = time.perf_counter()
        features = self.family.encode(self.model, self.processor, picture.image(), self._resolution)
        return features | {"seconds": torch.tensor(time.perf_counter() - start)}
