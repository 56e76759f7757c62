"""A language model on a server, reached through any LangChain chat model."""

import json
import time
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

from httpx2 import URL
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables.config import ContextThreadPoolExecutor
from pydantic import SecretStr

from ..core import Label, ModelError, SavedModel, SettingsError, UnsupportedError, Usage, digest_of
from ..core import tracing as tracing  # Importing it keeps photos away from LangSmith.
from ..core.label_reading import read_label
from ..core.reply_text import visible_text
from .openai_spec import OpenAISpec
from .protocol import Abilities, Reply, Request
from .remote_dialect import Dialect, Wishes, finish_of
from .remote_errors import explained, is_filtered
from .remote_message import message_of
from .remote_probabilities import label_probabilities

_REPLY_SETTINGS = {"temperature", "top_p", "seed", "model_kwargs", "extra_body", "reasoning_effort"}


class RemoteBackbone:
    """A `Backbone` that asks `chat`, or `tuned` when a request names an adapter.

    At most `concurrency` requests are in flight. `secrets` are blanked in error messages.
    """

    def __init__(
        self,
        chat: BaseChatModel,
        *,
        name: str | None = None,
        tuned: BaseChatModel | None = None,
        concurrency: int = 8,
        max_images: int | None = None,
        secrets: Sequence[str] = (),
        adapts_language_only: bool = False,
    ) -> None:
        if concurrency < 1:
            raise SettingsError(f"concurrency must be at least 1, not {concurrency}.")
        self.name = name or _model_name(chat)
        self.identity = digest_of(_description(chat), tuned and _description(tuned))
        self.abilities = Abilities(max_images=max_images, adapters=tuned is not None)
        self._adapts_language_only = adapts_language_only
        self._base = Dialect(chat)
        self._tuned = Dialect(tuned) if tuned else None
        self._secrets = (*secrets, *_secrets_of(chat), *(_secrets_of(tuned) if tuned else ()))
        self._pool = ContextThreadPoolExecutor(concurrency, thread_name_prefix="ftarm-remote")

    def __repr__(self) -> str:
        return f"RemoteBackbone({self.name!r})"

    def choose(self, request: Request, options: Sequence[Label]) -> Future[Reply]:
        return self._pool.submit(self._choose, request, tuple(options))

    def write(self, request: Request) -> Future[Reply]:
        wishes = Wishes(max_tokens=request.max_tokens, json_schema=request.json_schema)
        return self._pool.submit(lambda: self._ask(request, wishes)[0])

    def require_fit(self, model: SavedModel) -> None:
        """Refuse an adapter of which the server would apply only a part."""
        adapted: Any = model.manifest.recipe["adapt"]
        parts = [part for part in adapted if part != "language"]
        if parts and self._adapts_language_only:
            raise ModelError(
                f"The model in {model.folder} adapts the {' and '.join(parts)}, and llama.cpp "
                "adapts only the language model. Train one with `--recipe served`."
            )

    def _choose(self, request: Request, options: Sequence[Label]) -> Reply:
        names = [option.name for option in options]
        schema = {
            "type": "object",
            "properties": {"label": {"type": "string", "enum": names}},
            "required": ["label"],
            "additionalProperties": False,
        }
        wishes = Wishes(max_tokens=request.max_tokens, logprobs=True)
        # An adapter has learnt to answer with the bare label, and nothing about JSON.
        wishes = wishes.replace(
            **{"choices": names} if request.adapter else {"json_schema": schema}
        )
        reply, message = self._ask(request, wishes)
        option = read_label(reply.text, options, finish=reply.finish)
        logprobs = message.response_metadata.get("logprobs")
        return reply.replace(
            option=option,
            probabilities=label_probabilities(logprobs, option, names) if option else None,
        )

    def _ask(self, request: Request, wishes: Wishes) -> tuple[Reply, AIMessage]:
        dialect, question = self._dialect_for(request), message_of(request.prompt)
        start = time.perf_counter()
        try:
            message = dialect.ask(question, wishes)
        except Exception as error:
            if is_filtered(error):
                message = AIMessage("", response_metadata={"finish_reason": "content_filter"})
            elif known := explained(error, self.name, self._secrets):
                # The cause stays out of the traceback, since a server may echo the key in it.
                raise known from None
            else:
                raise
        tokens = message.usage_metadata
        usage = Usage(
            input_tokens=tokens["input_tokens"] if tokens else 0,
            output_tokens=tokens["output_tokens"] if tokens else 0,
            seconds=time.perf_counter() - start,
        )
        text = visible_text(message.additional_kwargs.get("refusal") or message.text)
        return Reply(text=text, finish=finish_of(message), usage=usage), message

    def _dialect_for(self, request: Request) -> Dialect:
        self.abilities.require_images(len(request.prompt.photos), self.name)
        if request.adapter is None:
            return self._base
        if self._tuned is None:
            raise UnsupportedError(
                f"{self.name} has no tuned model. Serve the adapter, and name it with "
                "`openai:MODEL@URL,tuned=SERVED_NAME`, or with `,lora=0` on llama.cpp."
            )
        return self._tuned


def openai_backbone(spec: str, concurrency: int = 8) -> RemoteBackbone:
    """The backbone for `MODEL[@URL][,SETTING=VALUE...]`, which follows `openai:` in its name."""
    server = OpenAISpec.parse(spec)
    return RemoteBackbone(
        server.chat(tuned=False),
        name=server.name,
        tuned=server.chat(tuned=True) if server.has_adapter else None,
        concurrency=server.concurrency or concurrency,
        max_images=server.images,
        secrets=server.secrets(),
        adapts_language_only=server.lora is not None,
    )


def _first_field(chat: BaseChatModel, *fields: str) -> str | None:
    values = (getattr(chat, field, None) for field in fields)
    return next((value for value in values if value and isinstance(value, str)), None)


def _model_name(chat: BaseChatModel) -> str:
    return _first_field(chat, "model_name", "model", "model_id") or type(chat).__name__


def _url_of(chat: BaseChatModel) -> URL:
    client_url = getattr(getattr(chat, "root_client", None), "base_url", None)
    return URL(client_url or _first_field(chat, "base_url", "anthropic_api_url") or "")


def _description(chat: BaseChatModel) -> list[Any]:
    url = _url_of(chat)
    settings = {field: getattr(chat, field, None) for field in _REPLY_SETTINGS}
    return [
        type(chat).__name__,
        _model_name(chat),
        [url.scheme, url.host, url.port, url.path.rstrip("/")],
        json.dumps(settings, sort_keys=True, default=repr),
    ]


def _secrets_of(chat: BaseChatModel) -> list[str]:
    keys = [value.get_secret_value() for _, value in chat if isinstance(value, SecretStr)]
    return [*keys, _url_of(chat).password]
