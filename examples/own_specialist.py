"""A specialist of your own, whose evidence the grounded mode weighs and shows to its critic."""

from pathlib import Path

from ftarm.backbones import ScriptedBackbone
from ftarm.core import Case, Evidence
from ftarm.graphs import assess, load

PHOTO = Path(__file__).with_name("sample.png")


class DepthSensor:
    def examine(self, case: Case) -> Evidence:
        # Run your model on case.photo.image() here.
        shares = {"Stage I": 0.01, "Stage II": 0.04, "Stage III": 0.9, "Stage IV": 0.05}
        return Evidence(probabilities=shares)


backbone = ScriptedBackbone(["Stage II"], texts=["The bed is moist and red."])
assessment = assess(load(backbone=backbone, specialist=DepthSensor()), PHOTO)
print(*assessment.rounds[0].changes)
