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
        offered = question_for(task, probabilities) if probabilities else None
        return (Finding(question=offered.ask, answer=bare),) if offered else ()
    return tuple(filter(None, (_finding(note, question) for question in task.questions)))


def _finding(note: str, question: Question) -> Finding | None:
    """Notes grow by lines, so where lines disagree, the last one stands."""
    said, disputed = read_answer(note, question), False
    if said is None and len(lines := [line for line in note.splitlines() if line.strip()]) > 1:
        read = {line: read_answer(line, question) for line in set(lines)}
        answers = [read[line] for line in lines if read[line] is not None]
        disputed = len(set(answers)) > 1
        # A hedge on an earlier line doesn't undo a plain answer on the last.
        said = answers[-1] if disputed else read[lines[-1]]
    if said is None:
        return None
    wording = (question.if_yes if said else question.if_no).note.rstrip(".").casefold()
    verbatim = wording in note.casefold()
    return Finding(question=question.ask, answer=said, verbatim=verbatim, disputed=disputed)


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
