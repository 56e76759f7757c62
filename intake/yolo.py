"""Sets in YOLO's layout: a text file for each photo, with a line for each box or polygon."""

from pathlib import Path

import yaml

from ..core import DataError
from .class_folders import split_column
from .columns import cell_text, whole_number
from .listing import Entry, Listing
from .photos import find_files, is_photo
from .text_files import read_text

_NAME_LISTS = ("classes.txt", "obj.names")


def find_class_names(folder: Path) -> Path | None:
    """The file that names the classes, if `folder` is a YOLO set."""
    if (folder / "data.yaml").is_file():
        return folder / "data.yaml"
    candidates = [
        *(file for file in sorted(folder.glob("[!.]*.y*ml")) if "names" in read_text(file)),
        *(place / name for place in (folder, folder / "labels") for name in _NAME_LISTS),
    ]
    names = next((file for file in candidates if file.is_file()), None)
    # Sets with one folder a class often come with a list of their classes too.
    boxes = (file for file in folder.rglob("*/*.txt") if file.name not in _NAME_LISTS)
    beside = (file for file in folder.glob("*.txt") if file.name not in _NAME_LISTS)
    return names if names and (any(boxes) or any(beside)) else None


def list_yolo(folder: Path, names_file: Path) -> Listing:
    names = _read_names(names_file)
    files = [file.relative_to(folder) for file in find_files(folder)]
    texts = {file for file in files if file.suffix == ".txt" and file.name not in _NAME_LISTS}
    unused = {file for file in texts if "labels" in file.parent.parts}
    listing = Listing(outlined=True)
    for photo in filter(is_photo, files):
        own = photo.with_suffix(".txt")
        moved = Path(*("labels" if part == "images" else part for part in own.parts))
        text = next((file for file in (moved, own) if file in texts), None)
        unused.discard(moved)
        try:
            classes = _read_classes(folder / text, names) if text else ()
        except DataError as error:
            listing.problems.append(str(error))
            continue
        listing.entries.append(
            Entry(
                name=photo.as_posix(),
                path=folder / photo,
                where=str(folder / (text or photo)),
                classes=classes,
                columns=split_column(photo),
            )
        )
    listing.problems += [f"{folder / file}: its photo is missing" for file in sorted(unused)]
    return listing


def _read_names(file: Path) -> dict[int | None, str]:
    if file.name in _NAME_LISTS:
        return dict(enumerate(map(cell_text, read_text(file).rstrip().split("\n"))))
    try:
        # This loader keeps every value as text, so that a class named `no` doesn't become False.
        fields = yaml.load(read_text(file), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise DataError(f"{file}: not valid YAML ({error})") from None
    match fields:
        case {"names": list(names)}:
            return dict(enumerate(map(cell_text, names)))
        case {"names": dict(names)}:
            return {whole_number(key): cell_text(name) for key, name in names.items()}
    raise DataError(f"{file}: no `names` list gives the classes' names")


def _read_classes(file: Path, names: dict[int | None, str]) -> tuple[str, ...]:
    classes = set()
    for number, line in enumerate(read_text(file).split("\n"), 1):
        if not (fields := line.split()):
            continue
        class_id = whole_number(fields[0])
        if class_id is None or len(fields) < 5:
            raise DataError(f"{file}, line {number}: not a class id with a box or polygon")
        if class_id not in names:
            raise DataError(f"{file}, line {number}: the set has no name for class {class_id}")
        classes.add(names[class_id])
    return tuple(sorted(classes))
