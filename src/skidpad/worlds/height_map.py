"""Reads a user's own terrain: a grid of heights, with north at the top."""

import warnings
from pathlib import Path

import numpy as np

from skidpad.common.errors import InputError
from skidpad.common.text_table import is_comment, is_number, number, read_rows

MAX_SIDE, MAX_TEXT_BYTES, MAX_RELIEF = 4097, 50_000_000, 5000.0
_TEXT, _IMAGES = (".csv", ".tsv", ".txt"), (".png", ".tif", ".tiff")
SUFFIXES = (*_TEXT, ".npy", *_IMAGES)


def read_height_map(path: Path, white: float) -> np.ndarray:
    """Heights in metres by (x, y), with 0 at the centre. In an image of whole numbers, white is `white` above black."""
    if not path.is_file():
        raise InputError(f"there is no height map at {path}")
    suffix = path.suffix.lower()
    try:
        grid = _table(path) if suffix in _TEXT else _image(path, white) if suffix in _IMAGES else _array(path)
        heights = _checked(grid)[::-1].T
    except (ValueError, OSError, EOFError) as error:
        raise InputError(f"height map {path}: {error}") from None
    return np.ascontiguousarray(heights - heights[len(heights) // 2, heights.shape[1] // 2], np.float32)


def _table(path: Path) -> np.ndarray:
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_TEXT_BYTES // 10**6} MB for text; save it as .npy")
    rows = [row for row in read_rows(path) if not is_comment(row[1])]
    columns = [i for i, cell in enumerate(rows[len(rows) // 2][1]) if cell] if rows else []
    # A title has few numbers. A row with more is data, and a bad cell in it is a fault.
    first = next((i for i, (_, cells) in enumerate(rows) if 2 * sum(map(is_number, cells)) >= len(columns)), None)
    if first is None:
        raise InputError("it is not numeric: no line of this UTF-8 text holds a row of heights")
    span = range(columns[0], columns[-1] + 1)
    for line, cells in rows[first:]:
        if any(cells[: span.start]) or any(cells[span.stop :]):
            raise InputError(f"line {line} has more than the {len(span)} values of the others")
    grid = np.array([[number(row, column) for column in span] for row in rows[first:]])
    for name, labels, next_to in (("row", grid[0], grid[-1]), ("column", grid[:, 0], grid[:, -1])):
        if len(labels) > 2 and (np.diff(labels) == 1).all() and not (np.diff(next_to) == 1).all():
            raise InputError(f"its first {name} counts up by one, as labels do; save the heights alone")
    return grid


def _image(path: Path, white: float) -> np.ndarray:
    from PIL import Image

    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as image:
            _check_shape(image.size)  # before it is unpacked
            if image.mode == "F":
                return np.asarray(image)
            if image.mode.startswith("I"):
                return np.asarray(image) * (white / 65535)
            colours = np.asarray(image.convert("RGB"))
    except Image.DecompressionBombError:
        raise InputError(f"it has more than the limit of {MAX_SIDE} points a side") from None
    if (colours != colours[..., :1]).any():
        raise InputError("it is in colour, and only grey stands for a height")
    return colours[..., 0] * (white / 255)


def _array(path: Path) -> np.ndarray:
    grid = np.lib.format.open_memmap(path, "r")
    if grid.dtype.kind not in "iuf":
        raise InputError(f"it holds {grid.dtype}, not numbers")
    return grid


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or not 2 <= min(shape) <= max(shape) <= MAX_SIDE:
        raise InputError(f"it must be a grid of 2 to {MAX_SIDE} points a side, not {' by '.join(map(str, shape))}")


def _checked(grid: np.ndarray) -> np.ndarray:
    _check_shape(grid.shape)
    grid = np.asarray(grid, float)
    if not np.isfinite(grid).all():
        row, column = np.argwhere(~np.isfinite(grid))[0] + 1
        raise InputError(f"row {row}, column {column} has no height")
    if np.ptp(grid) > MAX_RELIEF:
        raise InputError(f"its heights run from {grid.min():g} to {grid.max():g} m; does one stand for missing data?")
    return grid
