"""The node that says how far an assessment can be trusted."""

from collections.abc import Iterator
from typing import Any

from langchain_core.runnables import RunnableLambda

from ..core import Assessment, Flag, Offer, Round, Task
from ..core.evidence import ranked
from ..core.note_reading import bare_answer
from .bedside import answers_of, odds_of, question_for
from .node import Update
from .state import State

_DISAGREEING = 0.1
"""A note is at odds with the photo if the labels that it leaves had less probability than this."""


class Review(RunnableLambda[Any, Update]):
    """Gives the finished assessment its reasons for review, its open labels and its question."""

    def __init__(self, task: Task) -> None:
        self.task = task
        super().__init__(self._review, name="review")

    def _review(self, given: Any) -> Update:
        state = State.model_validate(given)
        assessment = state.assessment
        assert assessment
        flags = list(assessment.evidence.flags if assessment.evidence else ())
        if probabilities := assessment.probabilities:
            draft, likeliest = assessment.rounds[-1], ranked(probabilities)
            flags += [*self._watched(assessment, flags), *self._of_note(state, draft)]
            flags += self._doubts(assessment, likeliest)
            question = question_for(self.task, probabilities, draft.findings)
            least = min(self.task.gates.possible, probabilities[likeliest[0]])
            assessment = assessment.replace(
                possible=tuple(label for label in likeliest if probabilities[label] >= least),
                question=question
                and Offer(ask=question.ask, if_yes=question.if_yes.note, if_no=question.if_no.note),
            )
        reviewed = assessment.replace(needs_review=bool(flags), review_reasons=tuple(flags))
        return {"assessment": reviewed}

    def _watched(self, assessment: Assessment, flags: list[Flag]) -> Iterator[Flag]:
        for watched in self.task.gates.watch:
            if watched.name == assessment.label and all(f.category != watched.name for f in flags):
                yield Flag(kind="category", category=watched.name, message=watched.message)

    def _of_note(self, state: State, draft: Round) -> Iterator[Flag]:
        task, findings = self.task, draft.findings
        messages = [answer.flag for answer in answers_of(findings, task)]
        if findings and bare_answer(state.case.note or "") is not None:
            said, question = "yes" if findings[0].answer else "no", findings[0].question
            messages.append(f"The note was taken as {said} to this question: {question}")
        seen = (state.evidence and state.evidence.probabilities) or {}
        if (
            sum(share * odds_of(label, findings, task) for label, share in seen.items())
            < _DISAGREEING
        ):
            messages.append(f"The note and the photo disagree about the {task.label_noun}.")
        return (Flag(kind="note", message=message) for message in messages if message)

    def _doubts(self, assessment: Assessment, likeliest: list[str]) -> Iterator[Flag]:
        if (assessment.confidence or 0) < self.task.gates.confidence:
            message = f"The {self.task.label_noun} is uncertain: it may be {likeliest[1]}."
            yield Flag(kind="uncertain", message=message)
        first = assessment.rounds[0]
        changes = (change for draft in assessment.rounds for change in draft.changes)
        if first.label != assessment.label and any(change.by == "critique" for change in changes):
            message = (
                f"The critic changed the answer from {first.label}, which the evidence favours."
            )
            yield Flag(kind="critique", message=message)
        elif any(
            draft.label == assessment.label and draft.critique and draft.critique.accepted is False
            for draft in assessment.rounds
        ):
            yield Flag(kind="critique", message="The critic objected to this answer.")
