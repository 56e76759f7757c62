"""The log-probability of whole answers, all of them in one forward pass."""

from collections.abc import Sequence

import torch
from torch import Tensor

from .network import Encoded, Network

# Every row of a pass is padded to its longest, so one long note gets a pass of its own.
_SPREAD = 1.3


def score(network: Network, rows: Sequence[Encoded], answers: Sequence[list[int]]) -> Tensor:
    """Return (rows, answers). Each answer includes its end token, so none is another's prefix.

    The answers follow the prompt as a tree: each distinct beginning is one token, which sees only
    the prompt and its own ancestors. "Stage I" to "Stage IV" add five tokens in all.
    """
    parts = _passes(rows)
    scores = [_score(network, [rows[at] for at in part], answers) for part in parts]
    return torch.cat(scores)[torch.tensor([at for part in parts for at in part]).argsort()]


def _passes(rows: Sequence[Encoded]) -> list[list[int]]:
    """Which rows go together: those with the same opening, and of about the same length."""
    parts: list[list[int]] = []
    for at in sorted(range(len(rows)), key=lambda at: (id(rows[at].read), len(rows[at].ids))):
        first = rows[parts[-1][0]] if parts else None
        if first and first.read is rows[at].read and len(rows[at].ids) <= _SPREAD * len(first.ids):
            parts[-1].append(at)
        else:
            parts.append([at])
    return parts


def _score(network: Network, rows: Sequence[Encoded], answers: Sequence[list[int]]) -> Tensor:
    model = network.model
    start = rows[0].length - len(rows[0].ids)
    nodes = sorted({tuple(answer[:end]) for answer in answers for end in range(1, len(answer))})
    width = max(len(row.ids) for row in rows)
    lengths = torch.tensor([len(row.ids) for row in rows])[:, None]
    padding = min(network.tokens.end_ids)
    ids = torch.tensor(
        [[padding] * (width - len(row.ids)) + row.ids + [n[-1] for n in nodes] for row in rows]
    )

    depths = torch.tensor([*range(1 - width, 1), *map(len, nodes)])
    positions = lengths - 1 + depths  # (rows, tokens); negative on padding
    sees = torch.ones(ids.shape[1], ids.shape[1], dtype=torch.bool).tril()
    sees[width:, width:] = torch.tensor([[a[: len(b)] == b for b in nodes] for a in nodes])
    sees = sees & (positions >= 0)[:, None, :] | torch.eye(ids.shape[1], dtype=torch.bool)
    sees = torch.nn.functional.pad(sees, (start, 0), value=True)
    mask = torch.zeros(sees.shape, dtype=model.dtype).masked_fill(
        ~sees, torch.finfo(model.dtype).min
    )

    logits = network.forward(
        ids,
        rows,
        attention_mask=mask[:, None].to(model.device),
        position_ids=(start + positions.clamp(min=0)).to(model.device),
        logits_to_keep=len(nodes) + 1,
        use_cache=start > 0,
    ).logits
    next_token = logits.float().log_softmax(-1)  # (rows, 1 + nodes, vocabulary)
    place = {node: at for at, node in enumerate([(), *nodes])}
    totals = [
        next_token[:, [place[tuple(answer[:end])] for end in range(len(answer))], answer].sum(-1)
        for answer in answers
    ]
    return torch.stack(totals, dim=1)
