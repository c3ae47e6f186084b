"""Figures of observations, predictions, errors, residuals and random effects. They show the records of the tables."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle

import msgspec
import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from pmxreport import vocabulary
from pmxreport.chapters.diagnostics.findings import rule_of
from pmxreport.chapters.diagnostics.params import MOST_INDIVIDUALS, Diagnostics
from pmxreport.chapters.diagnostics.results import DiagnosticResults, Residuals, effect_name
from pmxreport.chapters.diagnostics.view import FitView, everyone, high_shrinkage
from pmxreport.data.groups import Grouping, group
from pmxreport.data.observations import depends_on_observation
from pmxreport.data.subjects import rows_of_subjects, subject_names
from pmxreport.document.numbers import fixed
from pmxreport.exhibits import error_columns as metric
from pmxreport.exhibits import scatter
from pmxreport.exhibits.drawing import BLUE, GREY, RED, REFERENCE, SERIES, Limits, Scale, has_place, wrapped
from pmxreport.exhibits.exhibit import Exhibit, paragraph
from pmxreport.exhibits.panels import (
    BOX_LEGEND,
    SQUARE,
    Panel,
    RowPanel,
    Style,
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
from pmxreport.faults import Refusal
from pmxreport.glossary import ABBREVIATIONS, METRIC_LABELS, UNBIASED, spelled
from pmxreport.params.acceptable import Acceptable
from pmxreport.params.options import SCATTER
from pmxreport.results.errors import FEW_SUBJECTS, MANY_BLQ, Errors, has_few
from pmxreport.results.findings import Finding
from pmxreport.results.groups import FEWEST_SHOWN, AnyResult, levels_of
from pmxreport.stats.metrics import LOG_OF_BASE
from pmxreport.stats.values import Floats, Ints, Mask
from pmxreport.wording import capitalised, counted, in_sentence, listed, sentences, with_unit

METHODS = ["goodness-of-fit"]
MOST_PANELS, SUBJECTS_ON_A_PAGE = 9, 12
FEWEST_SMOOTHED, MOST_PAIRS, MOST_COVARIATE_PAIRS = 20, 9, 15
MOST_LEVELS = 12
"""A variable with more is left out of the plot of fit, unless `by` names it."""
WIDE = 50
"""Concentrations that span more than this factor get a logarithmic axis."""
WIDE_RANGE, FAR_ABOVE = 20, 5
"""The plot of fit has log axes where the middle 80% of the predictions span more than the first factor, as over doses, or
an observation is above them by the second. Either would crowd the points into a corner."""
ROUNDED = 1.01
"""The factor by which two times may differ through rounding."""
_ALL_SUBJECTS = "All subjects with an evaluated record are shown."
_OBSERVED: Style = {"color": "black", "linestyle": "none", "marker": "o", "markersize": 3}
_PREDICTED: list[Style] = [
    {"color": RED, "linestyle": "--", "marker": "x", "linewidth": 0.9},
    {"color": BLUE, "linestyle": "-", "marker": "+", "linewidth": 0.9},
    {"color": GREY, "linestyle": "-.", "marker": "1", "linewidth": 0.9},
    {"color": "#009e73", "linestyle": (0, (1, 1)), "marker": "2", "linewidth": 0.9},
]


def observations(view: FitView) -> Iterator[Exhibit]:
    """The observations against time. Unless the figure is asked for, it is drawn only for concentrations."""
    params, unit = view.params, view.endpoint.unit
    asked = view.is_asked("observations")
    times = view.options.against or [*filter(None, [view.fit.column("time_after_dose") or params.time])]
    measured = view.endpoint.evaluated(params.observation)
    if not (times and measured.any() and (asked or (unit and vocabulary.is_concentration(unit)))):
        return
    values = view.endpoint.numbers(params.observation)[measured]
    fair = (g.name for g in view.groupings if len(g.levels) <= MOST_PANELS and not view.on_observation(g))
    view = _by_default(
        view, facet=None if view.options.color else next(fair, None), log=_usual_log(view, values)
    )
    rows, label = view.endpoint.rows[measured], with_unit(view.observed_name, view.unit)
    plots = against_columns(view, times, values, rows, label, lines=())
    against = listed(in_sentence(view.name_of(name)) for name in times)
    legend = scatter_legend(values.size, coloured=bool(view.options.color))
    text = view.text("observations", f"Observed {view.values} against {against}", view.population, legend)
    yield from scatter_figures(view, text, plots, 2, height=2)


def _by_default(view: FitView, **defaults: object) -> FitView:
    """The view with values for those options that the call leaves open."""
    left_open = {key: value for key, value in defaults.items() if key not in view.options.given()}
    return replace(view, options=msgspec.structs.replace(view.options, **left_open))


def _usual_log(view: FitView, values: Floats) -> str | None:
    return "y" if not view.params.logarithms and 0 < WIDE * values.min() < values.max() else None


def profiles(view: FitView, normalised: bool) -> Iterator[Exhibit]:
    """Each subject's observations against time, by dose. Unless asked for, only concentrations are normalised."""
    params, endpoint, dose = view.params, view.endpoint, str(view.params.dose_column)
    params.require("profiles", "subject", "time", "dose_column")
    records = np.flatnonzero(endpoint.evaluated(params.observation))
    is_response = endpoint.unit and not vocabulary.is_concentration(endpoint.unit)
    if not records.size or (normalised and is_response and not view.is_asked("normalised_profiles")):
        return
    records = _in_order_of_time(view, records)
    rows, values = endpoint.rows[records], endpoint.numbers(params.observation)[records]
    stem, quantity, label = "profiles", view.quantity, with_unit(view.observed_name, view.unit)
    caption: list[str] = []
    if normalised:
        values, caption = _per_dose(view, rows, values)
        per = f"per {view.unit_of(dose) or 'unit'} of dose"
        stem, quantity = "normalised-profiles", f"{view.values}, {per}"
        label = f"{with_unit(view.observed_name, endpoint.unit)} {per}"
    times = view.options.against or [view.fit.column("time_after_dose") or str(params.time)]
    plots = [
        replace(plot, curves=_curves(view, records, name, plot.x))
        for name, plot in zip(times, against_columns(view, times, values, rows, label, lines=()), strict=True)
    ]
    caption.append(
        "A line joins a subject's successive samples, and ends where the dose changes or time starts again."
    )
    text = view.text(stem, f"Individual profiles of {quantity}", view.population, *caption)
    doses = endpoint.table.column(dose).labels.take(rows).present()
    facet = dose if not normalised and len(doses) <= MOST_PANELS else None
    log = _usual_log(view, values[np.isfinite(values)])
    view = _by_default(view, facet=facet, color=None if facet else dose, log=log)
    yield from scatter_figures(view, text, plots, 2)


