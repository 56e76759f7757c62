"""A transformers model on this machine, as a backbone."""

import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass

import torch

from ..core import BackboneError, Label, ModelError, SavedModel, UnsupportedError, Usage, digest_of
from .batcher import Batcher
from .checkpoint import Checkpoint, on_hub
from .decoding import Writing, write
from .family import Family
from .feature_cache import FeatureCache
from .mllama import Mllama
from .network import Encoded, Network
from .openings import share_openings
from .protocol import Abilities, Reply, Request
from .scoring import score
from .smolvlm import SmolVLM

FAMILIES: dict[str, Family] = {"idefics3": SmolVLM(), "mllama": Mllama()}

# Replies that are written together each get a cache as long as the longest prompt's. So prompts are
# batched by length, in steps of this many characters.
_LENGTH_STEP = 2000


@dataclass(frozen=True)
class _Job:
    request: Request
    options: tuple[str, ...] | None


class LocalBackbone:
    """One copy of the weights, loaded at first use, for the tuned and the base role alike.

    `resolution` is the side in pixels to which photos shrink; None is the model's own.
    """

    def __init__(
        self,
        checkpoint: Checkpoint | str,
        resolution: int | None = None,
        device: str | None = None,
    ) -> None:
        self.checkpoint = Checkpoint.find(checkpoint) if isinstance(checkpoint, str) else checkpoint
        if self.checkpoint.model_type not in FAMILIES:
            raise UnsupportedError(
                f"{self.name} is a model of type {self.checkpoint.model_type}; local backbones "
                f"are of type {' or '.join(FAMILIES)}. Serve it, and name it as openai:MODEL@URL."
            )
        self._family = FAMILIES[self.checkpoint.model_type]
        self.resolution = resolution
        self.device = device or _best_device()
        self.dtype = _best_dtype(self.device)
        self.feature_cache = FeatureCache(self._family.cache_bytes)
        self._network: Network | None = None
        self._failure: ModelError | None = None
        self._owner = threading.RLock()
        self._batcher = Batcher(self._answer, self._family.batch_size)

    @property
    def name(self) -> str:
        return self.checkpoint.name

    @property
    def identity(self) -> str:
        return digest_of(self.checkpoint.revision, self.resolution, str(self.dtype))

    @property
    def abilities(self) -> Abilities:
        return Abilities(
            max_images=self._family.max_images, probabilities=True, training=True, adapters=True
        )

    def choose(self, request: Request, options: Sequence[Label]) -> Future[Reply]:
        return self._submit(_Job(request, tuple(option.name for option in options)))

    def write(self, request: Request) -> Future[Reply]:
        return self._submit(_Job(request, None))

    @contextmanager
    def network(self) -> Iterator[Network]:
        """Hold the model itself, as training does. Requests wait meanwhile."""
        with self._owner:
            if self._failure:
                raise self._failure
            if self._network is None:
                try:
                    self._network = Network(
                        self.checkpoint,
                        self._family,
                        self.resolution,
                        self.device,
                        self.dtype,
                        self.feature_cache,
                    )
                except ModelError as error:
                    # Every request in flight would otherwise try the download again.
                    self._failure = error
                    raise
            try:
                yield self._network
            except torch.OutOfMemoryError:
                raise BackboneError(f"{self.name} ran out of memory on {self.device}.") from None

    def require_fit(self, model: SavedModel) -> None:
        """Refuse a model whose adapter was trained on other weights, or on other pixels."""
        manifest, checkpoint = model.manifest, self.checkpoint
        sources = (checkpoint.source, manifest.backbone)
        if checkpoint.revision != manifest.revision and (
            # A model of another name on the hub is not worth downloading to find out.
            (checkpoint.source != manifest.backbone and all(map(on_hub, sources)))
            or checkpoint.weights_digest() != manifest.weights
        ):
            raise ModelError(
                f"The model in {model.folder} was trained on the backbone {manifest.backbone} "
                f"(revision {manifest.revision[:8]}), not on {checkpoint.source} (revision "
                f"{checkpoint.revision[:8]}). Train one for it with `ftarm finetune`."
            )
        if self.resolution != manifest.resolution:
            raise ModelError(
                f"The model in {model.folder} was trained at resolution {manifest.resolution}, "
                f"and this backbone is set to {self.resolution}."
            )

    def release(self) -> None:
        """Free the weights' memory. The next request loads them again."""
        with self._owner:
            self._network = self._failure = None
            self.feature_cache.forget()

    def _submit(self, job: _Job) -> Future[Reply]:
        prompt, adapter = job.request.prompt, job.request.adapter
        self.abilities.require_images(len(prompt.photos), self.name)
        length = len(str(prompt)) // _LENGTH_STEP
        return self._batcher.submit((job.options, adapter, bool(prompt.photos), length), job)

    def _answer(self, jobs: Sequence[_Job]) -> list[Reply]:
        requests, options = [job.request for job in jobs], jobs[0].options
        with self.network() as network, torch.no_grad():
            network.adapter.use(requests[0].adapter)
            answers = [network.tokens.of_answer(option) for option in options or ()]
            rows = [
                network.encode(
                    request.prompt,
                    [network.features(photo) for photo in request.prompt.photos],
                    max(map(len, answers), default=request.max_tokens),
                )
                for request in requests
            ]
            start = time.perf_counter()
            rows = share_openings(network, rows)
            if options:
                replies = _choices(network, rows, options, answers)
            else:
                replies = _texts(network, rows, requests)
            share = (time.perf_counter() - start) / len(rows)
        return [
            reply.replace(
                usage=reply.usage.replace(
                    input_tokens=row.length, seconds=share, photo_seconds=row.photo_seconds
                )
            )
            for reply, row in zip(replies, rows, strict=True)
        ]


def _choices(
    network: Network, rows: list[Encoded], options: Sequence[str], answers: list[list[int]]
) -> list[Reply]:
    scores = score(network, rows, answers).cpu().double()
    if not scores.isfinite().all():
        raise ModelError("The model's scores are not numbers: its weights or adapter are damaged.")
    winners: list[int] = scores.argmax(1).tolist()
    return [
        Reply(
            text=options[best],
            option=options[best],
            probabilities=dict(zip(options, probabilities, strict=True)),
            usage=Usage(output_tokens=len(answers[best])),
        )
        for best, probabilities in zip(winners, scores.softmax(1).tolist(), strict=True)
    ]


def _texts(network: Network, rows: list[Encoded], requests: list[Request]) -> list[Reply]:
    writings = [
        Writing(row, request.min_tokens, request.max_tokens)
        for row, request in zip(rows, requests, strict=True)
    ]
    write(network, writings)
    return [
        Reply(
            text=network.tokens.text(writing.ids),
            finish="stop" if writing.stopped else "length",
            usage=Usage(output_tokens=len(writing.ids)),
        )
        for writing in writings
    ]


def _best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def _best_dtype(device: str) -> torch.dtype:
    return torch.float32 if device == "cpu" else torch.bfloat16
