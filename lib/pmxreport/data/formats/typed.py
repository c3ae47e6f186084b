"""Read tables whose cells have types of their own: Parquet, SAS, DataFrames and workbooks."""

import datetime
import hashlib
import io
import re
import zipfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pmxreport.data.cells import TEXT, Cells, Floats, Texts, as_array, clean
from pmxreport.data.dataset import Dataset
from pmxreport.data.dates import DAY
from pmxreport.data.formats.delimited import HEAD, Batch, collect, has_decimal_commas, names_of, words
from pmxreport.data.formats.files import Request
from pmxreport.faults import Refusal, suggestion
from pmxreport.params.yaml_file import encoding_of, western_remark
from pmxreport.wording import listed, number_text

MOST_BYTES = 1_000_000_000  # of a workbook, unpacked
MOST_CELLS = 50_000_000  # from A1 to the last cell of a sheet, since the empty ones take memory too
_SAS_TICKS = {
    r"DATETIME|DATEAMPM|MDYAMPM|NLDATM|DT|[BE]8601D[NTXZ]|IS8601D[NTZ]": 1,
    r"DATE|DDMMYY|MMDDYY|YYMMDD|MONYY|NLDATE|W(EEK|ORD)DAT|([BE]|IS)8601DA": DAY,
}
"""By a SAS column's format, the seconds that 1 stands for."""


def read_parquet(content: bytes, request: Request) -> Dataset:
    from pyarrow import parquet

    file = parquet.ParquetFile(pa.BufferReader(content))
    names, records = file.schema_arrow.names, file.metadata.num_rows
    request.limit(records)
    return _table(names, lambda i: file.read([names[i]]).column(0).combine_chunks(), records, request)


def read_sas(content: bytes, request: Request, transport: bool) -> Dataset:
    """With pyreadstat, since pandas reads the zeros of a transport file as 5.4e-79."""
    import pyreadstat

    if transport and content.count(b"HEADER RECORD*******MEMB") > 1:
        raise Refusal(f"{request.name}: it holds several data sets. Export the one that you need alone.")
    if transport and len(content) % 80:
        raise Refusal(f"{request.name}: it ends in the middle of a record. Copy or export it again.")
    read: Any = pyreadstat.read_xport if transport else pyreadstat.read_sas7bdat
    faults = (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError)
    if not request.part.encoding:
        with suppress(*faults):  # a transport file records no encoding, and others may record a wrong one
            return _sas_table(partial(read, encoding=None), content, request)
    try:
        return _sas_table(partial(read, encoding="ISO-8859-1"), content, request, as_bytes=True)
    except faults as error:
        raise Refusal(
            f"{request.name}: it cannot be read as a SAS file ({error}). Export it again."
        ) from None


def _sas_table(read: Any, content: bytes, request: Request, as_bytes: bool = False) -> Dataset:
    """With `as_bytes`, the text is read as Latin-1, which keeps each byte, and is decoded here."""
    western: set[str] = set()

    def decoded(texts: list[str]) -> list[str]:
        raw = [text.encode("latin-1") for text in texts]
        encoding = request.part.encoding or encoding_of(b"\n".join(raw))
        texts = [text.decode(encoding, "replace") for text in raw]
        if encoding == "cp1252" and not request.part.encoding:
            western.update(*texts)
        return texts

    about = read(io.BytesIO(content), metadataonly=True)[1]
    names = decoded(about.column_names) if as_bytes else about.column_names
    wanted = {about.column_names[i]: names[i] for i in request.positions(names) or [0]}
    frame, _ = read(io.BytesIO(content), usecols=[*wanted], disable_datetime_conversion=True)
    if as_bytes:
        for name in frame.select_dtypes(exclude="number"):
            texts = frame[name].dropna().unique().tolist()
            frame[name] = frame[name].map(dict(zip(texts, decoded(texts), strict=True)))
    table = read_frame(frame.rename(columns=wanted), request)
    for stored, name in wanted.items():
        shown = (about.original_variable_types[stored] or "").upper()
        if name in table.columns:
            tick = next((seconds for formats, seconds in _SAS_TICKS.items() if re.match(formats, shown)), 0)
            table.columns[name] = replace(table.columns[name], sas_tick=tick)
    if western:
        table.remark(western_remark(western))
    return replace(table, header=names)