def _in_order_of_time(view: FitView, records: Ints) -> Ints:
    """Some of the endpoint's records, by subject and time. NONMEM's are in order, also where the time starts again."""
    endpoint = view.endpoint
    if endpoint.table.nonmem:
        return records
    times = endpoint.numbers(str(view.params.time))
    return records[np.lexsort((times[records], np.asarray(endpoint.subjects)[records]))]


def _curves(view: FitView, records: Ints, column: str, x: Floats) -> Ints:
    """For each row of the data, the line that it is on, where the `records` are at `x` of a column."""
    params, table, rows = view.params, view.endpoint.table, view.endpoint.rows[records]
    subjects, doses = np.asarray(view.endpoint.subjects), table.column(str(params.dose_column)).labels.codes
    goes_on = (np.diff(subjects[records]) == 0) & (np.diff(doses[rows]) == 0) & (np.diff(x) > 0)
    if column.casefold() == str(view.fit.column("time_after_dose")).casefold():
        # A dose fell between two samples that are further apart than the later one's time after dose.
        goes_on &= np.diff(table.numbers_at(str(params.time), rows)) <= ROUNDED * x[1:]
    curves = np.zeros(len(table), dtype=np.intp)
    curves[rows[1:]] = np.cumsum(~goes_on)
    return curves


