"""The measurements that a text states, in a form that lets two wordings be compared."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .reply_text import plain_prose

_COUNTING = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
    " sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety hundred"
_VALUES = (
    {word: float(value) for value, word in enumerate(_COUNTING.split())}
    | {word: 10.0 * value for value, word in enumerate(_TENS.split(), 2)}
    | {"half": 0.5, "quarter": 0.25}
)
_INCH = ("mm", 25.4)
_UNITS = {
    r"mm|millimet(?:er|re)s?": ("mm", 1.0),
    r"cms?|centimet(?:er|re)s?": ("mm", 10.0),
    r'inch(?:es)?|in(?= (?:x|by|wide|long|deep|across)\b)|(?<=\d)(?:in|"(?= ?x| wide))': _INCH,
    r"%|per ?cent": ("%", 1.0),
    r"° ?[cf]?|degrees?(?: (?:celsius|fahrenheit|[cf]))?|celsius|fahrenheit": ("°", 1.0),
    r"ml|cc|millilit(?:er|re)s?": ("ml", 1.0),
}
_WORD = "|".join(sorted(_VALUES, key=len, reverse=True))
_NUMBER = (
    rf"(?:\d{{1,6}}(?:[.,/⁄]\d{{1,6}})?|\.\d{{1,6}}"
    rf"|(?:{_WORD})(?:[ -](?:{_WORD}))?(?: and a half)?\b|few|several|couple)"
)
_UNIT = "|".join(_UNITS)
_BY = r" ?(?:x|×|by) ?"
_MEASUREMENT = re.compile(
    rf"(?<![\w.])(?:(?P<numbers>{_NUMBER}(?:(?:{_BY}| ?(?:-|to|or) ?){_NUMBER}){{0,3}}"
    rf"|an?(?= (?:inch|centim|millim)))(?: of)?(?: an?)?(?: square| sq\.?)?[ -]?"
    rf"(?P<unit>{_UNIT})[23]?(?![a-wyz])"
    rf"|(?P<sides>\d[\d.]{{0,5}}(?: ?[x×] ?\d{{1,4}}(?:\.\d{{1,3}})?){{1,2}})"
    r"|(?:(?:size|width|diameter) of|as (?:big|large|small|wide) as|(?:bigger|larger|smaller) than)"
    r" an? (?!typical|normal|usual)(?:(?:small|large) )?(?P<like>[a-z]{1,20})"
    r"|(?!(?:small|medium|moderate|large|mid|good|normal|average|full|similar|\w{1,20}ly)\b)"
    r"(?P<sized>[a-z]{1,20})(?:-sized?| sized)\b)"
)


class Measurement(NamedTuple):
    text: str
    amounts: frozenset[tuple[float | str, str]]
    """Each value with its unit. Lengths are in millimetres; a vague value stays a word."""


def measurements_in(text: str) -> Iterator[Measurement]:
    for found in _MEASUREMENT.finditer(plain_prose(text)):
        if thing := found["like"] or found["sized"]:
            yield Measurement(found[0], frozenset([(thing, "size")]))
            continue
        unit, factor = _unit(found["unit"]) if found["unit"] else ("", 1.0)
        numbers = re.findall(_NUMBER, found["numbers"] or found["sides"]) or ["one"]
        yield Measurement(found[0], frozenset((_value(one, factor), unit) for one in numbers))


def _unit(written: str) -> tuple[str, float]:
    # The short forms of the inch match only in their context.
    return next((unit for form, unit in _UNITS.items() if re.fullmatch(form, written)), _INCH)


def _value(number: str, factor: float) -> float | str:
    if re.fullmatch(r"[\d.,]+", number):
        return round(float(number.replace(",", ".")) * factor, 3)
    total = sum(_VALUES.get(word, 0) for word in re.split("[ -]", number))
    return round(total * factor, 3) if total else number
