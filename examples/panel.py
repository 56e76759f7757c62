"""Three critics, of which most must accept."""

from pathlib import Path

from ftarm.backbones import ScriptedBackbone
from ftarm.graphs import assess, load

PHOTO = Path(__file__).with_name("sample.png")

critics = [ScriptedBackbone(critiques=[reply]) for reply in ("OK", "Fat is visible.", "OK")]
graph = load(mode="arm", backbone=ScriptedBackbone(["Stage II"]), critic=critics)
if critique := assess(graph, PHOTO).rounds[0].critique:
    print(critique.accepted, [vote.accepted for vote in critique.votes])
