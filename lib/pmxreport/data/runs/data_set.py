"""A NONMEM run's data set, read as NONMEM read it: by position, under the run's own filters."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pmxreport import vocabulary
from pmxreport.data.cells import TEXT, Cells, Ints, Mask, Texts, as_array, clean
from pmxreport.data.dataset import Dataset
from pmxreport.data.formats.files import Content
from pmxreport.data.formats.request import Request
from pmxreport.data.observations import HELD_OUT
from pmxreport.data.read import read_hashed
from pmxreport.data.runs.data_filters import Filters, filters_of
from pmxreport.data.runs.files import RunFiles, beside
from pmxreport.data.runs.listing import Listing
from pmxreport.faults import Refusal
from pmxreport.params.records import FilePart
from pmxreport.wording import counted

_DOSING = ("AMT", "RATE", "SS")
_RESERVED = ("ID", "TIME", "DV", "MDV", "EVID", *_DOSING)
CHANGED = "Restore the files of that run, or run the model again."


@dataclass(frozen=True)
class DataSet:
    """The records that the run read, and those that it did not."""

    kept: Dataset
    """It has MDV, as NONMEM derives it where `$INPUT` has none."""
    ignored: Dataset
    items: list[str]
    """The columns that NONMEM read. The others were dropped, or have names only in the file's header."""
    observed: Mask
    individuals: Ints
    """Each record's individual, from 0. A new one starts wherever ID changes."""


def find_data_set(listing: Listing, files: RunFiles) -> str | None:
    """At the path in `$DATA`, or else beside the listing. PsN runs a model two folders below its own."""
    named = listing.problem.data_file
    places = (named, posixpath.basename(named), named.removeprefix("../../"), f"../{named}", f"../../{named}")
    return files.first(*(beside(listing.path, place) for place in places if named))


def read_data_set(
    listing: Listing, files: RunFiles, path: str, wanted: Iterable[str], encoding: str | None = None
) -> DataSet:
    """The `wanted` columns, which may be patterns. It is refused unless it has the records that the listing counts."""
    inputs, filters = listing.problem.inputs, filters_of(listing.problem.data_options, listing.path)
    items = [name for names in inputs if "DROP" not in names for name in names]
    conditions = [condition.column for condition in filters.ignore + filters.accept]
    names = frozenset(name.casefold() for name in (*wanted, *_RESERVED, *conditions))
    reader = _Reader(Request(path, names, FilePart(encoding=encoding)), inputs, filters)
    (table, commented), file = read_hashed(files.folder / path, path, files.place, reader.read)
    table = replace(table, inputs=[file], nonmem=True, missing=())
    kept, left_out = _filtered(table, commented, filters)
    records, of_listing = listing.count("NO. OF DATA RECS IN DATA SET"), posixpath.basename(listing.path)
    if re.search(r"(?i)\bN?REC\w*\s*=", listing.problem.data_options):
        beyond = kept & (np.cumsum(kept) > records)
        kept, left_out["RECORDS"] = kept & ~beyond, int(beyond.sum())

    def refuse_unless(found: int, counts: int, noun: str) -> None:
        if found != counts:
            raise Refusal(
                f"{path}: under the run's filters it has {counted(found, noun)}, but {of_listing} counts "
                f"{counts:,}. The data set has changed since the run.",
                CHANGED,
            )

    refuse_unless(int(kept.sum()), records, "record")
    read = replace(_rows(table, kept), left_out=left_out)
    own = {name.upper(): read.column(name) for name in items if name.upper() in _RESERVED}
    observations, candidates = (
        listing.count("TOT. NO. OF OBS RECS"),
        list(_observations(own, records, listing)),
    )
    observed = next((mask for mask in candidates if mask.sum() == observations), candidates[0])
    refuse_unless(int(observed.sum()), observations, "observation")
    ids = own["ID"].labels.codes if "ID" in own else np.arange(records)
    individuals = np.cumsum(np.diff(ids, prepend=ids[:1]) != 0)
    if "ID" in own:
        refuse_unless(int(individuals[-1]) + 1, listing.count("TOT. NO. OF INDIVIDUALS"), "individual")
    # A column of such a name that the run dropped must not decide which records are observations.
    unread = [name for name in read.header if name.upper() in ("MDV", "EVID") and name not in items]
    read = without(read, unread)
    if "MDV" not in own:
        derived = Cells((~observed).astype(float), own["DV"].lines if "DV" in own else ids, f"{path}, line")
        read = replace(read, header=[*read.header, "MDV"], columns=read.columns | {"MDV": derived})
    return DataSet(
        read, _rows(table, _ignored_samples(table, kept, commented, filters)), items, observed, individuals
    )


