"""The node that gathers evidence."""

from typing import Any

from langchain_core.runnables import RunnableLambda

from ..specialists import Specialist
from .node import Update
from .state import State


class Examiner(RunnableLambda[Any, Update]):
    """Puts a specialist's evidence into the state."""

    def __init__(self, specialist: Specialist) -> None:
        self.specialist = specialist
        super().__init__(self._examine, name="examiner")

    def _examine(self, state: Any) -> Update:
        return {"evidence": self.specialist.examine(State.model_validate(state).case)}
