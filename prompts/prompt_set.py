"""A set of templates that is fit to run."""

from collections.abc import Sequence
from copy import copy
from pathlib import Path
from typing import Self

from ..core import SettingsError, Task
from .checking import faults_of, parsed
from .faults import Fault, warn_once
from .rendering import Renderer


class Prompts(Renderer):
    """The built-in templates, each overridden by the first of `folders` that has its file."""

    def __init__(self, *folders: str | Path | None) -> None:
        super().__init__(*folders)
        _refuse_fatal(parsed(self, self.overridden)[1])

    def check(self, task: Task) -> None:
        """Raise or warn of every mistake, before any call is paid for."""
        faults = faults_of(self, task) if self.folders else []
        _refuse_fatal(faults)
        for fault in faults:
            warn_once(fault.message)

    def over(self, folder: Path) -> Self:
        """These templates, with `folder` between them and the built-in ones."""
        layered = copy(self)
        Prompts.__init__(layered, *self.folders, folder)
        layered._sources |= {name: self.source(name) for name in self.overridden}
        return layered


def _refuse_fatal(faults: Sequence[Fault]) -> None:
    if any(fault.severity == "fatal" for fault in faults):
        raise SettingsError("\n".join(one.message for one in faults if one.severity != "warning"))
