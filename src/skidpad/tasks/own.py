"""Finds a user's own tasks. `tasks/NAME.py` in the working directory is one if it has a class with `id = "NAME"`."""

import re
from importlib import import_module
from typing import Any

from skidpad.common import own_tasks
from skidpad.common.errors import InputError

NAME = r"[a-z][a-z0-9_]{0,63}"


def own_ids() -> list[str]:
    """Reads the files, and runs none."""
    paths = [
        path for path in sorted(own_tasks.folder().glob("*.py")) if re.fullmatch(NAME, path.stem) and path.is_file()
    ]
    return [p.stem for p in paths if re.search(rb"""(?m)^\s+id = ["']%b["']""" % p.stem.encode(), p.read_bytes())]


def load_own(task_id: str) -> Any:
    try:
        module = import_module(f"{own_tasks.PACKAGE}.{task_id}")
    except Exception as error:
        raise own_tasks.mistake(error) or error from None
    classes = [each for each in vars(module).values() if isinstance(each, type) and vars(each).get("id") == task_id]
    if not classes or not hasattr(classes[0], "rules"):
        raise InputError(f'tasks/{task_id}.py must define a task class with `id = "{task_id}"` and `rules`')
    return classes[0]
