"""Read a table that NONMEM wrote: titles, labels and blocks of records."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pmxreport.data.cells import SAMPLE, TEXT, Cells, Floats, Ints, Texts, as_array, clean, parse
from pmxreport.data.dataset import Dataset
from pmxreport.data.formats.files import Request
from pmxreport.faults import Refusal
from pmxreport.wording import counted

TITLE = re.compile(r'[\s"]*TABLE NO\.\s*(\d*)')
PAGE = 900  # records after which NONMEM repeats the header, unless ONEHEADER is set
WIDTH = 12  # of a value in the default format, with the space before it
_EXPONENT = re.compile(r"[-+]?\d*\.\d+([ED][-+]\d+|[-+]\d{3})|\*+|NaN|[-+]?Inf(inity)?", re.IGNORECASE)
_FORTRAN = r"^([-+]?\d*\.\d+)(?:[dD]([-+]\d+)|([-+]\d{3}))$"  # an exponent of three digits loses its E
_FIELD = re.compile(r'(?:\(\d+,\d+\)|[^\s,"])+')  # a label may be OMEGA(1,1)
_VALUE = re.compile(r"[-+.\d*]|(nan|inf|infinity)$", re.IGNORECASE)


def is_nonmem(head: list[str]) -> bool:
    """Whether a file's first lines have NONMEM's title, or else only values with an exponent."""
    lines = [line for line in head if line.strip()]
    if lines and TITLE.match(lines[0]):
        return True
    records = [line for line in lines if line != lines[0] or not _is_labels(line)]
    return bool(records) and all(
        _EXPONENT.fullmatch(field.strip('"'))
        for line in records
        for field in re.split(r"\s*,\s*|\s+", line.strip().rstrip(", \t"))
    )


def _is_labels(line: str) -> bool:
    return not any(_VALUE.match(field) for field in _FIELD.findall(line))


class _Fields:
    """A piece's lines that are not blank, with their `numbers` in the file and their `widths` in fields.

    The fields stand between runs of spaces, commas and quotes, and are found with no loop over lines or values.
    """

    def __init__(self, piece: bytes, first_line: int) -> None:
        self.piece = piece
        codes = np.frombuffer(piece, dtype=np.uint8)
        inside = np.zeros(len(codes) + 2, dtype=bool)
        np.greater(codes, ord(" "), out=inside[1:-1])
        for separator in b',"':
            if separator in piece:
                inside[1:-1] &= codes != separator
        # _Fields and the gaps between them take turns, so their edges are the offsets of an Arrow array.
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


class _Values:
    """A column as it is read. Its floats grow in place, so that a large table is never held twice."""

    def __init__(self) -> None:
        self.floats = bytearray()
        self.printed: tuple[str, ...] = ()
        self.others: list[tuple[Ints, Texts]] = []
        """The rows that hold no number, with their text."""

    def add(self, texts: Texts, start: int) -> None:
        self.printed = self.printed or tuple(pc.unique(texts[:SAMPLE]).to_pylist())
        values, other = parse(texts)
        if other.any():
            texts = pc.replace_substring_regex(texts, _FORTRAN, r"\1E\2\3")
            values, other = parse(texts)
        if other.any():
            self.others.append((start + np.flatnonzero(other), texts.filter(other)))
        self.floats += values.data

    def cells(self) -> Floats | Texts:
        floats = np.frombuffer(self.floats)
        if not self.others:
            return floats
        rows, texts = zip(*self.others, strict=True)
        other = np.zeros(len(floats), dtype=bool)
        other[np.concatenate(rows)] = True
        numbers = pc.cast(pa.array(floats, mask=np.isnan(floats)), TEXT).fill_null("")
        return pc.replace_with_mask(numbers, other, pa.concat_arrays(texts))


def _aligned_numbers(codes: NDArray[np.uint8]) -> Floats:
    """The numbers that rows of characters spell. Arrow takes no space in place of a sign."""
    rows, width = codes.shape
    text = codes.view(f"V{width}").flatten().view(np.uint8)
    signs = text[::width]
    signs[signs == ord(" ")] = ord("+")
    offsets = np.arange(0, text.size + 1, width, dtype=np.int64)
    texts = pa.Array.from_buffers(TEXT, rows, [None, pa.py_buffer(offsets), pa.py_buffer(text)])
    return as_array(texts.cast(pa.float64()))


class _Run:
    """The records that stand under one set of labels."""

    def __init__(self, request: Request, header: list[str]) -> None:
        self.request, self.header = request, header
        # The columns of the design show where a replicate starts.
        folded = [name.casefold() for name in header]
        subject = (request.subject or "").casefold()
        self.subject = next((folded.index(name) for name in (subject, "id") if name in folded), None)
        self.design = [self.subject or 0, *(i for i, name in enumerate(folded) if name == "time")]
        self.values = {i: _Values() for i in sorted({*request.positions(header), *self.design})}
        self.lines: list[Ints] = []
        self.records = 0

    def add(self, fields: _Fields, rows: Ints) -> None:
        width = len(self.header)
        if (odd := rows[fields.widths[rows] != width]).size:
            i = odd[0]
            raise self.request.ragged(fields.numbers[i], fields.widths[i], width, fields.line(i))
        for position, values in self.values.items():
            values.add(fields.column(rows, position), self.records)
        self._count(fields.numbers[rows])

    def add_aligned(self, piece: bytes, line: int) -> int:
        """Add a piece that has only numbers in the default format, and return how many lines. For any other, 0.

        Their places are known, which saves a third of the time.
        """
        length = WIDTH * len(self.header) + 1
        if not piece or len(piece) % length:
            return 0
        codes = np.frombuffer(piece, np.uint8).reshape(-1, length)
        if (codes[:, :-1:WIDTH] != ord(" ")).any() or (codes[:, -1] != ord("\n")).any():
            return 0
        try:
            found = [_aligned_numbers(codes[:, WIDTH * i + 1 : WIDTH * (i + 1)]) for i in self.values]
        except pa.ArrowInvalid:
            return 0
        for values, numbers in zip(self.values.values(), found, strict=True):
            values.floats += numbers.data
        self._count(np.arange(line, line + len(codes), dtype=np.int32))
        return len(codes)

    def _count(self, lines: Ints) -> None:
        self.lines.append(lines)
        self.records += lines.size
        self.request.limit(self.records)

    def columns(self) -> dict[int, Cells]:
        lines, where = np.concatenate(self.lines), f"{self.request.name}, line"
        return {
            i: Cells(parts.cells(), lines, where, printed=parts.printed) for i, parts in self.values.items()
        }

    def blocks(self, columns: dict[int, Cells], titles: dict[int, str]) -> list[tuple[int, int]]:
        """The first record of each block, and the one after its last."""
        design = [columns[i].numbers for i in self.design]
        firsts = np.searchsorted(columns[self.design[0]].lines, list(titles)).tolist()
        title_at = dict(zip(firsts, titles.values(), strict=True))
        pages = sorted({0, *title_at, self.records})
        starts = [0]
        for (before, start), (_, end) in pairwise(pairwise(pages)):
            first = starts[-1]
            size = min(end - start, start - first)
            repeats = all(
                np.array_equal(column[first : first + size], column[start : start + size])
                for column in design
            )
            if title_at[start] != title_at.get(before, title_at[start]):
                new = True
            elif start - before == PAGE:
                new = repeats and (self.subject is not None or self.records % PAGE == 0)
            else:  # only other subjects show that the records go on
                ids = design[0]
                new = (
                    self.subject is None
                    or repeats
                    or (ids[start] != ids[start - 1] and ids[start] in ids[first:start])
                )
            if new:
                starts.append(start)
        return list(pairwise([*starts, self.records]))


class _Reader:
    """Sorts a file's lines into titles, labels and the runs of records under them."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.runs: list[_Run] = []
        self.labels: list[str] | None = None
        self.relabelled = True
        self.title = ""
        self.titles: dict[int, str] = {}
        """By the line of each title or row of labels, the table's number there."""

    def read(self, fields: _Fields) -> None:
        record, start = fields.initials < ord("A"), 0
        for i in np.flatnonzero(~record).tolist():
            text = fields.line(i)
            if title := TITLE.match(text):
                self.title = title[1]
            elif not _is_labels(text):
                record[i] = True
                continue
            elif (labels := [clean(name) for name in _FIELD.findall(text)]) != self.labels:
                self._add(fields, start + np.flatnonzero(record[start:i]))
                self.labels, self.relabelled, start = labels, True, i
            self.titles[int(fields.numbers[i])] = self.title
        self._add(fields, start + np.flatnonzero(record[start:]))
        if not fields.piece.endswith(b"\n") and len(record) > 1 and record[-2:].all():
            before, last = (_FIELD.findall(fields.line(i))[-1] for i in (-2, -1))
            if _EXPONENT.fullmatch(before) and len(last.lstrip("-")) < len(before.lstrip("-")):
                raise Refusal(
                    f"{self.request.name}, line {fields.numbers[-1]}: the file ends in the middle of a value.",
                    "Let the run finish, or copy the file again.",
                )

    def _add(self, fields: _Fields, rows: Ints) -> None:
        if rows.size:
            if self.relabelled:
                self.runs.append(_Run(self.request, self.request.header(self.labels, fields.widths[rows[0]])))
                self.relabelled = False
            self.runs[-1].add(fields, rows)


