"""Figures of subjects: their random effects and, on request, their own observations and predictions."""

from collections.abc import Iterator
from itertools import combinations, cycle

import numpy as np
from matplotlib.axes import Axes

from pmxreport.chapters.diagnostics import cautions
from pmxreport.chapters.diagnostics.cautions import FitView
from pmxreport.chapters.diagnostics.figures import METHODS, drawable
from pmxreport.chapters.diagnostics.params import Diagnostics
from pmxreport.chapters.diagnostics.results import DiagnosticResults, effect_name
from pmxreport.data.groups import group
from pmxreport.data.observations import depends_on_observation
from pmxreport.data.subjects import rows_of_subjects, subject_names
from pmxreport.document.numbers import fixed
from pmxreport.exhibits.drawing import BLUE, GREY, RED, Scale
from pmxreport.exhibits.exhibit import Exhibit, paragraph
from pmxreport.exhibits.panels import (
    BOX_LEGEND,
    SQUARE,
    Panel,
    Style,
    box_figures,
    box_panel,
    boxes,
    draw_panels,
)
from pmxreport.exhibits.scatter import (
    SMALL,
    Plot,
    against_columns,
    histogram,
    scatter_figures,
    scatter_legend,
)
from pmxreport.exhibits.view import ExhibitText, View
from pmxreport.params.options import SCATTER
from pmxreport.results.errors import Errors
from pmxreport.stats.values import Floats, Ints
from pmxreport.wording import counted, listed, with_unit

MOST_PAIRS, SUBJECTS_ON_A_PAGE = 9, 12
_OBSERVED: Style = {"color": "black", "linestyle": "none", "marker": "o", "markersize": 3}
_PREDICTED: list[Style] = [
    {"color": RED, "linestyle": "--", "marker": "x", "linewidth": 0.9},
    {"color": BLUE, "linestyle": "-", "marker": "+", "linewidth": 0.9},
    {"color": GREY, "linestyle": "-.", "marker": "1", "linewidth": 0.9},
    {"color": "#009e73", "linestyle": (0, (1, 1)), "marker": "2", "linewidth": 0.9},
]


def _about(
    results: DiagnosticResults, view: View[Diagnostics], stem: str, title: str, *caption: str | None
) -> ExhibitText:
    effects = results.effects
    subjects = counted(effects.first.size, "subject")
    if view.params.where:
        subjects += f" with {view.params.where}"
    shrinkage = "Their shrinkage is not known, as no variances were given."
    if known := [row for row in effects.rows if not np.isnan(row.number("shrinkage"))]:
        values = listed(f"{fixed(row.number('shrinkage'), 1)}% for {row.prediction}" for row in known)
        shrinkage = f"Shrinkage is {values}."
    estimates = f"Estimates of {listed(effects.values, most=8)} for {subjects}."
    notes = [cautions.high_shrinkage(results)]
    return view.text(stem, title, estimates, *caption, shrinkage, notes=notes, methods=METHODS)


def etas(results: DiagnosticResults, view: View[Diagnostics]) -> Iterator[Exhibit]:
    """A histogram of each effect, and then the pairs."""
    effects, values = results.effects, results.effects.values
    names = {column: effect_name(view.params, column) for column in values}
    panels = []
    for row in effects.rows:
        estimates = values[row.prediction]
        panels.append(
            histogram(estimates[np.isfinite(estimates)], row.number("model_sd"), names[row.prediction])
        )
    pairs = [(_correlation(values[a], values[b]), a, b) for a, b in combinations(values, 2)]
    for r, a, b in sorted(pairs, key=lambda pair: -abs(np.nan_to_num(pair[0])))[:MOST_PAIRS]:
        title = "" if np.isnan(r) else f"r = {fixed(r, 2)}"
        plot = Plot(values[a], values[b], effects.first, names[a], names[b], title).drawable()
        panels.append(plot.panel(*plot.scales()))
    caption = []
    if view.params.variances:
        caption.append("A dashed curve is the model's normal distribution.")
    if pairs:
        caption.append(
            f"Over each pair is its correlation, r. {scatter_legend(effects.first.size, 'subject')}"
        )
    if len(pairs) > MOST_PAIRS:
        caption.append(f"Only the strongest {MOST_PAIRS} of {len(pairs)} pairs are shown.")
    for figure, _ in draw_panels(panels, 3, SMALL, width=SQUARE):
        yield _about(results, view, "etas", "Distribution of the random effects", *caption).figure(figure)


def _correlation(a: Floats, b: Floats) -> float:
    both = np.isfinite(a) & np.isfinite(b)
    if both.sum() < 3 or np.ptp(a[both]) == 0 or np.ptp(b[both]) == 0:
        return np.nan
    return float(np.corrcoef(a[both], b[both])[0, 1])


