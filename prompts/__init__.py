"""Task files and prompt templates."""

from .guidelines import with_guidelines
from .rendering import Prompts
from .task_files import DEFAULT_TASK, load_task

__all__ = ["DEFAULT_TASK", "Prompts", "load_task", "with_guidelines"]
