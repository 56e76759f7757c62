"""The agent that explains the label."""

from ..backbones import Request
from .agent import Agent, Steps, prose
from .state import State


class Rationale(Agent):
    """Has the base model give its reasons for the last draft's label.

    An adapter that was trained on labels alone writes nothing else.
    """

    role = "rationale"

    def steps(self, state: State) -> Steps:
        *earlier, draft = state.rounds
        label = self.task.label_named(draft.label or "")
        if label is None:
            return {}
        critique = earlier[-1].critique if earlier else None
        prompt = self.prompts.render(
            "rationale",
            self.task,
            state.case,
            label=label.name,
            definition=label.definition,
            feedback=critique.feedback if critique else None,
        )
        request = Request(prompt=prompt, max_tokens=self.max_tokens)
        reply = yield self.backbone.write(request)
        rationale = prose(reply)
        failure = draft.failure
        if rationale is None:
            failure = f"{failure or ''} The rationale was empty or refused.".lstrip()
        return {
            "rounds": state.with_draft(rationale=rationale, failure=failure),
            "calls": self.logged(state, request, reply),
        }
