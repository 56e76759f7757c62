"""A server's failures, as errors that say what a user can do."""

import re
from collections.abc import Iterable

import openai
from langchain_core.exceptions import ContextOverflowError, ModelError

from ..core import BackboneError, FtarmError, PromptTooLongError, TransportError, UnsupportedError

_TOO_LONG = re.compile(
    r"context.(?:length|window|size)|maximum (?:model|sequence) length|max_model_len"
    r"|(?:prompt|input) (?:is )?too long|too many (?:input )?tokens|`inputs` tokens",
    re.IGNORECASE,
)
_TOO_MANY_IMAGES = re.compile(
    r"(?:at most|only(?: supports?)?|more than|up to|maximum of) (?:\d+|one|a single) image"
    r"|too many images|multiple images|multi-image|single image",
    re.IGNORECASE,
)
_FILTERED = re.compile(r"content_filter|content_policy_violation")
_ADVICE = {
    401: "rejected the key",
    403: "denied access",
    404: "was not found; check the model's name, and that the URL ends as the API's does (/v1)",
}
_MESSAGE_LENGTH = 500


class GarbledReplyError(Exception):
    """A server answered 200 with something other than a chat completion."""


def is_out_of_quota(body: str) -> bool:
    return "insufficient_quota" in body


def is_filtered(error: Exception) -> bool:
    """Whether the server's content filter turned the request away."""
    return _status(error) == 400 and bool(_FILTERED.search(_text(error)))


def complaint_of(error: Exception) -> str:
    """What a server says of a request, without any copy of the request."""
    text = f"{getattr(error, 'param', '')} {error}"
    return re.split(r"""['"]input['"]: ?\{""", text)[0]


def is_bad_parameter(error: Exception) -> bool:
    """Whether the same prompt might pass with other parameters."""
    causes = (_TOO_LONG, _TOO_MANY_IMAGES, _FILTERED)
    return (
        _status(error) in (400, 422)
        and not isinstance(error, ContextOverflowError)
        and not any(cause.search(_text(error)) for cause in causes)
    )


def explained(error: Exception, name: str, secrets: Iterable[str]) -> FtarmError | None:
    """Our error for a failure of the backbone `name`; None for any other exception."""
    if not (diagnosis := _diagnosis(error)):
        return None
    kind, what = diagnosis
    detail = _detail(error)
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        detail = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "***", detail)
    # OpenAI quotes both ends of a wrong key.
    detail = re.sub(r"\bsk-[\w*.-]+|data:image/\S+", "***", detail)
    return kind(f"{name} {what}: {' '.join(detail.split())[:_MESSAGE_LENGTH]}")


def _text(error: Exception) -> str:
    return f"{error} {getattr(error, 'code', '')} {getattr(error, 'type', '')}"


def _status(error: Exception) -> int | None:
    status = getattr(error, "status_code", None)
    return status if isinstance(status, int) else None


def _diagnosis(error: Exception) -> tuple[type[FtarmError], str] | None:
    status, text = _status(error), _text(error)
    answered = status is not None or isinstance(error, GarbledReplyError)
    if answered and is_out_of_quota(text):
        return BackboneError, "has no quota left"
    if answered and status != 429 and _TOO_MANY_IMAGES.search(text):
        return UnsupportedError, "doesn't take this many photos in one prompt"
    if isinstance(error, ContextOverflowError) or (
        answered and status != 429 and _TOO_LONG.search(text)
    ):
        return PromptTooLongError, "has no room for this prompt; shorten the note"
    if status is not None:
        if status in (408, 409, 429) or status >= 500:
            return TransportError, f"is busy or failing (HTTP {status})"
        return BackboneError, f"{_ADVICE.get(status, 'rejected the request')} (HTTP {status})"
    if isinstance(error, GarbledReplyError | openai.APIResponseValidationError):
        return TransportError, "sent a reply that is not a chat completion"
    if isinstance(error, openai.APITimeoutError | TimeoutError):
        return TransportError, "did not answer in time"
    if isinstance(error, openai.APIConnectionError | ConnectionError):
        return TransportError, "could not be reached"
    if isinstance(error, ModelError):
        return TransportError if error.is_retryable else BackboneError, "gave no reply"
    return None


def _detail(error: Exception) -> str:
    body = getattr(error, "body", None)
    if isinstance(body, dict) and (message := body.get("message") or body.get("detail")):
        return str(message)
    cause: BaseException = error
    while isinstance(cause, openai.APIConnectionError) and cause.__cause__:
        cause = cause.__cause__
    return str(cause) or type(cause).__name__
