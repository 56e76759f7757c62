"""Whether an adapter is asked what it was trained on."""

from ..core import Case, Photo, SavedModel, Task
from .faults import Fault
from .prompt_set import Prompts

TUNED_TEMPLATE = "classify_tuned"


def changed_wording(model: SavedModel, task: Task, prompts: Prompts) -> Fault | None:
    """A warning, if `task` or `prompts` change the one question that the adapter has learnt."""
    trained, asked = Prompts(model.prompts_folder), prompts.over(model.prompts_folder)
    bare = Case(photo=Photo(digest="", jpeg=b""))
    cases = [
        bare.replace(note=note, location=location)
        for note in (None, "a note")
        for location in (None, "a place")
    ]

    def wording(templates: Prompts, of: Task) -> list[str]:
        return [str(templates.render(TUNED_TEMPLATE, of, case)) for case in cases]

    learnt = wording(trained, model.task)
    if wording(asked, task) == learnt:
        return None
    edited = [
        str(asked.files[name])
        for name in asked.with_includes(TUNED_TEMPLATE)
        if asked.source(name) != trained.source(name)
    ]
    causes = [*edited, *([f"The task {task.name}"] if wording(trained, task) != learnt else [])]
    return Fault(
        message=f"{', '.join(causes)}: this changes {TUNED_TEMPLATE}.jinja, the prompt that the "
        f"adapter in {model.folder} was trained with. It may now answer worse, and its "
        "probabilities were fitted to the old wording. Measure the change with `ftarm eval "
        "--model`, or train again.",
        severity="warning",
    )
