"""Vision-language models, local and remote, behind two operations: choose and write."""

from typing import TYPE_CHECKING

from ..core.lazy import lazy_names
from .fit import require_fit
from .names import as_local, open_backbone
from .protocol import Abilities, Backbone, Quantization, Reply, Request
from .simple import ScriptedBackbone, SimpleBackbone

if TYPE_CHECKING:
    from .local import LocalBackbone
    from .remote import RemoteBackbone
else:
    __getattr__ = lazy_names(__name__, LocalBackbone=".local", RemoteBackbone=".remote")

__all__ = [
    "Abilities",
    "Backbone",
    "LocalBackbone",
    "Quantization",
    "RemoteBackbone",
    "Reply",
    "Request",
    "ScriptedBackbone",
    "SimpleBackbone",
    "as_local",
    "open_backbone",
    "require_fit",
]
