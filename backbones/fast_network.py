"""A model of a known family, with all shortcuts."""

from collections.abc import Iterator, Sequence
from typing import Any

from PIL import Image
from torch import Tensor

from ..core import Prompt, digest_of
from .decoding import write
from .exported import ExportedDecoder, ExportedSteps
from .family import Family, Features
from .feature_cache import FeatureCache
from .network import Network
from .past import Past
from .precision import batch_scale
from .prefill import Reader
from .rows import Encoded, Prefix, Writing
from .scoring import score
from .steps import EagerSteps, Steps

# A shorter opening saves less than its place in the cache costs.
_WORTHWHILE_TOKENS = 32
# Rows that are written together each get a cache as long as the longest one's.
_BATCH_TOKENS = 2**14


class FastNetwork(Network):
    """With `exported`, the base model writes through that decoder once it is at hand."""

    def __init__(
        self,
        model: Any,
        processor: Any,
        family: Family,
        resolution: int | None,
        cache: FeatureCache,
        exported: ExportedDecoder | None = None,
    ) -> None:
        super().__init__(model, processor, family.lora_targets, cache)
        self.family = family
        self.exported = exported
        self._resolution = resolution
        self._reader = Reader(model, family, self.adapter, padding=min(self.tokens.end_ids))

    def score(self, rows: Sequence[Encoded], answers: Sequence[list[int]]) -> Tensor:
        return score(self._reader, rows, answers)

    def write(self, rows: Sequence[Writing]) -> Iterator[Writing]:
        exported = self.exported if self.adapter.state is None else None
        compiled = exported and exported.compiled()

        def begin(rows: Sequence[Writing], pasts: Sequence[Past]) -> Steps:
            if compiled:
                return ExportedSteps(self.model, compiled, rows, pasts)
            return EagerSteps(self.model, self.family, rows, pasts)

        for batch in _batches(rows, _BATCH_TOKENS * batch_scale(self.model.device.type)):
            yield from write(self._reader, begin, batch, self.tokens.end_ids)
        if exported and not compiled:
            exported.missed(sum(row.seconds for row in rows))

    def free_memory(self) -> None:
        self._reader.prefixes.clear()

    def _see(self, image: Image.Image) -> Features:
        return self.family.encode(self.model, self.processor, image, self._resolution)

    def _tokenise(self, prompt: Prompt, features: list[Features]) -> Encoded:
        model, family = self.model, self.family
        places = [family.placeholder(model, self.processor, one) for one in features]
        opening, photo, question = self.tokens.of_prompt(prompt, places)
        ids, digests = opening + photo + question, [one.digest for one in prompt.photos]
        ends = [(len(opening) + len(photo), len(digests))] if photo else []
        if family.shares_openings and len(opening) >= _WORTHWHILE_TOKENS:
            ends.insert(0, (len(opening), len(digests) - 1))
        prefixes = tuple(
            Prefix(digest_of(ids[:tokens], digests[:photos]), tokens, photos)
            for tokens, photos in ends
        )
        positions = family.positions(model, ids, features)
        return Encoded(ids, features, prefixes, {"position_ids": positions})


def _batches(rows: Sequence[Writing], tokens: int) -> Iterator[list[Writing]]:
    batch: list[Writing] = []
    room = max(row.max_tokens for row in rows)
    for row in sorted(rows, key=lambda row: len(row.prompt.ids)):
        if batch and (len(batch) + 1) * (len(row.prompt.ids) + room) > tokens:
            yield batch
            batch = []
        batch.append(row)
    yield batch
