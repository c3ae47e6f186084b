"""The figures of observed minus predicted risk: by group, and from one landmark to the next."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from pmxreport.chapters.calibration.captions import EVERYONE, SIGN, RiskView
from pmxreport.chapters.calibration.keyed_panels import (
    TICKS,
    KeyedPanel,
    Place,
    Style,
    columns_for,
    keyed_figures,
)
from pmxreport.chapters.calibration.overlays import overlays, series_style
from pmxreport.chapters.calibration.results import SPARSE, Evaluation, Risk, span_of
from pmxreport.exhibits.drawing import GREY, REFERENCE
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.row_plot import RowPanel, column_of, row_figures
from pmxreport.exhibits.table import limits
from pmxreport.exhibits.view import pages
from pmxreport.faults import Refusal
from pmxreport.results.groups import AnyResult
from pmxreport.stats.values import Floats, Mask, estimate_names
from pmxreport.wording import listed, sentences, with_unit

_PLAIN, _WEIGHTED = "difference", "difference_weighted"


@dataclass(frozen=True)
class _Series:
    """One kind of difference of one model, for some groups or some periods."""

    rows: Sequence[Risk]
    statistic: str
    style: Style

    @property
    def results(self) -> list[Risk]:
        names = estimate_names(self.statistic)
        weighted = self.statistic == _WEIGHTED
        return [
            (row.with_statistics(row.detail.weighted_row) if weighted else row).only(names)
            for row in self.rows
        ]

    @property
    def points(self) -> Floats:
        """The differences in points, their lower limits and their upper limits."""
        results = self.results
        return 100 * np.array(
            [column_of(results, name) for name in (self.statistic, *limits(self.statistic))]
        )

    @property
    def sparse(self) -> Mask:
        return np.array([bool(row.flags) for row in self.rows], dtype=bool)

    def draw(self, panel: Axes, at: Floats, ends: Sequence[float], upright: bool = False) -> None:
        """An interval that leaves the axis ends in an arrow. The estimates of sparse groups are open symbols."""
        (estimate, lower, upper), color = self.points, self.style["color"]

        def mark(chosen: Mask, values: Floats, marker: str, face: str, size: float) -> None:
            places = (at[chosen], values[chosen]) if upright else (values[chosen], at[chosen])
            if chosen.any():
                panel.plot(*places, marker, color=color, markerfacecolor=face, markersize=size, clip_on=False)

        inside = (estimate >= ends[0]) & (estimate <= ends[1])
        for chosen, face in ((~self.sparse, color), (self.sparse, "white")):
            mark(chosen & inside, estimate, self.style["marker"], face, 4.5)
        (panel.vlines if upright else panel.hlines)(at, lower, upper, color=color, linewidth=1, zorder=1.5)
        beyond = np.fmin(lower, estimate) < ends[0], np.fmax(upper, estimate) > ends[1]
        for chosen, end, arrow in zip(beyond, ends, "v^" if upright else "<>", strict=True):
            mark(chosen, np.full(at.size, end), arrow, color, 3.5)


def _axis(series: Sequence[_Series], given: Sequence[float] | None) -> tuple[Sequence[float], list[str]]:
    """One scale for all panels, with the notes on its symbols. Sparse groups stretch it by half at most."""
    points, sparse = np.hstack([each.points for each in series]), np.hstack([each.sparse for each in series])
    if given and np.isfinite(points).any() and not ((points >= given[0]) & (points <= given[1])).any():
        raise Refusal("No estimate lies within the limits of the axis. Give them in percentage points.")
    whole, firm = (float(np.nanmax(np.abs(some), initial=0)) for some in (points, points[:, ~sparse]))
    levels = ~sparse & np.array([not row.pooled for each in series for row in each.rows])
    reach = 1.06 * (min(whole, 1.5 * firm) if levels.any() else whole) or 1
    ends = given or (-reach, reach)
    cut = ((points < ends[0]) | (points > ends[1])).any()
    return ends, [
        sentences(f"Open symbols. {SPARSE}" * bool(sparse.any()), "Arrows point beyond the axis." * bool(cut))
    ]


def forest(view: RiskView) -> Iterator[Exhibit]:
    """A panel for each period, in which the models stand together on each group's row."""
    weighted = view.results.informative
    styles: dict[tuple[str, str], Style] = {}
    labels = []
    for i, model in enumerate(view.models):
        own = [model] if view.several_models else []
        if weighted:
            styles[model, _PLAIN] = series_style(i) | {"color": "#8c8c8c"}
            labels.append(", ".join([*own, view.estimator]))
        styles[model, _WEIGHTED if weighted else _PLAIN] = series_style(i)
        labels.append(
            ", ".join([*own, "weighted"]) if own and weighted else "Weighted" if weighted else model
        )
    handles = [
        Line2D([], [], color=style["color"], marker=style["marker"], linewidth=1) for style in styles.values()
    ]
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
    text = view.about(
        "forest",
        f"Observed minus predicted {view.target}",
        SIGN,
        view.intervals,
        view.weighting if weighted else None,
        notes=notes,
        methods=view.methods,
    )
    legend, leads = dict(zip(labels, handles, strict=True)) if len(styles) > 1 else None, True
    for some in pages(periods, math.ceil(len(periods) / math.ceil(len(periods) / 3))):
        label = "Difference (points)" if len(some) > 1 else "Observed − predicted risk (percentage points)"
        panels = [
            RowPanel(series[0].rows, partial(_draw_forest, view, series, ends, len(some) > 1), label)
            for series in some
        ]
        pitch, top = max(1.1, 0.4 + 0.45 * len(styles)), 0.22 + 0.17 * (len(periods) > 1)
        for figure, drawn in row_figures(panels, EVERYONE, top, ends, pitch=pitch, legend=legend):
            shown = {(row.subgroup, row.level) for row in drawn}
            results = (row for series in some for each in series for row in each.results)
            exhibit = text.figure(figure, [row for row in results if (row.subgroup, row.level) in shown])
            exhibit._change(leads=leads)
            leads = False
            yield exhibit


