"""The chapter's figures: differences by group and over time, calibration curves, net benefit, and follow-up."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import offset_copy

from pmxreport.chapters.calibration.captions import EVERYONE, SIGN, RiskView, group_name
from pmxreport.chapters.calibration.follow_up import tidy
from pmxreport.chapters.calibration.results import (
    SPARSE,
    Evaluation,
    Risk,
    has_many_levels,
    span_of,
    window_of,
)
from pmxreport.chapters.calibration.tables import NET_BENEFIT, TREAT_ALL, across
from pmxreport.data.groups import Grouping
from pmxreport.document.layout import TEXT_WIDTH
from pmxreport.document.numbers import count
from pmxreport.exhibits.drawing import GREY, LINE, REFERENCE, SERIES, Limits, Scale, width_of, wrapped
from pmxreport.exhibits.exhibit import Exhibit, paragraph
from pmxreport.exhibits.panels import (
    SQUARE,
    TICKS,
    Key,
    Panel,
    RowPanel,
    Style,
    both_ways,
    column_of,
    draw_panels,
    row_figures,
)
from pmxreport.exhibits.table import limits
from pmxreport.exhibits.view import ExhibitText, pages
from pmxreport.faults import Refusal
from pmxreport.results.groups import AnyResult, GroupResult, levels_of
from pmxreport.stats.discrimination import net_benefit
from pmxreport.stats.incidence import Incidence, Outcomes
from pmxreport.stats.recalibration import Curve, too_few
from pmxreport.stats.values import Floats, Mask, NotEstimable, estimate_names, number
from pmxreport.wording import listed, number_text, sentences, with_unit

_PLAIN, _WEIGHTED = "difference", "difference_weighted"
_SCORES = {"auc": "AUC", "brier": "Brier score"}
_BARS = "Bars: 95% CI."
STEP = 0.08
"""Between the series on one row of a forest plot, in inches."""
_BINNED = ("predicted", "observed", *limits("observed"))
_ALL: Style = {"color": GREY, "linewidth": 0.8, "linestyle": "-"}
MOST_STEPS = 300
Steps = list[tuple[Floats, Floats]]


@dataclass(frozen=True)
class Overlay:
    """The series of one panel. Each has a name, a style, and a result for each period."""

    title: str
    series: list[tuple[str, Style, list[Risk]]]

    @property
    def key(self) -> Key:
        return [(name, style) for name, style, _ in self.series if name]

    @property
    def rows(self) -> list[Risk]:
        return [row for *_, rows in self.series for row in rows]

    def titled(self, *parts: str) -> "Overlay":
        """The same, with further parts in its title."""
        return Overlay(", ".join(filter(None, [self.title, *parts])), self.series)


def mark_times(axes: Axes, times: Floats) -> None:
    """Put the x axis's ticks at some times, labelled to four digits."""
    axes.set_xticks(times, [number_text(float(f"{time:.4g}")) for time in times])


def series_style(number: int) -> Style:
    """The style of a series. Past the last colour, the colours come again with other markers and lines."""
    turn, place = divmod(number, len(SERIES))
    return SERIES[(place + turn) % len(SERIES)] | {"color": SERIES[place]["color"]}


def overlays(
    view: RiskView, evaluations: Sequence[Evaluation], grouping: Grouping, of_models: bool
) -> Iterator[Overlay]:
    """A panel of the models for each level, or else panels of the levels of one model."""
    levels = [list(rows) for rows in zip(*(levels_of(rows, grouping) for rows in evaluations), strict=True)]
    if of_models:
        for rows in levels:
            own = {model: [row for row in rows if view.model(row) == model] for model in view.models}
            series = [(model, series_style(i), own[model]) for i, model in enumerate(own) if own[model]]
            yield Overlay(group_name(rows[0]), series)
    elif grouping is view.results.data.pooled:
        yield Overlay(EVERYONE, [("", series_style(0), levels[0])])
    else:
        for some in pages(levels, len(SERIES)):
            yield Overlay(
                grouping.heading, [(rows[0].label, series_style(i), rows) for i, rows in enumerate(some)]
            )


