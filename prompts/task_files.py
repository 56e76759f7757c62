"""Tasks, from their files."""

from pathlib import Path

from ..core import Task

DEFAULT_TASK = "pressure-stages"


def load_task(task: Task | str | Path = DEFAULT_TASK) -> Task:
    """Read a built-in task by its name, or a YAML file."""
    return task if isinstance(task, Task) else Task.from_yaml(task, Path(__file__).parent / "tasks")
