"""The figures that show where the model is off: the forest plot of errors, and the fit in each subgroup."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from pmxreport.chapters.diagnostics import cautions
from pmxreport.chapters.diagnostics.acceptable import Acceptable
from pmxreport.chapters.diagnostics.cautions import FitView
from pmxreport.chapters.diagnostics.figures import METHODS, drawable, identity_plot
from pmxreport.chapters.diagnostics.headline import headline
from pmxreport.chapters.diagnostics.params import Diagnostics
from pmxreport.chapters.diagnostics.phrases import is_fold
from pmxreport.chapters.diagnostics.results import DiagnosticResults
from pmxreport.data.groups import Grouping
from pmxreport.exhibits import error_columns as metric
from pmxreport.exhibits import marks
from pmxreport.exhibits.drawing import BLUE, REFERENCE, SERIES, house_style
from pmxreport.exhibits.exhibit import Exhibit, paragraph
from pmxreport.exhibits.panels import SHARED_GAP, grid, span, widest_panel
from pmxreport.exhibits.plot import Plot
from pmxreport.exhibits.row_plot import RowPanel, column_of, row_figures
from pmxreport.exhibits.table import POOLED, limits
from pmxreport.exhibits.view import View, pages
from pmxreport.metrics import METRIC_LABELS, UNBIASED
from pmxreport.results.errors import FEW_SUBJECTS, MANY_BLQ, has_few
from pmxreport.results.groups import AnyResult, levels_of
from pmxreport.stats.smooth import smooth
from pmxreport.stats.values import Floats, Ints
from pmxreport.wording import counted, in_sentence, listed, with_unit

_MANY_BLQ = (
    "In one or more rows, over 10% of the records are below the quantification limit. Leaving them out makes even "
    "a true model seem to under-predict."
)
FEWEST_SMOOTHED = 20
MOST_LEVELS = 12
"""A variable with more is left out of the plot of fit, unless `by` names it."""
WIDE_RANGE, FAR_ABOVE = 20, 5
"""The plot has log axes where the middle 80% of the predictions span more than the first factor, as over doses, or
an observation is above them by the second. Either would crowd the points into a corner."""


def forest(results: DiagnosticResults, chapter: View[Diagnostics]) -> Iterator[Exhibit]:
    """Bias and precision of one prediction, or the bias of several. Without subgroups, a row for each prediction."""
    for view, fit in cautions.endpoints(results, chapter):
        params, names = view.params, headline(view.params.metrics)
        shown = [name for name in cautions.judged(view) if fit.errors[name].n]
        found = [levels_of(fit.errors[name].rows, fit.endpoint.pooled, *view.groupings) for name in shown]
        if view.groupings and len(shown) > 1:
            names = names[:1]
            panels = [_panel(view, rows, names[0], view.name_of(rows[0].prediction), found) for rows in found]
        elif view.groupings and shown:
            panels = [_panel(view, found[0], name) for name in names]
        elif len(shown) > 1 or (shown and params.acceptable):
            rows = [
                replace(row, grouping=None).with_keys(
                    subgroup="Prediction", level=view.name_of(row.prediction)
                )
                for [row] in found
            ]
            panels = [_panel(view, rows, name) for name in names]
        else:
            continue
        unit = "subjects" if params.subject else "records"
        small = any(row["n"] and has_few(params, row.statistics) for rows in found for row in rows)
        kinds = listed(_kind(name).lower() for name in names).capitalize()
        text = view.text(
            "forest",
            f"{kinds} of the prediction{'s' * (len(shown) > 1)}{view.of_quantity}"
            + (", by subgroup" if view.groupings else ""),
            view.population,
            cautions.predictions_named(view, shown),
            view.sign,
            "Lines are 95% confidence intervals, with the subject as the unit."
            if params.subject
            else view.intervals,
            f"An open point has fewer than {FEW_SUBJECTS} {unit}"
            + (", and its line may be cut." if params.subject else ".")
            if small
            else None,
            "Shading spans the limits of acceptability." if params.limits.keys() & set(names) else None,
            view.cut_points,
            notes=[
                metric.definitions(params, names),
                _MANY_BLQ if any(MANY_BLQ in row.flags for rows in found for row in rows) else None,
                view.selection_effect(view.groupings),
                cautions.fitted(results, fit, shown),
            ],
            methods=metric.methods_of(names) + (metric.interval_methods(names) if params.subject else []),
        )
        for some in pages(panels, 2 if len(panels) == 4 else 3):
            titled = [replace(panel, title=textwrap.fill(panel.title, 54 // len(some))) for panel in some]
            top = 0.1 + 0.15 * max(1 + panel.title.count("\n") for panel in titled)
            for figure, _ in row_figures(titled, POOLED, top):
                drawn = text.figure(figure, [row for rows in found for row in rows])
                drawn._change(leads=True)
                yield drawn


def _kind(name: str) -> str:
    return "Bias" if name in UNBIASED else "Accuracy" if name in ("f20", "f30") else "Imprecision"


def _panel(
    view: FitView, rows: list[AnyResult], name: str, title: str = "", alike: Sequence[list[AnyResult]] = ()
) -> RowPanel:
    """Its axis holds every estimate of the panels that are `alike`, and the intervals of all but small groups."""
    params, everything = view.params, [row for its in alike or [rows] for row in its]
    large = [row for row in everything if not has_few(params, row.statistics)]
    bounded = large if any(not row.pooled for row in large) else everything
    start = UNBIASED.get(name, float(METRIC_LABELS[name].unit == "fold"))
    ends = [column_of(bounded, end) for end in limits(name)]
    values = np.concatenate([column_of(everything, name), *ends, [start], params.limits.get(name, ())])
    few = [row for row in rows if has_few(params, row.statistics)]
    draw = partial(_draw_intervals, name, span(values[np.isfinite(values)]), params.limits.get(name), few)
    label = with_unit(metric.header_of(name), metric.unit_of(name, view))
    if name in UNBIASED:
        left, right = ("Under", "Over") if is_fold(name) or params.sign > 0 else ("Over", "Under")
        label = ("\N{NO-BREAK SPACE}" * 5).join([f"← {left}", label, f"{right} →"])
    return RowPanel(rows, draw, label, title or _kind(name))


def _draw_intervals(
    name: str,
    ends: tuple[float, float],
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
    panel.set_xlim(*ends)


def fit_by_subgroup(results: DiagnosticResults, chapter: View[Diagnostics]) -> Iterator[Exhibit]:
    """Never by the observation, which parts the points of a true model too."""
    for view, fit, found, _ in drawable(results, chapter):
        fair = [
            grouping
            for grouping in view.groupings
            if grouping.levels[1:] and not view.on_observation(grouping)
        ]
        shown = [grouping for grouping in fair if len(grouping.levels) <= MOST_LEVELS or view.options.by]
        names = listed(in_sentence(grouping.heading) for grouping in fair if grouping not in shown)
        left_out = f"Left out, with over {MOST_LEVELS} levels: {names}." if names else None
        judged = [errors for errors in found if errors.prediction in cautions.judged(view)]
        for errors in judged[: None if view.options.predictions else 1] if shown else ():
            plot = identity_plot(view, errors, bool(view.options.log))
            low, high = np.quantile(plot.x, [0.1, 0.9])
            crowded = high > WIDE_RANGE * low > 0 or 0 < FAR_ABOVE * high < plot.y.max()
            if view.options.log is None and fit.positive and crowded:
                plot = identity_plot(view, errors, True)
            drawn = np.isfinite(plot.x) & np.isfinite(plot.y)
            plot, lost = plot.take(drawn), int((~drawn).sum())
            plot = replace(plot, ends=(span(plot.x, plot.y),) * 2, title="")
            panels = [
                (grouping, codes, part)
                for grouping in shown
                if (codes := grouping.codes[errors.evaluated][drawn]).size
                for part in _even_parts(np.unique(codes))
            ]
            text = view.text(
                "fit-by-subgroup",
                f"Observed against predicted {view.values}, by subgroup",
                view.population,
                cautions.predictions_named(view, [errors.prediction]),
                f"Each group of {FEWEST_SMOOTHED} records or more has a smooth; one below the diagonal is over-predicted.",
                "Darker cells hold more records." if plot.x.size > marks.MOST_POINTS else None,
                f"The log axes omit {counted(lost, 'record')} with a value of 0 or less." if lost else None,
                view.cut_points,
                left_out,
                of=errors.prediction if view.options.predictions else None,
                notes=[cautions.fitted(results, fit, [errors.prediction])],
                methods=METHODS,
            )
            for page in pages(panels, 4):
                side = widest_panel(2, SHARED_GAP)
                with house_style():
                    figure, axes = grid(len(page), 2, side, width=side, gap=SHARED_GAP)
                    for i, (panel, levels) in enumerate(zip(axes, page, strict=True)):
                        _draw_levels(panel, plot, *levels)
                        panel.yaxis.label.set_visible(i % 2 == 0)
                        panel.yaxis.set_tick_params(labelleft=i % 2 == 0)
                yield text.figure(figure)
        if left_out and not shown:
            yield paragraph("There is no plot of fit by subgroup.", left_out)


def _even_parts(codes: Ints) -> list[Ints]:
    return np.array_split(codes, -(-codes.size // len(SERIES)))


def _draw_levels(panel: Axes, plot: Plot, grouping: Grouping, codes: Ints, levels: Ints) -> None:
    """The points and the smooth of each of a few levels, with a key."""
    handles, own = [], plot.take(np.isin(codes, levels))
    if plot.ends and plot.x.size > marks.MOST_POINTS:
        marks.density(panel, own.x, own.y, *plot.ends, marks.GREYS)
    for code, style in zip(levels, SERIES, strict=False):
        x, y = plot.x[codes == code], plot.y[codes == code]
        if plot.x.size <= marks.MOST_POINTS:
            marks.points(
                panel,
                x,
                y,
                own.x.size,
                color=style["color"],
                marker=style["marker"],
                alpha=0.35 if own.x.size > 300 else 0.7,
            )
        along, trend = smooth(x, y) if x.size >= FEWEST_SMOOTHED else (x[:0], y[:0])
        marks.trend_line(panel, along, trend, style["color"], style["linestyle"], zorder=3)
        handles.append(Line2D([], [], **style))
    labels = [textwrap.fill(grouping.labels[code], 26) for code in levels]
    panel.legend(handles, labels, loc="upper left", borderaxespad=0.1, labelspacing=0.2, handletextpad=0.4)
    replace(plot, title=textwrap.shorten(grouping.heading, 40, placeholder="…")).frame(panel)
