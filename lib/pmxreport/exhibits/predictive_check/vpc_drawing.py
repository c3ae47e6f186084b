"""Draw a visual predictive check: percentiles over time, with the share below the limit beneath."""

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from pmxreport.document.layout import TEXT_WIDTH
from pmxreport.exhibits.diagnostics.columns import error_unit
from pmxreport.exhibits.diagnostics.wording import with_unit
from pmxreport.exhibits.drawing import BLUE, GREY, RED, house_style, plain_ticks
from pmxreport.exhibits.predictive_check.vpc import FEW, PERCENTILES, VPC, Stratum
from pmxreport.exhibits.scatter import MOST_POINTS, Limits, label_as_log, limits
from pmxreport.stats.values import Floats

_MARK: dict[str, Any] = {"linestyle": "none", "markeredgecolor": "black", "markeredgewidth": 0.6, "zorder": 5}
OUTSIDE: dict[str, Any] = _MARK | {"marker": "D", "color": RED, "markersize": 4.5}
_FEW: dict[str, Any] = _MARK | {"marker": "o", "color": "white", "markersize": 3.6}
_DOTS: dict[str, Any] = {"color": GREY, "markersize": 1.8, "markeredgewidth": 0, "alpha": 0.45, "zorder": 2}
_EDGE: dict[str, Any] = {"marker": "|", "color": GREY, "linestyle": "none"}
_LIMIT: dict[str, Any] = {"color": "black", "linewidth": 0.7, "linestyle": ":"}


@dataclass(frozen=True)
class Axis:
    """The vertical axis that some strata share. On a logarithmic one, decimal logarithms are drawn."""

    logarithmic: bool
    limits: Limits
    cuts_off: bool

    @classmethod
    def of(cls, check: VPC, strata: list[Stratum], logarithmic: bool) -> "Axis":
        """It holds the lines, and the bands and dots as far as they leave the lines readable."""
        lines, bands = (
            percentiles(strata, "observed_{}"),
            percentiles(strata, "simulated_{}_lower", "simulated_{}_upper"),
        )
        dots = (
            np.concatenate([each.values for level in strata for each in level.bins])
            if has_dots(check)
            else lines
        )
        everything = np.concatenate([lines, bands, dots])
        low, high = limits(lines, bands)
        if logarithmic:
            kept = (everything >= lines[lines > 0].min() / 10) & (everything <= 10 * high)
        else:
            kept = (everything >= 2 * low - high) & (everything <= 2 * high - low)
        ends = limits(np.log10(everything[kept]) if logarithmic else everything[kept])
        return cls(logarithmic, ends, not kept.all())

    def place(self, values: Floats) -> Floats:
        return np.log10(np.maximum(values, 10 ** (self.limits[0] - 3))) if self.logarithmic else values


@dataclass(frozen=True)
class Panel:
    stratum: Stratum
    axis: Axis
    title: str = ""
    subtitle: str = ""


def has_dots(check: VPC) -> bool:
    return check.pooled.records <= MOST_POINTS


def percentiles(strata: list[Stratum], *patterns: str) -> Floats:
    names = [pattern.format(name) for name in PERCENTILES for pattern in patterns]
    values = np.concatenate([each.series(name) for each in strata for name in names])
    return values[~np.isnan(values)]


