"""The chapter's figures: differences by group and over time, calibration curves, and follow-up."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from pmxreport.chapters.calibration.captions import CURVE_METHODS, DIFFERENCE_METHODS, SIGN, RiskView
from pmxreport.chapters.calibration.follow_up import tidy
from pmxreport.chapters.calibration.keyed_panels import (
    LEFT,
    LEVELS_PER_PANEL,
    LINE,
    KeyedPanel,
    Place,
    columns_for,
    keyed_figures,
)
from pmxreport.chapters.calibration.results import SPARSE, Evaluation, Risk, by_level
from pmxreport.data.groups import ALL, Grouping
from pmxreport.document.numbers import count
from pmxreport.exhibits.drawing import BLUE, GREY, REFERENCE, SERIES
from pmxreport.exhibits.exhibit import Exhibit, paragraph
from pmxreport.exhibits.row_plot import RowPanel, column_of, row_figures
from pmxreport.exhibits.table import limits
from pmxreport.exhibits.view import pages
from pmxreport.faults import Refusal
from pmxreport.results.groups import AnyResult, GroupResult, levels_of
from pmxreport.stats.calibration import DIFFERENCE
from pmxreport.stats.incidence import Incidence, Outcomes
from pmxreport.stats.recalibration import Curve
from pmxreport.stats.values import Floats, NotEstimable
from pmxreport.wording import listed, sentences, with_unit

_BINNED = ("predicted", "observed", *limits("observed"))
_COUNTED = {"at_risk": "At risk", "events": "Events"}
COUNTS_START = 1.72  # inches below the top of the upper panel
MOST_STEPS = 300
Steps = list[tuple[Floats, Floats]]


def _differences(rows: Sequence[AnyResult]) -> Floats:
    """The differences in points, their lower limits and their upper limits."""
    return 100 * np.array([column_of(rows, name) for name in ("difference", *limits("difference"))])


def _axis(view: RiskView, given: Sequence[float] | None) -> tuple[Sequence[float], str | None]:
    """One scale for all panels, by default with zero in the middle; and a sentence if it cuts something off."""
    points = _differences([row for evaluation in view.evaluations for row in evaluation])
    reach = 1.06 * float(np.nanmax(np.abs(points), initial=1))
    if given and np.isfinite(points).any() and not ((points >= given[0]) & (points <= given[1])).any():
        raise Refusal("No estimate lies within the limits of the axis. Give them in percentage points.")
    cut = given and ((points < given[0]) | (points > given[1])).any()
    return given or (-reach, reach), "The axis cuts off some estimates or intervals." if cut else None


def _markers(panel: Axes, x: Floats, y: Floats, rows: Sequence[AnyResult], color: str, marker: str) -> None:
    sparse = np.array([bool(row.flags) for row in rows], dtype=bool)
    for chosen, face in ((~sparse, color), (sparse, "white")):
        panel.plot(x[chosen], y[chosen], marker, color=color, markerfacecolor=face, markersize=4.5)


def _open_symbols(evaluations: Sequence[Evaluation]) -> list[str]:
    return [f"Open symbols. {SPARSE}"] if any(row.flags for rows in evaluations for row in rows) else []


def forest(view: RiskView) -> Iterator[Exhibit]:
    ends, cut = _axis(view, view.options.xlim)
    for some in view.side_by_side(3):
        heads = [
            [line for part in view.evaluation_of(rows[0]) for line in textwrap.wrap(part, 56 // len(some))]
            for rows in some
        ]
        label = "Difference (points)" if len(some) > 1 else "Observed − predicted risk (percentage points)"
        panels = [
            RowPanel(rows, partial(_draw_forest, "\n".join(head), len(some) > 1), label)
            for rows, head in zip(some, heads, strict=True)
        ]
        title = f"Observed minus predicted {view.target}"
        text = view.about(
            "forest", title, SIGN, view.intervals, cut, notes=_open_symbols(some), methods=DIFFERENCE_METHODS
        )
        for figure, rows in row_figures(panels, ALL, 0.22 + 0.15 * max(map(len, heads)), ends):
            yield text.figure(figure, [row.only(DIFFERENCE) for row in rows])


def _draw_forest(title: str, narrow: bool, panel: Axes, y: Floats, rows: Sequence[AnyResult]) -> None:
    x, lower, upper = _differences(rows)
    panel.hlines(y, lower, upper, color=BLUE)
    _markers(panel, x, y, rows, BLUE, "s")
    for at in y[np.isnan(x)]:
        panel.text(
            0.01, at, "not estimable", transform=panel.get_yaxis_transform(), va="center", color=GREY, size=8
        )
    panel.axvline(0, **REFERENCE)
    sides = ("← Over", "Under →") if narrow else ("← Over-predicted", "Under-predicted →")
    for at, text, side in zip((0, 1), sides, ("left", "right"), strict=True):
        panel.text(at, 1, text, transform=panel.transAxes, ha=side, va="bottom", color=GREY, size=8)
    panel.set_title(title, loc="center", pad=16)


def landmarks(view: RiskView) -> Iterator[Exhibit]:
    if len(view.periods) == 1:
        return
    axis, shared, series = _series(view)
    panels, (ends, cut) = [], _axis(view, view.options.ylim)
    for grouping in (view.results.data.pooled, *view.groupings):
        for name, some in series.items():
            for lines in pages(by_level([levels_of(rows, grouping) for rows in some]), LEVELS_PER_PANEL):
                draw = partial(_draw_trends, lines, axis, view.params.time_unit, ends)
                panels.append(KeyedPanel.of([line[0] for line in lines], name, 1.35, draw))
    spans = listed((view.span(*period) for period in view.periods), most=8)
    text = view.about(
        "landmarks",
        f"Differences across {axis}s: {view.target}",
        f"The {shared.replace(' ', ' is ', 1)} throughout." if shared else f"The periods are {spans}.",
        sentences(SIGN, view.intervals, cut),
        "Subjects recur from one point to the next, so the points are not independent.",
        notes=_open_symbols(view.evaluations),
        methods=DIFFERENCE_METHODS,
    )
    yield from keyed_figures(text, panels, columns_for(len(panels)))


def _series(view: RiskView) -> tuple[str, str, dict[tuple[str, ...], list[Evaluation]]]:
    """What is on the time axis, what all periods share, and the evaluations that belong on one line."""
    periods = [(rows[0].keys["landmark"], rows[0].keys["horizon"]) for rows in view.evaluations]
    ways = [
        (
            "landmark",
            [f"window {view.when(float(f'{horizon - landmark:.10g}'))}" for landmark, horizon in periods],
        ),
        ("landmark", [f"horizon {view.when(horizon)}" for _, horizon in periods]),
        ("horizon", [f"landmark {view.when(landmark)}" for landmark, _ in periods]),
    ]
    if len({landmark for landmark, _ in periods}) == len(view.periods):
        ways.append(("landmark", [""] * len(periods)))
    axis, names = min(ways, key=lambda way: len(set(way[1])))
    shared, series = names[0] if len(set(names)) == 1 else "", dict[tuple[str, ...], list[Evaluation]]()
    for rows, name in zip(view.evaluations, names, strict=True):
        key = [
            name if name != shared else None,
            view.model(rows[0].prediction) if view.several_models else None,
        ]
        series.setdefault(tuple(filter(None, key)), []).append(rows)
    return axis, shared, series


def _draw_trends(
    lines: Sequence[Sequence[Risk]], axis: str, unit: str | None, ends: Sequence[float], place: Place
) -> list[AnyResult]:
    panel = place.panel(0, 0.95, with_unit(axis.capitalize(), unit), "Difference (points)")
    times = np.array([row.keys[axis] for row in lines[0]])
    spread = float(np.ptp(times)) or 1.0
    for i, (rows, style) in enumerate(zip(lines, SERIES, strict=False)):
        x, (y, lower, upper) = times + (i - (len(lines) - 1) / 2) * 0.05 * spread, _differences(rows)
        panel.vlines(x, lower, upper, color=style["color"], linewidth=0.8)
        panel.plot(x, y, color=style["color"], linestyle=style["linestyle"], linewidth=0.8)
        _markers(panel, x, y, rows, style["color"], style["marker"])
    panel.axhline(0, **REFERENCE)
    panel.set(ylim=ends, xlim=(times.min() - 0.15 * spread, times.max() + 0.15 * spread))
    if times.size <= 5:
        panel.set_xticks(times, [f"{time:.4g}" for time in times])
    return [row.only(DIFFERENCE) for rows in lines for row in rows]


def _per_panel(evaluations: Sequence[Evaluation], groupings: Sequence[Grouping]) -> list[Sequence[Risk]]:
    return [
        levels
        for grouping in groupings
        for rows in evaluations
        for levels in pages(levels_of(rows, grouping), LEVELS_PER_PANEL)
    ]


def curves(view: RiskView, pooled: bool) -> Iterator[Exhibit]:
    """Those of all subjects, or else those of the subgroups."""
    if not (sets := _per_panel(view.evaluations, [view.results.data.pooled] if pooled else view.groupings)):
        return
    drawn = [levels for levels in sets if any(map(_drawable, levels))]
    reasons = "; or ".join(
        sorted(
            {
                fit.reason
                for levels in sets
                for row in levels
                if isinstance(fit := row.detail.curve, NotEstimable)
            }
        )
    )
    if not drawn:
        yield paragraph(f"No calibration curve is drawn{'' if pooled else ' by subgroup'}: {reasons}.")
        return
    risks = 100 * np.concatenate([row.detail.risk for levels in drawn for row in levels])
    if (ends := view.options.xlim) and not ((risks >= ends[0]) & (risks <= ends[1])).any():
        raise Refusal("xlim: no predicted risk lies within these limits. Give them in percent.")
    columns, panels = columns_for(len(drawn)), []
    side = 2.1 if columns == 2 else 1.4
    for levels in drawn:
        remarks = [" (no curve)" if isinstance(row.detail.curve, NotEstimable) else "" for row in levels]
        draw = partial(_draw_curves, levels, side, view.options.xlim)
        panels.append(KeyedPanel.of(levels, view.evaluation_of(levels[0]), side + 0.4, draw, remarks))
    text = view.about(
        "curve" if pooled else "subgroup-curves",
        f"Calibration curve{'' if pooled else 's by subgroup'}: {view.target}",
        "Lines are spline fits, between the 1st and 99th percentiles of the predictions, whose histogram is at the foot.",
        "Points are bins at quantiles of the predictions, one for each 10 events (2 to 10), with 95% log-log intervals.",
        "Below the diagonal the model over-predicts.",
        None if pooled else "Curves of small groups can part by chance.",
        "Both axes show only a part of the range of risks." if view.options.xlim else None,
        grouped=not pooled,
        notes=[
            reasons
            and sentences(
                f"No curve: {reasons}.",
                "Panels with nothing to draw are left out." if len(drawn) < len(sets) else None,
            )
        ],
        methods=CURVE_METHODS,
    )
    yield from keyed_figures(replace(text, variant="curves"), panels, columns)


def _drawable(row: Risk) -> bool:
    return isinstance(row.detail.curve, Curve) or bool(row.detail.bins())


def _draw_curves(
    levels: Sequence[Risk], side: float, ends: Sequence[float] | None, place: Place
) -> Iterator[AnyResult]:
    panel = place.panel(0, side, "Predicted risk (%)", "Observed risk (%)", width=side)
    for level, style in zip(levels, SERIES, strict=False):
        if isinstance(curve := level.detail.curve, Curve):
            low, high = np.quantile(curve.predicted, [0.01, 0.99])
            order, x = np.argsort(curve.predicted), np.linspace(low, high, 80)
            y = np.interp(x, curve.predicted[order], curve.observed[order])
            panel.plot(100 * x, 100 * y, color=style["color"], linestyle=style["linestyle"])
        keys = level.keys | {"analysis": "calibration_bins"}
        bins = [
            GroupResult[None](group.row, keys=keys | {"bin": i})
            for i, group in enumerate(level.detail.bins(), 1)
        ]
        x, y, lower, upper = (100 * column_of(bins, name) for name in _BINNED)
        panel.vlines(x, lower, upper, color=style["color"], linewidth=0.5)
        panel.plot(x, y, style["marker"], color=style["color"], markersize=3)
        yield from (row.only(("n", "events", *_BINNED)) for row in bins)
    low, top = ends or (0, 1.03 * max(panel.dataLim.x1, panel.dataLim.y1, 0.01))
    foot = 0.12 * (top - low)
    for level, style in zip(levels, SERIES, strict=False):
        counts, edges = np.histogram(100 * level.detail.risk, 30, (low, top))
        if _drawable(level):
            heights = low + foot * (0.85 * counts / max(counts.max(), 1) - 1)
            panel.stairs(
                heights, edges, baseline=low - foot, fill=True, color=style["color"], alpha=0.35, linewidth=0
            )
    panel.plot([low, top], [low, top], **REFERENCE)
    panel.set(xlim=(low, top), ylim=(low - foot, top))
    ticks = [tick for tick in panel.get_xticks() if low <= tick <= top]
    panel.set(xticks=ticks, yticks=ticks)


def follow_up(view: RiskView) -> Iterator[Exhibit]:
    shared = view.results.data.same_subjects
    evaluations = view.evaluations[:: len(view.params.predictions) if shared else 1]
    drawn = _per_panel(evaluations, view.groupings or [view.results.data.pooled])
    steps = {row: _steps(row) for levels in drawn for row in levels if row["n"]}
    tops = [1.05 * max([1, *(own[i][1][-1] for own in steps.values())]) for i in (0, 1)]
    panels = [
        KeyedPanel.of(
            levels,
            view.evaluation_of(levels[0], model=not shared),
            COUNTS_START + len(_COUNTED) * LINE * (len(levels) + 1) + 0.02,
            partial(_draw_follow_up, levels, steps, tops, with_unit("Time", view.params.time_unit)),
            [" (sparse)" if row.flags else "" for row in levels],
        )
        for levels in drawn
    ]
    text = view.about(
        "follow-up",
        f"Incidence and censoring: {view.target}",
        "Upper panels show it over time, and lower panels the chance of having been censored (reverse Kaplan-Meier).",
        "Curves end where follow-up does. At risk: known to be event-free at that time. Events are cumulative.",
        notes=[SPARSE if any(row.flags for row in steps) else None],
        methods=["calibration-risk"],
    )
    return keyed_figures(
        text,
        panels,
        3 if len(panels) > 2 and max(rows[0].number("n") for rows in evaluations) < 10_000 else 2,
    )


def _steps(row: Risk) -> Steps:
    """The curves of incidence and of censoring: their last point in each sliver of time, since more cannot be seen."""
    incidence = Incidence(row.detail.outcomes)
    x = np.append(row.keys["landmark"], incidence.times)
    kept = np.append(np.diff(np.ceil((x - x[0]) / (x[-1] - x[0]) * MOST_STEPS)) > 0, True)
    return [(x[kept], 100 * y[kept]) for y in (incidence.curve, 1 - incidence.uncensored)]


def _draw_follow_up(
    levels: Sequence[Risk], steps: dict[Risk, Steps], tops: list[float], label: str, place: Place
) -> Iterator[AnyResult]:
    times = tidy(np.linspace(levels[0].keys["landmark"], levels[0].keys["horizon"], 5))
    panels = [place.panel(0, 0.8, "", "Risk (%)"), place.panel(0.93, 0.45, label, "Cens. (%)")]
    block = LINE * (len(levels) + 1)
    for k, heading in enumerate(_COUNTED.values()):
        place.text(0.08 - LEFT, COUNTS_START + k * block, heading)
    for i, (level, style) in enumerate(zip(levels, SERIES, strict=False), 1):
        for panel, (x, y) in zip(panels, steps.get(level, []), strict=False):
            panel.step(
                x, y, where="post", **style, linewidth=0.9, markersize=3, markevery=[-1], clip_on=False
            )
        outcomes, keys = level.detail.outcomes, level.keys | {"analysis": "follow_up"}
        for j, time in enumerate(times):
            counts = Outcomes.at(time, outcomes.time, outcomes.event, outcomes.competing).counts()
            yield (row := GroupResult[None](counts | {"time": float(time)}, keys=keys | {"bin": j + 1}))
            for k, name in enumerate(_COUNTED):
                place.text(
                    place.width * j / 4,
                    COUNTS_START + k * block + i * LINE,
                    count(row.number(name)),
                    ha="center",
                )
        for k in range(len(_COUNTED)):
            place.key(COUNTS_START + k * block + i * LINE, style)
    for panel, top, labels in zip(
        panels, tops, ([""] * times.size, [f"{time:.5g}" for time in times]), strict=True
    ):
        panel.set(xlim=times[[0, -1]], ylim=(0, top))
        panel.set_xticks(times, labels)
