"""An OpenAI-compatible server on loopback, which answers as a test's script says.

with ScriptedServer(lambda body: "Stage II") as server:
    backbone = openai_backbone(f"model@{server.url}")
"""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Answer:
    """A reply. With a status other than 200, `text` is the error's message."""

    text: str | None = ""
    status: int = 200
    code: str | None = None
    finish: str = "stop"
    refusal: str | None = None
    logprobs: list[dict] | None = None
    output_tokens: int = 7
    delay: float = 0.0
    raw: bytes | None = None
    """Sent in place of the JSON body."""
    headers: dict[str, str] = field(default_factory=dict)
    hang_up: bool = False

    def body(self) -> bytes:
        if self.raw is not None:
            return self.raw
        if self.status != 200:
            return json.dumps({"error": {"message": self.text, "code": self.code}}).encode()
        choice = {
            "index": 0,
            "message": {"role": "assistant", "content": self.text, "refusal": self.refusal},
            "finish_reason": self.finish,
            "logprobs": self.logprobs and {"content": self.logprobs},
        }
        usage = {
            "prompt_tokens": 100,
            "completion_tokens": self.output_tokens,
            "total_tokens": 100 + self.output_tokens,
        }
        completion = {"id": "1", "object": "chat.completion", "created": 0, "model": "scripted"}
        return json.dumps(completion | {"choices": [choice], "usage": usage}).encode()


@dataclass(frozen=True)
class Received:
    """A request. Header names are in lower case, and a body that isn't JSON stays bytes."""

    path: str
    headers: dict[str, str]
    body: dict | bytes


def text_of(body: dict) -> str:
    """The text of a request's prompt."""
    return "".join(part["text"] for part in _parts(body) if part["type"] == "text")


def images_of(body: dict) -> list[str]:
    """The data URLs of a request's photos."""
    return [part["image_url"]["url"] for part in _parts(body) if part["type"] == "image_url"]


def _parts(body: dict) -> list[dict]:
    return [part for message in body["messages"] for part in message["content"]]


def in_turn(*answers: str | Answer) -> Callable[[dict], str | Answer]:
    """A script that gives these answers in order, and then repeats the last."""
    remaining = iter(answers)
    return lambda body: next(remaining, answers[-1])


class ScriptedServer:
    """Serves `script`, a function from a request's body to a text or an `Answer`."""

    def __init__(self, script: Callable[[dict], str | Answer]):
        self.script = script
        self.requests: list[Received] = []
        self.most_in_flight = 0
        self._in_flight = 0
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._failures: list[Exception] = []
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.answer = self._answer
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()
        if self._failures:
            raise self._failures[0]

    def _answer(self, request: Received) -> Answer:
        with self._lock:
            self.requests.append(request)
            self._in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self._in_flight)
        try:
            answer = self.script(request.body)
            answer = Answer(answer) if isinstance(answer, str) else answer
            self._closing.wait(answer.delay)
            return answer
        except Exception as error:
            self._failures.append(error)
            return Answer("The test's script failed.", status=500)
        finally:
            with self._lock:
                self._in_flight -= 1


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        with suppress(ValueError):
            body = json.loads(body)
        headers = {name.lower(): value for name, value in self.headers.items()}
        answer = self.server.answer(Received(self.path, headers, body))
        if answer.hang_up:
            return
        content = answer.body()
        defaults = {
            "content-type": "application/json",
            "content-length": str(len(content)),
            "retry-after-ms": "1",
        }
        # A client that timed out has gone.
        with suppress(ConnectionError):
            self.send_response(answer.status)
            for name, value in (defaults | answer.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_PATCH = do_POST

    def log_message(self, *arguments):
        pass
