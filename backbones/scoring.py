"""The log-probability of whole answers, all of them in one forward pass."""

from collections.abc import Sequence

import torch
from torch import Tensor

from .prefill import Reader
from .rows import Encoded


def score(reader: Reader, rows: Sequence[Encoded], answers: Sequence[list[int]]) -> Tensor:
    """Return (rows, answers). Each answer includes its end token, so none is another's prefix.

    The answers follow the prompt as a tree: each distinct beginning is one token, which sees only
    the prompt and its own ancestors. "Stage I" to "Stage IV" add five tokens in all.
    """
    branches = sorted({tuple(answer[:end]) for answer in answers for end in range(1, len(answer))})
    with reader.exact_logits(sorted({token for answer in answers for token in answer})):
        logits, _ = reader.read(rows, branches)
    next_token = logits.float().log_softmax(-1)  # (rows, 1 + branches, vocabulary)
    place = {branch: at for at, branch in enumerate([(), *branches])}
    totals = [
        next_token[:, [place[tuple(answer[:end])] for end in range(len(answer))], answer].sum(-1)
        for answer in answers
    ]
    return torch.stack(totals, dim=1)
