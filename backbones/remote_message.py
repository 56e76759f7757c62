"""A prompt as a chat message."""

import base64
import re
from itertools import groupby
from typing import Any

from langchain_core.messages import HumanMessage

from ..core import Photo, Prompt
from ..core.reply_text import SPECIAL_TOKEN, THOUGHT_TAG

# A lookahead, so that a token inside another one is found too.
_TOKEN_START = re.compile(rf"(?={SPECIAL_TOKEN.pattern}|{THOUGHT_TAG.pattern}).", re.VERBOSE)


def defused(text: str) -> str:
    """Put a zero-width space into all that a server's tokenizer could take for a control token."""
    return _TOKEN_START.sub("\\g<0>\u200b", text)


def message_of(prompt: Prompt) -> HumanMessage:
    content: list[str | dict[str, Any]] = []
    for is_text, parts in groupby(prompt.parts, key=lambda part: isinstance(part, str)):
        if not is_text:
            content += [_image(part) for part in parts if isinstance(part, Photo)]
        elif text := "".join(map(str, parts)):
            content.append({"type": "text", "text": defused(text)})
    return HumanMessage(content)


def _image(photo: Photo) -> dict[str, Any]:
    url = f"data:image/jpeg;base64,{base64.b64encode(photo.jpeg).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}
