"""From labelled photos to a specialist's folder."""

import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ..core import DataError, FolderError, SettingsError, Task, digest_of
from ..core import saved_model as files
from ..core.folders import FINGERPRINTS, claim_folder, release_folder
from ..core.progress import stderr
from ..intake import Outline, Sample, fingerprint, outlines_of
from ..specialists import SavedSpecialist
from ..specialists.saved import HEADS, SpecialistManifest
from ..specialists.sight import Eyes
from ..specialists.views import View
from .recipe import SpecialistRecipe
from .training import WORK, require_every_label

_FEWEST_WATCHED = 10
"""Fewer photos of a watched category can't set its threshold, and its captions serve instead."""


@dataclass(frozen=True)
class SpecialistTraining:
    """`samples` are grouped already, and may include photos of watched categories.

    `features` is a folder of encodings that several trainings share.
    """

    samples: Sequence[Sample]
    task: Task
    recipe: SpecialistRecipe
    features: Path | None = None

    def __post_init__(self) -> None:
        require_every_label(self.samples, self.task)
        if len({sample.group_key for sample in self._taught}) < 2:
            raise DataError("A specialist is calibrated on held-out groups, so it needs several.")

    @cached_property
    def key(self) -> str:
        """A digest of all that decides the specialist, and of nothing else."""
        photos = [
            (one.digest, one.group_key, one.label, self._outlines[one.path]) for one in self._taught
        ]
        task = (self.task.name, self.task.label_names, self.task.gates.captions)
        encoders = Eyes(self.recipe.encoders).key
        return digest_of(photos, task, encoders, self.recipe.model_dump(exclude={"encoders"}))

    def run(self, out: Path) -> SavedSpecialist:
        """Train into `out`. The photos that an interrupted run encoded are not encoded again."""
        if not (out / files.MANIFEST).exists():
            with claim_folder(out, "model"):
                self._train(out)
        saved = SavedSpecialist.open(out)
        if saved.manifest.training_key != self.key:
            raise FolderError(
                f"{out} holds a finished specialist from other photos or settings. "
                "Name a new folder."
            )
        if release_folder(out, "model"):
            shutil.rmtree(out / WORK, ignore_errors=True)
        return saved

    @cached_property
    def _categories(self) -> list[str]:
        counts = Counter(sample.label for sample in self.samples)
        watched = (one.name for one in self.task.categories[len(self.task.labels) :])
        return [*self.task.label_names, *(one for one in watched if counts[one] >= _FEWEST_WATCHED)]

    @cached_property
    def _taught(self) -> list[Sample]:
        known = (sample for sample in self.samples if sample.label in self._categories)
        return sorted(known, key=lambda sample: (sample.digest, sample.label))

    @cached_property
    def _outlines(self) -> dict[Path, tuple[Outline, ...]]:
        return {
            one.path: outlines_of(one.path) if self.recipe.outlines else () for one in self._taught
        }

    def _train(self, out: Path) -> None:
        from .head_fitting import fit_heads

        task, recipe = self.task, self.recipe
        eyes = Eyes(recipe.encoders, self.features or out / WORK)
        captions = self._captions(eyes)
        outlined = [(sample, self._outlines[sample.path]) for sample in self._taught]
        views = [
            [View(*one), *(View.varied(*one, number) for number in range(1, recipe.views))]
            for one in outlined
        ]
        besides = [view for one in outlined if task.gates.subject and (view := View.beside(*one))]
        eyes.prepare([view for photo in views for view in photo])
        eyes.first_only().prepare(besides)
        heads = fit_heads(
            eyes,
            views,
            besides,
            self._categories,
            len(task.labels),
            captions,
            1 / recipe.penalty,
            recipe.looks,
        )
        staged = heads.case_categories < len(task.labels)
        answers = heads.case_probabilities[staged, : len(task.labels)].argmax(axis=1)
        manifest = SpecialistManifest(
            task=task.name,
            labels=task.label_names,
            encoders=tuple(encoder.spec for encoder in eyes.encoders),
            categories=tuple(self._categories),
            captions=task.gates.captions,
            closer_looks=recipe.looks,
            recipe=recipe.model_dump(mode="json", exclude={"encoders"}),
            training_key=self.key,
            training_photos=len(views),
            outlined_photos=sum(bool(outlines) for _, outlines in outlined),
            held_out_accuracy=float(np.mean(answers == heads.case_categories[staged])),
        )
        stderr.print(
            f"The specialist's accuracy on held-out groups: {manifest.held_out_accuracy:.1%}"
        )
        if unseen := [one.name for one in task.categories if one.name not in self._categories]:
            stderr.print(
                f"It had fewer than {_FEWEST_WATCHED} photos of {' and of '.join(unseen)}, and "
                "knows them by their captions alone, so it will miss more. Add such photos."
            )
        heads.save(out / HEADS)
        fingerprint(self._taught).save(out / FINGERPRINTS)
        files.write_manifest(out, manifest, task)

    def _captions(self, eyes: Eyes) -> np.ndarray:
        reader, captions = eyes.encoders[0], self.task.gates.captions
        if not captions:
            return np.zeros((0, reader.summary_width), np.float32)
        if not reader.reads_text:
            raise SettingsError(
                f"The gates of {self.task.name} have captions, so the specialist's first encoder "
                f"must be a SigLIP, which reads them. {reader.spec.model} is not."
            )
        return reader.read(captions)
