"""The figure of the observations against time, by subgroup."""

from collections.abc import Iterator
from dataclasses import replace

import msgspec
import numpy as np

from pmxreport import vocabulary
from pmxreport.chapters.diagnostics import cautions
from pmxreport.chapters.diagnostics.cautions import FitView
from pmxreport.chapters.diagnostics.params import Diagnostics
from pmxreport.chapters.diagnostics.results import DiagnosticResults
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.marks import scatter_legend
from pmxreport.exhibits.scatter import against_columns, scatter_figures
from pmxreport.exhibits.view import View
from pmxreport.wording import in_sentence, listed, with_unit

MOST_PANELS, HEIGHT = 9, 2.0  # inches
WIDE = 50
"""Concentrations that span more than this factor get a logarithmic axis."""


def observations(results: DiagnosticResults, chapter: View[Diagnostics]) -> Iterator[Exhibit]:
    """Unasked, only for concentrations."""
    for view, fit in cautions.endpoints(results, chapter):
        params, unit = view.params, fit.endpoint.unit
        asked = view.options.given() or params.entries_of("observations")
        times = view.options.against or [*filter(None, [fit.column("time_after_dose") or params.time])]
        measured = fit.endpoint.evaluated(params.observation)
        if not (times and measured.any() and (asked or (unit and vocabulary.is_concentration(unit)))):
            continue
        values = fit.endpoint.numbers(params.observation)[measured]
        view = replace(view, options=msgspec.structs.replace(view.options, **_defaults(view, values)))
        rows, label = fit.endpoint.rows[measured], with_unit(view.observed_name, view.unit)
        plots = against_columns(view, times, values, rows, label, lines=())
        against = listed(in_sentence(view.name_of(name)) for name in times)
        legend = scatter_legend(values.size, coloured=bool(view.options.color))
        text = view.text("observations", f"Observed {view.values} against {against}", view.population, legend)
        yield from scatter_figures(view, text, plots, 2, height=HEIGHT)


def _defaults(view: FitView, values: np.ndarray) -> dict[str, object]:
    """A panel for each level of the first subgroup variable, unless the call chooses."""
    chosen: dict[str, object] = {}
    fair = (g for g in view.groupings if len(g.levels) <= MOST_PANELS and not view.on_observation(g))
    if not (view.options.facet or view.options.color) and (first := next(fair, None)):
        chosen["facet"] = first.name
    if view.options.log is None and not view.params.logarithms and values.min() > 0:
        chosen["log"] = "y" if values.max() > WIDE * values.min() else None
    return chosen
