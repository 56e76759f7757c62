"""What a row's flags catch, and what each part of its answer adds."""

from collections import Counter
from collections.abc import Callable, Sequence

from ..core import Task
from ..core.evidence import ranked
from .metric_records import ReviewMetrics, Step, WatchedMetrics
from .records import Prediction


def review_metrics(
    predictions: Sequence[Prediction], watched: Sequence[Prediction], task: Task
) -> ReviewMetrics | None:
    """`watched` are the photos whose truth is no label. None for a mode that flags nothing."""
    if all(each.needs_review is None for each in predictions):
        return None
    clear = [each for each in predictions if not each.needs_review]
    kinds = [
        {flag.category or flag.kind for flag in each.review_reasons or ()} for each in predictions
    ]
    written = [each for each in predictions if any(call.role == "rationale" for call in each.calls)]
    return ReviewMetrics(
        unflagged=len(clear) / len(predictions),
        unflagged_accuracy=_share(clear, lambda each: each.label == each.truth),
        refused=sum(each.label is None for each in predictions),
        reasons=dict(Counter(kind for own in kinds for kind in sorted(own)).most_common()),
        truth_possible=_share(predictions, lambda each: each.truth in (each.possible or ())),
        critiqued=_share(predictions, lambda each: any(one.critique for one in each.rounds)),
        with_rationale=_share(predictions, lambda each: bool(each.rationale)) if written else None,
        watched=tuple(
            WatchedMetrics(
                category=category.name,
                n=len(own),
                flagged=sum(bool(each.needs_review) for each in own),
                unflagged_as=dict(
                    Counter(str(each.label) for each in own if not each.needs_review)
                ),
            )
            for category in task.gates.watch
            if (own := [one for one in (*predictions, *watched) if one.truth == category.name])
        ),
        steps=_steps(predictions),
    )


def _steps(predictions: Sequence[Prediction]) -> tuple[Step, ...]:
    """The final answers against three simpler ones. Where a gate refused, all are wrong."""
    if not any(each.rounds and each.rounds[0].unaided for each in predictions):
        return ()
    simpler = [_simpler_answers(each) for each in predictions]
    steps = []
    for name in simpler[0]:
        pairs = Counter(
            (answers[name] == each.truth, each.label == each.truth)
            for answers, each in zip(simpler, predictions, strict=True)
        )
        accuracy = (pairs[True, True] + pairs[True, False]) / len(predictions)
        steps.append(
            Step(name=name, accuracy=accuracy, fixed=pairs[False, True], broke=pairs[True, False])
        )
    return tuple(steps)


def _simpler_answers(prediction: Prediction) -> dict[str, str | None]:
    first = prediction.rounds[0] if prediction.rounds else None
    second_opinion = prediction.evidence and prediction.evidence.probabilities
    return {
        "classifier alone": first.unaided.label if first and first.unaided else None,
        "specialist alone": ranked(second_opinion)[0] if second_opinion else None,
        "both, without critique": first.label if first else None,
    }


def _share(predictions: Sequence[Prediction], test: Callable[[Prediction], bool]) -> float | None:
    return sum(map(test, predictions)) / len(predictions) if predictions else None
