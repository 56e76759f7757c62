"""Whether an English text affirms a phrase, negates it, doubts it, or speaks of something else."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from .label_claims import wrapped_pattern
from .reply_text import plain_prose, sentences

# Context is sought only this near to a phrase, which keeps the time linear.
_REACH = 160


class Polarity(Enum):
    AFFIRMED = auto()
    SUPPOSED = auto()
    """Affirmed, but softly: `seems to be`."""
    NEGATED = auto()
    DOUBTED = auto()
    """Hedged, or so worded that it may be either."""
    ASIDE = auto()
    """Asked, or said of the past, of the future, or of something else."""


class Finding(NamedTuple):
    """One place where a statement has a phrase."""

    match: re.Match[str]
    """The phrase as its pattern saw it, which may be without the statement's adverbs."""
    start: int
    end: int
    polarity: Polarity


YES = r"(?:yes|y|yeah|yep|yup|true|positive|pos|\+ve|present)"
NO = r"(?:no|n|nope|nah|false|negative|neg|-ve|absent|none|nil|not at all)"
ECHO = r"(?:it|there|they|i) (?:is|are|was|does|do|did|can|has)"
"""The clause that may follow a yes or a no: `it does`."""

_SOFT = r"(?:seem\w*|appears? to|looks? like|likely|probabl[ey]|apparently|presum\w+)"
_ADVERB = r"(?:clearly|definitely|easily|directly|fully|completely|still|now|also|currently)"
_LINKING = (
    rf"(?:is|are|was|were|be|been|has|can|remains?|appears?|seems?|looks?|to|very|too|that|a|an|the"
    rf"|quite|really|overly|particularly|{_ADVERB})"
)
_SEEN = (
    r"(?:seen|visible|present|noted|observed|evident|apparent|found|detected|identified|felt"
    r"|appreciated|elicited|obvious|there|the case)"
)
_INSERTED = re.compile(rf" (?:not|never|no longer|{_ADVERB})\b")
_NEGATOR = wrapped_pattern(
    r"""\b(?:not(?! only)|never|no longer|no(?! ?[,;:.]| -)|neither|nor|none|nothing|nil|without
    |w/o|zero|(?<![\d.])0 ?(?:%|percent)|absen(?:t|ce of)|lack\w*|free (?:of|from)|den(?:y|ies|ied)
    |loss of|neg(?:ative)?|fail\w* to|rather than|instead of|non)(?!\w)-?"""
)
_DISTRIBUTING = re.compile(r"(?!not|never|no longer|non\b|fail)")
_TRANSPARENT = wrapped_pattern(
    rf"""(?: ?(?:{_LINKING}|{_SEEN}|any|evidence|signs?|indications?|areas?|of|for|\w+ly|it|yet
    |appear|seem|look|show|have|reveal|see|feel|able|contain|involve|dark|deep|longer)\b)* ?"""
)
_CLAUSE_END = re.compile(r";|\b(?:but|however|although|though|whereas|while|except|because)\b")
_PAUSE = re.compile(r",|\band\b| - |[()]")
_ALTERNATIVE = re.compile(r"\bn?or\b|/")
_LAST_ALTERNATIVE = re.compile(r".*(?:\bn?or\b|\w\w ?/)")
_LIST_GOES_ON = re.compile(r"(?:, [\w-]+(?: [\w-]+){0,2}){0,5},? n?or\b|/")
_VERB = re.compile(r"\b(?:is|are|was|were|has|have|does|can|it|there|remains?|shows?)\b")
_PREDICATE_END = re.compile(rf"\b(?:{_SEEN}|today) ?$")

