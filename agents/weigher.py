"""The classifier of a graph that has evidence."""

from ..core import Change, Opinion, Round, SettingsError, Task
from ..core.evidence import ranked
from ..core.label_reading import read_label
from ..core.note_reading import bare_answer
from .bedside import findings_in, informed
from .blend import Blend
from .classifier import Classifier
from .node import Node, Steps, Update
from .state import State


class Weigher(Node):
    """Adds a draft from the evidence, the note's findings, and any classifier's opinion."""

    name = "classifier"

    def __init__(
        self, task: Task, classifier: Classifier | None = None, blend: Blend | None = None
    ) -> None:
        self.task, self.classifier, self.blend = task, classifier, blend or Blend()

    def steps(self, state: State) -> Steps:
        if not self.classifier:
            return {"rounds": (self._first(state, None),)}
        asked = state
        if bare_answer(state.case.note or "") is not None:
            # It answers the question that this photo got without a note.
            asked = state.model_copy(update={"case": state.case.replace(note=None)})
        update: Update = yield from self.classifier.steps(asked)
        own: Round = update["rounds"][-1]
        draft = self._revised(state, own) if state.rounds else self._first(state, own)
        unaided = Opinion(label=own.label, probabilities=own.probabilities)
        draft = draft.replace(unaided=unaided, failure=own.failure)
        return update | {"rounds": (*state.rounds, draft)}

    def is_settled(self, state: State) -> bool:
        """Whether classifier and evidence agree with confidence, or a revision kept its label."""
        draft = state.rounds[-1]
        if len(state.rounds) > 1:
            return not draft.changes
        if not (draft.label and draft.probabilities and draft.unaided):
            return False
        voices = {draft.unaided.label, ranked(self._second_opinion(state))[0]}
        confident = draft.probabilities[draft.label] >= self.task.gates.confidence
        return confident and voices == {draft.label}

    def _first(self, state: State, own: Round | None) -> Round:
        blended = self._blended(state, own)
        findings = findings_in(state.case.note or "", self.task, blended)
        probabilities = informed(blended, findings, self.task)
        seen, label = ranked(blended)[0], ranked(probabilities)[0]
        steps = [
            Change(by="evidence", before=own.label if own else seen, after=seen),
            Change(by="answer", before=seen, after=label),
        ]
        changes = tuple(step for step in steps if step.before != step.after)
        return Round(label=label, probabilities=probabilities, findings=findings, changes=changes)

    def _revised(self, state: State, own: Round) -> Round:
        first, last = state.rounds[0], state.rounds[-1]
        now = findings_in(state.case.note or "", self.task)
        findings = tuple({one.question: one for one in (*last.findings, *now)}.values())
        probabilities, cause = (
            last.probabilities,
            "critique" if findings == last.findings else "answer",
        )
        if own.label or cause == "answer":
            probabilities = informed(self._blended(state, own), findings, self.task)
        assert probabilities
        if named := self._named_by_a_person(last):
            probabilities, cause = (
                {label: float(label == named) for label in probabilities},
                "person",
            )
        label = ranked(probabilities)[0]
        # The critic has seen the evidence, so a revision that agrees with it counts it twice.
        if (label, findings) == (first.label, first.findings) and not named:
            probabilities = first.probabilities
        change = Change(by=cause, before=last.label, after=label)
        changes = (change,) if label != last.label else ()
        return Round(label=label, probabilities=probabilities, findings=findings, changes=changes)

    def _named_by_a_person(self, draft: Round) -> str | None:
        critiques = (draft.critique, *draft.critique.votes) if draft.critique else ()
        named = (read_label(one.feedback, self.task.labels) for one in critiques if one.from_person)
        # Feedback that names the draft's label may only be quoting it.
        return next((label for label in named if label not in (None, draft.label)), None)

    def _blended(self, state: State, own: Round | None) -> dict[str, float]:
        second, labels = self._second_opinion(state), self.task.label_names
        if not own or not own.label:
            return second
        vote = own.probabilities or {own.label: 1.0}
        shares = self.blend.of(
            *([one.get(label, 0.0) for label in labels] for one in (second, vote))
        )
        return dict(zip(labels, shares.tolist(), strict=True))

    def _second_opinion(self, state: State) -> dict[str, float]:
        if not state.evidence or not state.evidence.probabilities:
            raise SettingsError("This classifier weighs evidence, so its graph needs an examiner.")
        return state.evidence.probabilities