@dataclass(frozen=True)
class _Series:
    """One kind of difference, or one score, of one model, for some groups or some periods."""

    rows: Sequence[Risk]
    statistic: str
    style: Style

    @cached_property
    def results(self) -> list[Risk]:
        rows = self.rows
        if self.statistic == _WEIGHTED:
            rows = [row.with_statistics(row.detail.weighted_row) for row in rows]
        elif self.statistic in _SCORES:
            rows = [row.with_statistics(row.detail.scores()) for row in rows]
        return [row.only(estimate_names(self.statistic)) for row in rows]

    @cached_property
    def points(self) -> Floats:
        """The estimates, their lower limits and their upper limits. Differences are in points."""
        found = np.array(
            [column_of(self.results, name) for name in (self.statistic, *limits(self.statistic))]
        )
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
    kinds: list[tuple[str, str, str, Style]] = []
    for i, model in enumerate(view.models):
        style = series_style(i) | {"linestyle": "-", "linewidth": 1}
        if view.results.informative:
            kinds.append((f"{model}, unweighted", model, _PLAIN, style | {"color": "#8c8c8c"}))
            kinds.append((f"{model}, weighted", model, _WEIGHTED, style))
        else:
            kinds.append((model, model, _PLAIN, style))
    periods, hidden = [], []
    for evaluations in view.by_period:
        series = [
            _Series(rows, statistic, style)
            for _, model, statistic, style in kinds
            for rows in evaluations
            if view.model(rows[0]) == model
        ]
        if view.shows(evaluations[0][0]):
            periods.append(series)
        else:
            hidden += [row for each in series for row in each.results]
    ends, notes = _axis([each for series in periods for each in series], view.options.xlim)
    title = f"Observed minus predicted {view.target}"
    shading = view.params.limits and f"Shading: the stated limits, {view.params.limits}."
    text = view.about(
        "forest", title, SIGN, _BARS, view.wald, shading, view.weighted, notes=notes, methods=view.methods
    )
    key = [(name, style) for name, *_, style in kinds] if len(kinds) > 1 else []
    label = f"Difference (points)\n{both_ways('Over', 'Under')}"
    if len(periods) == 1:
        label = f"Observed − predicted (percentage points)\n{both_ways('Over-predicted', 'Under-predicted')}"
    for some in pages(periods, across(len(periods))):
        panels = []
        for series in some:
            draw, rows = partial(_draw_forest, series, ends, view.params.limits), series[0].rows
            panels.append(RowPanel(rows, draw, Scale(label, ends), view.period(rows[0])))
        for figure, drawn in row_figures(panels, EVERYONE, max(0.21, STEP * (len(kinds) + 1)), key):
            shown = {(row.subgroup, row.level) for row in drawn}
            results = (row for series in some for each in series for row in each.results)
            yield text.figure(figure, [row for row in results if (row.subgroup, row.level) in shown] + hidden)
            hidden = []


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
        each = replace(whole, rows=whole.rows[start : start + y.size])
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
    axis, runs = _runs(view)
    found = [
        overlay.titled(run)
        for grouping in (view.results.data.pooled, *view.groupings)
        for run, evaluations in runs.items()
        for overlay in overlays(view, evaluations, grouping, view.several_models)
    ]
    difference = view.supported(_PLAIN)
    ends, notes = _axis(
        [each for overlay in found for each in _series(overlay, difference)], view.options.ylim
    )
    panels = []
    for overlay in found:
        scales = {difference: Scale("Difference (points)", ends)}
        for score in _SCORES if overlay.rows[0].pooled else ():
            points = np.hstack([each.points for each in _series(overlay, score)])
            if np.isfinite(points).any():
                scales[score] = Scale.around(_SCORES[score], points)
        panels += [_trend_panel(view, overlay, statistic, axis, y) for statistic, y in scales.items()]
    periods = f"Periods: {listed(view.span(*period) for period in view.periods)}."
    if view.thinned:
        most = view.params.most_periods_shown
        periods = f"Lines join all {len(view.periods)} periods; at most {most} on each have a symbol."
    text = view.about(
        "landmarks",
        f"Performance across {axis}s: {view.target}",
        periods,
        SIGN,
        _BARS,
        view.wald,
        view.weighted and f"Only the differences are weighted. {view.weighted}",
        "Points share subjects.",
        by_period=False,
        notes=notes,
        methods=[*view.methods, "calibration-scores"],
    )
    yield from text.figures(draw_panels(panels, 3, 1.4))


