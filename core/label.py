"""One class of a task, and the ways in which people write it."""

import re
import unicodedata

from pydantic import ConfigDict, Field

from .record import Record


def plain_spelling(text: str) -> str:
    """Drop what people vary freely: `Stage_I`, `stage-i` and `STAGE I` all give `stagei`."""
    text = unicodedata.normalize("NFKC", text).strip().casefold()
    return re.sub(r"(?!(?<=\d)\W\d|^-\d)[\s_.:*'’\"()-]", "", text)


class Label(Record):
    """One class of a task."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: str = Field(min_length=1)
    definition: str = ""
    guideline: str = ""
    """A fuller passage than the definition, for a critic that weighs this label against another."""
    contradictions: tuple[str, ...] = ()
    """Phrases that can't be true of this label. A rationale that asserts one is written again."""
    spellings: tuple[str, ...] = ()
    """Other names, recognised anywhere in a reply: `category 2`."""
    codes: tuple[str, ...] = ()
    """Short forms, recognised only as a whole value, such as a folder's name: `2`."""

    @property
    def forms(self) -> set[str]:
        """Every way to write this label, in plain spelling."""
        return {plain_spelling(form) for form in (self.name, *self.spellings, *self.codes)}
