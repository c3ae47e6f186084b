"""The chapter's figures, with their captions: visual checks, NPDE, and errors beside the simulations'."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy

from pmxreport.chapters.predictive_check.discrete import CategoryView, EventView, named, time_of
from pmxreport.chapters.predictive_check.results import Curve, Stratum, bin_side, edges_of, side, times_of
from pmxreport.chapters.predictive_check.tables import (
    METRICS_ACROSS,
    CheckView,
    VisualView,
    ordinal,
    with_bins,
    with_ranges,
)
from pmxreport.data.groups import Grouping
from pmxreport.document.numbers import count
from pmxreport.exhibits.drawing import BLUE, GREY, LINE, RED, REFERENCE, Scale, width_of
from pmxreport.exhibits.exhibit import Exhibit, paragraph
from pmxreport.exhibits.panels import (
    FULL_HEIGHT,
    PAD,
    TICKS,
    Key,
    Panel,
    RowPanel,
    Style,
    column_of,
    draw_panels,
    row_figures,
)
from pmxreport.exhibits.scatter import (
    BANDS,
    MOST_POINTS,
    Plot,
    against_columns,
    against_normal,
    scatter_figures,
    scatter_legend,
)
from pmxreport.exhibits.table import POOLED, limits
from pmxreport.exhibits.view import ExhibitText, pages
from pmxreport.faults import Refusal
from pmxreport.glossary import METRIC_LABELS, spelled
from pmxreport.results.errors import FEW_SUBJECTS
from pmxreport.results.groups import AnyResult, levels_of
from pmxreport.stats.values import Floats
from pmxreport.wording import counted, in_sentence, listed, with_unit

ALONE, ABOVE_STRIP = 4.2, 1.9
"""In inches: the height of a panel that has a figure to itself, and of one of several that have strips."""
_MARK: Style = {"linestyle": "none", "markeredgecolor": "black", "markeredgewidth": 0.7, "zorder": 6}
OUTSIDE: Style = _MARK | {"marker": "D", "color": RED, "markersize": 5.5}
_FEW: Style = _MARK | {"marker": "o", "color": "white", "markersize": 4}
_DOTS: Style = {"color": GREY, "markersize": 2.4, "markeredgewidth": 0, "alpha": 0.6, "zorder": 1}
_EDGE: Style = {"marker": "|", "markersize": 9, "color": GREY, "linestyle": "none"}
_LIMIT: Style = {"color": "black", "linewidth": 0.8, "linestyle": ":", "zorder": 4}
_MEDIAN_LINE: Style = {"color": "black", "linewidth": 1.5, "linestyle": "-", "zorder": 5}
_OUTER_LINE: Style = _MEDIAN_LINE | {"linewidth": 1, "linestyle": (0, (4, 2))}
# The two bands differ in grey too.
_MEDIAN_BAND: Style = {"color": RED, "alpha": 0.42, "zorder": 2}
_OUTER_BAND: Style = {"color": BLUE, "alpha": 0.24, "zorder": 2}
_SIMULATED_LINE: Style = {"color": RED, "linewidth": 1, "linestyle": (0, (4, 2)), "zorder": 3}
_BAR: Style = {"linewidth": 7, "solid_capstyle": "butt"}


@dataclass(frozen=True)
class VpcPanel:
    """One panel of a visual predictive check: a group on two axes."""

    stratum: Stratum
    x: Scale
    y: Scale
    title: str = ""


def value_scale(view: VisualView, strata: list[Stratum], log: bool) -> Scale:
    """An axis that holds the lines, and the bands and dots as far as they leave the lines readable."""
    lines = values_of(view, strata, "observed_{}")
    bands = values_of(view, strata, "simulated_{}_lower", "simulated_{}_upper")
    low, high = Scale.around("", lines, bands).ends
    reach = Scale("", (2 * low - high, 2 * high - low))
    if log:
        reach = Scale("", (lines[lines > 0].min() / 30, 10 * high))
    values = np.concatenate([lines, bands, dots_of(view, strata)[1]])
    name = view.observed_name
    if view.visual.keys.correction:
        name = f"Corrected {in_sentence(name)}"
    scale = Scale.around(with_unit(name, view.unit), values[reach.holds(values)], log=log)
    return scale.limited("ylim", view.options.ylim)


def time_scale(view: VisualView, strata: list[Stratum]) -> Scale:
    log = has_log_time(view)
    if log and not (times_of(view.visual.pooled) > 0).any():
        raise Refusal(f"No {view.visual.keys.time} is above 0, so the time axis cannot be logarithmic.")
    return Scale.around(view.time_label, times_of(*strata), log=log).limited("xlim", view.options.xlim)


def has_log_time(view: VisualView) -> bool:
    return view.options.log == "x" or bool(view.visual.keys.log_time)


def has_dots(view: VisualView) -> bool:
    return view.visual.pooled.number("n") <= MOST_POINTS


def dots_of(view: VisualView, strata: Sequence[Stratum]) -> tuple[Floats, Floats]:
    """The times and values of the records that are drawn."""
    if not has_dots(view):
        return np.empty(0), np.empty(0)
    bins = [row.detail for stratum in strata for row in stratum.detail]
    return np.concatenate([each.times for each in bins]), np.concatenate([each.values for each in bins])


def values_of(view: VisualView, strata: list[Stratum], *patterns: str) -> Floats:
    """All the percentiles whose names the patterns give."""
    names = [pattern.format(name) for name in view.visual.names for pattern in patterns]
    values = np.concatenate([column_of(level.detail, name) for level in strata for name in names])
    return values[~np.isnan(values)]


def draw_checks(view: VisualView, checks: Sequence[VpcPanel], highest_share: float) -> Iterator[Figure]:
    """The figures of some panels. These have strips for the share below the limit, if the highest is above 0."""
    limit, strip, height = None, None, FULL_HEIGHT
    if isinstance(view.params.lloq, int | float) and not view.visual.keys.correction:
        limit = float(view.visual.on_scale(np.array(float(view.params.lloq))))
    if highest_share:
        strip, height = Scale("BLQ (%)", (-12 * highest_share, 115 * highest_share)), ABOVE_STRIP
    key = _key(view, checks, limit is not None)
    panels = [
        Panel(partial(_draw_check, view, check, limit), check.x, check.y, check.title, key, strip)
        for check in checks
    ]
    if size := view.options.size:
        figures = draw_panels(panels, None, width=size[0], height=size[1])
    elif len(panels) == 1:
        figures = draw_panels(panels, 1, ALONE)
    else:
        figures = draw_panels(panels, 1 if len(panels) == 2 else 2, height)
    return (figure for figure, _ in figures)


def _draw_check(
    view: VisualView, panel: VpcPanel, limit: float | None, axes: Axes, strip: Axes | None = None
) -> None:
    def place(values: Floats) -> Floats:
        """On a log axis, a line to 0 or less leaves by the foot at a slope that can be seen."""
        return np.maximum(values, panel.y.ends[0] / 1000) if panel.y.log else values

    if has_dots(view):
        axes.plot(*dots_of(view, [panel.stratum]), "o", rasterized=True, **_DOTS)
    for name in view.visual.names:
        _draw_statistic(axes, panel, name, place)
    if limit is not None:
        axes.axhline(limit, **_LIMIT)
    _draw_edges(axes, panel.stratum)
    if strip:
        _draw_statistic(strip, panel, "blq", lambda share: 100 * share)


def _draw_edges(axes: Axes, stratum: Stratum) -> None:
    edges = edges_of(stratum)
    axes.plot(edges, np.ones_like(edges), transform=axes.get_xaxis_transform(), **_EDGE)


def _draw_statistic(axes: Axes, panel: VpcPanel, name: str, place: Callable[[Floats], Floats]) -> None:
    """Draw an observed statistic at each bin's median time, over the band of its simulated range."""
    floor = 0 if panel.x.log else -np.inf
    filled = [row for row in panel.stratum.detail if row["n"] and np.median(row.detail.all_times) > floor]
    if not filled:
        return
    line, band = (_MEDIAN_LINE, _MEDIAN_BAND) if name in ("p50", "share") else (_OUTER_LINE, _OUTER_BAND)
    middles = np.array([np.median(row.detail.all_times) for row in filled])
    keys = ("observed_{}", "simulated_{}_lower", "simulated_{}_upper")
    observed, lower, upper = (place(column_of(filled, key.format(name))) for key in keys)
    axes.fill_between(middles, lower, upper, linewidth=0, **band)
    # The band of a bin that has no neighbour with one would have no width.
    known = np.r_[False, ~np.isnan(lower), False]
    alone = known[1:-1] & ~known[:-2] & ~known[2:]
    if alone.any():
        axes.vlines(middles[alone], lower[alone], upper[alone], linewidth=_BAR["linewidth"], **band)
    axes.plot(middles, observed, **line, marker="o", markersize=3)
    few = np.array([name not in ("p50", "blq") and bool(row.flags) for row in filled])
    beyond = np.array([bool(bin_side(row, name)) for row in filled])
    for chosen, style in (
        (few & ~beyond, _FEW),
        (beyond & ~few, OUTSIDE),
        (beyond & few, OUTSIDE | {"color": "white"}),
    ):
        if chosen.any():
            axes.plot(middles[chosen], observed[chosen], **style)


