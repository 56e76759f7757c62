"""When a task's answer must not be taken as it stands."""

from pydantic import Field

from .label import Label
from .question import Pattern
from .record import Record


class Retake(Record):
    """The least that a photo must offer, and what to tell a person whose photo falls short."""

    least: float = Field(gt=0)
    advice: str


class Subject(Record):
    """Tells the task's photos from all other pictures, which get no label."""

    shows: tuple[str, ...] = Field(min_length=1)
    """Captions of the task's photos."""
    instead: tuple[str, ...] = Field(min_length=1)
    """Captions of what people send by mistake."""
    message: str
    doubt: str
    """The message for a photo that may show something else, and still gets a label."""


class Watched(Label):
    """A category that calls for review. It may be one of the labels, or lie outside them."""

    cues: tuple[Pattern, ...] = ()
    """Regular expressions for words in a note that point to it, besides its name and spellings."""
    looks: tuple[str, ...] = ()
    """Captions, which stand in where training has no photo of it."""
    catch: float = Field(default=0.8, gt=0, lt=1)
    """The share of its held-out photos that this gate alone is set to flag."""
    message: str


class Gates(Record):
    """What is left out is not checked."""

    confidence: float = Field(default=0.8, ge=0, le=1)
    """An answer with a lower probability is uncertain."""
    possible: float = Field(default=0.05, gt=0, le=1)
    """A label with at least this probability can't be ruled out."""
    size: Retake | None = None
    """Pixels on the shorter side."""
    brightness: Retake | None = None
    sharpness: Retake | None = None
    subject: Subject | None = None
    watch: tuple[Watched, ...] = ()

    @property
    def captions(self) -> tuple[str, ...]:
        subject = (*self.subject.shows, *self.subject.instead) if self.subject else ()
        return (*subject, *(caption for one in self.watch for caption in one.looks))
