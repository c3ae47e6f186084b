"""Figures of subjects: their random effects and, on request, their own observations and predictions."""

import textwrap
from collections.abc import Iterator
from itertools import combinations, cycle

import numpy as np
from matplotlib.axes import Axes

from pmxreport.chapters.diagnostics import cautions
from pmxreport.chapters.diagnostics.cautions import FitView
from pmxreport.chapters.diagnostics.figures import METHODS, drawable
from pmxreport.chapters.diagnostics.params import Diagnostics
from pmxreport.chapters.diagnostics.random_effects import effect_name
from pmxreport.chapters.diagnostics.results import DiagnosticResults
from pmxreport.data.estimates import depends_on_observation
from pmxreport.data.groups import group
from pmxreport.data.subjects import rows_of_subjects, subject_names
from pmxreport.document.numbers import fixed
from pmxreport.exhibits.drawing import BLUE, GREY, RED, house_style
from pmxreport.exhibits.exhibit import Exhibit, paragraph
from pmxreport.exhibits.marks import histogram, scatter_legend
from pmxreport.exhibits.panels import add_legend, grid
from pmxreport.exhibits.plot import Plot
from pmxreport.exhibits.row_plot import BOX_LEGEND, RowPanel, box_figures, boxes, draw_boxes
from pmxreport.exhibits.scatter import against_columns, scatter_figures
from pmxreport.exhibits.view import ExhibitText, View, pages
from pmxreport.params.options import SCATTER, TITLED
from pmxreport.results.errors import Errors
from pmxreport.results.groups import AnyResult
from pmxreport.stats.values import Floats, Ints
from pmxreport.wording import counted, listed, with_unit

MOST_PAIRS, SUBJECTS_ON_A_PAGE = 9, 12
_LINES = [(RED, "--", "x"), (BLUE, "-", "+"), (GREY, "-.", "1"), ("#009e73", (0, (1, 1)), "2")]


def _about(
    results: DiagnosticResults, view: View[Diagnostics], stem: str, title: str, *caption: str | None
) -> ExhibitText:
    effects, where = results.effects, f" with {view.params.where}" if view.params.where else ""
    known = [row for row in effects.rows if not np.isnan(row.number("shrinkage"))]
    values = listed(f"{fixed(row.number('shrinkage'), 1)}% for {row.prediction}" for row in known)
    return view.text(
        stem,
        title,
        f"Estimates of {listed(effects.values, most=8)} for {counted(effects.first.size, 'subject')}{where}.",
        *caption,
        f"Shrinkage is {values}." if known else "Their shrinkage is not known, as no variances were given.",
        notes=[cautions.high_shrinkage(results)],
        methods=METHODS,
    )


def _axis(view: View[Diagnostics], column: str) -> str:
    """A random effect's name, in lines as short as a small panel's side."""
    return textwrap.fill(effect_name(view.params, column), 28, max_lines=2, placeholder="…")


def etas(results: DiagnosticResults, view: View[Diagnostics]) -> Iterator[Exhibit]:
    """A histogram of each effect, and then the pairs."""
    effects, values = results.effects, results.effects.values
    pairs = [(_correlation(values[a], values[b]), a, b) for a, b in combinations(values, 2)]
    plots = [
        Plot(
            values[a],
            values[b],
            effects.first,
            _axis(view, a),
            _axis(view, b),
            "" if np.isnan(r) else f"r = {fixed(r, 2)}",
        )
        for r, a, b in sorted(pairs, key=lambda pair: -abs(np.nan_to_num(pair[0])))[:MOST_PAIRS]
    ]
    items: list[AnyResult | Plot] = [*effects.rows, *plots]
    for page in pages(items, 9):
        with house_style():
            figure, axes = grid(len(page), 3, 1.6)
            for panel, item in zip(axes, page, strict=True):
                if isinstance(item, Plot):
                    item.draw(panel)
                else:
                    own = values[item.prediction]
                    histogram(
                        panel, own[np.isfinite(own)], item.number("model_sd"), _axis(view, item.prediction)
                    )
        caption = (
            "A dashed curve is the model's normal distribution."
            if isinstance(view.params.etas, dict)
            else None,
            f"Over each pair is its correlation, r. {scatter_legend(effects.first.size, 'subject')}"
            if pairs
            else None,
            f"Only the strongest {MOST_PAIRS} of {len(pairs)} pairs are shown."
            if len(pairs) > MOST_PAIRS
            else None,
        )
        yield _about(results, view, "etas", "Distribution of the random effects", *caption).figure(figure)


def _correlation(a: Floats, b: Floats) -> float:
    both = np.isfinite(a) & np.isfinite(b)
    varied = both.sum() > 2 and np.ptp(a[both]) > 0 and np.ptp(b[both]) > 0
    return float(np.corrcoef(a[both], b[both])[0, 1]) if varied else np.nan


