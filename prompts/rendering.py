"""Prompts, from sandboxed Jinja files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from uuid import uuid4

from jinja2 import FileSystemLoader, StrictUndefined, TemplateError, TemplateSyntaxError, meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from ..core import (
    Case,
    Evidence,
    Example,
    Flag,
    Neighbour,
    Photo,
    Prompt,
    SettingsError,
    Task,
    digest_of,
)

BUILT_IN = Path(__file__).parent / "templates"
SUFFIX = ".jinja"
VARIABLES = {
    "classify": ("thoughts",),
    "classify_tuned": (),
    "few_shot": ("thoughts",),
    "describe": ("thoughts",),
    "compare": ("thoughts",),
    "decide": ("thoughts",),
    "rationale": ("label", "definition", "feedback"),
    "critique": ("label", "rationale"),
    "critique_grounded": ("label", "rationale", "unaided", "evidence", "disputed"),
    "rationale_checked": ("label", "definition", "feedback", "faults"),
    "revise": ("label", "feedback"),
    "revise_tuned": ("label", "feedback"),
}
"""What each prompt may use besides task, photo, note, location and examples."""


class Prompts:
    """The built-in templates, each overridden by the first of `folders` that has its file."""

    def __init__(self, *folders: str | Path | None) -> None:
        self.folders = tuple(Path(folder) for folder in folders if folder)
        self._names = sorted(file.stem for file in BUILT_IN.glob(f"*{SUFFIX}"))
        for folder in self.folders:
            self._check(folder)
        self._loader = FileSystemLoader([*self.folders, BUILT_IN], encoding="utf-8-sig")
        self._jinja = ImmutableSandboxedEnvironment(
            loader=self._loader,
            undefined=StrictUndefined,
            trim_blocks=True,
            keep_trailing_newline=True,
            auto_reload=False,
        )
        for name in self._names:
            try:
                self._jinja.get_template(name + SUFFIX)
            except TemplateSyntaxError as error:
                raise SettingsError(f"{error.filename}, line {error.lineno}: {error}") from None
            except UnicodeDecodeError:
                raise SettingsError(f"The template {name}{SUFFIX} is not saved as UTF-8") from None

    @property
    def digest(self) -> str:
        return digest_of([self.source(name) for name in self._names])

    def source(self, name: str) -> str:
        return self._loader.get_source(self._jinja, name + SUFFIX)[0]

    def check(self, task: Task) -> None:
        """Fill in each prompt once, so that a mistake shows before any call is paid for."""
        photo, label = Photo(digest="", jpeg=b""), task.labels[0]
        values = {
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
        for name, variables in VARIABLES.items():
            given = {variable: values[variable] for variable in variables}
            self.render(
                name, task, Case(photo=photo), [Example(photo=photo, label=label.name)], **given
            )

    def with_includes(self, name: str) -> list[str]:
        """A template's name, and those of all that it includes."""
        names = [name]
        for one in names:
            for file in meta.find_referenced_templates(self._jinja.parse(self.source(one))):
                # None stands for a name that is computed, and so may be any.
                found = [file.removesuffix(SUFFIX)] if file else self._names
                names += [new for new in found if new in self._names and new not in names]
        return names

    def render(
        self, name: str, task: Task, case: Case, examples: Sequence[Example] = (), **values: Any
    ) -> Prompt:
        """Fill in a template. Values are never read as template syntax."""
        # No note can hold a mark that is made up after the note was written.
        mark = uuid4().hex
        photos = [case.photo, *(example.photo for example in examples)]
        text = self.text(
            name,
            task=task,
            photo=f"{mark}0{mark}",
            note=case.note,
            location=case.location,
            examples=[
                {"photo": f"{mark}{at}{mark}", "label": example.label}
                for at, example in enumerate(examples, 1)
            ],
            **values,
        )
        if f"{mark}0{mark}" not in text:
            raise SettingsError(
                f"The template {name}{SUFFIX} doesn't show the photo: {{{{ photo }}}}"
            )
        parts: list[str | Photo] = [
            photos[int(piece)] if at % 2 else piece for at, piece in enumerate(text.split(mark))
        ]
        return Prompt(parts=tuple(part for part in parts if part != ""))

    def text(self, name: str, /, **values: Any) -> str:
        """Fill in a template that shows no photo."""
        try:
            return self._jinja.get_template(name + SUFFIX).render(values).strip()
        except (TemplateError, TypeError, ValueError, ArithmeticError, RecursionError) as error:
            raise SettingsError(
                f"The template {name}{SUFFIX} can't be filled in: {error}"
            ) from None

    def _check(self, folder: Path) -> None:
        if not folder.is_dir():
            raise SettingsError(f"{folder} is not a folder of prompt templates")
        found = {file.stem for file in folder.glob(f"[!.]*{SUFFIX}")}
        if not found or not found <= set(self._names):
            cause = f"has {min(found - set(self._names))}{SUFFIX}" if found else "has no template"
            raise SettingsError(
                f"{folder} {cause}. Templates are named {', '.join(self._names)}, plus {SUFFIX}."
            )
