"""A backbone for each role. With real ones: load(critic="openai:gpt-4o")."""

from pathlib import Path

from ftarm.backbones import ScriptedBackbone
from ftarm.graphs import assess, load

PHOTO = Path(__file__).with_name("sample.png")

graph = load(
    mode="arm",
    backbone=ScriptedBackbone(["Stage II", "Stage III"]),
    explainer=ScriptedBackbone(texts=["A pink bed.", "A crater with yellow fat."]),
    critic=ScriptedBackbone(critiques=["Fat is visible.", "OK"]),
)
print(*((draft.label, draft.rationale) for draft in assess(graph, PHOTO).rounds))