_HEDGE = (
    r"(?:maybe|perhaps|possibl[ey]|unsure|uncertain|unclear|unknown|questionabl[ey]|doubt\w*"
    r"|unlikely|suspect\w*|equivocal|inconclusive|pending|tbc|tbd|n/a|y/n|yes/no|think|guess"
    r"|believe|partly|partially|barely|hardly|almost|nearly|sometimes|sluggish\w*|slow to"
    r"|(?:hard|difficult|impossible|unable) to|not (?:\w+ ){0,2}(?:sure|certain|clear|tell|say|know"
    r"|known|done|confirm\w*|check\w*|assess\w*|test\w*|examin\w+|determin\w+|tried|attempt\w*"
    r"|document\w*|record\w*|rul\w+ out|exclud\w+))"
)
_DOUBT_BEFORE = wrapped_pattern(
    rf"""\b(?:{_HEDGE}|may|might|could(?! not)|whether|query|r/o|rule out|suspicio\w+|concern\w*
    |thought|either)\b"""
)
_DOUBT_AFTER = wrapped_pattern(
    rf"""^(?:(?!\band\b)[^,;(])*?\b(?:{_HEDGE}|may|might|or not|vs|versus)\b|^ ?\(\?|^ \?
    |(?:[,(]|\bbut| -) ?(?:i (?:am )?)?(?:{_HEDGE}|{_SOFT})(?: though| so| tell| say)?\W*$"""
)
_SUPPOSING = re.compile(rf"\b{_SOFT}\b")
_PAST = (
    r"(?:previous(?:ly)?|formerly|initially|originally|earlier|yesterday|ago|used to|in the past"
    r"|last (?:week|month|year|time|visit|night|\w+day)|(?:on|at) admission|at first"
    r"|in (?:19|20)\d\d|on (?:mon|tues|wednes|thurs|fri|satur|sun)day|resolved|healed|removed)"
)
_ASIDE_BEFORE = wrapped_pattern(
    rf"""\b(?:{_PAST}|history|hx|h/o|prior|had|if|unless|until|once|when(?! \w+ed\b)|in case|will
    |would|should|must|please|(?<!high )risks?|risk (?:of|for)|prevent\w*|avoid\w*|expect\w*|ensure
    |goal|aim|unlike|becom(?:e|ing)|(?:lead|progress)(?:s|es|ing|ion)? to|needs? to|educat\w+
    |(?<!on )(?:check|monitor|watch|assess|observe|test|report)(?!:)|keep|maintain
    |(?:check|monitor|watch|assess|observ|test|look|inspect|examin|prob)\w* for)\b"""
)
_PRESENT = re.compile(r"\b(?:now|today|currently)\b")
_AROUND = r"(?:surround\w+|adjacent|nearby|neighbou?ring|elsewhere|otherwise|around|peri[- ]?\w+)"
_ELSEWHERE = wrapped_pattern(
    rf"""\b(?:{_AROUND}|other|opposite|rest of|remaining|bordered by
    |(?:husband|wife|mother|father|son|daughter) (?:has|had))\b"""
)
_OWN_CLAUSE = re.compile(r"(?: (?!is\b)[\w-]+)(?: is)?(?: [\w-]+)+?(?:,| and| with)")
_ASIDE_AFTER = wrapped_pattern(
    rf"""^(?:(?!\b(?:and|with|since|as)\b)[^,;])*?\b(?:{_PAST}|would|will|should|risk|before)\b
    |^(?: [\w-]+){{0,2}}? (?:elsewhere|otherwise|around|surround\w+|nearby|adjacent|enough|if
      |(?:on|at|in|over) (?:the |all )?(?:other|opposite|{_AROUND}))\b"""
)
_NEGATED_AFTER = wrapped_pattern(
    rf"""(?:(?:,|,? or|,? and|/) ?[\w-]+(?: [\w-]+)?){{0,4}}?(?:,? which)?(?: {_LINKING})*
    [ ](?:(?:not|never|no longer)(?: {_LINKING})* {_SEEN}|absent|lacking|gone|ruled out|excluded
      |(?:test )?(?:neg|negative|-ve))\b|-free\b| free\b| ?\(-\)"""
)
_UNKNOWN_NEGATION = re.compile(rf"(?: {_LINKING})* (?:not|never|no longer)\b")
_EXCUSE = re.compile(r"(?: \w+){0,3},? (?:due to|because|owing to|under|beneath|through)\b")
_REPLY = (
    rf"(?:(?P<yes>{YES}|{ECHO}(?! not))|(?P<no>{NO}|{ECHO} not|not {_SEEN}))"
    rf"(?: {ECHO}(?: not)?)?(?= ?[,.;!)]| - |$)"
)
_ANSWERED = re.compile(rf"\?+ ?(?:(?:a|ans|answer) ?[:.-] ?|[-:=>]+ ?)?{_REPLY}")
_FIELD = wrapped_pattern(
    rf"""(?:(?: or |/)[\w-]+){{0,3}}(?: {_SEEN})?(?: (?:when|on|at|in|to)(?: \w+){{1,2}})?
    (?P<other>,?(?: [\w-]+){{1,3}}?|,)??(?: ?[:=(|] ?| ?->? ?| a(?:nswer)?: | ){_REPLY}"""
)
_OPEN_FIELD = re.compile(rf"(?: {_SEEN})? ?[:=]")
_SHORTHAND = (
    (re.compile(r"\b(?:can'?t|cannot)\b"), "can not"),
    (re.compile(r"\bwon'?t\b"), "does not"),
    (re.compile(r"n't\b|(?:(?<=\bdoes)|(?<=\bis)|(?<=\bdo)|(?<=\bdid)|(?<=\bwas))nt\b"), " not"),
    (re.compile(r"(?:(?<=\bit)|(?<=\bthere)|(?<=\bthat)|(?<=\bhere))'s\b"), " is"),
    # A question mark before a word casts doubt on it, and ends no sentence.
    (re.compile(r"(?<![^\s(,])\?{1,3} ?(?=\w)(?!(?:yes|no|y|n)\b)"), "query "),
)


