"""Tables: columns declared over a list of results, and the ledger, which accounts for every record read."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from pmxreport.data.measurements import Measurements
from pmxreport.data.observations import NONE_MARKED
from pmxreport.document import blocks
from pmxreport.document.blocks import Column
from pmxreport.document.layout import letters
from pmxreport.document.numbers import count
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.view import ExhibitText
from pmxreport.params.records import Parameters
from pmxreport.results.groups import AnyResult, GroupResult, result_of
from pmxreport.stats.self_checks import require
from pmxreport.stats.values import NotEstimable, missing

POOLED = "All (pooled)"
Format = Callable[[float], str]
Cell = str | NotEstimable
RECORDS = (Column("Records"),)
_NOT_FORECAST = "Left out: samples as fitted, or as forecast from fewer than all before them"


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
    for name in names:
        if isinstance(value := row[name], NotEstimable):
            return value
    return " to ".join(format(row.number(name)) for name in names)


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
    table, current = TableBuilder([Column(first, numeric=False), *columns]), None
    for row in rows:
        if (above := heading(row)) and above != current:
            table.heading(current := above)
        name = label(row)
        cells = [table.show(column, row) for column in columns]
        table.row(name, cells, row.flags, "total" if name == POOLED else "body")
    return table.finish(text, rows if results is None else map(_without_nan, results))


def _without_nan(row: AnyResult) -> AnyResult:
    """The result with a reason in place of each NaN. An infinite value still stops the build."""
    values = row.statistics.items()
    undefined = [name for name, value in values if not isinstance(value, NotEstimable) and math.isnan(value)]
    return row.with_statistics(missing("it is undefined for these records", *undefined))


class TableBuilder:
    """Collects the lines of a table. Each flag, and each reason for a missing value, becomes a marked note."""

    def __init__(self, columns: Sequence[Column | Show]) -> None:
        self._columns = [
            Column(each.header, spanner=each.spanner) if isinstance(each, Show) else each for each in columns
        ]
        self._rows: list[blocks.Row] = []
        self._marks: dict[str, str] = {}
        self._printed: dict[blocks.Result, str] = {}

    def show(self, column: Show, row: AnyResult) -> Cell:
        return self.cell_of(row, column.names, column.cell(row))

    def cell_of(self, row: AnyResult, names: Sequence[str], cell: Cell) -> Cell:
        """The cell, noted as the way in which a statistic or an interval is printed, for sentences to quote."""
        texts = cell.split(" to ", len(names) - 1) if isinstance(cell, str) else ["NE"] * len(names)
        if cell and len(texts) == len(names):
            for name, text in zip(names, texts, strict=True):
                owner, own_name = row.borrowed.get(name, (row, name))
                self._printed.setdefault(result_of(owner.keys, own_name, row[name]), text)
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
        table = blocks.Table(columns=self._columns, rows=self._rows, **fields)
        return Exhibit(table, None, text.variant, text.in_series)


@dataclass(frozen=True)
class Step:
    """A line of the ledger, with a count for each column. It is printed if it has a label and is `shown`."""

    label: str | None
    counts: dict[str, Any]
    keys: dict[str, Any] = field(default_factory=dict)
    total: bool = False
    shown: bool = True
    reported: bool = True
    """Whether its counts go into `results.csv`."""

    @classmethod
    def filtered(cls, params: Parameters, records: int) -> "Step":
        return cls(
            f"Left out by the filter ({params.where})", {"filtered": records}, shown=bool(params.where)
        )


def ledger(text: ExhibitText, steps: Iterable[Step | str], columns: Sequence[Column] = RECORDS) -> Exhibit:
    """The table of some steps. Text among them is a heading."""
    table, results = TableBuilder([Column("Step", numeric=False), *columns]), list[AnyResult]()
    for step in steps:
        if isinstance(step, str):
            table.heading(step)
            continue
        result: AnyResult = GroupResult(step.counts, keys={"analysis": "ledger", **step.keys})
        if step.label and step.shown:
            cells = [table.cell_of(result, [name], count(n)) for name, n in step.counts.items()]
            cells += [""] * (len(columns) - len(cells))
            table.row(step.label, cells, kind="total" if step.total else "body")
        if step.reported:
            results.append(result)
    return table.finish(text, results)


def opening_steps(params: Parameters, data: Measurements) -> list[Step]:
    """The steps that all endpoints and predictions of measurements share."""
    read, assigned = len(data.table), sum(endpoint.rows.size for endpoint in data.endpoints)
    require(
        read == data.non_observation + data.not_forecast + data.filtered + assigned,
        "the ledger does not add up",
    )
    fitted, has_rule = data.table.fitted, data.observation_rule != NONE_MARKED
    others = f"Left out: doses and other non-observations ({data.observation_rule})"
    steps = [
        *_in_data_set(data.table.left_out or {}, read),
        Step("Read" if fitted is None or data.table.restored else "Read by the run", {"read": read}),
        Step(others, {"non_observation": data.non_observation}, shown=has_rule),
    ]
    if fitted == read - data.non_observation:
        steps.append(Step("Observations that the listing counts", {"fitted": fitted}))
    elif fitted is not None:
        steps.append(Step("Of the rest, fitted, as the listing counts", {"fitted": fitted}))
    if data.not_forecast:
        steps.append(Step(_NOT_FORECAST, {"not_forecast": data.not_forecast}))
    steps.append(Step.filtered(params, data.filtered))
    if assigned not in (read, fitted):
        steps.append(Step("Observations", {"assigned": assigned}, total=True, reported=False))
    return steps


def _in_data_set(left_out: dict[str, int], read: int) -> list[Step]:
    """A run's data set, and the records that each of its filters is the first to leave out."""
    if not left_out:
        return []
    whole = read + sum(left_out.values())
    ignored = [
        Step(f"Left out by the run ({rule})", {"ignored": n}, {"level": rule})
        for rule, n in left_out.items()
        if n
    ]
    return [Step("In the run's data set", {"data_set": whole}, shown=whole > read), *ignored]
