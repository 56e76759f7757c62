"""Where a local model's files are, and which version they are."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Self

from huggingface_hub import hf_hub_download, snapshot_download
from huggingface_hub.errors import GatedRepoError, LocalEntryNotFoundError, RevisionNotFoundError
from huggingface_hub.utils.tqdm import are_progress_bars_disabled, disable_progress_bars
from safetensors import SafetensorError, safe_open

from ..core import ModelError, Record, digest_of_files
from ..core.record import model_files

SHORT_NAMES = {
    "smolvlm-256m": "HuggingFaceTB/SmolVLM-256M-Instruct",
    "smolvlm-500m": "HuggingFaceTB/SmolVLM-500M-Instruct",
    "llama-3.2-11b": "meta-llama/Llama-3.2-11B-Vision-Instruct",
    "llama-3.2-90b": "meta-llama/Llama-3.2-90B-Vision-Instruct",
    "qwen2-vl-2b": "Qwen/Qwen2-VL-2B-Instruct",
    "qwen2-vl-7b": "Qwen/Qwen2-VL-7B-Instruct",
    "qwen2-vl-72b": "Qwen/Qwen2-VL-72B-Instruct",
    "qwen2.5-vl-3b": "Qwen/Qwen2.5-VL-3B-Instruct",
    "qwen2.5-vl-7b": "Qwen/Qwen2.5-VL-7B-Instruct",
    "qwen2.5-vl-72b": "Qwen/Qwen2.5-VL-72B-Instruct",
    "pixtral-12b": "mistral-community/pixtral-12b",
    "deepseek-vl-1.3b": "deepseek-community/deepseek-vl-1.3b-chat",
    "deepseek-vl-7b": "deepseek-community/deepseek-vl-7b-chat",
}
_COMMIT_LENGTH = 40


def source_of(name: str) -> str:
    """The hub id or absolute folder that a backbone's name stands for."""
    if name.lower() in SHORT_NAMES:
        return SHORT_NAMES[name.lower()]
    return str(Path(name).resolve()) if Path(name).is_dir() else name


def on_hub(source: str) -> bool:
    return bool(re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", source))


class Checkpoint(Record):
    """A transformers model on the hub or in a folder. Finding one downloads no weights."""

    source: str
    revision: str
    """A commit on the hub, or a digest of the folder's files."""
    model_type: str
    vision_type: str | None = None

    @classmethod
    def find(cls, name: str, revision: str | None = None) -> Self:
        source = source_of(name)
        with explaining_failure(source):
            if Path(source).is_dir():
                config = Path(source, "config.json")
                revision = digest_of_files(*model_files(Path(source)))
            elif on_hub(source):
                commit = revision if revision and len(revision) == _COMMIT_LENGTH else None
                try:
                    config = Path(hf_hub_download(source, "config.json", revision=commit))
                except (RevisionNotFoundError, LocalEntryNotFoundError):
                    if not commit:
                        raise
                    # Hubs squash history and mirrors renumber it. `weights_digest` still tells
                    # whether these are the weights that an adapter needs.
                    config = Path(hf_hub_download(source, "config.json"))
                revision = config.parent.name
            else:
                raise ModelError(
                    f"{name} is not a backbone. Give a short name ({', '.join(SHORT_NAMES)}), "
                    "a hub id, a folder, gpt-4o, gpt-4o-mini or openai:MODEL."
                )
            fields = json.loads(config.read_bytes())
        return cls(
            source=source,
            revision=revision,
            model_type=fields.get("model_type", "unknown"),
            vision_type=(fields.get("vision_config") or {}).get("model_type"),
        )

    @property
    def name(self) -> str:
        short = {hub_id: short for short, hub_id in SHORT_NAMES.items()}
        return short.get(self.source, self.source)

    def config_file(self) -> Path:
        if Path(self.source).is_dir():
            return Path(self.source, "config.json")
        return Path(hf_hub_download(self.source, "config.json", revision=self.revision))

    def folder(self) -> Path:
        """The folder that holds the model, which is downloaded if need be."""
        if Path(self.source).is_dir():
            return Path(self.source)
        wanted = ["*.json", "*.jinja", "*.txt", "*.model", "*.safetensors"]
        with explaining_failure(self.source):
            folder = self.config_file().parent
            # The hub draws a progress bar even where it has nothing to fetch.
            quiet = any(folder.glob("*.safetensors")) and not are_progress_bars_disabled()
            with disable_progress_bars() if quiet else nullcontext():
                snapshot_download(
                    self.source,
                    revision=self.revision,
                    allow_patterns=wanted,
                    ignore_patterns=["*/*", "consolidated*"],
                )
        return folder

    def parameters(self) -> int:
        count = 0
        for file in self.folder().glob("*.safetensors"):
            with safe_open(file, "np") as weights:
                names = weights.keys()
                count += sum(math.prod(weights.get_slice(name).get_shape()) for name in names)
        return count

    def weights_digest(self) -> str:
        """The same for the same weights, wherever they came from."""
        return digest_of_files(*sorted(self.folder().glob("*.safetensors")))


@contextmanager
def explaining_failure(source: str) -> Iterator[None]:
    try:
        yield
    except GatedRepoError:
        raise ModelError(
            f"{source} is gated. Accept its licence at huggingface.co/{source}, "
            "then run `hf auth login` or set HF_TOKEN."
        ) from None
    except RuntimeError as error:
        raise ModelError(f"Can't load the backbone {source}: {error}") from error
    except (OSError, ValueError, SafetensorError) as error:
        raise ModelError(
            f"Can't load the backbone {source}. Check its name; a model from the hub needs the "
            f"network once. The cause: {error}"
        ) from error
