"""The figures of observed minus predicted risk: by group, and from one landmark to the next with the scores."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from pmxreport.chapters.calibration.captions import EVERYONE, SIGN, RiskView
from pmxreport.chapters.calibration.curves import Overlay, mark_times, overlays, series_style
from pmxreport.chapters.calibration.results import SPARSE, Evaluation, Risk, span_of
from pmxreport.exhibits.drawing import GREY, REFERENCE, Limits, Scale
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.panels import Panel, RowPanel, Style, both_ways, column_of, draw_panels, row_figures
from pmxreport.exhibits.table import limits
from pmxreport.exhibits.view import pages
from pmxreport.faults import Refusal
from pmxreport.results.groups import AnyResult
from pmxreport.stats.recalibration import too_few
from pmxreport.stats.values import Floats, Mask, estimate_names
from pmxreport.wording import capitalised, listed, sentences, with_unit

_PLAIN, _WEIGHTED = "difference", "difference_weighted"
_SCORES = {"auc": "AUC", "brier": "Brier score"}
_BARS = "Bars: 95% CI."
STEP = 0.08
"""Between the series on one row of a forest plot, in inches."""


@dataclass(frozen=True)
class _Series:
    """One kind of difference, or one score, of one model, for some groups or some periods."""

    rows: Sequence[Risk]
    statistic: str
    style: Style

    @property
    def results(self) -> list[Risk]:
        rows = self.rows
        if self.statistic == _WEIGHTED:
            rows = [row.with_statistics(row.detail.weighted_row) for row in rows]
        elif self.statistic in _SCORES:
            rows = [row.with_statistics(row.detail.scores()) for row in rows]
        return [row.only(estimate_names(self.statistic)) for row in rows]

    @property
    def points(self) -> Floats:
        """The estimates, their lower limits and their upper limits. Differences are in points."""
        results = self.results
        found = np.array([column_of(results, name) for name in (self.statistic, *limits(self.statistic))])
        if self.statistic not in _SCORES:
            return 100 * found
        return np.where([bool(too_few(row.detail.outcomes)) for row in self.rows], np.nan, found)

    @property
    def sparse(self) -> Mask:
        return np.array([bool(row.flags) for row in self.rows], dtype=bool)

    def draw(self, panel: Axes, at: Floats, ends: Sequence[float], upright: bool = False) -> None:
        """Draw estimates and intervals. One that leaves the axis ends in an arrow; a sparse group's symbol is open."""
        (estimate, lower, upper), color = self.points, self.style["color"]
        lines, arrows = (panel.vlines, "v^") if upright else (panel.hlines, "<>")

        def mark(chosen: Mask, values: Floats, marker: str, face: str, size: float) -> None:
            places = (at[chosen], values[chosen]) if upright else (values[chosen], at[chosen])
            if chosen.any():
                panel.plot(*places, marker, color=color, markerfacecolor=face, markersize=size, clip_on=False)

        inside = (estimate >= ends[0]) & (estimate <= ends[1])
        for chosen, face in ((~self.sparse, color), (self.sparse, "white")):
            mark(chosen & inside, estimate, self.style["marker"], face, 4.5)
        lines(at, lower, upper, color=color, linewidth=1, zorder=1.5)
        beyond = np.fmin(lower, estimate) < ends[0], np.fmax(upper, estimate) > ends[1]
        for chosen, end, arrow in zip(beyond, ends, arrows, strict=True):
            mark(chosen, np.full(at.size, end), arrow, color, 3.5)


