"""Critics that are no language model: a function, a panel, or a person."""

import inspect
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda, RunnableParallel
from langgraph.types import interrupt

from ..core import Critique, SettingsError
from ..core.verdict_reading import read_critique
from .node import Update
from .state import State

Verdict = Critique | bool | str
"""A text is read as a critic's reply: `OK` accepts, and feedback rejects."""


def as_critic(critic: Any) -> Runnable[Any, Update]:
    """A node stays as it is, a list becomes a `Panel`, and a function gives the verdict."""
    if isinstance(critic, Runnable):
        return critic
    return Panel(critic) if isinstance(critic, list | tuple) else _of_function(critic)


def _of_function(judge: Callable[[Any], Verdict | Awaitable[Verdict]]) -> Runnable[Any, Update]:
    if not callable(judge):
        raise SettingsError(
            f"A critic is a node, a function or a list of them, not {judge!r}. "
            "`Critic(backbone, task)` makes a node of a backbone."
        )

    def ask(state: Any) -> Update:
        return _update(state, as_critique(judge(state)))

    async def ask_async(state: Any) -> Update:
        return _update(state, as_critique(await judge(state)))  # pyright: ignore[reportGeneralTypeIssues]

    fitting: Any = ask_async if inspect.iscoroutinefunction(judge) else ask
    return RunnableLambda(fitting, name="critic")


def as_critique(verdict: object) -> Critique:
    """A verdict in any of its forms."""
    if isinstance(verdict, Critique):
        return verdict
    if isinstance(verdict, str):
        return read_critique(verdict)
    # A comparison of NumPy's numbers gives a bool of its own, which equals one of these.
    if verdict in (True, False):
        return Critique(accepted=bool(verdict))
    raise SettingsError(f"A verdict is True, False, a text or a Critique, not {verdict!r}.")


def _update(state: Any, critique: Critique) -> Update:
    return {"rounds": State.model_validate(state).with_draft(critique=critique)}


class Panel(RunnableLambda[Any, Update]):
    """Critics that review a draft at once. One that gives no verdict doesn't vote.

    It accepts where at least `needed` do: by default, more than half of those that voted.
    """

    def __init__(self, critics: Sequence[Any], needed: int | None = None) -> None:
        if not 1 <= (1 if needed is None else needed) <= len(critics):
            raise SettingsError(
                f"A panel of {len(critics)} critics can't need {needed or 1} votes."
            )
        self._members = RunnableParallel(
            {str(at): as_critic(one) for at, one in enumerate(critics)}
        )
        self._needed = needed
        super().__init__(self._ask, self._ask_async, name="critic")

    def _ask(self, state: Any, config: RunnableConfig) -> Update:
        return self._count(state, self._members.invoke(state, config))

    async def _ask_async(self, state: Any, config: RunnableConfig) -> Update:
        return self._count(state, await self._members.ainvoke(state, config))

    def _count(self, given: Any, updates: dict[str, Update]) -> Update:
        state = State.model_validate(given)
        votes: list[Critique] = [update["rounds"][-1].critique for update in updates.values()]
        cast = [vote.accepted for vote in votes if vote.accepted is not None]
        against = [vote for vote in votes if vote.accepted is False]
        accepted = sum(cast) >= (self._needed or len(cast) // 2 + 1)
        critique = Critique(
            accepted=accepted if accepted or against else None,
            feedback=""
            if accepted
            else "\n".join(dict.fromkeys(one.feedback for one in against)).strip(),
            failure=None if accepted or against else "Too few critics gave a verdict.",
            votes=tuple(votes),
        )
        made = (
            call for one in updates.values() for call in one.get("calls", ())[len(state.calls) :]
        )
        noted = next(({"case": one["case"]} for one in updates.values() if "case" in one), {})
        return _update(state, critique) | noted | {"calls": (*state.calls, *made)}


def _ask_a_person(given: Any) -> Update:
    state = State.model_validate(given)
    verdict = interrupt(state.rounds[-1].model_dump(mode="json"))
    critique = as_critique(verdict).replace(from_person=True)
    said = verdict if isinstance(verdict, str) else critique.feedback
    # In the note, a finding outlasts this round, and counts even beside an acceptance.
    case = state.case.noting(said) if len(said.split()) > 1 else state.case
    return _update(state, critique) | {"case": case}


clinician = RunnableLambda(_ask_a_person, name="critic")
"""A critic that pauses the graph, with the draft as the interrupt's value, for a verdict."""
