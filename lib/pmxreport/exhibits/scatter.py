"""Scatter plots that stay readable and small at any number of points."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from pmxreport.exhibits.drawing import BLUE, RED
from pmxreport.stats.smooth import smooth
from pmxreport.stats.values import Floats

MOST_POINTS, CELLS = 5000, 160
Limits = tuple[float, float]
_SHADES = LinearSegmentedColormap.from_list("density", ["#7db7d9", BLUE, "#00263d"])


def limits(*arrays: Floats) -> Limits:
    """A range that holds every value, with a margin."""
    low, high = min(each.min() for each in arrays), max(each.max() for each in arrays)
    margin = 0.04 * ((high - low) or abs(high) or 1)
    return float(low - margin), float(high + margin)


def scatter(panel: Axes, x: Floats, y: Floats, x_limits: Limits, y_limits: Limits) -> None:
    """Points and their trend. Points are always pixels, so no record's values can be read from the file."""
    if x.size <= MOST_POINTS:
        size, alpha = (3.5, 0.7) if x.size <= 300 else (2.4, 0.4)
        panel.plot(x, y, "o", color=BLUE, markersize=size, markeredgewidth=0, alpha=alpha, rasterized=True)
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
    panel.plot(*smooth(x, y), color=RED, linewidth=1.6, zorder=3)
    panel.set(xlim=x_limits, ylim=y_limits)


def scatter_legend(points: int) -> str:
    """What `scatter` draws, for a caption."""
    marks = "Each point is a record." if points <= MOST_POINTS else "Darker cells hold more records."
    return f"{marks} The solid line, drawn from 10 records up, is a local linear smooth."