def _key(view: VisualView, panels: Sequence[VpcPanel], has_limit: bool) -> Key:
    """A pair of entries for the median, a pair for the other percentiles, and the marks that occur."""
    visual, key = view.visual, []
    if 50 in visual.keys.percents:
        key += [("Observed median", _MEDIAN_LINE), ("Simulated median", _MEDIAN_BAND | _BAR)]
    if others := ", ".join(ordinal(percent) for percent in visual.keys.percents if percent != 50):
        key += [(f"Observed {others}", _OUTER_LINE), (f"Simulated {others}", _OUTER_BAND | _BAR)]
    bins = [row for panel in panels for row in panel.stratum.detail]
    names = [*visual.names, "blq"] if visual.has_limit else visual.names
    if any(bin_side(row, name) for row in bins for name in names):
        key.append(("Outside band", OUTSIDE))
    if others and any(row.flags for row in bins):
        key.append((f"Open: <{visual.few_values} values", _FEW))
    if has_limit:
        key.append(("Limit", _LIMIT))
    return key


WIDE_RANGE = 30
"""The ratio of the highest observed percentile to the lowest, from which a logarithmic axis reads better."""


def vpc(view: VisualView) -> Iterator[Exhibit]:
    """The check of all records. The main view has a linear and a log axis where both suit, unless one is chosen."""
    visual, strata = view.visual, [view.visual.pooled]
    if not visual.binned.any():
        yield paragraph(f"No observation{view.suffix} is in a bin.")
        return
    both = _asked_log(view) is None and _suits_log(view, strata, 1)
    both = both and not (visual.keys.name or _highest_share(view, strata))
    time = time_scale(view, strata)
    kinds = [False, True] if both else [_suits_log(view, strata, WIDE_RANGE)]
    panels = [VpcPanel(strata[0], time, value_scale(view, strata, log)) for log in kinds]
    # The numbers of groups that no figure shows go into the results here.
    undrawn = [] if visual.keys.by_subgroup else levels_of(visual.strata, *view.strata)
    yield from _checks(view, strata, panels, undrawn=undrawn)


