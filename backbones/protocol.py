"""The seam between agents and language models."""

from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any, Literal, Protocol

from pydantic import PositiveInt

from ..core import Adapter, Finish, Label, Prompt, Record, UnsupportedError, Usage

Quantization = Literal["4bit", "8bit"]


class Request(Record):
    """One question to a backbone."""

    prompt: Prompt
    adapter: Adapter | None = None
    """The adapter to answer with; None asks the base model."""
    max_tokens: PositiveInt = 256
    min_tokens: int = 0
    """Honoured by local models only."""
    json_schema: dict[str, Any] | None = None
    """The shape wanted from `write`. It is a wish: the reply may still be free text."""


class Reply(Record):
    """A backbone's answer. `choose` fills in `option`, unless the reply names no single one."""

    text: str
    finish: Finish = "stop"
    option: str | None = None
    probabilities: dict[str, float] | None = None
    usage: Usage = Usage()


class Abilities(Record):
    """What a backbone offers."""

    max_images: int | None = None
    """The most photos in one prompt; None for no limit."""
    probabilities: bool = False
    training: bool = False
    adapters: bool = False
    """Whether it can answer in the tuned role."""

    def require_training(self, backbone: str) -> None:
        if not self.training:
            raise UnsupportedError(f"{backbone} can't be fine-tuned: its weights are not here.")

    def require_images(self, count: int, backbone: str) -> None:
        if self.max_images is not None and count > self.max_images:
            limit = "one image" if self.max_images == 1 else f"{self.max_images} images"
            raise UnsupportedError(
                f"{backbone} is limited to {limit} a prompt, and this mode shows it {count}."
            )


class Backbone(Protocol):
    """A vision-language model.

    Both operations return at once, so that one agent serves sync and async callers, and a backbone
    can batch what is in flight. A failure to get any reply is the future's exception.
    """

    @property
    def name(self) -> str:
        """The name to show."""
        ...

    @property
    def identity(self) -> str:
        """A digest of all that decides its replies, apart from the request."""
        ...

    @property
    def abilities(self) -> Abilities: ...

    def choose(self, request: Request, options: Sequence[Label]) -> Future[Reply]:
        """Pick one of `options`, with a probability for each where the backbone gives them."""
        ...

    def write(self, request: Request) -> Future[Reply]:
        """Answer in text, greedily."""
        ...
