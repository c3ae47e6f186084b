"""The figures of curves: calibration, net benefit, and follow-up."""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import StepPatch

from pmxreport.chapters.calibration.captions import RiskView
from pmxreport.chapters.calibration.keyed_panels import (
    LINE,
    TICKS,
    KeyedPanel,
    Place,
    Style,
    columns_for,
    keyed_figures,
)
from pmxreport.chapters.calibration.overlays import Overlay, of_levels, of_models, overlays
from pmxreport.chapters.calibration.results import Evaluation, Risk, has_many_levels, span_of
from pmxreport.chapters.calibration.score_tables import NET_BENEFIT, TREAT_ALL
from pmxreport.chapters.calibration.times import tidy
from pmxreport.data.groups import Grouping
from pmxreport.document.numbers import count
from pmxreport.exhibits.drawing import GREY, REFERENCE
from pmxreport.exhibits.exhibit import Exhibit, paragraph
from pmxreport.exhibits.row_plot import column_of
from pmxreport.exhibits.table import limits
from pmxreport.faults import Refusal
from pmxreport.results.groups import AnyResult, GroupResult
from pmxreport.stats.calibration_curve import Curve
from pmxreport.stats.discrimination import net_benefit
from pmxreport.stats.incidence import Incidence, Outcomes
from pmxreport.stats.recalibration import too_few
from pmxreport.stats.values import Floats, NotEstimable, number
from pmxreport.wording import listed, sentences, with_unit

_BINNED = ("predicted", "observed", *limits("observed"))
_ALL: Style = {"color": GREY, "linewidth": 0.8, "linestyle": "-"}
COUNTS_START = 1.55  # inches below the top of the upper panel
MOST_STEPS = 300
Steps = list[tuple[Floats, Floats]]
Arrangement = Callable[[RiskView, Sequence[Evaluation], Grouping], list[Overlay]]


def _groupings(view: RiskView, pooled: bool) -> tuple[list[Grouping], str | None]:
    """Those to draw, and a sentence on any with too many levels, which are drawn only where `by` names them."""
    if pooled:
        return [view.results.data.pooled], None
    many = [grouping.name for grouping in view.groupings if has_many_levels(grouping) and not view.options.by]
    names = listed(grouping.heading for grouping in view.groupings if grouping.name in many)
    drawn = [grouping for grouping in view.groupings if grouping.name not in many]
    return drawn, names and f"Not drawn, for their many levels: {names}."


def _by_period(view: RiskView, groupings: Sequence[Grouping], arrange: Arrangement) -> list[Overlay]:
    """Each panel in all the periods, before the next."""
    return [
        replace(overlay, title=", ".join(filter(None, [overlay.title, view.period(overlay.rows[0])])))
        for grouping in groupings
        for periods in zip(*(arrange(view, some, grouping) for some in view.by_period), strict=True)
        for overlay in periods
    ]


def curves(view: RiskView, pooled: bool) -> Iterator[Exhibit]:
    """Those of all subjects, or else those of the subgroups."""
    groupings, left_out = _groupings(view, pooled)
    if not (every := _by_period(view, groupings, overlays)):
        return
    rows = [row for overlay in every for row in overlay.rows]
    drawn = [overlay for overlay in every if any(map(_drawable, overlay.rows))]
    reasons = "; or ".join(
        sorted({fit.reason for row in rows if isinstance(fit := row.detail.curve, NotEstimable)})
    )
    if not drawn:
        yield paragraph(f"No calibration curve is drawn{'' if pooled else ' by subgroup'}: {reasons}.")
        return
    if (ends := view.options.xlim) and not any(
        ((100 * row.detail.risk >= ends[0]) & (100 * row.detail.risk <= ends[1])).any() for row in rows
    ):
        raise Refusal("xlim: no predicted risk lies within these limits. Give them in percent.")
    ends = ends or (0, min(105 * max(map(_highest, filter(_drawable, rows))), 100))
    alone = pooled and not view.several_models  # the bins of several series would hide their curves
    binned = [row for row in rows if row.detail.bins and (alone or not isinstance(row.detail.curve, Curve))]
    text = view.about(
        "curve" if pooled else "subgroup-curves",
        f"Calibration curve{'' if pooled else 's by subgroup'}: {view.target}",
        "Lines are spline fits with pointwise 95% bands, over the histogram of the predictions.",
        "Points are bins of predictions, with 95% intervals." if binned else None,
        "Below the diagonal the model over-predicts.",
        view.unweighted,
        "Both axes show only a part of the range of risks." if view.options.xlim else None,
        grouped=not pooled,
        notes=[
            sentences(
                reasons and f"No curve: {reasons}.",
                "Panels with nothing to draw are left out." if len(drawn) < len(every) else None,
                left_out,
            )
        ],
        methods=["calibration-risk", "calibration-curves"],
    )
    panels = [
        KeyedPanel(
            overlay.title,
            overlay.key,
            partial(_draw_curves, overlay, ends, binned),
            lambda side: _curve_height(side) + TICKS,
        )
        for overlay in drawn
    ]
    yield from keyed_figures(text, panels, _columns(view, panels, pooled), widest=3.3)


