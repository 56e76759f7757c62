"""The state machine that every mode shares."""

from collections.abc import Callable, Mapping
from typing import Any

from langchain_core.runnables import Runnable
from langgraph.graph import END, START, StateGraph

from ..agents import Agent, State
from ..core import Assessment, Round


def wire(
    classifier: Runnable,
    rationale: Agent | None = None,
    critic: Agent | None = None,
    max_rounds: int = 2,
    reasoners: Mapping[str, Agent] | None = None,
    *,
    examiner: Runnable | None = None,
    settled: Callable[[State], bool] = lambda state: False,
    review: Runnable | None = None,
) -> StateGraph[State]:
    """Examine, reason, classify, explain; then revise until the critic accepts.

    A draft that is `settled`, or whose rounds are spent, goes to no critic.
    """
    graph = StateGraph(State)
    opening = _present(begin=begin, examiner=examiner)
    drafting = _present(**(reasoners or {}), classifier=classifier, rationale=rationale)
    closing = _present(conclude=conclude, review=review)
    for nodes in (opening, drafting, closing):
        graph.add_sequence(nodes)
    graph.add_edge(START, "begin").add_edge(closing[-1][0], END)
    first, drafted = drafting[0][0], drafting[-1][0]

    def after_examiner(state: State) -> str:
        return first if state.evidence and state.evidence.probabilities else "conclude"

    def after_draft(state: State) -> str:
        rounds_left = len(state.rounds) - 1 < max_rounds
        return (
            "critic"
            if state.rounds[-1].label and rounds_left and not settled(state)
            else "conclude"
        )

    if examiner:
        graph.add_conditional_edges("examiner", after_examiner, [first, "conclude"])
    else:
        graph.add_edge("begin", first)
    if critic is None:
        return graph.add_edge(drafted, "conclude")
    graph.add_node("critic", critic)
    graph.add_conditional_edges(drafted, after_draft, ["critic", "conclude"])
    return graph.add_conditional_edges("critic", after_critique, ["classifier", "conclude"])


def _present(**nodes: Any) -> list[tuple[str, Any]]:
    return [(name, node) for name, node in nodes.items() if node]


def begin(state: State) -> dict[str, Any]:
    """A checkpointer's thread may still hold the last case's rounds."""
    return {"thoughts": {}, "evidence": None, "rounds": (), "calls": (), "assessment": None}


def after_critique(state: State) -> str:
    """Only a rejection leads to a revision: a critic that failed has said nothing against it."""
    critique = state.rounds[-1].critique
    return "classifier" if critique and critique.accepted is False else "conclude"


def conclude(state: State) -> dict[str, Any]:
    draft = state.rounds[-1] if state.rounds else Round(label=None)
    assessment = Assessment(
        label=draft.label,
        probabilities=draft.probabilities,
        rationale=draft.rationale,
        accepted=draft.critique.accepted if draft.critique else None,
        thoughts=state.thoughts or None,
        evidence=state.evidence,
        rounds=state.rounds,
        calls=state.calls,
        error=None if draft.label else draft.failure,
    )
    return {"assessment": assessment}
