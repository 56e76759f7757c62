"""The agent that names the label."""

import math
import textwrap
from collections.abc import Sequence

from ..backbones import Backbone, Reply, Request, require_fit
from ..core import Example, Prompt, Round, SavedModel, Task, UnsupportedError
from ..prompts import Prompts, changed_wording
from ..prompts.faults import warn_once
from ..prompts.trained_wording import TUNED_TEMPLATE
from .agent import Agent
from .node import Steps
from .state import State

TUNED_REVISION_TEMPLATE = "revise_tuned"


class Classifier(Agent):
    """Adds a draft: the first, or a revision where the last one was rejected.

    With a `model`, it answers through that model's adapter. `template` words the first draft's
    prompt, and may show `examples`.
    """

    role = "classifier"
    max_tokens = 300
    """Room for a server that explains itself before it names the label."""

    def __init__(
        self,
        backbone: Backbone,
        task: Task,
        prompts: Prompts | None = None,
        *,
        model: SavedModel | None = None,
        template: str | None = None,
        examples: Sequence[Example] = (),
    ) -> None:
        if model:
            model.require_task(task)
            require_fit(model, backbone)
            prompts = prompts or Prompts()
            if change := changed_wording(model, task, prompts):
                warn_once(change.message)
            prompts = prompts.over(model.prompts_folder)
        backbone.abilities.require_images(len(examples) + 1, backbone.name)
        super().__init__(backbone, task, prompts)
        self.model = model
        self.template = template or (TUNED_TEMPLATE if model else "classify")
        self.examples = examples

    def steps(self, state: State) -> Steps:
        request = Request(
            prompt=self._prompt(state),
            adapter=self.model.adapter if self.model else None,
            max_tokens=self.max_tokens,
        )
        reply = yield self.backbone.choose(request, self.task.labels)
        draft = self._draft(reply)
        if draft.label and (blank := [step for step, text in state.thoughts.items() if not text]):
            draft = draft.replace(failure=f"Reasoning was empty or refused: {', '.join(blank)}.")
        return {
            "rounds": (*state.rounds, draft),
            "calls": self.logged(state, request, reply),
        }

    def _prompt(self, state: State) -> Prompt:
        last = state.rounds[-1] if state.rounds else None
        if last and last.critique:
            return self.prompts.render(
                TUNED_REVISION_TEMPLATE if self.model else "revise",
                self.task,
                state.case,
                label=last.label,
                feedback=last.critique.feedback,
            )
        return self.prompts.render(
            self.template, self.task, state.case, self.examples, thoughts=state.thoughts
        )

    def _draft(self, reply: Reply) -> Round:
        if reply.option is None:
            return Round(label=None, failure=self._failure(reply))
        if not self.model or not any(self.model.manifest.offsets):
            return Round(label=reply.option, probabilities=reply.probabilities)
        if reply.probabilities is None:
            raise UnsupportedError(
                f"{self.backbone.name} gave no probabilities, and this model's answers are wrong "
                "without its offsets. Train it with `offsets: false` in the recipe."
            )
        weights = {
            label: reply.probabilities[label] * math.exp(-offset)
            for label, offset in zip(
                self.task.label_names, self.model.manifest.offsets, strict=True
            )
        }
        total = sum(weights.values())
        return Round(
            label=max(weights, key=weights.__getitem__),
            probabilities={label: weight / total for label, weight in weights.items()},
        )

    def _failure(self, reply: Reply) -> str:
        cause = {
            "refusal": "The model refused",
            "length": f"The reply was cut off before it named one {self.task.label_noun}",
            "stop": f"The reply names no single {self.task.label_noun}",
        }[reply.finish]
        return f"{cause}: {textwrap.shorten(reply.text, 200)!r}"
