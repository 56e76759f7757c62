"""Whether a model fits in memory, worked out from its configuration alone."""

from dataclasses import dataclass
from typing import Any, Self

import psutil
import torch
from torch import nn

from ..core import ModelError
from .precision import PRECISION_VARIABLE, Precision

# NF4 keeps one scale for each 64 weights, which is quantized in its turn.
_BYTES_A_WEIGHT = {"8bit": 1.0, "4bit": 0.516}
# Activations and caches of one photo. Larger batches shrink to what is left.
_HEADROOM = 1.1


@dataclass(frozen=True)
class Weights:
    """Counts of a model's weights."""

    quantizable: int
    """Those of the language model's linear layers."""
    others: int

    @classmethod
    def of(cls, model: Any) -> Self:
        layers = (one for one in model.get_decoder().modules() if isinstance(one, nn.Linear))
        quantizable = sum(layer.weight.numel() for layer in layers)
        return cls(quantizable, sum(weight.numel() for weight in model.parameters()) - quantizable)

    def bytes_needed(self, precision: Precision) -> float:
        whole = precision.dtype.itemsize
        each = _BYTES_A_WEIGHT[precision.quantize] if precision.quantize else whole
        return _HEADROOM * (self.quantizable * each + self.others * whole)


def free_bytes(device: str) -> int:
    """`cuda` stands for all GPUs together."""
    if device == "cuda":
        return sum(torch.cuda.mem_get_info(gpu)[0] for gpu in range(torch.cuda.device_count()))
    if device.startswith("cuda:"):
        return torch.cuda.mem_get_info(device)[0]
    return psutil.virtual_memory().available


def require_room(name: str, weights: Weights, precision: Precision) -> None:
    free = free_bytes(precision.device)
    if weights.bytes_needed(precision) <= free:
        return
    half = precision.replace(format="bfloat16")
    variable = f"{PRECISION_VARIABLE}=bfloat16"
    also = "" if precision.format == "bfloat16" else f"{variable} and "
    ways = {variable: half.replace(quantize=None)} if also else {}
    ways |= {f"{also}--quantize {bits}": half.replace(quantize=bits) for bits in _BYTES_A_WEIGHT}
    needs = {way: weights.bytes_needed(smaller) for way, smaller in ways.items()}
    if fitting := [f"{way} ({_size(need)})" for way, need in needs.items() if need <= free]:
        advice = f"It would fit with {', or with '.join(fitting)}."
    else:
        advice = (
            f"Even in 4 bits it needs {_size(min(needs.values()))}: use a smaller backbone, more "
            "GPUs, or a server (openai:MODEL@URL)."
        )
    raise ModelError(
        f"{name} needs {_size(weights.bytes_needed(precision))} of memory, and "
        f"{precision.device} has {_size(free)} free. {advice}"
    )


def _size(count: float) -> str:
    return f"{count / 1e9:.1f} GB"