def _axis(series: Sequence[_Series], given: Sequence[float] | None) -> tuple[Limits, list[str]]:
    """One scale for all panels, with the notes on its symbols. Sparse groups stretch it by half at most."""
    points, sparse = np.hstack([each.points for each in series]), np.hstack([each.sparse for each in series])
    if given and np.isfinite(points).any() and not ((points >= given[0]) & (points <= given[1])).any():
        raise Refusal("No estimate lies within the limits of the axis. Give them in percentage points.")
    reach, firm = (float(np.nanmax(np.abs(some), initial=0)) for some in (points, points[:, ~sparse]))
    levels = ~sparse & np.array([not row.pooled for each in series for row in each.rows])
    if levels.any():
        reach = min(reach, 1.5 * firm)
    reach = 1.06 * reach or 1
    low, high = given or (-reach, reach)
    notes = []
    if sparse.any():
        notes.append(f"Open symbols are {SPARSE.lower()}")
    if ((points < low) | (points > high)).any():
        notes.append("Arrows point beyond the axis.")
    return (low, high), [sentences(*notes)]


def forest(view: RiskView) -> Iterator[Exhibit]:
    """A panel for each period, in which the models stand together on each group's row."""
    weighted = view.results.informative
    styles: dict[tuple[str, str], Style] = {}
    labels = []
    for i, model in enumerate(view.models):
        style = series_style(i) | {"linestyle": "-", "linewidth": 1}
        if weighted:
            prefix = f"{model}, " if view.several_models else ""
            styles[model, _PLAIN] = style | {"color": "#8c8c8c"}
            styles[model, _WEIGHTED] = style
            labels += [prefix + view.estimator, capitalised(f"{prefix}weighted")]
        else:
            styles[model, _PLAIN] = style
            labels.append(model)
    periods = [
        [
            _Series(rows, statistic, style)
            for (model, statistic), style in styles.items()
            for rows in evaluations
            if view.model(rows[0]) == model
        ]
        for evaluations in view.by_period
    ]
    ends, notes = _axis([each for series in periods for each in series], view.options.xlim)
    title = f"Observed minus predicted {view.target}"
    shading = view.params.limits and f"Shading: the stated limits, {view.params.limits}."
    text = view.about(
        "forest", title, SIGN, _BARS, view.wald, shading, view.weighted, notes=notes, methods=view.methods
    )
    key = list(zip(labels, styles.values(), strict=True)) if len(styles) > 1 else []
    label = f"Difference (points)\n{both_ways('Over', 'Under')}"
    if len(periods) == 1:
        label = (
            f"Observed − predicted risk (percentage points)\n{both_ways('Over-predicted', 'Under-predicted')}"
        )
    x = Scale(label, ends)
    for some in pages(periods, math.ceil(len(periods) / math.ceil(len(periods) / 3))):
        panels = [
            RowPanel(
                series[0].rows,
                partial(_draw_forest, series, ends, view.params.limits),
                x,
                view.period(series[0].rows[0]),
            )
            for series in some
        ]
        for figure, drawn in row_figures(panels, EVERYONE, max(0.21, STEP * (len(styles) + 1)), key):
            shown = {(row.subgroup, row.level) for row in drawn}
            results = (row for series in some for each in series for row in each.results)
            yield text.figure(figure, [row for row in results if (row.subgroup, row.level) in shown])


def _draw_forest(
    series: Sequence[_Series],
    ends: Limits,
    accepted: Limits | None,
    panel: Axes,
    y: Floats,
    rows: Sequence[AnyResult],
) -> None:
    start, drawn = series[0].rows.index(rows[0]), np.zeros(y.size, dtype=bool)
    for i, whole in enumerate(series):
        each = _Series(whole.rows[start : start + y.size], whole.statistic, whole.style)
        each.draw(panel, y + STEP * (i - (len(series) - 1) / 2), ends)
        drawn |= np.isfinite(each.points[0])
    for at in y[~drawn]:
        panel.text(0.01, at, "not estimable", transform=panel.get_yaxis_transform(), va="center", color=GREY)
    if accepted:
        panel.axvspan(*np.clip(accepted, *ends), color="#e6e6e6", linewidth=0, zorder=0)
    panel.axvline(0, **REFERENCE)


