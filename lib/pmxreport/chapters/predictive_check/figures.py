"""The chapter's figures, with their captions: visual checks, NPDE, and errors beside the simulations'."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import offset_copy

from pmxreport.chapters.predictive_check.results import (
    OBSERVED_AND_RANGE,
    Stratum,
    edges_of,
    outside,
    times_of,
)
from pmxreport.chapters.predictive_check.tables import METRICS_ACROSS, with_bins, with_ranges
from pmxreport.chapters.predictive_check.views import (
    AnyView,
    CategoryView,
    CheckView,
    EventView,
    VisualView,
    named,
    ordinal,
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
    SMALL,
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
_FEW_OUTSIDE: Style = OUTSIDE | {"color": "white"}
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
WIDE_RANGE = 30
"""The ratio of the highest observed percentile to the lowest, from which a logarithmic axis reads better."""
_OBSERVED_AND_SIMULATED = [("Observed", _MEDIAN_LINE), ("Simulated range", _MEDIAN_BAND | _BAR)]


def vpc(view: AnyView, by: Grouping | None = None) -> Iterator[Exhibit]:
    """The check of all records, or within each level of a variable."""
    strata = [level for level in view.levels(by) if level["subjects"]]
    if view.params.discrete and view.options.log:
        raise Refusal("log: the checks of events and categories have linear axes. Remove it.")
    if not strata:
        yield paragraph(f"No observation{view.suffix} is in a bin.")
    elif isinstance(view, EventView):
        yield from _curves(view, by, strata)
    elif isinstance(view, CategoryView):
        yield from _shares(view, by, strata)
    else:
        yield from _percentiles(view, by, strata)


def vpc_by_subgroup(view: AnyView) -> Iterator[Exhibit]:
    if isinstance(view, EventView) or (view.visual.keys.by_subgroup and view.visual.binned.any()):
        for by in view.strata:
            yield from vpc(view, by)


def _figures(
    view: AnyView, by: Grouping | None, caption: list[str], panels: list[Panel], columns: int, height: float
) -> Iterator[Exhibit]:
    """The figures of a check's panels, of which the first carries the numbers of all."""
    strata = view.levels(by)
    if view.options.xlim or view.options.ylim:
        caption.append("Only a part of the axes is shown.")
    if empty := dict.fromkeys(level.label for level in strata if not level["subjects"]):
        caption.append(f"No records: {listed(empty, most=10)}.")
    text, results = view.about("vpc", by, *caption), with_bins(strata)
    if isinstance(view, VisualView) and not view.visual.keys.by_subgroup:  # whose groups no figure shows
        results += with_bins(levels_of(view.visual.strata, *view.strata))
    size = view.options.size
    drawn = draw_panels(panels, None, size[1], size[0]) if size else draw_panels(panels, columns, height)
    for figure, _ in drawn:
        yield text.figure(figure, results)
        results = []


def _title(level: AnyResult) -> str:
    if level.pooled:
        return ""
    name, subjects = named(level), counted(level.number("subjects"), "subject")
    if level.number("subjects") < FEW_SUBJECTS:
        return f"{name}, only {subjects}"
    return f"{name}, {subjects}"


def _outside_key(strata: list[Stratum], *names: str) -> Key:
    missed = any(outside(level.detail, name).any() for level in strata for name in names)
    return [("Outside band", OUTSIDE)] if missed else []


def _values(strata: list[Stratum], names: Sequence[str], *patterns: str) -> Floats:
    """The numbers of all bins, for each of some statistics in each of some patterns."""
    keys = [pattern.format(name) for name in names for pattern in patterns]
    values = np.concatenate([column_of(level.detail, key) for level in strata for key in keys])
    return values[~np.isnan(values)]


