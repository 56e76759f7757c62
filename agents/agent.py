"""The base of all agents: one implementation behind a sync and an async entry."""

import asyncio
from abc import abstractmethod
from collections.abc import Generator
from concurrent.futures import Future
from typing import Any, ClassVar

from langchain_core.runnables import Runnable, RunnableConfig

from ..backbones import Backbone, Reply, Request
from ..core import Call, Task, tracing  # noqa: F401 (importing it keeps photos from LangSmith)
from ..core.reply_text import is_refusal, visible_text
from ..prompts import Prompts
from .state import State

Update = dict[str, Any]
Steps = Generator[Future[Reply], Reply, Update]
"""An agent's work: it yields each pending reply, gets it back, and returns a state update."""


class Agent(Runnable[Any, Update]):
    """A LangGraph node that asks a backbone."""

    role: ClassVar[str]
    max_tokens = 160
    """Room for the few sentences that the prompts ask for."""

    def __init__(self, backbone: Backbone, task: Task, prompts: Prompts | None = None) -> None:
        self.name = self.role
        self.backbone = backbone
        self.task = task
        self.prompts = prompts or Prompts()

    @abstractmethod
    def steps(self, state: State) -> Steps: ...

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Update:
        return self._call_with_config(self._wait, input, config)

    async def ainvoke(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Update:
        return await self._acall_with_config(self._await, input, config)

    def logged(self, state: State, request: Request, reply: Reply) -> tuple[Call, ...]:
        """The state's calls, and this one."""
        call = Call(
            role=self.role,
            backbone=self.backbone.name,
            tuned=request.adapter is not None,
            prompt=str(request.prompt),
            reply=reply.text,
            finish=reply.finish,
            usage=reply.usage,
        )
        return (*state.calls, call)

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


def prose(reply: Reply) -> str | None:
    """What a reply says, with a mark where it was cut off; None if it is empty or a refusal."""
    text = visible_text(reply.text).strip()
    if not text or reply.finish == "refusal" or is_refusal(text):
        return None
    return f"{text} …" if reply.finish == "length" else text