def landmarks(view: RiskView) -> Iterator[Exhibit]:
    if len(view.periods) == 1:
        return
    axis, shared, runs = _runs(view)
    found = [
        overlay.titled(run)
        for grouping in (view.results.data.pooled, *view.groupings)
        for run, evaluations in runs.items()
        for overlay in overlays(view, evaluations, grouping)
    ]
    difference = view.supported(_PLAIN)
    ends, notes = _axis(
        [each for overlay in found for each in _series(overlay, difference)], view.options.ylim
    )
    label, panels = with_unit(axis.capitalize(), view.params.time_unit), []
    for overlay in found:
        scales = {difference: Scale("Difference (points)", ends)}
        for score in _SCORES if overlay.rows[0].pooled else ():
            points = np.hstack([each.points for each in _series(overlay, score)])
            if np.isfinite(points).any():
                scales[score] = Scale.around(_SCORES[score], points)
        panels += [_trend_panel(overlay, statistic, axis, label, y) for statistic, y in scales.items()]
    spans = listed((view.span(*period) for period in view.periods), most=8)
    text = view.about(
        "landmarks",
        f"Performance across {axis}s: {view.target}",
        f"The {shared.replace(' ', ' is ', 1)}." if shared else f"The periods are {spans}.",
        SIGN,
        _BARS,
        view.wald,
        view.weighted and f"Only the differences are weighted. {view.weighted}",
        "Points share subjects.",
        notes=notes,
        methods=[*view.methods, "calibration-scores"],
    )
    yield from text.figures(draw_panels(panels, 3, 1.4))


def _series(overlay: Overlay, statistic: str) -> list[_Series]:
    return [_Series(rows, statistic, style) for _, style, rows in overlay.series]


def _runs(view: RiskView) -> tuple[str, str, dict[str, list[Evaluation]]]:
    """What is on the time axis, what all periods share, and the evaluations that belong in one panel."""
    periods = [span_of(rows[0]) for rows in view.evaluations]
    windows = [f"window {view.when(float(f'{horizon - landmark:.10g}'))}" for landmark, horizon in periods]
    ways = [
        ("landmark", windows),
        ("landmark", [f"horizon {view.when(horizon)}" for _, horizon in periods]),
        ("horizon", [f"landmark {view.when(landmark)}" for landmark, _ in periods]),
    ]
    if len({landmark for landmark, _ in periods}) == len(view.periods):
        ways.append(("landmark", [""] * len(periods)))
    axis, names = min(ways, key=lambda way: len(set(way[1])))
    if len(set(names)) == 1:
        return axis, names[0], {"": view.evaluations}
    runs: dict[str, list[Evaluation]] = {}
    for rows, name in zip(view.evaluations, names, strict=True):
        runs.setdefault(name, []).append(rows)
    return axis, "", runs


def _trend_panel(overlay: Overlay, statistic: str, axis: str, label: str, y: Scale) -> Panel:
    """A panel of a statistic against the `axis`, which is the landmark or the horizon."""
    series = _series(overlay, statistic)
    times = np.unique([row.keys[axis] for each in series for row in each.rows])
    spread = float(np.ptp(times)) or 1.0

    def draw(axes: Axes) -> None:
        for i, each in enumerate(series):
            x = np.array([row.keys[axis] for row in each.rows]) + (i - (len(series) - 1) / 2) * 0.04 * spread
            color, dashes = each.style["color"], each.style["linestyle"]
            axes.plot(x, each.points[0], color=color, linestyle=dashes, linewidth=0.8)
            each.draw(axes, x, y.ends, upright=True)
        if statistic not in _SCORES:
            axes.axhline(0, **REFERENCE)
        if times.size <= 5:
            mark_times(axes, times)

    x = Scale(label, (times.min() - 0.15 * spread, times.max() + 0.15 * spread))
    return Panel(
        draw, x, y, overlay.title, overlay.key, results=[row for each in series for row in each.results]
    )