def _percentiles(view: VisualView, by: Grouping | None, strata: list[Stratum]) -> Iterator[Exhibit]:
    """Groups share their axes, except the time axis of those with bins of their own."""
    visual, limit, strip = view.visual, None, None
    caption = ["Dots: records."] if _has_dots(view) else []
    caption += [
        "Lines: observed percentiles. Bands: middle 95% of simulated ones.",
        view.bin_edges(view.levels(by)),
    ]
    if highest := _values(strata, ["blq"], *OBSERVED_AND_RANGE).max(initial=0):
        strip = Scale("BLQ (%)", (-12 * highest, 115 * highest))
        caption.append("BLQ: the share below the limit.")
    if isinstance(view.params.lloq, int | float) and not visual.keys.divisor:
        limit = float(visual.on_scale(np.array(float(view.params.lloq))))
    scales = [
        _value_scale(view, strata, log) for log in _logs(view, strata, not (by or strip or visual.keys.name))
    ]
    key, panels, hidden = _key(view, strata, limit), [], 0
    for level, x in zip(strata, _time_scales(view, strata), strict=True):
        times, values = _dots(view, [level])
        hidden += max(int(np.sum(~(x.holds(times) & y.holds(values)))) for y in scales)
        for y in scales:
            panels.append(
                Panel(partial(_draw_percentiles, view, level, limit), x, y, _title(level), key, strip)
            )
    if hidden:
        caption.append(f"{counted(hidden, 'dot is', 'dots are')} off the axes.")
    if panels[0].x.log and (times_of(*strata) <= 0).any():
        caption.append("Times of 0 or less, and bins with such a median, have no place on the log axis.")
    height = ABOVE_STRIP if strip else FULL_HEIGHT
    return _figures(view, by, caption, panels, 2 if panels[2:] else 1, height if panels[1:] else ALONE)


def _logs(view: VisualView, strata: list[Stratum], room_for_both: bool) -> list[bool]:
    """Whether the value axis is logarithmic, for each panel of a group."""
    observed, asked = _values(strata, view.names, "observed_{}"), view.visual.keys.log_axis
    if view.options.log not in (None, "x"):
        asked = bool(view.options.log)
    if view.visual.logarithms or not (observed > 0).any():
        return [False]
    if asked is not None:
        return [asked]
    if room_for_both and 0 < observed.min() < observed.max():
        return [False, True]
    return [bool(0 < WIDE_RANGE * observed.min() < observed.max())]


def _value_scale(view: VisualView, strata: list[Stratum], log: bool) -> Scale:
    """An axis that holds the lines, and the bands and dots as far as they leave the lines readable."""
    lines = _values(strata, view.names, "observed_{}")
    drawn = _values(strata, view.names, *OBSERVED_AND_RANGE)
    low, high = Scale.around("", drawn).ends
    reach = Scale("", (2 * low - high, 2 * high - low))
    if log:
        reach = Scale("", (lines[lines > 0].min() / 30, 10 * high))
    values, name = np.concatenate([drawn, _dots(view, strata)[1]]), view.observed_name
    if view.visual.keys.correction:
        name = f"Corrected {in_sentence(name)}"
    scale = Scale.around(with_unit(name, view.unit), values[reach.holds(values)], log=log)
    return scale.limited("ylim", view.options.ylim)


def _time_scales(view: VisualView, strata: list[Stratum]) -> Iterator[Scale]:
    """That of each level."""
    log = view.options.log == "x" or bool(view.visual.keys.log_time)
    if log and not (times_of(view.visual.pooled) > 0).any():
        raise Refusal(f"No {view.visual.keys.time} is above 0, so the time axis cannot be logarithmic.")
    shared, times = view.share_bins(strata), times_of(*strata)
    for level in strata:
        scale = Scale.around(view.time_label, times if shared else times_of(level), log=log)
        yield scale.limited("xlim", view.options.xlim)


def _has_dots(view: VisualView) -> bool:
    return view.visual.pooled.number("n") <= MOST_POINTS


