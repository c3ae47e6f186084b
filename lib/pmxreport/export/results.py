"""`results.csv`: every number of the report, one to a row, at full precision."""

import csv
import io

from msgspec.structs import astuple

from pmxreport.document.blocks import Result
from pmxreport.export.parts import Document
from pmxreport.faults import SelfCheckFailed
from pmxreport.params.coerce import NUMBER, number_text

COLUMNS = ("chapter", *Result.__struct_fields__)


def results_csv(document: Document) -> bytes:
    rows: dict[tuple[str, ...], tuple[str, ...]] = {}
    for placed in document.exhibits:
        for result in placed.exhibit.results:
            row = tuple(map(_cell, (placed.chapter.name, *astuple(result))))
            # A pooled row stands in several tables, and once here.
            if rows.setdefault(row[:-2], row) != row:
                raise SelfCheckFailed(
                    f"{placed.label} gives another value than an earlier exhibit for {'/'.join(filter(None, row[:-2]))}.",
                    "Put analyses that differ in their parameters into chapters of their own.",
                )
    file = io.StringIO()
    csv.writer(file, lineterminator="\n").writerows([COLUMNS, *rows.values()])
    return file.getvalue().encode()


def _cell(value: str | float | None) -> str:
    if not isinstance(value, str):
        return "" if value is None else number_text(value)
    # A spreadsheet would run such text as a formula. An apostrophe is doubled so that one can always be taken off.
    risky = value.startswith(("=", "+", "-", "@", "\t", "\r", "'")) and not NUMBER.fullmatch(value)
    return f"'{value}" if risky else value
