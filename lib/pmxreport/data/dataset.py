"""A table of records, whose columns are asked for by name, as numbers or as labels."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from pmxreport.data.cells import CLOCK, THOUSANDS, Cells, clean
from pmxreport.data.cells import Floats as Floats
from pmxreport.data.cells import Ints as Ints
from pmxreport.data.cells import Labels as Labels
from pmxreport.data.cells import Mask as Mask
from pmxreport.faults import Refusal, suggestion
from pmxreport.params.yaml_file import REMEDY, UNREADABLE
from pmxreport.wording import counted, listed

if TYPE_CHECKING:
    import pandas as pd

USUAL_CODES = (-99, -999, -9999)
TRUTHS = {"y": True, "yes": True, "true": True, "n": False, "no": False, "false": False, "na": False}


@dataclass(frozen=True)
class Input:
    """A file that was read, by the path that the parameters gave. A DataFrame is not `on_disk`."""

    path: str
    sha256: str
    on_disk: bool = True

    @property
    def name(self) -> str:
        """The path without its folders, which have no place in a document."""
        return re.split(r"[/\\]", self.path)[-1]


@dataclass(frozen=True)
class Dataset:
    """The records of a file, or of joined files.

    `header` names all the columns, and `columns` holds those that were asked for when it was read.
    """

    name: str
    header: list[str]
    columns: dict[str, Cells]
    records: int
    nonmem: bool = False
    inputs: list[Input] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    """Sentences for the ledger on how the records were read. Filters and subjects add theirs."""
    missing: tuple[str, ...] | None = None
    """The codes that the parameters declare. Their cells are already empty."""
    blocks: int = 1
    """How many blocks of a NONMEM table are stacked here."""
    left_out: dict[str, int] | None = None
    """For a run's records: how many more its data set has, by the rule that ignores them."""
    fitted: int | None = None
    """For a run's records: the observations that its listing counts."""
    restored: int = 0
    """For a run's records: how many samples that it ignored were put back."""
    blank_in_restored: tuple[str, ...] = ()
    """The columns in which those have no value, since only the run's tables have them."""
    switches: list[str] = field(default_factory=list)
    """For a run's records: the columns by which its code chooses between outcomes."""

    def __len__(self) -> int:
        return self.records

    def find(self, name: str) -> str | None:
        """The column spelt exactly so, or else the only one that differs in letter case."""
        alike = self.alike(name := clean(name))
        if name in alike:
            return name
        return alike[0] if len(alike) == 1 else None

    def alike(self, name: str) -> list[str]:
        """The columns that have this name in some letter case."""
        return [column for column in self.header if column.casefold() == name.casefold()]

    def present(self, names: Iterable[str]) -> list[str]:
        """The columns that were read under one of the names, such as a role's, as the table spells them."""
        return [found for name in names if (found := self.find(name)) and found in self.columns]

    def has(self, *names: str) -> bool:
        return all(self.find(name) in self.columns for name in names)

    def resolve(self, name: str) -> str:
        if (found := self.find(name)) is not None:
            return found
        files = listed(file.path for file in self.inputs) or self.name
        if alike := self.alike(name):
            raise Refusal(f"{files}: {name} could be the column {listed(alike, 'or')}. Spell it exactly.")
        hint = "Several go in square brackets, as in [A, B]." if "," in name else ""
        if UNREADABLE in "".join(self.header):
            hint = f"Some of its names cannot be read. {REMEDY}"
        raise Refusal(f"{files}: there is no column {name}. {suggestion(name, self.header)}", hint)

    def require(self, *names: str | None, remedy: str = "") -> None:
        """Refuse all the names that find no column at once."""
        faults = []
        for name in dict.fromkeys(filter(None, names)):
            try:
                self.resolve(name)
            except Refusal as refusal:
                faults.append(str(refusal))
        if faults:
            raise Refusal(*faults, remedy)

    def column(self, name: str) -> Cells:
        if (found := self.resolve(name)) not in self.columns:
            raise LookupError(f"{found} was not among the columns to be read from {self.name}")
        return self.columns[found]

    def take(self, rows: Ints) -> "Dataset":
        """Some of the records, without the remarks on them all. The row -1 is an empty one."""
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return replace(self, columns=columns, records=rows.size, remarks=[])

    def only(self, names: list[str]) -> "Dataset":
        columns = {name: self.columns[name] for name in names if name in self.columns}
        return replace(self, header=list(names), columns=columns)

    def without(self, names: Iterable[str]) -> "Dataset":
        dropped = set(names)
        return self.only([name for name in self.header if name not in dropped])

    def beside(self, other: "Dataset") -> "Dataset":
        """With the further columns of a table that has the same records."""
        inputs = list(dict.fromkeys(self.inputs + other.inputs))
        return replace(
            self, header=self.header + other.header, columns=self.columns | other.columns, inputs=inputs
        )

    def with_numbers(self, name: str, values: Floats) -> "Dataset":
        """With a column that was worked out. A refusal places its values at the lines of the first column."""
        first = next(iter(self.columns.values()))
        column = Cells(values, first.lines, first.where)
        return replace(self, header=[*self.header, name], columns=self.columns | {name: column})

    def place(self, name: str, row: int) -> str:
        """Where a value stands, for a refusal: the file, line and column."""
        column = self.column(name)
        if not column.lines[row]:  # its key found no row in a joined table
            return f"{self.name}, record {row + 1}, joined column {self.resolve(name)}"
        return f"{column.where} {column.lines[row]}, column {self.resolve(name)}"

    def remark(self, sentence: str) -> None:
        if sentence not in self.remarks:
            self.remarks.append(sentence)

    def refuse(self, name: str, faulty: Mask, fault: str, *remedy: str) -> None:
        """Refuse any `faulty` records, by the first. `{}` in `fault` stands for its cell."""
        if (rows := np.flatnonzero(faulty)).size:
            fault = fault.replace("{}", self.column(name).text(rows[0]), 1)
            count = counted(rows.size, "such record")
            raise Refusal(f"{self.place(name, rows[0])}: {fault} ({count}).", *remedy)

    def numbers(self, name: str, needed: Mask | None = None) -> Floats:
        """A column as floats, NaN where missing. Text is refused in the `needed` rows (by default, all)."""
        values, text = self.column(name).parsed
        if needed is None:
            needed = np.ones(len(self), dtype=bool)
        if (faulty := text & needed).any():
            first = self.column(name).text(int(faulty.argmax()))
            self.refuse(name, faulty, '"{}" is not a number', _remedy(first))
        lowest = np.fmin.reduce(values, initial=0)
        if self.missing != () and lowest in USUAL_CODES and np.isin(values[values < 0], USUAL_CODES).all():
            self.refuse(
                name,
                (values < 0) & needed,
                "{} looks like a code for a missing value, since no other value is negative",
                "If it is, list it under missing, as in `missing: [-99]`. If it is a value, write `missing: []`.",
            )
        return values

    def mask(self, rows: Ints) -> Mask:
        chosen = np.zeros(len(self), dtype=bool)
        chosen[rows] = True
        return chosen

    def numbers_at(self, name: str, rows: Ints) -> Floats:
        """A column's numbers in some rows, whatever the others hold."""
        return self.numbers(name, self.mask(rows))[rows]

    def as_written(self, name: str, rows: Ints) -> list[str]:
        """A column's cells in some rows, as the file has them."""
        cells = self.column(name)
        labels = cells.spellings if cells.written else cells.labels
        return labels.texts(rows)

    def series(self, name: str, rows: Ints) -> "pd.Series":
        """Numbers where these rows hold only numbers, whatever doses or records below the limit hold; else text."""
        import pandas as pd

        if not self.column(name).written:
            return pd.Series(self.numbers_at(name, rows))
        labels = self.labels(name, self.mask(rows)).take(rows)
        _, is_text = self.column(name).parsed
        if labels.numeric or (is_text.any() and not is_text[rows].any()):
            return pd.Series(self.numbers_at(name, rows))
        return pd.Series(labels.spread(labels.values, None), dtype="str")

    def labels(self, name: str, needed: Mask | None = None) -> Labels:
        """A column as categories. They are numbers only if all are, and none has a leading zero."""
        labels = self.column(name).labels
        if labels.numeric:
            self.numbers(name, needed)
        elif UNREADABLE in "".join(labels.values):
            garbled = labels.spread((UNREADABLE in value for value in labels.values), False)
            self.refuse(name, garbled, '"{}" has characters that cannot be read', REMEDY)
        return labels

    def flags(self, name: str, needed: Mask | None = None) -> Mask:
        """A column of flags: a number other than 0, or Y, yes or TRUE. An empty cell is not flagged."""
        if not self.column(name).numeric:
            labels = self.labels(name)
            truths = [TRUTHS.get(value.lower()) for value in labels.values]
            if None not in truths:
                return labels.spread(truths, False)
        return np.abs(self.numbers(name, needed)) > 0


def _remedy(text: str) -> str:
    if set(text) == {"*"}:
        return "Asterisks are an overflow of the table's FORMAT. Use a wider one, such as s1PE15.8."
    if re.fullmatch(CLOCK, text, re.IGNORECASE):
        return (
            "Clock times are read only in a time column of hours, and not if they are times of day whose "
            "day or origin is open. Give a column with the elapsed time as a number."
        )
    if re.fullmatch(THOUSANDS, text):
        return (
            "Its mark could be for decimals or between thousands. Save the numbers with none between "
            "thousands; if they have none, save the file with decimal points, and commas between values."
        )
    if re.fullmatch(r"[-+]?\d[\d.,' ]*\d", text):
        return "Save the numbers with one mark for decimals, and none between thousands."
    if text.startswith("<") or text.upper() in ("BLQ", "BQL", "BLOQ", "LLOQ"):
        return "Only an observation may be beyond a limit, and not with blq: false. Give a number, or list it under missing."
    return "Correct the value. If it stands for no value, list it under missing."
