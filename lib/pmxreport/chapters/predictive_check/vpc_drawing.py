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

from pmxreport.chapters.predictive_check.captions import CheckView
from pmxreport.chapters.predictive_check.results import FEW_VALUES, PERCENTILES, Stratum, bin_outside
from pmxreport.exhibits.drawing import BLUE, GREY, RED, house_style
from pmxreport.exhibits.marks import MOST_POINTS
from pmxreport.exhibits.panels import Limits, add_legend, fitting, grid, label_as_log, span
from pmxreport.exhibits.row_plot import column_of
from pmxreport.exhibits.scatter_options import axis_ends
from pmxreport.exhibits.view import pages
from pmxreport.faults import Refusal
from pmxreport.stats.values import Floats
from pmxreport.wording import with_unit

_MARK: dict[str, Any] = {"linestyle": "none", "markeredgecolor": "black", "markeredgewidth": 0.6, "zorder": 5}
OUTSIDE: dict[str, Any] = _MARK | {"marker": "D", "color": RED, "markersize": 4.5}
_FEW: dict[str, Any] = _MARK | {"marker": "o", "color": "white", "markersize": 3.6}
_DOTS: dict[str, Any] = {"color": GREY, "markersize": 1.8, "markeredgewidth": 0, "alpha": 0.45, "zorder": 2}
_EDGE: dict[str, Any] = {"marker": "|", "color": GREY, "linestyle": "none"}
_LIMIT: dict[str, Any] = {"color": "black", "linewidth": 0.7, "linestyle": ":"}


@dataclass(frozen=True)
class YAxis:
    """The vertical axis that some strata share. On a logarithmic one, decimal logarithms are drawn."""

    logarithmic: bool
    ends: Limits
    cuts_off: bool

    @classmethod
    def of(cls, view: CheckView, strata: list[Stratum], logarithmic: bool) -> "YAxis":
        """It holds the lines, and the bands and dots as far as they leave the lines readable."""
        if view.options.log == "x":
            raise Refusal("log: only the y axis of a visual predictive check can be logarithmic.")
        lines = values_of(strata, "observed_{}")
        bands = values_of(strata, "simulated_{}_lower", "simulated_{}_upper")
        dots = [row.detail.values for level in strata for row in level.detail] if has_dots(view) else []
        everything, (low, high) = np.concatenate([lines, bands, *dots]), span(lines, bands)
        low, high = (
            (lines[lines > 0].min() / 10, 10 * high) if logarithmic else (2 * low - high, 2 * high - low)
        )
        low, high = view.options.ylim or (low, high)
        kept = everything[(everything >= low) & (everything <= high)]
        ends = axis_ends("ylim", view.options.ylim, logarithmic) or span(
            np.log10(kept) if logarithmic else kept
        )
        return cls(logarithmic, ends, kept.size < everything.size)

    def place(self, values: Floats) -> Floats:
        return np.log10(np.maximum(values, 10 ** (self.ends[0] - 3))) if self.logarithmic else values


@dataclass(frozen=True)
class VpcPanel:
    """One panel of a visual predictive check: a group on a vertical axis."""

    stratum: Stratum
    axis: YAxis
    title: str = ""
    subtitle: str = ""


def has_dots(view: CheckView) -> bool:
    return view.check.pooled.number("n") <= MOST_POINTS


def values_of(strata: list[Stratum], *patterns: str) -> Floats:
    """All the percentiles whose names the patterns give."""
    names = [pattern.format(name) for name in PERCENTILES for pattern in patterns]
    values = np.concatenate([column_of(level.detail, name) for level in strata for name in names])
    return values[~np.isnan(values)]


