"""The figures that show in whom the model is off: the forest plot, the fit in each subgroup, and the random effects."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from pmxreport.chapters.diagnostics.figures import METHODS, identity_plot
from pmxreport.chapters.diagnostics.findings import rule_of
from pmxreport.chapters.diagnostics.params import Diagnostics
from pmxreport.chapters.diagnostics.results import DiagnosticResults, effect_name
from pmxreport.chapters.diagnostics.view import FitView, everyone, high_shrinkage
from pmxreport.data.groups import Grouping, group
from pmxreport.data.observations import depends_on_observation
from pmxreport.document.numbers import fixed
from pmxreport.exhibits import error_columns as metric
from pmxreport.exhibits import scatter
from pmxreport.exhibits.drawing import BLUE, REFERENCE, SERIES, Limits, Scale, wrapped
from pmxreport.exhibits.exhibit import Exhibit, paragraph
from pmxreport.exhibits.panels import (
    BOX_LEGEND,
    SQUARE,
    Panel,
    RowPanel,
    both_ways,
    box_figures,
    box_panel,
    boxes,
    column_of,
    draw_panels,
    row_figures,
)
from pmxreport.exhibits.population import covariates
from pmxreport.exhibits.scatter import SMALL, Plot, against_columns, scatter_figures, scatter_legend
from pmxreport.exhibits.table import POOLED, limits
from pmxreport.exhibits.view import ExhibitText, View, pages, with_filter
from pmxreport.glossary import METRIC_LABELS, UNBIASED
from pmxreport.params.acceptable import Acceptable
from pmxreport.params.options import SCATTER
from pmxreport.results.errors import FEW_SUBJECTS, MANY_BLQ, has_few
from pmxreport.results.findings import Finding
from pmxreport.results.groups import FEWEST_SHOWN, AnyResult, levels_of
from pmxreport.stats.values import Floats, Ints
from pmxreport.wording import counted, in_sentence, listed, with_unit

FEWEST_SMOOTHED, MOST_PAIRS, MOST_COVARIATE_PAIRS = 20, 9, 15
MOST_LEVELS = 12
"""A variable with more is left out of the plot of fit, unless `by` names it."""
WIDE_RANGE, FAR_ABOVE = 20, 5
"""The plot has log axes where the middle 80% of the predictions span more than the first factor, as over doses, or
an observation is above them by the second. Either would crowd the points into a corner."""


def forest(view: FitView) -> Iterator[Exhibit]:
    """Bias and precision of one prediction, or the bias of several. Without subgroups, a row for each prediction."""
    params, names = view.params, metric.headline(view.params.metrics)
    shown = [name for name in view.predictions if view.fit.errors[name].n]
    found = [levels_of(view.fit.errors[name].rows, view.endpoint.pooled, *view.groupings) for name in shown]
    if view.groupings and len(shown) > 1:
        names = names[:1]
        panels = [_panel(view, rows, names[0], view.name_of(rows[0].prediction), found) for rows in found]
    elif view.groupings and shown:
        panels = [_panel(view, found[0], name) for name in names]
    elif len(shown) > 1 or (shown and params.acceptable):
        pooled = [replace(row, grouping=None) for [row] in found]
        rows = [row.with_keys(subgroup="Prediction", level=view.name_of(row.prediction)) for row in pooled]
        panels = [_panel(view, rows, name) for name in names]
    else:
        return
    everything = [row for rows in found for row in rows]
    text = _forest_text(view, names, shown, everything)
    for some in pages(panels, 2 if len(panels) == 4 else 3):
        for figure, _ in row_figures(some, POOLED):
            yield text.figure(figure, everything)


def screen_figures(view: FitView, prediction: str, named: Sequence[Finding], note: str) -> Iterator[Exhibit]:
    """The bias in each level of the variables that the screen names."""
    name = rule_of(view.params).estimate
    rows = [level.with_keys(subgroup=level.keys["variable"]) for finding in named for level in finding.detail]
    text = view.text(
        "screen-levels",
        f"Bias of the prediction{view.of_quantity}, by the variables that the screen names",
        view.predicted([prediction]),
        view.sign,
        f"Lines: 95% confidence intervals. An open point has fewer than {FEW_SUBJECTS} subjects.",
        of=prediction if len(view.predictions) > 1 else None,
        notes=[metric.definitions(view.params, [name]), note],
    )
    for figure, _ in row_figures([_panel(view, rows, name)]):
        yield text.figure(figure)


def _forest_text(
    view: FitView, metrics: list[str], predictions: list[str], rows: list[AnyResult]
) -> ExhibitText:
    params = view.params
    kinds = listed(_kind(name).lower() for name in metrics).capitalize()
    title = f"{kinds} of the {'predictions' if len(predictions) > 1 else 'prediction'}{view.of_quantity}"
    if view.groupings:
        title += ", by subgroup"
    caption, methods = [view.sign], metric.methods_of(metrics)
    if params.subject:
        caption.append("Lines: 95% confidence intervals, over subjects.")
        methods += metric.interval_methods(metrics)
        few = "subjects, and its line may be cut"
    else:
        caption.append(view.intervals)
        few = "records"
    if any(row["n"] and has_few(params, row.statistics) for row in rows):
        caption.append(f"An open point has fewer than {FEW_SUBJECTS} {few}.")
    if params.limits.keys() & set(metrics):
        caption.append("Shading spans the limits of acceptability.")
    notes = [metric.definitions(params, metrics), view.selection_effect(view.groupings)]
    if any(MANY_BLQ in row.flags for row in rows):
        notes.append(f"In one or more rows, {in_sentence(MANY_BLQ)}")
    return view.about(predictions, "forest", title, *caption, view.cut_points, notes=notes, methods=methods)


def _kind(name: str) -> str:
    if name in UNBIASED:
        return "Bias"
    if name in ("f20", "f30"):
        return "Accuracy"
    return "Imprecision"


def _panel(
    view: FitView, rows: list[AnyResult], name: str, title: str = "", alike: Sequence[list[AnyResult]] = ()
) -> RowPanel:
    """One metric's panel. It holds every estimate of the panels that are `alike`, and the intervals of large groups."""
    params, everything = view.params, [row for each in alike or [rows] for row in each]
    large = [row for row in everything if not has_few(params, row.statistics)]
    bounded = large if any(not row.pooled for row in large) else everything
    start = UNBIASED.get(name, 1 if METRIC_LABELS[name].unit == "fold" else 0)
    ends = [column_of(bounded, end) for end in limits(name)]
    values = np.concatenate([column_of(everything, name), *ends, [start], params.limits.get(name, ())])
    few = [row for row in rows if has_few(params, row.statistics)]
    label = with_unit(metric.header_of(name), metric.unit_of(name, view))
    if name in UNBIASED:
        left, right = ("Under", "Over") if name == "afe" or params.sign > 0 else ("Over", "Under")
        label += f"\n{both_ways(left, right)}"
    x = Scale.around(label, values)
    draw = partial(_draw_intervals, name, x.ends, params.limits.get(name), few)
    return RowPanel(rows, draw, x, title or _kind(name))


