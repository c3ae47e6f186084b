"""The tables of prediction errors: one for each subgroup variable, and one of intervals."""

import math
from collections.abc import Iterator, Sequence

from pmxreport.data.groups import ALL, Grouping
from pmxreport.data.measurements import Endpoint
from pmxreport.document.blocks import Result
from pmxreport.document.layout import slug
from pmxreport.exhibits.chapter import inputs_of
from pmxreport.exhibits.diagnostics import wording
from pmxreport.exhibits.diagnostics.error_columns import ErrorColumns
from pmxreport.exhibits.diagnostics.errors import Errors, all_rows
from pmxreport.exhibits.diagnostics.own import Metric
from pmxreport.exhibits.diagnostics.parts import in_parts
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.tables import TableBuilder, results, sentences
from pmxreport.params.scored import Scored
from pmxreport.stats.values import Statistics, number

METRICS_ACROSS, INTERVALS_ACROSS = 5, 3  # as many as fit a portrait page


def error_tables(
    params: Scored,
    endpoint: Endpoint,
    errors: list[Errors],
    notes: Sequence[str] = (),
    own: Sequence[Metric] = (),
) -> Iterator[Exhibit]:
    """A table for each grouping, or several where there are many metrics. `errors` must hold the `own` ones."""
    chosen: list[str | Metric] = [*params.metrics, *own]
    across = math.ceil(len(chosen) / math.ceil(len(chosen) / METRICS_ACROSS))  # tables of even width
    for i, grouping in list(enumerate(endpoint.groupings)) or [(0, endpoint.pooled)]:
        levels = [each.levels[i] if endpoint.groupings else [] for each in errors]
        rows = [*(each.pooled for each in errors), *(row for rows in levels for row in rows)]
        for metrics, continued in in_parts(chosen, across):
            columns = ErrorColumns(
                params, endpoint.unit, rows, ["assigned", "n", "subjects"], metrics, metrics[:1]
            )
            table = TableBuilder(columns.headers(grouping.name if endpoint.groupings else "Group"))
            for each, its_levels in zip(errors, levels, strict=True):
                table.heading(params.prediction_name(each.prediction))
                for level, row in zip(grouping.levels, its_levels, strict=False):
                    table.row(level, columns.cells(row), _flags(params, row))
                    table.results += _results(row, endpoint, each, grouping, level)
                table.row(
                    wording.POOLED,
                    columns.cells(each.pooled),
                    _flags(params, each.pooled, endpoint.ignored_blq),
                    "total",
                )
                table.results += _results(each.pooled, endpoint, each, endpoint.pooled, ALL)
            caption = sentences(
                wording.population(params, endpoint),
                wording.sign(params),
                "Assigned: the group's records. Evaluated: those with an observation and this prediction, on "
                "which the metrics are computed.",
                "Subjects: those with an evaluated record." if params.subject else None,
                grouping.definition,
                "The pooled row is computed from the records." if endpoint.groupings else None,
                wording.selection_effect(params, endpoint, grouping),
            )
            by = f", by {grouping.name}" if endpoint.groupings else ""
            yield table.finish(
                slug("errors", endpoint.value, grouping.name if endpoint.groupings else None),
                f"Prediction error of {wording.quantity(params, endpoint)}{by}{continued}",
                caption,
                inputs_of(endpoint.table),
                [columns.note(), *notes],
                columns.methods(),
            )


def interval_tables(
    params: Scored, endpoint: Endpoint, errors: list[Errors], notes: Sequence[str]
) -> Iterator[Exhibit]:
    """Every chosen metric with its interval, for all predictions and subgroups."""
    for metrics, continued in in_parts(params.metrics, INTERVALS_ACROSS):
        columns = ErrorColumns(params, endpoint.unit, all_rows(errors), ["subjects"], metrics, metrics)
        table = TableBuilder(columns.headers("Group"))
        for each in errors:
            name = params.prediction_name(each.prediction)
            if not endpoint.groupings:
                table.heading(name)
            for grouping, rows in zip(endpoint.groupings, each.levels, strict=True):
                table.heading(f"{name}, by {grouping.name}")
                for level, row in zip(grouping.levels, rows, strict=True):
                    table.row(level, columns.cells(row), _flags(params, row))
                    table.results += _results(row, endpoint, each, grouping, level)
            table.row(
                wording.POOLED,
                columns.cells(each.pooled),
                _flags(params, each.pooled, endpoint.ignored_blq),
                "total",
            )
            table.results += _results(each.pooled, endpoint, each, endpoint.pooled, ALL)
        yield table.finish(
            slug("error-intervals", endpoint.value),
            f"Prediction error of {wording.quantity(params, endpoint)}, with intervals{continued}",
            sentences(wording.population(params, endpoint), wording.sign(params), wording.cut_points(params)),
            inputs_of(endpoint.table),
            [columns.note(), wording.selection_effect(params, endpoint, *endpoint.groupings), *notes],
            columns.methods(),
        )


def _results(
    row: Statistics, endpoint: Endpoint, errors: Errors, grouping: Grouping, level: str
) -> list[Result]:
    keys = {"endpoint": endpoint.value, "prediction": errors.prediction, "subgroup": grouping.name}
    return results(row, analysis="errors", **keys, level=level)


def _flags(params: Scored, row: Statistics, ignored_blq: int = 0) -> list[str]:
    flags = wording.few_flags(params, row)
    if not wording.has_few(params, row) and number(row, "top_share") > 0.5:
        flags.append("One subject has over half of the sum of squared errors.")
    return flags + wording.blq_flags(row, ignored_blq)
