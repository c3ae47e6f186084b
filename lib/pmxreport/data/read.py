"""Read one file, whose format is known from its content."""

import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from pmxreport.data.cells import clean
from pmxreport.data.dataset import Dataset, Input
from pmxreport.data.dates import read_clocks
from pmxreport.data.formats.delimited import HEAD, read_delimited
from pmxreport.data.formats.files import Content, Request, content_of
from pmxreport.data.formats.nonmem import is_nonmem, read_nonmem
from pmxreport.data.formats.typed import frame_digest, read_frame, read_parquet, read_sas, read_workbook
from pmxreport.faults import Refusal, nearest
from pmxreport.hashes import sha256_of_file
from pmxreport.params.records import FilePart, Join, Parameters
from pmxreport.params.yaml_file import UTF_16_MARKS, western_remark
from pmxreport.wording import counted, listed

T = TypeVar("T")
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_SAS7BDAT = bytes(12) + b"\xc2\xea\x81\x60"
_R_DATA = (b"RDX", b"X\n\x00\x00")
UNREADABLE = (
    OSError,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    NotImplementedError,
    UnicodeError,
    pa.ArrowException,
)


def read_file(
    params: Parameters, file: str, names: Iterable[str | None], key: str, part: FilePart | None = None
) -> Dataset:
    """The columns `names` of one file that the parameters' `key` names, with their missing codes emptied.

    A name may be absent, or a pattern such as `ETA*`. `part` says which block or sheet is meant; without it,
    the blocks of a NONMEM table are stacked, as the replicates of a simulation should be.
    """
    file, wanted = file.replace("\\", "/"), [*names]
    subject = params.subject_columns[-1] if params.subject else None
    request = Request(file, None, part or FilePart(encoding=params.encoding), subject, stacked=part is None)

    def read(more: Iterable[str] = ()) -> Dataset:
        asked = replace(request, names=frozenset(clean(name).casefold() for name in (*wanted, *more) if name))
        if (frame := params.context.frames.get(file)) is not None:
            digest = frame_digest(frame) if params.context.traced else ""
            table = replace(read_frame(frame, asked), inputs=[Input(file, digest, on_disk=False)])
        else:
            table = read_table(params.folder / file, asked, f"{params.origin}, {key}")
        return without_codes(table, params.missing)

    table, renamed = read(), part.key if isinstance(part, Join) else {}
    for name in table.present(renamed.get(name, name) for name in _columns_of_hours(params)):
        read_clocks(table, name, renamed.get(subject or "", subject) or "ID", read, isinstance(part, Join))
    return replace(table, remarks=[f"{table.inputs[0].name}: {remark}" for remark in table.remarks])


def _columns_of_hours(params: Parameters) -> list[str]:
    """The columns that may have clock times. Elsewhere 1:40 may be a titre, and in another unit, minutes."""
    if not re.fullmatch(r"h|hrs?\.?|hours?", getattr(params, "time_unit", None) or "h", re.IGNORECASE):
        return []
    return [name for key in ("time", "time_after_dose") if (name := getattr(params, key, None))]


def read_whole(path: Path, name: str | None = None) -> Dataset:
    """Every column of a file, with its blocks stacked and no value taken for a missing code."""
    request = Request(name or str(path), None, FilePart(), stacked=True)
    return replace(read_table(path, request, request.name), missing=())


def read_table(path: Path, request: Request, place: str) -> Dataset:
    """What is requested of a file on disk. `place` is the key that names it, for refusals."""
    table, file = read_hashed(path, request.name, place, lambda content: _read_content(content, request))
    return replace(table, inputs=[file])


