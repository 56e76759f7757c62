"""The text of a set's tables and annotation files."""

import json
from pathlib import Path
from typing import Any

from ..core import DataError


def read_text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise DataError(
            f"{file}, line {line}: the text is not UTF-8. Save it as UTF-8 (in Excel, CSV UTF-8)."
        ) from None
    except OSError as error:
        raise DataError(f"{file}: {error.strerror}") from None


def parse_json(text: str, where: object) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise DataError(f"{where}: not valid JSON ({error})") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"the key {max(keys, key=keys.count)!r} occurs twice")
    return fields
