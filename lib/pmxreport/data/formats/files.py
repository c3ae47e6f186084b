"""The bytes of a file, unpacked if need be, in pieces that are small enough to be worked on in the cache."""

import bz2
import codecs
import gzip
import lzma
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from pmxreport.faults import Refusal
from pmxreport.params.encoding import UTF_16_MARKS, encoding_of
from pmxreport.wording import counted

MOST_BYTES = 8_000_000_000  # on disk, and after unpacking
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
        self.western = False
        """Whether some of the text was taken for Windows-1252."""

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
        if self.start.startswith((codecs.BOM_UTF8, *UTF_16_MARKS)):
            encoding = "utf_16" if self.start.startswith(UTF_16_MARKS) else None
        decoder = codecs.getincrementaldecoder(encoding)("replace") if encoding else None
        rest = b""
        for i, block in enumerate(self.blocks()):
            data = decoder.decode(block, len(block) < PIECE).encode() if decoder else block
            data = rest + data if i else data.removeprefix(codecs.BOM_UTF8)
            end = len(data) if len(block) < PIECE else data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1
            first_line = next((at for mark in (b"\n", b"\r") if (at := data.find(mark)) >= 0), len(data))
            if first_line >= PIECE or (not end and len(block) == PIECE):
                raise Refusal(f"{self.name}: a line is longer than {PIECE // 10**6} MB. Is this a table?")
            rest = data[end:]
            yield self._as_text(data[:end])
        if rest:
            yield self._as_text(rest)

    def _as_text(self, piece: bytes) -> bytes:
        """Bytes that cannot be read are marked, and refused if they are in a label that the report uses."""
        if b"\r" in piece:
            piece = piece.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if piece.isascii() or (encoding := encoding_of(piece)) == "utf_8":
            return piece
        self.western |= encoding == "cp1252"
        return piece.decode(encoding or "utf_8", "replace").encode()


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
        members = [
            member
            for member in archive.infolist()
            if not member.is_dir() and "__MACOSX" not in member.filename
        ]
    if any(member.filename in ("[Content_Types].xml", "mimetype") for member in members):
        return None
    if len(members) != 1 or members[0].flag_bits & 1:
        holds = counted(len(members), "file") if len(members) != 1 else "an encrypted file"
        raise Refusal(f"{name}: this archive holds {holds}. Unpack it, and name the table itself.")
    return members[0]