def _series(overlay: Overlay, statistic: str) -> list[_Series]:
    return [_Series(rows, statistic, style) for _, style, rows in overlay.series]


def _runs(view: RiskView) -> tuple[str, dict[str, list[Evaluation]]]:
    """What is on the time axis, and the evaluations of each panel by what they share: the way with the fewest panels."""
    periods = [span_of(rows[0]) for rows in view.evaluations]
    ways = [
        ("landmark", [f"window {view.when(window_of(rows[0]))}" for rows in view.evaluations]),
        ("landmark", [f"horizon {view.when(horizon)}" for _, horizon in periods]),
        ("horizon", [f"landmark {view.when(landmark)}" for landmark, _ in periods]),
    ]
    if len({landmark for landmark, _ in periods}) == len(view.periods):
        return "landmark", {"": view.evaluations}
    axis, names = min(ways, key=lambda way: len(set(way[1])))
    if len(set(names)) == 1:
        return axis, {"": view.evaluations}
    runs: dict[str, list[Evaluation]] = {}
    for rows, name in zip(view.evaluations, names, strict=True):
        runs.setdefault(name, []).append(rows)
    return axis, runs


def _trend_panel(view: RiskView, overlay: Overlay, statistic: str, axis: str, y: Scale) -> Panel:
    """A panel of a statistic against the `axis`, which is the landmark or the horizon."""
    series = _series(overlay, statistic)
    times = np.unique([row.keys[axis] for row in overlay.rows])
    length = float(np.ptp(times)) or 1.0
    # Series stand side by side, and never as far off as the next symbol.
    shift = length * min(0.04, 0.8 / (view.spread(times.size).size * len(series)))

    def draw(axes: Axes) -> None:
        for i, each in enumerate(series):
            x = np.array([row.keys[axis] for row in each.rows]) + (i - (len(series) - 1) / 2) * shift
            color, dashes = each.style["color"], each.style["linestyle"]
            axes.plot(x, each.points[0], color=color, linestyle=dashes, linewidth=0.8)
            marked = view.spread(x.size)
            replace(each, rows=[each.rows[at] for at in marked]).draw(axes, x[marked], y.ends, upright=True)
        if statistic not in _SCORES:
            axes.axhline(0, **REFERENCE)
        if times.size <= 5:
            mark_times(axes, times)

    ends = times.min() - 0.15 * length, times.max() + 0.15 * length
    x = Scale(with_unit(axis.capitalize(), view.params.time_unit), ends)
    results = [row for each in series for row in each.results]
    return Panel(draw, x, y, overlay.title, overlay.key, results=results)


def _groupings(view: RiskView, pooled: bool) -> tuple[list[Grouping], str | None]:
    """The variables to draw, and a sentence on any with too many levels, which are drawn only where `by` names them."""
    if pooled:
        return [view.results.data.pooled], None
    many = listed(each.heading for each in view.groupings if has_many_levels(each))
    if view.options.by or not many:
        return view.groupings, None
    drawn = [each for each in view.groupings if not has_many_levels(each)]
    return drawn, f"Not drawn, for their many levels: {many}."


def _by_period(view: RiskView, groupings: Sequence[Grouping], of_models: bool) -> list[Overlay]:
    """The panels in order: each in all the periods, before the next."""
    return [
        overlay.titled(view.period(overlay.rows[0]))
        for grouping in groupings
        for periods in zip(
            *(overlays(view, some, grouping, of_models) for some in view.by_period), strict=True
        )
        for overlay in periods
    ]