def without(table: Dataset, names: list[str]) -> Dataset:
    return replace(
        table,
        header=[name for name in table.header if name not in names],
        columns={name: column for name, column in table.columns.items() if name not in names},
    )


def _rows(table: Dataset, chosen: Mask) -> Dataset:
    rows = np.flatnonzero(chosen)
    columns = table.columns if chosen.all() else {n: column.take(rows) for n, column in table.columns.items()}
    return replace(table, columns=dict(columns), records=rows.size, remarks=[])


def _filtered(table: Dataset, commented: Mask, filters: Filters) -> tuple[Mask, dict[str, int]]:
    """The records that are kept, and how many each rule is the first to leave out."""
    rules = {f"IGNORE={filters.comment}": commented}
    rules |= {f"IGNORE {c.text}": c.holds(table.column(c.column)) for c in filters.ignore}
    if filters.accept:
        accepted = np.any([c.holds(table.column(c.column)) for c in filters.accept], axis=0)
        rules[f"ACCEPT {', '.join(c.text for c in filters.accept)}"] = ~accepted
    kept, counts = np.ones(len(table), dtype=bool), {}
    for rule, leaves in rules.items():
        counts[rule], kept = int((kept & leaves).sum()), kept & ~leaves
    return kept, counts


def _ignored_samples(table: Dataset, kept: Mask, commented: Mask, filters: Filters) -> Mask:
    """The records that may have been left out for being below the limit.

    Where filters test the limit's flag or DV, they are those that no other filter would have left out as well.
    """
    roles = vocabulary.LIMIT_FLAG, vocabulary.OBSERVATION
    others = [c for c in filters.ignore if not any(role.matches(c.column) for role in roles)]
    if others == filters.ignore:
        return ~kept
    return ~kept & _filtered(table, commented, replace(filters, ignore=others))[0]


def _observations(items: dict[str, Cells], records: int, listing: Listing) -> Iterator[Mask]:
    """The rules by which NONMEM may have told observations. The listing's count shows which it used."""

    def values(name: str) -> np.ndarray:
        return items[name].parsed[0] if name in items else np.zeros(records)

    def zero(name: str) -> Mask:
        return np.asarray(np.nan_to_num(values(name)) == 0)

    if "MDV" in items:
        yield from (zero("MDV"), zero("MDV") | (values("MDV") == HELD_OUT), zero("MDV") & zero("EVID"))
        return
    no_event = zero("EVID") if "EVID" in items else np.all([zero(name) for name in _DOSING], axis=0)
    no_event |= any(
        record.name in ("PRE", "PRED") for record in listing.problem.records
    )  # which has no doses
    yield from (no_event, no_event & ~np.isnan(values("DV")))


