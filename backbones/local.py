"""A transformers model on this machine, as a backbone."""

import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from accelerate.utils.memory import clear_device_cache, should_reduce_batch_size

from ..core import FtarmError, Label, ModelError, SavedModel, Usage, digest_of
from ..core.batcher import Batcher, MemoryShortError, Ticket
from .checkpoint import Checkpoint, on_hub
from .exported import ExportedDecoder
from .families import family_of
from .family import Family
from .fast_network import FastNetwork
from .feature_cache import FeatureCache
from .general_network import GeneralNetwork
from .loading import load
from .network import Network
from .precision import Format, Precision, batch_scale
from .protocol import Abilities, Quantization, Reply, Request
from .rows import Encoded, Writing

# In a larger model arithmetic outweighs Python, and the export would need too much memory.
_MOST_WEIGHTS_EXPORTED = 1e9


@dataclass(frozen=True)
class _Job:
    request: Request
    options: tuple[str, ...] | None


_Ticket = Ticket[_Job, Reply]


class LocalBackbone:
    """One copy of the weights, loaded at first use, for the tuned and the base role alike.

    `resolution` is the side in pixels to which photos shrink; None is the model's own. `device`
    and `precision` default to what suits the hardware.
    """

    def __init__(
        self,
        checkpoint: Checkpoint | str,
        resolution: int | None = None,
        device: str | None = None,
        *,
        precision: Format | None = None,
        quantize: Quantization | None = None,
    ) -> None:
        self.checkpoint = Checkpoint.find(checkpoint) if isinstance(checkpoint, str) else checkpoint
        self.resolution = resolution
        self.precision = Precision.choose(device, precision, quantize)
        self._family = family_of(self.checkpoint)
        self._limits = self._family or Family
        self.feature_cache = FeatureCache(self._limits.cache_bytes, self.identity)
        self._network: Network | None = None
        self._failure: FtarmError | None = None
        self._owner = threading.RLock()
        size = self._limits.batch_size * batch_scale(self.precision.device)
        self._batcher = Batcher(self._answer, size)

    @property
    def name(self) -> str:
        return self.checkpoint.name

    @property
    def identity(self) -> str:
        return digest_of(self.checkpoint.revision, self.resolution, self.precision.key)

    @property
    def abilities(self) -> Abilities:
        return Abilities(
            max_images=self._limits.max_images, probabilities=True, training=True, adapters=True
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
                    self._network = self._load()
                except FtarmError as error:
                    # Every request in flight would otherwise try the download again.
                    self._failure = error
                    raise
            try:
                yield self._network
            except RuntimeError as error:
                if not should_reduce_batch_size(error):
                    raise
                self._network.free_memory()
                clear_device_cache()
                raise MemoryShortError(
                    f"{self.name} ran out of memory on {self.precision.device}."
                ) from None

    def warm_up(self) -> None:
        """Load the weights, and export the decoder, now rather than amid the requests."""
        with self.network() as network:
            if isinstance(network, FastNetwork) and network.exported:
                network.exported.compiled(now=True)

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
            clear_device_cache(garbage_collection=True)

    def _load(self) -> Network:
        model, processor = load(self.checkpoint, self.precision)
        family, cache = self._family, self.feature_cache
        if family is None:
            return GeneralNetwork(model, processor, self.resolution, cache)
        exports = (
            self.precision.writes_in_8_bits
            and family.exportable
            and model.num_parameters() <= _MOST_WEIGHTS_EXPORTED
        )
        exported = ExportedDecoder(self.checkpoint) if exports else None
        return FastNetwork(model, processor, family, self.resolution, cache, exported)

    def _submit(self, job: _Job) -> Future[Reply]:
        prompt, adapter = job.request.prompt, job.request.adapter
        self.abilities.require_images(len(prompt.photos), self.name)
        return self._batcher.submit((job.options, adapter, bool(prompt.photos)), job)

    def _answer(self, tickets: Sequence[_Ticket]) -> None:
        options = tickets[0].job.options
        with self.network() as network, torch.no_grad():
            network.adapter.use(tickets[0].job.request.adapter)
            answers = [network.tokens.of_answer(option) for option in options or ()]
            if not (rows := _encoded(network, tickets, answers)):
                return
            if options:
                _choose(network, rows, options, answers)
            else:
                _write(network, rows)


def _encoded(
    network: Network, tickets: Sequence[_Ticket], answers: Sequence[list[int]]
) -> dict[_Ticket, Encoded]:
    """The prompts of the tickets that are still wanted, and can be answered."""
    rows = {}
    for ticket in tickets:
        request = ticket.job.request
        if ticket.future.cancelled():
            ticket.close(None)
            continue
        try:
            features = [network.features(photo) for photo in request.prompt.photos]
            reply_tokens = max(map(len, answers), default=request.max_tokens)
            rows[ticket] = network.encode(request.prompt, features, reply_tokens)
        except FtarmError as error:
            ticket.close(error)
    return rows


def _choose(
    network: Network, rows: dict[_Ticket, Encoded], options: Sequence[str], answers: list[list[int]]
) -> None:
    start = time.perf_counter()
    scores = network.score(list(rows.values()), answers).cpu().double()
    seconds = (time.perf_counter() - start) / len(rows)
    if not scores.isfinite().all():
        raise ModelError("The model's scores are not numbers: its weights or adapter are damaged.")
    for (ticket, row), own in zip(rows.items(), scores, strict=True):
        best = int(own.argmax())
        reply = Reply(
            text=options[best],
            option=options[best],
            probabilities=dict(zip(options, own.softmax(0).tolist(), strict=True)),
            usage=_usage(row, len(answers[best]), seconds),
        )
        ticket.close(reply)


def _write(network: Network, rows: dict[_Ticket, Encoded]) -> None:
    tickets = {
        Writing(row, request.min_tokens, request.max_tokens, ticket.future.cancelled): ticket
        for ticket, row in rows.items()
        for request in [ticket.job.request]
    }
    for writing in network.write(list(tickets)):
        reply = Reply(
            text=network.tokens.text(writing.ids),
            finish="stop" if writing.stopped else "length",
            usage=_usage(writing.prompt, len(writing.ids), writing.seconds),
        )
        tickets[writing].close(reply)


def _usage(row: Encoded, output_tokens: int, seconds: float) -> Usage:
    return Usage(
        input_tokens=len(row.ids),
        output_tokens=output_tokens,
        seconds=seconds,
        photo_seconds=row.photo_seconds,
    )