def _draw_intervals(
    name: str,
    ends: Limits,
    acceptable: Acceptable | None,
    few: Sequence[AnyResult],
    panel: Axes,
    y: Floats,
    rows: Sequence[AnyResult],
) -> None:
    values, small = column_of(rows, name), np.array([row in few for row in rows])
    lower, upper = (column_of(rows, end).clip(*ends) for end in limits(name))
    panel.hlines(y, lower, upper, color=BLUE, linewidth=1.2)
    for chosen, face in ((~small, BLUE), (small, "white")):
        panel.plot(values[chosen], y[chosen], "o", color=BLUE, markerfacecolor=face, markersize=4.5)
    for height in y[np.isnan(values)]:
        panel.text(0.02, height, "not estimable", transform=panel.get_yaxis_transform(), va="center_baseline")
    if name in UNBIASED:
        panel.axvline(UNBIASED[name], **REFERENCE)
    if acceptable:
        panel.axvspan(*np.clip(acceptable, *ends), color="#e6e6e6", linewidth=0, zorder=0)


def fit_by_subgroup(view: FitView) -> Iterator[Exhibit]:
    """The fit in each group. Groups that are cut on the observation are skipped: a true model looks biased in them."""
    fair = [each for each in view.groupings if each.levels[1:] and not view.on_observation(each)]
    shown = [grouping for grouping in fair if len(grouping.levels) <= MOST_LEVELS or view.options.by]
    names = listed(in_sentence(grouping.heading) for grouping in fair if grouping not in shown)
    left_out = f"Left out, with over {MOST_LEVELS} levels: {names}." if names else None
    if not shown:
        if left_out:
            yield paragraph("There is no plot of fit by subgroup.", left_out)
        return
    chosen = [name for name in view.drawable if name in view.predictions]
    for name in chosen if view.options.predictions else chosen[:1]:
        errors = view.fit.errors[name]
        plot = identity_plot(view, errors, False)
        if view.options.log or (view.options.log is None and view.fit.positive and _is_crowded(plot)):
            plot = identity_plot(view, errors, True)
        drawn, lost = np.searchsorted(view.endpoint.rows, plot.rows), errors.n - plot.x.size
        panels = [panel for grouping in shown for panel in _level_panels(plot, grouping.take(drawn))]
        caption = [f"Lines: smooths, of groups of {FEWEST_SMOOTHED} records or more."]
        if plot.x.size > scatter.MOST_POINTS:
            caption.append("Darker cells hold more records.")
        caption.append(scatter.about_log_axes([plot]))
        if lost:
            caption.append(f"The log axes omit {counted(lost, 'record')} with a value of 0 or less.")
        title = f"Observed against predicted {view.values}, by subgroup"
        of = name if view.options.predictions else None
        text = view.about(
            [name], "fit-by-subgroup", title, *caption, view.cut_points, left_out, of=of, methods=METHODS
        )
        yield from text.figures(draw_panels(panels, 2, SQUARE, SQUARE))


