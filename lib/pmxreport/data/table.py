"""A table of records, whose columns are asked for by name, as numbers or as labels."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pmxreport.faults import Refusal, counted, suggestion
from pmxreport.params.coerce import NUMBER, number_text

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]

NO_VALUE = {"", "."}
NO_NUMBER = {"na", "nan"}  # missing among numbers, but labels among text


@dataclass(frozen=True)
class Input:
    """A file that was read, by the path that the parameters gave."""

    path: str
    sha256: str


@dataclass(frozen=True)
class Labels:
    """A column as categories: `codes` index the sorted, distinct `values`, and -1 is missing."""

    codes: Ints
    values: Floats | NDArray[np.object_]

    @property
    def numeric(self) -> bool:
        return self.values.dtype != object

    def text(self, code: int) -> str:
        value = self.values[code]
        return number_text(value) if self.numeric else str(value)

    def code_of(self, text: str) -> int | None:
        """The code of a value that is written in the parameters; `1.0` finds the number 1."""
        value = float(text) if self.numeric and NUMBER.fullmatch(text) else text
        found = np.flatnonzero(self.values == value)
        return int(found[0]) if found.size else None

    def take(self, rows: Ints | Mask) -> "Labels":
        return Labels(self.codes[rows], self.values)

    def present(self) -> list[int]:
        """The codes that occur, in order."""
        return np.flatnonzero(np.bincount(self.codes + 1, minlength=1)[1:]).tolist()


@dataclass(frozen=True)
class Table:
    """The columns that a chapter asked for. Each is floats, or categories of text as it was written."""

    name: str
    header: list[str]
    frame: pd.DataFrame
    nonmem: bool
    inputs: list[Input]
    line_of: Callable[[int], int]

    def __len__(self) -> int:
        return len(self.frame)

    def find(self, name: str) -> str | None:
        """The column spelt exactly so, or else the only one that differs in letter case."""
        alike = [column for column in self.header if column.casefold() == name.casefold()]
        return name if name in alike else alike[0] if len(alike) == 1 else None

    def resolve(self, name: str) -> str:
        if (found := self.find(name)) is None:
            raise Refusal(
                f"{self.name}: there is no column {name}. {suggestion(name, filter(None, self.header))}"
            )
        return found

    def place(self, name: str, row: int) -> str:
        """Where a value stands, for a refusal: the file, line and column."""
        return f"{self.name}, line {self.line_of(row)}, column {self.resolve(name)}"

    def numbers(self, name: str, needed: Mask | None = None) -> Floats:
        """A column as floats, NaN where missing. Text is refused in the `needed` rows (by default, all)."""
        column = self.frame[self.resolve(name)]
        if column.dtype != "category":
            return column.to_numpy(dtype=float)
        texts, codes = column.cat.categories.str.strip(), column.cat.codes.to_numpy()
        values = pd.to_numeric(texts, errors="coerce").to_numpy(dtype=float)
        is_text = np.isnan(values) & ~texts.str.lower().isin(NO_VALUE | NO_NUMBER)
        bad = np.flatnonzero(is_text[codes] if needed is None else is_text[codes] & needed)
        if bad.size:
            raise Refusal(
                f'{self.place(name, bad[0])}: "{texts[codes[bad[0]]]}" is not a number '
                f"({counted(bad.size, 'record')} with text).",
                "Correct the value, or leave the cell empty if there is none.",
            )
        return values[codes]

    def labels(self, name: str) -> Labels:
        """A column as categories. They are numbers only if all are, and none has a leading zero."""
        column = self.frame[self.resolve(name)]
        if column.dtype == "category":
            texts = column.cat.categories.str.strip()
            written = texts[~texts.str.lower().isin(NO_VALUE | NO_NUMBER)]
            if not all(NUMBER.fullmatch(text) and not re.match(r"0\d", text) for text in written):
                codes, values = pd.factorize(texts.where(~texts.isin(NO_VALUE)), sort=True)
                return Labels(codes[column.cat.codes.to_numpy()], values.to_numpy(dtype=object))
        return Labels(*pd.factorize(self.numbers(name), sort=True))