def _columns(view: RiskView, panels: Sequence[KeyedPanel], pooled: bool) -> int:
    """The curves of all subjects are larger, if they then fit a page."""
    return min(2 if pooled and len(panels) <= 4 else columns_for(len(panels), len(view.periods)), len(panels))


def _curve_height(width: float) -> float:
    """Three rows of three fit a page."""
    return width if width > 2 else 1.58


def _drawable(row: Risk) -> bool:
    return isinstance(row.detail.curve, Curve) or bool(row.detail.bins)


def _highest(row: Risk) -> float:
    values = [number(each, name) for each in row.detail.bins for name in _BINNED]
    if isinstance(curve := row.detail.curve, Curve):
        values += [curve.predicted[-1], curve.observed.max()]
    return float(np.nanmax([1e-4, *values]))


def _draw_curves(
    overlay: Overlay, ends: Sequence[float], binned: list[Risk], place: Place
) -> Iterator[AnyResult]:
    panel = place.panel(0, _curve_height(place.width), "Predicted risk (%)", "Observed risk (%)")
    low, top = ends
    foot, lacking = 0.12 * (top - low), []
    for name, style, [row] in overlay.series:
        color = style["color"]
        if isinstance(curve := row.detail.curve, Curve):
            x = 100 * curve.predicted
            panel.plot(x, 100 * curve.observed, color=color, linestyle=style["linestyle"], zorder=3)
            panel.fill_between(x, 100 * curve.lower, 100 * curve.upper, color=color, alpha=0.16, linewidth=0)
        else:
            lacking.append(name)
        keys = row.keys | {"analysis": "calibration_bins"}
        bins = [GroupResult[None](each, keys=keys | {"bin": i}) for i, each in enumerate(row.detail.bins, 1)]
        if row in binned:
            x, y, lower, upper = (100 * column_of(bins, name) for name in _BINNED)
            panel.vlines(x, lower, upper, color=color, linewidth=0.5)
            panel.plot(x, y, style["marker"], color=color, markersize=3)
        if _drawable(row):
            counts, edges = np.histogram(100 * row.detail.risk, 30, (low, top))
            heights = low + foot * (0.85 * counts / max(counts.max(), 1) - 1)
            steps = StepPatch(heights, edges, baseline=low - foot, facecolor=color, alpha=0.35, linewidth=0)
            panel.add_artist(steps)  # `stairs` would trace each step, for limits that are set below
        yield from (each.only(("n", "events", *_BINNED)) for each in bins)
        yield replace(row, statistics=row.detail.curve_errors())
    if lacking:
        _remark(panel, f"No curve: {listed(lacking)}".rstrip(": "), place.width)
    panel.plot([low, top], [low, top], **REFERENCE)
    panel.set(xlim=(low, top), ylim=(low - foot, top))
    ticks = [tick for tick in panel.get_xticks() if low <= tick <= top]
    panel.set(xticks=ticks, yticks=ticks)


def _remark(panel: Axes, text: str, width: float) -> None:
    lines = textwrap.fill(text, int(15 * width), max_lines=2, placeholder=" …")
    panel.text(0.03, 0.99, lines, transform=panel.transAxes, va="top", color=GREY)


def decision_curves(view: RiskView, pooled: bool) -> Iterator[Exhibit]:
    groupings, left_out = _groupings(view, pooled)
    every = _by_period(view, groupings, of_models)
    drawn = [
        overlay
        for overlay in every
        if not any(
            too_few(row.detail.outcomes) or isinstance(row["observed"], NotEstimable) for row in overlay.rows
        )
    ]
    if not drawn:
        return
    marked = sorted(set(view.params.thresholds))
    thresholds = np.union1d(np.linspace(0, min(1.2 * marked[-1], (1 + marked[-1]) / 2), 21), marked)
    top = 105 * max(row.number("observed") for overlay in drawn for row in overlay.rows)
    text = view.about(
        "decision-curve" if pooled else "decision-curves",
        f"Decision curve{'' if pooled else 's by subgroup'}: {view.target}",
        NET_BENEFIT,
        "Symbols mark the chosen thresholds.",
        None if view.results.same_subjects else f"{TREAT_ALL} is for the subjects of the first model.",
        view.unweighted,
        grouped=not pooled,
        notes=[
            sentences(
                "Groups that are too sparse are left out." if len(drawn) < len(every) else None, left_out
            )
        ],
        methods=["calibration-benefit"],
    )
    panels = [
        KeyedPanel(
            overlay.title,
            [*overlay.key, (TREAT_ALL, _ALL), ("Treat none", REFERENCE)],
            partial(_draw_benefit, overlay, thresholds, np.searchsorted(thresholds, marked).tolist(), top),
            lambda width: _benefit_height(width) + TICKS,
        )
        for overlay in drawn
    ]
    yield from keyed_figures(replace(text, variant="curves"), panels, _columns(view, panels, pooled))


