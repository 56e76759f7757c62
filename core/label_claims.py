"""What an English text says about each label that it names: is it the answer, and how firmly?"""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from .label_mentions import Mention, Vocabulary
from .reply_text import sentences

# Cues are sought only this near to a label, which keeps the time linear.
_REACH = 110


class Stance(IntEnum):
    """From the weakest support to the strongest."""

    DENIED = 0
    ASIDE = 1
    """Named as a condition, a question, a bound, or the past or future."""
    DESCRIBED = 2
    POSSIBLE = 3
    NAMED = 4
    ASSERTED = 5
    OPENING = 6
    """Alone, as the first sentence."""
    HEADED = 7
    FINAL = 8


class Claim(NamedTuple):
    """Several `names` are alternatives; none is an answer outside the labels."""

    names: frozenset[str]
    stance: Stance
    sentence: int
    concluding: bool = False


def wrapped_pattern(pattern: str) -> re.Pattern[str]:
    """Compile a pattern that is wrapped over lines; its other spaces count."""
    return re.compile(re.sub(r"\n\s*", "", pattern))


ANSWER_NOUNS = "answer|classification|label|class|prediction|verdict|decision|choice|output"
_TOPIC_NOUNS = "diagnosis|conclusion|assessment|result|impression|type|summary|response|match|fit"
_ARTICLE = r"(?:(?:an?|the|early|late|deep|shallow|true|typical|classic) ){0,2}[\"'(\[<]?$"
_GROW = "(?:progress|advanc|worsen|deteriorat|evolv|develop|turn|escalat|lead|deepen)"
_FILLER = rf"""(?:{_GROW}ed
    |an?|the|any|be|been|being|yet|quite|really|truly|just|merely|simply|at all|it|it's
    |this|that|is|as|to|of|for|with|like|in|so|fully|think|believe|say|call|consider\w*|appear\w*
    |seem\w*|look\w*|consistent|compatible|meet\w*|criteria|definition|qualif\w+|classif\w+|match\w*
    |fit\w*|indicat\w+|suggest\w*|support\w*|represent\w*|reach\w*|likely|typical|characteristic
    |evidence|signs?|features?|\w+ enough|agree|confirm|justify|warrant|considered|longer)"""
