"""From a set's own class names to a task's labels."""

from collections.abc import Collection, Mapping

from ..core import DataError, Label, Task
from ..core.label import plain_spelling
from .columns import whole_number


def resolve_classes(
    classes: Collection[str], task: Task, label_map: Mapping[str, str]
) -> dict[str, str]:
    """The label of each class that has one. Refuses numbers that could be shifted by one."""
    mapped = {}
    for name, target in label_map.items():
        if (label := task.label_named(target)) is None:
            raise DataError(f"{name} is mapped to {target!r}, which is {not_a_label(task)}.")
        if mapped.setdefault(_form(str(name)), label.name) != label.name:
            raise DataError(f"{name} is mapped to two labels.")
    own = {name: label.name for name in classes if (label := _label_named(name, task))}
    given = {name: mapped[_form(name)] for name in classes if _form(name) in mapped}

    numbers = sorted(name for name in classes if whole_number(name) is not None)
    counts_from_zero = any(whole_number(name) == 0 and name not in own for name in numbers)
    renumbered = any(own[name] != given[name] for name in numbers if name in own and name in given)
    unsure = [name for name in numbers if name not in given]
    if unsure and (counts_from_zero or renumbered):
        raise DataError(
            f"The classes {', '.join(numbers)} are not numbered as the labels of {task.name} are, "
            f"and could be shifted by one. Map each of {', '.join(unsure)} to its label, as in "
            f'--map {numbers[0]}="{task.label_names[0]}".'
        )
    return own | given


def not_a_label(task: Task) -> str:
    return f"not a label of the task {task.name} ({', '.join(task.label_names)})"


def _label_named(name: str, task: Task) -> Label | None:
    return task.label_named(name) or task.label_named(_form(name))


def _form(name: str) -> str:
    number = whole_number(name)
    return plain_spelling(name) if number is None else str(number)
