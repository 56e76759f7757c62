"""The base of all nodes: one implementation behind a sync and an async entry."""

import asyncio
from abc import abstractmethod
from collections.abc import Generator
from concurrent.futures import Future
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig

from ..core import tracing  # noqa: F401 (importing it keeps photos from LangSmith)
from .state import State

Update = dict[str, Any]
Steps = Generator[Future[Any], Any, Update]
"""A node's work: it yields each pending result, gets it back, and returns a state update."""


class Node(Runnable[Any, Update]):
    """A LangGraph node that waits for models without holding up an event loop."""

    @abstractmethod
    def steps(self, state: State) -> Steps: ...

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Update:
        return self._call_with_config(self._wait, input, config)

    async def ainvoke(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Update:
        return await self._acall_with_config(self._await, input, config)

    def _wait(self, state: Any) -> Update:
        steps = self.steps(State.model_validate(state))
        try:
            pending = next(steps)
            while True:
                pending = steps.send(pending.result())
        except StopIteration as end:
            return end.value

    async def _await(self, state: Any) -> Update:
        steps = self.steps(State.model_validate(state))
        try:
            pending = next(steps)
            while True:
                pending = steps.send(await asyncio.wrap_future(pending))
        except StopIteration as end:
            return end.value
