"""A sweep with its names resolved and its data split: all that precedes the first call."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from ..backbones import Backbone, open_backbone, require_fit
from ..core import ModelError, SavedModel, SettingsError, UnsupportedError, digest_of
from ..core.saved_model import FINGERPRINTS
from ..finetune import Training, load_recipe
from ..graphs import (
    DEFAULT_BACKBONE,
    Graph,
    Mode,
    Parts,
    find_mode,
    open_backbone_for,
    open_model,
    pick_examples,
)
from ..intake import Fingerprints, Sample, Split
from ..prompts import DEFAULT_TASK, Prompts, load_task
from .records import Row, Run
from .run_folder import MODELS
from .splitting import split_for
from .sweep import Sweep


@dataclass(frozen=True)
class Cell:
    """One mode on one backbone."""

    mode: Mode
    backbone: Backbone
    row: Row


class Plan:
    """Making one checks every setting, and calls no model."""

    def __init__(self, sweep: Sweep, data: str, out: Path) -> None:
        self.sweep = sweep
        self.out = out
        self.model = open_model(sweep.model) if sweep.model else None
        self.task = load_task(sweep.task or (self.model.task if self.model else DEFAULT_TASK))
        if self.model:
            self.model.require_task(self.task)
        self.recipe = load_recipe(sweep.recipe)
        self.prompts = Prompts(sweep.prompts) if sweep.prompts else Prompts()
        modes = list(dict.fromkeys(map(find_mode, sweep.modes)))
        self.backbones = [self._open(name) for name in dict.fromkeys(sweep.backbones or [None])]
        if len({backbone.name for backbone in self.backbones}) < len(self.backbones):
            raise SettingsError("Two backbones of the sweep have the same name.")
        critic = self._open(sweep.critic) if sweep.critic else None
        # A critic that is also in the sweep shares that backbone's weights, or its limit on calls.
        twins = (one for one in self.backbones if critic and one.identity == critic.identity)
        self.critic = next(twins, critic)

        obstacles = {
            (mode, backbone): self._obstacle(mode, backbone)
            for backbone in self.backbones
            for mode in modes
        }
        learns = any(self.learns(mode) for (mode, _), why in obstacles.items() if not why)
        self.folds = split_for(sweep, data, self.task, learns)
        self.cells = [self._cell(*pair, why) for pair, why in obstacles.items()]

    def learns(self, mode: Mode) -> bool:
        """Whether a mode takes photos from each split's training side."""
        return bool(mode.examples_per_label) or self.trains(mode)

    def trains(self, mode: Mode) -> bool:
        return mode.needs_adapter and not self.model

    @cached_property
    def settings(self) -> str:
        """A digest of the data and the settings that all rows share."""
        held_out = [split.held_out for split in self.folds.splits]
        sweep = self.sweep
        return digest_of(
            version("ftarm"),
            held_out,
            (self.task, self.recipe, self.prompts.digest),
            (self.model.adapter.digest, self.model.manifest) if self.model else None,
            self.critic.identity if self.critic else None,
            (sweep.rounds, sweep.rationale, sweep.seed, sweep.plain_folds),
        )

    @property
    def run(self) -> Run:
        return Run(
            task=self.task,
            rows=tuple(cell.row for cell in self.cells),
            by=tuple(column.lower() for column in self.sweep.by),
            seed=self.sweep.seed,
            notes=self.folds.notes,
        )

    def training(self, cell: Cell, split: Split) -> tuple[Training, Path]:
        """A split's training and its folder, which all modes that need an adapter share."""
        training = Training(
            split.training, self.task, cell.backbone, self.recipe, self.prompts, self.sweep.seed
        )
        return training, self.out / MODELS / training.key[:16]

    def graph(
        self,
        cell: Cell,
        split: Split,
        model: SavedModel | None,
        through: Callable[[Backbone], Backbone],
    ) -> Graph:
        """The graph for a split's held-out photos, with each backbone wrapped by `through`."""
        sweep, count = self.sweep, cell.mode.examples_per_label
        parts = Parts(
            task=self.task,
            backbone=through(cell.backbone),
            prompts=self.prompts,
            model=model,
            examples=pick_examples(split.training, self.task, count, sweep.seed) if count else (),
            critic=through(self.critic) if self.critic else None,
            rounds=sweep.rounds,
            rationale=sweep.rationale,
        )
        return cell.mode.build(parts)

    def seen_in_training(self, mode: Mode, sample: Sample) -> bool:
        if self.learns(mode):
            return sample.name in self.folds.leaked
        return mode.needs_adapter and sample.name in self._seen_by_the_model

    @cached_property
    def _seen_by_the_model(self) -> frozenset[str]:
        assert self.model
        samples: Sequence[Sample] = self.folds.samples
        seen = Fingerprints.load(self.model.folder / FINGERPRINTS).seen(samples)
        return frozenset(one.name for one, known in zip(samples, seen, strict=True) if known)

    def _open(self, name: str | None) -> Backbone:
        # Every mode sees the same pixels, so that the table compares modes and not resolutions.
        if self.model:
            return open_backbone_for(self.model, name, self.sweep.concurrency)
        return open_backbone(
            name or DEFAULT_BACKBONE, self.recipe.resolution, concurrency=self.sweep.concurrency
        )

    def _obstacle(self, mode: Mode, backbone: Backbone) -> str | None:
        try:
            if self.trains(mode):
                backbone.abilities.require_training(backbone.name)
            mode.require(backbone, self.task)
            if mode.needs_adapter and self.model:
                require_fit(self.model, backbone)
        except UnsupportedError as error:
            return str(error)
        except ModelError:
            if len(self.backbones) == 1:
                raise
            return "The saved model was trained on another backbone."
        return None

    def _cell(self, mode: Mode, backbone: Backbone, obstacle: str | None) -> Cell:
        learnt = [split.training for split in self.folds.splits if self.learns(mode)]
        row = Row(
            mode=mode.name,
            backbone=backbone.name,
            setup=self.settings + digest_of(backbone.identity, learnt),
            planned=0 if obstacle else sum(len(split.held_out) for split in self.folds.splits),
            unavailable=obstacle,
            published=self.sweep.published.get(backbone.name, {}).get(mode.name),
        )
        return Cell(mode, backbone, row)