def statements(text: str) -> list[str]:
    """The sentences in plain prose, without contractions, and each question with its yes or no."""
    joined: list[str] = []
    last = ""
    for sentence in sentences(_spelt_out(text)):
        if last.endswith((":", "?")) and _ANSWERED.match(f"? {sentence}"):
            joined[-1] += f" {sentence}"
            last = ""
        else:
            joined.append(last := sentence)
    return joined


@lru_cache(maxsize=1024)
def phrase_pattern(phrase: str) -> re.Pattern[str]:
    """Matches the phrase with any linking words inside: `door open` in `the door is still open`.

    A closing comma or full stop must be there too, which tells `light.` from `light blue`.
    """
    phrase = _spelt_out(phrase)
    words = re.findall(r"\w+", phrase)
    closing = {",": "(?=,)", ".": r"(?=[.!;]|$)"}.get(phrase[-1:], "")
    gap = rf"(?: {_LINKING}){{0,4}}(?:[ /-]|, )"
    return re.compile(rf"\b{gap.join(words)}\b{closing}" if words else "(?!)")


def findings(patterns: Sequence[re.Pattern[str]], statement: str) -> Iterator[tuple[int, Finding]]:
    """Each pattern's index and findings. Where two overlap, the earlier pattern's counts."""
    # A pattern need not foresee the `not` in `is not open`, so it is tried without such words too.
    pieces, inserted = _INSERTED.split(statement), _INSERTED.findall(statement)
    bare = "".join(pieces)
    cuts = list(accumulate(map(len, pieces[:-1])))
    shifts = [0, *accumulate(map(len, inserted))]
    taken = bytearray(len(statement))
    for index, pattern in enumerate(patterns):
        places: list[tuple[re.Match[str], int, int, str]] = []
        for match in pattern.finditer(bare) if inserted else ():
            first, last = bisect_right(cuts, match.start()), bisect_left(cuts, match.end())
            if first < last:
                span = match.start() + shifts[first], match.end() + shifts[last]
                places.append((match, *span, "".join(inserted[first:last])))
        places.extend((match, *match.span(), "") for match in pattern.finditer(statement))
        for match, start, end, inside in places:
            if start < end and not any(taken[start:end]):
                taken[start:end] = b"\1" * (end - start)
                yield index, Finding(match, start, end, _polarity(statement, start, end, inside))


def is_denied(statement: str, finding: Finding) -> bool:
    """Whether the phrase is negated beyond doubt, for a caller that must not overlook a mention."""
    before = _clause_before(statement, finding.start)
    phrase = statement[finding.start : finding.end]
    after = statement[finding.end : finding.end + _REACH]
    follows_negator = _negated_before(before, phrase, after)
    if finding.polarity == Polarity.ASIDE:
        # An earlier aside takes nothing from a negation: `history of leaks, no rust`.
        if not follows_negator or "?" in after or _ASIDE_AFTER.search(after):
            return False
    elif finding.polarity != Polarity.NEGATED:
        return False
    return not follows_negator or _is_item_of_negation(before, after)


