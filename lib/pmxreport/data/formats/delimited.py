"""Read text whose values are separated by commas, semicolons, tabs, bars or spaces."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from pmxreport.data.dataset import Dataset
from pmxreport.data.formats.fields import Fields, ragged
from pmxreport.data.formats.request import Request
from pmxreport.data.formats.rows import HEAD, Batch, collect, has_decimal_commas, names_of, words
from pmxreport.data.formats.separated import Form, is_comment, separated
from pmxreport.data.formats.thousands import doubting_thousands
from pmxreport.faults import Refusal

SEPARATORS = "\t;,| "  # a file that two of them fit has the earlier one
_QUOTED = re.compile(r'"[^"]*"')
_BARE_WORD = re.compile(r"\b(?!(NA|NaN|Inf|TRUE|FALSE)\b)[^\W\d]")  # which R would have put in quotes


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


def read_delimited(head: list[str], pieces: Iterable[bytes], request: Request) -> Dataset:
    """`head` is the first lines of the first of the `pieces`."""
    separator, rows = _layout(head, request)
    found = names_of(rows[0].cells, request)
    below = rows[1:] if found else rows
    width = len(rows[0].cells)
    if not found and rows[0].filled <= len(request.part.columns) < width:
        width = len(request.part.columns)
    header = _with_row_names(request.header(found, width), below, head)
    skipped = rows[0].end if found else rows[0].start
    body = _after(pieces, skipped)
    if separator == " " and not any('"' in line for line in head[skipped:]):
        batches = _spaced(body, skipped + 1, header, request.name)
    else:
        records = [row for row in below if not is_comment(head[row.start], header)]
        if separator == " " and all(len(row.cells) >= len(header) for row in records):
            body = map(_single_spaced, body)  # a run of spaces hides no empty value
        form = _form(request.name, separator, header, records, head[rows[0].start :])
        batches = separated(body, skipped + 1, form)
    cells = [cell for row in below for cell in row.cells]
    table = collect(batches, header, request, f"{request.name}, line", has_decimal_commas(cells))
    return doubting_thousands(table, cells, separator)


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


def _form(name: str, separator: str, header: list[str], records: list[_Row], lines: list[str]) -> Form:
    """`lines` are the first ones, from the names on."""
    spare = max(0, min((len(row.cells) for row in records), default=0) - len(header))
    ends = sorted(row.filled for row in records if len(row.cells) == len(header) + spare) or [len(header)]
    return Form(
        name,
        separator,
        header,
        spare,
        usual=min(ends[len(ends) // 2], len(header)),
        plain_cells=not any(
            " " in cell.strip() for row in records if len(row.cells) >= len(header) for cell in row.cells
        ),
        from_r=any('"' in line for line in lines[1:])
        and not _BARE_WORD.search(_QUOTED.sub("", "\n".join(lines))),
    )


def _single_spaced(piece: bytes) -> bytes:
    piece = piece.replace(b"\t", b" ")
    while b"  " in piece:
        piece = piece.replace(b"  ", b" ")
    return piece.replace(b"\n ", b"\n").replace(b" \n", b"\n").strip(b" ")


def _after(pieces: Iterable[bytes], lines: int) -> Iterator[bytes]:
    for piece in pieces:
        *above, rest = piece.split(b"\n", lines)
        yield rest if len(above) == lines else b""
        lines = 0


def _spaced(pieces: Iterable[bytes], line: int, header: list[str], name: str) -> Iterator[Batch]:
    for piece in pieces:
        fields = Fields(piece, line)
        line, fits = fields.next_line, fields.widths == len(header)
        for i in np.flatnonzero(~fits).tolist():
            if not is_comment(fields.line(i), header):
                raise ragged(name, fields.numbers[i], fields.widths[i], len(header), fields.line(i))
        rows = np.flatnonzero(fits)
        yield Batch(
            partial(fields.column, rows), partial(fields.row, rows), fields.numbers[rows], int((~fits).sum())
        )
