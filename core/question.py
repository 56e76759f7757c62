"""What a person at the bedside can find out, and a photo can't show."""

import math
import re
from typing import Annotated

from pydantic import AfterValidator, Field, PositiveFloat

from .record import Record


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return pattern


Pattern = Annotated[str, AfterValidator(_compiles)]


class Answer(Record):
    """Yes or no to a question: how a note says it, and what follows."""

    note: str
    """The wording to suggest: `Bone is felt.`"""
    cues: tuple[Pattern, ...] = ()
    """Regular expressions that say the same. Negated, one stands for the other answer, unless it
    is in a group named `one_way`."""
    unless: tuple[Pattern, ...] = ()
    """Regular expressions that void this answer, wherever a note has one without plainly negating
    it. They never void the suggested wording."""
    odds: dict[str, PositiveFloat] = Field(default_factory=dict)
    """The factor by which this answer changes each label's odds."""
    flag: str | None = None
    """Why this answer calls for review, if it does."""


class Question(Record):
    """One question that tells labels apart."""

    ask: str
    confirms: str | None = None
    """A label for which it is offered even where no other is in doubt."""
    if_yes: Answer
    if_no: Answer

    def parts(self, first: str, second: str) -> float:
        """How far its two answers move these labels apart."""
        odds = (self.if_yes.odds, self.if_no.odds)
        return sum(abs(math.log(one.get(first, 1) / one.get(second, 1))) for one in odds)