def vpc_by_subgroup(view: VisualView) -> Iterator[Exhibit]:
    """A check for each group. Groups share their axes, except the time axis of those with bins of their own."""
    if not view.visual.keys.by_subgroup:
        return
    for grouping in view.strata:
        strata, panels = levels_of(view.visual.strata, grouping), []
        values = value_scale(view, strata, _suits_log(view, strata, WIDE_RANGE))
        shared = all(np.array_equal(edges_of(level), view.visual.edges) for level in strata)
        for level in (level for level in strata if level["n"]):
            time = time_scale(view, strata if shared else [level])
            panels.append(VpcPanel(level, time, values, _title(level)))
        yield from _checks(view, strata, panels, grouping)


def _title(level: AnyResult) -> str:
    name, subjects = named(level), counted(level.number("subjects"), "subject")
    if level.number("subjects") < FEW_SUBJECTS:
        return f"{name}, only {subjects}"
    return f"{name}, {subjects}"


def _asked_log(view: VisualView) -> bool | None:
    if view.options.log in (None, "x"):
        return view.visual.keys.log_axis
    return bool(view.options.log)


def _suits_log(view: VisualView, strata: list[Stratum], ratio: float) -> bool:
    observed, asked = values_of(view, strata, "observed_{}"), _asked_log(view)
    if view.visual.logarithms or not (observed > 0).any():
        return False
    if asked is not None:
        return asked
    return bool(0 < ratio * observed.min() < observed.max())


