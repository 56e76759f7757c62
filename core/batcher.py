"""One worker that gathers the requests in flight into batches."""

import threading
import time
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Generic, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

# Graphs that one batch has answered come back with their next request a few milliseconds apart.
_QUIET_SECONDS = 0.02
_LONGEST_WAIT_SECONDS = 0.5


@dataclass(eq=False)
class _Waiting(Generic[Job, Result]):
    kind: Hashable
    job: Job
    future: Future[Result]


class Batcher(Generic[Job, Result]):
    """Runs the oldest job together with others of its kind."""

    def __init__(self, run: Callable[[Sequence[Job]], Sequence[Result]], size: int) -> None:
        self._run = run
        self._size = size
        self._waiting: list[_Waiting[Job, Result]] = []
        self._lock = threading.Lock()
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="ftarm-model")

    def submit(self, kind: Hashable, job: Job) -> Future[Result]:
        future: Future[Result] = Future()
        with self._lock:
            self._waiting.append(_Waiting(kind, job, future))
        self._worker.submit(self._next_batch)
        return future

    def _next_batch(self) -> None:
        deadline, seen = time.monotonic() + _LONGEST_WAIT_SECONDS, 0
        while seen < len(self._waiting) and time.monotonic() < deadline:
            seen = len(self._waiting)
            time.sleep(_QUIET_SECONDS)
        with self._lock:
            batch = [one for one in self._waiting if one.kind == self._waiting[0].kind]
            batch = batch[: self._size]
            self._waiting = [one for one in self._waiting if one not in batch]
        if batch := [one for one in batch if one.future.set_running_or_notify_cancel()]:
            self._settle(batch)

    def _settle(self, batch: list[_Waiting[Job, Result]]) -> None:
        try:
            results = self._run([one.job for one in batch])
        except Exception as error:
            if len(batch) == 1:
                batch[0].future.set_exception(error)
                return
        else:
            for one, result in zip(batch, results, strict=True):
                one.future.set_result(result)
            return
        # Halving finds the job at fault, or a size that fits in memory. It stands outside the
        # handler, whose traceback would keep the failed batch's tensors alive.
        self._settle(batch[: len(batch) // 2])
        self._settle(batch[len(batch) // 2 :])
