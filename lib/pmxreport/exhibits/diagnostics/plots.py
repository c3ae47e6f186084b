"""The figures of the diagnostics chapter. They show the same records as its tables."""

from collections.abc import Iterator

import numpy as np

from pmxreport.data.measurements import Endpoint
from pmxreport.document.layout import slug
from pmxreport.exhibits.chapter import inputs_of
from pmxreport.exhibits.diagnostics import wording
from pmxreport.exhibits.diagnostics.errors import Errors
from pmxreport.exhibits.drawing import (
    BLUE,
    REFERENCE,
    figure_exhibit,
    house_style,
    pages_of_rows,
    panels,
    row_panels,
)
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.scatter import limits, scatter, scatter_legend
from pmxreport.exhibits.tables import sentences
from pmxreport.faults import counted
from pmxreport.params.diagnostics import Diagnostics
from pmxreport.stats.values import Floats


def _counts(errors: list[Errors]) -> str:
    return (
        "Evaluated: "
        + "; ".join(f"{each.prediction}, {counted(each.error.size, 'record')}" for each in errors)
        + "."
    )


@house_style()
def observed_vs_predicted(params: Diagnostics, endpoint: Endpoint, errors: list[Errors]) -> Exhibit:
    figure, axes = panels(len(errors), 2, 2.5, square=True)
    both = limits(*(values for each in errors for values in (each.observed, each.predicted)))
    for panel, each in zip(axes, errors, strict=True):
        scatter(panel, each.predicted, each.observed, both, both)
        panel.plot(both, both, **REFERENCE)
        panel.set_title(params.prediction_name(each.prediction))
        panel.set_xlabel(wording.with_unit("Predicted", endpoint.unit))
        panel.set_ylabel(wording.with_unit("Observed", endpoint.unit))
    caption = sentences(
        wording.population(params, endpoint),
        _counts(errors),
        scatter_legend(max(each.error.size for each in errors)),
        "The dashed line is identity: records below it are over-predicted.",
    )
    title = f"Observed against predicted {wording.quantity(params, endpoint)}"
    return figure_exhibit(
        figure, slug("observed-vs-predicted", endpoint.value), title, caption, inputs_of(endpoint.table)
    )


@house_style()
def residuals(params: Diagnostics, endpoint: Endpoint, errors: list[Errors]) -> Exhibit:
    columns = 2 if params.time else 1
    figure, axes = panels(len(errors) * columns, columns, 1.7)
    for i, each in enumerate(errors):
        against = [(wording.with_unit("Predicted", endpoint.unit), each.predicted)]
        if params.time:
            time = endpoint.numbers(params.time)[each.evaluated]
            against.insert(0, (wording.with_unit(params.time, params.time_unit), time))
        axes[i * columns].set_title(params.prediction_name(each.prediction))
        for panel, (label, x) in zip(axes[i * columns :], against, strict=False):
            if (known := np.isfinite(x)).any():
                scatter(panel, x[known], each.error[known], limits(x[known]), limits(each.error, -each.error))
            panel.axhline(0, **REFERENCE)
            panel.set(xlabel=label, ylabel=wording.with_unit("Error", endpoint.unit))
    caption = sentences(
        wording.population(params, endpoint),
        _counts(errors),
        wording.sign(params),
        scatter_legend(max(each.error.size for each in errors)),
        None if params.time else "No time column was given, so the plot against time is left out.",
    )
    title = f"Residuals of {wording.quantity(params, endpoint)} against {'time and ' * bool(params.time)}prediction"
    return figure_exhibit(
        figure, slug("residuals", endpoint.value), title, caption, inputs_of(endpoint.table)
    )


def errors_by_subgroup(params: Diagnostics, endpoint: Endpoint, errors: list[Errors]) -> Iterator[Exhibit]:
    rows: list[tuple[str, bool]] = []
    samples: list[list[Floats]] = []
    for grouping in endpoint.groupings:
        rows += [(grouping.name, True), *((level, False) for level in grouping.levels)]
        by_prediction = [[each.error[m] for m in grouping.take(each.evaluated).members()] for each in errors]
        samples += [[np.empty(0)] * len(errors), *map(list, zip(*by_prediction, strict=True))]
    caption = sentences(
        wording.population(params, endpoint),
        wording.sign(params),
        "A box spans the quartiles of a group's evaluated records, with a bar at the median and a diamond at the "
        "mean; whiskers reach the 5th and 95th percentiles.",
        *(grouping.definition for grouping in endpoint.groupings),
    )
    title = f"Distribution of the prediction error of {wording.quantity(params, endpoint)}, by subgroup"
    for page in pages_of_rows(rows) if rows else ():
        with house_style():
            figure, axes, ys = row_panels([rows[i] for i in page], len(errors))
            for column, (panel, each) in enumerate(zip(axes, errors, strict=True)):
                drawn = [
                    (y, samples[i][column]) for y, i in zip(ys, page, strict=True) if samples[i][column].size
                ]
                y = np.array([y for y, _ in drawn])
                quantiles = [np.quantile(error, [0.05, 0.25, 0.5, 0.75, 0.95]) for _, error in drawn]
                low, first, median, third, high = np.reshape(quantiles, (-1, 5)).T
                panel.hlines(y, low, high, color=BLUE, linewidth=0.8)
                panel.hlines(y, first, third, color="#a6cee3", linewidth=8)
                panel.plot(median, y, "|", color=BLUE, markersize=8, markeredgewidth=1.2)
                panel.plot([error.mean() for _, error in drawn], y, "D", color="black", markersize=2.5)
                panel.axvline(0, **REFERENCE)
                panel.set_title(params.prediction_name(each.prediction))
                panel.set_xlabel(wording.with_unit("Error", endpoint.unit))
        name = slug("errors-by-subgroup", endpoint.value)
        yield figure_exhibit(
            figure, name, title + " (continued)" * (page[1] > 1), caption, inputs_of(endpoint.table)
        )
