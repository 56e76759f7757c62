"""A training photo as another clinic might have taken it: other framing, light and camera."""

import io
from dataclasses import dataclass
from random import Random
from typing import Self

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance

from ..core import digest_of
from ..encoders import GRID
from ..intake import Outline, Sample
from .framing import WHOLE, Window, framed, window_around

_CANVAS = 16 * GRID
# People put what they photograph in the middle.
_MIDDLE: Outline = tuple(
    (0.5 + 0.28 * np.cos(angle), 0.5 + 0.28 * np.sin(angle)) for angle in np.arange(12) * np.pi / 6
)


@dataclass(frozen=True)
class View:
    """It reads its pixels only when they must be encoded."""

    sample: Sample
    outlines: tuple[Outline, ...]
    window: Window = WHOLE
    turn: Image.Transpose | None = None
    camera: int | None = None
    """The seed of its light, resolution and compression; None leaves the photo as it is."""

    @classmethod
    def varied(cls, sample: Sample, outlines: tuple[Outline, ...], number: int) -> Self:
        """Odd views are close to the subject, and even ones lie anywhere from there to whole."""
        dice = Random(f"{sample.digest} {number}")
        corners = np.concatenate(outlines or [_MIDDLE]).clip(0, 1)
        margins = np.array([dice.uniform(0.03, 0.35) for _ in range(4)]).reshape(2, 2)
        away = np.array([0 if number % 2 else dice.uniform(0.3, 1) for _ in range(4)])
        window = window_around(corners, margins, away)
        turn = dice.choice([None, *Image.Transpose])
        return cls(sample, outlines, window, turn, dice.getrandbits(32))

    @classmethod
    def beside(cls, sample: Sample, outlines: tuple[Outline, ...]) -> Self | None:
        """A square near the subject that shows none of it, where the outlines leave room."""
        if not outlines:
            return None
        dice = Random(f"{sample.digest} beside")
        boxes = np.array([[*np.min(one, 0), *np.max(one, 0)] for one in outlines])
        for side in np.linspace(0.45, 0.22, 40).round(3).tolist():
            left, top = (round(dice.uniform(0.03, 0.97 - side), 3) for _ in range(2))
            window = (left, top, left + side, top + side)
            apart = (boxes[:, :2] > np.add(window[2:], 0.04)) | (
                boxes[:, 2:] < np.add(window[:2], -0.04)
            )
            if apart.any(axis=1).all():
                return cls(sample, outlines, window)
        return None

    @property
    def digest(self) -> str:
        changes = (self.window, self.turn, self.camera)
        whole = changes == (WHOLE, None, None)
        return self.sample.digest if whole else digest_of(self.sample.digest, *changes)

    def image(self) -> Image.Image:
        image = framed(self.sample.photo().image(), self.window, self.turn)
        return image if self.camera is None else _through_camera(image, Random(self.camera))

    def cover(self) -> np.ndarray:
        """The share of each square that the subject covers: (GRID²,)."""
        canvas = Image.new("L", (_CANVAS, _CANVAS))
        for outline in self.outlines or [_MIDDLE]:
            ImageDraw.Draw(canvas).polygon([(x * _CANVAS, y * _CANVAS) for x, y in outline], 255)
        squares = framed(canvas, self.window, self.turn).resize((GRID, GRID), Image.Resampling.BOX)
        return np.asarray(squares, np.float32).ravel() / 255


def _through_camera(image: Image.Image, dice: Random) -> Image.Image:
    side = dice.randint(140, 320)
    image = image.resize((side, side), Image.Resampling.BICUBIC)
    for change in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
        image = change(image).enhance(dice.uniform(0.7, 1.25))
    gains = [dice.uniform(0.92, 1.08) for _ in range(3)]
    image = image.point([min(255, round(level * gain)) for gain in gains for level in range(256)])
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=dice.randint(40, 95))
    return Image.open(jpeg)
