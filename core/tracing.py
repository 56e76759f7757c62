"""LangSmith tracing, which sends the whole state, photo included, to another machine.

Importing this module turns it off for the process, whatever the shell's variables say. Doing so
for our graphs alone would not be enough: a user's graph around our nodes holds the photo too.
"""

import os

import langsmith


def set_tracing(enabled: bool) -> None:
    """Allow or forbid sending runs, with their photos and notes, to LangSmith."""
    # LangChain raises an error when it finds these retired switches with tracing off.
    for retired in ("LANGCHAIN_TRACING", "LANGCHAIN_HANDLER"):
        os.environ.pop(retired, None)
    langsmith.configure(enabled=enabled)


set_tracing(False)