def _per_dose(view: FitView, rows: Ints, values: Floats) -> tuple[Floats, list[str]]:
    """The observations in their original unit over their dose, or NaN where that is not above 0; and their caption."""
    params = view.params
    doses = view.endpoint.table.numbers_at(str(params.dose_column), rows)
    dosed, caption = doses > 0, [f"Each observation is divided by {params.dose_column}."]
    if not dosed.any():
        raise Refusal(
            f"{params.origin}, dose_column: {params.dose_column} is 0 or missing at every sample{view.suffix}.",
            "Name a column that has the dose on the samples' own records.",
        )
    if not dosed.all():
        caption.append(f"Left out: {counted((~dosed).sum(), 'sample')} without a dose above 0.")
    if params.logarithms:
        values = np.exp(values * LOG_OF_BASE[params.stated_scale])
        caption.append("The values are back-transformed.")
    return values / np.where(dosed, doses, np.nan), caption


def _records(view: FitView) -> str:
    found = [view.fit.errors[name] for name in view.drawable]
    with_count: dict[int, list[str]] = {}
    for errors in found:
        with_count.setdefault(errors.n, []).append(errors.prediction)
    shown = "; ".join(f"{counted(n, 'record')} for {listed(names)}" for n, names in with_count.items())
    legend = scatter_legend(max(errors.n for errors in found), coloured=bool(view.options.color))
    return sentences(view.population, f"{shown}.", legend)


def identity_plot(view: FitView, errors: Errors, log: bool) -> Plot:
    """Observations against one prediction, in the original unit, without those that the axes cannot show."""
    x, y = errors.predicted, errors.observed
    if view.params.logarithms:
        x, y = (np.exp(values * LOG_OF_BASE[view.params.stated_scale]) for values in (x, y))
    x_label, y_label = (with_unit(word, view.endpoint.unit) for word in ("Predicted", "Observed"))
    rows, title = view.endpoint.rows[errors.evaluated], view.name_of(errors.prediction)
    return Plot(x, y, rows, x_label, y_label, title, identity=True, log="xy" if log else "").drawable()


def observed_vs_predicted(view: FitView, log: bool) -> Iterator[Exhibit]:
    if view.options.log in ("x", "y"):
        raise Refusal("log: the identity line needs two axes of one kind. Give true or false.")
    if not (found := [view.fit.errors[name] for name in view.drawable]):
        return
    plots = [identity_plot(view, errors, log) for errors in found]
    omitted = [
        f"{counted(errors.n - plot.x.size, 'record')} of {errors.prediction}"
        for errors, plot in zip(found, plots, strict=True)
        if plot.x.size < errors.n
    ]
    stem, title = "observed-vs-predicted", f"Observed against predicted {view.values}"
    if log:
        stem, title = f"{stem}-log", f"{title}, on log axes"
    caption = [_records(view), "Dashed line: identity."]
    if view.params.logarithms:
        caption.append("The values are back-transformed.")
    if omitted:
        caption.append(f"Log axes omit values of 0 or less: {'; '.join(omitted)}.")
    text = view.text(stem, title, *caption, notes=[view.fitted(view.drawable)], methods=METHODS)
    # No table prints a fitted prediction against another kind, so those differences go into the results here.
    first, *others = view.results.params.predictions
    unprinted = [name for name in others if (name, first) not in view.results.params.compared_pairs]
    rows = [row for name in unprinted for row in view.fit.comparison(name, first)]
    yield from scatter_figures(view, text, plots, 2, rows)


def _chosen(view: FitView) -> list[str]:
    """The columns that the call puts on the x axis, as a title names them."""
    names = view.options.against or ()
    return [in_sentence(view.name_of(name)) if view.name_of(name) != name else name for name in names]


