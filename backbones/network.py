"""A loaded transformers model, with all that answering and training share."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from ..core import Picture, Prompt, PromptTooLongError, digest_of
from .adapters import AdapterSlot
from .family import Features
from .feature_cache import FeatureCache
from .rows import Encoded, Writing
from .tokens import ChatTokens


class Network(ABC):
    """Not thread-safe: `LocalBackbone` lets one caller at a time hold it."""

    def __init__(
        self, model: Any, processor: Any, lora_targets: Mapping[str, str], cache: FeatureCache
    ) -> None:
        self.model = model
        self.processor = processor
        self.adapter = AdapterSlot(model, lora_targets)
        ends = model.generation_config.eos_token_id
        self.tokens = ChatTokens(processor, [ends] if isinstance(ends, int) else ends or ())
        self._cache = cache

    def features(self, picture: Picture) -> Features:
        """Run the vision tower on a picture, unless it has seen it before."""
        tuned = self.adapter.changes_vision
        if tuned and self.adapter.digest is None:
            return self._timed(picture)
        key = digest_of(picture.digest, tuned and self.adapter.digest)
        if (features := self._cache.get(key)) is None:
            with torch.no_grad():
                seen = self._timed(picture)
            features = {name: tensor.cpu().contiguous() for name, tensor in seen.items()}
            self._cache.put(key, features)
        return features

    def encode(self, prompt: Prompt, features: list[Features], reply_tokens: int) -> Encoded:
        """Tokenise a prompt around its photos' features. One that is too long is never cut."""
        row = self._tokenise(prompt, features)
        limit = getattr(self.model.config.get_text_config(), "max_position_embeddings", None)
        if limit and len(row.ids) + reply_tokens > limit:
            raise PromptTooLongError(
                f"The prompt is too long: it takes {len(row.ids):,} tokens and its reply up to "
                f"{reply_tokens}, and the model reads {limit:,}. Shorten the note."
            )
        return row

    @abstractmethod
    def score(self, rows: Sequence[Encoded], answers: Sequence[list[int]]) -> Tensor:
        """The log-probabilities (rows, answers) of whole answers, their end tokens included."""

    @abstractmethod
    def write(self, rows: Sequence[Writing]) -> Iterator[Writing]:
        """Fill in each row's greedy reply, and yield it as soon as it is done.

        Either all rows have photos, or none has.
        """

    @abstractmethod
    def free_memory(self) -> None:
        """Drop what is kept on the model's device only to save time."""

    @abstractmethod
    def _see(self, image: Image.Image) -> Features: ...

    @abstractmethod
    def _tokenise(self, prompt: Prompt, features: list[Features]) -> Encoded: ...

    def _timed(self, picture: Picture) -> Features:
        start = time.perf_counter()
        features = self._see(picture.image())
        return features | {"seconds": torch.tensor(time.perf_counter() - start)}
