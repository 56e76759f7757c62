"""Whether a saved model belongs on a backbone."""

from typing import Protocol, runtime_checkable

from ..core import SavedModel
from .protocol import Backbone


@runtime_checkable
class _KnowsItsWeights(Protocol):
    def require_fit(self, model: SavedModel) -> None: ...


def require_fit(model: SavedModel, backbone: Backbone) -> None:
    """Raise `ModelError` where the backbone can tell that it doesn't. A server seldom can."""
    if isinstance(backbone, _KnowsItsWeights):
        backbone.require_fit(model)
