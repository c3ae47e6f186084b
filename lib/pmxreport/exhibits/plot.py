"""One panel of a scatter plot: its points, and how it draws them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from pmxreport.data.groups import Grouping
from pmxreport.exhibits import marks
from pmxreport.exhibits.drawing import RED, REFERENCE
from pmxreport.exhibits.panels import Limits, label_as_log, span
from pmxreport.stats.smooth import smooth
from pmxreport.stats.values import Floats, Ints, Mask

_DOTTED: dict[str, Any] = REFERENCE | {"linestyle": ":"}


@dataclass(frozen=True)
class Colours:
    """The levels by which points are coloured, with the style of each."""

    grouping: Grouping
    codes: Ints
    """For each row of the data."""
    styles: list[dict[str, Any]]


@dataclass(frozen=True)
class Plot:
    """One panel. Points that lack an x or a y are not drawn."""

    x: Floats
    y: Floats
    rows: Ints
    """The row of the data that each point stands for."""
    x_label: str
    y_label: str
    title: str = ""
    lines: tuple[float, ...] = (0,)
    """The heights of reference lines. If 0 is among them, the axis is symmetric about it."""
    identity: bool = False
    log: str = ""
    """The axes, of x and y, whose values are decimal logarithms, to be labelled in the original unit."""
    ends: tuple[Limits, Limits] | None = None
    categories: Sequence[str] = ()
    """The names of the whole numbers on the x axis, where it stands for a column of text."""

    column: str = ""
    """The column on the x axis, where the caption is to name it."""
    of_logarithms: bool = False
    """Whether the x values are logarithms in the data, so that a log axis has nothing to add."""
    among: int = 0
    """How many points it had before it was split into facets, which are all drawn alike."""

    def take(self, chosen: Mask) -> "Plot":
        return (
            self
            if chosen.all()
            else replace(self, x=self.x[chosen], y=self.y[chosen], rows=self.rows[chosen])
        )

    def own_ends(self) -> tuple[Limits, Limits]:
        reach = np.abs(np.r_[self.y.min(initial=0), self.y.max(initial=0), self.lines]).max()
        heights = self.y if "y" in self.log else np.array([-reach if 0 in self.lines else 0, reach])
        return (-0.5, len(self.categories) - 0.5) if self.categories else span(self.x), span(heights)

    def draw(self, panel: Axes, colours: Colours | None = None) -> None:
        plot = self.take(np.isfinite(self.x) & np.isfinite(self.y))
        x_ends, y_ends = plot.ends or plot.own_ends()
        count = plot.among or plot.x.size
        if colours:
            for code, style in enumerate(colours.styles):
                own = colours.codes[plot.rows] == code
                marks.points(panel, plot.x[own], plot.y[own], count, **style)
        elif count <= marks.MOST_POINTS:
            marks.points(panel, plot.x, plot.y, count)
        else:
            marks.density(panel, plot.x, plot.y, x_ends, y_ends)
        if plot.categories:
            panel.set_xticks(range(len(plot.categories)), plot.categories)
        else:
            marks.trend_line(panel, *smooth(plot.x, plot.y), "black" if colours else RED)
        plot.frame(panel)

    def frame(self, panel: Axes) -> None:
        """All but the points and their smooth: the reference lines, the axes and the title."""
        x_ends, y_ends = self.ends or self.own_ends()
        if self.identity:
            panel.plot(x_ends, x_ends, **REFERENCE)
        for height in () if self.identity else self.lines:
            panel.axhline(height, **(_DOTTED if height else REFERENCE))
        for name, axis, ends in (("x", panel.xaxis, x_ends), ("y", panel.yaxis, y_ends)):
            if name in self.log:
                label_as_log(axis, ends)
        panel.set(title=self.title, xlabel=self.x_label, ylabel=self.y_label, xlim=x_ends, ylim=y_ends)
