"""A backbone of your own: one method. For a LangChain chat model, see `RemoteBackbone`."""

from collections.abc import Sequence
from pathlib import Path

from ftarm.backbones import Request, SimpleBackbone
from ftarm.core import Label
from ftarm.graphs import assess, load

PHOTO = Path(__file__).with_name("sample.png")


class InHouse(SimpleBackbone):
    def answer(self, request: Request, options: Sequence[Label]) -> str:
        # Send request.prompt.parts, which are texts and photos, to your model here.
        width, _ = request.prompt.photos[0].image().size
        return f"I would say {options[1].name}." if options else f"It is {width} pixels wide."


print(assess(load(mode="zero-shot", backbone=InHouse("in-house-1")), PHOTO).label)
