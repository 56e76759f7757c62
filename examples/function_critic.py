"""A plain function as the critic."""

from pathlib import Path

from ftarm.agents import State, Verdict
from ftarm.backbones import ScriptedBackbone
from ftarm.graphs import assess, load

PHOTO = Path(__file__).with_name("sample.png")


def blisters_are_not_stage_one(state: State) -> Verdict:
    if state.rounds[-1].label == "Stage I" and "blister" in (state.case.note or ""):
        return "The note reports a blister, so the skin is not whole."
    return True


backbone = ScriptedBackbone(["Stage I", "Stage II"])
graph = load(mode="arm", backbone=backbone, critic=blisters_are_not_stage_one)
print([draft.label for draft in assess(graph, PHOTO, "A clear blister.").rounds])