def _dots(view: VisualView, strata: Sequence[Stratum]) -> tuple[Floats, Floats]:
    """The times and values of the records that are drawn."""
    if not _has_dots(view):
        return np.empty(0), np.empty(0)
    bins = [row.detail for stratum in strata for row in stratum.detail]
    return np.concatenate([each.times for each in bins]), np.concatenate([each.values for each in bins])


def _key(view: VisualView, strata: list[Stratum], limit: float | None) -> Key:
    """A pair of entries for the median, a pair for the other percentiles, and the marks that occur."""
    visual, key = view.visual, []
    if 50 in visual.keys.percents:
        key += [("Observed median", _MEDIAN_LINE), ("Simulated median", _MEDIAN_BAND | _BAR)]
    if others := ", ".join(ordinal(percent) for percent in visual.keys.percents if percent != 50):
        key += [(f"Observed {others}", _OUTER_LINE), (f"Simulated {others}", _OUTER_BAND | _BAR)]
    key += _outside_key(strata, *view.names, "blq")
    if others and any(row.flags for level in strata for row in level.detail):
        key.append((f"Open: <{visual.few_values} values", _FEW))
    if limit is not None:
        key.append(("Limit", _LIMIT))
    return key


def _draw_percentiles(
    view: VisualView, level: Stratum, limit: float | None, axes: Axes, strip: Axes | None = None
) -> None:
    if _has_dots(view):
        axes.plot(*_dots(view, [level]), "o", rasterized=True, **_DOTS)
    if limit is not None:
        axes.axhline(limit, **_LIMIT)
    _draw_bins(level, view.names, axes)
    if strip:
        _draw_statistic(level, "blq", strip)


def _draw_bins(level: Stratum, names: Sequence[str], axes: Axes) -> None:
    for name in names:
        _draw_statistic(level, name, axes)
    edges = edges_of(level)
    axes.plot(edges, np.ones_like(edges), transform=axes.get_xaxis_transform(), **_EDGE)


def _draw_statistic(level: Stratum, name: str, axes: Axes) -> None:
    """Draw an observed statistic at each bin's median time, over the band of its simulated range."""
    floor = 0 if axes.get_xscale() == "log" else -np.inf
    filled = [row for row in level.detail if row["n"] and np.median(row.detail.all_times) > floor]
    if not filled:
        return
    line, band = (_MEDIAN_LINE, _MEDIAN_BAND) if name in ("p50", "share") else (_OUTER_LINE, _OUTER_BAND)
    middles = np.array([np.median(row.detail.all_times) for row in filled])
    values = np.array([column_of(filled, key.format(name)) for key in OBSERVED_AND_RANGE])
    if name in ("share", "blq"):
        values *= 100
    if axes.get_yscale() == "log":
        # A line to 0 or less leaves by the foot, at a slope that can be seen.
        values = np.maximum(values, axes.get_ylim()[0] / 1000)
    observed, lower, upper = values
    axes.fill_between(middles, lower, upper, linewidth=0, **band)
    # The band of a bin that has no neighbour with one would have no width.
    known = np.r_[False, ~np.isnan(lower), False]
    alone = known[1:-1] & ~known[:-2] & ~known[2:]
    if alone.any():
        axes.vlines(middles[alone], lower[alone], upper[alone], linewidth=_BAR["linewidth"], **band)
    axes.plot(middles, observed, **line, marker="o", markersize=3)
    few = np.array([name not in ("p50", "blq") and bool(row.flags) for row in filled])
    beyond = outside(filled, name)
    for chosen, style in ((few & ~beyond, _FEW), (beyond & ~few, OUTSIDE), (beyond & few, _FEW_OUTSIDE)):
        if chosen.any():
            axes.plot(middles[chosen], observed[chosen], **style)


