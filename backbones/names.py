"""From a backbone's name to the backbone."""

from typing import TYPE_CHECKING

from .protocol import Backbone

if TYPE_CHECKING:
    from .local import LocalBackbone

REMOTE_PREFIX = "openai:"


def open_backbone(
    name: str, resolution: int | None = None, revision: str | None = None, concurrency: int = 8
) -> Backbone:
    """Open a short name, hub id, folder or `openai:MODEL`. No weights load until first use.

    `resolution` and `revision` concern local models, and `concurrency` remote ones.
    """
    # Either import takes seconds, and most runs need only one of them.
    if name.startswith(REMOTE_PREFIX):
        from .remote import openai_backbone

        return openai_backbone(name.removeprefix(REMOTE_PREFIX), concurrency)
    from .checkpoint import Checkpoint

    checkpoint = Checkpoint.find(name, revision)
    from .local import LocalBackbone

    return LocalBackbone(checkpoint, resolution)


def as_local(backbone: Backbone) -> "LocalBackbone | None":
    """The backbone, if it is a local one. Asking this of a remote one imports no torch."""
    if not backbone.abilities.training:
        return None
    from .local import LocalBackbone

    return backbone if isinstance(backbone, LocalBackbone) else None
