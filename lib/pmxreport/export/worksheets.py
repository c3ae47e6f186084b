"""Write the cells of `qc.xlsx` so that text stays text, and no formula has a stored result."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, zip_longest
from typing import Any

from xlsxwriter.utility import xl_col_to_name

from pmxreport.document.records import Level, Records, Variable
from pmxreport.wording import number_text

FIRST = 4
"""The row in which a sheet's table starts, under a title, a note and the headers."""


@dataclass(frozen=True)
class Formula:
    """The only kind of cell that is calculated. No label or other text of the user's ever goes into one."""

    text: str
    array: bool = False


Cell = Formula | str | float | None


class Sheet:
    """A worksheet that is being written."""

    def __init__(self, book: Any, name: str, title: str, note: str) -> None:
        self.book, self.name, self.page = book, name, book.add_worksheet(name)
        self.bold, self.row = book.add_format({"bold": True, "align": "left"}), 1
        self.plain = book.add_format({"align": "left"})  # or a number would run into the text on its right
        self.add([title], self.bold)
        self.add([note])

    def start(self, headers: dict[str, str], widths: Sequence[float] = ()) -> None:
        """Head the columns. Formulas refer to them by their keys."""
        self.letters = {key: xl_col_to_name(i) for i, key in enumerate(headers)}
        style = self.book.add_format({"bold": True, "text_wrap": True, "bottom": 1, "valign": "top"})
        self.page.set_row(self.row - 1, 48)
        self.add(headers.values(), style)
        for i, (_, width) in enumerate(zip_longest(headers, widths, fillvalue=16)):
            self.page.set_column(i, i, width, self.plain)
        if self.row == FIRST:
            self.page.freeze_panes(FIRST - 1, 0)

    def add(self, cells: Iterable[Cell], style: Any = None) -> None:
        for column, cell in enumerate(cells):
            place = self.row - 1, column
            # With an empty result the spreadsheet must calculate, and cannot show a number that it has not.
            if isinstance(cell, Formula) and cell.array:
                self.page.write_array_formula(*place, *place, cell.text, style, "")
            elif isinstance(cell, Formula):
                self.page.write_formula(*place, cell.text, style, "")
            elif isinstance(cell, str) and cell.startswith("<r>"):  # which XlsxWriter takes for its markup
                self.page.write_rich_string(*place, cell[:1], self.book.add_format(), cell[1:])
            elif isinstance(cell, str):
                self.page.write_string(*place, cell, style)
            elif cell is not None:
                self.page.write_number(*place, cell, style)
        self.row += 1

    def near(self, offset: int = 0) -> dict[str, str]:
        """The cells of the row that is written next, or of one above or below it."""
        return {key: f"{letter}{self.row + offset}" for key, letter in self.letters.items()}

    def span(self, key: str, first: int, last: int) -> str:
        """Part of a column, as another sheet refers to it."""
        letter = self.letters[key]
        if last > first:
            return f"'{self.name}'!${letter}${first}:${letter}${last}"
        return f"'{self.name}'!${letter}${first}"


@dataclass(frozen=True)
class SheetColumn:
    """A column of a worksheet."""

    header: str
    cells: Sequence[Cell] | str
    """A value for each record, or a formula in which `{key}` stands for that column's cell."""


class RecordSheet(Sheet):
    """The records of one analysis. Its columns have names, such as `error_2`, that make formulas readable."""

    def __init__(
        self, book: Any, number: int, title: str, records: Records, own: dict[str, SheetColumn]
    ) -> None:
        super().__init__(book, f"Records {number}", title, "Do not sort these: formulas rely on their order.")
        columns = {"line": SheetColumn(records.source, records.lines)}
        if records.subjects:
            columns["subject"] = SheetColumn("Subject", records.subjects)
        columns |= own
        for i, variable in enumerate(records.variables):
            if variable.column:
                columns[f"value_{i}"] = SheetColumn(variable.column, variable.values)
            columns[f"level_{i}"] = SheetColumn(f"{variable.name}: level number", _level_numbers(variable, i))
        self.start({key: column.header for key, column in columns.items()})
        for i in range(len(records.lines)):
            here = self.near()
            self.add(
                Formula(column.cells.format_map(here)) if isinstance(column.cells, str) else column.cells[i]
                for column in columns.values()
            )
        self.names = {key: f"{key}_{number}" for key in columns}
        for key, name in self.names.items():
            book.define_name(name, f"={self.span(key, FIRST, max(self.row - 1, FIRST))}")

    def part(self, key: str, run: range) -> str:
        return self.span(key, FIRST + run.start, FIRST + run.stop - 1)


def _level_numbers(variable: Variable, i: int) -> Sequence[Cell] | str:
    """Each record's level as a number: COUNTIFS would not tell the label AA from Aa, and would read a* as a pattern."""
    if not variable.cuts:
        return [code + 1 for code in variable.codes]
    value, above = f"{{value_{i}}}", ">=" if variable.closed == "left" else ">"
    passed = "".join(f"+({value}{above}{number_text(cut)})" for cut in variable.cuts)
    return f"=IF(ISNUMBER({value}),1{passed},{len(variable.cuts) + 2})"


def runs_by_level(values: Sequence[float], variable: Variable) -> list[list[range]]:
    """For each level, the stretches of equal values in which it has a record."""
    runs: list[list[range]] = [[] for _ in variable.levels]
    start = 0
    for _, same in groupby(values):
        run = range(start, start := start + len(list(same)))
        for code in set(variable.codes[run.start : run.stop]):
            runs[code].append(run)
    return runs


@dataclass(frozen=True)
class Recipe:
    """How to recompute one row of a table."""

    variable: Variable
    code: int
    formulas: dict[str, str]
    """By statistic. `{name}` stands for a cell or range in `places`, or for another recomputed statistic."""
    places: dict[str, str]

    @property
    def level(self) -> Level:
        return self.variable.levels[self.code]


def level_places(sheet: RecordSheet, i: int, code: int) -> dict[str, str]:
    """The named columns, and the two ways to ask for a level's records: `{where}` and `{inside}`."""
    level = sheet.names[f"level_{i}"]
    return sheet.names | {"where": f"{level},{code + 1}", "inside": f"({level}={code + 1})"}
