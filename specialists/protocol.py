"""The seam between agents and models that only look."""

from typing import Protocol

from ..core import Case, Evidence


class Specialist(Protocol):
    """Turns a case into evidence. Many graphs may call it at once."""

    def examine(self, case: Case) -> Evidence: ...
