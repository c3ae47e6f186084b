"""Split the records of a text file at its separator, a piece at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pmxreport.data.cells import TEXT, Texts, as_array
from pmxreport.data.formats.fields import ragged
from pmxreport.data.formats.rows import Batch
from pmxreport.faults import Refusal

MOST_QUOTED = 20_000_000  # bytes that are read in search of a closing quote


@dataclass(frozen=True)
class Form:
    """How a file writes its records."""

    name: str
    separator: str
    header: list[str]
    spare: int
    """How many separators its first records all end in, beyond those between the names."""
    usual: int
    """The column up to which most of its first records have values."""
    plain_cells: bool
    """Whether none of their values holds a space."""
    from_r: bool
    """Whether all its text is in quotes, so that a bare NA is no label."""

    @property
    def width(self) -> int:
        return len(self.header) + self.spare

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


def is_comment(text: str, header: list[str]) -> bool:
    """Whether a line that does not fit the columns is a comment."""
    return text.lstrip().startswith(("#", "@", "C") if header[0].upper() == "C" else ("#", "@"))


def separated(pieces: Iterable[bytes], line: int, form: Form) -> Iterator[Batch]:
    for piece in _between_quotes(pieces):
        lines = np.arange(line, line + piece.count(b"\n"))
        if b'"' in piece:
            piece = piece.replace(f'{form.separator} "'.encode(), f'{form.separator}"'.encode())
        yield _batch(piece, lines, form)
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


def _parsed(piece: bytes, form: Form) -> tuple[Any, list[Any]]:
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


def _batch(piece: bytes, lines: np.ndarray, form: Form) -> Batch:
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
            f"{form.name}, line {starts[-1]}: a quote is opened and never closed. Close it, or remove it."
        )
    mended, comments, rows = {}, 0, np.flatnonzero(fits)
    for row in (row for row in odd if row.text.strip(f" \t\x1a{form.separator}")):
        # A line that starts like a comment is one, unless it has a cell for each column.
        comment = is_comment(row.text, form.header)
        if (text := form.mended(row.text, row.actual_columns)) and (
            not comment or row.actual_columns >= len(form.header)
        ):
            mended[row.number - 1] = text
        elif comment:
            comments += 1
        else:
            raise ragged(form.name, starts[row.number - 1], row.actual_columns, len(form.header), row.text)
    if mended:
        more, odd = _parsed("\n".join([*mended.values(), ""]).encode(), form)
        if odd or more.num_rows != len(mended):
            raise Refusal(f"{form.name}, from line {starts[min(mended)]}: quotes do not pair. Remove them.")
        order = np.argsort(rows := np.concatenate([rows, list(mended)]))
        table, rows = pa.concat_tables([table, more]).take(order), rows[order]
    columns = table.columns
    batch = Batch(
        cache(lambda i: _cells(columns[i])[:-1]),  # without the probe
        lambda i: [_cells(column[i : i + 1])[0].as_py().strip() for column in columns],
        starts[rows][:-1],
        comments,
    )
    for position in range(len(form.header), form.width):
        for i in np.flatnonzero(as_array(pc.not_equal(pc.utf8_trim_whitespace(batch.column(position)), ""))):
            if not is_comment(text := form.separator.join(batch.row(int(i))), form.header):
                raise ragged(form.name, batch.lines[i], position + 1, len(form.header), text)
    return batch


def _cells(column: Any) -> Texts:
    """With a dot for R's NA, since a row of empty cells would be no record."""
    cells = column.combine_chunks()
    return cells.fill_null(".") if cells.null_count else cells
