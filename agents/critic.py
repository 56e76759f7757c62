"""The agent that reviews a draft."""

from ..backbones import Request
from ..core.verdict_reading import read_critique
from .agent import Agent, Steps
from .state import State

_VERDICT = {
    "title": "critique",
    "type": "object",
    "properties": {"accepted": {"type": "boolean"}, "feedback": {"type": "string"}},
    "required": ["accepted", "feedback"],
    "additionalProperties": False,
}


class Critic(Agent):
    """Accepts the last draft, or says what is wrong with it."""

    role = "critic"

    def steps(self, state: State) -> Steps:
        draft = state.rounds[-1]
        prompt = self.prompts.render(
            "critique", self.task, state.case, label=draft.label, rationale=draft.rationale
        )
        request = Request(prompt=prompt, max_tokens=self.max_tokens, json_schema=_VERDICT)
        reply = yield self.backbone.write(request)
        critique = read_critique(
            reply.text, reply.finish, label=draft.label, labels=self.task.labels
        )
        return {
            "rounds": state.with_draft(critique=critique),
            "calls": self.logged(state, request, reply),
        }
