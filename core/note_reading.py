"""What a free-text note answers to a question. A wrong reading is worse than none."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from .gates import Watched
from .phrase_reading import ECHO, Polarity, findings, is_denied, phrase_pattern, statements
from .question import Question

ONE_WAY = "one_way"
"""A cue's group of this name marks a sign that settles the question only where it is present."""

_LONGEST_BARE = 200
_BARE_YES = re.compile(rf"(?:yes|y|yeah|yep|yup)(?: {ECHO})?|{ECHO}")
_BARE_NO = re.compile(rf"(?:no|n|nope|nah)(?: {ECHO} not| not at all)?|{ECHO} not|not at all")


class _Wording(NamedTuple):
    pattern: re.Pattern[str]
    answer: bool
    suggested: bool = False
    cue: bool = False


def read_answer(note: str, question: Question) -> bool | None:
    """Yes or no, or None where the note doesn't answer the question, hedges, or says both."""
    yes, no = question.if_yes, question.if_no
    wordings = _wordings(question.ask, (yes.note, yes.cues), (no.note, no.cues))
    patterns = [wording.pattern for wording in wordings]
    answers: set[bool] = set()
    as_suggested = False
    said = _distinct_statements(note)
    for statement in said:
        for index, finding in findings(patterns, statement):
            if finding.polarity in (Polarity.DOUBTED, Polarity.SUPPOSED):
                return None
            if finding.polarity == Polarity.AFFIRMED:
                answers.add(wordings[index].answer)
                as_suggested |= wordings[index].suggested
            elif finding.polarity == Polarity.NEGATED and not _is_one_way(finding.match):
                answers.add(not wordings[index].answer)
            if len(answers) > 1:
                return None
    if not answers:
        return None
    answer = answers.pop()
    unless = () if as_suggested else (yes if answer else no).unless
    own = [wording.pattern for wording in wordings if not wording.cue]
    # One at a time, since a negated match of one pattern must not hide another's.
    voided = any(_mentions(said, [_whole_words(one)], outside=own) for one in unless)
    return None if voided else answer


def suggests(note: str, watched: Watched) -> bool:
    """Whether the note has the category's name, a spelling or a cue, and doesn't plainly negate it.

    Hedged, past and aside mentions count: a needless review costs less than a missed one.
    """
    names = sorted((watched.name, *watched.spellings), key=len, reverse=True)
    patterns = [*map(phrase_pattern, names), *map(_whole_words, watched.cues)]
    return _mentions(_distinct_statements(note), patterns)


def bare_answer(note: str) -> bool | None:
    """Yes or no, where the note says nothing else."""
    if len(note := note.strip()) > _LONGEST_BARE or "?" in note:
        return None
    words = re.sub(r"[\s,.!;\"'-]+", " ", " ".join(statements(note))).strip()
    words = re.sub(r"^(?:a|answer): ", "", words)
    if _BARE_YES.fullmatch(words):
        return True
    return False if _BARE_NO.fullmatch(words) else None


def _distinct_statements(note: str) -> list[str]:
    return list(dict.fromkeys(statements(note)))


def _mentions(
    said: Sequence[str],
    patterns: Sequence[re.Pattern[str]],
    outside: Sequence[re.Pattern[str]] = (),
) -> bool:
    """Whether a pattern is found and not denied, away from what the patterns `outside` match."""
    return any(
        index >= len(outside) and not is_denied(statement, finding)
        for statement in said
        for index, finding in findings([*outside, *patterns], statement)
    )


def _is_one_way(match: re.Match[str]) -> bool:
    return match.groupdict().get(ONE_WAY) is not None


@lru_cache(maxsize=64)
def _wordings(
    ask: str, yes: tuple[str, tuple[str, ...]], no: tuple[str, tuple[str, ...]]
) -> tuple[_Wording, ...]:
    """Whole sentences come first, so that no cue is read inside them, and the longest first."""
    notes = sorted([(yes[0], True), (no[0], False)], key=lambda one: -len(one[0]))
    wordings = [
        _Wording(phrase_pattern(text.rstrip(".")), answer, suggested=True) for text, answer in notes
    ]
    # Only a reply makes the question say anything.
    asked = phrase_pattern(ask.rstrip("?")).pattern + r"(?= ?[?:=-]| (?:a|answer):| (?:yes|no)\b)"
    cues = [
        _Wording(_whole_words(cue), answer, cue=True)
        for (_, listed), answer in ((no, False), (yes, True))
        for cue in listed
    ]
    return (_Wording(re.compile(asked), True), *wordings, *cues)


@lru_cache(maxsize=1024)
def _whole_words(cue: str) -> re.Pattern[str]:
    # Flags are valid only at the very start of a pattern.
    rest = re.sub(r"^(?:\(\?[a-z]+\))+", "", cue)
    flags = cue.removesuffix(rest)
    return re.compile(rf"{flags}(?<!\w)(?:{rest})(?!\w)", re.IGNORECASE)
