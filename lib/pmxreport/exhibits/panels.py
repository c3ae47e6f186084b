"""The one maker of styled axes, and grids of them. Lengths are in inches: figures are drawn at their final size."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from pmxreport.document.layout import TEXT_WIDTH
from pmxreport.stats.values import Floats

Limits = tuple[float, float]
LEFT, RIGHT, BOTTOM, LEGEND_LINE = 0.7, 0.12, 0.5, 0.2
FULL_HEIGHT, TALLEST = 2.5, 7.1
"""That of a panel of goodness of fit, and the most that a page has room for under a caption."""
SHARED_GAP = 0.25
"""Between panels that share the labels of their y axis."""


def add_panel(figure: Figure, x: float, y: float, width: float, height: float, small: bool = False) -> Axes:
    """Axes whose lower left corner is at x and y. Places are fixed, as a layout engine would draw everything twice."""
    wide, tall = figure.get_size_inches()
    panel = figure.add_axes((x / wide, y / tall, width / wide, height / tall))
    panel.xaxis.set_label_coords(0.5, -(0.22 if small else 0.27) / height)
    panel.yaxis.label.set_linespacing(1)
    panel.yaxis.set_label_coords(-(0.36 if small else 0.44) / width, 0.5)
    for axis in (panel.xaxis, panel.yaxis):
        axis.set_major_locator(MaxNLocator(3 if small and height < 0.9 else 5, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(_WholeValues())
        if small:
            axis.set_tick_params(length=2.5, pad=2)
    return panel


def grid(
    count: int,
    columns: int,
    height: float,
    *,
    width: float | None = None,
    left: float = LEFT,
    gap: float = 0.75,
    top: float = 0.25,
    strip: float = 0,
    legend_lines: int = 0,
    fill: bool = False,
) -> tuple[Figure, list[Axes]]:
    """A figure as wide as the text, with panels filled row by row, and room for a legend at its foot.

    With a `strip`, each panel is followed by a low one beneath it. With `fill`, the last reaches the right margin.
    """
    width = width or widest_panel(columns, gap, left)
    left += (
        (widest_panel(1, gap, left) - width) / 2 if count == 1 and not fill else 0
    )  # a lone one is centred
    pitch = top + height + strip + BOTTOM
    total = pitch * -(-count // columns) + LEGEND_LINE * legend_lines
    figure, axes = Figure(figsize=(TEXT_WIDTH, total)), []
    for row, column in (divmod(i, columns) for i in range(count)):
        x, y = left + column * (width + gap), total - (row + 1) * pitch + BOTTOM
        if fill and row * columns + column == count - 1:
            width = TEXT_WIDTH - RIGHT - x
        axes.append(add_panel(figure, x, y + strip, width, height))
        if strip:
            axes.append(add_panel(figure, x, y, width, strip - 0.1))
    return figure, axes


def widest_panel(columns: int, gap: float, left: float = LEFT) -> float:
    return (TEXT_WIDTH - left - RIGHT - gap * (columns - 1)) / columns


def fitting(width: float, height: float, gap: float) -> tuple[int, int]:
    """How many columns and rows of panels of a size fit on a page."""
    return int((TEXT_WIDTH - LEFT - RIGHT + gap) // (width + gap)), max(int(TALLEST // (height + 0.75)), 1)


def add_legend(figure: Figure, entries: dict[str, Any], columns: int | None = None) -> None:
    spacing: dict[str, Any] = {"borderaxespad": 0, "borderpad": 0.2, "columnspacing": 1, "handletextpad": 0.3}
    figure.legend(entries.values(), entries, loc="lower center", ncols=columns or len(entries), **spacing)


def span(*arrays: Floats) -> Limits:
    """A range that holds every value, with a margin."""
    filled = [values for values in arrays if values.size] or [np.ones(1)]
    low, high = min(values.min() for values in filled), max(values.max() for values in filled)
    margin = 0.04 * ((high - low) or abs(high) or 1)
    return float(low - margin), float(high + margin)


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


def tick_labels(values: Sequence[float], plain: Sequence[str]) -> list[str]:
    """The `plain` labels if they fit the margin, and else with exponents.

    >>> tick_labels([-0.00025, 0, 0.001], ["−0.00025", "0.00000", "0.00100"])
    ['−2.5e−4', '0', '1e−3']
    """
    if max(map(len, plain), default=0) <= 6:
        return list(plain)
    texts = (
        np.format_float_scientific(value, 8, trim="-", exp_digits=1) if value else "0" for value in values
    )
    short = [text.replace("+", "").replace("-", "−") for text in texts]
    return min(list(plain), short, key=lambda labels: max(map(len, labels)))


class _WholeValues(ScalarFormatter):
    """Labels with no factor set apart above the axis, where the panel's title would hide it."""

    def __init__(self) -> None:
        super().__init__(useOffset=False)
        self.set_scientific(False)

    def format_ticks(self, values: list[float]) -> list[str]:
        return tick_labels(values, super().format_ticks(values))
