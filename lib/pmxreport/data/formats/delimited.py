"""Read text whose values are separated by commas, semicolons, tabs, bars or spaces, as people save it.

The names are found among the first rows, and records are told from other rows. Workbooks share those rules.
"""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pmxreport.data.cells import TEXT, THOUSANDS, Cells, Texts, as_array, clean, is_value, matches, parse
from pmxreport.data.dataset import Dataset, Ints, Mask
from pmxreport.data.formats.files import Request
from pmxreport.faults import Refusal
from pmxreport.params.model import NUMBER
from pmxreport.wording import counted, listed

HEAD = 200  # rows in which the layout is looked for
SEPARATORS = "\t;,| "  # a file that two of them fit has the earlier one
MOST_QUOTED = 20_000_000  # bytes that are read in search of a closing quote
_AS_SPACES = bytes.maketrans(b"\0\t\v\f\x1a", b"     ")  # with page breaks, and DOS's end of a file
_GROUPED = r"\s*[-+−]?[1-9]\d{0,2}\.\d{3}\s*"
_MILLIONS = r"\s*[-+−]?[1-9]\d{0,2}(\.\d{3}){2,}\s*"
_POINT = r"\s*[-+−]?\d*\.\d+(e[-+]?\d+)?\s*"
_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)
_QUOTED = re.compile(r'"[^"]*"')
_BARE_WORD = re.compile(r"\b(?!(NA|NaN|Inf|TRUE|FALSE)\b)[^\W\d]")  # which R would have put in quotes


@dataclass(frozen=True)
class Batch:
    """Rows that follow each other: their cells by column, and the line of each."""

    column: Callable[[int], Texts]
    width: int
    lines: Ints
    comments: int = 0
    """Lines of comment that were among them."""

    def row(self, i: int) -> list[str]:
        return [self.column(position)[i].as_py().strip() for position in range(self.width)]


@dataclass(frozen=True)
class _Row:
    cells: list[str]
    start: int
    end: int
    """How many lines lie before it, and how many up to its end."""

    @cached_property
    def filled(self) -> int:
        """Its width without the empty cells at its end."""
        return max(i for i, cell in enumerate(self.cells, 1) if cell.strip())

    def fits(self, names: "_Row") -> bool:
        """Whether it can stand under these names, with separators to spare or with R's row name in front."""
        width = len(self.cells)
        return width == len(names.cells) + 1 or (self.filled <= len(names.cells) and width >= names.filled)


