"""GEPA's search for a better template. No held-out photo reaches this module."""

from collections.abc import Mapping, Sequence
from typing import Any

from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch
from gepa.core.state import GEPAState

from ..backbones import Backbone, Request
from ..core import Assessment, Prompt
from ..core.progress import stderr
from ..intake import Sample, Split
from ..prompts import TEMPLATES
from ..prompts.rewriting import Miss, objection_to, rewriting_prompt, template_in
from .optimizer_budget import Budget
from .optimizer_trials import Trials

_MINIBATCH = 8
_ASKS = 2
"""A reflector whose template can't be used is told why, once."""
_MISSES_SHOWN = 4
_MOST_TOKENS = 1500
_MOST_UNUSABLE = 5
_IDLE_EPOCHS = 3

Candidate = dict[str, str]


def calls_of_a_step(split: Split, per_photo: int) -> int:
    """The most for one proposal: parent and child on a minibatch, and the child's validation."""
    return (2 * min(_MINIBATCH, len(split.training)) + len(split.held_out)) * per_photo + _ASKS


class Search:
    """Learns from the misses on `split.training`, and ranks candidates on the other side.

    It stops before a step that could leave less than `reserve` of the budget.
    """

    def __init__(
        self, trials: Trials, reflector: Backbone, split: Split, budget: Budget, reserve: int
    ) -> None:
        self.proposals = 0
        self.ending = ""
        self._trials, self._reflector, self._split = trials, reflector, split
        self._budget, self._reserve = budget, reserve
        self._minibatch = min(_MINIBATCH, len(split.training))
        self._failure: Exception | None = None
        self._unusable = self._ranked = self._spent = self._idle = 0

    def best(self, seed: int) -> str:
        """The text with the best validation accuracy: the earliest, where several tie."""
        result = optimize(
            seed_candidate={self._trials.template: self._trials.original},
            trainset=list(self._split.training),
            valset=list(self._split.held_out),
            adapter=self,  # pyright: ignore[reportArgumentType]
            reflection_minibatch_size=self._minibatch,
            stop_callbacks=self._should_stop,  # pyright: ignore[reportArgumentType]
            logger=self,
            track_best_outputs=False,
            seed=seed,
        )
        scores = result.val_aggregate_scores
        return result.candidates[scores.index(max(scores))][self._trials.template]

    def log(self, message: str) -> None:
        """Drop GEPA's own log, which quotes every proposal in full."""

    def evaluate(
        self, batch: list[Sample], candidate: Candidate, capture_traces: bool = False
    ) -> EvaluationBatch[tuple[Sample, Assessment], Assessment]:
        text = candidate[self._trials.template]
        answers = self._trials.run(text, batch)
        return EvaluationBatch(
            outputs=answers,
            scores=list(map(float, self._trials.scores(text, batch))),
            trajectories=list(zip(batch, answers, strict=True)),
        )

    def make_reflective_dataset(
        self,
        candidate: Candidate,
        eval_batch: EvaluationBatch[tuple[Sample, Assessment], Assessment],
        components_to_update: list[str],
    ) -> dict[str, list[dict[str, Any]]]:
        wrong = [
            {"sample": sample, "answer": answer}
            for sample, answer in eval_batch.trajectories or ()
            if answer.label != sample.label
        ]
        return {self._trials.template: wrong[:_MISSES_SHOWN]}

    def propose_new_texts(
        self,
        candidate: Candidate,
        reflective_dataset: Mapping[str, Sequence[Mapping[str, Any]]],
        components_to_update: list[str],
    ) -> Candidate:
        name = self._trials.template
        try:
            text = self._rewritten(candidate[name], reflective_dataset[name])
        except Exception as error:
            # GEPA would swallow it, and go on spending. It is raised before the next step.
            self._failure = error
            return {}
        self.proposals += 1
        self._unusable = 0 if text else self._unusable + 1
        return {name: text} if text else {}

    def _rewritten(self, source: str, wrong: Sequence[Mapping[str, Any]]) -> str | None:
        trials, limit = self._trials, self._reflector.abilities.max_images
        misses = [
            Miss(case=one["sample"].case(), truth=one["sample"].label, assessment=one["answer"])
            for one in wrong
        ]
        purpose = TEMPLATES[trials.template].purpose
        photos = len(misses) if limit is None else limit
        prompt = rewriting_prompt(trials.template, purpose, source, trials.task, misses, photos)
        for _ in range(_ASKS):
            reply = self._reflector.write(Request(prompt=prompt, max_tokens=_MOST_TOKENS)).result()
            text = template_in(reply.text)
            if reply.finish == "stop":
                objection = self._objection_to(text)
            else:
                objection = "it was cut off" if reply.finish == "length" else "it was a refusal"
            if not objection:
                return text
            stderr.print(f"A proposal can't be used: {objection!r}")
            prompt = Prompt(parts=(*prompt.parts, f"\nYour last try was unusable: {objection}."))
        return None

    def _objection_to(self, text: str) -> str | None:
        notes = [sample.note for sample in self._split.training if sample.note]
        objection = objection_to(text, self._trials.original, notes)
        return objection or next(iter(self._trials.new_faults(text)), None)

    def _should_stop(self, state: GEPAState[Any, Any]) -> bool:
        if self._failure:
            raise self._failure
        scores, spent = state.program_full_scores_val_set, self._budget.spent
        for at, score in enumerate(scores[self._ranked :], self._ranked):
            name = f"Candidate {at}" if at else "The template as it is"
            stderr.print(f"{name}: {score:.1%} on the validation photos, after {spent} calls.")
        self._idle = self._idle + 1 if spent == self._spent else 0
        self._ranked, self._spent = len(scores), spent
        if max(scores) == 1:
            self.ending = "Every validation photo is right."
        elif self._unusable >= _MOST_UNUSABLE:
            self.ending = (
                f"The reflector's last {_MOST_UNUSABLE} proposals could not be used. "
                "Name a stronger one with --reflector."
            )
        elif self._idle * self._minibatch > _IDLE_EPOCHS * len(self._split.training):
            self.ending = "The training photos led to nothing new."
        elif self._budget.limit - spent < self._reserve:
            self.ending = "The budget allows no further step."
        return bool(self.ending)
