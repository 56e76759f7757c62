"""A hard limit on the calls of one optimization."""

import threading
from collections.abc import Callable
from concurrent.futures import Future

from ..backbones import Backbone, Reply
from ..core import SettingsError
from .replies import ReplyStore, StoredBackbone


class Budget:
    """Counts each different request once, whether it is sent or its reply was stored.

    A search that is run again therefore takes the same path, and pays only for what is new.
    """

    def __init__(self, limit: int, on_call: Callable[[int], None]) -> None:
        self.limit = limit
        self._on_call = on_call
        self._keys: set[str] = set()
        self._lock = threading.Lock()

    @property
    def spent(self) -> int:
        return len(self._keys)

    def charge(self, key: str) -> None:
        with self._lock:
            if key in self._keys:
                return
            if self.spent >= self.limit:
                raise SettingsError(
                    f"The budget of {self.limit} calls ran out, because this mode makes more "
                    "calls than the one that it is like. Raise --budget to go on."
                )
            self._keys.add(key)
            self._on_call(1)


class BudgetedBackbone(StoredBackbone):
    """Pays for each request before it looks for the reply."""

    def __init__(self, backbone: Backbone, store: ReplyStore, budget: Budget) -> None:
        super().__init__(backbone, store)
        self._budget = budget

    def _answer(
        self,
        key: str,
        ask: Callable[[], Future[Reply]],
        replay: Callable[[Reply], Reply] = lambda reply: reply,
    ) -> Future[Reply]:
        self._budget.charge(key)
        return super()._answer(key, ask, replay)
