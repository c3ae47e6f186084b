"""`results.csv`: every number of the report, one to a row, at full precision."""

import csv
import io
from functools import cache
from typing import TYPE_CHECKING

from msgspec.structs import astuple

from pmxreport.document.blocks import Result
from pmxreport.faults import Refusal, SelfCheckFailed
from pmxreport.params.model import NUMBER
from pmxreport.wording import number_text

if TYPE_CHECKING:
    from pmxreport.export.parts import Document

NAME = "results.csv"
COLUMNS = ("chapter", *Result.__struct_fields__)
ENCODING = "utf-8-sig"  # without the mark, Excel reads µg as Âµg

Key = tuple[str, ...]
"""The columns before `value`."""
Values = dict[Key, float | str]
"""Each number, or the reason why there is none."""


def key_of(**columns: str) -> Key:
    """The key of a number, from those of its columns that are not empty."""
    return tuple(columns.get(name, "") for name in COLUMNS[:-2])


def results_csv(document: "Document") -> bytes:
    rows: dict[tuple[str, ...], tuple[str, ...]] = {}
    key = cache(_cell)
    for placed in document.exhibits:
        for result in placed.exhibit.results:
            row = (
                *map(key, (placed.chapter.name, *astuple(result)[:-2])),
                _cell(result.value),
                key(result.reason),
            )
            # A pooled row stands in several tables, and once here.
            if rows.setdefault(row[:-2], row) != row:
                raise SelfCheckFailed(
                    f"{placed.label} gives another value than an earlier exhibit for {'/'.join(filter(None, row[:-2]))}.",
                    "Put analyses that differ in their parameters into chapters of their own.",
                )
    file = io.StringIO()
    csv.writer(file, lineterminator="\n").writerows([COLUMNS, *rows.values()])
    return file.getvalue().encode(ENCODING)


def read_results(content: bytes, origin: str) -> Values:
    """The numbers of a `results.csv`. A column that it lacks is empty, and an unknown one is added to `analysis`."""
    try:
        header, *rows = csv.reader(io.StringIO(content.decode(ENCODING), newline=""))
        if not {"chapter", "analysis", "statistic", "value", "reason"} <= set(header):
            raise ValueError
        values: Values = {}
        for row in rows:
            cells = {name: cell.removeprefix("'") for name, cell in zip(header, row, strict=True)}
            cells["analysis"] += "".join(
                f", {name}: {cells[name]}" for name in header if name not in COLUMNS and cells[name]
            )
            values[key_of(**cells)] = float(cells["value"]) if cells["value"] else cells["reason"]
        return values
    except (ValueError, csv.Error):
        raise Refusal(
            f"{origin}: this is not the file that the build wrote. Was it saved from a spreadsheet?",
            "Restore it from a copy of the report.",
        ) from None


def values_of(chapter: str, results: list[Result]) -> Values:
    """What `read_results` would give for these."""
    values: Values = {}
    for result in results:
        key = (chapter, *map(_text, astuple(result)[:-2]))
        values[key] = _text(result.reason) if result.value is None else result.value
    return values


def _text(value: str | float | None) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return number_text(value)


def _cell(content: str | float | None) -> str:
    value = _text(content)
    # A spreadsheet would run such text as a formula. An apostrophe is doubled so that one can always be taken off.
    if value.startswith(("=", "+", "-", "@", "\t", "\r", "'")) and not NUMBER.fullmatch(value):
        return f"'{value}"
    return value
