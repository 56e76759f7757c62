"""Reading once what several prompts of a batch say before their own photos.

A task's definitions and few-shot examples are most of a prompt, and the same for every case.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import torch

from .network import Encoded, Network

# A shorter opening saves less than its own pass costs.
_WORTHWHILE_TOKENS = 32


def share_openings(network: Network, rows: Sequence[Encoded]) -> list[Encoded]:
    """Return the rows, with each opening that several share replaced by its cache."""
    if not network.family.shares_openings:
        return list(rows)
    keys = [(tuple(row.ids[: row.opening]), tuple(map(id, row.features[:-1]))) for row in rows]
    counts, caches, shortened = Counter(keys), {}, []
    for key, row in zip(keys, rows, strict=True):
        if counts[key] > 1 and row.opening >= _WORTHWHILE_TOKENS:
            if key not in caches:
                opening = Encoded(row.ids[: row.opening], row.features[:-1])
                ids = torch.tensor([opening.ids])
                caches[key] = network.forward(
                    ids, [opening], use_cache=True, logits_to_keep=1
                ).cache
            row = replace(
                row, ids=row.ids[row.opening :], features=row.features[-1:], read=caches[key]
            )
        shortened.append(row)
    return shortened
