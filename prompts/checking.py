"""All that is wrong with a set of templates, found without a model."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from jinja2 import TemplateSyntaxError, nodes

from ..core import Case, Example, FtarmError, Photo, SettingsError, Task
from .catalogue import CASE_VARIABLES, TEMPLATES, sample_values
from .faults import Fault
from .references import References
from .rendering import Renderer
from .sandbox import refusals
from .task_files import DEFAULT_TASK, load_task
from .template_files import strays_in

_SPARSE: dict[str, dict[str, Any]] = {
    "classify": {"thoughts": {}},
    "few_shot": {"thoughts": {}},
    "describe": {"thoughts": {}},
    "compare": {"thoughts": {"describe": ""}},
    "rationale": {"feedback": None},
    "rationale_checked": {"feedback": None, "faults": []},
    "critique": {"rationale": None},
    "critique_grounded": {"rationale": None, "unaided": None},
}
"""What each prompt may find empty."""


def check_prompts(folder: str | Path, task: Task | str | Path = DEFAULT_TASK) -> list[Fault]:
    """Every fault of a folder of templates, each once."""
    return faults_of(Renderer(Path(folder)), load_task(task))


def faults_of(renderer: Renderer, task: Task) -> list[Fault]:
    trees, faults = parsed(renderer, list(TEMPLATES))
    samples = sample_values(task)
    for name in trees:
        if TEMPLATES[name].variables:
            faults += _faults_of_prompt(name, renderer, trees, samples)
    return list(dict.fromkeys(faults))


def parsed(renderer: Renderer, names: list[str]) -> tuple[dict[str, nodes.Template], list[Fault]]:
    """The named templates that can be read, and the faults that show without following one."""
    trees = {}
    faults = [stray for folder in renderer.folders for stray in strays_in(folder)]
    for name in names:
        file = renderer.files[name]
        try:
            tree = renderer.tree(name)
        except FtarmError as error:
            faults.append(Fault(message=str(error)))
        except TemplateSyntaxError as error:
            faults.append(Fault.at(file, error.lineno, str(error.message)))
        except RecursionError:
            faults.append(Fault.at(file, 1, "it is nested too deeply."))
        else:
            refused = [Fault.at(file, line, cause) for line, cause in refusals(tree)]
            faults += refused
            trees |= {} if refused else {name: tree}
    return trees, faults


def _faults_of_prompt(
    name: str, renderer: Renderer, trees: Mapping[str, nodes.Template], samples: dict[str, Any]
) -> Iterator[Fault]:
    found = References(name, renderer, trees, samples)
    yield from found.faults
    if not found.complete:
        return
    # A built-in template can lack something only through a part that was overridden.
    own = [one for one in renderer.with_includes(name) if one in renderer.overridden]
    if not own:
        return
    file, template = renderer.files[own[0]], TEMPLATES[name]
    missing = [variable for variable in template.needs if variable not in found.used]
    for variable in missing:
        cause = f"it needs the variable '{variable}', and never uses it."
        yield Fault.at(file, 1, cause, "fatal" if variable == "photo" else "error")
    if "note" in template.variables and "note" not in found.used:
        blamed = renderer.files["context"] if "context" in own else file
        yield Fault.at(blamed, 1, "it leaves out the note, so the model never sees one.", "warning")
    if "photo" not in missing and all(fault.severity != "fatal" for fault in found.faults):
        try:
            _fill_in(name, renderer, samples)
        except SettingsError as error:
            yield Fault(message=str(error))


def _fill_in(name: str, renderer: Renderer, samples: dict[str, Any]) -> None:
    """Once with all that the prompt may be given, and once with the least."""
    task, variables = samples["task"], TEMPLATES[name].variables
    if "photo" not in variables:
        renderer.text(name, task=task)
        return
    bare = Case(photo=Photo(digest="", jpeg=b""))
    full = bare.replace(note=samples["note"], location=samples["location"])
    examples = [Example(photo=bare.photo, label=samples["label"])] * (name == "few_shot")
    values = {one: samples[one] for one in variables if one not in CASE_VARIABLES}
    renderer.render(name, task, full, examples, **values)
    renderer.render(name, task, bare, examples, **values | _SPARSE.get(name, {}))
