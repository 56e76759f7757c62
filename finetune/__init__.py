"""Training what a mode needs."""

from .fitting import fit
from .recipe import Recipe, load_recipe
from .specialist_training import SpecialistTraining
from .training import Training

__all__ = ["Recipe", "SpecialistTraining", "Training", "fit", "load_recipe"]
