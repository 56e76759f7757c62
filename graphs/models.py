"""What training made: an adapter, a specialist, or both."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from ..agents import Blend
from ..core import SavedModel, Task
from ..core.folders import is_claimed
from ..core.saved_model import SPECIALIST
from ..specialists import SavedSpecialist, TrainedSpecialist
from .modes import Parts

SHIPPED_MODEL = Path(__file__).parent / "shipped"


@dataclass(frozen=True)
class Model:
    """An opened model folder: its adapter, its specialist, or both."""

    tuned: SavedModel | None = None
    specialist: SavedSpecialist | None = None

    @classmethod
    def of(cls, parts: Iterable[SavedModel | SavedSpecialist]) -> Self:
        parts = list(parts)
        return cls(
            next((part for part in parts if isinstance(part, SavedModel)), None),
            next((part for part in parts if isinstance(part, SavedSpecialist)), None),
        )

    @property
    def task(self) -> Task | None:
        # A specialist may have been added later, and keeps the gates.
        part = self.specialist or self.tuned
        return part.task if part else None

    @property
    def best_mode(self) -> str:
        return "ft-arm" if not self.specialist else "grounded" if self.tuned else "specialist"

    def require_task(self, task: Task) -> None:
        for part in filter(None, (self.tuned, self.specialist)):
            part.require_task(task)

    def with_specialist(self, parts: Parts, features: Path | None = None) -> Parts:
        """`features` is a folder in which the specialist keeps its encodings."""
        if not self.specialist:
            return parts
        tuned = parts.backbone and parts.backbone.abilities.adapters
        return replace(
            parts,
            specialist=TrainedSpecialist(self.specialist, parts.task, features),
            blend=self.blend() if tuned else Blend(),
        )

    def blend(self) -> Blend:
        """Fitted on the adapter's validation photos, as the specialist judged them held out."""
        if not self.tuned or not self.specialist:
            return Blend()
        own, second = self.tuned.manifest.held_out, self.specialist.held_out
        both = [digest for digest in own if digest in second]
        return Blend.fit(
            [second[digest][1] for digest in both],
            [own[digest] for digest in both],
            [second[digest][0] for digest in both],
        )


def open_model(model: str | Path | None) -> Model:
    """Open a model folder. None, or the word `shipped`, is the model in the package."""
    if model is None or (str(model) == "shipped" and not Path(model).exists()):
        model = SHIPPED_MODEL
    folder = Path(model).absolute()
    has_specialist = (folder / SPECIALIST).is_dir()
    # The adapter is trained last, so an interrupted folder must not pass for a specialist's.
    alone = has_specialist and not SavedModel.is_in(folder) and not is_claimed(folder, "model")
    return Model(
        None if alone else SavedModel.open(folder),
        SavedSpecialist.open(folder / SPECIALIST) if has_specialist else None,
    )