def _shares(view: CategoryView, by: Grouping | None, strata: list[Stratum]) -> Iterator[Exhibit]:
    highest = _values(strata, view.names, *OBSERVED_AND_RANGE).max(initial=0)
    y = Scale.around("Share (%)", np.array([0, 100 * highest])).limited("ylim", view.options.ylim)
    key, panels = [*_OBSERVED_AND_SIMULATED, *_outside_key(strata, "share")], []
    for level, x in zip(strata, _time_scales(view, strata), strict=True):
        title = f"{_title(level)}\n{view.category(level)}".strip()
        panels.append(Panel(partial(_draw_bins, level, view.names), x, y, title, key))
    categories = len(view.check.shares)
    columns, height = 2 if categories == 4 else 3, 1.7
    if by:  # so that each level starts a row
        columns, height = next((n for n in (4, 3, 5, 2) if categories % n == 0), 4), 0.95
    caption = [
        "Lines: observed shares. Bands: middle 95% of simulated ones.",
        view.bin_edges(view.levels(by)),
    ]
    return _figures(view, by, caption, panels, columns, height)


def _curves(view: EventView, by: Grouping | None, strata: list[Stratum]) -> Iterator[Exhibit]:
    steps = [step for level in strata for edge in level.detail for step in edge.detail]
    values = [100 * column_of(steps, key.format("survival")) for key in OBSERVED_AND_RANGE]
    y = Scale.around("Event-free (%)", np.array([100.0]), *values).limited("ylim", view.options.ylim)
    x = Scale.around(view.time_label, view.check.edges).limited("xlim", view.options.xlim)
    key = [*_OBSERVED_AND_SIMULATED, ("Simulated median", _SIMULATED_LINE), *_outside_key(strata, "survival")]
    panels = [
        Panel(partial(_draw_curve, view, level), x, y, _title(level), key, foot=LINE) for level in strata
    ]
    caption = ["Band: middle 95% of simulated curves. Under the times: observed subjects at risk."]
    return _figures(view, by, caption, panels, 2, FULL_HEIGHT if by else ALONE)


def _draw_curve(view: EventView, level: Stratum, axes: Axes) -> None:
    edges, steps = level.detail, [step for edge in level.detail for step in edge.detail]
    time, median = column_of(steps, "time"), 100 * column_of(steps, "simulated_survival")
    observed, lower, upper = (100 * column_of(steps, key.format("survival")) for key in OBSERVED_AND_RANGE)
    axes.fill_between(time, lower, upper, step="post", linewidth=0, **_MEDIAN_BAND)
    axes.step(time, median, where="post", **_SIMULATED_LINE)
    axes.step(time, observed, where="post", **_MEDIAN_LINE)
    beyond = outside(edges, "survival")
    axes.plot(view.check.edges[beyond], 100 * column_of(edges, "observed_survival")[beyond], **OUTSIDE)

    # The ticks are at the edges, as far as their times and numbers at risk have room.
    first, last = axes.get_xlim()
    inches = axes.bbox.width / axes.figure.dpi / (last - first)
    beneath = offset_copy(axes.get_xaxis_transform(), axes.get_figure(root=True), y=-TICKS)
    ticks, taken = {}, -np.inf
    for row, label in zip(edges, view.bin_labels(level), strict=True):
        at, at_risk = row.number("time"), count(row.number("at_risk"))
        half = (max(width_of(label), width_of(count(edges[0].number("at_risk")))) + PAD) / 2
        if first <= at <= last and at * inches - half >= taken:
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
            draw_panels(against_normal(values, "NPDE"), 2, SMALL)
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
    lower, upper = (column_of([row.detail for row in rows], end) for end in limits(metric))
    marked = ((observed < lower) | (observed > upper)) & np.array([not row.flags for row in rows])
    panel.hlines(y, lower, upper, color=BLUE, alpha=0.35, linewidth=8)
    panel.plot(observed[~marked], y[~marked], "o", color="black", markersize=3.5)
    panel.plot(observed[marked], y[marked], **OUTSIDE)
    if METRIC_LABELS[metric].signed:
        panel.axvline(0, **REFERENCE)
