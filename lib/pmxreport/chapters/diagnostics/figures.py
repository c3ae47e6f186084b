"""Figures of observations, predictions, errors and residuals. They show the records of the tables."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle

import msgspec
import numpy as np
from matplotlib.axes import Axes

from pmxreport import vocabulary
from pmxreport.chapters.diagnostics.params import MOST_INDIVIDUALS
from pmxreport.chapters.diagnostics.results import Residuals
from pmxreport.chapters.diagnostics.view import FitView, high_shrinkage
from pmxreport.data.groups import Grouping
from pmxreport.data.subjects import rows_of_subjects, subject_names
from pmxreport.document.numbers import fixed
from pmxreport.exhibits.drawing import BLUE, GREY, RED, Scale, has_place
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.panels import (
    BOX_LEGEND,
    FULL_HEIGHT,
    Panel,
    Style,
    box_figures,
    box_panel,
    boxes,
    draw_panels,
)
from pmxreport.exhibits.scatter import (
    BANDS,
    Plot,
    against_columns,
    against_normal,
    scatter_figures,
    scatter_legend,
)
from pmxreport.exhibits.table import limits
from pmxreport.exhibits.view import ExhibitText
from pmxreport.faults import Refusal
from pmxreport.glossary import ABBREVIATIONS, spelled
from pmxreport.results.errors import Errors
from pmxreport.results.groups import AnyResult, levels_of
from pmxreport.stats.metrics import LOG_OF_BASE
from pmxreport.stats.values import Floats, Ints, Mask
from pmxreport.wording import capitalised, counted, in_sentence, listed, sentences, with_unit

METHODS = ["goodness-of-fit"]
MOST_PANELS, SUBJECTS_ON_A_PAGE = 9, 12
WIDE = 50
"""Concentrations that span more than this factor get a logarithmic axis."""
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
    """Each subject's observations against time, coloured by dose. Unless asked for, only concentrations are normalised."""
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
    view = _by_default(view, facet=facet, color=dose, log=_usual_log(view, values[np.isfinite(values)]))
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
    plots = against_columns(view, names, residuals.values, rows, residuals.column, lines=BANDS)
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
        [(figure, _)] = draw_panels(against_normal(found.values, found.column), 2, FULL_HEIGHT)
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
    limits = (
        table.column(params.lloq).numbers[rows]
        if isinstance(params.lloq, str)
        else np.array([params.lloq], float)
    )

    def draw(axes: Axes) -> None:
        for (x, y), (_, style) in zip(lines, key, strict=True):
            axes.plot(x, y, **style)
        for limit in np.unique(limits[np.isfinite(limits)]):
            axes.axhline(limit, color=GREY, linestyle=":", linewidth=0.8)

    [name] = subject_names(table, params, rows[:1])
    title = f"{'/'.join(params.subject_columns)} {name}"
    if params.dose_column:
        doses = filter(None, dict.fromkeys(table.column(params.dose_column).labels.texts(rows)))
        title += sentences(", dose", listed(doses, most=3) or "not known", view.unit_of(params.dose_column))
    times, heights = zip(*lines, strict=True)
    y = Scale.around(with_unit(view.observed_name, view.unit), *heights, limits, log=log)
    return Panel(draw, Scale.around(view.time_label, *times), y, title, key)
