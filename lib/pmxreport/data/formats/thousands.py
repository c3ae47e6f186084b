"""Find the columns of a text file in which 9.512 may stand for 9512."""

import re
from dataclasses import replace

import pyarrow.compute as pc

from pmxreport.data.cells import Cells, matches
from pmxreport.data.dataset import Dataset

_GROUPED = r"\s*[-+−]?[1-9]\d{0,2}\.\d{3}\s*"
_MILLIONS = r"\s*[-+−]?[1-9]\d{0,2}(\.\d{3}){2,}\s*"
_POINT = r"\s*[-+−]?\d*\.\d+(e[-+]?\d+)?\s*"


def doubting_thousands(table: Dataset, first_cells: list[str], separator: str) -> Dataset:
    """The table, with such columns read as if they had decimal commas, so that 9.512 is no number.

    One value such as 0.907 or 12.5, in the first rows or in a column that was read, shows decimal points.
    """
    if any(re.fullmatch(_POINT, cell, re.I) and not re.fullmatch(_GROUPED, cell) for cell in first_cells):
        return table
    doubted = [name for name, column in table.columns.items() if _is_doubtful(column, separator)]
    if not doubted or any(map(_shows_points, table.columns.values())):
        return table
    changed = {name: replace(table.columns[name], decimal_comma=True) for name in doubted}
    return replace(table, columns=table.columns | changed)


def _shows_points(column: Cells) -> bool:
    return bool((matches(column.cells, _POINT) & ~matches(column.cells, _GROUPED)).any())


def _is_doubtful(column: Cells, separator: str) -> bool:
    """Spreadsheets that set dots between thousands set semicolons between values. Other files need a sign."""
    cells = pc.unique(column.cells)
    if not matches(cells, _GROUPED).any():
        return False
    if separator == ";" or matches(cells, _MILLIONS).any():
        return True
    hundreds = (matches(cells, r"\s*[1-9]\d\d\s*") & ~matches(cells, r"\s*999\s*")).any()
    # A program that writes 2.150 would write 840.000.
    return bool(hundreds and (separator != "," or matches(cells, r".*\.\d\d0\s*").any()))
