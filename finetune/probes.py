"""A head start for the connector's adapter, from a linear probe on the encoded photos.

LoRA adds B·A·x to the connector. A has thousands of inputs, which gradient steps on a few hundred
photos fill with noise. A regularised logistic regression finds the directions that tell the labels
apart much better, so A is fixed to those. Training teaches B and the language model to use them.

A probe is too sure of the photos that it was fitted on, and the model would learn to trust it
blindly. So each photo is trained on under a probe that has seen neither it nor its group.
"""

from collections.abc import Sequence

import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from ..backbones.fast_network import FastNetwork
from .lessons import Lesson

_PARTS = 5
_INVERSE_PENALTY = 0.01
# The size of A·x beside the connector's own output, at which B can share the learning rate.
_GAIN = 8.0


class Probes:
    """One probe for each part of the lessons, fitted on the others, and one fitted on all."""

    def __init__(
        self, network: FastNetwork, lessons: Sequence[Lesson], labels: int, mirror: bool
    ) -> None:
        self._adapter = network.adapter
        self._labels = labels
        # Dealing the groups out in the order of their labels keeps the parts alike.
        by_label = sorted(lessons, key=lambda lesson: lesson.target)
        groups = {group: at % _PARTS for at, group in enumerate({one.group: 0 for one in by_label})}
        self.parts = [
            [lesson for lesson in lessons if groups[lesson.group] == part]
            for part in sorted(set(groups.values()))
        ]
        views = [*lessons, *(lesson.mirror() for lesson in lessons if mirror)]
        with torch.no_grad():
            pooled = torch.stack([network.family.pooled(network.features(v)).cpu() for v in views])
        targets = torch.tensor([view.target for view in views])
        parts = torch.tensor([groups[view.group] for view in views])
        gain = _GAIN * self._adapter.connector_size(pooled)
        self._directions = {
            part: gain * self._fit(pooled[others], targets[others])
            for part in (None, *range(len(self.parts)))
            for others in [parts != (-1 if part is None else part)]
        }
        self.aim(None)

    def aim(self, part: int | None) -> None:
        """Set A to the probe that hasn't seen `part`, or to the one that the model keeps."""
        self._adapter.fix_connector_input(self._directions[part])

    def _fit(self, pooled: Tensor, targets: Tensor) -> Tensor:
        """Return (labels, width), from features (photos, width)."""
        directions = torch.zeros(self._labels, pooled.shape[1])
        if len(present := targets.unique()) < 2:
            return directions
        # A has no bias, so it must be blind to what all photos have in common.
        common = torch.nn.functional.normalize(pooled.mean(0), dim=0)
        centred = pooled - torch.outer(pooled @ common, common)
        spread = centred.var(0).mean().sqrt().clamp(min=1e-6)
        probe = LogisticRegression(C=_INVERSE_PENALTY, max_iter=500)
        weights = torch.tensor(probe.fit((centred / spread).numpy(), targets.numpy()).coef_).float()
        directions[present] = weights if len(present) > 2 else torch.cat([-weights, weights]) / 2
        return directions / spread
