"""Workers on a Ray cluster: starting them, dealing out work, and replacing those that die."""

import logging
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.metadata import version
from typing import Any, Concatenate, ParamSpec, TypeVar

import ray
from ray.exceptions import OutOfMemoryError, RayActorError, RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from ..core import FtarmError
from ..core.progress import stderr
from ..graphs import IN_FLIGHT
from .worker import ClusterError, Worker

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_DEATHS = (RayActorError, OutOfMemoryError)
_TRIES = 3
"""Work that has seen so many workers die is probably what kills them."""
_START_SECONDS = 600
_CLOSE_SECONDS = 20


class Link:
    """The way to one worker."""

    def __init__(self, resources: dict[str, Any]) -> None:
        self.resources = resources
        self.is_taken = False
        actor: Any = ray.remote(Worker)
        self.actor = actor.options(**resources, max_concurrency=2 * IN_FLIGHT).remote()
        self._greeting = self.actor.version.remote()
        self._has_started = False
        self._done: dict[Hashable, Any] = {}
        self._lock = threading.RLock()

    @property
    def has_started(self) -> bool:
        """Or has failed to, which the first call then shows."""
        self._has_started = self._has_started or bool(ray.wait([self._greeting], timeout=0)[0])
        return self._has_started

    def require_our_version(self) -> None:
        theirs = self.once("version", lambda: ray.get(self._greeting))
        ours = self.once("our version", lambda: version("ftarm"))
        if theirs != ours:
            raise ClusterError(f"A worker has ftarm {theirs}, and this machine has {ours}.")

    def call(
        self,
        method: Callable[Concatenate[Worker, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        result: Any = ray.get(self.actor.attempt.remote(method.__name__, *args, **kwargs))
        if isinstance(result, FtarmError):
            raise result
        return result

    def once(self, key: Hashable, work: Callable[[], Result]) -> Result:
        """Do something, such as sending a file, that lasts as long as the worker does."""
        with self._lock:
            if key not in self._done:
                self._done[key] = work()
            return self._done[key]


class Workers:
    """One for every `gpus` GPUs, or on a cluster without any, one for each machine."""

    def __init__(self, gpus: int) -> None:
        self._links = [Link(resources) for resources in _shares(gpus)]
        self._homes: dict[Hashable, int] = {}
        self._closed = False
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._links)

    def run(self, work: Callable[[Link], Result], shard: Hashable | None = None) -> Result:
        """Work of one shard goes to one worker. Work without one gets a worker to itself."""
        cause = None
        for _ in range(_TRIES):
            link = self._wait_for_one(shard)
            try:
                link.require_our_version()
                return work(link)
            except _DEATHS as error:
                cause = error
                self._replace(link)
            finally:
                if shard is None:
                    link.is_taken = False
        raise ClusterError(
            f"{_TRIES} workers died at the same work. Check that they have ftarm, and enough "
            f"memory. Ray says: {cause}"
        )

    def tell_all(self, work: Callable[[Link], None]) -> None:
        for link in list(self._links):
            if link.has_started:
                with suppress(*_DEATHS):
                    work(link)

    def close(self) -> None:
        with self._lock:
            self._closed = True
        # Where the cluster is out of reach, its workers end with the job, and clean up then.
        with suppress(RayError):
            closing = [link.actor.close.remote() for link in self._links if link.has_started]
            ray.wait(closing, num_returns=len(closing), timeout=_CLOSE_SECONDS)
            for link in self._links:
                ray.kill(link.actor)

    def _wait_for_one(self, shard: Hashable | None) -> Link:
        deadline = time.monotonic() + _START_SECONDS
        while time.monotonic() < deadline:
            with self._lock:
                if self._closed:
                    raise ClusterError("The sweep has ended.")
                started = [link for link in self._links if link.has_started]
                if started and shard is not None:
                    number = self._homes.setdefault(shard, len(self._homes))
                    home = self._links[number % len(self)]
                    return home if home in started else started[number // len(self) % len(started)]
                if free := next((link for link in started if not link.is_taken), None):
                    free.is_taken = True
                    return free
            if started:
                deadline = time.monotonic() + _START_SECONDS
            time.sleep(0.1)
        raise ClusterError(
            f"No worker has started in {_START_SECONDS} seconds. `ray status` shows whether "
            "another job holds the cluster."
        )

    def _replace(self, link: Link) -> None:
        with self._lock:
            if link in self._links and not self._closed:
                stderr.print("A worker died. Its work goes to the others, and to a new one.")
                ray.kill(link.actor)
                self._links[self._links.index(link)] = Link(link.resources)


@contextmanager
def workers_at(address: str, gpus: int) -> Iterator[Workers]:
    """A connection that the caller has made is used, and left open."""
    with ExitStack() as stack:
        if not ray.is_initialized():
            _connect(address)
            stack.callback(ray.shutdown)
        workers = Workers(gpus)
        stack.callback(workers.close)
        yield workers


def _connect(address: str) -> None:
    advice = "Give the HOST:PORT that `ray start --head` prints, or `auto`."
    # Ray would take this word as an order to start a cluster, which listens on the network.
    if address == "local":
        raise ClusterError(f"--ray needs a running cluster. {advice}")
    try:
        ray.init(address, logging_level=logging.ERROR)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise ClusterError(
            f"Can't join the Ray cluster at {address}. {advice} The cause: {error}"
        ) from None


def _shares(gpus: int) -> list[dict[str, Any]]:
    machines = {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}
    has_gpus = any(machine.get("GPU") for machine in machines.values())
    shares = []
    for node, machine in machines.items():
        cpus = machine.get("CPU", 0)
        count = int(machine.get("GPU", 0) // gpus) if has_gpus else int(cpus > 0)
        # A small share on a large machine would leave the large share waiting for ever.
        place = {"scheduling_strategy": NodeAffinitySchedulingStrategy(node, soft=True)}
        shares += [
            place | {"num_cpus": cpus // count, "num_gpus": gpus * has_gpus} for _ in range(count)
        ]
    if not shares:
        lacking = f"{gpus} GPUs" if has_gpus else "a CPU"
        raise ClusterError(f"No machine of the cluster offers {lacking}.")
    return shares
