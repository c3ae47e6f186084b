"""Each subgroup's prediction error as a point, on the range that the true model would give."""

from collections.abc import Iterator

import numpy as np

from pmxreport.document.blocks import InputFile
from pmxreport.document.layout import slug
from pmxreport.exhibits.diagnostics.columns import definitions
from pmxreport.exhibits.diagnostics.wording import FEW, POOLED, has_few
from pmxreport.exhibits.drawing import BLUE, REFERENCE, figure_exhibit, house_style, pages_of_rows, row_panels
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.predictive_check import expected_table
from pmxreport.exhibits.predictive_check.expected import Expected, Level
from pmxreport.exhibits.predictive_check.vpc_drawing import OUTSIDE
from pmxreport.params.predictive_check import PredictiveCheck
from pmxreport.stats.values import number


def plots(params: PredictiveCheck, found: Expected, inputs: list[InputFile]) -> Iterator[Exhibit]:
    """The metrics of the first table."""
    rows: list[tuple[str, Level | None]] = []
    for grouping, levels in found.by_subgroup:
        rows += [(grouping.name, None), *((level.name, level) for level in levels)]
    rows.append((POOLED, found.pooled))
    labels = [(label, level is None or level is found.pooled) for label, level in rows]
    metrics = params.metrics[: expected_table.SIDE_BY_SIDE]
    reading = f"Points are observed; a diamond is outside its bar, with {FEW} subjects or more. Bars hold"
    caption = expected_table.caption(params, found, reading)
    for i, page in enumerate(pages_of_rows(labels)):
        with house_style():
            figure, axes, ys = row_panels([labels[j] for j in page], len(metrics))
            drawn = [(y, level) for y, j in zip(ys, page, strict=True) if (level := rows[j][1])]
            y = np.array([y for y, _ in drawn])
            for panel, metric in zip(axes, metrics, strict=True):
                observed = np.array([number(level.observed, metric) for _, level in drawn])
                lower, upper = (
                    [number(each.expected, f"{metric}_{end}") for _, each in drawn]
                    for end in ("lower", "upper")
                )
                marked = np.array(
                    [bool(each.outside(metric)) and not has_few(params, each.observed) for _, each in drawn]
                )
                panel.hlines(y, lower, upper, color=BLUE, alpha=0.35, linewidth=8)
                panel.plot(observed[~marked], y[~marked], "o", color="black", markersize=3.5)
                panel.plot(observed[marked], y[marked], **OUTSIDE)
                if metric in ("mean_error", "mpe", "mdpe"):
                    panel.axvline(0, **REFERENCE)
                panel.locator_params(axis="x", nbins=4)
                panel.margins(x=0.08)
                panel.set_xlabel(expected_table.heading(params, found, metric))
        name = slug("expected-errors-plot", found.sample.endpoint.value, found.prediction)
        title = expected_table.title(params, found) + " (continued)" * (i > 0)
        notes, results = [definitions(params, metrics)], expected_table.numbers(found)
        yield figure_exhibit(
            figure, name, title, caption, inputs, notes, results, expected_table.methods_of(metrics)
        )
