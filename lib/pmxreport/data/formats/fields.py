"""Split lines at runs of spaces, a piece of a file at a time, with no loop over lines or values."""

import numpy as np
import pyarrow as pa

from pmxreport.data.cells import TEXT, Ints, Texts
from pmxreport.faults import Refusal
from pmxreport.wording import counted


class Fields:
    """A piece's lines that are not blank, with their `numbers` in the file and their `widths` in fields."""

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

    def row(self, rows: Ints, i: int) -> list[str]:
        """The fields of one of the lines."""
        return [self.column(rows[i : i + 1], position)[0].as_py() for position in range(self.widths[rows[i]])]

    def column(self, rows: Ints, position: int) -> Texts:
        """One field of each of the lines, which must all have it."""
        if not rows.size:
            return pa.array([], TEXT)
        buffers = [None, pa.py_buffer(self._edges), pa.py_buffer(self.piece)]
        return pa.Array.from_buffers(TEXT, len(self._edges) - 1, buffers).take(
            self._firsts[rows] + 2 * position
        )


def ragged(name: str, line: int, found: int, expected: int, text: str) -> Refusal:
    """A line with too few or too many values cannot be read, since nothing says which of them moved."""
    shown = text if len(text) <= 50 else text[:50] + "..."
    return Refusal(
        f'{name}, line {line}: "{shown}" has {counted(found, "value")}, '
        f"but the table has {expected} columns.",
        "Put quotes around a value that holds the separator (a decimal comma too), or name every column."
        if found > expected
        else "Delete the line if it is a note. Otherwise complete it, with a dot for a missing value.",
    )
