"""Draw a visual predictive check: percentiles over time, with the share below the limit beneath."""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from pmxreport.chapters.predictive_check.visual import Stratum, bin_side, edges_of, times_of
from pmxreport.chapters.predictive_check.vpc_captions import VisualView, ordinal
from pmxreport.exhibits.drawing import BLUE, GREY, RED, house_style
from pmxreport.exhibits.marks import MOST_POINTS
from pmxreport.exhibits.panels import (
    BOTTOM,
    FULL_HEIGHT,
    LEFT,
    LEGEND_LINE,
    TALLEST,
    Limits,
    add_legend,
    fitting,
    grid,
    label_as_log,
    span,
)
from pmxreport.exhibits.row_plot import column_of
from pmxreport.exhibits.scatter_options import axis_ends
from pmxreport.exhibits.view import pages
from pmxreport.faults import Refusal
from pmxreport.stats.values import Floats
from pmxreport.wording import in_sentence, with_unit

ALONE, STRIP = 4.2, 0.6
"""In inches: the height of a panel that has a figure to itself, and the room for the share below the limit."""
_MARK: dict[str, Any] = {"linestyle": "none", "markeredgecolor": "black", "markeredgewidth": 0.7, "zorder": 6}
OUTSIDE: dict[str, Any] = _MARK | {"marker": "D", "color": RED, "markersize": 5.5}
_FEW: dict[str, Any] = _MARK | {"marker": "o", "color": "white", "markersize": 4}
_DOTS: dict[str, Any] = {"color": GREY, "markersize": 2.4, "markeredgewidth": 0, "alpha": 0.6, "zorder": 1}
_EDGE: dict[str, Any] = {"marker": "|", "markersize": 9, "color": GREY, "linestyle": "none"}
_LIMIT: dict[str, Any] = {"color": "black", "linewidth": 0.8, "linestyle": ":", "zorder": 4}


@dataclass(frozen=True)
class Scale:
    """An axis. On a logarithmic one, decimal logarithms are drawn."""

    logarithmic: bool
    ends: Limits

    @classmethod
    def of_values(cls, view: VisualView, strata: list[Stratum], logarithmic: bool) -> "Scale":
        """It holds the lines, and the bands and dots as far as they leave the lines readable."""
        lines = values_of(view, strata, "observed_{}")
        bands = values_of(view, strata, "simulated_{}_lower", "simulated_{}_upper")
        everything, (low, high) = np.concatenate([lines, bands, dots_of(view, strata)[1]]), span(lines, bands)
        low, high = (
            (lines[lines > 0].min() / 30, 10 * high) if logarithmic else (2 * low - high, 2 * high - low)
        )
        kept = everything[(everything >= low) & (everything <= high)]
        given = axis_ends("ylim", view.options.ylim, logarithmic)
        return cls(logarithmic, given or span(np.log10(kept) if logarithmic else kept))

    @classmethod
    def of_time(cls, view: VisualView, strata: list[Stratum]) -> "Scale":
        logarithmic, times = has_log_time(view), times_of(*strata)
        if logarithmic and not (times_of(view.visual.pooled) > 0).any():
            raise Refusal(f"No {view.visual.keys.time} is above 0, so the time axis cannot be logarithmic.")
        given = axis_ends("xlim", view.options.xlim, logarithmic)
        return cls(logarithmic, given or span(np.log10(times[times > 0]) if logarithmic else times))

    def place(self, values: Floats) -> Floats:
        """Where values are drawn. On a logarithmic axis, 0 and less are far beyond its start."""
        return np.log10(np.maximum(values, 10 ** (self.ends[0] - 3))) if self.logarithmic else values

    def holds(self, values: Floats) -> np.ndarray:
        return np.asarray(self.place(values) == self.place(values).clip(*self.ends))


@dataclass(frozen=True)
class VpcPanel:
    """One panel of a visual predictive check: a group on two axes."""

    stratum: Stratum
    x: Scale
    y: Scale
    title: str = ""


def has_log_time(view: VisualView) -> bool:
    return view.options.log == "x" or bool(view.visual.keys.log_time)