def read_hashed(path: Path, name: str, place: str, read: Callable[[Content], T]) -> tuple[T, Input]:
    """What `read` makes of a file's content, and the file's hash. `name` is its path as the parameters give it."""
    try:
        if not path.is_file():
            neighbours = (neighbour.name for neighbour in path.parent.glob("*") if neighbour.is_file())
            hint = "A path starts from the parameter file's folder, if any."
            if near := nearest(path.name, neighbours):
                hint = f"Did you mean {near}?"
            raise Refusal(f"{place}: there is no file {name}. {hint}")
        before = path.stat()
        with content_of(path, name) as content, ThreadPoolExecutor(1) as pool:
            digest = pool.submit(sha256_of_file, path)
            found = read(content)
        after = path.stat()
        if (after.st_size, after.st_mtime_ns) != (before.st_size, before.st_mtime_ns):
            raise Refusal(f"{name}: it changed while it was read. Let the run that writes it finish.")
        return found, Input(name, digest.result())
    except UNREADABLE as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise Refusal(
            f"{place}: cannot read {name} ({cause}).", "Check that it is whole, and not open elsewhere."
        ) from None


def _read_content(content: Content, request: Request) -> Dataset:
    start = content.start
    if request.part.sheet is not None and not start.startswith(_WORKBOOKS):
        raise Refusal(f"{request.name}: it is not a workbook, so it has no sheets. Remove the key sheet.")
    if start.startswith(_WORKBOOKS):
        table = read_workbook(b"".join(content.blocks()), request)
    elif start.startswith(b"PAR1\x15"):
        table = read_parquet(b"".join(content.blocks()), request)
    elif start.startswith((b"HEADER RECORD*******LIB", _SAS7BDAT)):
        table = read_sas(b"".join(content.blocks()), request, transport=not start.startswith(_SAS7BDAT))
    elif start.startswith(_R_DATA):
        raise Refusal(f"{request.name}: this is R's own format. Save the data frame with write.csv.")
    elif start.count(0, 0, 256) > 8 and not (start.startswith(UTF_16_MARKS) or request.part.encoding):
        raise Refusal(
            f"{request.name}: this is not text, a workbook, a Parquet file or a SAS file.",
            "Save it as one of these. If it is text, name its encoding, as in `encoding: utf-16-le`.",
        )
    else:
        table = _read_text(content, request)
        if content.western:
            table.remark(western_remark(content.western))
    if (request.part.block or 1) > 1 and not table.nonmem:
        raise Refusal(f"{request.name}: it is not a NONMEM table, so it has no blocks. Remove the key block.")
    return _without_occasions(table)


def _read_text(content: Content, request: Request) -> Dataset:
    pieces = content.pieces(request.part.encoding)
    first = next(pieces, b"")
    head = [line.decode() for line in first.split(b"\n", HEAD)[:HEAD]]
    nonmem = is_nonmem(head)
    if nonmem and not any(";" in line for line in head[1:]):  # semicolons come from a spreadsheet
        return read_nonmem(chain([first], pieces), request)
    return replace(read_delimited(head, chain([first], pieces), request), nonmem=nonmem)


def _without_occasions(table: Dataset) -> Dataset:
    """Monolix 2016 writes subject 1053 on occasion 1 as `1053#1`."""
    name = table.find("ID")
    if table.find("popPred") and name in table.columns and (column := table.columns[name]).written:
        cells = pc.replace_substring_regex(column.cells, r"^(\s*[^#\s]+)(#\d+)+\s*$", r"\1")
        if not cells.equals(column.cells):
            table.columns[name] = replace(column, cells=cells)
            table.remark(
                f"in {name}, the part before # is taken as the subject, and the rest as the occasion."
            )
    return table


def without_codes(table: Dataset, codes: tuple[str, ...] | None) -> Dataset:
    columns, counts = dict(table.columns), []
    for name, column in table.columns.items():
        if codes and (coded := column.holding(codes)).any():
            columns[name] = column.emptied(coded)
            counts.append(f"{name} ({counted(coded.sum(), 'record')})")
    if codes and counts:
        table.remark(f"{listed(codes, 'or')} stands for no value in {listed(counts)}.")
    return replace(table, columns=columns, missing=codes)
