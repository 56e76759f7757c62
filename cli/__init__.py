"""The command line. Each command imports what it runs only when it runs, so that help is quick."""

from .app import main

__all__ = ["main"]