def etas_by_covariate(results: DiagnosticResults, view: View[Diagnostics]) -> Iterator[Exhibit]:
    """The random effects against the chosen columns, or else against the subgroup variables: as boxes if not cut."""
    params, effects, table = view.params, results.effects, results.data.table
    if not effects.values:
        return
    continuous, categories, changing = list(view.options.against or ()), [], []
    # Boxes lack the options of scatter plots.
    as_points = any(name in SCATTER for name in view.options.given())
    coded: list[str] = []
    kept = table.mask(np.concatenate([endpoint.rows for endpoint in results.data.endpoints]))
    no_covariates = {table.find(name) for name in (params.time, *params.predictions) if name}
    variables = params.variables
    if view.options.against and view.options.by is None:
        variables = []
    for variable in variables:
        columns = variable.columns
        if any(
            table.find(name) in no_covariates or depends_on_observation(table, params, name)
            for name in columns
        ):
            continue
        if variable.is_cut:
            if variable.column not in continuous:
                continuous.append(variable.column)
        elif any(effects.changes(table.labels(name, effects.observations).codes).any() for name in columns):
            changing.append(variable.title)
        elif as_points:
            coded.append(variable.title)
        else:
            categories.append(group(table, variable, kept, params).take((np.cumsum(kept) - 1)[effects.first]))
    left_out = None
    if changing:
        left_out = f"Left out, as it changes within subjects: {listed(changing)}."
    plots = [
        plot
        for name, y in effects.values.items()
        for plot in against_columns(
            view, continuous + coded, y, effects.first, effect_name(params, name), coded
        )
    ]
    legend = scatter_legend(effects.first.size, "subject", bool(view.options.color))
    caption = legend, "Covariates are those of the first observation.", left_out
    text = _about(results, view, "etas-against-covariates", "Random effects against covariates", *caption)
    across = 3 if len(continuous + coded) % 2 and len(plots) > 2 else 2
    yield from scatter_figures(view, text, plots, across, height=SMALL)
    if not (continuous or coded or categories):
        yield paragraph("No subgroup variable is a covariate to plot the random effects against.", left_out)
    panels = []
    for name, y in effects.values.items():
        known = np.isfinite(y)
        rows = boxes([grouping.take(known) for grouping in categories], y[known])
        panels.append(box_panel(rows, effect_name(params, name)))
    caption = BOX_LEGEND, "At the right: subjects.", left_out
    text = _about(results, view, "etas-by-subgroup", "Random effects by subgroup", *caption)
    yield from box_figures(text, panels, across=3)


def individual_fits(results: DiagnosticResults, chapter: View[Diagnostics]) -> Iterator[Exhibit]:
    params = chapter.params
    params.require("individual fits", "subject", "time")
    lines = "Lines join the predictions at the evaluated records, and are not the model's curve between them."
    if params.lloq is not None:
        lines += " The dotted line is the quantification limit."
    for view, fit, found, notes in drawable(results, chapter):
        endpoint, subjects = fit.endpoint, np.asarray(fit.endpoint.subjects)
        chosen, selection = _spread(subjects, found[0])
        if params.individuals:
            named = rows_of_subjects(endpoint.table, params, endpoint.rows, params.individuals)
            chosen = list(
                dict.fromkeys(code for rows in named.values() for code in np.unique(subjects[rows]))
            )
            selection = "The subjects are those that the parameters list."
        text = view.text(
            "individual-fits",
            f"Individual fits{view.of_quantity}",
            view.population,
            cautions.predictions_named(view, [errors.prediction for errors in found]),
            selection,
            lines,
            notes=notes,
        )
        panels = [_subject_panel(view, found, np.flatnonzero(subjects == subject)) for subject in chosen]
        yield from text.figures(draw_panels(panels, 3, 1.1))


def _spread(subjects: Ints, errors: Errors) -> tuple[list[int], str]:
    """Subjects at even steps from the best fit to the worst, so that the choice flatters nothing."""
    n, squares = (np.bincount(subjects[errors.evaluated], weights) for weights in (None, errors.error**2))
    present = np.flatnonzero(n)
    if present.size <= SUBJECTS_ON_A_PAGE:
        return present.tolist(), "All subjects with an evaluated record are shown."
    ranked = present[np.argsort(squares[present] / n[present], kind="stable")]
    steps = np.linspace(0, ranked.size - 1, SUBJECTS_ON_A_PAGE).round().astype(np.intp)
    return ranked[steps].tolist(), (
        f"Shown are {SUBJECTS_ON_A_PAGE} of {counted(ranked.size, 'subject')}, at even steps of rank from the smallest "
        f"root mean squared error of {errors.prediction} to the largest."
    )


def _subject_panel(view: FitView, found: list[Errors], records: Ints) -> Panel:
    params, table = view.params, view.endpoint.table

    def values(name: str | None, chosen: Ints) -> Floats:
        return table.numbers_at(str(name), view.endpoint.rows[chosen])

    records = records[np.argsort(values(params.time, records), kind="stable")]
    measured = records[np.any([errors.evaluated[records] for errors in found], axis=0)]
    key = [("Observed", _OBSERVED)]
    times, heights = [values(params.time, measured)], [values(params.observation, measured)]
    for errors, style in zip(found, cycle(_PREDICTED)):
        shown = records[errors.evaluated[records]]
        key.append((view.name_of(errors.prediction), style))
        times.append(values(params.time, shown))
        heights.append(values(errors.prediction, shown))
    limits = values(params.lloq, records) if isinstance(params.lloq, str) else np.array([params.lloq], float)

    def draw(axes: Axes) -> None:
        for x, y, (_, style) in zip(times, heights, key, strict=True):
            axes.plot(x, y, **style)
        for limit in np.unique(limits[np.isfinite(limits)]):
            axes.axhline(limit, color=GREY, linestyle=":", linewidth=0.8)

    [name] = subject_names(table, params, view.endpoint.rows[records[:1]])
    return Panel(
        draw,
        Scale.around(view.time_label, *times),
        Scale.around(with_unit(view.observed_name, view.unit), *heights, limits),
        f"{'/'.join(params.subject_columns)} {name}",
        key,
    )
