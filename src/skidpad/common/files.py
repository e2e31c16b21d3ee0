"""Stored files: plain data with a format version, written atomically."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from skidpad.common.errors import InputError

FORMATS = {"policy": 2, "tire model": 1, "checkpoint": 1, "run": 1, "evidence": 1}

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the study template and the published models inside the package; a checkout has them at its root.
BUNDLED = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parents[1]
PUBLISHED = BUNDLED / "models" / "published"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only once it is whole and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write(path: Path, content: str | bytes) -> None:
    with atomic(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def copy(source: Path, target: Path) -> None:
    write(target, source.read_bytes())


def write_json(path: Path, data: Any, indent: int | None = 2) -> None:
    write(path, json.dumps(data, indent=indent, allow_nan=False) + "\n")


def write_yaml(path: Path, data: Any) -> None:
    from ruamel.yaml import YAML

    with atomic(path) as partial:
        YAML().dump(data, partial)


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from None


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def data_hash(data: Any) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()


def stamp(kind: str) -> dict[str, Any]:
    """The keys that open every stored header."""
    return {"format": kind, "format_version": FORMATS[kind]}


def check_stamp(header: Any, kind: str, path: Path) -> None:
    if not isinstance(header, dict) or header.get("format") != kind:
        raise InputError(f"{path} is not a Skidpad {kind} file")
    if header.get("format_version") not in range(1, FORMATS[kind] + 1):  # each version only adds to the last
        raise InputError(
            f"{path} has {kind} format {header.get('format_version')}, and this Skidpad reads "
            f"up to format {FORMATS[kind]}: upgrade Skidpad"
        )


def save_arrays(path: Path, kind: str, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    """Write arrays and a JSON header as one safetensors file, with a checksum over both."""
    header = stamp(kind) | dict(header)
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    # One metadata key, because safetensors writes several in a random order.
    metadata = {"skidpad": json.dumps(header | {"checksum": checksum(header, arrays)}, allow_nan=False)}
    write(path, safetensors.numpy.save(arrays, metadata))


def load_arrays(path: Path, kind: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    if not path.is_file():
        raise InputError(f"there is no {kind} file at {path}")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {}).get("skidpad", "{}"))
            arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
    except (safetensors.SafetensorError, ValueError, TypeError) as error:
        raise InputError(f"{path} is damaged, or is not a {kind} file ({error})") from None
    check_stamp(header, kind, path)
    if header.pop("checksum", None) != checksum(header, arrays):
        raise InputError(f"{path} is damaged: its contents do not match its checksum")
    return header, arrays


def checksum(header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> str:
    contents = {name: (a.dtype.str, a.shape, hashlib.sha256(a.data).hexdigest()) for name, a in arrays.items()}
    return data_hash([header, contents])
