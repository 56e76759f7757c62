"""LangSmith tracing, which sends the whole state, photo included, to another machine.

Importing this module turns it off for the process, whatever the shell's variables say. Doing so
for our graphs alone would not be enough: a user's graph around our nodes holds the photo too.
"""

import langsmith


def set_tracing(enabled: bool) -> None:
    """Allow or forbid sending runs, with their photos and notes, to LangSmith."""
    langsmith.configure(enabled=enabled)


set_tracing(False)