def _benefit_height(width: float) -> float:
    return min(0.8 * width, 2.6)


def _draw_benefit(
    overlay: Overlay, thresholds: Floats, marked: list[int], top: float, place: Place
) -> list[AnyResult]:
    def benefits(outcomes: Outcomes, risk: Floats) -> Floats:
        found = (net_benefit(outcomes, risk, threshold) for threshold in thresholds)
        return 100 * np.array([np.nan if isinstance(value, NotEstimable) else value for value in found])

    panel = place.panel(0, _benefit_height(place.width), "Threshold (%)", "Net benefit (per 100)")
    for _, style, [row] in overlay.series:
        panel.plot(
            100 * thresholds,
            benefits(row.detail.outcomes, row.detail.risk),
            markevery=marked,
            zorder=3,
            **style,
        )
    first = overlay.rows[0].detail
    panel.plot(100 * thresholds, benefits(first.outcomes, np.ones_like(first.risk)), **_ALL)
    panel.axhline(0, **REFERENCE)
    panel.set(xlim=(0, 100 * thresholds[-1]), ylim=(-0.2 * top, top))
    return []


def follow_up(view: RiskView) -> Iterator[Exhibit]:
    """It is drawn for the first model of each period, unless the models have different subjects."""
    groupings, left_out = _groupings(view, pooled=False)
    shared = view.results.same_subjects
    drawn = [
        replace(
            overlay,
            title=", ".join(
                filter(None, [overlay.title, view.period(rows[0]), "" if shared else view.model(rows[0])])
            ),
        )
        for grouping in groupings or [view.results.data.pooled]
        for some in view.by_period
        for rows in (some[:1] if shared else some)
        for overlay in of_levels(view, [rows], grouping)
    ]
    steps = {row: _steps(row) for overlay in drawn for row in overlay.rows if row["n"]}
    tops = [1.05 * max([1, *(own[i][1][-1] for own in steps.values())]) for i in (0, 1)]
    height = COUNTS_START + LINE * max(len(overlay.series) for overlay in drawn) - 0.04
    label = with_unit("Time", view.params.time_unit)
    panels = [
        KeyedPanel(
            overlay.title,
            overlay.key,
            partial(_draw_follow_up, overlay, steps, tops, label, height),
            lambda _: height,
        )
        for overlay in drawn
    ]
    text = view.about(
        "follow-up",
        f"Incidence and censoring: {view.target}",
        "Lower panels show the chance of having been censored (Cens.). Under the times are the numbers at risk, "
        "in the order of the key.",
        notes=[left_out],
        methods=["calibration-risk"],
    )
    large = max(rows[0].number("n") for rows in view.evaluations) >= 10_000
    return keyed_figures(
        text, panels, min(columns_for(len(panels), len(view.periods)), 3 - large), gap=0.45 + 0.2 * large
    )


def _steps(row: Risk) -> Steps:
    """The curves of incidence and of censoring: their last point in each sliver of time, since more cannot be seen."""
    incidence = (
        row.detail.incidence
        if isinstance(row.detail.incidence, Incidence)
        else Incidence(row.detail.outcomes)
    )
    x = np.append(row.keys["landmark"], incidence.times)
    kept = np.append(np.diff(np.ceil((x - x[0]) / (x[-1] - x[0]) * MOST_STEPS)) > 0, True)
    return [(x[kept], 100 * y[kept]) for y in (incidence.curve, 1 - incidence.uncensored)]


def _draw_follow_up(
    overlay: Overlay, steps: dict[Risk, Steps], tops: list[float], label: str, height: float, place: Place
) -> Iterator[AnyResult]:
    times = tidy(np.linspace(*span_of(overlay.rows[0]), 5))
    panels = [place.panel(0, 0.72, "", "Risk (%)"), place.panel(0.83, 0.44, "", "Cens. (%)")]
    every = 1 if place.width > 2 else 2
    if place.last:
        place.text(place.width / 2, height + 0.06, label, ha="center")
    for i, (_, style, [level]) in enumerate(overlay.series):
        for panel, (x, y) in zip(panels, steps.get(level, []), strict=False):
            panel.step(
                x, y, where="post", **style, linewidth=0.9, markersize=3, markevery=[-1], clip_on=False
            )
        outcomes, keys = level.detail.outcomes, level.keys | {"analysis": "follow_up"}
        for j, time in enumerate(times):
            counts = Outcomes.at(time, outcomes.time, outcomes.event, outcomes.competing).counts()
            yield (row := GroupResult[None](counts | {"time": float(time)}, keys=keys | {"bin": j + 1}))
            if j % every == 0:
                at_risk = count(row.number("at_risk"))
                place.text(
                    place.width * j / 4, COUNTS_START + i * LINE, at_risk, ha="center", color=style["color"]
                )
    for panel, top, labels in zip(
        panels, tops, ([""] * times.size, [f"{time:.4g}" for time in times]), strict=True
    ):
        panel.set(xlim=times[[0, -1]], ylim=(0, top))
        panel.set_xticks(times[::every], labels[::every])
