"""What is being classified, and into which labels."""

import re
import unicodedata
from typing import Self

from pydantic import ConfigDict, Field, model_validator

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
    spellings: tuple[str, ...] = ()
    """Other names, recognised anywhere in a reply: `category 2`."""
    codes: tuple[str, ...] = ()
    """Short forms, recognised only as a whole value, such as a folder's name: `2`."""

    @property
    def forms(self) -> set[str]:
        """Every way to write this label, in plain spelling."""
        return {plain_spelling(form) for form in (self.name, *self.spellings, *self.codes)}


class Task(Record):
    """A classification problem, with all of the words that prompts need about it."""

    name: str
    persona: str
    subject: str
    """What a photo shows: `pressure injury`."""
    label_noun: str = "class"
    """What a label is called: `stage`."""
    question: str
    signs: str = ""
    """What to describe in a photo: `color, depth, edges and surface`."""
    ordered: bool = False
    """Whether `labels` run from least to most severe."""
    labels: tuple[Label, ...] = Field(min_length=2)
    idle_notes: tuple[str, ...] = ()
    """Notes that say nothing of the label. Training teaches the model not to be moved by them."""
    idle_locations: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _no_shared_spelling(self) -> Self:
        owners: dict[str, str] = {}
        for label in self.labels:
            for form in label.forms:
                if form in owners:
                    raise ValueError(f"{form!r} names both {owners[form]} and {label.name}")
                owners[form] = label.name
        return self

    @property
    def label_names(self) -> tuple[str, ...]:
        return tuple(label.name for label in self.labels)

    def label_named(self, value: str) -> Label | None:
        """The label that the whole of `value` spells, if any."""
        form = plain_spelling(value)
        return next((label for label in self.labels if form in label.forms), None)
