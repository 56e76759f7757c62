"""Progress of long work, on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress

_LOG_SECONDS = 30

stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


@contextmanager
def progress(title: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
    """Give a function that advances a bar; in a log file, a line now and then stands for it."""
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    logged = time.monotonic()
    with Progress(
        *columns,
        console=stderr,
        transient=True,
        redirect_stdout=False,
        disable=not stderr.is_terminal,
    ) as bar:
        task = bar.add_task(escape(title), total=total, completed=done)

        def advance(steps: int) -> None:
            nonlocal logged
            bar.advance(task, steps)
            if bar.disable and time.monotonic() - logged > _LOG_SECONDS:
                logged = time.monotonic()
                stderr.print(f"{title}: {bar.tasks[0].completed:.0f}/{total}")

        yield advance
