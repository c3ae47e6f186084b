"""What is asked of one file, and the table that a reader makes of its answer."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np

from pmxreport.data.cells import Cells, clean
from pmxreport.data.dataset import Dataset
from pmxreport.faults import Refusal
from pmxreport.params.records import FilePart
from pmxreport.wording import counted

MOST_RECORDS = 50_000_000
MOST_COLUMNS = 5_000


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
        patterns = [name for name in self.names or () if "*" in name]
        return [
            i
            for i, name in enumerate(map(str.casefold, header))
            if name
            and (
                self.names is None
                or name in self.names
                or any(fnmatchcase(name, pattern) for pattern in patterns)
            )
        ]

    def header(self, found: list[str] | None, width: int) -> list[str]:
        """The names that the file has, or else those of the key `columns`."""
        given = [clean(name) for name in self.part.columns]
        if found is None and not given:
            raise Refusal(
                f"{self.name}: no line names the columns (NOLABEL or NOHEADER, if NONMEM wrote it).",
                f"List the {width} names in their order under columns, as in `columns: [ID, TIME, DV, "
                "PRED]`.",
            )
        if found is None and len(given) != width:
            raise Refusal(
                f"{self.name}: its records have {counted(width, 'value')}, "
                f"but columns lists {len(given)} names.",
                "List them all. NONMEM appends DV, PRED, RES and WRES unless NOAPPEND is set.",
            )
        if found is not None and given and given != [name for name in found if name]:
            raise Refusal(
                f"{self.name}: it has names of its own, which differ from columns. Remove that key."
            )
        return given if found is None else found

    def limit(self, records: int) -> None:
        if records > MOST_RECORDS:
            raise Refusal(f"{self.name}: a table may have {MOST_RECORDS:,} records. Write one with fewer.")

    def table(self, header: Sequence[str], columns: dict[int, Cells], records: int) -> Dataset:
        """The columns by name. Equal columns of one name are one column."""
        if not records:
            raise Refusal(f"{self.name}: it has no records. Check that it was written in full.")
        kept: dict[str, Cells] = {}
        for i, column in columns.items():
            first = kept.setdefault(header[i], column)
            if first is not column and self.names is not None and (rows := _differences(first, column)).size:
                raise Refusal(
                    f"{column.where} {column.lines[rows[0]]}: two columns are called {header[i]}, "
                    "and they differ "
                    f"({first.text(rows[0])} and {column.text(rows[0])}). Rename one of them."
                )
        return Dataset(self.name, list(dict.fromkeys(filter(None, header))), kept, records)


def _differences(one: Cells, other: Cells) -> np.ndarray:
    a, b = (np.array([*side.labels.values, None])[side.labels.codes] for side in (one, other))
    return np.flatnonzero(a != b)
