"""Where a sweep's models run."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from ..backbones import Backbone, as_local
from ..finetune import SpecialistTraining, Training
from ..graphs import Model, Parts

Trainings = Mapping[Path, Training | SpecialistTraining]
"""By the folder that each one fills."""


class Compute:
    """This process. `cluster.Cluster` moves the models elsewhere, and leaves all else here."""

    workers = 1

    def adopt(self, backbone: Backbone) -> Backbone:
        """The backbone with the precision in which it will run, which its identity covers."""
        return backbone

    def serving(self, backbone: Backbone) -> Backbone:
        """What answers a backbone's requests."""
        return backbone

    def with_specialist(self, parts: Parts, model: Model, features: Path) -> Parts:
        return model.with_specialist(parts, features)

    def train_ahead(self, trainings: Trainings) -> None:
        """Do trainings side by side. One process can't, and does each when its fold comes."""

    def parameters(self, backbone: Backbone) -> int | None:
        local = as_local(backbone)
        return local and local.checkpoint.parameters()

    @contextmanager
    def at_work(self, backbone: Backbone, features: Path) -> Iterator[None]:
        """Let a local backbone's folds and modes share encoded photos, and free it after."""
        if local := as_local(backbone):
            with local.feature_cache.on_disk(features):
                yield
            local.release()
        else:
            yield
