"""A sweep with its names resolved and its data split: all that precedes the first call."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from ..backbones import Backbone, open_backbone, require_fit
from ..core import DataError, ModelError, SavedModel, SettingsError, UnsupportedError, digest_of
from ..core.folders import require_claimable
from ..core.saved_model import FINGERPRINTS
from ..finetune import Training, load_recipe
from ..finetune.training import require_every_label
from ..graphs import (
    DEFAULT_BACKBONE,
    MODES,
    Graph,
    Mode,
    Parts,
    find_mode,
    open_backbone_for,
    open_model,
    pick_examples,
)
from ..intake import Fingerprints, Sample, Split, read_set
from ..prompts import DEFAULT_TASK, Prompts, load_task
from .records import Row, Run
from .run_folder import MODELS, read_run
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
        require_claimable(out, "run")
        self.sweep = sweep
        self.out = out
        self.model = open_model(sweep.model) if sweep.model else None
        self.task = load_task(sweep.task or (self.model.task if self.model else DEFAULT_TASK))
        if self.model:
            self.model.require_task(self.task)
        self.recipe = load_recipe(sweep.recipe)
        self.prompts = Prompts(sweep.prompts)
        self.prompts.check(self.task)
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
        self._samples = read_set(data, self.task, sweep.label_map)
        self._splitting = (
            f"{sweep.folds} {'plain' if sweep.plain_folds else 'grouped'} {sweep.seed}"
        )
        earlier = read_run(out, self.task).folds.get(self._splitting, {})
        self.folds = split_for(sweep, self._samples, self.task, learns, earlier)
        self.cells = [
            self._cell(mode, backbone, why or self._lack_of_photos(mode))
            for (mode, backbone), why in obstacles.items()
        ]

    def learns(self, mode: Mode) -> bool:
        """Whether a mode takes photos from each split's training side."""
        return bool(mode.examples_per_label) or self.trains(mode)

    def trains(self, mode: Mode) -> bool:
        return mode.needs_adapter and not self.model

    def is_current(self, row: Row) -> bool:
        """Whether an earlier row was made with the data and settings that this sweep would use."""
        return row.mode in MODES and row.setup.startswith(self._settings(MODES[row.mode]))

    def _settings(self, mode: Mode) -> str:
        """A digest of all but the backbone that a mode's predictions depend on."""
        sweep, model = self.sweep, self.model
        return digest_of(
            self._common_settings,
            self.learns(mode) and (self._learnt_from, sweep.seed, sweep.plain_folds),
            mode.needs_adapter
            and ((model.adapter.digest, model.manifest) if model else self.recipe),
            mode.reflects and (sweep.rounds, self.critic and self.critic.identity),
        )

    @cached_property
    def _learnt_from(self) -> str:
        return _content(self._samples)

    @cached_property
    def _common_settings(self) -> str:
        scored = _content(self.folds.samples)
        return digest_of(
            version("ftarm"), scored, self.task, self.prompts.digest, self.sweep.rationale
        )

    @property
    def run(self) -> Run:
        made = not self.sweep.test and all(sample.fold is None for sample in self._samples)
        folds = {
            one.digest: one.fold for one in self.folds.samples if made and one.fold is not None
        }
        return Run(
            task=self.task,
            rows=tuple(cell.row for cell in self.cells),
            by=tuple(column.lower() for column in self.sweep.by),
            seed=self.sweep.seed,
            folds={self._splitting: folds} if folds else {},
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
        sweep = self.sweep
        parts = Parts(
            task=self.task,
            backbone=through(cell.backbone),
            prompts=self.prompts,
            model=model,
            examples=[one.example() for one in self._examples(cell.mode, split)],
            critic=through(self.critic) if self.critic else None,
            rounds=sweep.rounds,
            rationale=sweep.rationale,
        )
        return cell.mode.build(parts)

    def seen_groups(self, mode: Mode, split: Split) -> set[str | None]:
        """The groups of which a mode has learnt from a photo, or from its twin."""
        if mode.needs_adapter and self.model:
            return self._seen_by_the_model
        learnt = split.training if mode.needs_adapter else self._examples(mode, split)
        return {sample.group for sample in learnt}

    @cached_property
    def _seen_by_the_model(self) -> set[str | None]:
        assert self.model
        samples = self.folds.samples
        seen = Fingerprints.load(self.model.folder / FINGERPRINTS).seen(samples)
        return {one.group for one, known in zip(samples, seen, strict=True) if known}

    def _examples(self, mode: Mode, split: Split) -> list[Sample]:
        return pick_examples(split.training, self.task, mode.examples_per_label, self.sweep.seed)

    def _lack_of_photos(self, mode: Mode) -> str | None:
        try:
            for split in self.folds.splits:
                self._examples(mode, split)
                if self.trains(mode):
                    require_every_label(split.training, self.task)
        except DataError as error:
            return str(error)
        return None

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
        row = Row(
            mode=mode.name,
            backbone=backbone.name,
            setup=self._settings(mode) + backbone.identity,
            planned=0 if obstacle else sum(len(split.held_out) for split in self.folds.splits),
            unavailable=obstacle,
            notes=self.folds.notes,
            published=self.sweep.published.get(backbone.name, {}).get(mode.name),
        )
        return Cell(mode, backbone, row)


def _content(samples: Sequence[Sample]) -> str:
    return digest_of([one.replace(path=one.path.resolve()) for one in samples])
