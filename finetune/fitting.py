"""The one entry to training."""

from collections.abc import Mapping
from pathlib import Path

from ..backbones import Quantization, open_backbone
from ..core import SavedModel, SettingsError, Task
from ..core.folders import claim_folder, is_claimed, release_folder
from ..core.saved_model import SPECIALIST
from ..graphs import DEFAULT_BACKBONE, MODES, Model, find_mode, open_model
from ..intake import join_groups, read_set
from ..prompts import DEFAULT_TASK, Prompts, load_task
from .processes import together
from .recipe import Recipe, load_recipe
from .specialist_training import SpecialistTraining
from .training import Training


def fit(
    data: str | Path,
    out: str | Path,
    *,
    mode: str = "grounded",
    backbone: str = DEFAULT_BACKBONE,
    task: Task | str | Path = DEFAULT_TASK,
    recipe: Recipe | str | Path = "default",
    prompts: str | Path | None = None,
    label_map: Mapping[str, str] | None = None,
    seed: int = 0,
    plain_folds: bool = False,
    quantize: Quantization | None = None,
) -> Model:
    """Train what `mode` needs on a labelled set, into the folder `out`. Call it again to resume."""
    chosen, out = find_mode(mode), Path(out)
    if not chosen.needs_model:
        trained = ", ".join(name for name, known in MODES.items() if known.needs_model)
        raise SettingsError(f"The mode {mode} needs no training. These do: {trained}.")
    task, recipe = load_task(task), load_recipe(recipe)
    templates = Prompts(prompts)
    templates.check(task)
    opened = None
    if chosen.needs_backbone:
        opened = open_backbone(backbone, recipe.resolution, quantize=quantize)
        opened.abilities.require_training(opened.name)
    samples = read_set(data, task.with_categories() if chosen.needs_specialist else task, label_map)
    adapter = specialist = None
    if opened:
        labelled = [sample for sample in samples if sample.label in task.label_names]
        labelled = join_groups(labelled, twins=not plain_folds)
        adapter = Training(labelled, task, opened, recipe, templates, seed)
    if chosen.needs_specialist:
        grouped = join_groups(samples, twins=not plain_folds)
        specialist = SpecialistTraining(grouped, task, recipe.specialist)
    with together() as leads:
        if leads:
            _run(adapter, specialist, out)
        elif adapter:
            adapter.assist(out)
    return open_model(out)


def _run(adapter: Training | None, specialist: SpecialistTraining | None, out: Path) -> None:
    """The adapter finishes a folder, so it comes last. A finished one can gain a specialist."""
    if SavedModel.is_in(out):
        if adapter:
            adapter.run(out)
        if specialist:
            SavedModel.open(out).require_task(specialist.task)
            specialist.run(out / SPECIALIST)
        return
    if specialist and (out / SPECIALIST).is_dir() and not is_claimed(out, "model"):
        specialist.run(out / SPECIALIST)
    elif specialist:
        with claim_folder(out, "model"):
            specialist.run(out / SPECIALIST)
    if adapter:
        adapter.run(out)
    else:
        release_folder(out, "model")
