"""Reading a batch of prompts, without what has been read before.

A photo is asked about several times, and a task's definitions and examples are the same for all
photos. The keys and values of those prefixes are kept, apart for each state of the adapter.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from .adapters import AdapterSlot
from .family import Family, Features
from .masks import additive, right_aligned
from .past import Past, Stretch, cache_of, cut
from .precision import batch_scale
from .rows import Encoded
from .tensor_cache import TensorCache

Branch = tuple[int, ...]
"""A token that might follow the prompt, after those that lead to it."""

# Two states of the adapter for each of 64 photos in flight, and a few openings.
_PREFIXES = 136
_PREFIX_BYTES = 2**29
# More tokens in one pass are no faster, and take more memory.
_PASS_TOKENS = 1024
# Every row of a pass is padded to its longest, so one long note gets a pass of its own.
_SPREAD = 1.2


@dataclass(frozen=True)
class _Rest:
    """What remains to be read of a prompt."""

    at: int
    """Its place in the batch."""
    prompt: Encoded
    past: Past
    start: int
    features: list[Features]

    @property
    def ids(self) -> list[int]:
        return self.prompt.ids[self.start :]

    @property
    def kind(self) -> tuple[bool, bool]:
        return bool(self.past), bool(self.features)


class Reader:
    """Runs the language model over prompts."""

    def __init__(self, model: Any, family: Family, adapter: AdapterSlot, padding: int) -> None:
        scale = batch_scale(model.device.type)
        self.prefixes: TensorCache[Stretch] = TensorCache(scale * _PREFIX_BYTES, _PREFIXES)
        self._pass_tokens = scale * _PASS_TOKENS
        self._model = model
        self._family = family
        self._adapter = adapter
        self._padding = padding
        # The head gets a slice of the tokens, on which torch would run it once for each row.
        head = model.get_output_embeddings()
        head.register_forward_pre_hook(lambda _, inputs: inputs[0].contiguous())

    @contextmanager
    def exact_logits(self, tokens: list[int]) -> Iterator[None]:
        """Compute these tokens' logits in float32: bfloat16 rounds a large one to an eighth."""

        def redo(head: Any, inputs: tuple[Tensor, ...], logits: Tensor) -> Tensor:
            if logits.dtype != torch.float32 and head.bias is None:
                logits = logits.float()
                states = inputs[0].to(logits)
                logits[..., tokens] = states @ head.weight[tokens].to(logits).T
            return logits

        with self._model.get_output_embeddings().register_forward_hook(redo):
            yield

    def read(
        self, rows: Sequence[Encoded], branches: Sequence[Branch] = (), keep: bool = False
    ) -> tuple[Tensor, list[Past]]:
        """Return the logits (rows, 1 + branches, vocabulary) after each prompt and each branch.

        Each row's past is whole only with `keep`.
        """
        order, logits, pasts = [], [], {}
        for wave in self._waves(rows):
            for rests in self._passes([self._recall(at, rows[at]) for at in wave]):
                output = self._forward(rests, branches, keep or self._adapter.is_settled)
                order += [rest.at for rest in rests]
                logits.append(output.logits)
                for row, rest in enumerate(rests):
                    pasts[rest.at] = self._remember(rest, output.cache, row, len(branches), keep)
        return torch.cat(logits)[torch.tensor(order).argsort()], [pasts[at] for at in sorted(pasts)]

    def _waves(self, rows: Sequence[Encoded]) -> list[list[int]]:
        """Where several rows share a prefix that is new, one of them goes ahead to read it."""
        keys = {at: row.prefixes[0].key for at, row in enumerate(rows) if row.prefixes}
        counts = Counter(keys.values() if self._adapter.is_settled else ())
        new = {key for key, count in counts.items() if count > 1 and not self._cached(key)}
        ahead = {key: at for at, key in keys.items() if key in new}.values()
        return [list(ahead), [at for at in range(len(rows)) if at not in ahead]]

    def _cached(self, key: str) -> Stretch | None:
        return self.prefixes.get((self._adapter.state, key)) if self._adapter.is_settled else None

    def _recall(self, at: int, row: Encoded) -> _Rest:
        rest = _Rest(at, row, (), 0, row.features)
        for prefix in row.prefixes:
            if not (stretch := self._cached(prefix.key)):
                break
            past = (*rest.past, stretch)
            rest = _Rest(at, row, past, prefix.tokens, row.features[prefix.photos :])
        return rest

    def _remember(self, rest: _Rest, cache: Any, row: int, branches: int, keep: bool) -> Past:
        prefixes = rest.prompt.prefixes[len(rest.past) :] if self._adapter.is_settled else ()
        ends = [prefix.tokens for prefix in prefixes] + [len(rest.prompt.ids)] * keep
        past, whole = rest.past, self._family.photo_layers(self._model)
        for start, end in pairwise([rest.start, *ends]):
            shift = cache.get_seq_length() - branches - len(rest.prompt.ids)
            past += (cut(cache, row, slice(start + shift, end + shift), whole, first=not past),)
        for prefix, stretch in zip(prefixes, past[len(rest.past) :], strict=False):
            self.prefixes.put((self._adapter.state, prefix.key), stretch)
        return past

    def _passes(self, rests: Sequence[_Rest]) -> Iterator[list[_Rest]]:
        together: list[_Rest] = []
        for rest in sorted(rests, key=lambda rest: (rest.kind, len(rest.ids))):
            if together and (
                rest.kind != together[0].kind
                or len(rest.ids) > _SPREAD * len(together[0].ids)
                or len(rest.ids) * (len(together) + 1) > self._pass_tokens
            ):
                yield together
                together = []
            together.append(rest)
        if together:
            yield together

    def _forward(self, rests: Sequence[_Rest], branches: Sequence[Branch], cached: bool) -> Any:
        """Each row is its past, the rest of its prompt, and the branches.

        The first two are padded on the left.
        """
        model, family = self._model, self._family
        width, tips = max(len(rest.ids) for rest in rests), [branch[-1] for branch in branches]
        ids = torch.tensor(
            [[self._padding] * (width - len(rest.ids)) + rest.ids + tips for rest in rests],
            device=model.device,
        )
        if features := [photo for rest in rests for photo in rest.features]:
            photos = family.photo_inputs(model, ids, features)
        elif features := [photo for rest in rests for photo in rest.prompt.features]:
            later = family.later_inputs(features, ids.shape[1])
            photos = {name: tensor.to(model.device) for name, tensor in later.items()}
        else:
            photos = {}
        return model(
            input_ids=ids,
            attention_mask=additive(_visible(rests, branches, width), model.dtype).to(model.device),
            position_ids=_positions(rests, branches, width).to(model.device),
            cache=cache_of(model, [rest.past for rest in rests], ids.shape[1]) if cached else None,
            use_cache=cached,
            logits_to_keep=len(branches) + 1,
            **photos,
        )


