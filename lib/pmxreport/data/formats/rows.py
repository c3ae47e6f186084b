"""Tables as people save them: find the names among the first rows, and tell records from other rows."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pmxreport.data.cells import (
    NO_NUMBER,
    NO_VALUE,
    TEXT,
    THOUSANDS,
    Cells,
    Ints,
    Mask,
    Texts,
    as_array,
    clean,
    matches,
    parse,
)
from pmxreport.data.dataset import Dataset
from pmxreport.data.formats.files import Request
from pmxreport.faults import Refusal
from pmxreport.params.model import NUMBER
from pmxreport.wording import counted, listed

HEAD = 200  # rows in which the layout is looked for
_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)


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


class Fields:
    """A piece's lines that are not blank, with their `numbers` in the file and their `widths` in fields.

    The fields stand between runs of spaces, and are found with no loop over lines or values.
    """

    def __init__(self, piece: bytes, first_line: int, also_between: bytes = b"") -> None:
        self.piece = piece
        codes = np.frombuffer(piece, dtype=np.uint8)
        inside = np.zeros(len(codes) + 2, dtype=bool)
        np.greater(codes, ord(" "), out=inside[1:-1])
        for separator in also_between:
            if separator in piece:
                inside[1:-1] &= codes != separator
        # Fields and the gaps between them take turns, so their edges are the offsets of an Arrow array.
        self._edges = np.flatnonzero(inside[1:] != inside[:-1]).astype(np.int64, copy=False)
        breaks = np.flatnonzero(codes == ord("\n"))
        bounds = np.concatenate([[0], np.searchsorted(self._edges, breaks, "right"), [len(self._edges)]])
        filled = np.flatnonzero(np.diff(bounds))
        self._firsts = bounds[filled]
        self.widths: Ints = np.diff(bounds)[filled] // 2
        self.numbers: Ints = (filled + first_line).astype(np.int32)
        self.initials = codes[self._edges[self._firsts]]
        self.next_line = first_line + len(breaks)

    def line(self, i: int) -> str:
        first = self._firsts[i]
        return self.piece[self._edges[first] : self._edges[first + 2 * self.widths[i] - 1]].decode()

    def column(self, rows: Ints, position: int) -> Texts:
        """One field of each of the lines, which must all have it."""
        buffers = [None, pa.py_buffer(self._edges), pa.py_buffer(self.piece)]
        return pa.Array.from_buffers(TEXT, len(self._edges) - 1, buffers).take(
            self._firsts[rows] + 2 * position
        )


def is_value(cell: str) -> bool:
    """Whether a cell holds a number or stands for a missing one."""
    cell = cell.strip()
    return bool(NUMBER.fullmatch(cell.replace(",", "."))) or cell.lower() in NO_VALUE[1:] + NO_NUMBER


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


def ragged(name: str, line: int, found: int, expected: int, text: str) -> Refusal:
    """A line with too few or too many values cannot be read, since nothing says which of them moved."""
    shown = text if len(text) <= 50 else text[:50] + "..."
    remedy = "Delete the line if it is a note. Otherwise complete it, with a dot for a missing value."
    if found > expected:
        remedy = (
            "Put quotes around a value that holds the separator (a decimal comma too), or name every column."
        )
    fault = f'"{shown}" has {counted(found, "value")}, but the table has {expected} columns'
    return Refusal(f"{name}, line {line}: {fault}.", remedy)
