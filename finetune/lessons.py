"""Labelled photos, as the model is shown them in training."""

from dataclasses import dataclass, replace
from typing import Any, Self

from PIL import Image, ImageOps

from ..core import Case, Photo, Prompt, Task
from ..intake import Sample
from ..prompts import Prompts


@dataclass(frozen=True)
class Lesson:
    """A sample with its prompt. It reads its pixels only when they must be encoded."""

    sample: Sample
    prompt: Prompt
    """Its photos are empty: they only mark where this lesson's features go."""
    target: int
    mirrored: bool = False

    @classmethod
    def of(cls, sample: Sample, task: Task, prompts: Prompts, template: str, **values: Any) -> Self:
        place = Photo(digest=sample.digest, jpeg=b"")
        case = Case(photo=place, note=sample.note, location=sample.location)
        prompt = prompts.render(template, task, case, **values)
        return cls(sample, prompt, task.label_names.index(sample.label))

    def mirror(self) -> Self:
        return replace(self, mirrored=True)

    @property
    def group(self) -> str:
        return self.sample.group or self.sample.digest

    @property
    def digest(self) -> str:
        return self.sample.digest + ("-mirrored" if self.mirrored else "")

    def image(self) -> Image.Image:
        image = self.sample.photo().image()
        return ImageOps.mirror(image) if self.mirrored else image
