"""What the cells of a column mean: numbers, labels, or no value."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pmxreport.params.model import NUMBER
from pmxreport.wording import number_text

Floats = NDArray[np.float64]
Ints = NDArray[np.signedinteger[Any]]
Mask = NDArray[np.bool_]
Texts: TypeAlias = Any
"""An Arrow array of strings."""

TEXT = pa.large_string()
NO_VALUE = ["", "."]
NO_NUMBER = ["na", "nan", "n/a", "#n/a", "<na>", "null"]  # missing among numbers, but labels among text
THOUSANDS = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"  # reads as well with either mark for decimals
CLOCK = r"(?P<hour>\d{1,5}):(?P<minute>[0-5]\d)(:(?P<second>[0-5]\d([.,]\d+)?))?( ?(?P<half>[AP])\.?M\.?)?"
OVERFLOW = r"\s*\*{4,}\s*"  # Fortran's number that is too wide for its field
MOST_DIGITS = 15  # that a float keeps
SAMPLE = 1000  # cells from which a column's printed digits are judged
_PLAIN = re.compile(r"[-+]?(\d{1,30}\.?\d{0,30}|\.\d{1,30})([eE][-+]?\d{1,2})?", re.ASCII)
_CONTROLS = dict.fromkeys([*range(9), *range(14, 28), 0x7F, 0x200B, 0xFEFF])


def clean(text: str) -> str:
    """A name or label without what cannot be seen: padding, control characters, accents stored apart."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", text.translate(_CONTROLS))
    return " ".join(text.split())


def is_value(cell: str) -> bool:
    """Whether a cell holds a number or stands for a missing one."""
    cell = cell.strip()
    return bool(NUMBER.fullmatch(cell.replace(",", "."))) or cell.lower() in NO_VALUE[1:] + NO_NUMBER


def as_array(values: Any) -> NDArray[Any]:
    return np.asarray(values.to_numpy(zero_copy_only=False))


def has_fractions(values: Floats) -> bool:
    """Whether any value is not a whole number. Missing ones do not count."""
    return bool((np.floor(values) < values).any())


def combined(first: Ints, *others: Ints) -> Ints:
    """One code for each combination of several columns' codes, in their order. A missing one, -1, counts as a value."""
    for codes in others:
        pairs = (first.astype(np.int64) + 1) * (codes.max() + 2) + codes + 1
        first = np.unique(pairs, return_inverse=True)[1]
    return first


def matches(texts: Texts, pattern: str) -> Mask:
    """Which cells match the whole pattern, in any letter case."""
    return as_array(pc.match_substring_regex(texts, f"(?is)^(?:{pattern})$"))


def parse(texts: Texts, decimal_comma: bool = False) -> tuple[Floats, Mask]:
    """Cells as numbers, correctly rounded and NaN where there is none; and which cells hold other text."""
    if not decimal_comma:
        try:
            return as_array(texts.cast(pa.float64())), np.zeros(len(texts), dtype=bool)
        except pa.ArrowInvalid:
            pass
    texts = pc.replace_substring(pc.utf8_trim_whitespace(texts), "−", "-")
    doubtful = np.zeros(len(texts), dtype=bool)
    if decimal_comma:
        doubtful = matches(texts, r"[-+]?[1-9]\d{0,2}\.\d{3}")
        texts = pc.replace_substring(texts, ",", ".")
    number = matches(texts, f"{NUMBER.pattern}|[-+]?(inf|infinity|nan)") & ~doubtful
    absent = as_array(pc.is_in(pc.ascii_lower(texts), pa.array(NO_VALUE + NO_NUMBER, TEXT)))
    return as_array(pc.if_else(number, texts, None).cast(pa.float64())), ~number & ~absent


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

    def texts(self, rows: Ints) -> list[str]:
        """The labels of some rows, with empty text for a missing one."""
        return [self.text(code) if code >= 0 else "" for code in self.codes[rows].tolist()]

    def spread(self, entries: Iterable[Any], missing: Any) -> NDArray[Any]:
        """For each record, the one of the `entries` that belongs to its label, or else `missing`."""
        return np.array([*entries, missing])[self.codes]

    def code_of(self, text: str) -> int | None:
        """The code of a value that is written in the parameters; `1.0` finds the number 1."""
        value = float(text) if self.numeric and NUMBER.fullmatch(text) else clean(text)
        found = np.flatnonzero(self.values == value)
        return int(found[0]) if found.size else None

    def take(self, rows: Ints | Mask) -> "Labels":
        return Labels(self.codes[rows], self.values)

    def present(self) -> list[int]:
        """The codes that occur, in order."""
        return np.flatnonzero(np.bincount(self.codes + 1, minlength=1)[1:]).tolist()


