"""Greedy text for a batch of prompts.

`generate` pads every prompt to the longest, copies the whole cache for each token, and keeps
finished rows to the end. On a processor those cost more than the model does.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from .guessing import Guesser
from .heap import trim_heap
from .past import Past
from .prefill import Reader
from .rows import Writing
from .steps import Steps

# Dropping rows copies the cache, so it waits until no more than this share is still writing.
_WORTH_DROPPING = 0.8
# A batch's cache is the peak of memory. For a few rows, trimming before it only costs time.
_WORTH_TRIMMING = 8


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
    steps, guesser, guess = begin(rows, pasts), Guesser(), []
    del pasts  # The steps have their own copy.
    going = list(range(len(rows)))

    while True:
        picks = _likeliest(logits, rows, end_ids)
        right = next((at for at, token in enumerate(guess) if token != picks[0][at]), len(guess))
        guesser.learn(len(guess), right)
        steps.take_back(len(guess) - right)
        last, clock = clock, time.perf_counter()
        for at in going:
            rows[at].extend(picks[at][: right + 1], end_ids)
            rows[at].seconds += (clock - last) / len(going)
        done = [at for at in going if rows[at].done]
        yield from (rows[at] for at in done)
        if not (going := [at for at in going if at not in done]):
            return
        if len(going) <= _WORTH_DROPPING * len(rows):
            steps.keep(going)
            rows, going = [rows[at] for at in going], list(range(len(going)))
        guess = guesser.guess(rows[0]) if len(rows) == 1 else []
        logits = steps.step(torch.tensor([[row.ids[-1], *guess] for row in rows]))


def _likeliest(logits: Tensor, rows: Sequence[Writing], end_ids: frozenset[int]) -> list[list[int]]:
    """(rows, new), from logits (rows, new, vocabulary)."""
    # NumPy's argmax is faster, and wakes no threads that would then compete with OpenVINO's.
    scores: Any = logits.float().numpy() if logits.is_cpu else logits
    for new in range(logits.shape[1]):
        if short := [at for at, row in enumerate(rows) if len(row.ids) + new < row.min_tokens]:
            for end in end_ids:
                scores[short, new, end] = -torch.inf
    return scores.argmax(-1).tolist()
