"""`MODEL[@URL][,SETTING=VALUE...]`: a model on OpenAI or on a compatible server."""

import base64
import os
import re
from collections.abc import Callable
from typing import Self

import openai
from httpx2 import URL, InvalidURL, Request, Response
from langchain_openai import ChatOpenAI
from pydantic import Field, NonNegativeInt, PositiveInt, SecretStr

from ..core import BackboneError, Record, SettingsError
from .remote_errors import is_out_of_quota

OPENAI_URL = "https://api.openai.com/v1"

_SETTINGS = ("key", "tuned", "lora", "concurrency", "timeout", "images", "retries")
_FORM = f"Write openai:MODEL or openai:MODEL@URL, then any of ,{'= ,'.join(_SETTINGS)}="


class OpenAISpec(Record):
    """A served model, and how to reach it."""

    model: str
    url: SecretStr | None = None
    """The backbone's own URL, which may hold a password."""
    key: str | None = Field(default=None, pattern=r"^[A-Za-z_]\w*$", repr=False)
    """The name of the environment variable that holds the key."""
    tuned: str | None = Field(default=None, min_length=1)
    lora: NonNegativeInt | None = None
    """The number of an adapter that llama.cpp has loaded."""
    concurrency: PositiveInt | None = None
    timeout: float = Field(default=120, gt=0, allow_inf_nan=False)
    images: PositiveInt | None = None
    retries: int = Field(default=2, ge=0)

    @classmethod
    def parse(cls, spec: str) -> Self:
        """Read a spec. Errors quote none of it, since it may hold a secret."""
        address, *pairs = re.split(r",\s*(?=\w+=)", spec.strip())
        model, *url = re.split(r"@(?=[A-Za-z]+://)", address, maxsplit=1)
        if not model or "://" in model or "," in model:
            raise SettingsError(f"The backbone names no model, or a setting has no value. {_FORM}")
        if re.search(r"@(?:$|localhost\b|[\w.-]+:\d+(?:/|$)|[\w-]+(?:\.[\w-]+)+/)", model):
            raise SettingsError("The backbone's URL must start with http:// or https://.")
        settings: dict[str, str] = {}
        for pair in pairs:
            setting, _, value = pair.partition("=")
            if setting not in _SETTINGS or setting in settings:
                raise SettingsError(f"openai:{model}: `{setting}` is unknown or repeated. {_FORM}")
            settings[setting] = value
        if not re.fullmatch(r"[A-Za-z_]\w*", settings.get("key", "unset")):
            raise SettingsError(
                f"openai:{model}: `key` takes the name of an environment variable, not the key."
            )
        if {"tuned", "lora"} <= settings.keys():
            raise SettingsError(
                f"openai:{model}: give `tuned` (vLLM) or `lora` (llama.cpp), not both."
            )
        fields = {"model": model, "url": url[0] if url else None, **settings}
        return cls.checked(fields, f"openai:{model}")

    @property
    def name(self) -> str:
        host = f"@{self._endpoint().netloc.decode()}" if self.url else ""
        return f"openai:{self.model}{host}"

    def secrets(self) -> list[str]:
        url = self._endpoint()
        credentials = (self._authorization() or "").partition(" ")[2]
        return [credentials, url.password or url.username, *url.params.values()]

    @property
    def has_adapter(self) -> bool:
        return self.tuned is not None or self.lora is not None

    def chat(self, tuned: bool) -> ChatOpenAI:
        """A client for the tuned or the base role on this server. Making one contacts nobody."""
        # llama.cpp applies the adapters that it has loaded unless it is told not to.
        scaled = None if self.lora is None else {"lora": [{"id": self.lora, "scale": int(tuned)}]}
        url, authorization = self._endpoint(), self._authorization()

        def address(request: Request) -> None:
            # The SDK adds organisation, project and custom headers from the environment, and has
            # no switch against that.
            if self.url:
                _keep_plain_headers(request)
            request.headers.pop("authorization", None)
            if authorization:
                request.headers["authorization"] = authorization
            request.url = request.url.copy_merge_params(url.params)

        return ChatOpenAI(
            model=self.tuned if tuned and self.tuned else self.model,
            extra_body=scaled,
            base_url=str(url.copy_with(userinfo=b"", query=None)),
            api_key=self._key_check(),
            timeout=self.timeout,
            max_retries=self.retries,
            temperature=None,
            use_responses_api=False,
            openai_proxy=None,
            http_socket_options=(),
            http_client=openai.DefaultHttpxClient(
                # A redirect would take the photo and the key to a server that nobody named.
                follow_redirects=False,
                proxy=None if self.url else os.environ.get("OPENAI_PROXY") or None,
                event_hooks={"request": [address], "response": [_forbid_futile_retry]},
            ),
        )

    def _endpoint(self) -> URL:
        source = "its URL" if self.url else "OPENAI_BASE_URL"
        given = self.url.get_secret_value() if self.url else os.environ.get("OPENAI_BASE_URL")
        try:
            url = URL(given or OPENAI_URL)
        except InvalidURL:
            url = URL()
        if url.scheme not in ("http", "https") or not url.host or "," in url.path:
            raise SettingsError(f"openai:{self.model}: {source} is not a valid http(s) URL.")
        return url

    def _key_variable(self) -> str | None:
        return self.key or (None if self.url else "OPENAI_API_KEY")

    def _key_value(self) -> str:
        return os.environ.get(self._key_variable() or "", "").strip()

    def _authorization(self) -> str | None:
        url = self._endpoint()
        if key := self._key_value():
            return f"Bearer {key}"
        if url.userinfo:
            return f"Basic {base64.b64encode(f'{url.username}:{url.password}'.encode()).decode()}"
        return None

    def _key_check(self) -> Callable[[], str]:
        """The SDK calls this before each request, so a dry run needs no key."""
        key, variable = self._key_value(), self._key_variable()
        needed = self.key or self._endpoint().netloc == URL(OPENAI_URL).netloc
        # A name in mixed case may well be a key, pasted in by mistake.
        shown = variable if variable and variable.isupper() else "the variable that `key=` names"
        fault = None
        if needed and not key:
            fault = f"{self.name} needs a key: set {shown}."
        elif not (key.isascii() and key.isprintable()):
            fault = f"{self.name}: {shown} holds characters that no key has."

        def check() -> str:
            if fault:
                raise BackboneError(fault)
            return "set-on-each-request"

        return check


def _keep_plain_headers(request: Request) -> None:
    # The SDK reads this one back, to know what to return.
    raw = request.headers.get("x-stainless-raw-response", "false")
    request.headers.clear()
    request.headers.update(
        {
            "host": request.url.netloc.decode(),
            "accept": "application/json",
            "content-type": "application/json",
            "content-length": str(len(request.read())),
            "user-agent": "ftarm",
            "x-stainless-raw-response": raw,
        }
    )


def _forbid_futile_retry(response: Response) -> None:
    if response.status_code == 429 and is_out_of_quota(response.read().decode(errors="replace")):
        response.headers["x-should-retry"] = "false"
