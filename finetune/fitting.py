"""The one entry to training."""

from collections.abc import Mapping
from pathlib import Path

from ..backbones import open_backbone
from ..core import SavedModel, SettingsError, Task
from ..graphs import DEFAULT_BACKBONE, MODES, find_mode
from ..intake import join_groups, read_set
from ..prompts import DEFAULT_TASK, Prompts, load_task
from .recipe import Recipe, load_recipe
from .training import Training


def fit(
    data: str | Path,
    out: str | Path,
    *,
    mode: str = "ft-arm",
    backbone: str = DEFAULT_BACKBONE,
    task: Task | str | Path = DEFAULT_TASK,
    recipe: Recipe | str | Path = "default",
    prompts: str | Path | None = None,
    label_map: Mapping[str, str] | None = None,
    seed: int = 0,
    plain_folds: bool = False,
) -> SavedModel:
    """Train what `mode` needs on a labelled set, into the folder `out`. Call it again to resume."""
    if not find_mode(mode).needs_adapter:
        tuned = ", ".join(name for name, known in MODES.items() if known.needs_adapter)
        raise SettingsError(f"The mode {mode} needs no training. These do: {tuned}.")
    task, recipe = load_task(task), load_recipe(recipe)
    templates = Prompts(prompts)
    opened = open_backbone(backbone, recipe.resolution)
    opened.abilities.require_training(opened.name)
    samples = join_groups(read_set(data, task, label_map), twins=not plain_folds)
    return Training(samples, task, opened, recipe, templates, seed).run(Path(out))
