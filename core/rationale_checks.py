"""What is wrong with a rationale, as far as its text alone can show."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from .label import Label
from .label_claims import ANSWER_NOUNS, Stance, claims_in, last_denials, standing_claims
from .label_mentions import Vocabulary, vocabulary_of
from .measurements import measurements_in
from .phrase_reading import Polarity, findings, phrase_pattern, statements
from .reply_text import is_refusal, plain_prose, visible_text
from .task import Task

_FILLER = frozenset(
    re.findall(
        r"\w+",
        """a an the it its this that these there here is are was were be been being has have and but
        so as of to in on at by for with which also too very quite really still just little bit
        slightly somewhat appears appear seems looks s""",
    )
)
_ABOUT_THE_ANSWER = frozenset(
    re.findall(
        r"\w+",
        f"""{ANSWER_NOUNS} i we my you your would can could say think believe like likely most
        best clearly indeed yes because since therefore thus based according given provided from
        photo photograph picture image shown shows show showing depicts seen see visible observed
        patient case classified classify categorized consistent matches match fits meets indicates
        indicating suggests typical characterized defined definition guideline guidelines criteria
        features findings characteristics appearance means described description describe final
        correct conclusion assessment diagnosis rationale reasoning explanation brief what how""",
    )
)
_STUTTER = re.compile(r"\b(\w{3,30}(?<!er))(?:,| and) \1(?=[,.!]|$)")
_NOUN_AFTER_NAME = re.compile(r"(?: \w+){1,2}(?=[.!]?$|[,:])")
_NEARBY_SENTENCES = 12
_RECITED_RUN = 5


def rationale_faults(text: str, label: str, task: Task, given: str = "") -> list[str]:
    """Phrases that complete "The rationale …", or none where it holds.

    `given` is what the model was told about the case, whose measurements it may repeat.
    """
    text = visible_text(text)
    if is_refusal(text):
        return ["declines to describe the photo"]
    own = next((one for one in task.categories if one.name == label), None)
    if own is None:
        raise ValueError(f"{label!r} is no {task.label_noun} of {task.name}")
    vocabulary = vocabulary_of(tuple(map(_without_clipped_names, task.categories)))
    said = statements(text)
    faults = [
        _other_conclusion(text, label, task, vocabulary),
        _invented_measurement(text, given),
        "repeats itself" if _repeats(said) else None,
        _contradiction(said, own, vocabulary),
        None if _observes(said, own, task, vocabulary) else "observes nothing in the photo",
    ]
    return [fault for fault in faults if fault]


def _without_clipped_names(label: Label) -> Label:
    """The first words of a name may do as an answer, but in a description they are only words."""
    name = label.name.casefold()
    whole = (form for form in label.spellings if not name.startswith(f"{form.casefold()} "))
    return label.replace(spellings=tuple(whole))


def _other_conclusion(text: str, label: str, task: Task, vocabulary: Vocabulary) -> str | None:
    claims = [claim for claim in claims_in(plain_prose(text), vocabulary) if claim.names]
    standing = standing_claims(claims, Stance.POSSIBLE)
    support = max((c.stance for c in standing if c.names == {label}), default=Stance.DENIED)
    set_aside = {name for claim in claims if claim.stance <= Stance.ASIDE for name in claim.names}
    for claim in reversed(standing):
        names = claim.names
        if names == {label}:
            continue
        if len(names) > 1:
            counts = claim.stance >= min(support, Stance.ASSERTED) and (
                label in names or claim.stance > support
            )
        elif claim.stance == Stance.POSSIBLE:
            counts, names = claim is standing[-1] or support <= claim.stance, names | {label}
        else:
            merely_named = claim.stance <= support or names <= set_aside
            counts = claim.stance >= Stance.ASSERTED or not merely_named
        if counts:
            *others, last = (one.name for one in task.categories if one.name in names)
            return (
                f"hedges between {', '.join(others)} and {last}" if others else f"concludes {last}"
            )
    later = claims[last_denials(claims).get(label, len(claims)) :]
    if later and not any(c.names == {label} and c.stance >= Stance.ASSERTED for c in later):
        return f"denies {label}"
    return None


def _invented_measurement(text: str, given: str) -> str | None:
    if not (stated := list(measurements_in(text))):
        return None
    known = {amount for one in measurements_in(given) for amount in one.amounts}
    invented = next((one for one in stated if not one.amounts <= known), None)
    return f"states a measurement that nobody gave ({invented.text})" if invented else None


def _words_of(sentence: str) -> list[str]:
    return re.findall(r"\w+", sentence)


def _gist(sentence: str) -> tuple[str, ...]:
    return tuple(word for word in _words_of(sentence) if word not in _FILLER)


def _runs(words: Sequence[str], length: int) -> Iterator[tuple[str, ...]]:
    return (tuple(words[start : start + length]) for start in range(len(words) - length + 1))


def _repeats(said: list[str]) -> bool:
    return (
        any(map(_STUTTER.search, said))
        or _repeats_a_sentence(said)
        or _loops([word for sentence in said for word in _gist(sentence)])
    )


def _repeats_a_sentence(said: list[str]) -> bool:
    # A heading and a list's short entries recur without harm.
    whole = [one for one in said if len(_words_of(one)) > 2 and one.endswith((".", "!"))]
    gists = [_gist(sentence) for sentence in whole]
    # A sentence that only says the end of the one before it again adds nothing either.
    endings = [_gist(re.split(r" (?:and|but) (?=it\b)", sentence)[-1]) for sentence in whole]
    if len(set(gists)) < len(gists) or any(
        a == b for a, b in zip(endings, gists[1:], strict=False)
    ):
        return True
    frames = groupby(_words_of(sentence)[:-1] for sentence in whole)
    if any(len(list(alike)) >= 4 for _, alike in frames):
        return True
    long = [set(gist) for gist in gists if len(gist) >= 5]
    return any(
        len(one & other) >= 0.8 * len(one | other)
        for index, one in enumerate(long)
        for other in long[max(0, index - _NEARBY_SENTENCES) : index]
    )


def _loops(words: list[str]) -> bool:
    for period in range(1, 9):
        # A heading's word or two may well open the sentence below it.
        needed = period * (2 if period < 4 else 1)
        echoes = groupby(a == b for a, b in zip(words, words[period:], strict=False))
        if any(same and len(list(run)) >= needed for same, run in echoes):
            return True
    return max(Counter(_runs(words, 10)).values(), default=0) > 1


def _contradiction(said: list[str], label: Label, vocabulary: Vocabulary) -> str | None:
    patterns = [phrase_pattern(phrase) for phrase in label.contradictions]
    for sentence in dict.fromkeys(said):
        # Beside another label, the phrase most likely says what that one would look like.
        if any(label.name not in mention.names for mention in vocabulary.mentions(sentence)):
            continue
        for _, finding in findings(patterns, sentence):
            if finding.polarity in (Polarity.AFFIRMED, Polarity.SUPPOSED):
                quoted = sentence[finding.start : finding.end]
                return f'says "{quoted}", which doesn\'t fit {label.name}'
    return None


def _observes(said: list[str], label: Label, task: Task, vocabulary: Vocabulary) -> bool:
    """Whether anything is left beside the labels, the prompt's words and recited passages."""

    def gist(texts: Sequence[str]) -> list[str]:
        return [word for one in texts for word in _gist(_without_labels(one, vocabulary))]

    words = gist(said)
    recited: set[int] = set()
    for passage in (label.definition, label.guideline, task.question):
        source = gist(statements(passage))
        length = min(_RECITED_RUN, len(source))
        known = set(_runs(source, length))
        for start, run in enumerate(_runs(words, length)):
            if run in known:
                recited.update(range(start, start + length))
    prompt = " ".join([task.persona, task.subject, task.label_noun, task.question, task.signs])
    empty = _ABOUT_THE_ANSWER | set(_words_of(plain_prose(prompt)))
    own = [word for at, word in enumerate(words) if at not in recited and word not in empty]
    # A word or two beside a recited passage only introduce it.
    return len(own) > (2 if len(recited) >= _RECITED_RUN else 0)


def _without_labels(sentence: str, vocabulary: Vocabulary) -> str:
    """The sentence without its labels, and the noun that one qualifies: `a size 2 shoe`."""
    kept, start = [], 0
    for mention in vocabulary.mentions(sentence):
        kept.append(sentence[start : mention.start])
        noun = _NOUN_AFTER_NAME.match(sentence, mention.end)
        start = noun.end() if noun and _FILLER.isdisjoint(noun[0].split()) else mention.end
    return " ".join([*kept, sentence[start:]])
