"""A mode with its own stopping rule and one more node.

ftarm classify PHOTO --mode examples/own_mode.py:steady
"""

from pathlib import Path

from ftarm.agents import State
from ftarm.backbones import ScriptedBackbone
from ftarm.graphs import Blueprint, Parts, assess, load, mode

PHOTO = Path(__file__).with_name("sample.png")


def same_label_twice(state: State) -> bool:
    return len(state.rounds) > 1 and state.rounds[-1].label == state.rounds[-2].label


def tidy_note(state: State) -> dict[str, object]:
    return {"case": state.case.replace(note=state.case.note and " ".join(state.case.note.split()))}


@mode(like="arm")
def steady(usual: Blueprint, parts: Parts) -> Blueprint:
    return usual.replace(settled=same_label_twice, before={"tidy_note": tidy_note})


if __name__ == "__main__":
    backbone = ScriptedBackbone(["Stage I", "Stage II"], critiques=["Look again."])
    assessment = assess(load(mode=steady, backbone=backbone, rounds=10), PHOTO, "No   pain")
    print(len(assessment.rounds), "drafts;", "Note: No pain" in assessment.calls[0].prompt)
