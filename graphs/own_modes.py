"""A user's own mode: declaring one, and finding it by `module:name`."""

import ast
import importlib
import runpy
import sys
import sysconfig
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from ..core import SettingsError, digest_of_files
from .modes import MODES, Arrange, Mode

_PACKAGE = __name__.partition(".")[0]


def mode(like: str) -> Callable[[Arrange], Mode]:
    """Make a mode of `arrange(usual, parts)`, which needs what the built-in mode `like` needs.

    `usual` is that mode's `Blueprint`. Return a blueprint, a `StateGraph` or a compiled graph.
    """
    base = find_mode(like)
    return lambda arrange: replace(base, name=arrange.__name__, arrange=arrange)


def find_mode(name: str | Mode) -> Mode:
    """A built-in mode, or a user's, as `module:name` or `file.py:name`."""
    if isinstance(name, Mode):
        return name
    if built_in := MODES.get(name.strip().lower().replace("_", "-")):
        return built_in
    source, _, attribute = name.strip().rpartition(":")
    if not source:
        raise SettingsError(
            f"{name} is not a mode. The modes are {', '.join(MODES)}, and your own as module:name."
        )
    names = _names_in(source)
    if not isinstance(found := names.get(attribute), Mode):
        own = ", ".join(key for key, value in names.items() if isinstance(value, Mode)) or "none"
        raise SettingsError(
            f"{source} has no mode {attribute} (it has {own}). Mark its function with "
            '`@ftarm.graphs.mode(like="arm")`.'
        )
    return replace(
        found,
        name=name.strip(),
        code=digest_of_files(*sorted(_files_behind(Path(names["__file__"])))),
    )


def _names_in(source: str) -> dict[str, Any]:
    file = Path(source) if source.endswith(".py") else None
    if file and not file.is_file():
        raise SettingsError(f"There is no file {source}.")
    # A command's own folder is on the path, where `python` would have put the user's.
    if (folder := str(file.resolve().parent if file else Path.cwd())) not in sys.path:
        sys.path.append(folder)
    if file:
        return runpy.run_path(source, run_name=file.stem)
    try:
        return vars(importlib.import_module(source))
    except ModuleNotFoundError as error:
        raise SettingsError(f"Can't import {source}: {error}") from None


def _files_behind(file: Path) -> set[Path]:
    """A file, and those that it imports, at any depth, other than installed libraries."""
    libraries = [
        Path(sysconfig.get_path(kind)).resolve() for kind in ("stdlib", "purelib", "platlib")
    ]
    files = [file.resolve()]
    for one in files:
        for found in map(Path.resolve, _imported_by(one)):
            if found not in files and not any(map(found.is_relative_to, libraries)):
                files.append(found)
    return set(files)


def _imported_by(file: Path) -> Iterator[Path]:
    """Found by name, so that nothing is run, and imports inside functions count too."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        roots, names = map(Path, sys.path), []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            roots = [file.parents[node.level - 1]] if node.level else roots
            names = [f"{node.module or ''}.{alias.name}".strip(".") for alias in node.names]
        for root, parts in product(roots, [name.split(".") for name in names]):
            places = (root.joinpath(*parts[:end]) for end in range(1, len(parts) + 1))
            files = (one for at in places for one in (at.with_suffix(".py"), at / "__init__.py"))
            yield from (one for one in files if parts[0] != _PACKAGE and one.is_file())
