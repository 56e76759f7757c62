"""The workload on ftarm's local backbone."""

from collections.abc import Sequence
from functools import partial
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ftarm.backbones import LocalBackbone, Request
from ftarm.core import Adapter, Photo, Prompt
from ftarm.finetune import load_recipe
from ftarm.finetune.lessons import Lesson
from ftarm.finetune.trainer import Trainer
from ftarm.graphs.running import in_flight
from ftarm.intake import read_photo, read_set
from ftarm.prompts import Prompts, load_task
from peft import LoraConfig
from workload import EPOCHS, LABELS, QUESTION, RANK, TRAINING_BATCH, full_reflection


class Engine:
    """As in the plain recipe, the adapter that answers is a new one."""

    def __init__(self, backbone: LocalBackbone, scratch: Path) -> None:
        self._backbone = backbone
        self._scratch = scratch
        self._adapter = Adapter(folder=scratch / "adapter", digest="new")
        backbone.warm_up()
        with backbone.network() as network, network.adapter.training(_lora(network)):
            network.adapter.save(self._adapter.folder, backbone.checkpoint.source)

    def reflect(self, photos: Sequence[Path]) -> None:
        list(in_flight(lambda file: full_reflection(partial(self._ask, read_photo(file))), photos))

    def train(self, photos: Sequence[Path], epochs: int = EPOCHS) -> None:
        """The loop of `ftarm finetune`, with its reading, encoding and checkpoints."""
        task = load_task("pressure-stages").replace(question=QUESTION)
        recipe = load_recipe("paper").replace(batch=TRAINING_BATCH, epochs=epochs)
        labelled = zip(photos, cycle(LABELS))
        lines = [f'"{file.absolute()}",{label}' for file, label in labelled]
        with (
            TemporaryDirectory(dir=self._scratch) as work,
            self._backbone.network() as network,
            self._backbone.feature_cache.on_disk(Path(work, "features")),
            network.adapter.training(_lora(network)),
        ):
            table = Path(work, "labels.csv")
            table.write_text("\n".join(["image,label", *lines]), encoding="utf-8")
            prompts = Prompts()
            lessons = [Lesson(sample, task, prompts) for sample in read_set(table, task)]
            Trainer(network, LABELS, recipe, 0).train(lessons, [], Path(work, "checkpoint.pt"))

    def _ask(self, photo: Photo, prompt: str, tokens: int, tuned: bool) -> str:
        request = Request(
            prompt=Prompt(parts=(photo, prompt)),
            adapter=self._adapter if tuned else None,
            min_tokens=tokens,
            max_tokens=tokens,
        )
        reply = self._backbone.write(request).result()
        assert reply.usage.output_tokens == tokens
        return reply.text


def _lora(network: Any) -> LoraConfig:
    return LoraConfig(r=RANK, target_modules=network.adapter.targets["language"])
