"""One process of a cluster: it holds the models, and knows nothing of modes, folds or runs."""

import os
import shutil
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any
from uuid import uuid4

from ..backbones import LocalBackbone, Quantization, Reply, Request
from ..backbones.precision import PRECISION_VARIABLE, Precision
from ..core import Case, Evidence, FtarmError, Label, Task, digest_of_files
from ..core.record import model_files
from ..core.saved_model import write_manifest
from ..encoders import EncoderSpec, cache_folder
from ..finetune import Recipe, SpecialistTraining, Training
from ..intake import Fingerprints, Sample
from ..prompts import Prompts
from ..specialists import SavedSpecialist, TrainedSpecialist
from .carried import CarriedBackbone, cache_fingerprints
from .compute import Compute
from .scratch import Scratch

Files = dict[str, bytes]
"""A folder's content, by relative path."""


class ClusterError(FtarmError):
    """A cluster can't be reached, or can't do the work."""


class Worker:
    """Many threads call it at once, so that its models have batches. It takes over the process."""

    def __init__(self) -> None:
        self._scratch = Scratch(cache_folder("workers"))
        self._folder = self._scratch.folder
        # Of the machine's cache, only the exported decoders hold nothing of a patient's.
        (self._folder / "decoders").symlink_to(cache_folder("decoders"))
        os.environ["FTARM_CACHE"] = str(self._folder)
        self._features = self._folder / "features"
        self._backbones: dict[str, tuple[LocalBackbone, ExitStack]] = {}
        self._specialist: tuple[Path, TrainedSpecialist] | None = None
        self._lock = threading.Lock()

    def attempt(self, method: str, *args: Any, **kwargs: Any) -> Any:
        """An error that a user can act on comes back as a value, which Ray doesn't log."""
        try:
            return getattr(self, method)(*args, **kwargs)
        except FtarmError as error:
            return error
        except OSError as error:
            return ClusterError(f"On a worker: {error}")

    def version(self) -> str:
        return version("ftarm")

    def precision(self, format: str | None, quantize: Quantization | None) -> Precision:
        return Precision.choose(None, format, quantize)

    def has(self, folder: Path, revision: str) -> bool:
        """Whether this machine has a model's folder at the same place, with the same content."""
        try:
            return digest_of_files(*model_files(folder)) == revision
        except OSError:
            return False

    def append(self, folder: str, name: str, content: bytes) -> Path:
        """Add to a file in the scratch folder, and say where that is."""
        file = self._folder / "carried" / folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("ab") as stream:
            stream.write(content)
        return file

    def parameters(self, backbone: CarriedBackbone) -> int:
        return backbone.checkpoint.parameters()

    def choose(
        self, backbone: CarriedBackbone, request: Request, options: Sequence[Label]
    ) -> Reply:
        return self._open(backbone).choose(request, options).result()

    def write(self, backbone: CarriedBackbone, request: Request) -> Reply:
        return self._open(backbone).write(request).result()

    def examine(
        self, folder: Path, encoders: tuple[EncoderSpec, ...], task: Task, case: Case
    ) -> Evidence:
        with self._lock:
            if not self._specialist or self._specialist[0] != folder:
                saved = SavedSpecialist.open(folder)
                saved = replace(saved, manifest=saved.manifest.replace(encoders=encoders))
                self._specialist = folder, TrainedSpecialist(saved, task, self._features)
            specialist = self._specialist[1]
        return specialist.examine(case)

    def train_adapter(
        self,
        samples: Sequence[Sample],
        fingerprints: Fingerprints,
        task: Task,
        backbone: CarriedBackbone,
        recipe: Recipe,
        prompts: Path,
        seed: int,
    ) -> Files:
        cache_fingerprints(fingerprints)
        training = Training(samples, task, self._open(backbone), recipe, Prompts(prompts), seed)
        return _taken(training.run(self._folder / uuid4().hex).folder)

    def train_specialist(
        self,
        training: SpecialistTraining,
        fingerprints: Fingerprints,
        originals: tuple[EncoderSpec, ...],
    ) -> Files:
        """The specialist will name the `originals` of its encoders, and not their copies here."""
        cache_fingerprints(fingerprints)
        saved = replace(training, features=self._features).run(self._folder / uuid4().hex)
        write_manifest(saved.folder, saved.manifest.replace(encoders=originals), saved.task)
        return _taken(saved.folder)

    def release(self, identity: str) -> None:
        with self._lock:
            if opened := self._backbones.pop(identity, None):
                opened[1].close()

    def close(self) -> None:
        self._scratch.close()

    def _open(self, carried: CarriedBackbone) -> LocalBackbone:
        with self._lock:
            if carried.identity not in self._backbones:
                wanted = carried.precision
                backbone = LocalBackbone(
                    carried.checkpoint,
                    carried.resolution,
                    precision=wanted.format,
                    quantize=wanted.quantize,
                )
                if backbone.identity != carried.identity:
                    raise ClusterError(
                        f"Some workers compute in {wanted.key}, and others in "
                        f"{backbone.precision.key}. Set {PRECISION_VARIABLE}=float32."
                    )
                work = ExitStack()
                work.enter_context(Compute().at_work(backbone, self._features))
                self._backbones[carried.identity] = backbone, work
            return self._backbones[carried.identity][0]


def _taken(folder: Path) -> Files:
    files = (file for file in folder.rglob("*") if file.is_file())
    content = {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}
    shutil.rmtree(folder)
    return content