class _Form:
    """How a file writes its records, judged by the first of them. `lines` are the first ones, from the names on."""

    def __init__(self, separator: str, header: list[str], records: list[_Row], lines: list[str]) -> None:
        self.separator, self.header = separator, header
        self.width = max(len(header), min((len(row.cells) for row in records), default=0))
        """With the separators that its records all end in, beyond those between the names."""
        ends = sorted(row.filled for row in records if len(row.cells) == self.width) or [len(header)]
        self.usual = min(ends[len(ends) // 2], len(header))
        """The column up to which most of its records have values."""
        cells = (cell for row in records if len(row.cells) >= len(header) for cell in row.cells)
        self.plain_cells = not any(" " in cell.strip() for cell in cells)
        unquoted = _QUOTED.sub("", "\n".join(lines))
        self.from_r = any('"' in line for line in lines[1:]) and not _BARE_WORD.search(unquoted)
        """Whether all its text is in quotes, so that a bare NA is no label."""

    def mended(self, text: str, width: int) -> str | None:
        """A line of another `width` as the others are written, if nothing can have moved in it."""
        named = max((i for i, name in enumerate(self.header, 1) if name), default=1)
        values = text.rstrip(f" {self.separator}")
        filled = width - text.count(self.separator, len(values))
        # A stray separator among the values would push the last one into a column that is usually empty.
        if width >= named and filled <= (self.usual if width > self.width else len(self.header)):
            return values + self.separator * (self.width - filled)
        if self.separator == "\t" and self.plain_cells and len(cells := text.split()) == named == self.usual:
            return "\t".join(cells) + "\t" * (self.width - named)
        return None


def read_delimited(head: list[str], pieces: Iterator[bytes], request: Request) -> Dataset:
    """`head` is the first lines of the first of the `pieces`."""
    separator, rows = _layout(head, request)
    found = names_of(rows[0].cells, request)
    width = len(rows[0].cells)
    if found:
        below, skipped = rows[1:], rows[0].end
    else:
        below, skipped = rows, rows[0].start
        if rows[0].filled <= len(request.part.columns) < width:
            width = len(request.part.columns)
    header = _with_row_names(request.header(found, width), below, head)
    body: Iterable[bytes] = chain(next(pieces).split(b"\n", skipped)[skipped:], pieces)
    records = [row for row in below if not _is_comment(head[row.start], header)]
    quoted = any('"' in line for line in head[skipped:])
    if separator == " " and (not quoted or all(len(row.cells) >= len(header) for row in records)):
        body = map(_single_spaced, body)  # a run of spaces hides no empty value
    batches = _batches(body, skipped + 1, _Form(separator, header, records, head[rows[0].start :]), request)
    cells = [cell for row in below for cell in row.cells]
    table = collect(batches, header, request, f"{request.name}, line", has_decimal_commas(cells))
    return _doubting_thousands(table, cells, separator)


def _layout(head: list[str], request: Request) -> tuple[str, list[_Row]]:
    """The separator, and the rows from the names on.

    The names are the row with most of those asked for. Failing that, they are the row with the most words
    among those that are as wide as the rows below them.
    """
    candidates = []
    for rank, separator in enumerate(SEPARATORS):
        rows = _split(head, separator)
        for i, row in enumerate(rows[: HEAD // 2]):
            width, below = len(row.cells), rows[i + 1 : i + 21]
            if width > 1 or separator == " ":
                fits = 2 * sum(record.fits(row) for record in below) > len(below)
                heads = width > 1 and names_of(row.cells, request) is not None
                candidates.append(((request.named(row.cells), fits, heads, -rank), separator, rows[i:]))
    if not candidates:
        raise Refusal(f"{request.name}: it is empty. Check that it was written in full.")
    best = max(score for score, _, _ in candidates)
    tied = [(separator, rows) for score, separator, rows in candidates if score == best]
    separator, rows = max(tied, key=lambda candidate: words(candidate[1][0].cells))
    # Where no row has names, the most words are no reason to pass over the records above.
    return (separator, rows) if names_of(rows[0].cells, request) else tied[0]


def _split(head: list[str], separator: str) -> list[_Row]:
    lines = [" ".join(line.split()).removeprefix("# ") for line in head] if separator == " " else head
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    rows, start = [], 0
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                rows.append(_Row(cells, start, reader.line_num))
            start = reader.line_num
    except csv.Error:  # a field beyond the module's limit: this separator, or an open quote, makes no table
        pass
    return rows


def _with_row_names(header: list[str], rows: list[_Row], head: list[str]) -> list[str]:
    """Names for records that start with R's row names, and none for separators that only the names end in."""
    if (
        any(row.filled > len(header) for row in rows)
        and all(len(row.cells) == len(header) + 1 and re.match(r'"\d+"', head[row.start]) for row in rows)
        and len({row.cells[0] for row in rows}) == len(rows)
    ):
        return ["", *header]
    while rows and not header[-1] and all(len(row.cells) < len(header) for row in rows):
        header = header[:-1]
    return header


def _single_spaced(piece: bytes) -> bytes:
    piece = piece.translate(_AS_SPACES)
    while b"  " in piece:
        piece = piece.replace(b"  ", b" ")
    return piece.replace(b"\n ", b"\n").replace(b" \n", b"\n").strip(b" ")


def _is_comment(text: str, header: list[str]) -> bool:
    """Whether a line that does not fit the columns is a comment."""
    return text.lstrip().startswith(("#", "@", "C") if header[0].upper() == "C" else ("#", "@"))


def _batches(pieces: Iterable[bytes], line: int, form: _Form, request: Request) -> Iterator[Batch]:
    for piece in _between_quotes(pieces):
        lines = np.arange(line, line + piece.count(b"\n"))
        if b'"' in piece:
            piece = piece.replace(f'{form.separator} "'.encode(), f'{form.separator}"'.encode())
        yield _batch(piece, lines, form, request)
        line += len(lines)


def _between_quotes(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Pieces that end in a line feed, and not inside a quoted value."""
    held = b""
    for piece in pieces:
        held += piece
        if b'"' not in held or held.count(b'"') % 2 == 0 or len(held) > MOST_QUOTED:
            if held:
                yield held.removesuffix(b"\n") + b"\n"
            held = b""
    if held:
        yield held + b"\n"


def _parsed(piece: bytes, form: _Form) -> tuple[Any, list[Any]]:
    """An Arrow table of the rows that have the form's width, and the others."""
    from pyarrow import csv as arrow_csv

    odd: list[Any] = []

    def note(row: Any) -> str:
        odd.append(row)
        return "skip"

    positions = [str(i) for i in range(form.width)]
    table = arrow_csv.read_csv(
        pa.BufferReader(piece),
        arrow_csv.ReadOptions(column_names=positions, use_threads=False, block_size=len(piece) + 1),
        arrow_csv.ParseOptions(
            delimiter=form.separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=note,
        ),
        arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(positions, TEXT),
            check_utf8=False,
            null_values=["NA"],
            strings_can_be_null=form.from_r,
            quoted_strings_can_be_null=False,
        ),
    )
    return table, odd


def _batch(piece: bytes, lines: Ints, form: _Form, request: Request) -> Batch:
    # The last line is a probe: it comes back as a row of its own unless a quote is still open.
    table, odd = _parsed(piece + b"\n", form)
    fits = np.ones(table.num_rows + len(odd), dtype=bool)
    fits[[row.number - 1 for row in odd]] = False
    spans = np.ones(len(fits), dtype=np.intp)
    if len(fits) != len(lines) + 1:  # some values hold line breaks
        spans[fits] += sum(as_array(pc.count_substring(_cells(column), "\n")) for column in table.columns)
        spans[~fits] += np.array([row.text.count("\n") for row in odd], dtype=np.intp)
    starts = lines[0] + np.cumsum(spans) - spans
    if starts[-1] <= lines[-1]:
        raise Refusal(
            f"{request.name}, line {starts[-1]}: a quote is opened and never closed. Close it, or remove it."
        )
    mended, comments, rows = {}, 0, np.flatnonzero(fits)
    for row in (row for row in odd if row.text.strip(f" \t\x1a{form.separator}")):
        # A line that starts like a comment is one, unless it has a cell for each column.
        comment = _is_comment(row.text, form.header)
        is_record = not comment or row.actual_columns >= len(form.header)
        if is_record and (text := form.mended(row.text, row.actual_columns)):
            mended[row.number - 1] = text
        elif comment:
            comments += 1
        else:
            raise request.ragged(starts[row.number - 1], row.actual_columns, len(form.header), row.text)
    if mended:
        more, odd = _parsed("\n".join([*mended.values(), ""]).encode(), form)
        if odd or more.num_rows != len(mended):
            raise Refusal(
                f"{request.name}, from line {starts[min(mended)]}: quotes do not pair. Remove them."
            )
        order = np.argsort(rows := np.concatenate([rows, list(mended)]))
        table, rows = pa.concat_tables([table, more]).take(order), rows[order]
    columns = table.columns
    # The last row is the probe.
    batch = Batch(cache(lambda i: _cells(columns[i])[:-1]), form.width, starts[rows][:-1], comments)
    for position in range(len(form.header), form.width):
        for i in np.flatnonzero(as_array(pc.not_equal(pc.utf8_trim_whitespace(batch.column(position)), ""))):
            if not _is_comment(text := form.separator.join(batch.row(int(i))), form.header):
                raise request.ragged(batch.lines[i], position + 1, len(form.header), text)
    return batch


def _cells(column: Any) -> Texts:
    """With a dot for R's NA, since a row of empty cells would be no record."""
    return column.combine_chunks().fill_null(".")


def _doubting_thousands(table: Dataset, first_cells: list[str], separator: str) -> Dataset:
    """The table, in which 9.512 is no number where its dot may stand between thousands.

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


def words(row: Sequence[str]) -> int:
    """How many different names a row could be giving."""
    return len({cell for cell in row if cell.strip() and not is_value(cell)})


def names_of(row: Sequence[str], request: Request) -> list[str] | None:
    """A row as column names, or None if it is a record. `@ID` and `#ID` hide a name from NONMEM."""
    if not request.named(row) and (request.part.columns or words(row) <= sum(map(is_value, row))):
        return None
    names = [clean(cell) for cell in row]
    return [names[0].lstrip("#@ ") or names[0], *names[1:]]


def has_decimal_commas(cells: Iterable[str]) -> bool:
    """Whether more cells show a decimal comma than a decimal point. 1,234 and 1.234 show neither."""
    marks = [
        found[1]
        for cell in cells
        if (found := re.fullmatch(r"\s*[-+−]?\d+([.,])\d+([eE][-+]?\d+)?\s*", cell))
        and not re.fullmatch(THOUSANDS, cell.strip())
    ]
    return marks.count(",") > marks.count(".")


def collect(
    batches: Iterable[Batch], header: list[str], request: Request, where: str, decimal_comma: bool
) -> Dataset:
    """The records among the batches. Empty rows, repeats of the names and commented rows are none."""
    parts: dict[int, list[Texts]] = {i: [] for i in (0, *request.positions(header))}
    lines, records, comments, last = [], 0, 0, None
    for batch in batches:
        first = pc.utf8_trim_whitespace(batch.column(0))
        commented = _commented(first, header[0].upper() == "C" and not request.named(["C"]))
        repeats = _rows_like(batch, first, header)
        keep = ~(commented | repeats | _rows_like(batch, first, [""] * len(header)))
        comments += batch.comments + int((commented & ~repeats).sum())
        if keep.any():
            if last is None:
                _refuse_units(batch, np.flatnonzero(keep)[:2], where)
            for i, texts in parts.items():
                texts.append(batch.column(i).filter(keep))
            lines.append(batch.lines[keep])
            request.limit(records := records + len(lines[-1]))
            last = batch, int(np.flatnonzero(keep)[-1])
    if last is None:
        return request.table(header, {}, 0)
    numbers = np.concatenate(lines)
    columns = {i: Cells(pa.concat_arrays(parts.pop(i)), numbers, where, decimal_comma) for i in list(parts)}
    _refuse_summary(last[0].row(last[1]), columns[0])
    table = request.table(header, {i: columns[i] for i in request.positions(header)}, records)
    if comments:
        table.remark(f"{counted(comments, 'line is', 'lines are')} commented out, and not among the records.")
    return table


def _rows_like(batch: Batch, first: Texts, cells: list[str]) -> Mask:
    like = as_array(pc.equal(first, cells[0])).copy()
    for i in range(1, len(cells)):
        if not (rows := np.flatnonzero(like)).size:
            break
        like[rows] = as_array(pc.equal(pc.utf8_trim_whitespace(batch.column(i).take(rows)), cells[i]))
    return like


def _commented(first: Texts, named_c: bool) -> Mask:
    """NONMEM's marks: C in a first column named C that is not in use, and # before one of numbers."""
    hashed = as_array(pc.starts_with(first, "#"))
    if named_c:
        return matches(first, "[C#].*")
    if hashed.all() or not hashed.any() or parse(first.filter(~hashed))[1].any():
        return np.zeros(len(first), dtype=bool)
    return np.asarray(hashed & ~matches(first, r"#N/A|#[A-Z/0]+[!?]"))  # a spreadsheet's errors


def _refuse_units(batch: Batch, rows: Ints, where: str) -> None:
    """A first record with no number, and with words where the next has two numbers or more, is no record."""
    first, second = (batch.row(int(i)) for i in rows[[0, -1]])
    units = [a for a, b in zip(first, second, strict=True) if a and NUMBER.fullmatch(b.replace(",", "."))]
    if len(units) > 1 and not any(map(is_value, first)):
        raise Refusal(
            f"{where} {batch.lines[rows[0]]}: this looks like a row of units or a second row of names "
            f"({listed(units, most=3)}). Delete it."
        )


def _refuse_summary(row: list[str], first: Cells) -> None:
    """A row of totals would pass for one more subject. A label of that spelling has company in its column."""
    word = next(filter(None, row), "")
    if not _SUMMARY.fullmatch(word) or matches(first.cells, rf"\s*{word}\s*").sum() > 1:
        return
    if row[0]:  # among numbers, among enough other labels, or in a row with gaps
        is_summary = first.parsed[1].sum() == 1 or len(first.lines) > 3 or "" in row
    else:  # every row above it has a first cell
        is_summary = first.labels.codes[:-1].min(initial=0) >= 0
    if is_summary:
        raise Refusal(
            f'{first.where} {first.lines[-1]}: "{word}" sums up the rows above it. Delete that row.'
        )
