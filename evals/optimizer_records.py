"""What to optimize, and what came of it."""

from pathlib import Path

from pydantic import Field

from ..core import Record
from .statistics import SIGNIFICANCE


class Optimization(Record):
    """One template of one mode. All else is the `Sweep`'s to say."""

    template: str = "classify"
    mode: str = "zero-shot"
    budget: int = Field(default=1000, ge=1)
    """The most calls in all: the mode's, the reflector's, and those of the held-out test."""
    fold: int | None = None
    """The fold to hold out, by default the first."""
    validation: int = Field(default=40, ge=2)
    """About how many training photos rank the candidates. They are never more than half."""


class Gain(Record):
    """The old and the new template, on the same held-out photos."""

    n: int
    before: float
    after: float
    fixed: tuple[str, ...]
    """The photos that only the new template got right."""
    broken: tuple[str, ...]
    p: float
    """The exact paired test, whose unit is the group."""

    @property
    def verdict(self) -> str:
        if self.after == self.before:
            return "There is no held-out gain."
        if self.after < self.before:
            return "There is no held-out gain: the new template did worse."
        if self.p >= SIGNIFICANCE:
            return "No held-out gain is shown: the difference may be chance."
        return "The held-out gain is significant."


class Optimized(Record):
    """How an optimization ended."""

    template: str
    prompts: Path
    """The folder to give as `--prompts`."""
    calls: int
    proposals: int
    ending: str
    """Why the search stopped."""
    validation_before: float
    validation_after: float
    """The best candidate was chosen by this, so it flatters."""
    held_out: Gain | None
    """None where no candidate beat the template, which is then left as it was."""
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        lines = [*self.notes, f"Proposals: {self.proposals}. Calls: {self.calls}. {self.ending}"]
        if not (gain := self.held_out):
            lines.append(
                f"There is no gain: nothing beat the {self.validation_before:.1%} that "
                f"{self.template}.jinja has on the validation photos, so it is unchanged."
            )
            return "\n".join(lines)
        lines += [
            f"Validation accuracy, by which it was chosen: {self.validation_before:.1%} to "
            f"{self.validation_after:.1%}.",
            f"Held-out accuracy on {gain.n} photos: {gain.before:.1%} to {gain.after:.1%} "
            f"({len(gain.fixed)} fixed, {len(gain.broken)} broken; paired p = {gain.p:.2g}).",
            gain.verdict,
        ]
        return "\n".join(lines)
