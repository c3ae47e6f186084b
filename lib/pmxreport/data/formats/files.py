"""What every reader starts from: a file's bytes, unpacked and in pieces, and what is asked of it."""

import bz2
import codecs
import gzip
import lzma
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import IO, Any

import numpy as np

from pmxreport.data.cells import Cells, clean
from pmxreport.data.dataset import Dataset
from pmxreport.faults import Refusal
from pmxreport.params.records import FilePart
from pmxreport.params.yaml_file import UTF_16_MARKS, encoding_of
from pmxreport.wording import counted

MOST_BYTES = 8_000_000_000  # on disk, and after unpacking
MOST_RECORDS = 50_000_000
MOST_COLUMNS = 5_000
MOST_EXPANSION = 200  # tables shrink to a tenth or so
ALWAYS_UNPACKED = 20_000_000
PIECE = 1 << 21  # also the longest line
_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh9": bz2.open,
    b"\xfd7zXZ": lzma.open,
}


class Content:
    """The `stream` of bytes that a `file` holds, which is watched as it unpacks."""

    def __init__(self, name: str, stream: IO[bytes], file: IO[bytes], size: int) -> None:
        self.name, self.stream, self.file, self.offset = name, stream, file, file.tell()
        self._limit(size, size)
        self.start = stream.read(PIECE)
        self.western: set[str] = set()
        """The characters of any text that was taken for Windows-1252."""

    def _limit(self, size: int, packed: int) -> None:
        if size > MOST_BYTES:
            raise Refusal(
                f"{self.name}: a table may have {MOST_BYTES // 10**9} GB. Write it with fewer columns."
            )
        if size > max(ALWAYS_UNPACKED, MOST_EXPANSION * packed):
            raise Refusal(
                f"{self.name}: it unpacks to more than {MOST_EXPANSION} times its size, "
                "which a table seldom does.",
                "If it is one, unpack it yourself.",
            )

    def blocks(self) -> Iterator[bytes]:
        block, size = self.start, 0
        while block:
            self._limit(size := size + len(block), self.file.tell() - self.offset)
            yield block
            block = self.stream.read(PIECE)

    def pieces(self, encoding: str | None = None) -> Iterator[bytes]:
        """Whole lines of UTF-8, which end in a line feed whatever the file has. Only the last may lack it.

        A byte order mark says more than `encoding`. With neither, each piece is judged as it comes.
        """
        if self.start.startswith(UTF_16_MARKS):
            encoding = "utf_16"
        elif self.start.startswith(codecs.BOM_UTF8):
            encoding = None
        blocks = self.blocks()
        if encoding:
            blocks = (text.encode() for text in codecs.iterdecode(blocks, encoding, "replace"))
        held = next(blocks, b"").removeprefix(codecs.BOM_UTF8)
        for block in blocks:
            end = held.rfind(b"\n") + 1 or held.rfind(b"\r", 0, -1) + 1
            if len(held) - end >= PIECE:
                raise Refusal(f"{self.name}: a line is longer than {PIECE // 10**6} MB. Is this a table?")
            yield self._as_text(held[:end])
            held = held[end:] + block
        yield self._as_text(held)

    def _as_text(self, piece: bytes) -> bytes:
        """Bytes that cannot be read are marked, and refused if they are in a label that the report uses."""
        if b"\r" in piece:
            piece = piece.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if piece.isascii():
            return piece
        encoding = encoding_of(piece)
        text = piece.decode(encoding, "replace")
        if encoding == "cp1252":
            self.western.update(text)
        return text.encode()


@contextmanager
def content_of(path: Path, name: str) -> Iterator[Content]:
    """The file itself, or the one file that is packed in it. A workbook is a zip archive, but stays whole."""
    size = path.stat().st_size
    with path.open("rb") as file:
        magic = file.peek(8)
        unpack = next((unpacker for mark, unpacker in _UNPACKERS.items() if magic.startswith(mark)), None)
        if unpack:
            with unpack(file) as stream:
                yield Content(name, stream, file, size)
        elif magic.startswith(b"PK\x03\x04") and (member := _only_member(path, name)):
            with zipfile.ZipFile(file) as archive, archive.open(member) as stream:
                yield Content(name, stream, file, member.file_size)
        else:
            yield Content(name, file, file, size)


