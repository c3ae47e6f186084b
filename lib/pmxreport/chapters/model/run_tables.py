"""The tables on whole runs: a run's record, its correlated estimates, and the model's development."""

from collections.abc import Iterator
from functools import partial

from pmxreport.chapters.model.results import Fitted, ModelResults
from pmxreport.chapters.model.table_parts import cell_of, text_of, two_decimals
from pmxreport.chapters.model.wording import doubts, in_plain_case, standing
from pmxreport.document.blocks import Column
from pmxreport.document.numbers import fixed, significant
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.table import Show, TableBuilder, group_table
from pmxreport.stats.values import NotEstimable
from pmxreport.wording import number_text


def record(fitted: Fitted) -> Exhibit:
    run, row = fitted.run, fitted.record
    table = TableBuilder([Column("Item", numeric=False), Column("In the run", numeric=False)])
    words = {
        "Program": run.program,
        "Method": run.method,
        "Ending": in_plain_case(run.ending),
        "Covariance step": in_plain_case(run.covariance),
    }
    for item, text in words.items():
        if text:
            table.row(item, [text])
    numbers = [
        Show("ofv", "Objective function value", two_decimals),
        Show("condition_number", "Condition number", significant),
        Show("estimated_parameters", "Estimated parameters"),
        Show("subjects", "Subjects"),
        Show("observations", "Observations"),
    ]
    numbers = [
        c
        for c in numbers
        if (c.statistic == "ofv" and run.program) or not isinstance(row[c.names[0]], NotEstimable)
    ]
    for column in numbers:
        table.row(column.header, [cell_of(table, column, row)])
    condition = "The condition number is the largest over the smallest eigenvalue of the estimates' correlation matrix."
    title = f"Record of {run.name}{standing(run)}"
    return table.finish(
        text_of("record", title, run.inputs, *run.remarks, condition if run.condition_number else None), [row]
    )


def correlations(results: ModelResults) -> Iterator[Exhibit]:
    run, least = results.last.run, results.params.high_correlation
    if high := [row for row in results.correlations if abs(row.number("correlation")) >= least]:
        caption = f"Pairs whose estimates have a correlation of {number_text(least)} or more in size."
        text = text_of("correlations", f"Highly correlated estimates of {run.name}", run.inputs, caption)
        yield group_table(
            text,
            high,
            [Show("correlation", "Correlation", partial(fixed, decimals=3))],
            first="Parameters",
            heading=lambda row: None,
            label=lambda row: " and ".join(named.title for named in row.detail),
        )


def development(results: ModelResults) -> Iterator[Exhibit]:
    if len(results.runs) < 2:
        return
    columns = [
        Show("observations", "Observations"),
        Show("estimated_parameters", "Estimated", spanner="Parameters"),
        Show("delta_parameters", "Change", partial(fixed, decimals=0), "Parameters"),
        Show("ofv", "Value", two_decimals, "Objective function"),
        Show("delta_ofv", "Change", two_decimals, "Objective function"),
    ]
    heads = [Column("Run", numeric=False), Column("Converged", numeric=False)]
    table = TableBuilder(heads + [Column(column.header, spanner=column.spanner) for column in columns])
    for fitted in results.runs:
        converged = "Not shown" if isinstance(said := fitted.run.converged, str) else "Yes" if said else "No"
        cells = [converged, *(cell_of(table, column, fitted.record) for column in columns)]
        table.row(fitted.run.label, cells, filter(None, [doubts(fitted.run)]))
    text = text_of(
        "development",
        "Model development",
        [*(file for fitted in results.runs for file in fitted.run.inputs), *results.data_sets],
        f"Changes are from {results.runs[0].run.name}.",
        "A lower value is a closer fit. No test is made, since that needs nested models.",
    )
    yield table.finish(text, [fitted.record for fitted in results.runs])