def _error_trends(view: FitView, stem: str) -> Iterator[Exhibit]:
    if not view.drawable:
        return
    params, label, plots = view.params, with_unit("Error", view.unit), []
    for errors in (view.fit.errors[name] for name in view.drawable):
        rows, title = view.endpoint.rows[errors.evaluated], view.name_of(errors.prediction)
        columns = view.options.against or [*filter(None, [params.time])]
        plots += against_columns(view, columns, errors.error, rows, label, title=title)
        if not view.options.against:
            x, x_label = errors.predicted, with_unit("Predicted", view.unit)
            plots.append(Plot(x, errors.error, rows, x_label, label, title, of_logarithms=params.logarithms))
    against = listed(_chosen(view)) or ("time and prediction" if params.time else "prediction")
    title = f"Prediction error{view.of_quantity} against {against}"
    caption = _records(view), view.sign, view.against_observation
    text = view.text(stem, title, *caption, notes=[view.fitted(view.drawable)], methods=METHODS)
    yield from scatter_figures(view, text, plots, 2)


def error_trends(view: FitView) -> Iterator[Exhibit]:
    if view.fit.weighted or not view.params.shows("residuals") or view.options.given():
        yield from _error_trends(view, "error-trends")


def _boxes(view: FitView, groupings: Sequence[Grouping], values: Floats, records: Mask) -> list[AnyResult]:
    """The boxes of the values of some of an endpoint's records."""
    subjects = view.endpoint.subjects
    if subjects is not None:
        subjects = subjects[records]
    return boxes([grouping.take(records) for grouping in groupings], values, subjects)


def _box_legend(view: FitView) -> str:
    counts = "records (subjects)" if view.params.subject else "records"
    return sentences(BOX_LEGEND, f"At the right: {counts}.", view.cut_points)


def errors_by_subgroup(view: FitView) -> Iterator[Exhibit]:
    caption, methods, panels = [view.sign, _box_legend(view)], ["errors"], []
    if view.params.subject:
        caption.append("Black line: the mean's 95% confidence interval, over subjects.")
        methods.append("error-intervals")
    for errors in (view.fit.errors[name] for name in view.drawable):
        drawn = _boxes(view, view.groupings, errors.error, errors.evaluated)
        means = [row.only(limits("mean_error")) for row in levels_of(errors.rows, *view.groupings)]
        rows = [box.with_statistics(mean.statistics) for box, mean in zip(drawn, means, strict=True)]
        panels.append(box_panel(rows, with_unit("Error", view.unit), view.name_of(errors.prediction)))
    title = f"Distribution of the prediction error{view.of_quantity}, by subgroup"
    notes = [view.selection_effect(view.groupings)]
    text = view.about(view.drawable, "errors-by-subgroup", title, *caption, notes=notes, methods=methods)
    return box_figures(text, panels)


def _in_words(view: FitView, column: str) -> str:
    if (name := view.params.name_of(column)) != column:
        return in_sentence(name)
    return f"{ABBREVIATIONS.get(column.upper(), 'weighted residual')}s"


def _about(
    view: FitView, residuals: Residuals, stem: str, title: str, *caption: str | None, note: str | None = None
) -> ExhibitText:
    """The text of a figure of residuals. In its title, `{}` stands for them."""
    kind = view.params.of_run(residuals.column)[1]
    read = f"{counted(residuals.values.size, 'record has', 'records have')} {residuals.column}"
    if residuals.lacking:
        read += f"; {residuals.lacking:,} more have none, or 0 throughout their subject"
    notes = [spelled(kind.upper()) if kind.upper() in ABBREVIATIONS else None, note]
    title = capitalised(title.replace("{}", _in_words(view, kind) + view.of_observed, 1))
    if residuals.run:
        title += f", run {residuals.run}"
    caption = view.population, f"{read}.", *caption
    return view.text(stem, title, *caption, of=residuals.run or None, notes=notes, methods=METHODS)


def _sign(residuals: Residuals) -> str | None:
    """What a positive residual means, where the data show it."""
    if abs(residuals.direction) < 0.2:
        return None
    return "Positive is under-prediction." if residuals.direction > 0 else "Positive is over-prediction."