def draw_checks(
    view: CheckView, panels: Sequence[VpcPanel], most: int, highest_share: float
) -> Iterator[Figure]:
    """Strips for the share below the limit are drawn if the highest that they must hold is above 0."""
    params, shared = view.params, all(panel.axis is panels[0].axis for panel in panels)
    gap, strip, size = 0.15 if shared else 0.75, 0.5 if highest_share else 0, view.options.size
    width, height = size or (None, 1.35 if strip else 1.6)
    across, down = fitting(width, height + strip + 0.3, gap) if width else (0, 0)
    quantity = f"Corrected {params.observation}" if params.prediction_correction else params.observation
    labels = [textwrap.fill(with_unit(quantity, view.unit), 28), "BLQ (%)"]
    limit = params.lloq if isinstance(params.lloq, int | float) and not params.prediction_correction else None
    for page in pages(panels, across * down or most):
        columns = across or (3 if len(page) in (3, 5, 6) else min(len(page), 2))
        titles = [textwrap.wrap(panel.title, 78 // columns, max_lines=3, placeholder="…") for panel in page]
        top = 0.08 + 0.15 * (max(map(len, titles)) + bool(page[0].subtitle))
        with house_style():
            figure, axes = grid(
                len(page), columns, height, width=width, gap=gap, top=top, strip=strip, legend_lines=1
            )
            for i, (panel, title, own) in enumerate(
                zip(page, titles, pages(axes, 2 if strip else 1), strict=True)
            ):
                _draw_percentiles(own[0], view, panel, limit)
                own[0].set_title("\n".join(title), pad=15 if panel.subtitle else 4)
                for beneath in own[1:]:
                    _draw_statistic(beneath, panel.stratum, "blq", lambda share: 100 * share)
                    beneath.set_ylim(-12 * highest_share, 115 * highest_share)
                    beneath.locator_params(axis="y", nbins=3)
                    own[0].tick_params(labelbottom=False)
                labelled = not shared or i % columns == 0
                for ax, label in zip(own, labels, strict=False):
                    ax.set(
                        xlim=view.options.xlim or span(view.check.sample.time[view.check.binned]),
                        ylabel=label if labelled else "",
                    )
                    ax.tick_params(labelleft=labelled)
                own[-1].set_xlabel(view.time_label)
            add_legend(
                figure,
                _legend(any(row.flags for panel in page for row in panel.stratum.detail), limit is not None),
            )
        yield figure


def _draw_percentiles(axes: Axes, view: CheckView, panel: VpcPanel, limit: float | None) -> None:
    bins, axis, edges = panel.stratum.detail, panel.axis, view.check.edges
    if has_dots(view):
        x = np.concatenate([row.detail.times for row in bins])
        y = np.concatenate([row.detail.values for row in bins])
        axes.plot(x, axis.place(y), "o", rasterized=True, **_DOTS)
    for name in PERCENTILES:
        _draw_statistic(axes, panel.stratum, name, axis.place)
    if limit is not None:
        axes.axhline(float(axis.place(np.array(limit))), **_LIMIT)
    if axis.logarithmic:
        label_as_log(axes.yaxis, axis.ends)
    axes.set_ylim(axis.ends)
    axes.plot(edges, np.ones_like(edges), transform=axes.get_xaxis_transform(), **_EDGE)
    axes.annotate(
        panel.subtitle, (0, 1), (0, 4), xycoords="axes fraction", textcoords="offset points", size=8
    )


def _draw_statistic(axes: Axes, stratum: Stratum, name: str, place: Callable[[Floats], Floats]) -> None:
    """An observed statistic as a line, over the band of its simulated range."""
    outer, filled = name in ("p5", "p95"), [row for row in stratum.detail if row["n"]]
    time = np.array([row.detail.middle for row in filled])
    keys = ("observed_{}", "simulated_{}_lower", "simulated_{}_upper")
    observed, lower, upper = (place(column_of(filled, key.format(name))) for key in keys)
    axes.fill_between(time, lower, upper, linewidth=0, **_band(outer))
    known = np.pad(~np.isnan(lower), 1)
    if (alone := known[1:-1] & ~known[:-2] & ~known[2:]).any():  # a band needs two neighbouring bins
        axes.vlines(time[alone], lower[alone], upper[alone], linewidth=14, **_band(outer))
    axes.plot(time, observed, **_line(outer), marker="o", markersize=2.4, zorder=4)
    few = np.array([outer and bool(row.flags) for row in filled])
    beyond = np.array([bool(bin_outside(row, name)) for row in filled])
    for chosen, style in (
        (few & ~beyond, _FEW),
        (beyond & ~few, OUTSIDE),
        (beyond & few, OUTSIDE | {"color": "white"}),
    ):
        if chosen.any():
            axes.plot(time[chosen], observed[chosen], **style)


def _band(outer: bool) -> dict[str, Any]:
    return {"color": BLUE, "alpha": 0.18 if outer else 0.42, "zorder": 1}  # they differ in grey too


def _line(outer: bool) -> dict[str, Any]:
    return {"color": "black", "linewidth": 0.9 if outer else 1.3, "linestyle": (0, (4, 2)) if outer else "-"}


def _legend(few: bool, limit: bool) -> dict[str, Any]:
    entries: dict[str, Any] = {
        label: (Patch(linewidth=0, **_band(outer)), Line2D([], [], **_line(outer)))
        for label, outer in (("Median", False), ("5th, 95th percentile", True))
    }
    entries |= {"Outside band": Line2D([], [], **OUTSIDE), "Bin edge": Line2D([], [], **_EDGE)}
    entries |= {f"Open: under {FEW_VALUES} values": Line2D([], [], **_FEW)} if few else {}
    return entries | ({"Limit": Line2D([], [], **_LIMIT)} if limit else {})
