"""A backbone that answers from lists."""

from concurrent.futures import Future
from itertools import chain, repeat

from ftarm.backbones import Abilities, Reply


class ScriptedBackbone:
    """Each list's last answer repeats. An answer is a text, a `Reply` or an exception."""

    identity = name = "scripted"

    def __init__(self, labels=("Stage II",), critiques=("OK",), texts=None, **abilities):
        self.abilities = Abilities(**abilities)
        self.requests = []
        self._labels = chain(labels, repeat(labels[-1]))
        self._critiques = chain(critiques, repeat(critiques[-1]))
        self._texts = chain(texts, repeat(texts[-1])) if texts else None

    def choose(self, request, options):
        label = next(self._labels)
        return self._done(
            request, Reply(text=label, option=label) if isinstance(label, str) else label
        )

    def write(self, request):
        if request.json_schema:
            return self._done(request, next(self._critiques))
        return self._done(
            request, next(self._texts) if self._texts else f"Text {len(self.requests)}."
        )

    def _done(self, request, answer):
        self.requests.append(request)
        future = Future()
        if isinstance(answer, Exception):
            future.set_exception(answer)
        else:
            future.set_result(Reply(text=answer) if isinstance(answer, str) else answer)
        return future
