"""Read a sheet of an Excel or OpenDocument workbook."""

import datetime
import io
import re
import zipfile
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from pmxreport.data.cells import TEXT, Texts
from pmxreport.data.dataset import Dataset
from pmxreport.data.dates import clock_text
from pmxreport.data.formats.request import Request
from pmxreport.data.formats.rows import HEAD, Batch, collect, has_decimal_commas, names_of, words
from pmxreport.faults import Refusal, suggestion
from pmxreport.wording import listed, number_text

MOST_BYTES = 1_000_000_000  # unpacked
MOST_CELLS = 50_000_000  # from A1 to the last cell of a sheet, since the empty ones take memory too


@dataclass(frozen=True)
class _Sheet:
    name: str
    rows: list[list[Any]]
    top: int
    """The row that most resembles the names, and how many of those asked for it has."""
    named: int


def read_workbook(content: bytes, request: Request) -> Dataset:
    from python_calamine import CalamineError, CalamineWorkbook

    _refuse_vast(content, request.name)
    merges = b"opendocument.spreadsheet" not in content[:200]  # calamine knows only Excel's
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = _sheet_names(book.sheet_names, request)
        sheet = _choose([_sheet(book, name, merges, request) for name in names], request)
    except CalamineError as error:
        raise Refusal(f"{request.name}: it cannot be read as a workbook ({error}). Save it again.") from None
    found = names_of([_text(cell) for cell in sheet.rows[sheet.top]], request)
    header = request.header(found, len(sheet.rows[0]))
    start = sheet.top + 1 if found else 0
    rows = sheet.rows[start:]

    def column(position: int) -> Texts:
        cells = [row[position] for row in rows]
        if datetime.datetime in set(map(type, cells)):  # among which midnight comes as a day alone
            cells = [f"{cell} 00:00:00" if type(cell) is datetime.date else cell for cell in cells]
        return pa.array([_text(cell, decimal_comma) for cell in cells], TEXT)

    decimal_comma = has_decimal_commas(cell for row in rows[:HEAD] for cell in row if isinstance(cell, str))
    batch = Batch(
        column, lambda i: [_text(cell).strip() for cell in rows[i]], np.arange(len(rows)) + start + 1
    )
    table = collect([batch], header, request, f"{request.name}, sheet {sheet.name}, row", decimal_comma)
    if len(book.sheet_names) > 1:
        return replace(table, remarks=[f"the sheet {sheet.name} was read.", *table.remarks])
    return table


def _text(cell: Any, decimal_comma: bool = False) -> str:
    """A cell as a CSV file of the sheet would have it."""
    if isinstance(cell, float):
        return number_text(cell).replace(".", ",") if decimal_comma else number_text(cell)
    if isinstance(cell, datetime.timedelta):
        return clock_text(cell)
    return str(cell).upper() if isinstance(cell, bool) else str(getattr(cell, "value", cell))  # or an error's


def _refuse_vast(content: bytes, name: str) -> None:
    if not content.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
            raise Refusal(
                f"{name}: a workbook may unpack to {MOST_BYTES // 10**9} GB. Save the sheet as CSV."
            )
        for member in archive.namelist():
            with archive.open(member) as stream:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', stream.read(4096))
            if corner:
                width = sum(26**i * (letter - 64) for i, letter in enumerate(corner[1][::-1]))
                if width * int(corner[2]) > MOST_CELLS:
                    raise Refusal(
                        f"{name}: a sheet reaches to the cell {(corner[1] + corner[2]).decode()}, "
                        "and may span "
                        f"{MOST_CELLS:,} cells. Delete the rows and columns beyond the table, "
                        "or save it as CSV."
                    )


def _sheet_names(names: list[str], request: Request) -> list[str]:
    if (asked := request.part.sheet) is None:
        return names
    by_position = {str(i): name for i, name in enumerate(names, 1)}
    known = by_position | {name.strip().casefold(): name for name in names}
    if asked.casefold() not in known:
        raise Refusal(f"{request.name}: there is no sheet {asked}. {suggestion(asked, names)}")
    return [known[asked.casefold()]]


def _sheet(book: Any, name: str, merges: bool, request: Request) -> _Sheet:
    sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True) if sheet.height else []
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if merges else ():
        for row in rows[top + 1 : bottom + 1]:  # a cell merged downwards holds for each of its rows
            row[left : left + 1] = rows[top][left : left + 1]
    head = [[_text(cell) for cell in row] for row in rows[: HEAD // 2]]
    scores = [(request.named(row), words(row)) for row in head] or [(0, 0)]
    return _Sheet(sheet.name, rows, scores.index(max(scores)), max(scores)[0])


def _choose(sheets: list[_Sheet], request: Request) -> _Sheet:
    """The sheet that has most of the columns asked for. Where none were, the longest."""
    if not (sheets := [sheet for sheet in sheets if sheet.rows]):
        raise Refusal(f"{request.name}: the sheet is empty. Check that it was saved in full.")
    most = max(sheet.named for sheet in sheets)
    fitting = [sheet for sheet in sheets if sheet.named == most or sheet.named > 2]
    if len(fitting) > 1 and most:
        raise Refusal(
            f"{request.name}: the sheets {listed(sheet.name for sheet in fitting)} could each hold the "
            "records.",
            f"Choose one, as in `sheet: {fitting[0].name}`.",
        )
    return max(fitting, key=lambda sheet: len(sheet.rows))
