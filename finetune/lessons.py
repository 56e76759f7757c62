"""Labelled photos, as the model is shown them in training."""

from dataclasses import dataclass, replace
from random import Random
from typing import Any, Self

from PIL import Image, ImageOps

from ..agents.classifier import TUNED_TEMPLATE
from ..core import Case, Photo, Prompt, Task
from ..intake import Sample
from ..prompts import Prompts


@dataclass(frozen=True)
class Lesson:
    """A sample to learn from. It reads its pixels only when they must be encoded."""

    sample: Sample
    task: Task
    prompts: Prompts
    mirrored: bool = False
    template: str = TUNED_TEMPLATE
    values: tuple[tuple[str, Any], ...] = ()
    """What else the template needs."""

    def mirror(self) -> Self:
        return replace(self, mirrored=True)

    def with_idle_words(self, dice: Random) -> Self:
        """Add one of the task's idle notes or locations, where the sample has none of its own."""
        idle = [
            *({"note": note} for note in self.task.idle_notes if not self.sample.note),
            *({"location": at} for at in self.task.idle_locations if not self.sample.location),
        ]
        return replace(self, sample=self.sample.replace(**dice.choice(idle))) if idle else self

    @property
    def prompt(self) -> Prompt:
        """Its photos are empty: they only mark where this lesson's features go."""
        place = Photo(digest=self.sample.digest, jpeg=b"")
        case = Case(photo=place, note=self.sample.note, location=self.sample.location)
        return self.prompts.render(self.template, self.task, case, **dict(self.values))

    @property
    def target(self) -> int:
        return self.task.label_names.index(self.sample.label)

    @property
    def group(self) -> str:
        return self.sample.group_key

    @property
    def digest(self) -> str:
        return self.sample.digest + ("-mirrored" if self.mirrored else "")

    def image(self) -> Image.Image:
        image = self.sample.photo().image()
        return ImageOps.mirror(image) if self.mirrored else image