def _only_member(path: Path, name: str) -> zipfile.ZipInfo | None:
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
    members = [member for member in members if "__MACOSX" not in member.filename]
    if any(member.filename in ("[Content_Types].xml", "mimetype") for member in members):
        return None
    remedy = "Unpack it, and name the table itself."
    if len(members) != 1:
        raise Refusal(f"{name}: this archive holds {counted(len(members), 'file')}. {remedy}")
    if members[0].flag_bits & 1:
        raise Refusal(f"{name}: this archive holds an encrypted file. {remedy}")
    return members[0]


@dataclass(frozen=True)
class Request:
    """What a reader is asked for: which file, which part of it and which columns."""

    name: str
    """The file, as the parameters give it."""
    names: frozenset[str] | None
    """The columns to keep, or patterns such as `eta*`, in lower case. None keeps all."""
    part: FilePart
    subject: str | None = None
    stacked: bool = False
    """Whether the blocks of a NONMEM table are read as one."""

    def named(self, row: Iterable[str]) -> int:
        """How many of the names asked for are in a row. The header is the row with the most."""
        return len({cell.strip(" #@").casefold() for cell in row} & (self.names or set()))

    def positions(self, header: Sequence[str]) -> list[int]:
        """The columns to keep."""
        if len(header) > MOST_COLUMNS:
            raise Refusal(
                f"{self.name}: it has {len(header):,} columns, and a table may have {MOST_COLUMNS:,}."
            )
        if self.names is None:
            return [i for i, name in enumerate(header) if name]
        patterns = [name for name in self.names if "*" in name]
        return [
            i
            for i, name in enumerate(map(str.casefold, header))
            if name and (name in self.names or any(fnmatchcase(name, pattern) for pattern in patterns))
        ]

    def header(self, found: list[str] | None, width: int) -> list[str]:
        """The names that the file has, or else those of the key `columns`."""
        given = [clean(name) for name in self.part.columns]
        if found is not None:
            if given and given != [name for name in found if name]:
                raise Refusal(
                    f"{self.name}: it has names of its own, which differ from columns. Remove that key."
                )
            return found
        if not given:
            raise Refusal(
                f"{self.name}: no line names the columns (NOLABEL or NOHEADER, if NONMEM wrote it).",
                f"List the {width} names in their order under columns, as in `columns: [ID, TIME, DV, PRED]`.",
            )
        if len(given) != width:
            raise Refusal(
                f"{self.name}: its records have {counted(width, 'value')}, but columns lists {len(given)} names.",
                "List them all. NONMEM appends DV, PRED, RES and WRES unless NOAPPEND is set.",
            )
        return given

    def limit(self, records: int) -> None:
        if records > MOST_RECORDS:
            raise Refusal(f"{self.name}: a table may have {MOST_RECORDS:,} records. Write one with fewer.")

    def ragged(self, line: int, found: int, expected: int, text: str) -> Refusal:
        """A line with too few or too many values cannot be read, since nothing says which of them moved."""
        shown = text if len(text) <= 50 else text[:50] + "..."
        remedy = "Delete the line if it is a note. Otherwise complete it, with a dot for a missing value."
        if found > expected:
            remedy = "Put quotes around a value that holds the separator (a decimal comma too), or name every column."
        fault = f'"{shown}" has {counted(found, "value")}, but the table has {expected} columns'
        return Refusal(f"{self.name}, line {line}: {fault}.", remedy)

    def table(self, header: Sequence[str], columns: dict[int, Cells], records: int) -> Dataset:
        """The columns by name. Equal columns of one name are one column."""
        if not records:
            raise Refusal(f"{self.name}: it has no records. Check that it was written in full.")
        kept: dict[str, Cells] = {}
        for i, column in columns.items():
            first = kept.setdefault(header[i], column)
            if first is column or self.names is None:
                continue
            ours, theirs = (cells.labels.spread(cells.labels.values, None) for cells in (first, column))
            if (rows := np.flatnonzero(ours != theirs)).size:
                raise Refusal(
                    f"{column.where} {column.lines[rows[0]]}: two columns are called {header[i]}, "
                    f"and they differ ({first.text(rows[0])} and {column.text(rows[0])}). Rename one of them."
                )
        return Dataset(self.name, list(dict.fromkeys(filter(None, header))), kept, records)
