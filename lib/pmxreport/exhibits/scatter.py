"""Scatter plots that stay readable and small at any number of points."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator

from pmxreport.exhibits.drawing import BLUE, RED, REFERENCE, tick_labels
from pmxreport.stats.smooth import FEWEST, smooth
from pmxreport.stats.values import Floats

MOST_POINTS, CELLS = 5000, 120
Limits = tuple[float, float]
_DOTTED = {**REFERENCE, "linestyle": ":"}
_SHADES = LinearSegmentedColormap.from_list("density", ["#69acd3", BLUE, "#00263d"])


@dataclass(frozen=True)
class Plot:
    """One panel. Points that lack an x or a y are not drawn."""

    x: Floats
    y: Floats
    x_label: str
    y_label: str
    title: str = ""
    lines: tuple[float, ...] = (0,)
    """The heights of reference lines. If 0 is among them, the axis is symmetric about it."""
    identity: Limits | None = None
    """The limits of both axes, for a plot with an identity line."""
    log: bool = False
    """Whether x and y are decimal logarithms, whose axes are to be labelled in the original unit."""

    def draw(self, panel: Axes) -> None:
        known = np.isfinite(self.x) & np.isfinite(self.y)
        x, y = (self.x, self.y) if known.all() else (self.x[known], self.y[known])
        panel.set(title=self.title, xlabel=self.x_label, ylabel=self.y_label)
        if self.identity:
            scatter(panel, x, y, self.identity, self.identity)
            panel.plot(self.identity, self.identity, **REFERENCE)
            for axis in (panel.xaxis, panel.yaxis) if self.log else ():
                label_as_log(axis, self.identity)
            return
        reach = np.abs(np.r_[y.min(initial=0), y.max(initial=0), self.lines]).max()
        scatter(panel, x, y, limits(x), limits(np.array([-reach if 0 in self.lines else 0, reach])))
        for height in self.lines:
            panel.axhline(height, **(_DOTTED if height else REFERENCE))


def limits(*arrays: Floats) -> Limits:
    """A range that holds every value, with a margin."""
    filled = [each for each in arrays if each.size] or [np.ones(1)]
    low, high = min(each.min() for each in filled), max(each.max() for each in filled)
    margin = 0.04 * ((high - low) or abs(high) or 1)
    return float(low - margin), float(high + margin)


def scatter(panel: Axes, x: Floats, y: Floats, x_limits: Limits, y_limits: Limits) -> None:
    """Points and their trend. Points are always pixels, so no record's values can be read from the file."""
    if x.size <= MOST_POINTS:
        points(panel, x, y)
    else:
        column, row = (
            ((values - low) * (CELLS / (high - low))).astype(np.intp).clip(0, CELLS - 1)
            for values, (low, high) in ((x, x_limits), (y, y_limits))
        )
        counts = np.bincount(row * CELLS + column, minlength=CELLS**2).reshape(CELLS, CELLS)
        pixels = _SHADES(np.log(np.maximum(counts, 1)) / np.log(max(counts.max(), 2)), bytes=True)
        pixels[counts == 0] = 0  # a single point still colours its cell
        panel.imshow(
            pixels, origin="lower", extent=(*x_limits, *y_limits), aspect="auto", interpolation="none"
        )
    trend = smooth(x, y)
    for colour, width in (("white", 2.8), (RED, 1.6)):  # the white edge sets it off in grey print
        panel.plot(*trend, color=colour, linewidth=width, zorder=2)
    panel.set(xlim=x_limits, ylim=y_limits)


def points(panel: Axes, x: Floats, y: Floats) -> None:
    size, alpha = (3.5, 0.7) if x.size <= 300 else (2.4, 0.4)
    panel.plot(x, y, "o", color=BLUE, markersize=size, markeredgewidth=0, alpha=alpha, rasterized=True)


def label_as_log(axis: Axis, bounds: Limits) -> None:
    """Ticks at round values, for an axis on which decimal logarithms are drawn."""
    low, high = bounds
    decades = np.arange(np.floor(low), high + 1)
    if high - low < 1:
        ticks = np.log10([tick for tick in MaxNLocator(4).tick_values(10**low, 10**high) if tick > 0])
    elif high - low < 2.5:
        ticks = np.add.outer(decades, np.log10([1, 3] if high - low > 1.5 else [1, 2, 5])).ravel()
    else:
        ticks = decades[decades % np.ceil((high - low) / 5) == 0]
    ticks = ticks[(ticks >= low) & (ticks <= high)]
    axis.set_ticks(ticks, tick_labels((10**ticks).tolist(), [f"{10**tick:.6g}" for tick in ticks]))


def scatter_legend(points: int, point: str = "record") -> str:
    """What `scatter` draws, for a caption."""
    marks = f"Each point is a {point}." if points <= MOST_POINTS else f"Darker cells hold more {point}s."
    return marks + " The solid line is a local linear smooth." * (points >= FEWEST)