def _is_crowded(plot: Plot) -> bool:
    low, high = np.quantile(plot.x, [0.1, 0.9])
    return bool(high > WIDE_RANGE * low > 0 or 0 < FAR_ABOVE * high < plot.y.max())


def _level_panels(plot: Plot, grouping: Grouping) -> Iterator[Panel]:
    """The panels of one variable, whose levels are spread evenly over as few as the styles allow."""
    present = np.unique(grouping.codes)
    if present.size:
        for levels in np.array_split(present, math.ceil(present.size / len(SERIES))):
            yield Panel(partial(_draw_levels, plot, grouping, levels), *plot.scales(), grouping.heading)


def _draw_levels(plot: Plot, grouping: Grouping, levels: Ints, axes: Axes) -> None:
    """Draw the points and the smooth of each of a few levels, with a key."""
    shown, dense = plot.take(np.isin(grouping.codes, levels)), plot.x.size > scatter.MOST_POINTS
    if dense:
        scatter.density(axes, shown.x, shown.y, scatter.GREYS)
    alpha = 0.35 if shown.x.size > 300 else 0.7
    for code, style in zip(levels, SERIES, strict=False):
        level, color, marker = plot.take(grouping.codes == code), style["color"], style["marker"]
        if not dense:
            scatter.points(axes, level.x, level.y, shown.x.size, color=color, marker=marker, alpha=alpha)
        if level.x.size >= FEWEST_SMOOTHED:
            scatter.trend_line(axes, level.x, level.y, color, style["linestyle"], zorder=3)
    axes.plot(axes.get_xlim(), axes.get_xlim(), **REFERENCE)
    labels = [wrapped(grouping.labels[code], 2) for code in levels]
    handles = [Line2D([], [], **style) for style in SERIES[: len(levels)]]
    axes.legend(handles, labels, loc="upper left", borderaxespad=0.5)


def _effects_text(
    results: DiagnosticResults, view: View[Diagnostics], stem: str, title: str, *caption: str | None
) -> ExhibitText:
    effects = results.effects
    subjects = with_filter(counted(effects.first.size, "subject"), view.params)
    shrinkage = "Their shrinkage is not known, as no variances were given."
    if known := [row for row in effects.rows if not np.isnan(row.number("shrinkage"))]:
        values = listed(f"{fixed(row.number('shrinkage'), 1)}% for {row.prediction}" for row in known)
        shrinkage = f"Shrinkage is {values}."
    estimates = f"Estimates of {listed(effects.values, most=8)} for {subjects}."
    notes = [high_shrinkage(results)]
    return view.text(stem, title, estimates, *caption, shrinkage, notes=notes, methods=METHODS)


def etas(results: DiagnosticResults, view: View[Diagnostics]) -> Iterator[Exhibit]:
    """A histogram of each effect, and then the pairs."""
    effects, values = results.effects, results.effects.values
    names = {column: effect_name(view.params, column) for column in values}
    panels = []
    for row in effects.rows:
        known = values[row.prediction][np.isfinite(values[row.prediction])]
        panels.append(scatter.histogram(known, row.number("model_sd"), names[row.prediction]))
    pairs, legend = scatter.pair_panels(values, names, MOST_PAIRS)
    curve = "Dashed curve: the model's distribution." if view.params.variances else None
    text = _effects_text(results, view, "etas", "Distribution of the random effects", curve, legend)
    yield from text.figures(draw_panels(panels + pairs, 3, SMALL, width=SQUARE))


