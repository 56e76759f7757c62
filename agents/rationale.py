"""The agent that explains the label."""

from typing import Any

from ..backbones import Request
from ..core import Call, Label
from ..core.rationale_checks import rationale_faults
from .agent import Agent, prose
from .node import Steps, Update
from .state import State

_EMPTY = "was empty or refused"


class Rationale(Agent):
    """Has the base model give its reasons for the last draft's label.

    An adapter that was trained on labels alone writes nothing else.
    """

    role = "rationale"

    def steps(self, state: State) -> Steps:
        if not (label := self.task.label_named(state.rounds[-1].label or "")):
            return {}
        request = self._request("rationale", state, label)
        reply = yield self.backbone.write(request)
        calls = self.logged(state, request, reply)
        return _update(state, calls, prose(reply), "The rationale was empty or refused.")

    def _request(self, template: str, state: State, label: Label, **values: Any) -> Request:
        critique = state.rounds[-2].critique if len(state.rounds) > 1 else None
        prompt = self.prompts.render(
            template,
            self.task,
            state.case,
            label=label.name,
            definition=label.definition,
            feedback=critique.feedback if critique else None,
            **values,
        )
        return Request(prompt=prompt, max_tokens=self.max_tokens)


class CheckedRationale(Rationale):
    """Writes again where a rationale doesn't hold, and gives none rather than one that fails."""

    attempts = 3

    def steps(self, state: State) -> Steps:
        if not (label := self.task.label_named(state.rounds[-1].label or "")):
            return {}
        given = "\n".join(filter(None, [state.case.location, state.case.note]))
        faults: list[list[str]] = []
        while len(faults) < self.attempts:
            request = self._request("rationale_checked", state, label, faults=faults)
            reply = yield self.backbone.write(request)
            state = state.model_copy(update={"calls": self.logged(state, request, reply)})
            text = prose(reply)
            found = rationale_faults(text, label.name, self.task, given) if text else [_EMPTY]
            if not found:
                return _update(state, state.calls, text, "")
            faults.append(found)
        failure = f"There is no reliable rationale: the last of {self.attempts} {faults[-1][0]}."
        return _update(state, state.calls, None, failure)


def _update(state: State, calls: tuple[Call, ...], rationale: str | None, lack: str) -> Update:
    failures = filter(None, [state.rounds[-1].failure, None if rationale else lack])
    rounds = state.with_draft(rationale=rationale, failure=" ".join(failures) or None)
    return {"rounds": rounds, "calls": calls}
