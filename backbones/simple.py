"""Backbones of one method: a base for your own, and one that follows a script."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, repeat
from typing import Any

from ..core import Label, digest_of
from ..core.label_reading import read_label
from .protocol import Abilities, Reply, Request

Line = str | Reply | Exception


class SimpleBackbone(ABC):
    """Write `answer`. At most `concurrency` calls of it run at once."""

    def __init__(self, name: str, abilities: Abilities | None = None, concurrency: int = 1) -> None:
        self.name = name
        self.identity = digest_of(type(self).__qualname__, name)
        self.abilities = abilities or Abilities()
        self._workers = ThreadPoolExecutor(concurrency, thread_name_prefix="ftarm-backbone")

    @abstractmethod
    def answer(self, request: Request, options: Sequence[Label]) -> str | Reply:
        """Reply to a prompt. Given `options`, a text is read for the one that it names."""

    def choose(self, request: Request, options: Sequence[Label]) -> Future[Reply]:
        return self._workers.submit(self._reply, request, options)

    def write(self, request: Request) -> Future[Reply]:
        return self._workers.submit(self._reply, request, ())

    def _reply(self, request: Request, options: Sequence[Label]) -> Reply:
        reply = self.answer(request, options)
        if isinstance(reply, Reply):
            return reply
        return Reply(text=reply, option=read_label(reply, options) if options else None)


class ScriptedBackbone(SimpleBackbone):
    """Answers from lists, whose last line repeats, and keeps its `requests`.

    A line that is an exception is raised. Without `labels` it chooses the first option.
    Other keywords are its `Abilities`.
    """

    def __init__(
        self,
        labels: Sequence[Line] = (),
        critiques: Sequence[Line] = ("OK",),
        texts: Sequence[Line] | None = None,
        **abilities: Any,
    ) -> None:
        super().__init__("scripted", Abilities(**abilities))
        self.identity = digest_of(self.name, repr((labels, critiques, texts)))
        self.requests: list[Request] = []
        self._labels, self._critiques, self._texts = map(_endless, (labels, critiques, texts))

    def answer(self, request: Request, options: Sequence[Label]) -> str | Reply:
        self.requests.append(request)
        if options:
            line = next(self._labels, options[0].name)
        else:
            script = self._critiques if request.json_schema else self._texts
            line = next(script, f"Text {len(self.requests)}.")
        if isinstance(line, Exception):
            raise line
        return line


def _endless(lines: Sequence[Line] | None) -> Iterator[Line]:
    lines = [lines] if isinstance(lines, str) else lines
    return chain(lines, repeat(lines[-1])) if lines else iter(())
