"""The device and the number format of a local model, chosen by the hardware."""

import os
from typing import Literal, Self, get_args

import torch

from ..core import Record, SettingsError
from .protocol import Quantization

Format = Literal["float32", "bfloat16", "int8"]
PRECISION_VARIABLE = "FTARM_PRECISION"


class Precision(Record):
    """How a local model computes.

    On a processor, `int8` and `bfloat16` let small models write text with 8-bit weights; all else
    is float32 under the first, and bfloat16 under the second.
    """

    device: str
    format: Format
    quantize: Quantization | None = None

    @classmethod
    def choose(
        cls,
        device: str | None = None,
        format: str | None = None,
        quantize: Quantization | None = None,
    ) -> Self:
        """What is left out comes from FTARM_PRECISION, or else from the hardware."""
        device = device or _best_device()
        format = format or os.environ.get(PRECISION_VARIABLE) or _best_format(device)
        if format not in get_args(Format):
            raise SettingsError(
                f"The precision ({PRECISION_VARIABLE}) is one of {', '.join(get_args(Format))}, "
                f"not {format}."
            )
        if format == "int8" and device != "cpu":
            raise SettingsError(f"The precision int8 is for processors. On {device}, quantize.")
        fields = {"device": device, "format": format, "quantize": quantize}
        return cls.checked(fields, "The backbone")

    @property
    def dtype(self) -> torch.dtype:
        return torch.bfloat16 if self.format == "bfloat16" else torch.float32

    @property
    def writes_in_8_bits(self) -> bool:
        return self.device == "cpu" and self.format != "float32" and not self.quantize

    @property
    def key(self) -> str:
        """All of it that changes replies by more than the order of sums does."""
        parts = (str(self.dtype), self.writes_in_8_bits and "int8", self.quantize)
        return " ".join(part for part in parts if part)


def batch_scale(device: str) -> int:
    """How many times a processor's batch it takes to keep the device busy."""
    return 4 if device.startswith("cuda") else 1


def _best_device() -> str:
    if torch.cuda.is_available():
        # Under `accelerate launch` each process has one GPU; a process on its own has them all.
        return f"cuda:{rank}" if (rank := os.environ.get("LOCAL_RANK")) else "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def _best_format(device: str) -> Format:
    if device != "cpu":
        return "bfloat16"
    # Without these instructions bfloat16 is emulated, and several times slower than float32.
    instructions = torch.cpu.get_capabilities()
    return "bfloat16" if instructions.get("avx512_bf16") else "int8"
