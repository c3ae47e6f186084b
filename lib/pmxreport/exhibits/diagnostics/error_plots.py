"""Figures of observations, predictions and their differences. They show the records of the tables."""

from collections.abc import Iterator, Sequence

import numpy as np

from pmxreport.data.measurements import Endpoint
from pmxreport.document.layout import slug
from pmxreport.exhibits.diagnostics import wording
from pmxreport.exhibits.diagnostics.columns import error_unit
from pmxreport.exhibits.diagnostics.errors import Errors
from pmxreport.exhibits.diagnostics.frames import (
    BOX_LEGEND,
    Heading,
    Series,
    box_figures,
    panel_title,
    scatter_figures,
)
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.scatter import Plot, limits, scatter_legend
from pmxreport.exhibits.tables import sentences
from pmxreport.faults import counted
from pmxreport.params.diagnostics import Diagnostics
from pmxreport.stats.metrics import LOG_OF_BASE
from pmxreport.stats.values import Floats, number


def _records(params: Diagnostics, endpoint: Endpoint, errors: list[Errors]) -> str:
    counts = "; ".join(f"{each.prediction}, {counted(each.n, 'record')}" for each in errors)
    legend = scatter_legend(max(each.n for each in errors))
    return sentences(wording.population(params, endpoint), f"Evaluated: {counts}.", legend)


def _on_axis(values: Floats, scale: str, log: bool) -> Floats:
    """Values in the original unit, or their decimal logarithms; NaN where there is none."""
    if scale == "linear":
        return np.log10(np.where(values > 0, values, np.nan)) if log else values
    return (
        values * (LOG_OF_BASE[scale] / LOG_OF_BASE["log10"]) if log else np.exp(values * LOG_OF_BASE[scale])
    )


def observed_vs_predicted(
    params: Diagnostics, endpoint: Endpoint, errors: list[Errors], notes: Sequence[str], log: bool
) -> Iterator[Exhibit]:
    pairs, omitted = [], []
    for each in errors:
        x, y = (_on_axis(values, params.stated_scale, log) for values in (each.predicted, each.observed))
        if (lost := np.isnan(x) | np.isnan(y)).any():
            x, y = x[~lost], y[~lost]
            omitted.append(f"{counted(lost.sum(), 'record')} of {each.prediction}")
        pairs.append((x, y))
    both = limits(*(values for pair in pairs for values in pair))
    labels = [wording.with_unit(text, endpoint.unit) for text in ("Predicted", "Observed")]
    plots = [
        Plot(x, y, labels[0], labels[1], panel_title(params, each.prediction), identity=both, log=log)
        for each, (x, y) in zip(errors, pairs, strict=True)
    ]
    caption = sentences(
        _records(params, endpoint, errors),
        "The dashed line is identity: records below it are over-predicted.",
        "The values are back-transformed." if params.logarithms else None,
        f"Log axes omit values of 0 or less: {'; '.join(omitted) or 'there are none'}." if log else None,
    )
    name = slug("observed-vs-predicted", "log" if log else None, endpoint.value)
    title = f"Observed against predicted {wording.quantity(params, endpoint)}{', on log axes' * log}"
    return scatter_figures(Heading(name, title, caption, endpoint.table, notes), plots, 2)


def error_trends(
    params: Diagnostics, endpoint: Endpoint, errors: list[Errors], notes: Sequence[str], name: str
) -> Iterator[Exhibit]:
    unit, plots = error_unit(params, endpoint.unit), []
    for each in errors:
        against = [(each.predicted, wording.with_unit("Predicted", unit))]
        if params.time:
            time = endpoint.numbers(params.time)[each.evaluated]
            against.insert(0, (time, wording.with_unit(params.time, params.time_unit)))
        error, title = each.error, panel_title(params, each.prediction)
        plots += [Plot(x, error, label, wording.with_unit("Error", unit), title) for x, label in against]
    heading = Heading(
        slug(name, endpoint.value),
        f"Error of {wording.quantity(params, endpoint)} against {'time and ' * bool(params.time)}prediction",
        sentences(_records(params, endpoint, errors), wording.sign(params), "The errors are not weighted."),
        endpoint.table,
        notes,
    )
    return scatter_figures(heading, plots, 2)


def errors_by_subgroup(
    params: Diagnostics, endpoint: Endpoint, errors: list[Errors], notes: Sequence[str]
) -> Iterator[Exhibit]:
    label = wording.with_unit("Error", error_unit(params, endpoint.unit))
    series = []
    for each in errors:
        bounds = {
            (grouping.name, level): (number(row, "mean_error_lower"), number(row, "mean_error_upper"))
            for grouping, rows in zip(endpoint.groupings, each.levels, strict=True)
            for level, row in zip(grouping.levels, rows, strict=True)
        }
        subjects = None if endpoint.subjects is None else endpoint.subjects[each.evaluated]
        title = panel_title(params, each.prediction)
        series.append(Series(title, label, each.error, each.evaluated, subjects, bounds))
    caption = sentences(
        wording.population(params, endpoint),
        wording.sign(params),
        BOX_LEGEND,
        "The black line is the mean's 95% confidence interval, with the subject as the unit."
        if params.subject
        else None,
        f"At the right: evaluated records{' (subjects)' * bool(params.subject)}.",
        wording.cut_points(params),
    )
    heading = Heading(
        slug("errors-by-subgroup", endpoint.value),
        f"Distribution of the prediction error of {wording.quantity(params, endpoint)}, by subgroup",
        caption,
        endpoint.table,
        [wording.selection_effect(params, endpoint, *endpoint.groupings), *notes],
        methods=["errors", *["error-intervals"] * bool(params.subject)],
    )
    return box_figures(heading, endpoint.groupings, series)
