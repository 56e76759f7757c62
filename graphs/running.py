"""Many cases through one graph."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from ..core import Assessment, BackboneError, Case, PhotoError, PromptTooLongError, SettingsError
from ..intake import PhotoSource, find_photos, read_photo
from .modes import Graph

Item = TypeVar("Item")
Result = TypeVar("Result")

IN_FLIGHT = 64
"""Twice the largest batch, so that one is full whatever step the graphs are at."""


def assess(
    graph: Graph, photo: PhotoSource, note: str | None = None, location: str | None = None
) -> Assessment:
    """Run one photo through a graph."""
    return _assessment(graph.invoke(start(photo, note, location)))


def _assessment(state: Mapping[str, Any]) -> Assessment:
    if not (assessment := state.get("assessment")):
        raise SettingsError(
            "The graph ended without an assessment. One that pauses for a person runs in a "
            "`Thread`, and one of your own ends in the node `ftarm.graphs.conclude`."
        )
    return assessment


def start(photo: PhotoSource, note: str | None = None, location: str | None = None) -> Any:
    """A graph's input, for its own `invoke` and `stream`."""
    fields = {"photo": read_photo(photo), "note": note, "location": location}
    return {"case": Case.checked(fields, "The case")}


def assess_all(
    graph: Graph,
    photos: Iterable[PhotoSource],
    note: str | None = None,
    location: str | None = None,
) -> Iterator[Assessment]:
    """Assess photos in batches, in order. One that fails gives an assessment with an `error`."""

    def attempt(photo: PhotoSource) -> Assessment:
        state: dict[str, Any] = {}
        try:
            for latest in graph.stream(start(photo, note, location), stream_mode="values"):
                state = latest
        except (PhotoError, PromptTooLongError, BackboneError) as error:
            so_far = {
                name: state[name] for name in ("evidence", "rounds", "calls") if name in state
            }
            return Assessment(label=None, error=str(error)).replace(**so_far)
        return _assessment(state)

    return in_flight(attempt, photos)


def photos_in(paths: Iterable[Path]) -> list[Path]:
    """The paths, with each folder replaced by the photos in it."""
    files: list[Path] = []
    for path in paths:
        found = find_photos(path) if path.is_dir() else [path]
        if not found:
            raise PhotoError(f"{path}: the folder holds no photos")
        files += found
    return files


def in_flight(
    work: Callable[[Item], Result], items: Iterable[Item], limit: int = IN_FLIGHT
) -> Iterator[Result]:
    """Map `work` over items, in order, with enough at once for backbones to batch."""
    pool = ThreadPoolExecutor(limit, thread_name_prefix="ftarm-case")
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            # A slow case holds back the results behind it, but not their work.
            if len(pending) >= 4 * limit:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
