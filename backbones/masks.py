"""Attention masks for rows of unequal length."""

from collections.abc import Sequence

import torch
from torch import Tensor


def right_aligned(lengths: Sequence[int]) -> Tensor:
    """(rows, longest): true on the tokens of rows that are padded on the left."""
    return torch.arange(max(lengths), 0, -1) <= torch.tensor(lengths)[:, None]


def additive(visible: Tensor, dtype: torch.dtype) -> Tensor:
    """An attention mask (rows, 1, queries, keys), from what each query sees."""
    mask = torch.zeros(visible.shape, dtype=dtype).masked_fill(~visible, torch.finfo(dtype).min)
    return mask[:, None]