def _visible(rests: Sequence[_Rest], branches: Sequence[Branch], width: int) -> Tensor:
    """(rows, new tokens, all tokens). A branch sees the prompt and what leads to it."""
    count = width + len(branches)
    order = torch.ones(count, count, dtype=torch.bool).tril()
    if branches:
        leads = [[one[: len(other)] == other for other in branches] for one in branches]
        order[width:, width:] = torch.tensor(leads)
    real = pad(right_aligned([len(rest.ids) for rest in rests]), (0, len(branches)), value=True)
    # Padding sees itself, since a token that sees nothing gives no number.
    new = order & real[:, None, :] | torch.eye(count, dtype=torch.bool)
    past = right_aligned([rest.start for rest in rests])
    return torch.cat([past[:, None, :].expand(-1, count, -1), new], dim=2)


def _positions(rests: Sequence[_Rest], branches: Sequence[Branch], width: int) -> Tensor:
    """(rows, new tokens), or (axes, rows, new tokens)."""
    depths = torch.tensor([len(branch) for branch in branches], dtype=torch.long)
    rows = []
    for rest in rests:
        own = rest.prompt.inputs["position_ids"][..., rest.start :]
        rows.append(torch.cat([pad(own, (width - len(rest.ids), 0)), own[..., -1:] + depths], -1))
    return torch.stack(rows, dim=-2)
