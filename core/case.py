"""What goes into a graph."""

import io
from typing import Protocol, Self

from PIL import Image
from pydantic import ConfigDict, Field

from .record import Record


class Picture(Protocol):
    """A `Photo`, or anything else that can produce its pixels when they are needed."""

    @property
    def digest(self) -> str: ...

    def image(self) -> Image.Image: ...


class Photo(Record):
    """An upright, size-capped JPEG without metadata. `intake.read_photo` makes one."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    digest: str
    jpeg: bytes = Field(repr=False)

    def image(self) -> Image.Image:
        return Image.open(io.BytesIO(self.jpeg))


class Case(Record):
    """A photo, and what a person says about it."""

    photo: Photo
    note: str | None = Field(default=None, max_length=1_000_000)
    """The limit is past any model's context. A model refuses what is past its own."""
    location: str | None = Field(default=None, max_length=1000)

    def noting(self, *lines: str) -> Self:
        """The case, with more lines in its note."""
        note = "\n".join(filter(None, [self.note, *lines])) or None
        return self.checked(dict(self) | {"note": note}, "The case")


class Example(Record):
    """A labelled photo to show in a few-shot prompt."""

    photo: Photo
    label: str


class Prompt(Record):
    """One user turn: text and photos, in reading order."""

    parts: tuple[str | Photo, ...]

    @property
    def photos(self) -> list[Photo]:
        return [part for part in self.parts if isinstance(part, Photo)]

    def __str__(self) -> str:
        return "".join(
            part if isinstance(part, str) else f"[photo {part.digest[:12]}]" for part in self.parts
        )
