"""Task files and prompt templates."""

from .catalogue import TEMPLATES, Template
from .checking import check_prompts
from .faults import Fault
from .guidelines import with_guidelines
from .prompt_set import Prompts
from .task_files import DEFAULT_TASK, load_task
from .template_files import copy_templates
from .trained_wording import changed_wording

__all__ = [
    "DEFAULT_TASK",
    "TEMPLATES",
    "Fault",
    "Prompts",
    "Template",
    "changed_wording",
    "check_prompts",
    "copy_templates",
    "load_task",
    "with_guidelines",
]