def _highest_share(view: VisualView, strata: list[Stratum]) -> float:
    if not view.visual.has_limit:
        return 0
    names = ("observed_blq", "simulated_blq_upper")
    shares = (np.nanmax(column_of(level.detail, name), initial=0) for level in strata for name in names)
    return float(max(shares, default=0))


def _off_the_axes(view: VisualView, panels: list[VpcPanel]) -> Iterator[str]:
    hidden: dict[str, int] = {}  # by level, since one may have two panels
    for panel in panels:
        times, values = dots_of(view, [panel.stratum])
        shown = panel.x.holds(times) & panel.y.holds(values)
        hidden[panel.stratum.level] = max(hidden.get(panel.stratum.level, 0), int((~shown).sum()))
    if total := sum(hidden.values()):
        yield f"{counted(total, 'dot is', 'dots are')} off the axes."
    if view.options.xlim:
        yield "Only a part of the time axis is shown."
    if has_log_time(view) and any((times_of(panel.stratum) <= 0).any() for panel in panels):
        yield "Times of 0 or less, and bins with such a median, have no place on the log axis."


def _checks(
    view: VisualView,
    strata: list[Stratum],
    panels: list[VpcPanel],
    by: Grouping | None = None,
    undrawn: Sequence[Stratum] = (),
) -> Iterator[Exhibit]:
    """The figures of some panels, of which the first carries the numbers of all."""
    share, empty = _highest_share(view, strata), [level.label for level in strata if not level["n"]]
    dots = "Dots: records. " if has_dots(view) else ""
    caption = [
        f"{dots}Lines: observed percentiles. Bands: middle 95% of simulated ones.",
        view.bin_edges(strata),
    ]
    if share:
        caption.append("BLQ: the share below the limit.")
    caption += _off_the_axes(view, panels)
    if empty:
        caption.append(f"No records: {listed(empty, most=10)}.")
    text = view.about("vpc", strata, by, *caption)
    results = with_bins([*strata, *undrawn])
    for figure in draw_checks(view, panels, share):
        yield text.figure(figure, results)
        results = []


