"""Build a table row by row from statistics, with its notes and its rows of results."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal

from pmxreport.document import blocks
from pmxreport.document.blocks import Column, InputFile, Note, Result, Row
from pmxreport.document.layout import letters
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.faults import SelfCheckFailed
from pmxreport.stats.values import NotEstimable, Statistics, Value

Format = Callable[[float], str]
Cell = str | NotEstimable


def cell(value: Value, formatted: Format) -> Cell:
    return value if isinstance(value, NotEstimable) else formatted(value)


def interval(row: Statistics, name: str, formatted: Format) -> Cell:
    lower, upper = row[f"{name}_lower"], row[f"{name}_upper"]
    if isinstance(lower, NotEstimable):
        return lower
    return upper if isinstance(upper, NotEstimable) else f"{formatted(lower)} to {formatted(upper)}"


def results(row: Statistics, **keys: Any) -> list[Result]:
    """Statistics as rows of `results.csv`, under the given values of its other columns."""
    rows = []
    for name, value in row.items():
        if isinstance(value, NotEstimable):
            rows.append(Result(**keys, statistic=name, reason=value.reason))
        elif math.isfinite(value):
            rows.append(Result(**keys, statistic=name, value=float(value)))
        else:
            raise SelfCheckFailed(
                f"{name} came out as {value} for {keys}.", "Are there extreme values in the data?"
            )
    return rows


def sentences(*parts: str | None) -> str:
    return " ".join(filter(None, parts))


class TableBuilder:
    def __init__(self, columns: Sequence[Column]) -> None:
        self.columns = list(columns)
        self.rows: list[Row] = []
        self.results: list[Result] = []
        self._marks: dict[str, str] = {}

    def heading(self, text: str) -> None:
        self.rows.append(Row([text], "heading"))

    def row(
        self,
        label: str,
        cells: Sequence[Cell],
        flags: Iterable[str] = (),
        kind: Literal["body", "total"] = "body",
    ) -> None:
        """Add a row. Each flag, and the reason for each cell without a value, becomes a marked note."""
        reasons = [f"NE, not estimable: {each.reason}." for each in cells if isinstance(each, NotEstimable)]
        marks = ",".join(sorted({self._mark(text) for text in [*flags, *reasons]}))
        self.rows.append(
            Row([label, *(each if isinstance(each, str) else "NE" for each in cells)], kind, marks)
        )

    def _mark(self, text: str) -> str:
        return self._marks.setdefault(text, letters(len(self._marks) + 1).lower())

    def finish(
        self,
        name: str,
        title: str,
        caption: str,
        inputs: list[InputFile],
        notes: Iterable[str] = (),
        methods: Iterable[str] = (),
    ) -> Exhibit:
        marked = [Note(text, mark) for text, mark in self._marks.items()]
        return Exhibit(
            blocks.Table(
                name=name,
                title=title,
                caption=caption,
                columns=self.columns,
                rows=self.rows,
                notes=[*(Note(text) for text in notes if text), *marked],
                inputs=inputs,
                methods=list(methods),
                results=self.results,
            )
        )
