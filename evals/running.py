"""Carrying out a plan."""

import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from ..backbones import Backbone
from ..core import (
    BackboneError,
    FtarmError,
    PhotoError,
    PromptTooLongError,
    Record,
    SavedModel,
    TransportError,
    UnsupportedError,
)
from ..core.folders import claim_folder
from ..core.progress import progress, stderr
from ..graphs import IN_FLIGHT, Graph, Model, assess, in_flight
from ..intake import Sample, Split
from .metric_records import RowMetrics
from .plan import Cell, Plan, planned
from .prompt_sets import Flip, flips
from .records import Prediction
from .replies import ReplyStore, StoredBackbone
from .report import write_report
from .run_folder import FEATURES, REPLIES, RunFolder
from .sweep import Sweep

_PAUSES = (2.0, 10.0)
"""Seconds before each further try at the cases that got no reply."""
_GIVE_UP_AFTER = 16
"""So many failures in a row mean that the server, and not a photo, is at fault."""


class Outcome(Record):
    """How a sweep ended."""

    metrics: tuple[RowMetrics, ...]
    notes: tuple[str, ...]
    failures: tuple[str, ...]
    """For each row that lacks predictions, how many, and a cause."""
    flips: tuple[Flip, ...]
    """The photos whose label depends on the set of prompts."""


def evaluate(data: str | Path, out: str | Path, sweep: Sweep | None = None) -> Outcome:
    """Run a sweep into the folder `out`, or go on with it, and write its report."""
    with (
        planned(sweep or Sweep(), data, out) as plan,
        claim_folder(plan.out, "run"),
        closing(ReplyStore(plan.out / REPLIES)) as replies,
    ):
        folder = RunFolder(plan.out, plan.task)
        folder.begin(plan.run, plan.is_current)
        runner = _Runner(plan, folder, replies)
        failures = []
        try:
            for backbone in plan.backbones:
                with plan.compute.at_work(backbone, plan.out / FEATURES):
                    cells = [cell for cell in plan.cells if cell.backbone is backbone]
                    failures += [runner.fill(cell) for cell in cells if not cell.row.unavailable]
        except FtarmError:
            # What was finished before the error is still worth a report.
            runner.finish()
            raise
        except KeyboardInterrupt:
            stderr.print("Stopping once the replies on their way are stored. Ctrl-C stops at once.")
            runner.stop()
            raise
        metrics = runner.finish()
    return Outcome(
        metrics=tuple(metrics),
        notes=folder.run.notes,
        failures=tuple(filter(None, failures)),
        flips=tuple(flips(metrics, folder.predictions)),
    )


@dataclass(frozen=True)
class _Job:
    graph: Graph
    fold: int | None
    sample: Sample
    seen_in_training: bool


