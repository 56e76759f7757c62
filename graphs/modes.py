"""The named graphs, and what each one needs."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from langgraph.graph.state import CompiledStateGraph

from ..agents import Classifier, Critic, Rationale, Reasoner, State
from ..backbones import Backbone
from ..core import Example, SavedModel, SettingsError, Task, UnsupportedError
from ..prompts import Prompts
from .wiring import wire

Graph = CompiledStateGraph[State]
MAX_ROUNDS = 20


@dataclass(frozen=True)
class Parts:
    """What a mode builds its graph from."""

    task: Task
    backbone: Backbone
    prompts: Prompts = field(default_factory=Prompts)
    model: SavedModel | None = None
    examples: Sequence[Example] = ()
    critic: Backbone | None = None
    rounds: int = 2
    rationale: bool = True


@dataclass(frozen=True)
class Mode:
    """One way to arrange the agents."""

    name: str
    template: str | None = None
    """The classifier's template, where it is not the usual one."""
    reasoning: tuple[str, ...] = ()
    examples_per_label: int = 0
    needs_adapter: bool = False
    reflects: bool = False

    def require(self, backbone: Backbone, task: Task) -> None:
        """Raise `UnsupportedError` if this mode can't run on `backbone`."""
        images = 1 + self.examples_per_label * len(task.labels)
        backbone.abilities.require_images(images, backbone.name)
        if self.needs_adapter and not backbone.abilities.adapters:
            raise UnsupportedError(
                f"{backbone.name} can't carry an adapter, which the mode {self.name} needs."
            )

    def calls(self, rounds: int, rationale: bool) -> tuple[int, int]:
        """The fewest and the most calls that a case with an answer takes."""
        draft, critiques = 1 + rationale, rounds * self.reflects
        first = len(self.reasoning) + draft
        return first + min(critiques, 1), first + critiques * (1 + draft)

    def build(self, parts: Parts) -> Graph:
        self.require(parts.backbone, parts.task)
        if not 0 <= parts.rounds <= MAX_ROUNDS:
            raise SettingsError(f"Rounds must be from 0 to {MAX_ROUNDS}, not {parts.rounds}.")
        if self.needs_adapter and not parts.model:
            raise SettingsError(f"The mode {self.name} needs a trained model: give --model DIR.")
        if self.examples_per_label and not parts.examples:
            raise SettingsError(
                f"The mode {self.name} needs labelled photos: give --examples DATA."
            )
        base = (parts.backbone, parts.task, parts.prompts)
        classifier = Classifier(
            *base,
            model=parts.model if self.needs_adapter else None,
            template=self.template,
            examples=parts.examples if self.examples_per_label else (),
        )
        critic = Critic(parts.critic or parts.backbone, parts.task, parts.prompts)
        return wire(
            classifier,
            Rationale(*base) if parts.rationale else None,
            critic if self.reflects else None,
            parts.rounds,
            {step: Reasoner(*base, step=step) for step in self.reasoning},
        ).compile(name=self.name)


MODES = {
    mode.name: mode
    for mode in (
        Mode("zero-shot"),
        Mode("few-shot", template="few_shot", examples_per_label=2),
        Mode("cot", template="decide", reasoning=("describe", "compare")),
        Mode("arm", reflects=True),
        Mode("ft", needs_adapter=True),
        Mode("ft-arm", needs_adapter=True, reflects=True),
    )
}


def find_mode(name: str) -> Mode:
    if mode := MODES.get(name.strip().lower().replace("_", "-")):
        return mode
    raise SettingsError(f"{name} is not a mode. The modes are {', '.join(MODES)}.")