def read_frame(frame: Any, request: Request) -> Dataset:
    """An index that has a name counts as a column. `read_table` marks the frame of a NONMEM table as such."""
    if named := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(named)

    def column(position: int) -> Any:
        series = frame.iloc[:, position]
        if series.dtype == np.float64:  # whose NaN need not be turned into nulls and back
            return pa.array(series.to_numpy())
        with suppress(pa.ArrowException, OverflowError):
            array = pa.chunked_array([pa.array(series)]).combine_chunks()
            kind = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
            if not isinstance(kind, pa.BaseExtensionType):
                return array
        # Numbers among text, or a type of pandas' own, such as the intervals of pandas.cut.
        return pa.array(series.astype(object).map(str, na_action="ignore"), TEXT)

    return replace(_table(frame.columns, column, len(frame), request), nonmem=bool(frame.attrs.get("nonmem")))


def frame_digest(frame: Any) -> str:
    """A SHA-256 of a DataFrame's names and values, which the same records give on any machine."""
    from pandas.util import hash_pandas_object

    values = frame.astype(dict.fromkeys(frame.select_dtypes(object, exclude="str"), str))
    rows = hash_pandas_object(values, index=any(frame.index.names)).to_numpy().astype("<u8")
    return hashlib.sha256(repr(list(frame.columns)).encode() + rows.tobytes()).hexdigest()


def _table(names: Iterable[Any], column: Callable[[int], Any], records: int, request: Request) -> Dataset:
    header = request.header([clean(str(name)) for name in names], 0)
    rows, where = np.arange(1, records + 1), f"{request.name}, row"
    return request.table(
        header, {i: Cells(_cells(column(i)), rows, where) for i in request.positions(header)}, records
    )


def _cells(array: Any) -> Floats | Texts:
    """Floats where they lose nothing, and else the text that a CSV file would hold."""
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if pa.types.is_float64(array.type) or pa.types.is_boolean(array.type) or _holds_codes(array):
        return as_array(array.cast(pa.float64()))
    if pa.types.is_timestamp(array.type):  # a date is its day alone, as a filter would write it
        array = pc.replace_substring_regex(array.cast(TEXT), r"\.0+$", "")
        if pc.all(pc.ends_with(array, " 00:00:00")).as_py():
            array = pc.replace_substring(array, " 00:00:00", "")
    elif pa.types.is_nested(array.type) or pa.types.is_duration(array.type):
        array = pa.array([None if item is None else _text(item) for item in array.to_pylist()], TEXT)
    return array.cast(TEXT).fill_null("")


def _holds_codes(array: Any) -> bool:
    """Whether these are small whole numbers. Longer ones may be dates, or IDs that a float would round."""
    if not pa.types.is_integer(array.type):
        return False
    return all(abs(limit or 0) < 10**7 for limit in pc.min_max(array).as_py().values())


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

    @cache
    def column(position: int) -> Texts:
        cells = [row[position] for row in rows]
        if datetime.datetime in set(map(type, cells)):  # among which midnight comes as a day alone
            cells = [f"{cell} 00:00:00" if type(cell) is datetime.date else cell for cell in cells]
        return pa.array([_text(cell, mark) for cell in cells], TEXT)

    decimal_comma = has_decimal_commas(cell for row in rows[:HEAD] for cell in row if isinstance(cell, str))
    mark = "," if decimal_comma else "."
    batch = Batch(column, len(header), np.arange(len(rows)) + start + 1)
    table = collect([batch], header, request, f"{request.name}, sheet {sheet.name}, row", decimal_comma)
    if len(book.sheet_names) > 1:
        table.remarks.insert(0, f"the sheet {sheet.name} was read.")
    return table


def _text(cell: Any, decimal_mark: str = ".") -> str:
    """A cell as a CSV file of the sheet would have it."""
    if isinstance(cell, float):
        return number_text(cell).replace(".", decimal_mark)
    if isinstance(cell, datetime.timedelta):  # whose unit a number would lose
        minutes, seconds = divmod(abs(round(cell.total_seconds())), 60)
        return f"{'-' if cell.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(cell, bool):
        return str(cell).upper()
    return str(getattr(cell, "value", cell))  # a spreadsheet's error has its text as a value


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
                        f"{name}: a sheet reaches to the cell {(corner[1] + corner[2]).decode()}, and may span "
                        f"{MOST_CELLS:,} cells. Delete the rows and columns beyond the table, or save it as CSV."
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
    if merges:
        for (top, left), (bottom, _) in sheet.merged_cell_ranges:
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
            f"{request.name}: the sheets {listed(sheet.name for sheet in fitting)} could each hold the records.",
            f"Choose one, as in `sheet: {fitting[0].name}`.",
        )
    return max(fitting, key=lambda sheet: len(sheet.rows))
