"""Makes a study folder of one's own, from the quick study."""

import shutil
import subprocess
from pathlib import Path

from skidpad.common.errors import InputError
from skidpad.common.files import BUNDLED, copy

FILES = (
    "dvc.yaml",
    "params.yaml",
    "circuits/example.csv",
    ".dvc/config",
    ".dvc/.gitignore",
    ".gitignore",
    ".gitattributes",
)


def init_study(folder: Path) -> None:
    if folder.is_file():
        raise InputError(f"{folder} is a file; choose a new or empty folder")
    if taken := [name for name in FILES if (folder / name).exists()]:
        raise InputError(f"{folder} already has {taken[0]}; choose a new or empty folder")
    if not shutil.which("git"):
        raise InputError("a study needs git, which is not installed")
    for name in FILES:
        copy(BUNDLED / name, folder / name)
    subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)
