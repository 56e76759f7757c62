"""The modes, as LangGraph graphs."""

from .examples import pick_examples
from .loading import DEFAULT_BACKBONE, load, open_backbone_for
from .models import Model, open_model
from .modes import MAX_ROUNDS, MODES, PAPER_MODES, Graph, Mode, Parts, find_mode
from .running import IN_FLIGHT, assess, assess_all, in_flight, photos_in
from .wiring import wire

__all__ = [
    "DEFAULT_BACKBONE",
    "IN_FLIGHT",
    "MAX_ROUNDS",
    "MODES",
    "PAPER_MODES",
    "Graph",
    "Mode",
    "Model",
    "Parts",
    "assess",
    "assess_all",
    "find_mode",
    "in_flight",
    "load",
    "open_backbone_for",
    "open_model",
    "photos_in",
    "pick_examples",
    "wire",
]
