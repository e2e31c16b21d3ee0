"""Writes a task of one's own, as a copy of a template task."""

import inspect
import keyword
import re
from pathlib import Path

from skidpad.common import own_tasks
from skidpad.common.errors import InputError, unknown
from skidpad.common.files import write
from skidpad.tasks.own import NAME
from skidpad.tasks.registry import TASKS, task_class

TEMPLATES = [name[1:] for name in TASKS if name.startswith("_")]


def new_task(name: str, template: str) -> Path:
    path = own_tasks.FOLDER / f"{name}.py"
    if template.lstrip("_") not in TEMPLATES:
        raise unknown("template", template, TEMPLATES)
    if not re.fullmatch(NAME, name) or keyword.iskeyword(name):
        raise InputError(f"a task's name is a letter, then letters, digits or _, all lower case; not '{name}'")
    if name in TASKS or path.exists():
        raise InputError(f"{path if path.exists() else f'the task {name}'} already exists; choose another name")
    original = task_class(f"_{template.lstrip('_')}")
    source = Path(inspect.getfile(original)).read_text(encoding="utf-8").replace(f'"{original.id}"', f'"{name}"')
    write(path, source.replace(f"class {original.__name__}(", f"class Own{name.title().replace('_', '')}("))
    return path