class _Runner:
    def __init__(self, plan: Plan, folder: RunFolder, replies: ReplyStore) -> None:
        self._plan = plan
        self._folder = folder
        backbones = {*plan.backbones, *filter(None, [plan.critic])}
        self._stored = {
            one: StoredBackbone(plan.compute.serving(one), replies) for one in backbones
        }
        self._failures_in_a_row = 0
        self._answered: set[Backbone] = set()
        self._silent: dict[Backbone, FtarmError] = {}

    def stop(self) -> None:
        for backbone in self._stored.values():
            backbone.finish()

    def finish(self) -> list[RowMetrics]:
        self.stop()
        self._folder.tidy()
        return write_report(self._plan.out, self._folder.run, self._folder.predictions)

    def fill(self, cell: Cell) -> str | None:
        """Make a row's missing predictions, and say what is still missing."""
        plan, row = self._plan, cell.row
        errors: list[FtarmError] = []
        logs = {}
        splits = plan.folds.splits
        plan.compute.train_ahead(
            {folder: one for split in splits for folder, one in plan.trainings(cell, split).items()}
        )
        # A model carries one adapter at a time, so only untrained modes batch across folds.
        for turn in [[split] for split in splits] if plan.trains(cell.mode) else [splits]:
            model = self._model(cell, turn[0])
            if model.tuned and plan.trains(cell.mode):
                fold = "all" if turn[0].fold is None else str(turn[0].fold)
                logs[fold] = model.tuned.manifest.epochs
            errors += self._predict(cell, self._jobs(cell, turn, model))
        parameters = plan.compute.parameters(cell.backbone) if cell.mode.needs_backbone else None
        row = row.replace(training=logs, parameters=parameters)
        missing = row.planned - len(self._folder.of(row))
        if missing == row.planned and isinstance(errors[0], UnsupportedError):
            row, missing = row.replace(unavailable=str(errors[0]), planned=0), 0
        self._folder.update(row)
        if not missing:
            return None
        return f"{row.title} on {row.backbone}: {missing} photos got no reply. {errors[-1]}"

    def _model(self, cell: Cell, split: Split) -> Model:
        trainings = self._plan.trainings(cell, split)
        if not all(map(SavedModel.is_in, trainings)):
            fold = "" if split.fold is None else f" for fold {split.fold}"
            name = cell.backbone.name if cell.mode.needs_backbone else "the specialist"
            photos = len(self._plan.of(cell.mode, split.training))
            stderr.print(f"Training {name}{fold} on {photos} photos.")
        return self._plan.model or Model.of(one.run(folder) for folder, one in trainings.items())

    def _jobs(self, cell: Cell, splits: Sequence[Split], model: Model) -> list[_Job]:
        plan, done, jobs = self._plan, self._folder.of(cell.row), []
        parts = None
        for split in splits:
            if missing := [
                one for one in plan.of(cell.mode, split.held_out) if one.name not in done
            ]:
                # Only examples differ between the splits that share a model.
                if not parts or cell.mode.examples_per_label:
                    parts = plan.parts(cell, split, model, self._stored.__getitem__)
                graphs = dict.fromkeys(plan.task.label_names, cell.mode.build(parts))
                # A photo of a watched category is there to be flagged, and has no label to defend.
                brief = cell.mode.build(replace(parts, rationale=False, rounds=0))
                seen = plan.seen_groups(cell, split)
                jobs += [
                    _Job(graphs.get(one.label, brief), split.fold, one, one.group in seen)
                    for one in missing
                ]
        return jobs

    def _predict(self, cell: Cell, jobs: list[_Job]) -> list[FtarmError]:
        """Run the jobs, try again where that can help, and return the errors that remain."""
        if cause := self._silent.get(cell.backbone):
            return [cause]
        errors: list[FtarmError] = []
        limit = max(IN_FLIGHT * self._plan.compute.workers, self._plan.sweep.concurrency)
        for pause in (0.0, *_PAUSES):
            if not jobs:
                break
            time.sleep(pause)
            self._failures_in_a_row, again = 0, []
            for backbone in self._stored.values():
                backbone.go_on()
            with progress(f"{cell.row.title} on {cell.backbone.name}", len(jobs)) as advance:
                results = in_flight(lambda job: self._attempt(cell, job), jobs, limit)
                for job, error in zip(jobs, results, strict=True):
                    errors += [error] if error else []
                    again += [job] if isinstance(error, TransportError) else []
                    advance(1)
            jobs = again
        if self._failures_in_a_row >= _GIVE_UP_AFTER and cell.backbone not in self._answered:
            self._silent[cell.backbone] = errors[-1]
        return errors

    def _attempt(self, cell: Cell, job: _Job) -> FtarmError | None:
        """Make and store one prediction, or return why there is none."""
        sample = job.sample
        try:
            assessment = assess(job.graph, sample.photo(), sample.note, sample.location)
        except (PhotoError, PromptTooLongError) as error:
            return type(error)(f"{sample.name}: {error}")
        except UnsupportedError as error:
            return error
        except BackboneError as error:
            self._failures_in_a_row += 1
            if self._failures_in_a_row == 1:
                stderr.print(str(error))
            if self._failures_in_a_row >= _GIVE_UP_AFTER:
                for backbone in self._stored.values():
                    backbone.stop(error)
            return error
        self._failures_in_a_row = 0
        self._answered.add(cell.backbone)
        prediction = Prediction(
            **dict(assessment),
            **cell.row.names,
            fold=job.fold,
            photo=sample.name,
            path=sample.path.absolute(),
            digest=sample.digest,
            group=sample.group_key,
            truth=sample.label,
            columns=sample.columns,
            seen_in_training=job.seen_in_training,
        )
        self._folder.add(prediction)
        return None