def _trends(
    view: FitView, residuals: Residuals, stem: str, usual: dict[str | None, str], note: str | None = None
) -> Iterator[Exhibit]:
    """Residuals against the columns that the view chooses, or else the `usual` ones, each with its word for the title."""
    words = {name: word for name, word in usual.items() if name}
    names, rows = view.options.against or list(words), view.endpoint.rows[residuals.records]
    plots = against_columns(view, names, residuals.values, rows, residuals.column, lines=scatter.BANDS)
    if stem == "individual-residuals" and residuals.prediction and not view.options.against:
        plots[0] = replace(plots[0], y=np.abs(residuals.values), y_label=f"|{residuals.column}|", lines=())
    title = f"{{}} against {listed(_chosen(view) or dict.fromkeys(words.values()))}"
    legend = scatter_legend(residuals.values.size, coloured=bool(view.options.color))
    caption = legend, "Dotted lines: ±2.", _sign(residuals), view.against_observation
    text = _about(view, residuals, stem, title, *caption, note=note)
    return scatter_figures(view, text, plots, 2, [residuals.row])


def residuals(view: FitView) -> Iterator[Exhibit]:
    named = filter(None, (view.params.time, view.fit.column("time_after_dose")))
    times: dict[str | None, str] = dict.fromkeys(map(view.endpoint.table.resolve, named), "time")
    for found in view.fit.weighted:
        yield from _trends(view, found, "residuals", times | {found.prediction: "prediction"})
    if not view.fit.weighted:
        yield from _error_trends(view, "residuals")


def individual_residuals(view: FitView) -> Iterator[Exhibit]:
    for found in view.fit.individual:
        usual = {found.prediction: "individual prediction", view.params.time: "time"}
        yield from _trends(view, found, "individual-residuals", usual, high_shrinkage(view.results, view.fit))


def residuals_by_subgroup(view: FitView) -> Iterator[Exhibit]:
    """Boxes of the residuals. Groups that are cut on the observation are skipped: a true model shows a trend in them."""
    groupings = [grouping for grouping in view.groupings if not view.on_observation(grouping)]
    for found in view.fit.weighted:
        text = _about(
            view, found, "residuals-by-subgroup", "{}, by subgroup", _sign(found), _box_legend(view)
        )
        panel = box_panel(_boxes(view, groupings, found.values, found.records), found.column)
        yield from box_figures(text, [panel], results=[found.row])


def residual_distribution(view: FitView) -> Iterator[Exhibit]:
    for found in view.fit.weighted:
        [(figure, _)] = draw_panels(scatter.against_normal(found.values, found.column), 2, SMALL)
        row, moments = found.row, None
        if found.values.size > 1:
            moments = f"The mean is {fixed(row.number('mean'), 2)} and the variance {fixed(row.number('variance'), 2)}."
        reading = "Dashed lines: standard normal."
        text = _about(view, found, "residual-distribution", "Distribution of the {}", moments, reading)
        yield text.figure(figure, [row])


def individual_fits(view: FitView) -> Iterator[Exhibit]:
    params, endpoint = view.params, view.endpoint
    params.require("individual fits", "subject", "time")
    endpoint.numbers(str(params.time))  # which refuses text
    if not (found := [view.fit.errors[name] for name in view.drawable]):
        return
    subjects = np.asarray(endpoint.subjects)
    chosen, selection = _spread(subjects, found[0])
    if params.all_individuals:
        chosen, selection = np.unique(subjects[found[0].evaluated]).tolist(), _ALL_SUBJECTS
        if len(chosen) > MOST_INDIVIDUALS:
            raise Refusal(
                f"{params.origin}, individuals: all are {len(chosen):,} subjects, and {MOST_INDIVIDUALS} may be shown.",
                "List some, or choose them with where.",
            )
    elif params.individuals:
        named = rows_of_subjects(endpoint.table, params, endpoint.rows, params.individuals)
        chosen = list(dict.fromkeys(code for rows in named.values() for code in np.unique(subjects[rows])))
        selection = "The subjects are those that the parameters list."
    caption = [selection, "Lines only join the predictions at the records."]
    if params.lloq is not None:
        caption.append("Dotted line: quantification limit.")
    log = _by_default(view, log=_usual_log(view, found[0].observed)).options.log
    if log == "x" or (log and params.logarithms):
        raise Refusal(
            "log: individual fits can have only a logarithmic y axis, of values that are no logarithms."
        )
    if log:
        caption.append("The y axis is logarithmic, and omits any value of 0 or less.")
    text = view.about(view.drawable, "individual-fits", f"Individual fits{view.of_quantity}", *caption)
    ordered = _in_order_of_time(view, np.flatnonzero(np.isin(subjects, chosen)))
    panels = [_subject_panel(view, found, ordered[subjects[ordered] == code], bool(log)) for code in chosen]
    yield from text.figures(draw_panels(panels, 3, 1.1))


