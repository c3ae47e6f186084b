"""Figures with a labelled row for each group, in the order of the tables: forests, boxes and ranges."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import blended_transform_factory, offset_copy

from pmxreport.data.groups import Grouping
from pmxreport.exhibits.drawing import BLUE, REFERENCE, height_of, width_of, wrapped
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.panels import PAD, Key, Panel, draw_panels
from pmxreport.exhibits.scales import Scale
from pmxreport.exhibits.view import ExhibitText, pages
from pmxreport.results.groups import AnyResult, GroupResult, by_group, by_variable
from pmxreport.stats.values import Floats, Ints, Statistics

ROW, LABEL_WIDTH, INDENT, MOST_HEIGHT = 0.19, 2.0, 0.13, 6.3  # inches
BOX_LEGEND = (
    "A box spans the quartiles, with a bar at the median and a diamond at the mean; whiskers reach the 5th and "
    "95th percentiles."
)
_BOX = ("p5", "p25", "p50", "p75", "p95", "mean")
_BOX_AND_INTERVAL = (*_BOX, "mean_error_lower", "mean_error_upper")


@dataclass(frozen=True)
class RowPanel:
    """One panel of a figure. The panels of a figure have results for the same groups."""

    rows: Sequence[AnyResult]
    draw: Callable[[Axes, Floats, Sequence[AnyResult]], None]
    """Draws some of the results, each at its distance from the top in inches."""
    x: Scale
    title: str = ""
    aside: float = 0
    """The width of what `draw` writes at the right of the axes."""


@dataclass(frozen=True)
class _Line:
    """A heading, or the label of a result with its position among the panels' rows."""

    text: str
    position: int | None
    bold: bool
    height: float


def row_figures(
    panels: Sequence[RowPanel], pooled: str = "", row_height: float = ROW, key: Key = ()
) -> Iterator[tuple[Figure, list[AnyResult]]]:
    """The panels side by side, on as many pages as the rows need; each page with the results that it shows."""
    for lines in _pages_of(list(_lines(panels[0].rows, pooled, row_height))):
        height = sum(line.height for line in lines)
        y = Scale("", (height, 0))
        left = INDENT + max(width_of(line.text, line.bold) for line in lines) + 1.5 * PAD
        placed = []
        for panel in panels:
            rows = [panel.rows[line.position] for line in lines if line.position is not None]
            draw = partial(_draw_rows, panel, rows, lines, panel is panels[0])
            placed.append(Panel(draw, panel.x, y, panel.title, key, results=rows))
        yield from draw_panels(placed, len(panels), height, beside=(left, max(p.aside for p in panels)))


def _lines(rows: Sequence[AnyResult], pooled: str, row_height: float) -> Iterator[_Line]:
    def line(label: str, position: int | None, bold: bool, least: float) -> _Line:
        text = wrapped(label, LABEL_WIDTH, bold)
        return _Line(text, position, bold, max(height_of(text) + 0.04, least))

    positions = iter(range(len(rows)))
    for levels in by_variable(rows):
        if not levels[0].pooled:
            yield line(levels[0].heading, None, True, ROW)
        for row in levels:
            yield line(pooled if row.pooled else row.label, next(positions), row.pooled, row_height)


def _pages_of(lines: list[_Line]) -> Iterator[list[_Line]]:
    """The lines of each page. A heading is repeated where its rows go on, and never ends a page."""
    page: list[_Line] = []
    heading = lines[0]
    for line in lines:
        used = sum(each.height for each in page)
        if line.position is None:
            heading = line
            if used >= MOST_HEIGHT - 2 * ROW:
                yield page
                page = []
        elif used >= MOST_HEIGHT and page[-1] is not heading:
            yield page
            page = [heading]
        page.append(line)
    yield page


def _draw_rows(
    panel: RowPanel, rows: list[AnyResult], lines: list[_Line], labelled: bool, axes: Axes
) -> None:
    heights = np.array([line.height for line in lines])
    middles = np.cumsum(heights) - heights / 2
    axes.yaxis.set_visible(False)
    axes.spines["left"].set_visible(False)
    if labelled:
        figure = axes.figure
        place = blended_transform_factory(figure.transSubfigure, axes.transData)
        for line, y in zip(lines, middles, strict=True):
            x, weight = (0.003, "bold") if line.bold else (0.02, "normal")
            figure.text(x, y, line.text, transform=place, va="center", weight=weight)
    panel.draw(axes, middles[[line.position is not None for line in lines]], rows)


def both_ways(left: str, right: str) -> str:
    """A line for an axis's label that says what lies to each side."""
    space = "\N{NO-BREAK SPACE}"
    return f"←{space}{left}{4 * space} {right}{space}→"


def column_of(rows: Sequence[AnyResult], statistic: str) -> Floats:
    """A statistic of each result; NaN where it has none."""
    return np.array([row.number(statistic) if statistic in row.statistics else np.nan for row in rows])


def boxes(groupings: Sequence[Grouping], values: Floats, subjects: Ints | None = None) -> list[AnyResult]:
    """The percentiles, mean and counts of each level's values. The groupings have a code for each value."""

    def summarise(members: Ints) -> GroupResult[str]:
        if not members.size:
            return GroupResult({}, detail="0")
        chosen, counts = values[members], f"{members.size:,}"
        if subjects is not None:
            counts += f" ({np.count_nonzero(np.bincount(subjects[members])):,})"
        percentiles = np.quantile(chosen, [0.05, 0.25, 0.5, 0.75, 0.95])
        box: Statistics = dict(zip(_BOX, [*percentiles, chosen.mean()], strict=True))
        return GroupResult(box, detail=counts)

    return list(by_group(groupings, summarise))


def box_panel(rows: Sequence[AnyResult], label: str, title: str = "") -> RowPanel:
    """A panel of `boxes` with their counts at the right, and with the interval of the mean where they have one."""
    x = Scale.around(label, np.zeros(1), *(column_of(rows, name) for name in _BOX_AND_INTERVAL))
    counts = max((width_of(row.detail) for row in rows), default=0)
    return RowPanel(rows, _draw_boxes, x, title, aside=counts + PAD)


def box_figures(
    text: ExhibitText, panels: Sequence[RowPanel], across: int = 2, results: Sequence[AnyResult] = ()
) -> Iterator[Exhibit]:
    if panels and panels[0].rows:
        for some in pages(panels, across):
            for figure, _ in row_figures(some):
                yield text.figure(figure, results)


def _draw_boxes(axes: Axes, y: Floats, rows: Sequence[AnyResult]) -> None:
    low, first, median, third, high, mean, lower, upper = (column_of(rows, n) for n in _BOX_AND_INTERVAL)
    axes.hlines(y, low, high, color=BLUE, linewidth=0.6)
    axes.hlines(y, first, third, color="#b9d9ec", linewidth=9)
    axes.plot(median, y, "|", color=BLUE, markersize=9, markeredgewidth=1.2)
    axes.hlines(y, lower, upper, color="black", linewidth=1.3)
    axes.plot(mean, y, "D", color="black", markersize=3)
    axes.axvline(0, **REFERENCE)
    widest = max(width_of(row.detail) for row in rows)
    aside = offset_copy(axes.get_yaxis_transform(), axes.get_figure(root=True), x=widest + PAD / 2)
    for height, row in zip(y, rows, strict=True):
        axes.text(1, height, row.detail, transform=aside, ha="right", va="center")