_DENIED_BEFORE = wrapped_pattern(
    rf"""(?:(?:\b(?:not|no|never|neither|nor|cannot|unlikely)|n't) (?:{_FILLER} ){{0,7}}
    |\b(?:rather than|instead of|as opposed to|inconsistent with|incompatible with|against
      |(?<!not )(?<!n't )(?<!not be )(?:rul\w+ out|exclud\w+|eliminat\w+)|disagree with
      |too \w+ (?:for|to be)|(?:mis|wrongly |incorrectly )\w+ as) |\bnon-){_ARTICLE}"""
)
_LACKING = wrapped_pattern(
    rf"""(?:(?<!with )(?<!and )(?<!but )\bno|(?<!that does )(?<!but )\bnot
    |(?<!that does)n't|\blacks?
    |\blacking|\bnone|\bnothing|\b(?:without|absence of) the) (?:(?!\b(?:so|and|but
    |thus)\b)[^,;:(])*
    \b(?:of|(?:seen|found|expected|present) in|(?:required|needed|expected) \w+|to \w+|that \w+s)
    [ ]{_ARTICLE}"""
)
_DENIED_AFTER = wrapped_pattern(
    r"""^[\"')]?(?: \([^()]*\))?(?:(?: (?!which|that|with|and|but|as|since|because
    |where)[a-z]+){0,2}?
    (?: (?:is|are|was|seems?|appears?|looks|would be|can be|has been))(?: \w+ly| also| therefore)?
    [ ](?:ruled out|excluded|unlikely|less likely|incorrect|wrong|inaccurate|inappropriate|too \w+
      |an? (?:over|under)\w+|not(?! (?:only|ruled|excluded|wrong|incorrect)))\b
    | (?:isn't|(?:does|do|would)(?: not|n't) (?:fit|apply|match|seem|appear|hold|be))\b
    | ?[-:?|(] ?(?:no(?=$|[,.;)]| -| \(| \|)|not (?:\w+ )?(?:applicable|likely
    |consistent|present|seen
      |this|met|a match|the case)|ruled out|excluded|unlikely|less likely|incorrect|does(?: not|n't)
      [ ](?:fit|apply|match)|[❌✗✘]))"""
)
_ASIDE_BEFORE = wrapped_pattern(
    rf"""\b(?:{_GROW}(?:e|es|s|ing|ion|ment)?(?: \w+){{0,4}} (?:to|into|towards?)
    |(?:can|may) (?:\w+ )?(?:look like|resemble)|(?:surrounding|adjacent|nearby)(?: \w+){{1,3}}
    |becom\w+|risk of|prevent\w*|avoid
    |at (?:least|most|minimum)|(?<!other )than|beyond|past|unlike|from|except|up to|before
    |compared (?:to|with)|in contrast (?:to|with)|(?:mistaken|confused) (?:for|with)|mimic\w*
    |(?:previous|initial|original|earlier|former|prior)\w*(?: [a-z]+){{0,4}}:?
    |e\.g\.,?|for example,?
    |(?:i|you) (?:first )?(?:said|thought|stated)(?: it \w+)?
    |(?:note|chart|draft|critic|reviewer|feedback|colleague) (?:s[at]|sugg|ment)\w+(?: it \w+)?
    |(?:that|which) would (?:\w+ ){{0,3}}\w+|(?:would|might) (?:expect|see) in
    |(?:cannot|can't|not) (?:\w+ly )?(?:rule out|exclude)
    |(?:let's|let me|to|first|next,?) (?:consider|check|examine)|options(?: are)?:?) {_ARTICLE}"""
)
_CONDITION = wrapped_pattern(
    r"""\b(?:if(?! (?:i had|forced|i must|pressed|i have to|i were to))|whether|unless|once|until
    |otherwise|at first(?: glance)?)\b(?!.*(?:;|\b(?:but|however|since|because)\b))"""
)
_ASIDE_AFTER = wrapped_pattern(
    r"""^[\"')]?(?:(?: [a-z]+){0,2}? (?:means|is defined|refers to|(?:only )?if|unless|at first
    |would (?:\w+ly )?(?:show|have|require|need|involve|present|expose|mean|imply
    |extend|include|not)
    |(?:cannot|can't) be (?:\w+ly )?(?:ruled out|excluded|confirmed))\b
    | or (?:higher|worse|above|deeper|greater|more|lower|un\w+able)\b|\+)"""
)
_DESCRIBED_AFTER = wrapped_pattern(
    r"""^(?: [a-z]+){0,2}? (?:\w+ly |often )?(?:involves?|requires?|needs?|presents?|shows?|has|have
    |includes?|extends?|exposes?|describes?|indicates?|features|(?:is|are) (?:\w+ly )?(?:characteri
    |marked|when|where|identified|described))"""
)
_POSSIBLE_BEFORE = wrapped_pattern(
    r"""\b(?:could|might|may|can|possibl[ey]|perhaps|maybe|alternative\w*|differential\w*|resembl\w+
    |considered|less likely|second)\b(?:(?!\b(?:classif|conclu|but|so\b))[^,;]){0,40}$"""
)
_CONTRASTED = wrapped_pattern(
    rf"""\bwhereas [^,;]*$|(?<!\bi )(?<!\bwe )\bwould (?:\w+ly )?
    (?:indicate|suggest|mean|warrant|point to|make (?:it|this)) {_ARTICLE}"""
)
_RUNNER_UP = re.compile(r"\b(?:alternat\w+|differential|second|other)(?: \w+){0,2}: $")
_POSSIBLE_AFTER = wrapped_pattern(
    r"^(?: [a-z]+){0,2}? (?:is|remains|are) (?:also |a )?(?:possib|plausib)"
)
_ASSERTED_BEFORE = wrapped_pattern(
    rf"""(?:\b(?:is|be|are|as|it's|that's|consistent with|compatible with|keeping with|looks? like
    |(?:indicat|suggest|support|represent|match|fit|confirm|depict|show|favou?r|resembl)\w*(?: of)?
    |(?:points?|pointing|correspond\w*|chang\w+|revis\w+|correct\w*|{_GROW}ed)(?: \w+){{0,5}} to
    |aligns? with
    |(?:typical|characteristic|hallmarks?|diagnostic) of|criteria (?:for|of)|definition of
    |(?:call|mak\w+|rate|consider) (?:it|this)|say|choose|select|pick|go with|towards?|assign
    |so|therefore|thus|hence|likely|probably|actually)[,:]?|->|=>)
    [ ](?:(?:\w+ly|most|more|best|indeed|still|now) ){{0,2}}{_ARTICLE}"""
)
_ASSERTED_AFTER = wrapped_pattern(
    r"""^[\"')]?(?:(?: [a-z]+){0,2}? (?:(?:is|seems|appears|would be|remains)(?: to be)?
    [ ](?:the |my |a )?
    (?:most |more )?(?:best|likely|correct|right|appropriate|accurate|answer
    |probable|closest|better)
    |(?:best |clearly )?(?:fits|matches|applies))\b
    |(?=[ :?(-]).{0,100}
    (?:[-:?(,.|] ?(?:yes\b|(?:this |which |it |best )?(?:match(?:es)?|fits)\b)|[✓✔✅]))"""
)
_CONCLUDING = wrapped_pattern(
    r"""\b(?:therefore|thus|hence|overall|in (?:conclusion|summary|short)|to (?:conclude|sum up)
    |based on|given (?:the|these|that|this)|actually|on (?:reflection|balance|closer)|correction
    |revis\w+|most (?:likely|consistent|appropriate|probable)|best)\b|^so\b|, so\b"""
)
_RETRACTING = re.compile(
    r"(?:but )?(?:wait|actually|correction|on (?:reflection|second thought))\b"
)
_ITEM_AFTER = re.compile(r"(?: [a-z]+){0,2}(?:$| ?[-:(=|])")
_PHRASE = re.compile(r"(?!yes\b)[^ :]+(?: [^ :]+){0,4}")
_ALONE_AFTER = re.compile(r"[\"')\]>]?(?: [a-z]+){0,3}(?: \([^()]*\))?[.!]?$")