@dataclass(frozen=True)
class Cells:
    """The cells of one column, as floats or as the text that was written, and where each stands."""

    cells: Floats | Texts
    lines: Ints
    where: str
    """The words before a cell's line number, such as `sdtab, line`."""
    decimal_comma: bool = False
    printed: tuple[str, ...] = ()
    """The first cells of a NONMEM column as they were printed, which show its FORMAT."""
    sas_tick: int = 0
    """For SAS's dates and times, which count from 1960: the seconds that 1 stands for."""
    hours: Floats | None = None
    """For a time column of clock times, the numbers that they stand for."""

    @property
    def written(self) -> bool:
        return not isinstance(self.cells, np.ndarray)

    @cached_property
    def parsed(self) -> tuple[Floats, Mask]:
        """The numbers, and which cells hold other text. Callers share them, so they are read-only."""
        values, text = self.cells, np.broadcast_to(False, len(self.cells))
        if self.hours is not None:
            values = self.hours
        elif self.written:
            values, text = parse(self.cells, self.decimal_comma)
        return np.broadcast_to(values, len(values)), text

    @property
    def numbers(self) -> Floats:
        """The numbers, with NaN for text. `Dataset.numbers` refuses text instead."""
        return self.parsed[0]

    @cached_property
    def numeric(self) -> bool:
        """Whether all cells are numbers. A leading zero makes a label, as do more digits than a float has."""
        if not self.written:
            return True
        start = self.cells[:SAMPLE]  # which spares a column of words from being parsed in full
        if not matches(pc.filter(start, parse(start, self.decimal_comma)[1]), OVERFLOW).all():
            return False
        others = pc.filter(self.cells, self.parsed[1])
        length = as_array(pc.binary_length(self.cells))
        leading_zero = (length > 1) & as_array(pc.less(self.cells, "1"))
        odd = pc.filter(self.cells, leading_zero | (length > MOST_DIGITS))
        label = rf"\s*(0\d+|\d{{{MOST_DIGITS + 1},}})\s*"
        return bool(matches(others, OVERFLOW).all() and not matches(odd, label).any())

    @cached_property
    def labels(self) -> Labels:
        if not self.numeric:
            return self.spellings
        values = self.numbers + 0.0  # which makes -0.0 into 0.0
        encoded = pa.array(values, mask=np.isnan(values)).dictionary_encode()
        distinct = as_array(encoded.dictionary)
        return _labels(encoded, distinct, np.ones(len(distinct), dtype=bool))

    @cached_property
    def spellings(self) -> Labels:
        """A written column as text, even where it could be numbers."""
        encoded = pc.dictionary_encode(self.cells)
        distinct = np.array([clean(text) for text in encoded.dictionary.to_pylist()], dtype=object)
        return _labels(encoded, distinct, ~np.isin(distinct, NO_VALUE))

    def text(self, row: int) -> str:
        """One cell, for a message."""
        if self.written:
            return clean(self.cells[int(row)].as_py())[:60] or "empty"
        return "empty" if np.isnan(self.cells[row]) else number_text(self.cells[row])

    def take(self, rows: Ints) -> "Cells":
        """The cells of some rows, where -1 gives an empty one."""
        if self.written:
            cells = pc.take(self.cells, pa.array(rows, mask=rows < 0)).fill_null("")
        else:
            cells = np.where(rows < 0, np.nan, self.cells[rows])
        hours = None if self.hours is None else np.where(rows < 0, np.nan, self.hours[rows])
        return replace(self, cells=cells, lines=np.where(rows < 0, 0, self.lines[rows]), hours=hours)

    def holding(self, codes: tuple[str, ...]) -> Mask:
        """Which cells hold one of the codes, as a number or as text."""
        coded = np.isin(self.numbers, [float(code) for code in codes if NUMBER.fullmatch(code)])
        if self.written:
            coded |= as_array(pc.is_in(pc.utf8_trim_whitespace(self.cells), pa.array(codes, TEXT)))
        return coded

    def emptied(self, cells: Mask) -> "Cells":
        if self.written:
            return replace(self, cells=pc.if_else(cells, "", self.cells))
        return replace(self, cells=np.where(cells, np.nan, self.cells))

    @cached_property
    def digits(self) -> tuple[int, int]:
        """The most significant digits, and the most decimals, that the numbers were written with."""
        if self.hours is not None:
            return 15, 2  # which tell the minutes apart
        sample = self.printed
        if self.written and not sample:
            sample = pc.unique(self.cells)[:SAMPLE].to_pylist()
        texts = [text for cell in sample if _PLAIN.fullmatch(text := cell.strip().replace(",", "."))]
        numbers = [Decimal(text).as_tuple() for text in texts]
        decimals = {-int(number.exponent) for number in numbers} or {300}
        if len(decimals) == 1 and "E" not in "".join(texts).upper():  # fixed decimals, or floats
            return 15, max(1, *decimals)
        significant = [len(number.digits) for number in numbers]
        significant += [1 - int(number.exponent) for number in numbers if not any(number.digits)]  # of 0.0000
        # A writer may drop zeros at the end, so a short column does not show how few digits it kept.
        return max(3, *significant), max(1, *decimals)

    def rounding(self) -> Floats:
        """How far each number may lie from the value that it was rounded from: half its last digit."""
        significant, decimals = self.digits
        size = np.abs(np.nan_to_num(self.numbers))
        power = np.floor(np.log10(size, where=size > 0, out=np.full_like(size, -300)))
        last = np.maximum(10.0 ** (power + 1 - min(significant, 15)), 10.0**-decimals)
        return np.asarray(0.5 * last + 1e-14 * size)

    def merged(self) -> Mask:
        """Which numbers are too large for their FORMAT to tell from the next whole number."""
        if not any("E" in text.upper() for text in self.printed):
            return np.zeros(len(self.lines), dtype=bool)
        return np.abs(self.numbers) > 10.0 ** min(self.digits[0], 16)


def _labels(encoded: Any, distinct: NDArray[Any], present: Mask) -> Labels:
    """Sort the dictionary of an encoded array. Of its `distinct` values, those not `present` are missing."""
    code_of = np.full(len(distinct) + 1, -1, np.int32)  # the last entry serves cells without a value
    ordered, code_of[:-1][present] = np.unique(distinct[present], return_inverse=True)
    return Labels(code_of[as_array(encoded.indices.fill_null(-1))], ordered)
