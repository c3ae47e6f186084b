"""What is drawn on one panel, from plain arrays: points with a smooth, a histogram, a Q-Q plot."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, LinearSegmentedColormap
from scipy.special import ndtr, ndtri

from pmxreport.exhibits.drawing import BLUE, RED, REFERENCE
from pmxreport.exhibits.panels import Limits, span
from pmxreport.stats.smooth import FEWEST
from pmxreport.stats.values import Floats
from pmxreport.wording import sentences

MOST_POINTS, CELLS, AT_ONCE = 5000, 120, 50_000
SMOOTH = "The solid line is a smooth."
GREYS = LinearSegmentedColormap.from_list("grey density", ["#d0d0d0", "#707070"])
_SHADES = LinearSegmentedColormap.from_list("density", ["#69acd3", BLUE, "#00263d"])


def points(panel: Axes, x: Floats, y: Floats, among: int = 0, **style: Any) -> None:
    """They are always pixels, so no record's values can be read from the file. `among` is the panel's total."""
    size, alpha = (3.5, 0.7) if max(x.size, among) <= 300 else (2.4, 0.4)
    usual: dict[str, Any] = {
        "marker": "o",
        "color": BLUE,
        "markersize": size,
        "markeredgewidth": 0,
        "alpha": alpha,
    }
    panel.plot(x, y, linestyle="none", rasterized=True, **usual | style)


def density(
    panel: Axes, x: Floats, y: Floats, x_limits: Limits, y_limits: Limits, shades: Colormap = _SHADES
) -> None:
    """Cells that are darker where they hold more points. A single point still colours its cell."""
    (left, right), (bottom, top) = x_limits, y_limits
    counts = np.zeros((CELLS, CELLS), dtype=np.intp)
    for part in (slice(start, start + AT_ONCE) for start in range(0, x.size, AT_ONCE)):
        column, row = (
            (x[part] - left) * (CELLS / (right - left)),
            (y[part] - bottom) * (CELLS / (top - bottom)),
        )
        inside = (column >= 0) & (column < CELLS) & (row >= 0) & (row < CELLS)
        cells = row[inside].astype(np.intp) * CELLS + column[inside].astype(np.intp)
        counts += np.bincount(cells, minlength=CELLS**2).reshape(CELLS, CELLS)
    pixels = shades(np.log(np.maximum(counts, 1)) / np.log(max(counts.max(), 2)), bytes=True)
    pixels[counts == 0] = 0
    panel.imshow(pixels, origin="lower", extent=(*x_limits, *y_limits), aspect="auto", interpolation="none")


def trend_line(
    panel: Axes, x: Floats, y: Floats, color: str = RED, dashes: Any = "-", zorder: float = 2
) -> None:
    panel.plot(x, y, color="white", linewidth=2.8, zorder=zorder)  # an edge that sets it off in grey print
    panel.plot(x, y, color=color, linewidth=1.6, linestyle=dashes, zorder=zorder)


def scatter_legend(count: int, point: str = "record", coloured: bool = False) -> str:
    """What a scatter plot of so many points shows, for a caption."""
    dense = f"Darker cells hold more {point}s." if count > MOST_POINTS and not coloured else None
    return sentences(dense, SMOOTH if count >= FEWEST else None)


def histogram(panel: Axes, values: Floats, sd: float, label: str) -> None:
    """The values' density, with that of a normal distribution around 0 unless `sd` is NaN."""
    bins = int(np.clip(2 * values.size ** (1 / 3), 5, 80))
    if values.size:
        panel.stairs(*np.histogram(values, bins, span(values), density=True), fill=True, color="#8fc1df")
    if sd > 0:
        z = np.linspace(-3.5, 3.5, 71)
        panel.plot(z * sd, np.exp(-(z**2) / 2) / (sd * np.sqrt(2 * np.pi)), **REFERENCE)
    panel.set(xlabel=label, ylabel="Density")


def against_normal(left: Axes, right: Axes, values: Floats, label: str) -> None:
    """A histogram and a Q-Q plot, against the standard normal distribution."""
    histogram(left, values, 1, label)
    ordered, n = np.sort(values), values.size
    ranks = np.arange(n)
    if n > MOST_POINTS:  # at even steps along the axis, far finer than a pixel, which keeps the extremes
        steps = np.linspace(ndtri(0.5 / n), -ndtri(0.5 / n), MOST_POINTS)
        ranks = np.unique((ndtr(steps) * n).astype(np.intp))
    expected = ndtri((ranks + 0.5) / n)
    points(right, expected, ordered[ranks])
    right.plot(span(expected), span(expected), **REFERENCE)
    right.set(xlabel="Standard normal quantile", ylabel=label)
