"""The base of the nodes that ask a backbone."""

from typing import ClassVar

from ..backbones import Backbone, Reply, Request
from ..core import Call, Task
from ..core.reply_text import is_refusal, visible_text
from ..prompts import Prompts
from .node import Node
from .state import State


class Agent(Node):
    """A node with a role, a backbone and prompts."""

    role: ClassVar[str]
    max_tokens = 160
    """Room for the few sentences that the prompts ask for."""

    def __init__(self, backbone: Backbone, task: Task, prompts: Prompts | None = None) -> None:
        self.name = self.role
        self.backbone = backbone
        self.task = task
        self.prompts = prompts or Prompts()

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


def prose(reply: Reply) -> str | None:
    """What a reply says, with a mark where it was cut off; None if it is empty or a refusal."""
    text = visible_text(reply.text).strip()
    if not text or reply.finish == "refusal" or is_refusal(text):
        return None
    return f"{text} …" if reply.finish == "length" else text
