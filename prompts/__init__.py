"""Task files and prompt templates."""

from .task_files import DEFAULT_TASK, load_task

__all__ = ["DEFAULT_TASK", "load_task"]
