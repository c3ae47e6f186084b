"""The columns of one table of errors: their headers, their cells and the note that defines them."""

from collections.abc import Sequence

from pmxreport.document.blocks import Column
from pmxreport.document.glossary import spelled
from pmxreport.document.numbers import count
from pmxreport.exhibits.diagnostics import wording
from pmxreport.exhibits.diagnostics.columns import ABSOLUTE, NAMES, definitions, formatter, sizes_of, unit_of
from pmxreport.exhibits.diagnostics.own import Metric
from pmxreport.exhibits.tables import Cell, cell, interval, sentences
from pmxreport.params.scored import Scored
from pmxreport.stats.metrics import METRICS
from pmxreport.stats.values import Statistics, number

COUNTS = {
    "assigned": Column("Assigned", spanner="Records"),
    "n": Column("Evaluated", spanner="Records"),
    "n_relative": Column("For %", spanner="Records"),
    "n_fold": Column("For fold", spanner="Records"),
    "subjects": Column("Subjects"),
}
DENOMINATORS = {"n_relative": "percentage", "n_fold": "fold"}
UNBOUNDED_RRMSE = (
    "Where observations can be near 0, the true rRMSE can be infinite, and its interval is then too short. "
    "GMFE is the safer measure there."
)


class ErrorColumns:
    """`rows` are all the table's, the pooled ones first. The metrics in `bounded` get their intervals."""

    def __init__(
        self,
        params: Scored,
        unit: str | None,
        rows: list[Statistics],
        counts: list[str],
        metrics: Sequence[str | Metric],
        bounded: Sequence[str | Metric],
    ) -> None:
        self.params, self.unit = params, unit
        self.metrics = [each for each in metrics if isinstance(each, str)]
        self.own = [each for each in metrics if isinstance(each, Metric)]
        self.bounded = [name for name in self.metrics if name in bounded and params.subject]
        used = {METRICS[name].count for name in self.metrics}
        differing = [name for name in used if any(row[name] != row["n"] for row in rows)]
        self.counts = [name for name in COUNTS if name in (*counts, *differing)]
        if not params.subject:
            self.counts.remove("subjects")
        self._sizes = {each.name: [abs(number(row, each.name)) for row in rows] for each in self.own}
        self._sizes["mae"] = sizes_of(rows)

    def headers(self, first: str) -> list[Column]:
        columns = [Column(first, numeric=False), *(COUNTS[name] for name in self.counts)]
        for name in self.metrics:
            kind = "Error" if name in ABSOLUTE else "Fold error" if METRICS[name].fold else "Relative"
            spanner = wording.with_unit(kind, unit_of(name, self.params, self.unit))
            headers = [NAMES[name], *["95% CI"] * (name in self.bounded)]
            columns += [Column(header, spanner=spanner) for header in headers]
        return columns + [Column(wording.with_unit(each.name, each.unit)) for each in self.own]

    def cells(self, row: Statistics) -> list[Cell]:
        cells = [cell(row[name], count) for name in self.counts]
        for name in self.metrics:
            formatted = formatter(name, self._sizes["mae"], number(row, "mae"))
            cells.append(cell(row[name], formatted))
            if name in self.bounded:
                cells.append(interval(row, name, formatted))
        for name in (each.name for each in self.own):
            cells.append(cell(row[name], formatter(name, self._sizes[name], abs(number(row, name)))))
        return cells

    def note(self) -> str:
        return sentences(
            definitions(self.params, self.metrics) if self.metrics else None,
            *(f"{each.name}, {each.definition.rstrip('.')}." for each in self.own),
            *(
                f"{COUNTS[name].header}: the denominator of the {kind} errors."
                for name, kind in DENOMINATORS.items()
                if name in self.counts
            ),
            spelled("CI") if self.bounded else None,
            wording.intervals(self.params) if self.metrics else None,
            UNBOUNDED_RRMSE if "rrmse" in self.bounded else None,
        )

    def methods(self) -> list[str]:
        relative = set(self.metrics) - set(ABSOLUTE)
        return ["errors", *["relative-errors"] * bool(relative), *["error-intervals"] * bool(self.bounded)]
