"""Label probabilities from the `top_logprobs` of one reply, where those determine them."""

import math
import re
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, ValidationError

UNEXPLAINED = 0.02
"""The most probability that may belong to no single label."""

_OPENING = re.compile(r'\s*(?:\{\s*"label"\s*:\s*")?')
_CLOSING = re.compile(r'(?:"\s*\})?\.?\s*(?:<[^<>]+>)?')


class _Token(BaseModel):
    token: str
    logprob: float


class _Step(_Token):
    top_logprobs: list[_Token]


class _Logprobs(BaseModel):
    content: list[_Step]


def label_probabilities(
    logprobs: Any, chosen: str, names: Sequence[str]
) -> dict[str, float] | None:
    """Follow the tokens of a reply that is just `chosen`, and credit each branch to its label.

    A server shows alternatives only along the path taken. A branch that several labels share
    can't be divided among them, so more than a trace of such probability gives None.
    """
    try:
        steps = _Logprobs.model_validate(logprobs).content
    except ValidationError:
        return None
    text = "".join(step.token for step in steps)
    start = opening.end() if (opening := _OPENING.match(text)) else 0
    end = start + len(chosen)
    if text[start:end] != chosen or not _CLOSING.fullmatch(text, end):
        return None
    could_go_on = any(name != chosen and name.startswith(chosen) for name in names)
    if could_go_on and end == len(text) and not _ends_unaided(steps[-1], chosen, names):
        return None

    mass = dict.fromkeys(names, 0.0)
    path, written = 1.0, ""
    for step in steps:
        reached = len(written) + len(step.token) > start
        if reached and len(written) < end + could_go_on:
            if not step.top_logprobs:
                return None
            branches = {
                (written + other.token)[start:]: math.exp(other.logprob)
                for other in step.top_logprobs
                if (written + other.token).startswith(text[:start])
            }
            taken = (written + step.token)[start:]
            for branch, probability in branches.items():
                if branch != taken and (name := _label_of(branch, [taken, *branches], names)):
                    mass[name] += path * probability
            path *= math.exp(step.logprob)
        written += step.token
    mass[chosen] += path
    total = sum(mass.values())
    if not 1 - UNEXPLAINED <= total <= 1 + UNEXPLAINED:
        return None
    return {name: share / total for name, share in mass.items()}


def _label_of(branch: str, branches: Sequence[str], names: Sequence[str]) -> str | None:
    """The one label that a reply which starts with `branch` is going to be."""
    if branch in names:
        # "Stage I" won't go on to "Stage II" where that has a token of its own beside it.
        longer = (name for name in names if name != branch and name.startswith(branch))
        return branch if all(name in branches for name in longer) else None
    fitting = [
        name
        for name in names
        if name.startswith(branch)
        or (branch.startswith(name) and re.match(r'["\n.<]', branch[len(name) :]))
    ]
    return fitting[0] if len(fitting) == 1 else None


def _ends_unaided(last: _Step, chosen: str, names: Sequence[str]) -> bool:
    """Whether `chosen` is settled by its last token, for a server that hides the end of a turn."""
    stem = chosen[: max(0, len(chosen) - len(last.token))]
    return _label_of(chosen, [stem + other.token for other in last.top_logprobs], names) == chosen
