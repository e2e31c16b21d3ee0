"""Reads a circuit from a table of centre-line points in metres, as people save one."""

import csv
import re
from pathlib import Path

import numpy as np

from skidpad.common.errors import InputError
from skidpad.worlds.circuit import SPACING
from skidpad.worlds.random_circuit import HALF_WIDTH

MIN_POINTS, MAX_POINTS, MAX_BYTES = 10, 200_000, 20_000_000
MIN_LENGTH, MAX_LENGTH = 200.0, 100_000.0
MIN_WIDTH, MAX_WIDTH = 3.0, 60.0

# What a column's heading may be, once lower-cased and split into words.
_HEADINGS = {"x": {"x", "east", "easting"}, "y": {"y", "north", "northing"}, "right": {"right"}, "left": {"left"}}

Row = tuple[int, list[str]]  # a line's number, and its cells


def read_circuit(path: Path) -> np.ndarray:
    """The file's circuit, resampled, and moved so that it is centred on the origin."""
    if not path.is_file():
        raise InputError(f"there is no circuit file at {path}")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES // 10**6} MB for a circuit")
    try:
        return _resample(_checked(_table(path.read_text(encoding="utf-8-sig", errors="replace"))))
    except (InputError, csv.Error) as error:
        raise InputError(f"circuit {path}: {error}") from None


def _table(text: str) -> np.ndarray:
    """Rows of x, y, and the distances to the right and left edges."""
    rows = _rows(text)
    first = next((i for i, (_, cells) in enumerate(rows) if _is_data(cells)), None)
    if first is None:
        raise InputError("it is not numeric: no line of this UTF-8 text holds an x and a y")
    columns, header = _columns(rows[:first], rows[first])
    # Between the header and the first clean row, one with no number is a line of units; any other is a fault.
    body = [row for row in rows[header + 1 : first] if any(map(_is_number, row[1]))] + rows[first:]
    table = np.array([[_number(row, column) for column in columns] for row in body if not _is_comment(row[1])])
    if len(columns) == 3:  # one total width
        return table[:, [0, 1, 2, 2]] * (1, 1, 0.5, 0.5)
    return table if len(columns) == 4 else np.column_stack([table, np.full((len(table), 2), HALF_WIDTH)])


def _rows(text: str) -> list[Row]:
    lines = [line.strip(" ") for line in text.splitlines()]
    data = [line for line in lines if re.search(r"\d", line)]
    sample = data[len(data) // 2] if data else ""
    # A comma is the separator only if nothing else is, since it may be the decimal mark.
    separator = next((mark for mark in ";\t|" if mark in sample), " " if re.search(r"\d +[-\d]", sample) else ",")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [(line, [cell.strip() for cell in cells]) for line, cells in enumerate(reader, 1) if "".join(cells).strip()]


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
    return sum(map(_is_number, cells)) >= 2 and not _is_comment(cells)


def _is_comment(cells: list[str]) -> bool:
    """A spreadsheet's errors, such as #N/A or ####, are bad values and not comments."""
    return cells[0].startswith("#") and not (re.fullmatch(r"#[A-Z/0#]+[!?]?", cells[0]) and any(map(_is_number, cells)))


def _is_number(cell: str) -> bool:
    return re.fullmatch(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,2})?", cell) is not None  # noqa: RUF001


def _number(row: Row, column: int) -> float:
    line, cells = row
    cell = cells[column] if column < len(cells) else ""
    if not _is_number(cell):
        raise InputError(f"it is not numeric: line {line}, column {column + 1} holds {cell[:30]!r}, not a number")
    return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))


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
