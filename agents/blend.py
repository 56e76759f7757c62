"""A specialist's probabilities and a classifier's, as one calibrated opinion."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..core import Record

# However sure a language model is, it is wrong this often. That also bounds what a server which
# gives only a label, or false certainty, can do to the answer.
_DOUBT = 0.1
_PRIOR_SPREAD = 0.15


class Blend(Record):
    """The powers to which the two are raised. The defaults serve where nothing was held out."""

    specialist: float = 0.9
    classifier: float = 0.3

    @classmethod
    def fit(
        cls,
        specialist: Sequence[Sequence[float]],
        classifier: Sequence[Sequence[float]],
        truths: Sequence[int],
    ) -> Self:
        """The likeliest powers on photos that neither has seen; with few, near the defaults."""
        prior = cls()
        if not truths:
            return prior

        def merit(blend: Self) -> float:
            fit = np.log(blend.of(specialist, classifier)[np.arange(len(truths)), truths]).sum()
            distance = np.hypot(
                blend.specialist - prior.specialist, blend.classifier - prior.classifier
            )
            return fit - (distance / _PRIOR_SPREAD) ** 2 / 2

        steps = (np.arange(31) / 20).tolist()
        return max((cls(specialist=a, classifier=b) for a in steps for b in steps), key=merit)

    def of(self, specialist: ArrayLike, classifier: ArrayLike) -> np.ndarray:
        """Both end in one probability for each label."""
        first, second = np.asarray(specialist).clip(1e-9), np.asarray(classifier)
        second = (1 - _DOUBT) * second + _DOUBT / second.shape[-1]
        weights = first**self.specialist * second**self.classifier
        return weights / weights.sum(axis=-1, keepdims=True)
