"""A page of thumbnails, on which a person can judge the twins that were found."""

import base64
import io
from collections.abc import Sequence
from html import escape
from pathlib import Path

from ..core import FolderError, digest_of
from ..core.folders import replacing
from ..core.progress import progress
from ..encoders import cache_folder
from .check import has_conflict
from .labelled_set import Sample
from .photos import read_photo

_SIDE = 160
_MARK = b"<!doctype html><!-- ftarm contact sheet -->\n"
_HEAD = f"""<html lang="en"><meta charset="utf-8"><title>Twins (patient data)</title>
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body {{ font: 14px system-ui, sans-serif; margin: 1.5rem }}
main, section {{ display: flex; flex-wrap: wrap; gap: 8px }}
section {{ padding: 8px; border: 2px solid #bbb; border-radius: 6px }}
.conflict {{ border: 2px dashed #c00; background: #fee }}
figure {{ margin: 0; width: {_SIDE}px; font-size: 11px; overflow-wrap: anywhere }}
img {{ width: {_SIDE}px; height: {_SIDE}px; object-fit: contain }}
b {{ display: block; font-size: 13px }}
</style>
<h1>Twins</h1>
<p><strong>Patient data: don't share this page.</strong> Each box is one group.
Those with conflicting labels come first, in a dashed red box.</p>
"""


def place_sheet(source: str | Path, file: Path | None = None) -> Path:
    """Where the sheet of a set goes: in the cache, or else in `file` if that is a safe place."""
    data = Path(source).expanduser().resolve()
    if file is None:
        return cache_folder("sheets") / f"{digest_of(str(data))[:16]}.html"
    if file.suffix.lower() not in (".html", ".htm"):
        raise FolderError(f"The contact sheet is a web page: end {file} in .html.")
    folder = data.parent if data.is_file() else data
    if file.resolve().is_relative_to(folder):
        raise FolderError(f"{file} is inside the data folder {folder}. Name another place.")
    if file.exists() and not _is_sheet(file):
        raise FolderError(f"{file} exists, and is not a contact sheet. Name a new file.")
    return file


def write_sheet(duplicates: Sequence[Sequence[Sample]], file: Path) -> None:
    """Write one offline page, which only its owner can read."""
    try:
        with replacing(file) as draft, progress("Contact sheet", len(duplicates)) as advance:
            draft.touch(0o600)
            with draft.open("wb") as page:
                page.write(_MARK + f"{_HEAD}<main>".encode())
                for group in sorted(duplicates, key=has_conflict, reverse=True):
                    style = ' class="conflict"' if has_conflict(group) else ""
                    section = f"<section{style}>{''.join(map(_figure, group))}</section>\n"
                    page.write(section.encode(errors="replace"))
                    advance(1)
                page.write(b"</main></html>" if duplicates else b"No twins.</main></html>")
    except OSError as error:
        raise FolderError(f"{file} can't be written: {error.strerror}") from None


def _is_sheet(file: Path) -> bool:
    try:
        with file.open("rb") as page:
            return page.read(len(_MARK)) == _MARK
    except OSError:
        return False


def _figure(sample: Sample) -> str:
    image, jpeg = read_photo(sample.path).image(), io.BytesIO()
    image.thumbnail((_SIDE, _SIDE))
    image.save(jpeg, "JPEG", quality=80)
    encoded = base64.b64encode(jpeg.getvalue()).decode()
    facts = filter(None, [sample.label, None if sample.fold is None else f"fold {sample.fold}"])
    return (
        f'<figure><img alt="" src="data:image/jpeg;base64,{encoded}">'
        f"<figcaption><b>{escape(', '.join(facts))}</b>{escape(sample.name)}</figcaption></figure>"
    )
