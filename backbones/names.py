"""From a backbone's name to the backbone."""

from typing import TYPE_CHECKING

from ..core import UnsupportedError
from .protocol import Backbone, Quantization

if TYPE_CHECKING:
    from .local import LocalBackbone

REMOTE_PREFIX = "openai:"
_PRESETS = {"gpt-4o": "openai:gpt-4o", "gpt-4o-mini": "openai:gpt-4o-mini"}


def open_backbone(
    name: str,
    resolution: int | None = None,
    revision: str | None = None,
    concurrency: int = 8,
    quantize: Quantization | None = None,
) -> Backbone:
    """Open a short name, hub id, folder or `openai:MODEL`. No weights load until first use.

    `resolution`, `revision` and `quantize` concern local models, and `concurrency` remote ones.
    """
    name = _PRESETS.get(name.lower(), name)
    if name.lower() == "deepseek-vl2":
        raise UnsupportedError(
            "transformers doesn't run DeepSeek-VL2. Serve it, and name it as openai:MODEL@URL. "
            "deepseek-vl-1.3b and deepseek-vl-7b are its predecessor, a different model."
        )
    # Either import takes seconds, and most runs need only one of them.
    if name.startswith(REMOTE_PREFIX):
        from .remote import openai_backbone

        return openai_backbone(name.removeprefix(REMOTE_PREFIX), concurrency)
    from .checkpoint import Checkpoint

    checkpoint = Checkpoint.find(name, revision)
    from .local import LocalBackbone

    return LocalBackbone(checkpoint, resolution, quantize=quantize)


def as_local(backbone: Backbone) -> "LocalBackbone | None":
    """The backbone, if it is a local one. Asking this of a remote one imports no torch."""
    if not backbone.abilities.training:
        return None
    from .local import LocalBackbone

    return backbone if isinstance(backbone, LocalBackbone) else None
