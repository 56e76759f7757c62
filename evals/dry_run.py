"""What a sweep would cost, found without a call or a change to its folder."""

from contextlib import closing
from pathlib import Path
from typing import Any

from ..core import SavedModel
from ..graphs import Graph, Model
from ..intake import Sample
from .plan import Cell, Plan, planned
from .records import RowName
from .replies import NotStoredError, ReplyStore, StoredBackbone
from .run_folder import REPLIES, RunFolder
from .sweep import Sweep


class Estimate(RowName):
    """The work left in one row. A call that an earlier row will make too is counted in both."""

    unavailable: str | None = None
    trainings: int = 0
    photos: int = 0
    fewest_calls: int = 0
    """If the critic accepts every first draft."""
    most_calls: int = 0


def estimate(data: str | Path, out: str | Path, sweep: Sweep | None = None) -> list[Estimate]:
    """Count the trainings and calls that `evaluate` would need, beyond what `out` holds."""
    file = Path(out, REPLIES)
    counted: set[Path] = set()
    with (
        planned(sweep or Sweep(), data, out) as plan,
        closing(ReplyStore(file if file.exists() else None)) as replies,
    ):
        folder = RunFolder(plan.out, plan.task)
        return [_estimate(plan, cell, folder, replies, counted) for cell in plan.cells]


def _estimate(
    plan: Plan, cell: Cell, folder: RunFolder, replies: ReplyStore, counted: set[Path]
) -> Estimate:
    row = Estimate(**cell.row.names, unavailable=cell.row.unavailable)
    if row.unavailable:
        return row
    done, already = folder.of(cell.row), len(counted)
    stored: list[int] = []
    for split in plan.folds.splits:
        missing = [one for one in plan.of(cell.mode, split.held_out) if one.name not in done]
        places = list(plan.trainings(cell, split))
        counted.update(untrained := [place for place in places if not SavedModel.is_in(place)])
        # To replay a case that a specialist sees first would be to run its encoders, and a user's
        # nodes may make calls of their own.
        if untrained or cell.mode.needs_specialist or cell.mode.code:
            stored += [0] * len(missing)
            continue
        model = plan.model or Model.of(map(SavedModel.open, places))
        parts = plan.parts(cell, split, model, lambda one: StoredBackbone(one, replies, True))
        graph = cell.mode.build(parts)
        replayed = (_stored_calls(graph, one) if folder.run.rows else 0 for one in missing)
        stored += [calls for calls in replayed if calls is not None]
    fewest, most = cell.mode.calls(plan.sweep.rounds, plan.sweep.rationale)
    return row.replace(
        trainings=len(counted) - already,
        photos=len(stored),
        fewest_calls=sum(max(min(1, fewest), fewest - calls) for calls in stored),
        most_calls=sum(most - calls for calls in stored),
    )


def _stored_calls(graph: Graph, sample: Sample) -> int | None:
    """How many of a case's calls are stored before the first that is not; None if all are."""
    start: Any = {"case": sample.case()}
    calls = 0
    try:
        for state in graph.stream(start, stream_mode="values"):
            calls = len(state.get("calls", ()))
    except NotStoredError:
        return calls
    return None
