"""The specialist that `ftarm finetune` trains."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..core import Case, Evidence, Neighbour, Photo, Task
from ..core.batcher import Batcher, Ticket
from .framing import closer_looks
from .gatekeeper import Gatekeeper
from .heads import cover_of, is_unsure, linear
from .quality import quality_flags
from .saved import SavedSpecialist
from .sight import Eyes

_NEIGHBOURS = 5
# Cases leave in groups, so that the language model that comes next has full batches.
_GATHERED, _AT_ONCE = 32, 8


class TrainedSpecialist:
    """Frozen encoders under trained heads. `features` is a folder in which to keep encodings."""

    def __init__(self, saved: SavedSpecialist, task: Task, features: Path | None = None) -> None:
        saved.require_task(task)
        self._saved, self._task = saved, task
        self._eyes = Eyes(saved.manifest.encoders, features)
        self._gatekeeper = Gatekeeper(saved, task)
        self._cases = saved.heads.cases.astype(np.float32)
        self._batcher = Batcher(self._answer, _GATHERED)

    def examine(self, case: Case) -> Evidence:
        return self._batcher.submit(None, case.photo).result()

    def _answer(self, tickets: Sequence[Ticket[Photo, Evidence]]) -> None:
        found = self._examine([ticket.job for ticket in tickets])
        for ticket, evidence in zip(tickets, found, strict=True):
            ticket.close(evidence)

    def _examine(self, photos: Sequence[Photo]) -> list[Evidence]:
        found, heads = [], self._saved.heads
        for start in range(0, len(photos), _AT_ONCE):
            sight = self._eyes.see(some := photos[start : start + _AT_ONCE])
            seen = (sight.summaries, heads.embed(sight), cover_of(sight, heads.locator))
            found += map(self._evidence, some, *seen, sight.seconds.tolist())
        return found

    def _evidence(
        self,
        photo: Photo,
        summary: np.ndarray,
        embedding: np.ndarray,
        cover: np.ndarray,
        seconds: float,
    ) -> Evidence:
        from scipy.special import softmax

        flags, refused = self._gatekeeper.subject(summary)
        flags += quality_flags(photo.image(), self._task.gates)
        if refused:
            return Evidence(probabilities=None, flags=tuple(flags), seconds=seconds)
        heads, labels = self._saved.heads, self._task.label_names
        logits = linear(embedding, heads.classifier)
        if is_unsure(logits) and (
            looks := closer_looks(photo, cover)[: self._saved.manifest.closer_looks]
        ):
            closer = self._eyes.see(looks)
            logits = np.mean([logits, *linear(heads.embed(closer), heads.classifier)], axis=0)
            seconds += float(closer.seconds.sum())
        logits = logits * heads.sharpening
        subject = embedding[: self._cases.shape[1]]
        similarities = self._cases @ subject / np.linalg.norm(subject)
        return Evidence(
            probabilities=dict(zip(labels, softmax(logits[: len(labels)]).tolist(), strict=True)),
            neighbours=tuple(
                Neighbour(
                    label=self._saved.manifest.categories[heads.case_categories[at]],
                    similarity=round(float(similarities[at]), 2),
                )
                for at in np.argsort(-similarities)[:_NEIGHBOURS]
            ),
            flags=(*flags, *self._gatekeeper.categories(summary, softmax(logits))),
            seconds=seconds,
        )