def curves(view: RiskView, pooled: bool) -> Iterator[Exhibit]:
    """The calibration curves of all subjects, or else of the subgroups."""
    groupings, left_out = _groupings(view, pooled)
    if not (every := _by_period(view, groupings, view.several_models)):
        return
    rows = [row for overlay in every for row in overlay.rows]
    fits = {row: view.curve(row) for row in rows}
    drawable = {row: fit for row, fit in fits.items() if isinstance(fit, Curve) or row.detail.bins}
    drawn = [overlay for overlay in every if drawable.keys() & overlay.rows]
    reasons = "; or ".join(sorted({fit.reason for fit in fits.values() if isinstance(fit, NotEstimable)}))
    stem, title = "curve", "Calibration curve"
    if not pooled:
        stem, title = "subgroup-curves", "Calibration curves by subgroup"
    if not drawn:
        yield paragraph(f"{title}: none is drawn ({reasons}).")
        return
    if (ends := view.options.xlim) and not any(
        ((100 * row.detail.predicted >= ends[0]) & (100 * row.detail.predicted <= ends[1])).any()
        for row in rows
    ):
        raise Refusal("xlim: no predicted risk lies within these limits. Give them in percent.")
    ends = ends or (0, min(105 * max(map(_highest, drawable, drawable.values())), 100))
    alone = pooled and not view.several_models  # the bins of several series would hide their curves
    binned = [row for row in rows if row.detail.bins and (alone or not isinstance(fits[row], Curve))]
    caption = []
    if any(isinstance(fit, Curve) for fit in fits.values()):
        caption += ["Lines: logistic splines, pointwise 95% CI.", view.certain]
    if binned:
        caption.append("Points: bins, 95% CI.")
    caption += ["Diagonal: perfect calibration. Histograms: predictions.", view.unweighted]
    if view.options.xlim:
        caption.append("Both axes show only a part of the range of risks.")
    note = f"No curve: {reasons}." if reasons else None
    if len(drawn) < len(every):
        note = sentences(note, "Panels with nothing to draw are left out.")
    text = view.about(
        stem,
        f"{title}: {view.target}",
        *caption,
        grouped=not pooled,
        notes=[sentences(note, left_out)],
        methods=["calibration-curves"],
    )
    low, high = ends
    x = Scale("Predicted risk (%)", (low, high))
    y = Scale("Observed risk (%)", (low - 0.12 * (high - low), high))  # with room for the histograms
    draw = partial(_draw_curves, drawable, binned)
    panels = [
        Panel(partial(draw, each), x, y, each.title, each.key, results=_curve_results(each)) for each in drawn
    ]
    heights = 3.3, SQUARE, 1.55  # three rows of three fit a page
    yield from _figures(view, text, drawn, panels, heights, pooled, width=3.3)


def _figures(
    view: RiskView,
    text: ExhibitText,
    drawn: Sequence[Overlay],
    panels: Sequence[Panel],
    heights: Sequence[float],
    pooled: bool,
    width: float = TEXT_WIDTH,
) -> Iterator[Exhibit]:
    """The panels of the periods that are shown, with `heights` for rows of one, two and three.

    A row holds a variable's periods where they fit. Four panels of all subjects stand in a square.
    """
    pairs = list(zip(drawn, panels, strict=True))
    shown = [panel for overlay, panel in pairs if view.shows(overlay.rows[0])] or panels[:1]
    hidden = [row for overlay, panel in pairs if not view.shows(overlay.rows[0]) for row in panel.results]
    columns = across(len(view.periods) if len(view.periods) in (2, 3) else len(shown))
    columns = min(2 if pooled and len(shown) == 4 else columns, len(shown))
    for figure, results in draw_panels(shown, columns, heights[columns - 1], width):
        yield text.figure(figure, results + hidden)
        hidden = []


def _highest(row: Risk, curve: Curve | NotEstimable) -> float:
    values = [number(each, name) for each in row.detail.bins for name in _BINNED]
    if isinstance(curve, Curve):
        values += [curve.predicted[-1], curve.observed.max()]
    return float(np.nanmax([1e-4, *values]))


def _bins(row: Risk) -> list[AnyResult]:
    keys = row.keys | {"analysis": "calibration_bins"}
    return [GroupResult(each, keys=keys | {"bin": i}) for i, each in enumerate(row.detail.bins, 1)]


