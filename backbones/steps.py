"""A batch that has read its prompts, and goes on a few tokens at a time."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from .family import Family
from .guessing import MOST_WASTED
from .masks import additive, right_aligned
from .past import Past, cache_of
from .rows import Writing


class Steps(ABC):
    def __init__(self, rows: Sequence[Writing]) -> None:
        self._visible = right_aligned([len(row.prompt.ids) for row in rows])
        # A prompt ends in text, whose position is the same on all axes.
        self._last = torch.tensor([[row.prompt.inputs["position_ids"].max()] for row in rows])

    def step(self, tokens: Tensor) -> Tensor:
        """Read tokens (rows, new), and return the logits after each (rows, new, vocabulary)."""
        read, new = self._visible.shape[1], tokens.shape[1]
        self._visible = pad(self._visible, (0, new), value=True)
        order = torch.ones(new, read + new, dtype=torch.bool).tril(read)
        positions = self._last + torch.arange(1, new + 1)
        self._last = positions[:, -1:]
        return self._forward(tokens, positions, self._visible[:, None] & order)

    def take_back(self, tokens: int) -> None:
        """Hide the latest tokens from all that follow."""
        self._visible[:, self._visible.shape[1] - tokens :] = False
        self._last = self._last - tokens

    def keep(self, rows: list[int]) -> None:
        self._visible, self._last = self._visible[rows], self._last[rows]

    @abstractmethod
    def _forward(self, tokens: Tensor, positions: Tensor, visible: Tensor) -> Tensor: ...


class EagerSteps(Steps):
    """Steps through transformers' own forward pass."""

    def __init__(
        self, model: Any, family: Family, rows: Sequence[Writing], pasts: Sequence[Past]
    ) -> None:
        super().__init__(rows)
        self._model = model
        self._family = family
        self._photos = [row.prompt.features for row in rows]
        longest = max(row.max_tokens for row in rows)
        self._cache = cache_of(model, pasts, longest + min(longest, MOST_WASTED))

    def keep(self, rows: list[int]) -> None:
        super().keep(rows)
        self._cache.batch_select_indices(torch.tensor(rows))
        self._photos = [self._photos[row] for row in rows]

    def _forward(self, tokens: Tensor, positions: Tensor, visible: Tensor) -> Tensor:
        photos = [photo for row in self._photos for photo in row]
        inputs = {
            "input_ids": tokens,
            "attention_mask": additive(visible, self._model.dtype),
            "position_ids": positions,
            **(self._family.later_inputs(photos, tokens.shape[1]) if photos else {}),
        }
        inputs = {name: tensor.to(self._model.device) for name, tensor in inputs.items()}
        return self._model(**inputs, cache=self._cache, use_cache=True).logits
