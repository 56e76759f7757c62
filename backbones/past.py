"""The keys and values of tokens that the language model has read."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers.cache_utils import DynamicCache, DynamicLayer

Stretch = dict[int, Tensor]
"""For each layer, (keys and values, heads, tokens, head width) of consecutive tokens of one row."""
Past = tuple[Stretch, ...]
"""All that one row has read. Rows share stretches, so nothing may change them."""


def cut(cache: Any, row: int, tokens: slice, whole_layers: Sequence[int], first: bool) -> Stretch:
    """Copy some tokens of a row out of a batch's cache.

    `whole_layers` hold a photo instead of tokens, and go with the row's first stretch.
    """
    stretch: Stretch = {}
    for at, layer in enumerate(cache.layers):
        if layer.is_initialized and (first or at not in whole_layers):
            span = slice(None) if at in whole_layers else tokens
            stretch[at] = torch.stack([layer.keys[row, :, span], layer.values[row, :, span]])
    return stretch


def aligned(pasts: Sequence[Past], layer: int, room: int = 0) -> Tensor:
    """One layer of several rows, aligned on the right, with `room` for more tokens after them.

    Returns (keys and values, rows, heads, tokens, head width).
    """
    rows = [[stretch[layer] for stretch in past if layer in stretch] for past in pasts]
    lengths = [sum(piece.shape[2] for piece in pieces) for pieces in rows]
    _, heads, _, width = rows[0][0].shape
    store = rows[0][0].new_zeros(2, len(rows), heads, max(lengths) + room, width)
    for row, (pieces, length) in enumerate(zip(rows, lengths, strict=True)):
        start = max(lengths) - length
        for piece in pieces:
            store[:, row, :, start : start + piece.shape[2]] = piece
            start += piece.shape[2]
    return store


def cache_of(model: Any, pasts: Sequence[Past], room: int) -> Any:
    """A transformers cache of several rows, which takes `room` more tokens without a copy."""
    cache: Any = DynamicCache()
    cache.layers = [DynamicLayer() for _ in range(model.config.get_text_config().num_hidden_layers)]
    for layer in pasts[0][0] if pasts[0] else ():
        cache.layers[layer] = _RoomyLayer(aligned(pasts, layer, room), room)
    return cache


class _RoomyLayer(DynamicLayer):
    def __init__(self, store: Tensor, room: int) -> None:
        super().__init__()
        self.lazy_initialization(store, store)
        self._store = store
        self._used = store.shape[3] - room
        self._expose()

    def update(
        self, key_states: Tensor, value_states: Tensor, *args: Any, **kwargs: Any
    ) -> tuple[Tensor, Tensor]:
        span = slice(self._used, self._used + key_states.shape[2])
        self._store[0, :, :, span], self._store[1, :, :, span] = key_states, value_states
        self._used = span.stop
        return self._expose()

    def batch_select_indices(self, indices: Tensor) -> None:
        self._store = self._store[:, indices.to(self._store.device)]
        self._expose()

    def _expose(self) -> tuple[Tensor, Tensor]:
        keys, values = self._store[:, :, :, : self._used]
        self.keys, self.values = keys, values
        return keys, values
