"""Training what a mode needs."""

from .fitting import fit
from .recipe import Recipe, load_recipe
from .training import Training

__all__ = ["Recipe", "Training", "fit", "load_recipe"]
