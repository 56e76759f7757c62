"""Task files and prompt templates."""

from .task_files import DEFAULT_TASK, load_task
from .templates import Prompts

__all__ = ["DEFAULT_TASK", "Prompts", "load_task"]
