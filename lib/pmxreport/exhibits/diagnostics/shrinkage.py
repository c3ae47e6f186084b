"""The table of shrinkage, and the warning that exhibits of individual estimates carry when it is high."""

from collections.abc import Iterator
from functools import cached_property, partial

from pmxreport.data.measurements import Endpoint
from pmxreport.document.blocks import Column
from pmxreport.document.glossary import spelled
from pmxreport.document.numbers import count, fixed
from pmxreport.exhibits.chapter import inputs_of
from pmxreport.exhibits.diagnostics.columns import formatter
from pmxreport.exhibits.diagnostics.etas import Etas
from pmxreport.exhibits.diagnostics.fit import Fit, Residuals
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.tables import TableBuilder, cell, results, sentences
from pmxreport.faults import listed
from pmxreport.stats.shrinkage import HIGH, is_unscaled, shrinkage
from pmxreport.stats.values import Statistics, missing, number

percent = partial(fixed, decimals=1)


class Shrinkage:
    def __init__(self, fit: Fit, etas: Etas) -> None:
        self.params, self.fit, self.etas = fit.params, fit, etas

    @cached_property
    def _epsilon(self) -> dict[str | None, tuple[str, Statistics]]:
        """For each endpoint that has them, the column of individual residuals and its statistics."""
        found = [(each, self.fit.individual(each)) for each in self.fit.data.endpoints]
        return {
            endpoint.value: (residuals.column, self._of_residuals(endpoint, residuals))
            for endpoint, residuals in found
            if residuals
        }

    def _of_residuals(self, endpoint: Endpoint, residuals: Residuals) -> Statistics:
        row = shrinkage(residuals.values, 1)
        columns = (self.params.observation, residuals.prediction)
        if is_unscaled(residuals.values, *(endpoint.numbers(name)[residuals.records] for name in columns)):
            row |= missing(f"{residuals.column} was not divided by the residual SD", "model_sd", "shrinkage")
        elif 10 * endpoint.censored.sum() > endpoint.rows.size:
            reason = (
                "over 10% of the samples are beyond a limit, and leaving them out narrows the other residuals"
            )
            row |= missing(reason, "shrinkage")
        return row

    def _label(self, value: str | None) -> str:
        return self._epsilon[value][0] + ("" if value is None else f" for {self.params.endpoint} {value}")

    def warning(self, endpoint: Endpoint | None = None) -> str:
        """Empty unless some shrinkage is high: that of an eta, or of this endpoint's residuals, or of any."""
        rows = dict(self.etas.rows) if isinstance(self.params.etas, dict) else {}
        for value, (_, row) in self._epsilon.items():
            if endpoint is None or value == endpoint.value:
                rows[self._label(value)] = row
        values = {name: number(row, "shrinkage") for name, row in rows.items()}
        high = [f"{name} ({percent(value)}%)" for name, value in values.items() if value > HIGH]
        return (
            f"Shrinkage is above {HIGH}% for {listed(high, most=6)}, so individual estimates can flatter the "
            "model, and hide or suggest trends."
        ) * bool(high)

    def tables(self) -> Iterator[Exhibit]:
        rows: list[tuple[str, str, str | None, Statistics]]
        rows = [(name, name, None, row) for name, row in self.etas.rows.items()]
        rows += [(self._label(value), name, value, row) for value, (name, row) in self._epsilon.items()]
        if not rows:
            return
        headers = ("Values", "Mean", "SD", "SD in the model", "Shrinkage (%)")
        table = TableBuilder([Column("Column", numeric=False), *map(Column, headers)])
        sizes = [number(row, "sd") for *_, row in rows]
        for label, column, endpoint, row in rows:
            formatted = formatter("sd", sizes, number(row, "sd"))
            spread = [cell(row[name], formatted) for name in ("mean", "sd", "model_sd")]
            table.row(label, [cell(row["n"], count), *spread, cell(row["shrinkage"], percent)])
            table.results += results(row, analysis="shrinkage", endpoint=endpoint, prediction=column)
        caption = sentences(
            "Shrinkage is 100 × (1 − SD / SD in the model).",
            f"The records are those with {self.params.where}." if self.params.where else None,
            "A random effect has one value for each subject with an observation, even one below the limit."
            if self.etas.rows
            else None,
            "An individual weighted residual has one for each evaluated record, and an SD of 1 in the model."
            if self._epsilon
            else None,
        )
        notes = [spelled("SD"), self.warning()]
        yield table.finish(
            "shrinkage", "Shrinkage", caption, inputs_of(self.fit.table), notes, ["goodness-of-fit"]
        )