def etas_by_covariate(results: DiagnosticResults, view: View[Diagnostics]) -> Iterator[Exhibit]:
    """Against the chosen columns. Else against the values of subgroup variables with cuts, and by the others' levels."""
    params, effects, table = view.params, results.effects, results.data.table
    if not effects.values:
        return
    continuous, categories, changing = list(view.options.against or ()), [], []
    as_points = any(
        name in SCATTER and name not in TITLED for name in view.options.given()
    )  # which boxes lack
    coded: list[str] = []
    kept = table.mask(np.concatenate([endpoint.rows for endpoint in results.data.endpoints]))
    no_covariates = {table.find(name) for name in (params.time, *params.predictions) if name}
    for variable in () if view.options.against and view.options.by is None else params.variables:
        columns = variable.columns
        if any(
            table.find(name) in no_covariates or depends_on_observation(table, params, name)
            for name in columns
        ):
            continue
        if variable.is_cut:
            continuous += [] if variable.column in continuous else [variable.column]
        elif any(effects.changes(table.labels(name, effects.observations).codes).any() for name in columns):
            changing.append(variable.title)
        elif as_points:
            coded.append(variable.title)
        else:
            categories.append(group(table, variable, kept, params).take((np.cumsum(kept) - 1)[effects.first]))
    left_out = f"Left out, as it changes within subjects: {listed(changing)}." if changing else None
    plots = [
        plot
        for name, y in effects.values.items()
        for plot in against_columns(view, continuous + coded, y, effects.first, _axis(view, name), coded)
    ]
    legend = scatter_legend(effects.first.size, "subject", bool(view.options.color))
    caption = legend, "Covariates are those of the first observation.", left_out
    text = _about(results, view, "etas-against-covariates", "Random effects against covariates", *caption)
    yield from scatter_figures(
        view, text, plots, 3 if len(continuous + coded) % 2 and len(plots) > 2 else 2, height=1.6
    )
    if not (continuous or coded or categories):
        yield paragraph("No subgroup variable is a covariate to plot the random effects against.", left_out)
    panels = [
        RowPanel(
            boxes([grouping.take(np.isfinite(y)) for grouping in categories], y[np.isfinite(y)]),
            draw_boxes,
            _axis(view, name),
        )
        for name, y in effects.values.items()
    ]
    text = _about(
        results,
        view,
        "etas-by-subgroup",
        "Random effects by subgroup",
        BOX_LEGEND,
        "At the right: subjects.",
        left_out,
    )
    yield from box_figures(text, panels, across=3)


def individual_fits(results: DiagnosticResults, chapter: View[Diagnostics]) -> Iterator[Exhibit]:
    params = chapter.params
    params.require("individual fits", "subject", "time")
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
            "Lines join the predictions at the evaluated records, and are not the model's curve between them.",
            None if params.lloq is None else "The dotted line is the quantification limit.",
            notes=notes,
        )
        labels = ["Observed", *(view.name_of(errors.prediction) for errors in found)]
        for page in pages(chosen, SUBJECTS_ON_A_PAGE):
            with house_style():
                figure, axes = grid(len(page), 3, 0.95, legend_lines=-(-len(labels) // 3))
                for panel, subject in zip(axes, page, strict=True):
                    _draw_subject(panel, view, found, np.flatnonzero(subjects == subject))
                add_legend(figure, dict(zip(labels, axes[0].lines, strict=False)), 3)
            yield text.figure(figure)


def _spread(subjects: Ints, errors: Errors) -> tuple[list[int], str]:
    """Subjects at even steps from the best fit to the worst, so that the choice flatters nothing."""
    n, squares = (np.bincount(subjects[errors.evaluated], weights) for weights in (None, errors.error**2))
    present = np.flatnonzero(n)
    if present.size <= SUBJECTS_ON_A_PAGE:
        return present.tolist(), "All subjects with an evaluated record are shown."
    ranked = present[np.argsort(squares[present] / n[present], kind="stable")]
    return ranked[np.linspace(0, ranked.size - 1, SUBJECTS_ON_A_PAGE).round().astype(np.intp)].tolist(), (
        f"Shown are {SUBJECTS_ON_A_PAGE} of {counted(ranked.size, 'subject')}, at even steps of rank from the smallest "
        f"root mean squared error of {errors.prediction} to the largest."
    )


def _draw_subject(panel: Axes, view: FitView, found: list[Errors], records: Ints) -> None:
    params, table = view.params, view.endpoint.table

    def values(name: str | None, chosen: Ints) -> Floats:
        return table.numbers_at(str(name), view.endpoint.rows[chosen])

    records = records[np.argsort(values(params.time, records), kind="stable")]
    measured = records[np.any([errors.evaluated[records] for errors in found], axis=0)]
    panel.plot(
        values(params.time, measured), values(params.observation, measured), "o", color="black", markersize=3
    )
    for errors, (colour, dashes, marker) in zip(found, cycle(_LINES)):
        shown = records[errors.evaluated[records]]
        x, y = values(params.time, shown), values(errors.prediction, shown)
        panel.plot(x, y, color=colour, linestyle=dashes, marker=marker, linewidth=0.9)
    limits = values(params.lloq, records) if isinstance(params.lloq, str) else np.array([params.lloq], float)
    for limit in np.unique(limits[np.isfinite(limits)]):
        panel.axhline(limit, color=GREY, linestyle=":", linewidth=0.8)
    [name] = subject_names(table, params, view.endpoint.rows[records[:1]])
    title = f"{'/'.join(params.subject_columns)} {name}"
    panel.set(
        xlabel=view.time_label,
        ylabel=textwrap.fill(with_unit(view.observed_name, view.unit), 20),
        title=title,
    )
