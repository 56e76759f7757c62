"""Greedy text for a batch of prompts.

`generate` pads every prompt to the longest, copies the whole cache for each token, and keeps
finished rows to the end. On a processor those cost more than the model does.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

import torch
from torch import Tensor
from torch.nn.functional import pad

from .family import Family
from .heap import trim_heap
from .past import Past, cache_of
from .prefill import Reader, right_aligned
from .rows import Writing

# Dropping rows copies the cache, so it waits until no more than this share is still writing.
_WORTH_DROPPING = 0.8
# A batch's cache is the peak of memory. For a few rows, trimming before it only costs time.
_WORTH_TRIMMING = 8


class Steps(Protocol):
    """A batch that has read its prompts, and goes on one token at a time."""

    def step(self, tokens: Tensor, positions: Tensor, visible: Tensor) -> Tensor:
        """From tokens and positions (rows, 1) and visible (rows, all tokens), the next logits."""
        ...

    def keep(self, rows: list[int]) -> None: ...


class EagerSteps:
    """Steps through transformers' own forward pass."""

    def __init__(
        self, model: Any, family: Family, rows: Sequence[Writing], pasts: Sequence[Past]
    ) -> None:
        self._model = model
        self._cache = cache_of(model, pasts, max(row.max_tokens for row in rows))
        photos = [photo for row in rows for photo in row.prompt.features]
        later = family.later_inputs(photos, 1) if photos else {}
        self._photos = {name: tensor.to(model.device) for name, tensor in later.items()}

    def step(self, tokens: Tensor, positions: Tensor, visible: Tensor) -> Tensor:
        device = self._model.device
        return self._model(
            input_ids=tokens.to(device),
            attention_mask=visible.to(device),
            position_ids=positions.to(device),
            cache=self._cache,
            use_cache=True,
            **self._photos,
        ).logits[:, -1]

    def keep(self, rows: list[int]) -> None:
        self._cache.batch_select_indices(torch.tensor(rows))
        self._photos = {name: tensor[rows] for name, tensor in self._photos.items()}


def write(
    reader: Reader,
    begin: Callable[[Sequence[Writing], Sequence[Past]], Steps],
    rows: Sequence[Writing],
    end_ids: frozenset[int],
) -> Iterator[Writing]:
    """Fill in each row's reply, and yield it as soon as it is done."""
    clock = time.perf_counter()
    logits, pasts = reader.read([row.prompt for row in rows], keep=True)
    if len(rows) >= _WORTH_TRIMMING:
        trim_heap()
    logits, steps = logits[:, -1], begin(rows, pasts)
    del pasts  # The steps have their own copy.
    visible = right_aligned([len(row.prompt.ids) for row in rows])
    # A prompt ends in text, whose position is the same on all axes.
    positions = torch.tensor([[row.prompt.inputs["position_ids"].max()] for row in rows])
    going = list(range(len(rows)))

    while True:
        tokens = _likeliest(logits, rows, end_ids)
        last, clock = clock, time.perf_counter()
        for at in going:
            rows[at].ids.append(tokens[at])
            rows[at].stopped = tokens[at] in end_ids
            rows[at].seconds += (clock - last) / len(going)
        done = [at for at in going if rows[at].done]
        yield from (rows[at] for at in done)
        if not (going := [at for at in going if at not in done]):
            return
        if len(going) <= _WORTH_DROPPING * len(rows):
            steps.keep(going)
            rows, tokens = [rows[at] for at in going], [tokens[at] for at in going]
            visible, positions, going = visible[going], positions[going], list(range(len(going)))
        visible, positions = pad(visible, (0, 1), value=True), positions + 1
        logits = steps.step(torch.tensor(tokens)[:, None], positions, visible)


def _likeliest(logits: Tensor, rows: Sequence[Writing], end_ids: frozenset[int]) -> list[int]:
    # NumPy's argmax is faster, and wakes no threads that would then compete with OpenVINO's.
    scores: Any = logits.float().numpy() if logits.is_cpu else logits
    if short := [at for at, row in enumerate(rows) if len(row.ids) < row.min_tokens]:
        for end in end_ids:
            scores[short, end] = -torch.inf
    return scores.argmax(-1).tolist()
