"""The package that a user's own task files are imported into: `tasks/` of the working directory."""

import traceback
from pathlib import Path

from skidpad.common.errors import InputError

FOLDER = Path("tasks")
PACKAGE = __name__

__path__ = [str(FOLDER.resolve())]


def folder() -> Path:
    """Where the working directory was when Skidpad was imported."""
    return Path(__path__[0])


def is_own(file: str) -> bool:
    return Path(file).resolve().parent == folder()


def at(file: str, line: int | None, problem: str) -> InputError:
    return InputError(f"{FOLDER / Path(file).name}, line {line}: {problem}")


def mistake(error: BaseException) -> InputError | None:
    """An exception as one line about the last of the user's lines that it went through, if there is one."""
    if isinstance(error, SyntaxError) and is_own(str(error.filename)):
        return at(str(error.filename), error.lineno, error.msg)
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if is_own(frame.filename)]
    problem = f"{type(error).__name__}: {str(error).splitlines()[0] if str(error) else ''}"
    return at(frames[-1].filename, frames[-1].lineno, problem) if frames else None
