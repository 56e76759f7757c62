"""The nodes of our graphs. Each works alone in a graph of your own."""

from .agent import Agent
from .classifier import Classifier
from .critic import Critic
from .rationale import Rationale
from .reasoner import Reasoner
from .state import State

__all__ = ["Agent", "Classifier", "Critic", "Rationale", "Reasoner", "State"]
