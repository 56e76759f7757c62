"""bitsandbytes, kept from two things that it does on processors with bfloat16 instructions."""

import logging
import sys
from functools import cache
from importlib import import_module
from typing import Any


@cache
def import_bitsandbytes() -> None:
    """Call it before PEFT or transformers imports it, or it fetches native code from the hub."""
    logging.getLogger("bitsandbytes.backends.cpu.ops").setLevel(logging.ERROR)
    modules: dict[str, Any] = sys.modules
    kernels, modules["kernels"] = modules.get("kernels"), None
    try:
        import_module("bitsandbytes")
    finally:
        modules.pop("kernels")
        modules.update({"kernels": kernels} if kernels else {})


def keep_trainable(model: Any) -> None:
    """A 4-bit layer would repack itself at its first answer, for a kernel without gradients."""
    for module in model.modules():
        if hasattr(module, "support_avx512bf16_for_cpu"):
            module.support_avx512bf16_for_cpu = False
