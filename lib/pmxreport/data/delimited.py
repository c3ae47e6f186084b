"""Read text whose values are separated by commas, semicolons, tabs, bars or spaces."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pmxreport.data.cells import TEXT, as_array
from pmxreport.data.fields import Fields, ragged
from pmxreport.data.request import Request
from pmxreport.data.rows import HEAD, Batch, collect, has_decimal_commas, names_of, words
from pmxreport.data.table import Table
from pmxreport.faults import Refusal

SEPARATORS = "\t;,| "  # a file that two of them fit has the earlier one
MOST_QUOTED = 20_000_000  # bytes that are read in search of a closing quote


@dataclass(frozen=True)
class _Row:
    cells: list[str]
    start: int
    end: int
    """How many lines lie before it, and how many up to its end."""


def read_delimited(head: list[str], pieces: Iterable[bytes], request: Request) -> Table:
    """`head` is the first lines of the first of the `pieces`."""
    separator, rows = _layout(head, request)
    found = names_of(rows[0].cells, request)
    below = rows[1:] if found else rows
    header = _widened(request.header(found, len(rows[0].cells)), below, head)
    skipped = rows[0].end if found else rows[0].start
    body = _after(pieces, skipped)
    if separator == " " and not any('"' in line for line in head[skipped:]):
        batches = _spaced(body, skipped + 1, header, request.name)
    else:
        batches = _separated(body, skipped + 1, header, request.name, separator)
    decimal_comma = has_decimal_commas(cell for row in below for cell in row.cells)
    return collect(batches, header, request, f"{request.name}, line", decimal_comma)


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
                fits = 2 * sum(len(each.cells) - width in (0, 1) for each in below) > len(below)
                candidates.append(((request.named(row.cells), fits, -rank), separator, rows[i:]))
    if not candidates:
        raise Refusal(f"{request.name}: it is empty. Check that it was written in full.")
    best = max(score for score, _, _ in candidates)
    tied = [(separator, rows) for score, separator, rows in candidates if score == best]
    separator, rows = max(tied, key=lambda each: words(each[1][0].cells))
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


def _widened(header: list[str], rows: list[_Row], head: list[str]) -> list[str]:
    """Names for records that have one value more: a separator at their end, or R's row names in front."""
    if rows and all(len(row.cells) == len(header) + 1 for row in rows):
        if not any(row.cells[-1].strip() for row in rows):
            return [*header, ""]
        if all(re.match(r'"\d+"', head[row.start]) for row in rows) and len(
            {row.cells[0] for row in rows}
        ) == len(rows):
            return ["", *header]
    if rows and not header[-1] and all(len(row.cells) == len(header) - 1 for row in rows):
        return header[:-1]
    return header


def _after(pieces: Iterable[bytes], lines: int) -> Iterator[bytes]:
    for piece in pieces:
        *above, rest = piece.split(b"\n", lines)
        yield rest if len(above) == lines else b""
        lines = 0


def _is_comment(text: str, header: list[str]) -> bool:
    """Whether a line that does not fit the columns is a comment."""
    return text.lstrip().startswith(("#", "@", "C") if header[0].upper() == "C" else ("#", "@"))


def _spaced(pieces: Iterable[bytes], line: int, header: list[str], name: str) -> Iterator[Batch]:
    for piece in pieces:
        fields = Fields(piece, line)
        line, fits = fields.next_line, fields.widths == len(header)
        for i in np.flatnonzero(~fits).tolist():
            if not _is_comment(fields.line(i), header):
                raise ragged(name, fields.numbers[i], fields.widths[i], len(header), fields.line(i))
        rows = np.flatnonzero(fits)
        yield Batch(
            partial(fields.column, rows), partial(fields.row, rows), fields.numbers[rows], int((~fits).sum())
        )


def _separated(
    pieces: Iterable[bytes], line: int, header: list[str], name: str, separator: str
) -> Iterator[Batch]:
    for piece in _between_quotes(pieces):
        lines = np.arange(line, line + piece.count(b"\n"))
        if b'"' in piece:
            piece = piece.replace(f'{separator} "'.encode(), f'{separator}"'.encode())
        yield _batch(piece, lines, header, name, separator)
        line += len(lines)


def _between_quotes(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Pieces that end in a line feed, and not inside a quoted value."""
    held = b""
    for piece in pieces:
        held += piece
        if b'"' not in held or held.count(b'"') % 2 == 0 or len(held) > MOST_QUOTED:
            if held:
                yield held if held.endswith(b"\n") else held + b"\n"
            held = b""
    if held:
        yield held + b"\n"


def _batch(piece: bytes, lines: np.ndarray, header: list[str], name: str, separator: str) -> Batch:
    from pyarrow import csv as arrow_csv

    odd: list[Any] = []

    def note(row: Any) -> str:
        odd.append(row)
        return "skip"

    positions = [str(i) for i in range(len(header))]
    # The last line is a probe: it comes back as a row of its own unless a quote is still open.
    table = arrow_csv.read_csv(
        pa.BufferReader(piece + b"\n"),
        arrow_csv.ReadOptions(column_names=positions, use_threads=False, block_size=len(piece) + 2),
        arrow_csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=note
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(positions, TEXT), check_utf8=False),
    )
    columns = table.columns
    fits = np.ones(table.num_rows + len(odd), dtype=bool)
    fits[[row.number - 1 for row in odd]] = False
    spans = np.ones(len(fits), dtype=np.intp)
    if len(fits) != len(lines) + 1:  # some values hold line breaks
        spans[fits] += sum(as_array(pc.count_substring(column.combine_chunks(), "\n")) for column in columns)
        spans[~fits] += np.array([row.text.count("\n") for row in odd], dtype=np.intp)
    starts = lines[0] + np.cumsum(spans) - spans
    if starts[-1] <= lines[-1]:
        raise Refusal(
            f"{name}, line {starts[-1]}: a quote is opened and never closed. Close it, or remove it."
        )
    filled = [row for row in odd if row.text.strip(f" \t\x1a{separator}")]
    for row in filled:
        if not _is_comment(row.text, header):
            raise ragged(name, starts[row.number - 1], row.actual_columns, len(header), row.text)
    return Batch(
        cache(lambda i: columns[i].combine_chunks()[:-1]),  # without the probe
        lambda i: [each[i].as_py().strip() for each in columns],
        starts[fits][:-1],
        len(filled),
    )