def claims_in(prose: str, vocabulary: Vocabulary) -> list[Claim]:
    """Every claim of a text in `plain_prose`, in order."""
    cues = _TaskCues(vocabulary)
    claims: list[Claim] = []
    items: list[int] = []
    heading, retracted = "", False
    for number, sentence in enumerate(sentences(prose)):
        sentence = heading + sentence
        retracted = retracted or bool(_RETRACTING.match(sentence))
        concluding = bool(_CONCLUDING.search(sentence))
        mentions = list(vocabulary.mentions(sentence))
        for mention in mentions:
            stance = _stance(sentence, mention, cues, number)
            if retracted and stance >= Stance.ASSERTED:
                stance = Stance.FINAL
            listed = mention.start == 0 and _ITEM_AFTER.match(sentence, mention.end)
            if listed and stance in (Stance.NAMED, Stance.OPENING):
                items.append(len(claims))
            claims.append(Claim(mention.names, stance, number, concluding))
        claims.extend(_unspelt_claims(sentence, mentions, cues, number))
        alone = len(sentence) < _REACH and cues.bare_heading.fullmatch(sentence)
        heading = sentence.rstrip(":") + ": " if alone and not mentions else ""
    return _without_glossary(claims, items)


class _TaskCues:
    """The cues that depend on what the task calls a label."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        nouns = "|".join([ANSWER_NOUNS, *map(re.escape, vocabulary.nouns)])
        roots = "|".join(["classif", "determin", *(re.escape(n[:-1]) for n in vocabulary.nouns)])
        any_noun = rf"\b(?:{nouns}|{_TOPIC_NOUNS}|(?:{roots})\w?ing)"
        adverbs = r"(?:(?:\w+ly|most) ){0,2}"
        self.bare_heading = re.compile(rf"(?:[a-z']+ ){{0,3}}{any_noun}(?::| is:?)?")
        self.heading = re.compile(
            rf"{any_noun}\"?(?: ?[:=|]| -| is:?| would be) {adverbs}{_ARTICLE}"
        )
        self.final = re.compile(
            rf"\b(?:(?:final|revised|updated|corrected)(?: \w+)?? {any_noun}|conclusion:|final:)"
        )
        self.value = re.compile(
            rf"(?P<lead>^(?:\w+ ){{0,2}})?\b(?:{nouns})\"?"
            r"(?:(?P<colon> ?[:=]| -)|(?: of [a-z ]{1,40}?)?(?::| is:?| would be)) "
            r"(?P<value>[^,;(]{1,60}?)(?:[.!]?$|[,;]| \(| - )"
        )
        self.no_label = re.compile(
            rf"\b(?:(?:un|non-?)(?:{roots})\w{{0,4}}able|indeterminate|none of (?:the|these)\b"
            rf"|(?:cannot|can't|can not) be (?:\w+ly )?(?:{roots})\w{{0,3}}ed)\b"
        )


def _stance(sentence: str, mention: Mention, cues: _TaskCues, number: int) -> Stance:
    before = sentence[max(0, mention.start - _REACH) : mention.start]
    after = sentence[mention.end : mention.end + _REACH]
    if _DENIED_BEFORE.search(before) or _LACKING.search(before) or _DENIED_AFTER.match(after):
        return Stance.DENIED
    if _ASIDE_BEFORE.search(before) or _ASIDE_AFTER.match(after):
        return Stance.ASIDE
    if _CONDITION.search(before) or sentence.endswith("?"):
        return Stance.ASIDE
    asserted = _ASSERTED_BEFORE.search(before) or _ASSERTED_AFTER.match(after)
    described = _DESCRIBED_AFTER.match(after)
    opens_value = before in ("classification ", "answer ") or (
        mention.start == 0 and ":" in sentence[: mention.end]
    )
    if (cues.heading.search(before) or opens_value) and not _RUNNER_UP.search(before):
        return Stance.FINAL if cues.final.search(before) else Stance.HEADED
    if _CONTRASTED.search(before):
        return Stance.DESCRIBED
    if _POSSIBLE_BEFORE.search(before) or _POSSIBLE_AFTER.match(after):
        return Stance.POSSIBLE
    if asserted:
        return Stance.FINAL if cues.final.search(before) else Stance.ASSERTED
    if described or re.search(r"(?:^|\b(?:while|whereas) )in (?:an? )?$", before):
        return Stance.DESCRIBED
    if number == 0 and not before.strip("\"'([<") and _ALONE_AFTER.match(after):
        return Stance.OPENING
    return Stance.NAMED


def _unspelt_claims(
    sentence: str, mentions: list[Mention], cues: _TaskCues, number: int
) -> Iterator[Claim]:
    """Answers given by a bare code, and answers that are none of the labels."""
    for found in cues.no_label.finditer(sentence):
        stance = _stance(sentence, Mention(*found.span(), frozenset()), cues, number)
        if stance >= Stance.NAMED:
            yield Claim(frozenset(), max(stance, Stance.ASSERTED), number)
        elif stance == Stance.POSSIBLE:
            yield Claim(frozenset(), stance, number)
    if mentions:
        return
    if number == 0 and (name := cues.vocabulary.named(sentence)):
        yield Claim(frozenset([name]), Stance.OPENING, number)
    elif found := cues.value.search(sentence):
        name = cues.vocabulary.named(found["value"])
        final = cues.final.search(sentence)
        if name:
            stance = _stance(sentence, Mention(*found.span("value"), frozenset()), cues, number)
            yield Claim(frozenset([name]), stance, number)
        elif found["colon"] and found["lead"] is not None and _PHRASE.fullmatch(found["value"]):
            yield Claim(frozenset(), Stance.FINAL if final else Stance.OPENING, number)


def _without_glossary(claims: list[Claim], items: list[int]) -> list[Claim]:
    """Labels that head the items of a list are being defined, not chosen."""
    listed = [claims[index].names for index in items]
    if listed and claims[items[0]].stance == Stance.OPENING and listed[0] in listed[1:]:
        items = items[1:]
    if len(set(listed)) > 1:
        for index in items:
            claims[index] = claims[index]._replace(stance=Stance.DESCRIBED)
    return claims


def last_denials(claims: list[Claim]) -> dict[str, int]:
    """For each label that is denied, the place of the last claim that does so."""
    return {
        name: index
        for index, claim in enumerate(claims)
        if claim.stance == Stance.DENIED
        for name in claim.names
    }


def standing_claims(claims: list[Claim], least: Stance) -> list[Claim]:
    """Those of at least this stance that no later denial takes back."""
    denied = last_denials(claims)
    return [
        claim
        for index, claim in enumerate(claims)
        if claim.stance >= least
        and (
            claim.stance >= Stance.HEADED
            or len(claim.names) != 1
            or denied.get(min(claim.names), -1) < index
        )
    ]