def _curve_results(overlay: Overlay) -> list[AnyResult]:
    results = []
    for row in overlay.rows:
        results += [each.only(("n", "events", *_BINNED)) for each in _bins(row)]
        results.append(replace(row, statistics=row.detail.recalibration.errors))
    return results


def _draw_curves(
    drawable: dict[Risk, Curve | NotEstimable], binned: list[Risk], overlay: Overlay, axes: Axes
) -> None:
    (low, top), floor, lacking = axes.get_xlim(), axes.get_ylim()[0], []
    for name, style, [row] in overlay.series:
        color = style["color"]
        if isinstance(curve := drawable.get(row), Curve):
            x = 100 * curve.predicted
            axes.plot(x, 100 * curve.observed, color=color, linestyle=style["linestyle"], zorder=3)
            axes.fill_between(x, 100 * curve.lower, 100 * curve.upper, color=color, alpha=0.16, linewidth=0)
        else:
            lacking.append(name)
        if row in binned:
            x, y, lower, upper = (100 * column_of(_bins(row), name) for name in _BINNED)
            axes.vlines(x, lower, upper, color=color, linewidth=0.5)
            axes.plot(x, y, style["marker"], color=color, markersize=3)
        if row in drawable:
            counts, edges = np.histogram(100 * row.detail.predicted, 30, (low, top))
            heights = floor + 0.85 * (low - floor) * counts / max(counts.max(), 1)
            axes.stairs(heights, edges, baseline=floor, fill=True, color=color, alpha=0.35, linewidth=0)
    if lacking:
        remark = wrapped(f"No curve: {listed(lacking)}".rstrip(": "), 0.95 * _width(axes))
        axes.text(0.03, 0.99, remark, transform=axes.transAxes, va="top", color=GREY)
    axes.plot([low, top], [low, top], **REFERENCE)
    axes.set_yticks(axes.get_xticks())


def _width(axes: Axes) -> float:
    """The width of some axes, in inches."""
    return axes.bbox.width / axes.figure.dpi


def decision_curves(view: RiskView, pooled: bool) -> Iterator[Exhibit]:
    groupings, left_out = _groupings(view, pooled)
    every = _by_period(view, groupings, of_models=True)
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
    stem, title = "decision-curve", "Decision curve"
    if not pooled:
        stem, title = "decision-curves", "Decision curves by subgroup"
    caption = [NET_BENEFIT, "Symbols: the chosen thresholds."]
    if not view.results.same_subjects:
        caption.append(f"{TREAT_ALL} is for the subjects of the first model.")
    if len(drawn) < len(every):
        left_out = sentences("Groups that are too sparse are left out.", left_out)
    text = view.about(
        stem,
        f"{title}: {view.target}",
        *caption,
        view.unweighted,
        grouped=not pooled,
        notes=[left_out],
        methods=["calibration-benefit"],
    )
    x = Scale("Threshold (%)", (0, 100 * thresholds[-1]))
    y = Scale("Net benefit (per 100)", (-0.2 * top, top))
    draw = partial(_draw_benefit, thresholds, np.searchsorted(thresholds, marked).tolist())
    policies = [(TREAT_ALL, _ALL), ("Treat none", REFERENCE)]
    panels = [
        Panel(partial(draw, overlay), x, y, overlay.title, [*overlay.key, *policies]) for overlay in drawn
    ]
    yield from _figures(view, replace(text, variant="curves"), drawn, panels, (2.6, 2.2, 1.4), pooled)


def _draw_benefit(thresholds: Floats, marked: list[int], overlay: Overlay, axes: Axes) -> None:
    def benefits(outcomes: Outcomes, risk: Floats) -> Floats:
        found = (net_benefit(outcomes, risk, threshold) for threshold in thresholds)
        return 100 * np.array([np.nan if isinstance(value, NotEstimable) else value for value in found])

    for _, style, [row] in overlay.series:
        model = benefits(row.detail.outcomes, row.detail.predicted)
        axes.plot(100 * thresholds, model, markevery=marked, zorder=3, **style)
    first = overlay.rows[0].detail
    axes.plot(100 * thresholds, benefits(first.outcomes, np.ones_like(first.predicted)), **_ALL)
    axes.axhline(0, **REFERENCE)