def read_nonmem(pieces: Iterable[bytes], request: Request) -> Dataset:
    reader, line = _Reader(request), 1
    for piece in pieces:
        if not reader.relabelled and (added := reader.runs[-1].add_aligned(piece, line)):
            line += added
            continue
        fields = _Fields(piece, line)
        reader.read(fields)
        line = fields.next_line
    blocks = []
    for run in reader.runs:
        columns = run.columns()
        blocks += [(run, columns, start, end) for start, end in run.blocks(columns, reader.titles)]
    if not blocks:
        return request.table([], {}, 0)
    chosen, held = request.part.block, counted(len(blocks), "block")
    if chosen is None and len(blocks) > 1 and not (request.stacked and len(reader.runs) == 1):
        kind = "with different labels" if len(reader.runs) > 1 else "such as the replicates of a simulation"
        raise Refusal(
            f"{request.name}: it holds {held} of records, {kind}, which are not one data set.",
            "Choose one with the key block, as in `block: 1`.",
        )
    if (chosen or 1) > len(blocks):
        raise Refusal(f"{request.name}: block is {chosen}, but it holds {held}.")
    run, columns, start, end = blocks[(chosen or 1) - 1]
    if chosen is None:
        return replace(request.table(run.header, columns, run.records), nonmem=True, blocks=len(blocks))
    rows = np.arange(start, end)
    table = request.table(run.header, {i: column.take(rows) for i, column in columns.items()}, end - start)
    return replace(table, nonmem=True, remarks=[f"block {chosen} of {len(blocks)} was read."])
