"""Improve a template from its failures, on plain pictures and stand-ins for the models."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from ftarm.backbones import Request, ScriptedBackbone, SimpleBackbone
from ftarm.core import Label
from ftarm.evals import Optimization, optimize
from ftarm.intake import hold_out, read_set
from ftarm.prompts import load_task
from PIL import Image, ImageStat


class NeedsAHint(SimpleBackbone):
    """Reads the stage from a picture's brightness, but only when it is told to."""

    def answer(self, request: Request, options: Sequence[Label]) -> str:
        brightness = ImageStat.Stat(request.prompt.photos[0].image()).mean[0]
        return options[int(brightness // 64) if "brightness" in str(request.prompt) else 0].name


proposal = "Go by brightness. {{ task.question }} Answer with the {{ task.label_noun }} alone."

with TemporaryDirectory() as folder:
    for stage in range(4):
        (stage_folder := Path(folder, "photos", str(stage + 1))).mkdir(parents=True)
        for number in range(10):
            grey = 64 * stage + 4 * number + 10
            Image.new("L", (64, 64), grey).save(stage_folder / f"{number}.png")

    # Given the folder instead of a split, `optimize` makes folds that keep twins together.
    split = hold_out(read_set(Path(folder, "photos"), load_task()), share=0.3, seed=0)
    result = optimize(
        split,
        Path(folder, "better"),
        Optimization(template="answer", mode="zero-shot", budget=150),
        backbone=NeedsAHint("needs-a-hint"),  # Or a name, such as "openai:gpt-4o-mini".
        reflector=ScriptedBackbone(texts=[proposal]),
    )
    print(result)
    print((result.prompts / "answer.jinja").read_text())