@house_style()
def figure_of(check: VPC, panels: Sequence[Panel], highest_share: float) -> Figure:
    """Strips for the share below the limit are drawn if the highest that they must hold is above 0."""
    params = check.params
    shared = all(panel.axis is panels[0].axis for panel in panels)
    columns = 3 if len(panels) in (3, 5, 6) else min(len(panels), 2)
    titles = [textwrap.wrap(panel.title, 78 // columns, max_lines=3, placeholder="…") for panel in panels]
    top = 0.08 + 0.15 * (max(map(len, titles)) + bool(panels[0].subtitle))
    figure, frames = _frames(len(panels), columns, top, 0.15 if shared else 0.75, highest_share > 0)
    span = limits(check.sample.time[check.bin >= 0])
    quantity = "Corrected " * bool(params.prediction_correction) + params.observation
    y_label = textwrap.fill(with_unit(quantity, error_unit(params, check.sample.endpoint.unit)), 28)
    limit = params.lloq if isinstance(params.lloq, int | float) and not params.prediction_correction else None
    for i, (panel, title, (main, *strips)) in enumerate(zip(panels, titles, frames, strict=True)):
        _percentiles(main, panel, has_dots(check), limit)
        main.plot(check.edges, np.ones_like(check.edges), transform=main.get_xaxis_transform(), **_EDGE)
        main.set_title("\n".join(title), pad=15 if panel.subtitle else 4)
        main.annotate(
            panel.subtitle, (0, 1), (0, 4), xycoords="axes fraction", textcoords="offset points", size=8
        )
        for strip in strips:
            _statistic(strip, panel.stratum, "blq", lambda share: 100 * share)
            strip.set_ylim(-12 * highest_share, 115 * highest_share)
            strip.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
            main.tick_params(labelbottom=False)
        labelled = not shared or i % columns == 0
        for axes, label in zip([main, *strips], [y_label, "BLQ (%)"], strict=False):
            axes.set(xlim=span, ylabel=label if labelled else "")
            axes.tick_params(labelleft=labelled)
        axes.set_xlabel(with_unit(params.time, params.time_unit))
    _legend(figure, any(each.few for panel in panels for each in panel.stratum.bins), limit is not None)
    return figure


def _frames(
    count: int, columns: int, top: float, gap: float, strips: bool
) -> tuple[Figure, list[list[Axes]]]:
    """Panels row by row, each with a strip beneath if wanted. Lengths are in inches."""
    left, right, bottom, legend = 0.75, 0.1, 0.45, 0.2
    width = (TEXT_WIDTH - left - right - gap * (columns - 1)) / columns
    height, strip = (1.35, 0.5) if strips else (1.6, 0.0)
    pitch = top + height + strip + bottom
    total = -(-count // columns) * pitch + legend
    figure = Figure(figsize=(TEXT_WIDTH, total))

    def frame(x: float, y: float, tall: float) -> Axes:
        axes = figure.add_axes((x / TEXT_WIDTH, y / total, width / TEXT_WIDTH, tall / total))
        axes.xaxis.set_label_coords(0.5, -0.25 / tall)
        axes.yaxis.set_label_coords(-0.48 / width, 0.5)
        for axis in (axes.xaxis, axes.yaxis):
            plain_ticks(axis)
        return axes

    frames = []
    for row, column in (divmod(i, columns) for i in range(count)):
        x, y = left + column * (width + gap), total - (row + 1) * pitch + bottom
        frames.append([frame(x, y + strip, height), *([frame(x, y, strip - 0.1)] if strips else [])])
    return figure, frames


def _percentiles(axes: Axes, panel: Panel, dots: bool, limit: float | None) -> None:
    bins, axis = panel.stratum.bins, panel.axis
    if dots:
        x, y = np.concatenate([each.times for each in bins]), np.concatenate([each.values for each in bins])
        axes.plot(x, axis.place(y), "o", rasterized=True, **_DOTS)
    for name in PERCENTILES:
        _statistic(axes, panel.stratum, name, axis.place)
    if limit is not None:
        axes.axhline(float(axis.place(np.array(limit))), **_LIMIT)
    if axis.logarithmic:
        label_as_log(axes.yaxis, axis.limits)
    axes.set_ylim(axis.limits)


def _statistic(axes: Axes, stratum: Stratum, name: str, place: Callable[[Floats], Floats]) -> None:
    """An observed statistic as a line, over the band of its simulated range."""
    outer = name in ("p5", "p95")
    time = np.array([each.time for each in stratum.filled])
    keys = f"observed_{name}", f"simulated_{name}_lower", f"simulated_{name}_upper"
    observed, lower, upper = (place(stratum.series(key)) for key in keys)
    axes.fill_between(time, lower, upper, linewidth=0, **_band(outer))
    known = np.pad(~np.isnan(lower), 1)
    if (alone := known[1:-1] & ~known[:-2] & ~known[2:]).any():  # a band needs two neighbouring bins
        axes.vlines(time[alone], lower[alone], upper[alone], linewidth=14, **_band(outer))
    axes.plot(time, observed, **_line(outer), marker="o", markersize=2.4, zorder=4)
    few = np.array([outer and each.few for each in stratum.filled])
    beyond = np.array([bool(each.outside(name)) for each in stratum.filled])
    marks = (few & ~beyond, _FEW), (beyond & ~few, OUTSIDE), (beyond & few, OUTSIDE | {"color": "white"})
    for chosen, style in marks:
        if chosen.any():
            axes.plot(time[chosen], observed[chosen], **style)


def _band(outer: bool) -> dict[str, Any]:
    return {"color": BLUE, "alpha": 0.18 if outer else 0.42, "zorder": 1}  # they differ in grey too


def _line(outer: bool) -> dict[str, Any]:
    return {"color": "black", "linewidth": 0.9 if outer else 1.3, "linestyle": (0, (4, 2)) if outer else "-"}


def _legend(figure: Figure, few: bool, limit: bool) -> None:
    entries: dict[str, Any] = {
        label: (Patch(linewidth=0, **_band(outer)), Line2D([], [], **_line(outer)))
        for label, outer in (("Median", False), ("5th, 95th percentile", True))
    }
    entries |= {"Outside band": Line2D([], [], **OUTSIDE), "Bin edge": Line2D([], [], **_EDGE)}
    entries |= {f"Open: under {FEW} values": Line2D([], [], **_FEW)} if few else {}
    entries |= {"Limit": Line2D([], [], **_LIMIT)} if limit else {}
    spacing: dict[str, Any] = {"borderaxespad": 0, "borderpad": 0.2, "columnspacing": 1, "handletextpad": 0.3}
    figure.legend(entries.values(), entries, loc="lower center", ncols=len(entries), fontsize=8, **spacing)
