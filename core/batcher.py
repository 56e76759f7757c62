"""One worker that gathers the requests in flight into batches."""

import threading
import time
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from .errors import BackboneError

Job = TypeVar("Job")
Result = TypeVar("Result")

# Graphs that one batch has answered come back with their next request a few milliseconds apart.
_QUIET_SECONDS = 0.02
# After a lone request, others are unlikely, and the wait would add to each of its graph's calls.
_QUIET_SECONDS_ALONE = 0.002
_LONGEST_WAIT_SECONDS = 0.5


class MemoryShortError(BackboneError):
    """A batch didn't fit in memory."""


@dataclass(eq=False)
class Ticket(Generic[Job, Result]):
    """A job and its future, which stays pending to the end, so that it can be cancelled midway."""

    kind: Hashable
    job: Job
    future: Future[Result] = field(default_factory=Future)
    closed: bool = False

    def close(self, outcome: Result | Exception | None) -> None:
        self.closed = True
        if self.future.set_running_or_notify_cancel():
            if isinstance(outcome, Exception):
                self.future.set_exception(outcome)
            elif outcome is not None:
                self.future.set_result(outcome)


class Batcher(Generic[Job, Result]):
    """Runs the oldest job together with others of its kind. `run` closes each ticket it gets."""

    def __init__(self, run: Callable[[Sequence[Ticket[Job, Result]]], None], size: int) -> None:
        self._run = run
        self._size = self._largest = size
        self._quiet = _QUIET_SECONDS
        self._waiting: list[Ticket[Job, Result]] = []
        self._lock = threading.Lock()
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="ftarm-model")

    def submit(self, kind: Hashable, job: Job) -> Future[Result]:
        ticket: Ticket[Job, Result] = Ticket(kind, job)
        with self._lock:
            self._waiting.append(ticket)
        self._worker.submit(self._next_batch)
        return ticket.future

    def _next_batch(self) -> None:
        deadline, seen = time.monotonic() + _LONGEST_WAIT_SECONDS, 0
        while seen < len(self._waiting) and time.monotonic() < deadline:
            seen = len(self._waiting)
            time.sleep(self._quiet)
        with self._lock:
            batch = [one for one in self._waiting if one.kind == self._waiting[0].kind]
            batch = batch[: self._size]
            self._waiting = [one for one in self._waiting if one not in batch]
        if batch:
            self._quiet = _QUIET_SECONDS if len(batch) > 1 else _QUIET_SECONDS_ALONE
            self._settle(batch)
            # Memory may have been short for a while only, or for long prompts only.
            if len(batch) == self._size < self._largest:
                self._size += 1

    def _settle(self, batch: list[Ticket[Job, Result]]) -> None:
        for one in batch:
            if one.future.cancelled():
                one.close(None)
        if not (batch := [one for one in batch if not one.closed]):
            return
        try:
            self._run(batch)
        except Exception as error:
            if len(batch) == 1 and not batch[0].closed:
                batch[0].close(error)
            elif isinstance(error, MemoryShortError):
                self._size = min(self._size, max(1, len(batch) // 2))
        else:
            return
        # Halving finds the job at fault, or a size that fits in memory. It stands outside the
        # handler, whose traceback would keep the failed batch's tensors alive.
        batch = [one for one in batch if not one.closed]
        self._settle(batch[: len(batch) // 2])
        self._settle(batch[len(batch) // 2 :])
