"""What each round of reflection fixed, broke and cost."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count

from ..core import Call
from .metric_records import ReflectionRound
from .records import Prediction


def reflection_rounds(predictions: Sequence[Prediction]) -> Iterator[ReflectionRound]:
    for number in count(1):
        verdicts = Counter(
            draft.critique.accepted
            for prediction in predictions
            for draft in prediction.rounds[number - 1 : number]
            if draft.critique
        )
        if not verdicts:
            return
        changes = Counter(
            (_right_after(prediction, number - 1), _right_after(prediction, number))
            for prediction in predictions
        )
        kept, fixed, broke = changes[True, True], changes[False, True], changes[True, False]
        usages = [call.usage for each in predictions for call in _calls_of_round(each, number)]
        yield ReflectionRound(
            number=number,
            accepted=verdicts[True],
            rejected=verdicts[False],
            failed=verdicts[None],
            fixed=fixed,
            broke=broke,
            accuracy_before=(kept + broke) / len(predictions),
            accuracy_after=(kept + fixed) / len(predictions),
            seconds=sum(usage.seconds for usage in usages),
            tokens=sum(usage.input_tokens + usage.output_tokens for usage in usages),
        )


def changed_by_reflection(prediction: Prediction) -> bool:
    return bool(prediction.rounds) and prediction.rounds[0].label != prediction.label


def _right_after(prediction: Prediction, rounds: int) -> bool:
    """Whether the answer was right once so many rounds were over. From the last draft, it stays."""
    draft = prediction.rounds[rounds] if rounds < len(prediction.rounds) - 1 else prediction
    return draft.label == prediction.truth


def _calls_of_round(prediction: Prediction, number: int) -> Iterator[Call]:
    critiques = 0
    for call in prediction.calls:
        critiques += call.role == "critic"
        if critiques == number:
            yield call