def has_dots(view: VisualView) -> bool:
    return view.visual.pooled.number("n") <= MOST_POINTS


def dots_of(view: VisualView, strata: Sequence[Stratum]) -> tuple[Floats, Floats]:
    """The times and values of the records that are drawn."""
    points = [row.detail for stratum in strata for row in stratum.detail if has_dots(view)]
    return np.concatenate([[], *(its.times for its in points)]), np.concatenate(
        [[], *(its.values for its in points)]
    )


def values_of(view: VisualView, strata: list[Stratum], *patterns: str) -> Floats:
    """All the percentiles whose names the patterns give."""
    names = [pattern.format(name) for name in view.visual.names for pattern in patterns]
    values = np.concatenate([column_of(level.detail, name) for level in strata for name in names])
    return values[~np.isnan(values)]


def draw_checks(view: VisualView, panels: Sequence[VpcPanel], highest_share: float) -> Iterator[Figure]:
    """Strips for the share below the limit are drawn if the highest that they must hold is above 0."""
    gap, strip, lloq = 0.2, STRIP if highest_share else 0, view.params.lloq
    limit = None
    if isinstance(lloq, int | float) and not view.visual.keys.correction:
        limit = float(view.visual.on_scale(np.array(float(lloq))))
    width, height = view.options.size or (None, ALONE if len(panels) == 1 else FULL_HEIGHT)
    columns, rows = fitting(width, height + strip, gap) if width else (1 + (len(panels) > 2), 2)
    for page in pages(panels, columns * rows):
        titles = [textwrap.wrap(panel.title, 84 // columns, max_lines=3, placeholder="…") for panel in page]
        legend = _legend(view, page, limit is not None)
        with house_style():
            top = 0.08 + 0.15 * max(map(len, titles))
            if not width and len(page) > columns:
                height = min(FULL_HEIGHT, (TALLEST - 2 * LEGEND_LINE) / rows - top - strip - BOTTOM)
            labels = [_y_label(view, panel, height) for panel in page]
            left = LEFT + 0.12 * (not width and any("\n" in label for label in labels))
            figure, axes = grid(
                len(page),
                columns,
                height,
                width=width,
                left=left,
                gap=gap,
                top=top,
                strip=strip,
                legend_lines=2,
            )
            for i, (panel, title, own) in enumerate(
                zip(page, titles, pages(axes, 2 if strip else 1), strict=True)
            ):
                _draw_percentiles(own[0], view, panel, limit)
                own[0].set_title("\n".join(title), pad=5)
                for beneath in own[1:]:
                    _draw_statistic(beneath, panel, "blq", lambda share: 100 * share, outer=True)
                    beneath.set_ylim(-12 * highest_share, 115 * highest_share)
                    beneath.locator_params(axis="y", nbins=3)
                for ax, label in zip(own, [labels[i], "BLQ (%)"], strict=False):
                    if panel.x.logarithmic:
                        label_as_log(ax.xaxis, panel.x.ends)
                    elif not width:
                        ax.locator_params(axis="x", nbins=8 if columns == 1 else 5, steps=[1, 2, 4, 5, 10])
                    ax.set(xlim=panel.x.ends, ylabel="" if i % columns else label)
                    ax.tick_params(labelleft=not i % columns, labelbottom=ax is own[-1])
                own[-1].set_xlabel(view.time_label + (", log scale" if panel.x.logarithmic else ""))
            add_legend(figure, legend, -(-len(legend) // 2))
        yield figure


def _y_label(view: VisualView, panel: VpcPanel, height: float) -> str:
    name = (
        f"Corrected {in_sentence(view.observed_name)}" if view.visual.keys.correction else view.observed_name
    )
    label = with_unit(name, view.unit) + (", log scale" if panel.y.logarithmic else "")
    return textwrap.fill(label, max(int(17 * height), 20), max_lines=2, placeholder="…")


def _draw_percentiles(axes: Axes, view: VisualView, panel: VpcPanel, limit: float | None) -> None:
    times, values = dots_of(view, [panel.stratum])
    if has_dots(view):
        axes.plot(panel.x.place(times), panel.y.place(values), "o", rasterized=True, **_DOTS)
    for name in view.visual.names:
        _draw_statistic(axes, panel, name, panel.y.place, outer=name != "p50")
    if limit is not None:
        axes.axhline(float(panel.y.place(np.array(limit))), **_LIMIT)
    if panel.y.logarithmic:
        label_as_log(axes.yaxis, panel.y.ends)
    axes.set_ylim(panel.y.ends)
    edges = panel.x.place(edges_of(panel.stratum))
    axes.plot(edges, np.ones_like(edges), transform=axes.get_xaxis_transform(), **_EDGE)


def _draw_statistic(
    axes: Axes, panel: VpcPanel, name: str, place: Callable[[Floats], Floats], outer: bool
) -> None:
    """An observed statistic at each bin's median time, over the band of its simulated range."""
    floor = 0 if panel.x.logarithmic else -np.inf
    filled = [row for row in panel.stratum.detail if row["n"] and np.median(row.detail.all_times) > floor]
    if not filled:
        return
    times = [row.detail.all_times[row.detail.all_times > floor] for row in filled]
    middles = panel.x.place(np.array([np.median(row.detail.all_times) for row in filled]))
    keys = ("observed_{}", "simulated_{}_lower", "simulated_{}_upper")
    observed, lower, upper = (place(column_of(filled, key.format(name))) for key in keys)
    # Each unbroken run of bins has a band, which goes on level to the run's first and last record.
    known = np.flatnonzero(~np.isnan(lower))
    for run in np.split(known, np.flatnonzero(np.diff(known) > 1) + 1) if known.size else ():
        start, end = panel.x.place(np.array([times[run[0]].min(), times[run[-1]].max()]))
        margin = 0.01 * np.ptp(panel.x.ends)  # so that a band of one time shows
        padded = np.r_[run[0], run, run[-1]]
        x = np.r_[start - margin, middles[run], end + margin]
        axes.fill_between(x, lower[padded], upper[padded], **_band(outer))
    axes.plot(middles, observed, **_line(outer), marker="o", markersize=3)
    few = np.array([outer and name != "blq" and bool(row.flags) for row in filled])
    beyond = np.array([bool(bin_side(row, name)) for row in filled])
    for chosen, style in (
        (few & ~beyond, _FEW),
        (beyond & ~few, OUTSIDE),
        (beyond & few, OUTSIDE | {"color": "white"}),
    ):
        if chosen.any():
            axes.plot(middles[chosen], observed[chosen], **style)


def _band(outer: bool) -> dict[str, Any]:
    """The two differ in grey too."""
    return {"linewidth": 0, "zorder": 2} | (
        {"color": BLUE, "alpha": 0.24} if outer else {"color": RED, "alpha": 0.42}
    )


def _line(outer: bool) -> dict[str, Any]:
    dashes = (0, (4, 2)) if outer else "-"
    return {"color": "black", "linewidth": 1 if outer else 1.5, "linestyle": dashes, "zorder": 5}


def _legend(view: VisualView, page: Sequence[VpcPanel], limit: bool) -> dict[str, Any]:
    """A column for the median, one for the other percentiles, and the marks that occur."""
    percents, entries = view.visual.keys.percents, dict[str, Any]()
    others = ", ".join(ordinal(percent) for percent in percents if percent != 50)
    for label, outer in (("median" if 50 in percents else "", False), (others, True)):
        if label:
            entries[f"Observed {label}"] = Line2D([], [], **_line(outer))
            entries[f"Simulated {label}"] = Patch(**_band(outer))
    bins, names = [row for panel in page for row in panel.stratum.detail], view.visual.names
    if any(
        bin_side(row, name) for row in bins for name in [*names, *(["blq"] if view.visual.has_limit else [])]
    ):
        entries["Outside band"] = Line2D([], [], **OUTSIDE)
    if others and any(row.flags for row in bins):
        entries[f"Open: <{view.visual.few_values} values"] = Line2D([], [], **_FEW)
    return entries | ({"Limit": Line2D([], [], **_LIMIT)} if limit else {})
