"""Runs whose predictions are written out by hand, for the tests of figures and reports."""

from collections import Counter
from pathlib import Path

from ftarm.core import Call, Critique, Label, Round, Task, Usage
from ftarm.evals.records import Prediction, Row, Run

FRUIT = Task(
    name="ripeness",
    persona="You are a grocer.",
    subject="banana",
    label_noun="grade",
    question="How ripe is it?",
    ordered=True,
    labels=[Label(name=name) for name in "ABC"],
)


def predictions(truths, answers, **fields):
    """One for each letter, where `-` is no label. A list gives a field's value for each."""
    made = []
    for number, (truth, answer) in enumerate(zip(truths, answers, strict=True)):
        own = {
            "mode": "zero-shot",
            "backbone": "tiny",
            "fold": None,
            "photo": f"photo-{number}.png",
            "path": Path(f"/nowhere/photo-{number}.png"),
            "digest": f"digest{number}",
            "group": f"group-{number}",
        }
        own |= {
            name: value[number] if isinstance(value, list) else value
            for name, value in fields.items()
        }
        made.append(Prediction(truth=truth, label=None if answer == "-" else answer, **own))
    return made


def run_of(made, *more_rows, task=FRUIT, **fields):
    """A run with a complete row for each mode and backbone among the predictions."""
    counts = Counter((each.mode, each.backbone) for each in made)
    rows = [Row(mode=mode, backbone=name, planned=n) for (mode, name), n in counts.items()]
    return Run(task=task, rows=(*rows, *more_rows), **fields)


def draft(label, accepted=..., feedback="", rationale=None):
    critique = None if accepted is ... else Critique(accepted=accepted, feedback=feedback)
    return Round(label=label, rationale=rationale, critique=critique)


def call(role, seconds, photo_seconds=0.0, text=""):
    usage = Usage(input_tokens=10, output_tokens=2, seconds=seconds, photo_seconds=photo_seconds)
    return Call(
        role=role, backbone="tiny", tuned=False, prompt=text, reply=text, finish="stop", usage=usage
    )
