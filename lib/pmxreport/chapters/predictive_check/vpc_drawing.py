"""Draw a visual predictive check: percentiles over time, with the share below the limit beneath."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pmxreport.chapters.predictive_check.visual import Stratum, bin_side, edges_of, times_of
from pmxreport.chapters.predictive_check.vpc_captions import VisualView, ordinal
from pmxreport.exhibits.drawing import BLUE, GREY, RED
from pmxreport.exhibits.marks import MOST_POINTS
from pmxreport.exhibits.panels import FULL_HEIGHT, Key, Panel, Style, draw_panels
from pmxreport.exhibits.row_plot import column_of
from pmxreport.exhibits.scales import Scale
from pmxreport.faults import Refusal
from pmxreport.stats.values import Floats
from pmxreport.wording import in_sentence, with_unit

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
    edges = edges_of(panel.stratum)
    axes.plot(edges, np.ones_like(edges), transform=axes.get_xaxis_transform(), **_EDGE)
    if strip:
        _draw_statistic(strip, panel, "blq", lambda share: 100 * share)


def _draw_statistic(axes: Axes, panel: VpcPanel, name: str, place: Callable[[Floats], Floats]) -> None:
    """Draw an observed statistic at each bin's median time, over the band of its simulated range."""
    floor = 0 if panel.x.log else -np.inf
    filled = [row for row in panel.stratum.detail if row["n"] and np.median(row.detail.all_times) > floor]
    if not filled:
        return
    line, band = (_MEDIAN_LINE, _MEDIAN_BAND) if name == "p50" else (_OUTER_LINE, _OUTER_BAND)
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
