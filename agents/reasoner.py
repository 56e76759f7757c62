"""The agent that thinks aloud before a label is chosen."""

from ..backbones import Backbone, Request
from ..core import Task
from ..prompts import Prompts
from .agent import Agent, prose
from .node import Steps
from .state import State


class Reasoner(Agent):
    """One step of a chain of thought. Later prompts find its text under `thoughts[step]`."""

    role = "reasoner"

    def __init__(
        self, backbone: Backbone, task: Task, prompts: Prompts | None = None, *, step: str
    ) -> None:
        super().__init__(backbone, task, prompts)
        self.step = step

    def steps(self, state: State) -> Steps:
        prompt = self.prompts.render(self.step, self.task, state.case, thoughts=state.thoughts)
        request = Request(prompt=prompt, max_tokens=self.max_tokens)
        reply = yield self.backbone.write(request)
        return {
            "thoughts": state.thoughts | {self.step: prose(reply) or ""},
            "calls": self.logged(state, request, reply),
        }
