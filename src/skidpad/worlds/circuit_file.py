"""Reads a circuit from a table of centre-line points in metres, as people save one."""

import re
from pathlib import Path

import numpy as np

from skidpad.common.errors import InputError
from skidpad.common.text_table import Row, is_comment, is_number, number, read_rows
from skidpad.worlds.circuit import SPACING
from skidpad.worlds.random_circuit import HALF_WIDTH

MIN_POINTS, MAX_POINTS, MAX_BYTES = 10, 200_000, 20_000_000
MIN_LENGTH, MAX_LENGTH = 200.0, 100_000.0
MIN_WIDTH, MAX_WIDTH = 3.0, 60.0

# What a column's heading may be, once lower-cased and split into words.
_HEADINGS = {"x": {"x", "east", "easting"}, "y": {"y", "north", "northing"}, "right": {"right"}, "left": {"left"}}


def read_circuit(path: Path) -> np.ndarray:
    """The file's circuit, resampled, and moved so that it is centred on the origin."""
    if not path.is_file():
        raise InputError(f"there is no circuit file at {path}")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES // 10**6} MB for a circuit")
    try:
        return _resample(_checked(_table(read_rows(path))))
    except InputError as error:
        raise InputError(f"circuit {path}: {error}") from None


def _table(rows: list[Row]) -> np.ndarray:
    """Rows of x, y, and the distances to the right and left edges."""
    first = next((i for i, (_, cells) in enumerate(rows) if _is_data(cells)), None)
    if first is None:
        raise InputError("it is not numeric: no line of this UTF-8 text holds an x and a y")
    columns, header = _columns(rows[:first], rows[first])
    # Between the header and the first clean row, one with no number is a line of units; any other is a fault.
    body = [row for row in rows[header + 1 : first] if any(map(is_number, row[1]))] + rows[first:]
    table = np.array([[number(row, column) for column in columns] for row in body if not is_comment(row[1])])
    if len(columns) == 3:  # one total width
        return table[:, [0, 1, 2, 2]] * (1, 1, 0.5, 0.5)
    return table if len(columns) == 4 else np.column_stack([table, np.full((len(table), 2), HALF_WIDTH)])


def _columns(above: list[Row], first: Row) -> tuple[list[int], int]:
    """Which cells to read, by the nearest header that names x and y or else by position; and that header's row."""
    for header, (line, cells) in reversed(list(enumerate(above))):
        words = [set(re.findall("[a-z]+", cell.lower())) for cell in cells if cell != "#"]
        found = {key: [i for i, each in enumerate(words) if each & names] for key, names in _HEADINGS.items()}
        if found["x"] and found["y"] and found["x"] != found["y"]:
            widths = found["right"] + found["left"] or [i for i, each in enumerate(words) if "width" in each]
            if any(len(each) > 1 for each in found.values()) or len(found["right"]) != len(found["left"]):
                raise InputError(f"line {line} must name x and y once each, and both of right and left or neither")
            return found["x"] + found["y"] + widths[:2], header
    columns = [i for i, cell in enumerate(first[1]) if cell]
    if len(columns) not in (2, 4):
        raise InputError(
            f"line {first[0]} has {len(columns)} values: give x,y or x,y,right,left, or a header that names the columns"
        )
    return columns, len(above)


def _is_data(cells: list[str]) -> bool:
    return sum(map(is_number, cells)) >= 2 and not is_comment(cells)


def _checked(table: np.ndarray) -> np.ndarray:
    table = table[np.any(table[:, :2] != np.roll(table[:, :2], -1, axis=0), axis=1)]  # repeated points
    if len(table) < MIN_POINTS:
        raise InputError(f"it is too short: {len(table)} distinct points, and at least {MIN_POINTS} are needed")
    if len(table) > MAX_POINTS:
        raise InputError(f"it has {len(table):,} points, and the limit is {MAX_POINTS:,}")
    steps, widths = _steps(table), table[:, 2] + table[:, 3]
    if steps[-1] > 3 * steps[:-1].max():
        raise InputError(f"it is not closed: its last point is {steps[-1]:.4g} m from its first; finish the loop")
    if not MIN_LENGTH <= steps.sum() <= MAX_LENGTH:
        raise InputError(
            f"it is too {'short' if steps.sum() < MIN_LENGTH else 'long'}: a lap of {steps.sum():.4g} m is outside "
            f"{MIN_LENGTH:.0f} to {MAX_LENGTH:.0f} m; are its coordinates in metres?"
        )
    if table[:, 2:].min() < 0 or widths.min() < MIN_WIDTH or widths.max() > MAX_WIDTH:
        raise InputError(
            f"its road is {widths.min():.4g} to {widths.max():.4g} m wide; it must be {MIN_WIDTH:.0f} to "
            f"{MAX_WIDTH:.0f} m, with no negative distance to an edge"
        )
    return table


def _steps(table: np.ndarray) -> np.ndarray:
    return np.linalg.norm(np.roll(table[:, :2], -1, axis=0) - table[:, :2], axis=1)


def _resample(table: np.ndarray) -> np.ndarray:
    knots = np.concatenate([[0], np.cumsum(_steps(table))])
    stations = np.linspace(0, knots[-1], round(knots[-1] / float(SPACING)), endpoint=False)
    x, y, right, left = (np.interp(stations, knots[:-1], column, period=knots[-1]) for column in table.T)
    points = np.column_stack([x, y])
    points -= (points.min(axis=0) + points.max(axis=0)) / 2
    chords = np.roll(points, -1, axis=0) - np.roll(points, 1, axis=0)
    if (spans := np.linalg.norm(chords, axis=1, keepdims=True)).min() < 0.5 * SPACING:
        raise InputError(
            f"it doubles back on itself {stations[spans.argmin()]:.0f} m into the lap; are its points in order?"
        )
    return np.column_stack([points, chords / spans, left, right]).astype(np.float32)
