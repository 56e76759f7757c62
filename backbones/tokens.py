"""Prompts as token ids, with all of their text kept as text."""

import re
from collections.abc import Sequence
from typing import Any

from ..core import Prompt

# Pieces on either side of this mark are tokenised apart. Set inside the spelling of a special
# token, it makes that spelling ordinary text, and changes nothing else.
_BREAK = "\0"


class ChatTokens:
    """A model's chat template and tokenizer."""

    def __init__(self, processor: Any, end_ids: Sequence[int]) -> None:
        self._processor = processor
        self._tokenizer = processor.tokenizer
        self.end_ids = frozenset(end_ids or [self._tokenizer.eos_token_id])
        # Some tokenizers add runs of white space, which steer nothing.
        added = (token for token in self._tokenizer.get_added_vocab() if token.strip("▁ \t\r\n"))
        specials = "|".join(map(re.escape, added))
        self._special_start = re.compile(f"(?=(?:{specials}))(.)", re.DOTALL)

    def of_prompt(
        self, prompt: Prompt, placeholders: Sequence[str]
    ) -> tuple[list[int], list[int], list[int]]:
        """The user's turn and the start of the model's, with a placeholder for each photo.

        They come in three parts: what precedes the last photo, that photo, and the rest.
        """
        text = self._chat([self.turn("user", prompt)], add_generation_prompt=True)
        *befores, rest = text.split(self._processor.image_token)
        pieces = [piece for pair in zip(befores, placeholders, strict=True) for piece in pair]
        return self._ids("".join(pieces[:-1])), self._ids("".join(pieces[-1:])), self._ids(rest)

    def of_answer(self, answer: str) -> list[int]:
        """The tokens with which the model would give `answer`, up to the one that ends it."""
        question = self.turn("user", Prompt(parts=("?",)))
        opening = self._chat([question], add_generation_prompt=True)
        whole = self._chat([question, self.turn("assistant", Prompt(parts=(answer,)))])
        # Some templates open a new turn with more than they write for a past one.
        said = whole.removeprefix(opening).rstrip() if whole.startswith(opening) else answer
        # Some tokenizers spell a word differently at the start of a text.
        before, ids = self._ids(opening), self._ids(opening + said)
        ids = ids[len(before) :] if ids[: len(before)] == before else self._ids(said)
        # Some templates don't end a turn.
        ids.append(min(self.end_ids))
        return ids[: 1 + next(at for at, token in enumerate(ids) if token in self.end_ids)]

    def text(self, ids: Sequence[int]) -> str:
        return self._tokenizer.decode(ids, skip_special_tokens=True).strip()

    def turn(self, role: str, prompt: Prompt, mark: str = _BREAK) -> dict[str, Any]:
        """A message with an empty place for each photo, and `mark` inside each special token."""
        content: list[dict[str, str]] = []
        for part in prompt.parts:
            if not isinstance(part, str):
                content.append({"type": "image"})
            elif content and "text" in content[-1]:
                content[-1]["text"] += part
            else:
                content.append({"type": "text", "text": part})
        for item in content:
            if "text" in item:
                item["text"] = self._special_start.sub(rf"\1{mark}", item["text"])
        return {"role": role, "content": content}

    def _chat(self, turns: list[dict[str, Any]], **options: bool) -> str:
        return self._processor.apply_chat_template(turns, tokenize=False, **options)

    def _ids(self, text: str) -> list[int]:
        # The chat template has written the start token already.
        pieces = self._tokenizer(text.split(_BREAK), add_special_tokens=False, verbose=False)
        return [token for piece in pieces["input_ids"] for token in piece]
