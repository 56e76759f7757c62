"""Prompts, from sandboxed Jinja files."""

import re
from collections.abc import Sequence
from pathlib import Path
from traceback import walk_tb
from typing import Any
from uuid import uuid4

from jinja2 import FunctionLoader, TemplateError, TemplateNotFound, meta, nodes

from ..core import Case, Example, Photo, Prompt, SettingsError, Task, digest_of
from .catalogue import TEMPLATES
from .faults import Fault
from .sandbox import Sandbox
from .template_files import BUILT_IN, SUFFIX, read_template, templates_in

_MISTAKES = (TemplateError, TypeError, ValueError, LookupError, AttributeError, ArithmeticError)


class Renderer:
    """The built-in templates, each overridden by the first of `folders` that has its file.

    Nothing is checked until it is used. `Prompts` is the one that refuses a faulty folder.
    """

    def __init__(self, *folders: str | Path | None) -> None:
        self.folders = tuple(Path(folder) for folder in folders if folder)
        self.files: dict[str, Path] = {}
        """The file in use, by its template's name."""
        for folder in (BUILT_IN, *reversed(self.folders)):
            self.files |= templates_in(folder)
        self._sources: dict[str, str] = {}
        self.jinja = Sandbox(FunctionLoader(self._load))

    @property
    def digest(self) -> str:
        return digest_of([self.source(name) for name in sorted(TEMPLATES)])

    @property
    def overridden(self) -> list[str]:
        return [name for name, file in self.files.items() if file.parent != BUILT_IN]

    def source(self, name: str) -> str:
        """A file is read once, so that an edit can't change a run halfway."""
        if name not in self._sources:
            self._sources[name] = read_template(self.files[name])
        return self._sources[name]

    def tree(self, name: str) -> nodes.Template:
        return self.jinja.parse(self.source(name))

    def with_includes(self, name: str) -> list[str]:
        """A template's name, and those of all that it includes."""
        names = [name]
        for one in names:
            for file in meta.find_referenced_templates(self.tree(one)):
                if (new := str(file).removesuffix(SUFFIX)) in TEMPLATES and new not in names:
                    names.append(new)
        return names

    def render(
        self, name: str, task: Task, case: Case, examples: Sequence[Example] = (), **values: Any
    ) -> Prompt:
        """Fill in a template. Values are never read as template syntax."""
        # No note can hold a mark that is made up after the note was written.
        mark = uuid4().hex
        shown = [case.photo, *(example.photo for example in examples)]
        photos = {f"{mark}{at}{mark}": photo for at, photo in enumerate(shown)}
        own, *others = photos
        text = self.text(
            name,
            task=task,
            photo=own,
            note=case.note,
            location=case.location,
            examples=[
                {"photo": place, "label": example.label}
                for place, example in zip(others, examples, strict=True)
            ],
            **values,
        )
        if own not in text:
            cause = "it doesn't show the photo in every case. Add {{ photo }}, outside any `if`."
            raise SettingsError(Fault.at(self.files[name], 1, cause).message)
        pieces = filter(None, re.split(f"({'|'.join(photos)})", text))
        parts: list[str | Photo] = [photos.get(piece, piece) for piece in pieces]
        return Prompt(parts=tuple(parts))

    def text(self, name: str, /, **values: Any) -> str:
        """Fill in a template that shows no photo. What is absent is empty, never the word None."""
        values = {key: "" if value is None else value for key, value in values.items()}
        try:
            return self.jinja.fill(self.jinja.get_template(name + SUFFIX), values).strip()
        except (*_MISTAKES, RecursionError) as error:
            if name not in self.files:
                raise SettingsError(f"There is no template {name}{SUFFIX}.") from None
            what = f"{error} is no template" if isinstance(error, TemplateNotFound) else error
            fault = Fault.at(*self._place_of(error, name), f"it can't be filled in: {what}")
            raise SettingsError(fault.message) from None

    def _load(self, file_name: str) -> tuple[str, str, None] | None:
        if (name := file_name.removesuffix(SUFFIX)) == file_name or name not in self.files:
            return None
        return self.source(name), str(self.files[name]), None

    def _place_of(self, error: Exception, name: str) -> tuple[Path, int]:
        """Jinja puts the templates' own lines into a traceback."""
        frames = (
            (Path(frame.f_code.co_filename), at) for frame, at in walk_tb(error.__traceback__)
        )
        places = [place for place in frames if place[0] in self.files.values()]
        return places[-1] if places else (self.files[name], 1)
