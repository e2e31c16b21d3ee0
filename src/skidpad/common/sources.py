"""Fingerprints of the source that a module really uses."""

import ast
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from skidpad.common import own_tasks
from skidpad.common.files import data_hash

_ROOT = Path(__file__).parents[2]


def code_hash(*modules: str) -> str:
    """Hash these modules and all of Skidpad that they import, directly or not, without importing any."""
    sources: dict[str, str] = {}
    pending = list(modules)
    while pending:
        name = pending.pop()
        if name not in sources and (found := _read(name)):
            sources[name], imports = found
            pending += imports
    return data_hash(sources)


@cache
def _read(module: str) -> tuple[str, list[str]] | None:
    package, _, name = module.rpartition(".")
    path = (own_tasks.folder() if package == own_tasks.PACKAGE else _ROOT.joinpath(*package.split("."))) / f"{name}.py"
    if not module.startswith("skidpad.") or not path.is_file():
        return None
    source = path.read_text(encoding="utf-8")
    return source, list(_imports(ast.parse(source)))


def _imports(tree: ast.AST) -> Iterator[str]:
    for node in ast.iter_child_nodes(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            # Only a user's own tasks import relatively, from one another.
            module = ".".join(filter(None, (own_tasks.PACKAGE if node.level else None, node.module)))
            yield from (module, *(f"{module}.{alias.name}" for alias in node.names))
        elif not isinstance(node, ast.expr):
            yield from _imports(node)
