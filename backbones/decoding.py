"""Greedy text for a batch of prompts.

`generate` pads every prompt to the longest, copies the whole cache for each token, and keeps
finished rows to the end. On a processor those cost more than the model does.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from transformers.cache_utils import DynamicLayer

from .network import Encoded, Network


@dataclass
class Writing:
    """One reply, as it grows."""

    prompt: Encoded
    min_tokens: int
    max_tokens: int
    ids: list[int] = field(default_factory=list)
    stopped: bool = False

    @property
    def done(self) -> bool:
        return self.stopped or len(self.ids) >= self.max_tokens


class _RoomyLayer(DynamicLayer):
    """Several prompts' keys and values, aligned on the right, with room for their replies."""

    def __init__(self, layers: Sequence[Any], room: int) -> None:
        super().__init__()
        first = layers[0].keys
        self.lazy_initialization(first, first)
        self._used = max(layer.keys.shape[2] for layer in layers)
        # (keys and values, rows, heads, tokens, head width)
        self._store = first.new_zeros(
            2, len(layers), first.shape[1], self._used + room, first.shape[3]
        )
        for row, layer in enumerate(layers):
            span = slice(self._used - layer.keys.shape[2], self._used)
            self._store[:, row, :, span] = torch.cat([layer.keys, layer.values])
        self._expose()

    def update(
        self, key_states: Tensor, value_states: Tensor, *args: Any, **kwargs: Any
    ) -> tuple[Tensor, Tensor]:
        self._store[:, :, :, self._used] = torch.stack([key_states, value_states])[:, :, :, 0]
        self._used += 1
        return self._expose()

    def batch_select_indices(self, indices: Tensor) -> None:
        self._store = self._store[:, indices.to(self._store.device)]
        self._expose()

    def _expose(self) -> tuple[Tensor, Tensor]:
        keys, values = self._store[:, :, :, : self._used]
        self.keys, self.values = keys, values
        return keys, values


def write(network: Network, rows: Sequence[Writing]) -> None:
    """Fill in each row's reply. Either all rows have photos, or none has."""
    model, device = network.model, network.model.device
    logits, cache = _read_prompts(network, rows)
    lengths = torch.tensor([row.prompt.length for row in rows], device=device)[:, None]
    mask = torch.arange(int(lengths.max()), 0, -1, device=device) <= lengths
    photos = [photo for row in rows for photo in row.prompt.features]
    steady = network.family.step_inputs(photos) if photos else {}
    steady = {name: tensor.to(device) for name, tensor in steady.items()}

    while True:
        tokens = _pick(logits, rows, network.tokens.end_ids).to(device)
        going = [at for at, row in enumerate(rows) if not row.done]
        if not going:
            return
        # Dropping rows copies the cache, so wait until enough of them have finished.
        if len(going) <= 0.8 * len(rows):
            keep = torch.tensor(going, device=device)
            rows, tokens, mask = [rows[at] for at in going], tokens[keep], mask[keep]
            steady = {name: tensor[keep] for name, tensor in steady.items()}
            cache.batch_select_indices(keep)
        mask = torch.nn.functional.pad(mask, (0, 1), value=True)
        logits = model(
            input_ids=tokens[:, None],
            attention_mask=mask,
            position_ids=mask.sum(1, keepdim=True) - 1,
            cache=cache,
            use_cache=True,
            **steady,
        ).logits[:, -1]


def _read_prompts(network: Network, rows: Sequence[Writing]) -> tuple[Tensor, Any]:
    """Run each prompt without padding; return the next logits (rows, vocabulary) and one cache."""
    outputs = [
        network.forward(
            torch.tensor([row.prompt.ids]), [row.prompt], use_cache=True, logits_to_keep=1
        )
        for row in rows
    ]
    room = max(row.max_tokens for row in rows)
    cache = outputs[0].cache
    for at, layer in enumerate(cache.layers):
        if layer.is_initialized:
            cache.layers[at] = _RoomyLayer([output.cache.layers[at] for output in outputs], room)
    return torch.cat([output.logits[:, -1] for output in outputs]), cache


def _pick(logits: Tensor, rows: Sequence[Writing], end_ids: frozenset[int]) -> Tensor:
    """Give each unfinished row its likeliest token."""
    for at, row in enumerate(rows):
        if len(row.ids) < row.min_tokens:
            logits[at, list(end_ids)] = -torch.inf
    tokens = logits.argmax(-1)
    for row, token in zip(rows, tokens.tolist(), strict=True):
        if not row.done:
            row.ids.append(token)
            row.stopped = token in end_ids
    return tokens
