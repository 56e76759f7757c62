"""Output folders: private, locked while in use, and never half-written."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from .errors import FolderError

FINGERPRINTS = "fingerprints.safetensors"
_MARK = ".ftarm-"
_LOCK = ".lock"
_CLUTTER = {".DS_Store", "Thumbs.db"}


def require_claimable(folder: Path, kind: str) -> None:
    """A job's folder must be new, empty, or from an earlier job of this `kind`."""
    if not folder.exists() or _mark(folder, kind).exists():
        return
    if not folder.is_dir():
        raise FolderError(f"{folder} is a file. Name a new folder.")
    if {file.name for file in folder.iterdir()} - _CLUTTER:
        raise FolderError(
            f"{folder} holds files that are not those of an ftarm {kind}. "
            "Name a new or empty folder."
        )


def is_output(file_names: Collection[str]) -> bool:
    """Whether these are the files of a run's or a model's folder."""
    return FINGERPRINTS in file_names or any(name.startswith(_MARK) for name in file_names)


@contextmanager
def claim_folder(folder: Path, kind: str) -> Iterator[Path]:
    """Lock `folder` for one job, and make it private."""
    require_claimable(folder, kind)
    folder.mkdir(parents=True, exist_ok=True)
    if not _mark(folder, kind).exists():
        folder.chmod(0o700)
        _mark(folder, kind).touch()
    try:
        lock = FileLock(folder / _LOCK).acquire(timeout=0)
    except Timeout:
        raise FolderError(f"{folder} is in use by another ftarm process.") from None
    with lock:
        yield folder


def is_claimed(folder: Path, kind: str) -> bool:
    """Whether a job has begun in `folder`, and not released it."""
    return _mark(folder, kind).exists()


def release_folder(folder: Path, kind: str) -> bool:
    """Make a finished job's folder one that no job can claim. Says whether it was claimed."""
    if claimed := is_claimed(folder, kind):
        (folder / _LOCK).unlink(missing_ok=True)
        _mark(folder, kind).unlink(missing_ok=True)
    return claimed


def _mark(folder: Path, kind: str) -> Path:
    return folder / (_MARK + kind)


@contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """Give a path to write to, which replaces `file` only once it is whole."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".{uuid4().hex}.{file.name}")
    try:
        yield draft
        with draft.open("rb+") as stream:
            os.fsync(stream.fileno())
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def write_text(file: Path, text: str) -> None:
    with replacing(file) as draft:
        draft.write_text(text, encoding="utf-8", newline="")
