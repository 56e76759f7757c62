"""Guessing how a reply goes on, from where its last words stood before.

One row leaves most of the hardware idle, so a pass checks several tokens in little more than the
time of one. Only those that the model would have written are kept: the text stays the same.
"""

from .rows import Writing

MOST_WASTED = 64
"""Wrong guesses keep their place in the cache. A reply wastes no more than this, or its length."""
LONGEST_GUESS = 15
_FIRST_GUESS = 3
_MATCH = 3


class Guesser:
    """For one reply. It guesses further while it is right."""

    def __init__(self) -> None:
        self._reach = _FIRST_GUESS
        self._wasted = 0

    def guess(self, row: Writing) -> list[int]:
        spare = min(MOST_WASTED, row.max_tokens) - self._wasted
        count = min(self._reach, LONGEST_GUESS, spare, row.max_tokens - len(row.ids) - 1)
        text = row.prompt.ids + row.ids
        for end in range(len(text) - 1, _MATCH - 1, -1):
            if text[end - _MATCH : end] == text[-_MATCH:]:
                # Past the end of the text, a loop repeats itself.
                return (text[end:] * count)[:count]
        return []

    def learn(self, guessed: int, right: int) -> None:
        self._wasted += guessed - right
        if guessed:
            self._reach = 2 * guessed + 1 if right == guessed else _FIRST_GUESS