def _is_item_of_negation(before: str, after: str) -> bool:
    """True of `rust` in `no dents or rust`, and not in `no dents or holes beside the rust`."""
    *_, negator = _NEGATOR.finditer(before)
    gap = before[negator.end() :]
    # A comma may start a new remark, as in `no dents, red/brown rust`, unless `or` ends a list.
    if _PAUSE.search(gap):
        rest = _LIST_GOES_ON.match(after)
        closed = re.search(r"\bn?or\b", gap + (rest[0] if rest else ""))
        if not closed or not _DISTRIBUTING.match(negator[0]):
            return False
    item = _PAUSE.split(gap)[-1]
    earlier = _LAST_ALTERNATIVE.match(item)
    return bool(_TRANSPARENT.fullmatch(item, earlier.end() if earlier else 0))


def _clause_before(statement: str, start: int) -> str:
    return _CLAUSE_END.split(statement[max(0, start - _REACH) : start])[-1]


def _spelt_out(text: str) -> str:
    prose = plain_prose(text)
    for short, full in _SHORTHAND:
        prose = short.sub(full, prose)
    return prose


def _polarity(statement: str, start: int, end: int, inside: str) -> Polarity:
    before = _clause_before(statement, start)
    phrase, after = statement[start:end], statement[end : end + _REACH]
    if _DOUBT_BEFORE.search(before) or _DOUBT_AFTER.search(after):
        return Polarity.DOUBTED
    if _is_aside(before, phrase, after):
        return Polarity.ASIDE
    before = re.split(r"\? ", before)[-1]
    negations = [_negated_before(before, phrase, after), bool(_NEGATOR.search(inside))]
    asked = after.find("?")
    if asked >= 0 or statement.endswith("?"):
        reply = _ANSWERED.match(after, asked) if asked >= 0 else None
        if not reply:
            return Polarity.ASIDE
        # People answer a negative question with either word.
        negations.append(bool(reply["no"]) if negations == [False, False] else None)
    else:
        negations.append(_negated_after(after))
    if None in negations or negations.count(True) > 1:
        return Polarity.DOUBTED
    supposed = _SUPPOSING.search(before + phrase)
    if any(negations):
        # What can't be seen for some reason may still be there.
        return Polarity.DOUBTED if supposed or _EXCUSE.match(after) else Polarity.NEGATED
    return Polarity.SUPPOSED if supposed else Polarity.AFFIRMED


def _is_aside(before: str, phrase: str, after: str) -> bool:
    if _ASIDE_BEFORE.search(_PRESENT.split(before)[-1]) or _ASIDE_AFTER.search(after):
        return True
    # A lone word after a comma still describes the last subject; a longer phrase brings its own.
    return any(
        " " not in phrase or not _OWN_CLAUSE.match(before, other.end())
        for other in _ELSEWHERE.finditer(before)
    )


def _negated_before(before: str, phrase: str, after: str) -> bool | None:
    """Whether the last negation reaches the phrase, or None where that can be read both ways."""
    *_, negator = None, *_NEGATOR.finditer(before)
    if not negator:
        return False
    gap = before[negator.end() :]
    if _TRANSPARENT.fullmatch(gap) and (negator[0].rstrip("-") != "non" or not gap.strip()):
        earlier = before[: negator.start()]
        *_, outer = None, *_NEGATOR.finditer(earlier)
        return None if outer and _TRANSPARENT.fullmatch(earlier, outer.end()) else True
    if negator[0].rstrip("-") == "non":
        return False
    first, *later = _PAUSE.split(gap)
    if any(map(_VERB.search, later)):
        return False
    if _ALTERNATIVE.search(later[-1] if later else first):
        return True
    if not later:
        return None
    if _PREDICATE_END.search(first) or " - " in gap:
        return False
    if _LIST_GOES_ON.match(after):
        return True
    if _VERB.search(phrase) or not _DISTRIBUTING.match(negator[0]):
        return False
    return None


def _negated_after(after: str) -> bool | None:
    after = _CLAUSE_END.split(after)[0].rstrip()
    if _NEGATED_AFTER.match(after):
        # The negation may be another item's: `door open and key not seen`.
        another = after.startswith((",", " and ")) and not after.startswith(", which")
        return None if another and not _LIST_GOES_ON.match(after) else True
    if field := _FIELD.match(after):
        return None if field["other"] and field["no"] else bool(field["no"])
    return None if _OPEN_FIELD.match(after) or _UNKNOWN_NEGATION.match(after) else False
