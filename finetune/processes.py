"""The processes that train one adapter together under `accelerate launch`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from accelerate import Accelerator

# The others wait while the first trains the specialist.
_LONGEST_WAIT = timedelta(hours=12)


def processes() -> "Accelerator":
    """Join the other processes, if there are any. The backbone places its own weights."""
    import torch
    from accelerate import Accelerator, InitProcessGroupKwargs

    on_processor = not torch.accelerator.is_available()
    group = InitProcessGroupKwargs(backend=None, timeout=_LONGEST_WAIT)
    return Accelerator(
        device_placement=False,
        mixed_precision="no",
        # Without this, accelerate would let each process on a processor train alone.
        cpu=on_processor,
        kwargs_handlers=[group],
    )


@contextmanager
def together() -> Iterator[bool]:
    """Say whether this process leads, and on leaving wait for the others."""
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield True
        return
    team = processes()
    yield team.is_main_process
    team.wait_for_everyone()
