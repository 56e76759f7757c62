"""From names and a model folder to a graph, for every caller."""

from pathlib import Path

from ..backbones import Backbone, open_backbone
from ..core import SavedModel, SettingsError, Task
from ..intake import read_set
from ..prompts import DEFAULT_TASK, Prompts, load_task
from .examples import pick_examples
from .modes import Graph, Parts, find_mode

SHIPPED_MODEL = Path(__file__).parent / "shipped"
DEFAULT_BACKBONE = "smolvlm-500m"


def load(
    model: str | Path | None = None,
    *,
    mode: str = "ft-arm",
    backbone: Backbone | str | None = None,
    critic: Backbone | str | None = None,
    task: Task | str | Path | None = None,
    rounds: int = 2,
    rationale: bool = True,
    examples: str | Path | None = None,
    prompts: str | Path | None = None,
) -> Graph:
    """Build a mode's graph. The backbone and task default to the model's.

    A mode that needs a model defaults to the one that ships with the package.
    """
    chosen = find_mode(mode)
    if critic and not chosen.reflects:
        raise SettingsError(f"The mode {chosen.name} has no critic: use arm or ft-arm.")
    if examples and not chosen.examples_per_label:
        raise SettingsError(f"The mode {chosen.name} shows no examples: use few-shot.")
    saved = open_model(model) if model or chosen.needs_adapter else None
    task = load_task(task or (saved.task if saved else DEFAULT_TASK))
    if backbone is None or isinstance(backbone, str):
        backbone = open_backbone_for(saved, backbone)
    if chosen.needs_adapter and not model and not backbone.abilities.training:
        raise SettingsError(
            f"The mode {chosen.name} needs an adapter, and the shipped one doesn't run on "
            f"{backbone.name}. Use --mode arm, zero-shot, few-shot or cot."
        )
    if isinstance(critic, str):
        critic = open_backbone(critic)
        critic = backbone if critic.name == backbone.name and critic.abilities.training else critic
    chosen.require(backbone, task)
    shown = []
    if examples:
        picked = pick_examples(read_set(examples, task), task, chosen.examples_per_label)
        shown = [sample.example() for sample in picked]
    templates = Prompts(prompts)
    templates.check(task)
    return chosen.build(Parts(task, backbone, templates, saved, shown, critic, rounds, rationale))


def open_model(model: str | Path | None) -> SavedModel:
    """Open a model folder. None, or the word `shipped`, is the model in the package."""
    if model is None or (str(model) == "shipped" and not Path(model).exists()):
        model = SHIPPED_MODEL
    return SavedModel.open(model)


def open_backbone_for(
    model: SavedModel | None, name: str | None = None, concurrency: int = 8
) -> Backbone:
    """Open a backbone, by default the model's own, as the model was trained to see photos."""
    if model is None:
        return open_backbone(name or DEFAULT_BACKBONE, concurrency=concurrency)
    manifest = model.manifest
    return open_backbone(
        name or manifest.backbone, manifest.resolution, manifest.revision, concurrency
    )
