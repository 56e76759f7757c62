"""The records that cross package borders, the saved-model format, and errors."""

from .assessment import Assessment, Call, Critique, Finish, Round, Usage
from .case import Case, Example, Photo, Prompt
from .errors import (
    BackboneError,
    DataError,
    FolderError,
    FtarmError,
    ModelError,
    PhotoError,
    PromptTooLongError,
    SettingsError,
    TransportError,
    UnsupportedError,
)
from .label import Label
from .record import Record, digest_of, digest_of_files
from .saved_model import Adapter, Epoch, Manifest, SavedModel
from .task import Task

__all__ = [
    "Adapter",
    "Assessment",
    "BackboneError",
    "Call",
    "Case",
    "Critique",
    "DataError",
    "Epoch",
    "Example",
    "Finish",
    "FolderError",
    "FtarmError",
    "Label",
    "Manifest",
    "ModelError",
    "Photo",
    "PhotoError",
    "Prompt",
    "PromptTooLongError",
    "Record",
    "Round",
    "SavedModel",
    "SettingsError",
    "Task",
    "TransportError",
    "UnsupportedError",
    "Usage",
    "digest_of",
    "digest_of_files",
]