def follow_up(view: RiskView) -> Iterator[Exhibit]:
    """Incidence and censoring, in the subjects of each period's first model, or of each model if those differ."""
    groupings, left_out = _groupings(view, pooled=False)
    evaluations = view.evaluations
    if view.results.same_subjects:
        evaluations = [some[0] for some in view.by_period]
    drawn = []
    for grouping, rows in product(groupings or [view.results.data.pooled], evaluations):
        parts = [view.period(rows[0])]
        if not view.results.same_subjects:
            parts.append(view.model(rows[0]))
        drawn += [overlay.titled(*parts) for overlay in overlays(view, [rows], grouping, of_models=False)]
    steps = {row: _steps(row) for overlay in drawn for row in overlay.rows if row["n"]}
    counts = {row: _counts(row) for overlay in drawn for row in overlay.rows}
    tops = [1.05 * max([1, *(both[i][1][-1] for both in steps.values())]) for i in (0, 1)]
    risk, censored, title, caption = Scale("Risk (%)", (0, tops[0])), None, "Incidence", None
    if view.results.censored:
        censored, title = Scale("Cens. (%)", (0, tops[1])), "Incidence and censoring"
        caption = "Cens., chance of censoring."
    panels = [
        Panel(
            partial(_draw_follow_up, overlay, steps, counts),
            Scale(with_unit("Time", view.params.time_unit), span_of(overlay.rows[0])),
            risk,
            overlay.title,
            overlay.key,
            strip=censored,
            foot=LINE * len(overlay.series),
            results=[result for row in overlay.rows for result in counts[row]],
        )
        for overlay in drawn
    ]
    text = view.about(
        "follow-up",
        f"{title}: {view.target}",
        caption,
        "Numbers: at risk, in the key's order.",
        notes=[left_out],
    )
    yield from _figures(view, text, drawn, panels, (0.7, 0.7, 0.7), pooled=False)


def _steps(row: Risk) -> Steps:
    """The curves of incidence and of censoring: their last point in each sliver of time, since more cannot be seen."""
    incidence = row.detail.incidence
    if not isinstance(incidence, Incidence):
        incidence = Incidence(row.detail.outcomes)
    x = np.append(row.keys["landmark"], incidence.times)
    kept = np.append(np.diff(np.ceil((x - x[0]) / (x[-1] - x[0]) * MOST_STEPS)) > 0, True)
    return [(x[kept], 100 * y[kept]) for y in (incidence.curve, 1 - incidence.uncensored)]


def _times(row: Risk) -> Floats:
    """Five times at even steps from the landmark to the horizon."""
    return tidy(np.linspace(*span_of(row), 5))


def _counts(row: Risk) -> list[AnyResult]:
    outcomes, keys, results = row.detail.outcomes, row.keys | {"analysis": "follow_up"}, []
    for i, time in enumerate(_times(row), 1):
        counts = Outcomes.at(time, outcomes.time, outcomes.event, outcomes.competing).counts()
        results.append(GroupResult[None](counts | {"time": float(time)}, keys=keys | {"bin": i}))
    return results


def _draw_follow_up(
    overlay: Overlay, steps: dict[Risk, Steps], at_risk: dict[Risk, list[AnyResult]], *both: Axes
) -> None:
    lower = both[-1]
    widest = width_of(count(max(row.number("n") for row in overlay.rows)))
    sides = {0: "left", 2: "center", 4: "right"}
    if _width(lower) > max(2, 7 * widest):
        sides |= {1: "center", 3: "center"}
    times = _times(overlay.rows[0])[sorted(sides)]
    for axes in both:
        mark_times(axes, times)
    for line, (_, style, [row]) in enumerate(overlay.series):
        for axes, (x, y) in zip(both, steps.get(row, []), strict=False):
            axes.step(x, y, where="post", **style, linewidth=0.9, markersize=3, markevery=[-1], clip_on=False)
        place = offset_copy(lower.transAxes, lower.get_figure(root=True), y=-TICKS - line * LINE)
        for i, side in sides.items():
            text = count(at_risk[row][i].number("at_risk"))
            lower.text(i / 4, 0, text, transform=place, ha=side, va="top", color=style["color"])
