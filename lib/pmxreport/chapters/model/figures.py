"""The forest plot of covariate effects."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from pmxreport.chapters.model.effects import Effects
from pmxreport.chapters.model.results import ModelResults
from pmxreport.chapters.model.tables import effect_heading, effect_label, effects_text, with_its_interval
from pmxreport.exhibits.drawing import BLUE, REFERENCE, Scale, width_of
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.panels import PAD, RowPanel, column_of, row_figures, write_aside
from pmxreport.results.groups import AnyResult
from pmxreport.stats.values import Floats
from pmxreport.wording import number_text

_RATIO = ("ratio", "ratio_lower", "ratio_upper")


def forest(results: ModelResults, effects: Sequence[Effects]) -> list[Exhibit]:
    params, band = results.params, results.params.effect_band or ()
    rows = [
        replace(row, detail=row).with_keys(
            subgroup=effect_heading(params, row), level=effect_label(params, row)
        )
        for each in effects
        for row in each.ratios
    ]
    if not rows:
        return []
    values = [column_of(rows, name) for name in _RATIO]
    x = Scale.around("Ratio to the reference subject", np.array([1, *band]), *values, log=True)
    aside = max(width_of(with_its_interval(row, "ratio")) for row in rows) + 2 * PAD
    symbols = "Bars, and numbers in brackets: 95% interval."
    if band:
        symbols += f" Shading: the stated band, {' to '.join(map(number_text, band))}."
    text = effects_text(results, "effects", "Covariate effects", symbols)
    panel = RowPanel(rows, partial(_draw, band), x, aside=aside)
    return text.figures((figure, [row.detail for row in drawn]) for figure, drawn in row_figures([panel]))


def _draw(band: Sequence[float], axes: Axes, y: Floats, rows: Sequence[AnyResult]) -> None:
    ratio, lower, upper = (column_of(rows, name) for name in _RATIO)
    if band:
        axes.axvspan(band[0], band[1], color="#e6e6e6", linewidth=0, zorder=0)
    axes.axvline(1, **REFERENCE)
    axes.hlines(y, lower, upper, color=BLUE, linewidth=1)
    axes.plot(ratio, y, "o", color=BLUE, markersize=4.5)
    write_aside(axes, y, [with_its_interval(row, "ratio") for row in rows])