def _spread(subjects: Ints, errors: Errors) -> tuple[list[int], str]:
    """Subjects at even steps from the best fit to the worst, so that the choice flatters nothing."""
    n, squares = (np.bincount(subjects[errors.evaluated], weights) for weights in (None, errors.error**2))
    present = np.flatnonzero(n)
    if present.size <= SUBJECTS_ON_A_PAGE:
        return present.tolist(), _ALL_SUBJECTS
    ranked = present[np.argsort(squares[present] / n[present], kind="stable")]
    steps = np.linspace(0, ranked.size - 1, SUBJECTS_ON_A_PAGE).round().astype(np.intp)
    return ranked[steps].tolist(), (
        f"Shown are {SUBJECTS_ON_A_PAGE} of {counted(ranked.size, 'subject')}, at even steps of rank from the smallest "
        f"root mean squared error of {errors.prediction} to the largest."
    )


def _subject_panel(view: FitView, found: list[Errors], records: Ints, log: bool) -> Panel:
    params, table, rows = view.params, view.endpoint.table, view.endpoint.rows[records]

    def line(column: str, shown: Mask) -> tuple[Floats, Floats]:
        """A column against time, with a gap where the time starts again."""
        x, y = (table.column(name).numbers[rows[shown]] for name in (str(params.time), column))
        x, y = x[has_place(y, log)], y[has_place(y, log)]
        restarts = np.flatnonzero(np.diff(x) < 0) + 1
        return np.insert(x, restarts, np.nan), np.insert(y, restarts, np.nan)

    key = [("Observed", _OBSERVED)]
    lines = [line(params.observation, np.any([errors.evaluated[records] for errors in found], axis=0))]
    for errors, style in zip(found, cycle(_PREDICTED)):
        key.append((view.name_of(errors.prediction), style))
        lines.append(line(errors.prediction, errors.evaluated[records]))
    if isinstance(params.lloq, str):
        lloq = table.column(params.lloq).numbers[rows]
    else:
        lloq = np.array([params.lloq], float)

    def draw(axes: Axes) -> None:
        for (x, y), (_, style) in zip(lines, key, strict=True):
            axes.plot(x, y, **style)
        for limit in np.unique(lloq[np.isfinite(lloq)]):
            axes.axhline(limit, color=GREY, linestyle=":", linewidth=0.8)

    [name] = subject_names(table, params, rows[:1])
    title = f"{'/'.join(params.subject_columns)} {name}"
    if params.dose_column:
        doses = filter(None, dict.fromkeys(table.column(params.dose_column).labels.texts(rows)))
        title += sentences(", dose", listed(doses, most=3) or "not known", view.unit_of(params.dose_column))
    times, heights = zip(*lines, strict=True)
    y = Scale.around(with_unit(view.observed_name, view.unit), *heights, lloq, log=log)
    return Panel(draw, Scale.around(view.time_label, *times), y, title, key)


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
    fair = [each for each in view.groupings if len(each.levels) > 1 and not view.on_observation(each)]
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
    kept = table.mask(results.rows)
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
