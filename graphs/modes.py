"""The named graphs, and what each one needs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from langgraph.graph.state import CompiledStateGraph

from ..agents import (
    Blend,
    CheckedRationale,
    Classifier,
    Critic,
    Examiner,
    GroundedCritic,
    Rationale,
    Reasoner,
    Review,
    State,
    Weigher,
)
from ..backbones import Backbone
from ..core import Example, SavedModel, SettingsError, Task, UnsupportedError
from ..prompts import Prompts
from ..specialists import Specialist
from .wiring import wire

Graph = CompiledStateGraph[State]
MAX_ROUNDS = 20


@dataclass(frozen=True)
class Parts:
    """What a mode builds its graph from."""

    task: Task
    backbone: Backbone | None
    prompts: Prompts = field(default_factory=Prompts)
    model: SavedModel | None = None
    examples: Sequence[Example] = ()
    critic: Backbone | None = None
    rounds: int = 2
    rationale: bool = True
    specialist: Specialist | None = None
    blend: Blend = field(default_factory=Blend)


@dataclass(frozen=True)
class Mode:
    """One way to arrange the agents."""

    name: str
    template: str | None = None
    """The classifier's template, where it is not the usual one."""
    reasoning: tuple[str, ...] = ()
    examples_per_label: int = 0
    adapter: Literal["unused", "optional", "needed"] = "unused"
    needs_specialist: bool = False
    needs_backbone: bool = True
    reflects: bool = False

    @property
    def needs_model(self) -> bool:
        return self.adapter == "needed" or self.needs_specialist

    def is_tuned(self, possible: bool) -> bool:
        """Whether it answers through an adapter, where one is or is not `possible`."""
        return self.adapter == "needed" or (self.adapter == "optional" and possible)

    def require(self, backbone: Backbone, task: Task) -> None:
        """Raise `UnsupportedError` if this mode can't run on `backbone`."""
        images = 1 + self.examples_per_label * len(task.labels)
        backbone.abilities.require_images(images, backbone.name)
        if self.adapter == "needed" and not backbone.abilities.adapters:
            raise UnsupportedError(
                f"{backbone.name} can't carry an adapter, which the mode {self.name} needs."
            )

    def calls(self, rounds: int, rationale: bool) -> tuple[int, int]:
        """The fewest and the most calls that a case with an answer takes."""
        if not self.needs_backbone:
            return 0, 0
        attempts = CheckedRationale.attempts if self.needs_specialist else 1
        draft, critiques = 1 + rationale * attempts, rounds * self.reflects
        fewest = 1 + rationale + (0 if self.needs_specialist else min(critiques, 1))
        return len(self.reasoning) + fewest, len(self.reasoning) + draft + critiques * (1 + draft)

    def build(self, parts: Parts) -> Graph:
        self._require_parts(parts)
        task, backbone = parts.task, parts.backbone
        gates: dict[str, Any] = {}
        if self.needs_specialist and parts.specialist:
            gates = {"examiner": Examiner(parts.specialist), "review": Review(task)}
        if not backbone or not self.needs_backbone:
            return wire(Weigher(task), **gates).compile(name=self.name)
        self.require(backbone, task)
        base = (backbone, task, parts.prompts)
        classifier = Classifier(
            *base,
            model=parts.model if self.is_tuned(backbone.abilities.adapters) else None,
            template=self.template,
            examples=parts.examples if self.examples_per_label else (),
        )
        rationale, critic = (CheckedRationale, GroundedCritic) if gates else (Rationale, Critic)
        if gates:
            classifier = Weigher(task, classifier, parts.blend)
            gates["settled"] = classifier.is_settled
        return wire(
            classifier,
            rationale(*base) if parts.rationale else None,
            critic(parts.critic or backbone, task, parts.prompts) if self.reflects else None,
            parts.rounds,
            {step: Reasoner(*base, step=step) for step in self.reasoning},
            **gates,
        ).compile(name=self.name)

    def _require_parts(self, parts: Parts) -> None:
        if not 0 <= parts.rounds <= MAX_ROUNDS:
            raise SettingsError(f"Rounds must be from 0 to {MAX_ROUNDS}, not {parts.rounds}.")
        train = f"give --model DIR, from `ftarm finetune --mode {self.name}`"
        needs = {
            "a backbone": self.needs_backbone and not parts.backbone,
            f"a trained model with an adapter: {train}": self.adapter == "needed"
            and not parts.model,
            f"a trained model with a specialist: {train}": self.needs_specialist
            and not parts.specialist,
            "labelled photos: give --examples DATA": self.examples_per_label and not parts.examples,
        }
        if lacking := [need for need, lacks in needs.items() if lacks]:
            raise SettingsError(f"The mode {self.name} needs {lacking[0]}.")


PAPER_MODES = (
    Mode("zero-shot"),
    Mode("few-shot", template="few_shot", examples_per_label=2),
    Mode("cot", template="decide", reasoning=("describe", "compare")),
    Mode("arm", reflects=True),
    Mode("ft", adapter="needed"),
    Mode("ft-arm", adapter="needed", reflects=True),
)
MODES = {
    mode.name: mode
    for mode in (
        *PAPER_MODES,
        Mode("specialist", needs_specialist=True, needs_backbone=False),
        Mode("grounded", adapter="optional", needs_specialist=True, reflects=True),
    )
}


def find_mode(name: str) -> Mode:
    if mode := MODES.get(name.strip().lower().replace("_", "-")):
        return mode
    raise SettingsError(f"{name} is not a mode. The modes are {', '.join(MODES)}.")
