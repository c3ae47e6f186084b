"""Tables, declared as columns over a list of results."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from pmxreport.document import blocks
from pmxreport.document.layout import letters
from pmxreport.document.numbers import count
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.view import ExhibitText
from pmxreport.results.groups import AnyResult
from pmxreport.stats.values import NotEstimable, missing

POOLED = "All (pooled)"
Format = Callable[[float], str]
Cell = str | NotEstimable


@dataclass(frozen=True)
class ByRow:
    """A format that depends on the row, as the decimals of errors do."""

    of: Callable[[AnyResult], Format]


@dataclass(frozen=True)
class Show:
    """A column: one statistic, or two as the ends of an interval. It is blank in a row that has no such statistic."""

    statistic: str | tuple[str, str]
    header: str
    format: Format | ByRow = count
    spanner: str = ""

    @property
    def names(self) -> Sequence[str]:
        return [self.statistic] if isinstance(self.statistic, str) else self.statistic

    def cell(self, row: AnyResult) -> Cell:
        if self.names[0] not in row.statistics:
            return ""
        format = self.format.of(row) if isinstance(self.format, ByRow) else self.format
        return printed(row, format, *self.names)


def printed(row: AnyResult, format: Format, *names: str) -> Cell:
    """A statistic, or an interval from one to another, or else the reason why there is none."""
    lacking = [value for name in names if isinstance(value := row[name], NotEstimable)]
    return lacking[0] if lacking else " to ".join(format(row.number(name)) for name in names)


def limits(statistic: str) -> tuple[str, str]:
    return f"{statistic}_lower", f"{statistic}_upper"


def with_interval(statistic: str, header: str, format: Format | ByRow, spanner: str) -> list[Show]:
    """The columns of an estimate and of its 95% confidence interval."""
    return [Show(statistic, header, format, spanner), Show(limits(statistic), "95% CI", format, spanner)]


def group_table(
    text: ExhibitText,
    rows: Sequence[AnyResult],
    columns: Sequence[Show],
    *,
    first: str = "Group",
    heading: Callable[[AnyResult], str | None] = lambda row: None if row.pooled else row.heading,
    label: Callable[[AnyResult], str] = lambda row: POOLED if row.pooled else row.label,
    results: Iterable[AnyResult] | None = None,
) -> Exhibit:
    """A line for each result, under a heading wherever that changes. The line of all records pooled is a total.

    All statistics of the `results`, which by default are the rows, go into `results.csv`, shown or not.
    """
    rows = [_without_nan(row) for row in rows]
    headers = [blocks.Column(column.header, spanner=column.spanner) for column in columns]
    table, current = TableBuilder([blocks.Column(first, numeric=False), *headers]), None
    for row in rows:
        if (above := heading(row)) and above != current:
            table.heading(current := above)
        name = label(row)
        cells = [table.cell_of(row, column.names, column.cell(row)) for column in columns]
        table.row(name, cells, row.flags, "total" if name == POOLED else "body")
    return table.finish(text, rows if results is None else map(_without_nan, results))


def _without_nan(row: AnyResult) -> AnyResult:
    """The result with a reason in place of each NaN. An infinite value still stops the build."""
    values = row.statistics.items()
    undefined = [name for name, value in values if not isinstance(value, NotEstimable) and math.isnan(value)]
    return row.with_statistics(missing("it is undefined for these records", *undefined))


class TableBuilder:
    """Collects the lines of a table. Each flag, and each reason for a missing value, becomes a marked note."""

    def __init__(self, columns: Sequence[blocks.Column]) -> None:
        self._columns, self._rows = list(columns), list[blocks.Row]()
        self._marks: dict[str, str] = {}
        self._printed: dict[blocks.Result, str] = {}

    def cell_of(self, row: AnyResult, names: Sequence[str], cell: Cell) -> Cell:
        """The cell, noted as the way in which a statistic or an interval is printed, for sentences to quote."""
        texts = cell.split(" to ", len(names) - 1) if isinstance(cell, str) else ["NE"] * len(names)
        for name, text in zip(names, texts, strict=True) if cell and len(texts) == len(names) else ():
            owner, own_name = row.borrowed.get(name, (row, name))
            value = row[name]
            number = (None, value.reason) if isinstance(value, NotEstimable) else (float(value), None)
            result = blocks.Result(**owner.keys, statistic=own_name, value=number[0], reason=number[1])
            self._printed.setdefault(result, text)
        return cell

    def heading(self, text: str) -> None:
        self._rows.append(blocks.Row([text], "heading"))

    def row(
        self,
        label: str,
        cells: Sequence[Cell],
        flags: Iterable[str] = (),
        kind: Literal["body", "total"] = "body",
    ) -> None:
        reasons = [f"NE, not estimable: {cell.reason}." for cell in cells if isinstance(cell, NotEstimable)]
        marks = ",".join(sorted({self._mark(note) for note in [*flags, *reasons]}))
        self._rows.append(
            blocks.Row([label, *(cell if isinstance(cell, str) else "NE" for cell in cells)], kind, marks)
        )

    def _mark(self, note: str) -> str:
        return self._marks.setdefault(note, letters(len(self._marks) + 1).lower())

    def finish(self, text: ExhibitText, results: Iterable[AnyResult]) -> Exhibit:
        fields = text.fields(results, [blocks.Note(note, mark) for note, mark in self._marks.items()])
        found = map(self._printed.get, fields["results"])
        fields["printed"] = {i: text for i, text in enumerate(found) if text}
        return Exhibit(blocks.Table(columns=self._columns, rows=self._rows, **fields), variant=text.variant)
