"""From names and a model folder to a graph, for every caller."""

from pathlib import Path

from ..backbones import Backbone, Quantization, open_backbone
from ..core import SavedModel, SettingsError, Task
from ..intake import read_set
from ..prompts import DEFAULT_TASK, Prompts, load_task, with_guidelines
from .examples import pick_examples
from .models import Model, open_model
from .modes import Graph, Parts, find_mode

DEFAULT_BACKBONE = "smolvlm-500m"


def load(
    model: str | Path | None = None,
    *,
    mode: str | None = None,
    backbone: Backbone | str | None = None,
    critic: Backbone | str | None = None,
    task: Task | str | Path | None = None,
    rounds: int = 2,
    rationale: bool = True,
    examples: str | Path | None = None,
    prompts: str | Path | None = None,
    guidelines: str | Path | None = None,
    quantize: Quantization | None = None,
) -> Graph:
    """Build a mode's graph. The backbone and task default to the model's, the mode to its best.

    A mode that needs a model defaults to the one that ships with the package.
    """
    saved = open_model(model) if model or not mode or find_mode(mode).needs_model else Model()
    chosen = find_mode(mode or ("grounded" if saved.specialist and backbone else saved.best_mode))
    if critic and not chosen.reflects:
        raise SettingsError(f"The mode {chosen.name} has no critic: use arm, ft-arm or grounded.")
    if examples and not chosen.examples_per_label:
        raise SettingsError(f"The mode {chosen.name} shows no examples: use few-shot.")
    if guidelines and not (chosen.reflects and chosen.needs_specialist):
        raise SettingsError(f"The mode {chosen.name} reads no guidelines: use grounded.")
    task = with_guidelines(load_task(task or saved.task or DEFAULT_TASK), guidelines)
    if not chosen.needs_backbone:
        backbone = None
    elif backbone is None or isinstance(backbone, str):
        backbone = open_backbone_for(saved.tuned, backbone, quantize=quantize)
    if backbone and not backbone.abilities.training and not model:
        if chosen.adapter == "needed":
            raise SettingsError(
                f"The mode {chosen.name} needs an adapter, and the shipped one doesn't run on "
                f"{backbone.name}. Use --mode grounded, arm, zero-shot, few-shot or cot."
            )
        saved = Model(None, saved.specialist)
    if isinstance(critic, str):
        critic = open_backbone(critic, quantize=quantize)
        same = backbone and critic.name == backbone.name and critic.abilities.training
        critic = backbone if same else critic
    if quantize and not any(one and one.abilities.training for one in (backbone, critic)):
        raise SettingsError("Only a local backbone can be quantized, and there is none here.")
    if backbone:
        chosen.require(backbone, task)
    shown = []
    if examples:
        picked = pick_examples(read_set(examples, task), task, chosen.examples_per_label)
        shown = [sample.example() for sample in picked]
    templates = Prompts(prompts)
    templates.check(task)
    parts = Parts(task, backbone, templates, saved.tuned, shown, critic, rounds, rationale)
    return chosen.build(saved.with_specialist(parts) if chosen.needs_specialist else parts)


def open_backbone_for(
    model: SavedModel | None,
    name: str | None = None,
    concurrency: int = 8,
    quantize: Quantization | None = None,
) -> Backbone:
    """Open a backbone, by default the model's own, as the model was trained to see photos."""
    if model is None:
        return open_backbone(name or DEFAULT_BACKBONE, concurrency=concurrency, quantize=quantize)
    manifest = model.manifest
    return open_backbone(
        name or manifest.backbone, manifest.resolution, manifest.revision, concurrency, quantize
    )
