"""Which request parameters a served model takes, learnt from the ones that it rejects."""

import json
import logging
import re
from collections.abc import Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_openai.chat_models.base import BaseChatOpenAI

from ..core import Finish, Record
from ..core.reply_text import visible_text
from .remote_errors import GarbledReplyError, complaint_of, is_bad_parameter

THINKING_TOKENS = 4096
"""Added to the length limit of a reasoning model, whose hidden tokens count against it."""

_COMPLAINTS = {
    "logprobs": r"log_?prob",
    "response_format": r"response.?format|schema|structured.output|grammar|guided",
    "structured_outputs": r"structured.output|guided",
    "grammar": r"grammar",
    "temperature": r"temperature",
    "max_tokens": r"max_tokens",
    "max_completion_tokens": r"max_completion_tokens",
}
_SHAPES = {"response_format", "structured_outputs", "grammar"}
_SUSPECTS = (
    {"logprobs"},
    _SHAPES,
    {"logprobs", *_SHAPES},
    {"logprobs", *_SHAPES, "temperature", "max_tokens"},
)
"""What to leave out, in turn, when a server rejects a request without naming a parameter."""

_LENGTH_FIELDS = ("max_tokens", "max_output_tokens", "num_predict")
_FINISHES: dict[str, Finish] = {
    "length": "length",
    "max_tokens": "length",
    "content_filter": "refusal",
    "refusal": "refusal",
    "safety": "refusal",
}

logger = logging.getLogger(__name__)


class Wishes(Record):
    """What to ask of a server, as far as it goes along."""

    max_tokens: int
    json_schema: dict[str, Any] | None = None
    choices: Sequence[str] = ()
    """The only replies wanted."""
    logprobs: bool = False


class Dialect:
    """Asks one chat model, and remembers what it doesn't take. Threads may share it."""

    def __init__(self, chat: BaseChatModel) -> None:
        self._chat = chat
        self._rejected: set[str] = set()
        self._thinks = False

    def ask(self, question: HumanMessage, wishes: Wishes) -> AIMessage:
        thinks = self._thinks
        message = self._ask(question, wishes, thinks)
        if not thinks and finish_of(message) == "length" and not visible_text(message.text):
            # The whole limit went on hidden thoughts.
            self._thinks = True
            return self._ask(question, wishes, thinks=True)
        return message

    def _ask(self, question: HumanMessage, wishes: Wishes, thinks: bool) -> AIMessage:
        chat = self._chat
        limit = wishes.max_tokens + (THINKING_TOKENS if thinks else 0)
        if isinstance(chat, BaseChatOpenAI) and not chat.use_responses_api:
            return self._negotiate(chat, question, wishes, limit)
        # Other providers share no call parameters, but most have one of these fields.
        limits = {field: limit for field in _LENGTH_FIELDS if field in type(chat).model_fields}
        return (chat.model_copy(update=limits) if limits else chat).invoke([question])

    def _negotiate(
        self, chat: BaseChatOpenAI, question: HumanMessage, wishes: Wishes, limit: int
    ) -> AIMessage:
        rejected, suspected = self._rejected.copy(), set[str]()
        suspects = iter(_SUSPECTS)
        while True:
            body = _body(chat, wishes, limit, rejected | suspected)
            try:
                message = _invoke(chat, question, body)
            except Exception as error:
                if not is_bad_parameter(error):
                    raise
                if named := _named_in(complaint_of(error), body):
                    rejected |= named
                    continue
                sent = _body(chat, wishes, limit, rejected).keys()
                untried = (s & sent for s in suspects if s & sent and s & sent != suspected)
                if not (suspected := next(untried, set[str]())):
                    raise
            else:
                # Only a success shows that these parameters were the trouble.
                if learnt := (rejected | suspected) - self._rejected:
                    logger.info("%s takes no %s", chat.model_name, ", ".join(sorted(learnt)))
                    self._rejected.update(learnt)
                return message


def finish_of(message: AIMessage) -> Finish:
    if message.additional_kwargs.get("refusal"):
        return "refusal"
    keys = ("normalized_finish_reason", "finish_reason", "stop_reason", "done_reason")
    reasons = (str(message.response_metadata.get(key)).lower() for key in keys)
    return _FINISHES.get(next(filter(_FINISHES.__contains__, reasons), ""), "stop")


def _named_in(complaint: str, body: dict[str, Any]) -> set[str]:
    return {
        name
        for name, pattern in _COMPLAINTS.items()
        if name in body and re.search(pattern, complaint, re.IGNORECASE)
    }


def _body(chat: BaseChatOpenAI, wishes: Wishes, limit: int, without: set[str]) -> dict[str, Any]:
    body: dict[str, Any] = {}
    # The older name comes first: Ollama ignores the newer one, and reasoning models say so.
    if "max_tokens" not in without:
        body["max_tokens"] = limit
    elif "max_completion_tokens" not in without:
        body["max_completion_tokens"] = wishes.max_tokens + THINKING_TOKENS
    if "temperature" not in without and chat.temperature is None:
        body["temperature"] = 0
    if "logprobs" not in without and wishes.logprobs:
        body |= {"logprobs": True, "top_logprobs": 20}
    if "response_format" not in without and (schema := wishes.json_schema):
        strict = schema.get("additionalProperties") is False and set(
            schema.get("required", ())
        ) == set(schema.get("properties", ()))
        body["response_format"] = {
            "type": "json_schema",
            "json_schema": {"name": "answer", "schema": schema, "strict": strict},
        }
    if wishes.choices:
        # Some chat templates put a space before the answer, and it is part of the first token.
        texts = [space + choice for choice in wishes.choices for space in ("", " ")]
        rule = " | ".join(json.dumps(text, ensure_ascii=False) for text in texts)
        # vLLM reads the first and llama.cpp the second. Each ignores the other's.
        shapes = {"structured_outputs": {"choice": texts}, "grammar": f"root ::= {rule}"}
        body |= {name: shape for name, shape in shapes.items() if name not in without}
    return body


def _invoke(chat: BaseChatOpenAI, question: HumanMessage, body: dict[str, Any]) -> AIMessage:
    if chat.max_tokens is not None:
        chat = chat.model_copy(update={"max_tokens": None})
    try:
        # As named arguments, `max_tokens` would be renamed, and with `response_format` the SDK
        # would raise on a cut-off reply, and lose its text.
        message = chat.invoke(
            [question], stream=False, extra_body={**body, **(chat.extra_body or {})}
        )
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        # LangChain has no error of its own for a body that is not a chat completion.
        raise GarbledReplyError(str(error)) from error
    if not isinstance(message, AIMessage):
        raise GarbledReplyError("its message is not the assistant's")
    limit = body.get("max_tokens") or body.get("max_completion_tokens")
    if message.usage_metadata and message.usage_metadata["output_tokens"] == limit:
        # Some servers report every ending as "stop".
        message.response_metadata["finish_reason"] = "length"
    return message