class _Reader:
    """Splits lines at commas, tabs or spaces. A short line has no value in its last columns."""

    def __init__(self, request: Request, inputs: list[list[str]], filters: Filters) -> None:
        self.request, self.filters = request, filters
        self.names = [[name for name in names if name != "DROP"] for names in inputs]
        self.declared = {name.casefold() for names in self.names for name in names}
        self.separator: str | None = None
        self.titles: list[str] = []
        """The comments above the first record, of which one may name the columns that `$INPUT` does not."""
        self.own_names: dict[int, str] = {}
        self.width = 0

    def read(self, content: Content) -> tuple[Dataset, Mask]:
        """The records, and which of them are comments. A comment is a record if it has a number for ID."""
        columns: dict[int, list[Texts]] = {}
        numbers, comments, widths, first = [], [], set[int](), 1
        for piece in content.pieces(self.request.part.encoding):
            lines = pa.array(piece.decode().removesuffix("\n").split("\n"), TEXT)
            filled = as_array(pc.match_substring_regex(lines, r"[^\s\x1a]"))
            commented = as_array(pc.match_substring_regex(lines, self.filters.comment_pattern))
            if not self.width:
                start = next(iter(np.flatnonzero(filled & ~commented).tolist()), len(lines))
                self.titles += lines[:start].to_pylist()[-20:]
                if start < len(lines):
                    self._begin(lines[start].as_py())
                    columns = {i: [] for i in self._positions()}
            fields = self._split(lines)
            rows = np.flatnonzero(filled & (~commented | self._has_id(fields)) & bool(self.width))
            for i, parts in columns.items():
                parts.append(_field(fields, rows, i))
            widths |= set(np.unique(as_array(pc.list_value_length(fields))[filled & ~commented]).tolist())
            numbers.append((rows + first).astype(np.int32))
            comments.append(commented[rows])
            self.request.limit(first := first + len(lines))
        # Text that holds the separator shifts what follows it, and NONMEM never looked that far.
        extra = self.own_names if widths == {self.width} else {}
        named = [(i, name) for i, names in enumerate(self.names) for name in names] + list(extra.items())
        lines_read, where = np.concatenate([np.zeros(0, np.int32), *numbers]), f"{self.request.name}, line"
        cells = {i: Cells(pa.concat_arrays(parts), lines_read, where) for i, parts in columns.items()}
        header = list(dict.fromkeys(name for _, name in named))
        found = {name: cells[i] for i, name in reversed(named) if i in cells}
        table = replace(self.request.table(header, {}, lines_read.size), columns=found)
        return table, np.concatenate(comments)

    def _begin(self, record: str) -> None:
        if record.count(";") > max(2, record.count(","), len(record.split())):
            raise Refusal(
                f"{self.request.name}: semicolons part its columns, which NONMEM cannot have read. "
                "It was saved again since the run.",
                CHANGED,
            )
        self.separator = next((mark for mark in ",\t" if mark in record), None)
        self.width = len(self._split(pa.array([record], TEXT))[0])
        for title in self.titles:
            names = [clean(name).strip('#@" ') for name in self._split(pa.array([title], TEXT))[0].as_py()]
            if len(names) == self.width and len(self.declared.intersection(map(str.casefold, names))) > 1:
                unnamed = (i for i in range(self.width) if i >= len(self.names) or not self.names[i])
                self.own_names = {
                    i: names[i] for i in unnamed if names[i].casefold() not in {"", *self.declared}
                }

    def _positions(self) -> list[int]:
        named = [(i, name) for i, names in enumerate(self.names) for name in names] + list(
            self.own_names.items()
        )
        return sorted({named[k][0] for k in self.request.positions([name for _, name in named])})

    def _split(self, lines: Texts) -> Texts:
        if self.separator:
            return pc.split_pattern(lines, self.separator)
        return pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines))

    def _has_id(self, fields: Texts) -> Mask:
        position = next((i for i, names in enumerate(self.names) if "ID" in map(str.upper, names)), 0)
        ids = _field(fields, np.arange(len(fields)), position)
        return as_array(pc.match_substring_regex(ids, r"^[C#]?\d+\.?\d*$"))


def _field(fields: Texts, rows: Ints, position: int) -> Texts:
    offsets = as_array(fields.offsets)
    places = offsets[rows] + position
    cells = fields.values.take(pa.array(places, mask=places >= offsets[rows + 1]))
    return pc.ascii_trim(cells.fill_null(""), ' \t"')
