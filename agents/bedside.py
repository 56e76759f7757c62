"""The question to ask at the bedside, and what its answer does to the probabilities."""

import math
from collections.abc import Iterator, Mapping, Sequence

from ..core import Finding, Task
from ..core.evidence import ranked
from ..core.note_reading import bare_answer, read_answer
from ..core.question import Answer, Question


def question_for(
    task: Task, probabilities: Mapping[str, float], answered: Sequence[Finding] = ()
) -> Question | None:
    """The one that best parts the two likeliest labels, or else one that confirms the likeliest."""
    known = {finding.question for finding in answered}
    questions = [question for question in task.questions if question.ask not in known]
    best, rival = ranked(probabilities)[:2]
    parting = [question for question in questions if question.parts(best, rival)]
    if parting and probabilities[rival] >= task.gates.possible:
        return max(parting, key=lambda question: question.parts(best, rival))
    return next((question for question in questions if question.confirms == best), None)


def findings_in(
    note: str, task: Task, probabilities: Mapping[str, float] | None = None
) -> tuple[Finding, ...]:
    """A bare yes or no answers the question that these probabilities call for."""
    if (bare := bare_answer(note)) is not None:
        offered = probabilities and question_for(task, probabilities)
        return (Finding(question=offered.ask, answer=bare),) if offered else ()
    answers = ((question.ask, read_answer(note, question)) for question in task.questions)
    return tuple(Finding(question=ask, answer=said) for ask, said in answers if said is not None)


def answers_of(findings: Sequence[Finding], task: Task) -> Iterator[Answer]:
    questions = {question.ask: question for question in task.questions}
    for finding in findings:
        question = questions[finding.question]
        yield question.if_yes if finding.answer else question.if_no


def odds_of(label: str, findings: Sequence[Finding], task: Task) -> float:
    return math.prod(answer.odds.get(label, 1) for answer in answers_of(findings, task))


def informed(
    probabilities: Mapping[str, float], findings: Sequence[Finding], task: Task
) -> dict[str, float]:
    # A photo can't be so sure of a label that it overrules what a person has found.
    floor = 0.002 if findings else 0
    weights = {
        label: max(share, floor) * odds_of(label, findings, task)
        for label, share in probabilities.items()
    }
    total = sum(weights.values())
    return {label: weight / total for label, weight in weights.items()}
