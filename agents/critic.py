"""The agent that reviews a draft."""

from ..backbones import Request
from ..core import Prompt
from ..core.evidence import ranked
from ..core.verdict_reading import read_critique
from .agent import Agent
from .node import Steps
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
        request = Request(
            prompt=self.prompt(state), max_tokens=self.max_tokens, json_schema=_VERDICT
        )
        reply = yield self.backbone.write(request)
        critique = read_critique(
            reply.text, reply.finish, label=draft.label, labels=self.task.labels
        )
        return {
            "rounds": state.with_draft(critique=critique),
            "calls": self.logged(state, request, reply),
        }

    def prompt(self, state: State) -> Prompt:
        draft = state.rounds[-1]
        return self.prompts.render(
            "critique", self.task, state.case, label=draft.label, rationale=draft.rationale
        )


class GroundedCritic(Critic):
    """Also has the state's evidence, and the guidelines for the labels in dispute."""

    def prompt(self, state: State) -> Prompt:
        draft, evidence = state.rounds[-1], state.evidence
        if not evidence or not evidence.probabilities:
            return super().prompt(state)
        unaided = draft.unaided.label if draft.unaided else None
        named = {draft.label, unaided, *ranked(evidence.probabilities)[:2]}
        named |= {flag.category for flag in evidence.flags}
        return self.prompts.render(
            "critique_grounded",
            self.task,
            state.case,
            label=draft.label,
            rationale=draft.rationale,
            unaided=unaided,
            evidence=evidence,
            disputed=[label for label in self.task.categories if label.name in named],
        )