def of_codes(view: CategoryView | EventView, by: Grouping | None = None) -> Iterator[Exhibit]:
    """The check of categories or of events: of all records, or within each level of a variable."""
    if view.options.log:
        raise Refusal("log: the checks of events and categories have linear axes. Remove it.")
    key = [("Observed", _MEDIAN_LINE), ("Simulated range", _MEDIAN_BAND | _BAR)]
    cut = "Only a part of the axes is shown." if view.options.xlim or view.options.ylim else None
    empty = dict.fromkeys(level.label for level in view.levels(by) if not level["subjects"])
    remarks = [cut, f"No records: {listed(empty, most=10)}." if empty else None]
    if isinstance(view, EventView):
        reading = "Band: middle 95% of simulated curves. Under the times: observed subjects at risk."
        text, results = view.about("vpc", by, reading, *remarks), view.results(by)
        panels = list(_curve_panels(view, by, [*key, ("Simulated median", _SIMULATED_LINE)]))
        columns, height = 2, FULL_HEIGHT if by else ALONE
    else:
        reading = "Lines: observed shares. Bands: middle 95% of simulated ones."
        text = view.of_shares("vpc", by, reading, view.bin_edges(view.levels(by)), *remarks)
        panels, results = list(_share_panels(view, by, key)), with_bins(view.levels(by))
        categories = len(view.check.shares)
        columns, height = 2 if categories == 4 else 3, 1.7
        if by:  # so that each level starts a row
            columns, height = next((n for n in (4, 3, 5, 2) if categories % n == 0), 4), 0.95
    if any(
        bin_side(row, name)
        for row in results
        for name in ("share", "survival")
        if row.has(f"observed_{name}")
    ):
        panels = [replace(panel, key=[*panel.key, ("Outside band", OUTSIDE)]) for panel in panels]
    size = view.options.size
    drawn = draw_panels(panels, None, size[1], size[0]) if size else draw_panels(panels, columns, height)
    for figure, _ in drawn:
        yield text.figure(figure, results)
        results = []


def _share_panels(view: CategoryView, by: Grouping | None, key: Key) -> Iterator[Panel]:
    strata = [stratum for stratum in view.levels(by) if stratum["n"]]
    highest = values_of(view, strata, "observed_{}", "simulated_{}_upper").max(initial=0)
    y = Scale.around("Share (%)", np.array([0, 100 * highest])).limited("ylim", view.options.ylim)
    x = time_scale(view, strata)
    for stratum in strata:
        title = f"{_title(stratum)}\n{view.category(stratum)}" if by else view.category(stratum)
        yield Panel(partial(_draw_share, VpcPanel(stratum, x, y)), x, y, title, key)


def _draw_share(panel: VpcPanel, axes: Axes) -> None:
    _draw_statistic(axes, panel, "share", lambda share: 100 * share)
    _draw_edges(axes, panel.stratum)


def _curve_panels(view: EventView, by: Grouping | None, key: Key) -> Iterator[Panel]:
    levels = [level for level in view.levels(by) if level["subjects"]]
    names = "observed_survival", "simulated_survival_lower"
    values = [100 * column_of(level.detail.drawn, name) for level in levels for name in names]
    y = Scale.around("Event-free (%)", np.array([100.0]), *values).limited("ylim", view.options.ylim)
    x = Scale.around(view.time_label, view.check.edges).limited("xlim", view.options.xlim)
    for level in levels:
        yield Panel(partial(_draw_curve, level.detail, x), x, y, _title(level) if by else "", key, foot=LINE)


def _draw_curve(curve: Curve, x: Scale, axes: Axes) -> None:
    names = "observed_survival", "simulated_survival", *limits("simulated_survival")
    time = column_of(curve.drawn, "time")
    observed, median, lower, upper = (100 * column_of(curve.drawn, name) for name in names)
    axes.fill_between(time, lower, upper, step="post", linewidth=0, **_MEDIAN_BAND)
    axes.step(time, median, where="post", **_SIMULATED_LINE)
    axes.step(time, observed, where="post", **_MEDIAN_LINE)
    beyond = [row for row in curve.edges if bin_side(row, "survival")]
    axes.plot(column_of(beyond, "time"), 100 * column_of(beyond, "observed_survival"), **OUTSIDE)

    # The ticks are at the edges, as far as their times and numbers at risk have room.
    figure = axes.get_figure(root=True)
    assert figure
    inches = axes.get_position().width * figure.get_figwidth() / (x.ends[1] - x.ends[0])
    beneath = offset_copy(axes.get_xaxis_transform(), figure, y=-TICKS)
    ticks, taken = {}, -np.inf
    for row in curve.edges:
        at, at_risk = row.number("time"), count(row.number("at_risk"))
        label = time_of(row)
        half = (max(width_of(label), width_of(count(curve.edges[0].number("at_risk")))) + PAD) / 2
        if x.ends[0] <= at <= x.ends[1] and at * inches - half >= taken:
            ticks[at], taken = label, at * inches + half
            axes.text(at, 0, at_risk, transform=beneath, ha="center", va="top", color=GREY, style="italic")
    axes.set_xticks([*ticks], [*ticks.values()])


