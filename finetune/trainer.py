"""The training loop."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from accelerate.utils.memory import clear_device_cache, should_reduce_batch_size
from torch import Tensor
from torch.nn.functional import cross_entropy, nll_loss
from torch.nn.utils import parameters_to_vector
from torch.optim.lr_scheduler import CosineAnnealingLR, LRScheduler, OneCycleLR

from ..backbones.fast_network import FastNetwork
from ..backbones.network import Network
from ..core import Epoch, ModelError, PromptTooLongError
from ..core.folders import replacing
from ..core.progress import progress, stderr
from .lessons import Lesson
from .probes import Probes
from .processes import processes
from .recipe import Recipe

_OFFSET_PHOTOS = 32


@dataclass(frozen=True)
class Figures:
    loss: float
    accuracy: float


class Trainer:
    """Trains the adapter that `network` carries, through the code that answers `choose`.

    Under `accelerate launch`, each process takes a share of every batch, and all keep the same
    weights. So the result is that of one process, apart from the order of sums.
    """

    def __init__(self, network: Network, labels: Sequence[str], recipe: Recipe, seed: int) -> None:
        self.offsets = torch.zeros(len(labels))
        self.log: list[Epoch] = []
        self.kept_epoch = 0
        self._network = network
        self._answers = [network.tokens.of_answer(label) for label in labels]
        self._recipe = recipe
        self._seed = seed
        self._kept: dict[str, Tensor] = {}
        self._rows_at_once = recipe.batch
        self._accelerator = processes()

    def train(
        self, lessons: Sequence[Lesson], held_out: Sequence[Lesson], checkpoint: Path
    ) -> None:
        """Run the epochs that `checkpoint` lacks, and leave the kept one's weights in place."""
        recipe, network = self._recipe, self._network
        probes = self._probes(lessons)
        parts = probes.parts if probes else [lessons]
        steps = sum(math.ceil(len(part) / recipe.batch) for part in parts)
        adamw = torch.optim.AdamW(self._trainable(), lr=recipe.learning_rate)
        schedule = _schedule(adamw, recipe, steps * recipe.epochs)
        optimizer = self._accelerator.prepare(adamw)
        if checkpoint.exists():
            self._resume(checkpoint, optimizer, schedule)
        elif recipe.offsets:
            # A new adapter changes nothing yet, so these are the untuned model's scores.
            spread = lessons[:: max(1, len(lessons) // _OFFSET_PHOTOS)]
            means = self._scores(spread).mean(0)
            self.offsets = means - means.mean()

        with progress("Training", steps * recipe.epochs, steps * len(self.log)) as advance:
            for number in range(len(self.log) + 1, recipe.epochs + 1):
                loss = 0.0
                for part, batch in self._batches(parts, number):
                    if probes:
                        probes.aim(part)
                    loss += self._learn(batch, optimizer) * len(batch) / len(lessons)
                    schedule.step()
                    advance(1)
                if probes:
                    probes.aim(None)
                self._end_epoch(number, loss, self.measure(held_out))
                if self._accelerator.is_main_process:
                    self._save(checkpoint, optimizer, schedule)
        network.adapter.set_weights(self._kept)

    def measure(self, lessons: Sequence[Lesson]) -> Figures | None:
        if not lessons:
            return None
        scores, targets = self._scores(lessons), _targets(lessons)
        right = (scores - self.offsets).argmax(1) == targets
        return Figures(self._loss(scores, targets).item(), right.double().mean().item())

    def probabilities(self, lessons: Sequence[Lesson]) -> Tensor:
        """(lessons, labels)"""
        return (self._scores(lessons) - self.offsets).softmax(1)

    def _probes(self, lessons: Sequence[Lesson]) -> Probes | None:
        if not self._recipe.probe:
            return None
        if not isinstance(self._network, FastNetwork):
            self._say("Training without the probe, which needs a backbone of a known family.")
            return None
        return Probes(self._network, lessons, len(self._answers), self._recipe.mirror)

    def _trainable(self) -> list[torch.nn.Parameter]:
        return [weight for weight in self._network.model.parameters() if weight.requires_grad]

    def _batches(
        self, parts: Sequence[Sequence[Lesson]], epoch: int
    ) -> list[tuple[int, list[Lesson]]]:
        """Shuffled batches, each from one part, with that part's number."""
        # Each epoch has its own seed, so that a resumed run equals an unbroken one.
        dice, size, batches = random.Random(f"{self._seed} {epoch}"), self._recipe.batch, []
        for number, part in enumerate(parts):
            drawn = [
                lesson.mirror() if self._recipe.mirror and dice.random() < 0.5 else lesson
                for lesson in dice.sample(part, len(part))
            ]
            count = math.ceil(len(drawn) / size)
            batches += [(number, drawn[start::count]) for start in range(count)]
        dice.shuffle(batches)
        # Whole batches get idle words, so that the others are not padded to their length.
        if self._recipe.idle_words:
            for _, batch in batches[::2]:
                batch[:] = [lesson.with_idle_words(dice) for lesson in batch]
        return batches

    def _learn(self, batch: list[Lesson], optimizer: Any) -> float:
        def gradients() -> float:
            optimizer.zero_grad()
            total = 0.0
            for some in self._slices(self._own(batch)):
                scores = self._forward(some)
                loss = self._loss(scores, _targets(some)) * len(some) / len(batch)
                self._accelerator.backward(loss)
                total += loss.item()
            return total

        self._network.model.train()
        loss = self._summed(torch.tensor(self._within_memory(gradients))).item()
        if self._accelerator.num_processes > 1:
            self._sum_gradients()
        if not math.isfinite(loss):
            raise ModelError("The loss is no longer a number. Lower the recipe's learning_rate.")
        self._accelerator.clip_grad_norm_(self._trainable(), 1.0)
        optimizer.step()
        return loss

    def _own(self, rows: Any) -> Any:
        """This process's share."""
        return rows[self._accelerator.process_index :: self._accelerator.num_processes]

    def _summed(self, own: Tensor) -> Tensor:
        """The sum over all processes."""
        total: Any = self._accelerator.reduce(own.to(self._accelerator.device), "sum")
        return total.to(own.device)

    def _sum_gradients(self) -> None:
        """Not through DistributedDataParallel, which expects one forward pass for each backward."""
        weights = self._trainable()
        # A small batch leaves some processes without a lesson.
        own = [torch.zeros_like(one) if one.grad is None else one.grad for one in weights]
        totals = self._summed(parameters_to_vector(own)).split([one.numel() for one in weights])
        for weight, total in zip(weights, totals, strict=True):
            weight.grad = total.view_as(weight)

    def _say(self, line: str) -> None:
        if self._accelerator.is_main_process:
            stderr.print(line)

    def _within_memory(self, work: Callable[[], float]) -> float:
        """Where memory runs out: first recompute activations, then accumulate smaller slices."""
        model = self._network.model
        while True:
            try:
                return work()
            except RuntimeError as error:
                if not should_reduce_batch_size(error):
                    raise
            self._network.free_memory()
            clear_device_cache(garbage_collection=True)
            if not model.is_activation_checkpointing:
                model.activation_checkpointing_enable({"use_reentrant": False})
                stderr.print("Out of memory: turning gradient checkpointing on.")
            elif self._rows_at_once > 1:
                self._rows_at_once //= 2
                stderr.print(f"Out of memory: accumulating {self._rows_at_once} photos at a time.")
            else:
                raise ModelError("Not even one photo fits in memory. Use a smaller backbone.")

    def _slices(self, lessons: Sequence[Lesson]) -> Iterator[Sequence[Lesson]]:
        for start in range(0, len(lessons), self._rows_at_once):
            yield lessons[start : start + self._rows_at_once]

    def _forward(self, lessons: Sequence[Lesson]) -> Tensor:
        """Log-probabilities (lessons, labels) of the answers alone, so no loss is on the prompt."""
        network, rows = self._network, []
        for lesson in lessons:
            prompt = lesson.prompt
            photos = [network.features(lesson)] * len(prompt.photos)
            try:
                rows.append(network.encode(prompt, photos, max(map(len, self._answers))))
            except PromptTooLongError as error:
                raise PromptTooLongError(f"{lesson.sample.name}: {error}") from None
        return network.score(rows, self._answers).cpu()

    def _scores(self, lessons: Sequence[Lesson]) -> Tensor:
        self._network.model.eval()
        scores = torch.zeros(len(lessons), len(self._answers))
        with torch.no_grad():
            if own := [self._forward(some) for some in self._slices(self._own(lessons))]:
                self._own(scores)[:] = torch.cat(own)
        return self._summed(scores)

    def _loss(self, scores: Tensor, targets: Tensor) -> Tensor:
        if self._recipe.loss == "labels":
            return cross_entropy(scores - self.offsets, targets)
        return nll_loss(scores, targets) / max(map(len, self._answers))

    def _end_epoch(self, number: int, loss: float, held_out: Figures | None) -> None:
        line = f"Epoch {number}/{self._recipe.epochs}: loss {loss:.3f}"
        epoch = Epoch(number=number, train_loss=loss)
        if held_out:
            line += f", validation loss {held_out.loss:.3f}, accuracy {held_out.accuracy:.1%}"
            epoch = epoch.replace(
                validation_loss=held_out.loss, validation_accuracy=held_out.accuracy
            )
        self._say(line)
        self.log.append(epoch)
        best = min(reversed(self.log), key=lambda epoch: epoch.validation_loss or 0)
        if self._recipe.keep == "last" or best is epoch:
            self.kept_epoch, self._kept = number, self._network.adapter.weights()

    def _save(self, checkpoint: Path, optimizer: Any, schedule: LRScheduler) -> None:
        state = {
            "weights": self._network.adapter.weights(),
            "optimizer": optimizer.state_dict(),
            "schedule": schedule.state_dict(),
            "offsets": self.offsets,
            "log": [epoch.model_dump() for epoch in self.log],
            "kept": (self.kept_epoch, self._kept),
        }
        with replacing(checkpoint) as draft, draft.open("wb") as stream:
            torch.save(state, stream)

    def _resume(self, checkpoint: Path, optimizer: Any, schedule: LRScheduler) -> None:
        state = torch.load(checkpoint, map_location="cpu", weights_only=True)
        self._network.adapter.set_weights(state["weights"])
        optimizer.load_state_dict(state["optimizer"])
        schedule.load_state_dict(state["schedule"])
        self.offsets = state["offsets"]
        self.log = [Epoch(**epoch) for epoch in state["log"]]
        self.kept_epoch, self._kept = state["kept"]
        self._say(f"Resuming after epoch {len(self.log)}.")


def _targets(lessons: Sequence[Lesson]) -> Tensor:
    return torch.tensor([lesson.target for lesson in lessons])


def _schedule(optimizer: torch.optim.Optimizer, recipe: Recipe, steps: int) -> LRScheduler:
    if recipe.schedule == "cosine":
        return CosineAnnealingLR(optimizer, steps)
    return OneCycleLR(
        optimizer, recipe.learning_rate, total_steps=steps, pct_start=0.15, cycle_momentum=False
    )
