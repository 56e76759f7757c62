"""A user's own mode: declaring one, and finding it by `module:name`."""

import importlib
import inspect
import runpy
import sys
import sysconfig
from collections.abc import Callable
from dataclasses import replace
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
    return replace(found, name=name.strip(), code=digest_of_files(*sorted(_files_behind(names))))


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


def _files_behind(names: dict[str, Any]) -> set[Path]:
    """A module's file, and those of the modules that it uses which are not installed libraries."""
    libraries = [sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")]
    files, waiting = {Path(names["__file__"]).resolve()}, [names]
    while waiting:
        for module in filter(None, map(inspect.getmodule, list(waiting.pop().values()))):
            place = getattr(module, "__file__", None)
            if not place or module.__name__.partition(".")[0] == _PACKAGE:
                continue
            file = Path(place).resolve()
            if file not in files and not any(
                file.is_relative_to(Path(one).resolve()) for one in libraries
            ):
                files.add(file)
                waiting.append(vars(module))
    return files
