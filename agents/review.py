"""The node that says how far an assessment can be trusted."""

from collections.abc import Iterator
from typing import Any

from langchain_core.runnables import RunnableLambda

from ..core import Assessment, Flag, Offer, Task
from ..core.evidence import ranked
from ..core.note_reading import bare_answer, suggests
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
        assessment, note = state.assessment, state.case.note or ""
        assert assessment
        flags = list(assessment.evidence.flags if assessment.evidence else ())
        flags += self._watched(assessment.label, note, {flag.category for flag in flags})
        if probabilities := assessment.probabilities:
            draft, likeliest = assessment.rounds[-1], ranked(probabilities)
            question = question_for(self.task, probabilities, draft.findings)
            least = min(self.task.gates.possible, probabilities[likeliest[0]])
            assessment = assessment.replace(
                possible=tuple(label for label in likeliest if probabilities[label] >= least),
                question=question
                and Offer(ask=question.ask, if_yes=question.if_yes.note, if_no=question.if_no.note),
            )
            doubts = self._of_note(assessment, note)
            flags += [Flag(kind="note", message=message) for message in doubts]
            flags += [*self._uncertainty(assessment, likeliest), *_of_critic(assessment)]
        reviewed = assessment.replace(needs_review=bool(flags), review_reasons=tuple(flags))
        return {"assessment": reviewed}

    def _watched(self, label: str | None, note: str, flagged: set[str | None]) -> Iterator[Flag]:
        for one in self.task.gates.watch:
            if one.name not in flagged and one.name == label:
                yield Flag(kind="category", category=one.name, message=one.message)
            elif one.name not in flagged and suggests(note, one):
                yield Flag(kind="note", category=one.name, message=f"From the note: {one.message}")

    def _of_note(self, assessment: Assessment, note: str) -> Iterator[str]:
        task, findings, seen = self.task, assessment.rounds[-1].findings, _seen(assessment)
        is_bare = bare_answer(note) is not None
        if is_bare and not findings:
            yield "The note is a bare yes or no, and this photo has no question for it to answer."
        # Words can be misread, and a misreading must never hide something worse.
        at = task.label_names.index(assessment.label or "") if task.ordered else -1
        worse = [
            one for one in task.label_names[at + 1 :] if seen.get(one, 0) >= task.gates.possible
        ]
        for finding, answer in zip(findings, answers_of(findings, task), strict=True):
            lowers = any(answer.odds.get(label, 1) < 1 for label in worse)
            if is_bare or finding.disputed or (lowers and not finding.verbatim):
                what = "The note says both. Its last line" if finding.disputed else "The note"
                said = "yes" if finding.answer else "no"
                yield f"{what} was taken as {said} to this question: {finding.question}"
            yield from filter(None, [answer.flag])
        left = sum(share * odds_of(label, findings, task) for label, share in seen.items())
        if seen and left < _DISAGREEING:
            yield f"The note and the photo disagree about the {task.label_noun}."

    def _uncertainty(self, assessment: Assessment, likeliest: list[str]) -> Iterator[Flag]:
        noun, enough, draft = (
            self.task.label_noun,
            self.task.gates.confidence,
            assessment.rounds[-1],
        )
        is_named = any(change.by == "person" for change in draft.changes)
        # Only the specialist knows the watched categories, of which the classifier's agreement, or
        # an answer that parts two labels, may be just as true. So neither clears its doubt.
        is_unclear = _seen(assessment).get(likeliest[0], 1) < enough and not is_named
        if (assessment.confidence or 0) < enough or (is_unclear and not draft.findings):
            yield Flag(
                kind="uncertain", message=f"The {noun} is uncertain: it may be {likeliest[1]}."
            )
        elif is_unclear and assessment.question:
            message = f"The {noun} rests on the note, and a question is still open."
            yield Flag(kind="uncertain", message=message)


def _seen(assessment: Assessment) -> dict[str, float]:
    return (assessment.evidence and assessment.evidence.probabilities) or {}


def _of_critic(assessment: Assessment) -> Iterator[Flag]:
    first, drafts = assessment.rounds[0].label, assessment.rounds
    causes = [change.by for draft in drafts for change in draft.changes]
    if first != assessment.label and causes[-1:] == ["critique"]:
        yield Flag(kind="critique", message=f"The critic changed the answer from {first}.")
    elif any(
        one.label == assessment.label and one.critique and one.critique.accepted is False
        for one in drafts
    ):
        yield Flag(kind="critique", message="The critic objected to this answer.")
