"""The rows of a batch: prompts as tokens, and replies as they grow."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from torch import Tensor

from .family import Features


@dataclass(frozen=True)
class Prefix:
    """The start of a prompt, where other prompts may start alike."""

    key: str
    """A digest of its tokens and photos."""
    tokens: int
    photos: int


@dataclass(frozen=True)
class Encoded:
    """A prompt, ready for the language model."""

    ids: list[int]
    features: list[Features]
    prefixes: tuple[Prefix, ...] = ()
    """The shortest first."""
    inputs: Mapping[str, Tensor] = field(default_factory=dict)
    """Forward arguments that belong to the whole prompt."""

    @property
    def photo_seconds(self) -> float:
        """The time that its last photo took. Earlier ones are examples, which all cases share."""
        return float(self.features[-1]["seconds"]) if self.features else 0.0


@dataclass(eq=False)
class Writing:
    """One reply."""

    prompt: Encoded
    min_tokens: int
    max_tokens: int
    cancelled: Callable[[], bool]
    ids: list[int] = field(default_factory=list)
    stopped: bool = False
    seconds: float = 0.0
    """Its share of the time of the batch."""

    @property
    def done(self) -> bool:
        return self.stopped or len(self.ids) >= self.max_tokens or self.cancelled()

    def extend(self, tokens: Sequence[int], end_ids: frozenset[int]) -> None:
        """Add tokens, up to one that ends the reply."""
        for token in tokens:
            if not self.stopped:
                self.ids.append(token)
                self.stopped = token in end_ids
