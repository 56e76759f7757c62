"""Our agents as nodes of your own graph."""

from pathlib import Path
from typing import TypedDict

from ftarm.agents import Classifier, Rationale
from ftarm.backbones import ScriptedBackbone
from ftarm.core import Case, Round
from ftarm.graphs import start
from ftarm.prompts import load_task
from langgraph.graph import START, StateGraph

PHOTO = Path(__file__).with_name("sample.png")


class Ward(TypedDict):
    case: Case
    rounds: tuple[Round, ...]
    handover: str


def hand_over(state: Ward) -> dict[str, str]:
    draft = state["rounds"][-1]
    return {"handover": f"{draft.label}. {draft.rationale}"}


backbone, task = ScriptedBackbone(["Stage II"], texts=["A shallow pink bed."]), load_task()
graph = StateGraph(Ward)
agents = [("classifier", Classifier(backbone, task)), ("rationale", Rationale(backbone, task))]
graph.add_sequence([*agents, hand_over])
graph.add_edge(START, "classifier")
print(graph.compile().invoke(start(PHOTO))["handover"])
