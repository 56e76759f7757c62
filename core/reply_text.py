"""A model's reply as a reader sees it: without hidden thoughts, special tokens or markup."""

import ast
import json
import re
import unicodedata
from collections.abc import Callable
from functools import partial
from typing import Any

from pydantic_core import from_json

SPECIAL_TOKEN = re.compile(
    r"""<[|｜][^\s<>]{1,60}>|<[^\s<>]{1,60}[|｜]>
    |<</?SYS>>
    |</?(?:s|bos|eos|pad|unk|mask|sep|cls|image|img|video|audio|unused\d+|loc\d{4}|seg\d{3})>
    |</?[A-Za-z][A-Za-z0-9]{0,20}(?:_[A-Za-z0-9]{1,20}){1,5}>|<global-img>|<__\w{1,20}__>
    |\[img-\d{1,3}\]
    |\[/?(?:INST|IMG|IMG_BREAK|IMG_END|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_CALLS|TOOL_RESULTS
        |TOOL_CONTENT|PREFIX|MIDDLE|SUFFIX|CLS|SEP|PAD|UNK|g?MASK)\]""",
    re.VERBOSE,
)
"""The shapes that tokenizers give to their control tokens."""

THOUGHT_TAG = re.compile(r"[<\[◁](/?)(?:think|thinking|thought)[>\]▷]", re.IGNORECASE)

_UNABLE = (
    r"(?:can ?not|can't|won't|will not|unable to|not able to|not (?:allowed|permitted) to"
    r"|not in a position to|not (?:comfortable|going to)|must not|shouldn't)"
)
_REFUSAL = re.compile(
    rf"""\b(?:i|we|i'm|sorry|apologies|unfortunately)\b,?(?:\ (?:am|are|really|just|but|simply))*
        \ {_UNABLE.replace(" ", "[ ]")}\ (?:be\ able\ to\ )?(?:\w+ly\ )?
        (?:help|assist|provid|giv|offer|do\b|comply|fulfil|answer|analy[sz]|assess|diagnos|interpret
          |evaluat|review|classif|identify\ (?:people|or)|process|comment|engage|discuss|continue
          |perform|make\ (?:a|any|medical)|support\ (?:that|this)\ request|\w+\ (?:medical|clinical)
          |(?:see|view|access|open)\ (?:the\ |this\ |any\ |an?\ )?(?:image|photo|picture)s?\b
          |respond|critique|proceed)
    |^unable\ to\ (?:help|assist|assess|analy[sz]e|process|provide|comply|evaluate|review)
    |\bi\ (?:must|have\ to|will\ have\ to)\ (?:respectfully\ )?(?:decline|refuse)
    |\bi\ (?:do\ not|don't)\ (?:have\ the\ (?:ability|capability)|feel\ comfortable
        |(?:provide|give|offer)\ medical|see\ an(?:y)?\ (?:image|photo|picture))
    |\b(?:against|violates?)\ (?:my|our|the)\ (?:\w+\ )?(?:polic|guidelines)""",
    re.VERBOSE,
)
_COURTESY = re.compile(r"\b(?:sorry|apolog|thank|understand|appreciate|i'm|i am|as an?\b)")
_GOES_ON = re.compile(
    r"\b(?:but|however|that said),? (?:the|this|it (?:appears|looks|seems|may)|based|from|visually"
    r"|there|i (?:can )?(?:see|describe|agree|think|would say))\b"
)
_OPENING = 400
_PUNCTUATION = str.maketrans(
    dict.fromkeys("‐‑‒–−", "-")
    | {"—": " - ", "’": "'", "‘": "'", "“": '"', "”": '"', "。": ". ", "→": " -> ", "_": " "}
    | dict.fromkeys("*`$\u200b\ufeff\ufe0f\r", "")
)
_SENTENCE = re.compile(r"(?:[^\n.!?]|(?<=\bvs)\.|[.!?](?=[^\s]))+[.!?]?")


def visible_text(text: str) -> str:
    """The reply without its thoughts and special tokens. A thought never closed runs to the end."""
    kept: list[str] = []
    start, thinking = 0, False
    for tag in THOUGHT_TAG.finditer(text):
        if not thinking:
            # Some chat templates write the opening tag themselves, so a reply has only the other.
            kept = [] if tag[1] else [*kept, text[start : tag.start()]]
        start, thinking = tag.end(), not tag[1]
    if not thinking:
        kept.append(text[start:])
    return SPECIAL_TOKEN.sub("", "".join(kept)).strip()


def is_refusal(text: str) -> bool:
    """Whether the reply declines the request. A disclaimer before an answer is no refusal."""
    opening = plain_prose(visible_text(text)[:_OPENING])
    if not (found := _REFUSAL.search(opening)):
        return False
    earlier = sentences(opening[: found.end()])[:-1]
    return all(map(_COURTESY.search, earlier)) and not _GOES_ON.search(opening, found.end())


def plain_prose(text: str) -> str:
    """Lower-case text without Markdown, with ASCII numerals, dashes and quotes."""
    text = unicodedata.normalize("NFKC", text).translate(_PUNCTUATION).casefold()
    text = re.sub(r"(?:\bis:? )?\\boxed\s?\{|<(?:answer|label)>", " answer: ", text)
    text = re.sub(
        r"\\(?:text\w{0,2}|math\w{2})\b|\\[()\[\]]|[{}\\]|</\w+>|<(?:b|i|p|br)>", " ", text
    )
    lines = (" ".join(line.split()) for line in text.split("\n"))
    lines = (re.sub(r"^(?:[#>•|+] ?|- |\d{1,2}[.)] (?=\S))+", "", line) for line in lines)
    return "\n".join(filter(None, lines))


def sentences(prose: str) -> list[str]:
    return [sentence for found in _SENTENCE.findall(prose) if (sentence := found.strip())]


def json_fields(text: str) -> dict[str, Any]:
    """The fields of the reply's JSON object, nested ones included, under keys in plain prose.

    An object that breaks off gives the fields that it has, the last one perhaps in part.
    """
    opening = re.search(r"""\{\s*["'][^"'\n]{1,60}["']\s*:""", text)
    if not opening:
        return {}
    source = text[opening.start() :]
    parsers: tuple[Callable[[str], Any], ...] = (
        lambda source: json.JSONDecoder(strict=False).raw_decode(source)[0],
        lambda source: ast.literal_eval(source[: source.rfind("}") + 1]),
        partial(from_json, allow_partial="trailing-strings"),
    )
    for parse in parsers:
        try:
            return _flattened(parse(source))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return {}


def _flattened(value: Any) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, item in value.items() if isinstance(value, dict) else ():
        if isinstance(item, dict):
            fields = _flattened(item) | fields
        else:
            fields[plain_prose(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(key)))] = item
    return fields
