"""What can be wrong with a folder of templates."""

from collections.abc import Iterable
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Literal, Self

from ..core import Record
from ..core.progress import stderr

Severity = Literal["fatal", "error", "warning"]


class Fault(Record):
    """A fatal fault stops every command, an error fails only the check, and a warning neither."""

    message: str
    """It begins with the file, and with the line where there is one."""
    severity: Severity = "fatal"

    @classmethod
    def at(cls, file: Path, line: int | None, cause: str, severity: Severity = "fatal") -> Self:
        return cls(message=f"{file}{f', line {line}' if line else ''}: {cause}", severity=severity)


def suggestion(word: str, known: Iterable[str], suffix: str = "", otherwise: str = "") -> str:
    """A sentence that names the nearest of `known`, or else `otherwise`, or else them all."""
    names = sorted(known)
    if near := get_close_matches(word.lower(), names, n=1):
        return f"Did you mean '{near[0]}{suffix}'?"
    return otherwise or (f"There are: {', '.join(names)}." if names else "")


@cache
def warn_once(message: str) -> None:
    """A sweep builds many graphs from the same templates."""
    stderr.print(f"Warning: {message}")
