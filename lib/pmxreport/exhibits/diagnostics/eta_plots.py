"""Figures of the random effects, with one point for each subject."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from pmxreport.data.estimates import depends_on_observation
from pmxreport.data.groups import Grouping, group
from pmxreport.document.numbers import fixed
from pmxreport.exhibits.diagnostics import wording
from pmxreport.exhibits.diagnostics.etas import Etas
from pmxreport.exhibits.diagnostics.frames import BOX_LEGEND, Heading, Series, box_figures, scatter_figures
from pmxreport.exhibits.diagnostics.parts import in_parts
from pmxreport.exhibits.diagnostics.residual_plots import histogram
from pmxreport.exhibits.diagnostics.shrinkage import percent
from pmxreport.exhibits.drawing import house_style, panels
from pmxreport.exhibits.exhibit import Exhibit, paragraph
from pmxreport.exhibits.scatter import Plot, scatter_legend
from pmxreport.exhibits.tables import sentences
from pmxreport.faults import counted, listed
from pmxreport.params.subgroup import Subgroup
from pmxreport.stats.values import Floats, number

MOST_PAIRS = 9


def _heading(etas: Etas, name: str, title: str, caption: str, warning: str) -> Heading:
    where = f" with {etas.params.where}" if etas.params.where else ""
    values = {name: number(row, "shrinkage") for name, row in etas.rows.items()}
    known = "; ".join(f"{name}, {percent(value)}%" for name, value in values.items() if not np.isnan(value))
    caption = sentences(
        f"Estimates for the {counted(etas.first.size, 'subject')} with an observation{where}.",
        caption,
        f"Shrinkage: {known}." if known else "Their shrinkage is not known, since etas gives no variances.",
    )
    return Heading(name, title, caption, etas.table, [warning])


def distributions(etas: Etas, warning: str) -> Iterator[Exhibit]:
    """A histogram of each effect, and then the pairs."""
    pairs = [(_correlation(etas.values[a], etas.values[b]), a, b) for a, b in combinations(etas.values, 2)]
    shown = sorted(pairs, key=lambda pair: -abs(np.nan_to_num(pair[0])))[:MOST_PAIRS]
    plots = [
        Plot(etas.values[a], etas.values[b], a, b, "" if np.isnan(r) else f"r = {fixed(r, 2)}")
        for r, a, b in shown
    ]
    caption = sentences(
        "A dashed curve is the model's normal distribution." if isinstance(etas.params.etas, dict) else None,
        f"Pairs are in the order of their correlation, r. {scatter_legend(etas.first.size, 'subject')}"
        * bool(pairs),
        f"Only the first {MOST_PAIRS} of {len(pairs)} pairs are shown." if len(pairs) > MOST_PAIRS else None,
    )
    heading = _heading(etas, "etas", "Distribution of the random effects", caption, warning)
    for page, continued in in_parts([*etas.values, *plots], 9):
        with house_style():
            figure, axes = panels(len(page), 3, 1.3)
            for panel, each in zip(axes, page, strict=True):
                if isinstance(each, str):
                    values = etas.values[each]
                    if (known := np.isfinite(values)).any():
                        histogram(panel, values[known], number(etas.rows[each], "model_sd"))
                    panel.set_xlabel(each)
                elif isinstance(each, Plot):
                    each.draw(panel)
        yield heading.over(figure, continued)


def _correlation(a: Floats, b: Floats) -> float:
    both = np.isfinite(a) & np.isfinite(b)
    varied = both.sum() > 2 and np.ptp(a[both]) > 0 and np.ptp(b[both]) > 0
    return float(np.corrcoef(a[both], b[both])[0, 1]) if varied else np.nan


def by_covariate(etas: Etas, warning: str) -> Iterator[Exhibit]:
    """Against the values of a subgroup variable that has cuts, and by the levels of one that has none."""
    params, table = etas.params, etas.table
    continuous, categories, changing = {}, [], []
    outcomes = {
        table.resolve(name) for name in (params.observation, params.time, *params.predictions) if name
    }
    for variable in params.variables:
        if table.resolve(variable.column) in outcomes or depends_on_observation(
            table, params, variable.column
        ):
            continue
        if variable.cuts:
            values = table.numbers(variable.column, etas.evaluated)[etas.first]
            continuous[wording.with_unit(variable.column, variable.unit)] = values
        elif etas.changes(table.labels(variable.column, etas.evaluated).codes).any():
            changing.append(variable.title)
        else:
            categories.append(_of_subjects(etas, variable))
    left_out = f"Left out, as it changes within subjects: {listed(changing)}." * bool(changing)
    plots = [Plot(x, y, label, name) for name, y in etas.values.items() for label, x in continuous.items()]
    caption = sentences(
        scatter_legend(etas.first.size, "subject"),
        "A covariate is that of the first observation.",
        left_out,
    )
    heading = _heading(etas, "etas-against-covariates", "Random effects against covariates", caption, warning)
    yield from scatter_figures(heading, plots, 3 if len(continuous) % 2 and len(plots) > 2 else 2)
    if not (continuous or categories):
        yield paragraph("No subgroup variable is a covariate to plot the random effects against.", left_out)
    known = {name: np.isfinite(values) for name, values in etas.values.items()}
    series = [Series("", name, values[known[name]], known[name]) for name, values in etas.values.items()]
    caption = sentences(BOX_LEGEND, "At the right: subjects.", left_out)
    heading = _heading(etas, "etas-by-subgroup", "Random effects by subgroup", caption, warning)
    yield from box_figures(heading, categories, series, across=3)


def _of_subjects(etas: Etas, variable: Subgroup) -> Grouping:
    """The levels of all endpoints' observations, with a code for each subject."""
    kept = np.zeros(len(etas.table), dtype=bool)
    for endpoint in etas.data.endpoints:
        kept[endpoint.rows] = True
    return group(etas.table, variable, kept, etas.params.origin).take((np.cumsum(kept) - 1)[etas.first])
