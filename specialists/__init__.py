"""Models that only look: they give a second opinion, and keep the task's gates."""

from .protocol import Specialist
from .saved import SavedSpecialist
from .trained import TrainedSpecialist

__all__ = ["SavedSpecialist", "Specialist", "TrainedSpecialist"]