def covariate_pairs(results: DiagnosticResults, view: View[Diagnostics]) -> Iterator[Exhibit]:
    """The continuous covariates against each other, and then as boxes in the subgroups that are not cut."""
    params = view.params
    params.require("plots of covariates", "subject")
    declared = view.options.against or params.continuous
    names = declared or covariates(results.params, view)
    subjects = everyone(results, view, names)
    values = {
        name: subjects.at_baseline(name) for name in names if declared or not subjects.is_category(name)
    }
    labels = {name: view.label_of(name) for name in values}
    when = with_filter(f"at the first record of each of {counted(subjects.size, 'subject')}", params)
    caption = f"Values of {listed(values)} {when}."

    pairs, legend = scatter.pair_panels(values, labels, MOST_COVARIATE_PAIRS, lines=(), from_zero=False)
    text = view.text("covariate-pairs", "Covariates against each other", caption, legend, methods=METHODS)
    across, height = (3, SMALL) if len(pairs) <= MOST_PAIRS else (4, 1)  # so that they fit one page
    yield from text.figures(draw_panels(pairs, across, height, width=SQUARE))

    uncut = subjects.groupings([variable for variable in params.variables if not variable.is_cut])
    groupings = subjects.groups_at(subjects.first, uncut)
    panels = []
    for name, column in values.items():
        known = np.isfinite(column)
        rows = boxes([grouping.take(known) for grouping in groupings], column[known], fewest=FEWEST_SHOWN)
        panels.append(box_panel(rows, labels[name], lines=()))
    legend = f"{BOX_LEGEND} At the right: subjects, of whom a box needs {FEWEST_SHOWN}."
    notes = [grouping.definition for grouping in groupings]
    text = view.text("covariates-by-subgroup", "Covariates by subgroup", caption, legend, notes=notes)
    yield from box_figures(text, panels, across=2 if len(panels) == 4 else 3)


def etas_by_covariate(results: DiagnosticResults, view: View[Diagnostics]) -> Iterator[Exhibit]:
    """The random effects against the chosen columns, or else against the subgroup variables: as boxes if not cut."""
    params, effects, table = view.params, results.effects, results.data.table
    if not effects.values:
        return
    continuous, categories, changing = list(view.options.against or params.continuous), [], []
    # Boxes lack the options of scatter plots.
    as_points = any(name in SCATTER for name in view.options.given())
    coded: list[str] = []
    kept = table.mask(np.concatenate([endpoint.rows for endpoint in results.data.endpoints]))
    no_covariates = {table.find(name) for name in (params.time, *params.predictions) if name}

    def is_covariate(name: str) -> bool:
        return table.find(name) not in no_covariates and not depends_on_observation(table, params, name)

    variables = params.variables
    if view.options.against and view.options.by is None:
        variables = []
    for variable in variables:
        columns = variable.columns
        if not all(map(is_covariate, columns)):
            continue
        if variable.is_cut or params.is_continuous(variable.column):
            if variable.column not in continuous:
                continuous.append(variable.column)
        elif any(effects.changes(table.labels(name, effects.observations).codes).any() for name in columns):
            changing.append(variable.title)
        elif as_points:
            coded.append(variable.title)
        else:
            categories.append(group(table, variable, kept, params).take((np.cumsum(kept) - 1)[effects.first]))
    left_out = f"Left out, as it changes within subjects: {listed(changing)}." if changing else None
    plots, panels = [], []
    for name, y in effects.values.items():
        label, known = effect_name(params, name), np.isfinite(y)
        plots += against_columns(view, continuous + coded, y, effects.first, label, coded)
        panels.append(box_panel(boxes([grouping.take(known) for grouping in categories], y[known]), label))
    legend = scatter_legend(effects.first.size, "subject", bool(view.options.color))
    caption = legend, "Covariates: at the first observation.", left_out
    title = "Random effects against covariates"
    text = _effects_text(results, view, "etas-against-covariates", title, *caption)
    across = 3 if len(continuous + coded) % 2 and len(plots) > 2 else 2
    yield from scatter_figures(view, text, plots, across, height=SMALL)
    if not (continuous or coded or categories):
        yield paragraph("No subgroup variable is a covariate to plot the random effects against.", left_out)
    caption = BOX_LEGEND, "At the right: subjects.", left_out
    text = _effects_text(results, view, "etas-by-subgroup", "Random effects by subgroup", *caption)
    yield from box_figures(text, panels, across=3)
