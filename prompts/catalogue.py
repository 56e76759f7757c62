"""The templates that exist: what each is for, what it may use, and what it must."""

from typing import Any

from ..core import Evidence, Flag, Neighbour, Record, Task

CASE_VARIABLES = ("task", "photo", "note", "location", "examples")
"""What every prompt may use."""


class Template(Record):
    """One file of a set of prompts."""

    purpose: str
    variables: tuple[str, ...] = ()
    """What it may use. Empty for a part, which has the variables of whatever includes it."""
    needs: tuple[str, ...] = ()
    """Those without which it can't do its job."""


def _prompt(purpose: str, *needs: str, also: tuple[str, ...] = ()) -> Template:
    variables = tuple(dict.fromkeys((*CASE_VARIABLES, *needs, *also)))
    return Template(purpose=purpose, variables=variables, needs=("photo", *needs))


TEMPLATES = {
    "classify": _prompt("Asks for the label, in zero-shot and arm.", also=("thoughts",)),
    "classify_tuned": _prompt("Asks an adapter for the label, in ft, ft-arm and grounded."),
    "few_shot": _prompt("Asks for the label, in few-shot.", "examples", also=("thoughts",)),
    "describe": _prompt("The first step of cot.", also=("thoughts",)),
    "compare": _prompt("The second step of cot.", "thoughts"),
    "decide": _prompt("Asks for the label, in cot.", "thoughts"),
    "rationale": _prompt("Asks for the reasons.", "label", also=("definition", "feedback")),
    "rationale_checked": _prompt(
        "Asks for the reasons, in grounded.", "label", also=("definition", "feedback", "faults")
    ),
    "critique": _prompt("Asks the critic for a verdict.", "label", "rationale"),
    "critique_grounded": _prompt(
        "Asks the critic for a verdict, in grounded.",
        *("label", "rationale", "evidence"),
        also=("unaided", "disputed"),
    ),
    "revise": _prompt("Asks again after a rejection, in arm.", "feedback", also=("label",)),
    "revise_tuned": _prompt(
        "Asks an adapter again after a rejection.", "feedback", also=("label",)
    ),
    "sample_feedback": Template(
        purpose="Stands in for a critique when training checks revise_tuned.", variables=("task",)
    ),
    "answer": Template(purpose="The question, and the form of its answer."),
    "context": Template(purpose="The location and the note."),
    "definitions": Template(purpose="The labels, with their definitions."),
}


def sample_values(task: Task) -> dict[str, Any]:
    """A value for every variable, with nothing left empty."""
    label = task.labels[0]
    return {
        "task": task,
        "photo": "A photo.",
        "note": "A note.",
        "location": "A place.",
        "examples": [{"photo": "A photo.", "label": label.name}],
        "label": label.name,
        "definition": label.definition,
        "feedback": "Feedback.",
        "rationale": "A rationale.",
        "thoughts": {"describe": "A description.", "compare": "A comparison."},
        "unaided": label.name,
        "evidence": Evidence(
            probabilities=dict.fromkeys(task.label_names, 1 / len(task.labels)),
            neighbours=(Neighbour(label=label.name, similarity=0.5),),
            flags=(Flag(kind="size", message="A flag."),),
        ),
        "disputed": task.labels,
        "faults": [["repeats itself"]],
    }
