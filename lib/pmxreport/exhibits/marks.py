"""What is drawn on one panel, from plain arrays: points with a smooth, a histogram, a Q-Q plot."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, LinearSegmentedColormap
from scipy.special import ndtr, ndtri

from pmxreport.exhibits.drawing import BLUE, RED, REFERENCE
from pmxreport.exhibits.panels import Panel
from pmxreport.exhibits.scales import Scale
from pmxreport.stats.smooth import FEWEST, smooth
from pmxreport.stats.values import Floats
from pmxreport.wording import sentences

MOST_POINTS, CELLS, AT_ONCE = 5000, 120, 50_000
SMOOTH = "The solid line is a smooth."
GREYS = LinearSegmentedColormap.from_list("grey density", ["#d0d0d0", "#707070"])
_SHADES = LinearSegmentedColormap.from_list("density", ["#69acd3", BLUE, "#00263d"])


def points(axes: Axes, x: Floats, y: Floats, among: int = 0, **style: Any) -> None:
    """Draw points as pixels, so that no record's values can be read from the file. `among` is the panel's total."""
    usual: dict[str, Any] = {"marker": "o", "color": BLUE, "markeredgewidth": 0}
    if max(x.size, among) <= 300:
        usual |= {"markersize": 3.5, "alpha": 0.7}
    else:
        usual |= {"markersize": 2.4, "alpha": 0.4}
    axes.plot(x, y, linestyle="none", rasterized=True, **usual | style)


def density(axes: Axes, x: Floats, y: Floats, shades: Colormap = _SHADES) -> None:
    """Draw cells that are darker where they hold more points. A single point still colours its cell."""
    to_panel = axes.transScale + axes.transLimits
    counts = np.zeros(CELLS**2, dtype=np.intp)
    for start in range(0, x.size, AT_ONCE):
        part = slice(start, start + AT_ONCE)
        column, row = CELLS * to_panel.transform(np.column_stack([x[part], y[part]])).T
        inside = (column >= 0) & (column < CELLS) & (row >= 0) & (row < CELLS)
        cells = row[inside].astype(np.intp) * CELLS + column[inside].astype(np.intp)
        counts += np.bincount(cells, minlength=CELLS**2)
    pixels = shades(np.log(np.maximum(counts, 1)) / np.log(max(counts.max(), 2)), bytes=True)
    pixels[counts == 0] = 0
    axes.imshow(
        pixels.reshape(CELLS, CELLS, 4),
        origin="lower",
        extent=(0, 1, 0, 1),
        transform=axes.transAxes,
        aspect="auto",
        interpolation="none",
    )


def trend_line(
    axes: Axes, x: Floats, y: Floats, color: str = RED, dashes: Any = "-", zorder: float = 2
) -> None:
    """Draw the smooth of the points as they lie on the axes: on a log axis, that of the logarithms."""
    x_scale, y_scale = axes.xaxis.get_transform(), axes.yaxis.get_transform()
    along, trend = smooth(x_scale.transform(x), y_scale.transform(y))
    line = x_scale.inverted().transform(along), y_scale.inverted().transform(trend)
    axes.plot(*line, color="white", linewidth=2.8, zorder=zorder)  # an edge that sets it off in grey print
    axes.plot(*line, color=color, linewidth=1.6, linestyle=dashes, zorder=zorder)


def scatter_legend(count: int, point: str = "record", coloured: bool = False) -> str:
    """What a scatter plot of so many points shows, for a caption."""
    said = []
    if count > MOST_POINTS and not coloured:
        said.append(f"Darker cells hold more {point}s.")
    if count >= FEWEST:
        said.append(SMOOTH)
    return sentences(*said)


def histogram(values: Floats, sd: float, label: str) -> Panel:
    """A panel of the values' density, with that of a normal distribution around 0 unless `sd` is NaN."""
    bins = int(np.clip(2 * values.size ** (1 / 3), 5, 80))
    counts, edges = np.histogram(values, bins, Scale.around(label, values).ends)
    heights = counts / max(values.size, 1) / np.diff(edges)
    x = normal = np.empty(0)
    if sd > 0:
        x = sd * np.linspace(-3.5, 3.5, 71)
        normal = np.exp(-((x / sd) ** 2) / 2) / (sd * np.sqrt(2 * np.pi))

    def draw(axes: Axes) -> None:
        axes.stairs(heights, edges, fill=True, color="#8fc1df")
        axes.plot(x, normal, **REFERENCE)

    top = 1.05 * max([*heights, *normal]) or 1
    return Panel(draw, Scale.around(label, edges, x), Scale("Density", (0, top)))


def against_normal(values: Floats, label: str) -> list[Panel]:
    """A histogram and a Q-Q plot, against the standard normal distribution."""
    n = values.size
    ranks = np.arange(n)
    if n > MOST_POINTS:  # at even steps along the axis, far finer than a pixel, which keeps the extremes
        steps = np.linspace(ndtri(0.5 / n), -ndtri(0.5 / n), MOST_POINTS)
        ranks = np.unique((ndtr(steps) * n).astype(np.intp))
    expected, found = ndtri((ranks + 0.5) / n), np.sort(values)[ranks]
    x = Scale.around("Standard normal quantile", expected)

    def draw(axes: Axes) -> None:
        points(axes, expected, found)
        axes.plot(x.ends, x.ends, **REFERENCE)

    return [histogram(values, 1, label), Panel(draw, x, Scale.around(label, expected, found))]
