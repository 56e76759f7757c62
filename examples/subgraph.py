"""Our whole graph as one node of yours."""

from pathlib import Path
from typing import TypedDict

from ftarm.backbones import ScriptedBackbone
from ftarm.core import Assessment, Case
from ftarm.graphs import load, start
from langgraph.graph import START, StateGraph

PHOTO = Path(__file__).with_name("sample.png")


class Visit(TypedDict):
    case: Case
    assessment: Assessment
    referral: bool


def refer(state: Visit) -> dict[str, bool]:
    return {"referral": state["assessment"].label in ("Stage III", "Stage IV")}


staging = load(mode="arm", backbone=ScriptedBackbone(["Stage IV"]))
graph = StateGraph(Visit).add_node("staging", staging).add_node(refer)
graph.add_edge(START, "staging").add_edge("staging", "refer")
print("Refer:", graph.compile().invoke(start(PHOTO))["referral"])
