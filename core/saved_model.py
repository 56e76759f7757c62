"""The format of a model folder."""

import json
from pathlib import Path
from typing import Self

from .errors import ModelError
from .record import Record, digest_of_files
from .task import Task

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
TASK = "task.json"
PROMPTS = "prompts"
ADAPTER_CONFIG = "adapter_config.json"
ADAPTER_WEIGHTS = "adapter_model.safetensors"
FINGERPRINTS = "fingerprints.safetensors"


class Epoch(Record):
    """One line of the training log. Validation figures are None where nothing was held out."""

    number: int
    train_loss: float
    validation_loss: float | None = None
    validation_accuracy: float | None = None


class Manifest(Record):
    """All that must be the same when a model is used as when it was trained."""

    format_version: int = FORMAT_VERSION
    task: str
    labels: tuple[str, ...]
    backbone: str
    """A hub id, or a folder."""
    revision: str
    """The backbone's commit on the hub, or a digest of its folder."""
    weights: str
    """A digest of the backbone's weights, by which a copy of them is recognised."""
    resolution: int | None
    offsets: tuple[float, ...]
    """Subtracted from the labels' log-probabilities, in the order of `labels`."""
    recipe: dict[str, object]
    training_key: str
    """A digest of everything that went into training."""
    training_photos: int
    validation_photos: int
    epochs: tuple[Epoch, ...]
    kept_epoch: int
    revision_accuracy: float | None
    """Validation accuracy under the revision prompt, which training never shows."""


class Adapter(Record):
    """A PEFT adapter on disk."""

    folder: Path
    digest: str


class SavedModel(Record):
    """An opened model folder."""

    folder: Path
    manifest: Manifest
    task: Task
    adapter: Adapter

    @staticmethod
    def is_in(folder: Path) -> bool:
        """Whether `folder` holds a finished model."""
        return (folder / MANIFEST).is_file()

    @classmethod
    def open(cls, folder: str | Path) -> Self:
        folder = Path(folder).absolute()
        if not cls.is_in(folder):
            raise ModelError(
                f"{folder} is not a finished model: it has no {MANIFEST}. "
                "`ftarm finetune` makes one, and continues one that was interrupted."
            )
        try:
            fields = json.loads((folder / MANIFEST).read_bytes())
            if (version := fields["format_version"]) != FORMAT_VERSION:
                raise ModelError(
                    f"{folder} has model format {version}, and this ftarm reads format "
                    f"{FORMAT_VERSION}. Upgrade ftarm."
                )
            manifest = Manifest.checked(fields, folder / MANIFEST)
            task = Task.checked(json.loads((folder / TASK).read_bytes()), folder / TASK)
            digest = digest_of_files(folder / ADAPTER_CONFIG, folder / ADAPTER_WEIGHTS)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise ModelError(f"The model in {folder} is damaged: {error}") from None
        model = cls(
            folder=folder,
            manifest=manifest,
            task=task,
            adapter=Adapter(folder=folder, digest=digest),
        )
        model.require_task(task)
        return model

    @property
    def prompts_folder(self) -> Path:
        return self.folder / PROMPTS

    def require_task(self, task: Task) -> None:
        """Refuse a task other than the one that the adapter learnt."""
        manifest = self.manifest
        if (task.name, task.label_names) != (manifest.task, manifest.labels):
            raise ModelError(
                f"The model in {self.folder} was trained for the task {manifest.task} "
                f"({', '.join(manifest.labels)}), not for {task.name} "
                f"({', '.join(task.label_names)}). Train one with `ftarm finetune`."
            )