def npde_plots(view: CheckView) -> Iterator[Exhibit]:
    sample, known = view.check.sample, ~np.isnan(view.check.npde)
    values, rows = view.check.npde[known], view.endpoint.rows[known]
    if not known.any():
        yield paragraph(f"No record has an NPDE{view.suffix}, so their plots are left out.")
        return

    def text(what: str, *reading: str | None) -> ExhibitText:
        caption = view.npde_caption(" ".join(filter(None, reading)))
        title = f"{what.capitalize()} of the NPDE of {view.observed}{view.suffix}"
        made = view.text(f"npde-{what}", title, *caption, notes=[spelled("NPDE")], methods=["npde"])
        return replace(made, variant=what + view.suffix)

    columns = view.options.against or [view.params.time]
    plots = against_columns(view, columns, values, rows, "NPDE", lines=BANDS)
    if not view.options.against:
        reading = "Dashed lines: standard normal."
        yield from text("distribution", reading).figures(
            draw_panels(against_normal(values, "NPDE"), 2, FULL_HEIGHT)
        )
        means, label = sample.simulated.mean(axis=0)[known], with_unit("Simulated mean", view.unit)
        plots.append(
            Plot(means, values, rows, label, "NPDE", lines=BANDS, of_logarithms=view.params.logarithms)
        )
    reading = "Dotted lines: ±2. Negative is over-prediction."
    legend = scatter_legend(values.size, coloured=bool(view.options.color))
    yield from scatter_figures(view, text("trends", reading, legend, view.against_observation), plots, 2)


def expected_errors(view: CheckView) -> Iterator[Exhibit]:
    """The observed errors beside the simulated ones, in the metrics of the first table."""
    metrics = list(pages(view.params.metrics, METRICS_ACROSS)[0])
    reading = (
        f"Points are observed; a diamond is outside its bar, with {FEW_SUBJECTS} subjects or more. Bars hold"
    )
    for prediction in view.params.predictions:
        rows = view.expected_rows(prediction)
        text = view.expected_text("expected-errors-plot", prediction, metrics, reading)
        panels = [_range_panel(rows, name, view.metric_heading(name)) for name in metrics]
        yield from (text.figure(figure, with_ranges(rows)) for figure, _ in row_figures(panels, POOLED))


def _range_panel(rows: Sequence[AnyResult], metric: str, label: str) -> RowPanel:
    values = [
        column_of(rows, metric),
        *(column_of([row.detail for row in rows], end) for end in limits(metric)),
    ]
    if METRIC_LABELS[metric].signed:
        values.append(np.zeros(1))
    return RowPanel(rows, partial(_draw_ranges, metric), Scale.around(label, *values))


def _draw_ranges(metric: str, panel: Axes, y: Floats, rows: Sequence[AnyResult]) -> None:
    observed = column_of(rows, metric)
    marked = np.array([bool(side(row.number(metric), row.detail, metric)) and not row.flags for row in rows])
    lower, upper = (column_of([row.detail for row in rows], end) for end in limits(metric))
    panel.hlines(y, lower, upper, color=BLUE, alpha=0.35, linewidth=8)
    panel.plot(observed[~marked], y[~marked], "o", color="black", markersize=3.5)
    panel.plot(observed[marked], y[marked], **OUTSIDE)
    if METRIC_LABELS[metric].signed:
        panel.axvline(0, **REFERENCE)
