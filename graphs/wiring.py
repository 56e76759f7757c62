"""The state machine that every mode shares."""

from collections.abc import Mapping
from typing import Any

from langgraph.graph import END, START, StateGraph

from ..agents import Agent, State
from ..core import Assessment


def wire(
    classifier: Agent,
    rationale: Agent | None = None,
    critic: Agent | None = None,
    max_rounds: int = 2,
    reasoners: Mapping[str, Agent] | None = None,
) -> StateGraph[State]:
    """Reason, classify, explain; then revise until the critic accepts or its rounds are spent."""
    graph = StateGraph(State)
    drafting = [("classifier", classifier), *([("rationale", rationale)] if rationale else [])]
    graph.add_sequence([("begin", begin), *(reasoners or {}).items(), *drafting])
    graph.add_node("conclude", conclude)
    graph.add_edge(START, "begin")
    graph.add_edge("conclude", END)
    drafted = drafting[-1][0]
    if critic is None:
        return graph.add_edge(drafted, "conclude")

    def after_draft(state: State) -> str:
        critiques = len(state.rounds) - 1
        return "critic" if state.rounds[-1].label and critiques < max_rounds else "conclude"

    graph.add_node("critic", critic)
    graph.add_conditional_edges(drafted, after_draft, ["critic", "conclude"])
    return graph.add_conditional_edges("critic", after_critique, ["classifier", "conclude"])


def begin(state: State) -> dict[str, Any]:
    """A checkpointer's thread may still hold the last case's rounds."""
    return {"thoughts": {}, "rounds": (), "calls": (), "assessment": None}


def after_critique(state: State) -> str:
    """Only a rejection leads to a revision: a critic that failed has said nothing against it."""
    critique = state.rounds[-1].critique
    return "classifier" if critique and critique.accepted is False else "conclude"


def conclude(state: State) -> dict[str, Any]:
    draft = state.rounds[-1]
    assessment = Assessment(
        label=draft.label,
        probabilities=draft.probabilities,
        rationale=draft.rationale,
        accepted=draft.critique.accepted if draft.critique else None,
        thoughts=state.thoughts or None,
        rounds=state.rounds,
        calls=state.calls,
        error=None if draft.label else draft.failure,
    )
    return {"assessment": assessment}