def _draw_forest(
    view: RiskView,
    series: Sequence[_Series],
    ends: Sequence[float],
    narrow: bool,
    panel: Axes,
    y: Floats,
    rows: Sequence[AnyResult],
) -> None:
    start, drawn = series[0].rows.index(rows[0]), np.zeros(y.size, dtype=bool)
    for i, whole in enumerate(series):
        each = _Series(whole.rows[start : start + y.size], whole.statistic, whole.style)
        each.draw(panel, y + 0.42 * (i - (len(series) - 1) / 2), ends)
        drawn |= np.isfinite(each.points[0])
    for at in y[~drawn]:
        panel.text(0.01, at, "not estimable", transform=panel.get_yaxis_transform(), va="center", color=GREY)
    panel.axvline(0, **REFERENCE)
    sides = ("← Over", "Under →") if narrow else ("← Over-predicted", "Under-predicted →")
    for at, text, side in zip((0, 1), sides, ("left", "right"), strict=True):
        panel.text(at, 1, text, transform=panel.transAxes, ha=side, va="bottom", color=GREY)
    panel.set_title(view.period(rows[0]), loc="center", pad=16)


def landmarks(view: RiskView) -> Iterator[Exhibit]:
    if len(view.periods) == 1:
        return
    axis, shared, runs = _runs(view)
    statistic = _WEIGHTED if view.results.informative else _PLAIN
    found = [
        (
            ", ".join(filter(None, [overlay.title, run])),
            {name: _Series(rows, statistic, style) for name, style, rows in overlay.series},
        )
        for grouping in (view.results.data.pooled, *view.groupings)
        for run, evaluations in runs.items()
        for overlay in overlays(view, evaluations, grouping)
    ]
    ends, notes = _axis([each for _, series in found for each in series.values()], view.options.ylim)
    label = with_unit(axis.capitalize(), view.params.time_unit)
    panels = [
        KeyedPanel(
            title,
            [(name, each.style) for name, each in series.items() if name],
            partial(_draw_trends, list(series.values()), axis, label, ends),
            lambda _: 1.5 + TICKS,
        )
        for title, series in found
    ]
    spans = listed((view.span(*period) for period in view.periods), most=8)
    text = view.about(
        "landmarks",
        f"Differences across {axis}s: {view.target}",
        f"The {shared.replace(' ', ' is ', 1)} throughout." if shared else f"The periods are {spans}.",
        SIGN,
        view.intervals,
        f"The differences are weighted. {view.weighting}" if view.results.informative else None,
        "Subjects recur from one point to the next, so the points are not independent.",
        notes=notes,
        methods=view.methods,
    )
    yield from keyed_figures(text, panels, columns_for(len(panels)))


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
    shared, runs = names[0] if len(set(names)) == 1 else "", dict[str, list[Evaluation]]()
    for rows, name in zip(view.evaluations, names, strict=True):
        runs.setdefault(name if name != shared else "", []).append(rows)
    return axis, shared, runs


def _draw_trends(
    series: Sequence[_Series], axis: str, label: str, ends: Sequence[float], place: Place
) -> list[AnyResult]:
    panel = place.panel(0, 1.5, label, "Difference (points)")
    times = np.unique([row.keys[axis] for each in series for row in each.rows])
    spread = float(np.ptp(times)) or 1.0
    for i, each in enumerate(series):
        x = np.array([row.keys[axis] for row in each.rows]) + (i - (len(series) - 1) / 2) * 0.04 * spread
        panel.plot(
            x, each.points[0], color=each.style["color"], linestyle=each.style["linestyle"], linewidth=0.8
        )
        each.draw(panel, x, ends, upright=True)
    panel.axhline(0, **REFERENCE)
    panel.set(ylim=ends, xlim=(times.min() - 0.15 * spread, times.max() + 0.15 * spread))
    if times.size <= 5:
        panel.set_xticks(times, [f"{time:.4g}" for time in times])
    return [row for each in series for row in each.results]
