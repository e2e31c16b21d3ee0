"""Reads the cells of a table of numbers, as people save one: with any separator, and either decimal mark."""

import csv
import re
from pathlib import Path

from skidpad.common.errors import InputError

Row = tuple[int, list[str]]  # a line's number, and its cells

_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,2})?")  # noqa: RUF001


def read_rows(path: Path) -> list[Row]:
    """The lines that are not empty."""
    lines = [line.strip(" ") for line in path.read_text(encoding="utf-8-sig", errors="replace").splitlines()]
    data = [line for line in lines if re.search(r"\d", line)]
    sample = data[len(data) // 2] if data else ""
    # A comma is the separator only if nothing else is, since it may be the decimal mark.
    separator = next((mark for mark in ";\t|" if mark in sample), " " if re.search(r"\d +[-\d]", sample) else ",")
    try:
        rows = enumerate(csv.reader(lines, delimiter=separator, skipinitialspace=True), 1)
        return [(line, [cell.strip() for cell in cells]) for line, cells in rows if "".join(cells).strip()]
    except csv.Error as error:
        raise InputError(str(error)) from None


def is_comment(cells: list[str]) -> bool:
    """A spreadsheet's errors, such as #N/A or ####, are bad values and not comments."""
    return cells[0].startswith("#") and not (re.fullmatch(r"#[A-Z/0#]+[!?]?", cells[0]) and any(map(is_number, cells)))


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def number(row: Row, column: int) -> float:
    line, cells = row
    cell = cells[column] if column < len(cells) else ""
    if not is_number(cell):
        raise InputError(f"it is not numeric: line {line}, column {column + 1} holds {cell[:30]!r}, not a number")
    return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
