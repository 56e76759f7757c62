"""Writing through an exported decoder, which has no Python between its layers.

For one row of a small model, transformers spends most of each token's time outside arithmetic.
"""

import subprocess
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from filelock import FileLock
from torch import Tensor

from ..core import ModelError, digest_of, digest_of_files
from ..core.progress import stderr
from ..encoders import cache_folder
from .checkpoint import Checkpoint
from .masks import additive
from .past import Past, aligned
from .precision import PRECISION_VARIABLE
from .rows import Writing
from .steps import Steps

GRAPH = "decoder.xml"

# About what an export takes. So a short job never waits for one, and a long one soon gains.
_PATIENCE_SECONDS = 40


class ExportedDecoder:
    """A base model's decoder with 8-bit weights: exported once, and kept in the cache folder."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        exporter = digest_of_files(Path(__file__).with_name("exporting.py"))
        libraries = [version(name) for name in ("openvino", "nncf", "transformers")]
        self._name = digest_of(checkpoint.revision, exporter, libraries)
        self._compiled: Any = None
        self._seconds_without = 0.0
        self._has_failed = False

    def missed(self, seconds: float) -> None:
        """Count time that was spent writing without it."""
        self._seconds_without += seconds

    def compiled(self, now: bool = False) -> Any:
        """The decoder; None while it isn't worth the wait, or if it can't be had unless `now`."""
        if self._compiled is None and (now or not self._has_failed):
            folder = cache_folder("decoders") / self._name
            try:
                if now or self._seconds_without > _PATIENCE_SECONDS:
                    self._export(folder)
                if folder.exists():
                    self._compiled = self._load(folder)
            except (ModelError, OSError) as error:
                if now:
                    raise
                self._has_failed = True
                stderr.print(f"Writing goes on more slowly. {error}")
        return self._compiled

    def _load(self, folder: Path) -> Any:
        try:
            return compile_graph(folder / GRAPH, cache_type="f16")
        except RuntimeError as error:
            raise ModelError(f"The exported decoder is damaged: delete {folder}.") from error

    def _export(self, folder: Path) -> None:
        with FileLock(folder.with_suffix(".lock")):
            if folder.exists():
                return
            stderr.print(f"Exporting {self._checkpoint.name} for faster writing. It is done once.")
            with TemporaryDirectory(dir=folder.parent) as work:
                draft = Path(work, "decoder")
                draft.mkdir()
                program = [sys.executable, "-P", "-m", f"{__package__}.exporting"]
                export = subprocess.run(
                    [*program, self._checkpoint.folder(), draft], capture_output=True, text=True
                )
                if export.returncode:
                    cause = export.stderr.strip().rpartition("\n")[2]
                    raise ModelError(
                        f"Exporting {self._checkpoint.name} failed with status {export.returncode} "
                        f"({cause}). {PRECISION_VARIABLE}=float32 does without."
                    )
                draft.rename(folder)


def compile_graph(file: Path, cache_type: str) -> Any:
    from .openvino_runtime import openvino

    settings = {
        "INFERENCE_PRECISION_HINT": "f32",
        "KV_CACHE_PRECISION": cache_type,
        "INFERENCE_NUM_THREADS": torch.get_num_threads(),
        "ENABLE_CPU_PINNING": False,
    }
    return openvino.Core().compile_model(file, "CPU", settings)


class ExportedSteps(Steps):
    """Steps that go on from the keys and values that transformers computed for the prompts."""

    def __init__(
        self, model: Any, compiled: Any, rows: Sequence[Writing], pasts: Sequence[Past]
    ) -> None:
        from .openvino_runtime import openvino

        super().__init__(rows)
        self._embed = model.get_input_embeddings()
        self._request = compiled.create_infer_request()
        self._rows = torch.arange(len(pasts), dtype=torch.int32)
        states = sorted(self._request.query_state(), key=lambda state: state.name)
        for layer, pair in enumerate(zip(states[::2], states[1::2], strict=True)):
            for state, tensor in zip(pair, aligned(pasts, layer).float(), strict=True):
                state.state = openvino.Tensor(tensor.numpy())

    def _forward(self, tokens: Tensor, positions: Tensor, visible: Tensor) -> Tensor:
        mask = additive(visible, torch.float32)
        inputs = (self._embed(tokens).float(), mask, positions, self._rows)
        outputs = self._request.infer(
            [tensor.numpy() for tensor in inputs], share_inputs=True, share_outputs=True
        )
        self._rows = torch.arange(len(tokens), dtype=torch.int32)
        return torch.from_numpy(outputs[0])

    def keep(self, rows: list[int]) -> None:
        super().keep(rows)
        self._rows = self._rows[rows]
