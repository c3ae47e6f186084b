"""The one layout of figures: panels in rows, on as many pages as they need.

Lengths are in inches, as figures are drawn at their final size. Every label is wrapped to its panel, and the
margins follow from the lines that this gives. A layout engine would measure each figure twice more, and wrap nothing.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import blended_transform_factory, offset_copy

from pmxreport.data.groups import Grouping
from pmxreport.document.layout import TEXT_WIDTH
from pmxreport.exhibits.drawing import BLUE, REFERENCE, Scale, height_of, house_style, width_of, wrapped
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.view import ExhibitText, pages
from pmxreport.results.groups import AnyResult, GroupResult, by_group, by_variable
from pmxreport.stats.values import Floats, Ints, Statistics

Style = dict[str, Any]
Key = Sequence[tuple[str, Style]]
"""The name of each series, with the style of its line."""

FULL_HEIGHT = 2.5  # of a panel of goodness of fit
SQUARE = 2.77  # the side of two square panels that fill a row
TALLEST = 7.1  # of a figure under its caption
NARROWEST = 0.6  # of a panel
STRIP = 0.5  # the height of a low panel beneath another
TICKS = 0.24  # from an x axis to the foot of its tick labels
PAD = 0.1
HANDLE = 0.45  # the sample of a line in a key, with the space around it
ROW, LABEL_WIDTH, INDENT, MOST_HEIGHT = 0.19, 2.0, 0.13, 6.3  # inches
BOX_LEGEND = "Box: quartiles and median; diamond: mean; whiskers: 5th and 95th percentiles."
_BOX = ("p5", "p25", "p50", "p75", "p95", "mean")
_BOX_AND_INTERVAL = (*_BOX, "mean_error_lower", "mean_error_upper")


@dataclass(frozen=True)
class Panel:
    """What one panel shows."""

    draw: Callable[..., None]
    """Draws on the panel's axes, and on those of its strip if it has one."""
    x: Scale
    y: Scale
    title: str = ""
    key: Key = ()
    strip: Scale | None = None
    """The y axis of a low panel beneath it."""
    foot: float = 0
    """The height of what `draw` writes under the tick labels."""
    results: Sequence[AnyResult] = ()


def draw_panels(
    panels: Sequence[Panel],
    columns: int | None,
    height: float,
    width: float = TEXT_WIDTH,
    beside: tuple[float, float] = (0, 0),
) -> Iterator[tuple[Figure, list[AnyResult]]]:
    """Each page's figure, with the results of its panels. What all panels share is printed once.

    Parameters:
        columns: The panels in a row; None for as many as fit.
        height, width: Those of a panel. It is narrower if the row has no room.
        beside: The room for what the panels themselves write: at the left of a row, and at the right of each.
    """
    if not panels:
        return
    layout = _Layout(panels, columns, height, width, beside)
    for rows in layout.pages():
        with house_style():
            figure = layout.draw(rows)
        results = (result for row in rows for panel in row for result in panel.results)
        yield figure, list(dict.fromkeys(results))


def grid(count: int, columns: int, height: float) -> tuple[Figure, list[Axes]]:
    """A figure of empty panels."""
    scale = Scale("", (0, 1))
    [(figure, _)] = draw_panels([Panel(lambda axes: None, scale, scale)] * count, columns, height)
    return figure, figure.axes


class _Legend:
    """A key, in the fewest rows that fit a width."""

    def __init__(self, key: Key, room: float) -> None:
        self.styles = [style for _, style in key]
        self.labels = [wrapped(label, max(room - HANDLE, NARROWEST)) for label, _ in key]
        widest = max(map(width_of, self.labels), default=0)
        self.rows = math.ceil(len(key) / max(room // (widest + HANDLE), 1))
        self.height = self.rows * (max(map(height_of, self.labels), default=0) + 0.02)

    def draw(self, figure: Figure, corner: Literal["upper left", "lower center"], x: float, y: float) -> None:
        if self.labels:
            figure.legend(
                [Line2D([], [], **style) for style in self.styles],
                self.labels,
                ncols=math.ceil(len(self.labels) / self.rows),
                loc=corner,
                bbox_to_anchor=(x / figure.get_figwidth(), y / figure.get_figheight()),
            )


class _Layout:
    """The measures that all pages of some panels share."""

    def __init__(
        self,
        panels: Sequence[Panel],
        columns: int | None,
        height: float,
        width: float,
        beside: tuple[float, float],
    ) -> None:
        self.panels, self.height = panels, height
        self.same_x_label = len({panel.x.label for panel in panels}) == 1
        self.same_y_label = len({panel.y.label for panel in panels}) == 1
        self.same_y = len({(panel.y, panel.strip) for panel in panels}) == 1
        self.same_key = all(panel.key == panels[0].key for panel in panels)

        uprights = [pair for panel in panels for pair in self.uprights(panel)]
        self.y_ticks = 1.5 * PAD + max(scale.widest_tick(length, True) for scale, length in uprights)
        y_label = max(height_of(wrapped(scale.label, length + 2 * PAD)) for scale, length in uprights)
        # The label of a tick at the end of an x axis reaches beyond it by half its width.
        overhang = max(0.13, *(panel.x.widest_tick(TEXT_WIDTH, False) / 2 for panel in panels))
        self.left = max(beside[0], self.y_ticks + y_label, overhang) + 0.03
        right = max(beside[1], overhang) + 0.01
        self.gap = right + overhang
        if not self.same_y:
            self.gap = right + self.y_ticks
        if not self.same_y_label:
            self.gap += y_label

        room = TEXT_WIDTH - self.left - right + self.gap
        self.columns = min(columns or max(int(room // (width + self.gap)), 1), len(panels))
        self.width = max(min(width, room / self.columns - self.gap), NARROWEST)
        spare = room - self.columns * (self.width + self.gap)
        self.left += max(spare, 0) / 2
        self.figure_width = TEXT_WIDTH + round(max(-spare, 0), 6)
        self.foot_legend = _Legend(panels[0].key if self.same_key else (), TEXT_WIDTH)

    def uprights(self, panel: Panel) -> list[tuple[Scale, float]]:
        """A panel's y axes from the top, each with its length."""
        if panel.strip:
            return [(panel.y, self.height), (panel.strip, STRIP)]
        return [(panel.y, self.height)]

    def title(self, panel: Panel) -> str:
        return wrapped(panel.title, self.width + PAD, bold=True)

    def x_label(self, panel: Panel) -> str:
        return wrapped(panel.x.label, self.width + 2 * PAD)

    def legends(self, row: Sequence[Panel]) -> dict[int, _Legend]:
        """The legends under a row's titles, by their first column. Neighbours with the same key share one."""
        found, column = {}, 0
        for key, run in groupby(row, lambda panel: panel.key):
            count = len(list(run))
            if key and not self.same_key:
                found[column] = _Legend(key, count * (self.width + self.gap) - self.gap + PAD)
            column += count
        return found

    def legend_height(self, row: Sequence[Panel]) -> float:
        return max((legend.height for legend in self.legends(row).values()), default=0)

    def above(self, row: Sequence[Panel]) -> float:
        """The height of a row's titles and legends."""
        return 1.2 * PAD + max(height_of(self.title(panel)) for panel in row) + self.legend_height(row)

    def row_height(self, row: Sequence[Panel]) -> float:
        axes = sum(length + PAD for _, length in self.uprights(row[0])) - PAD
        height = self.above(row) + axes + TICKS + max(panel.foot for panel in row)
        if self.same_x_label:
            return height
        return height + max(height_of(self.x_label(panel)) for panel in row)

    def page_height(self, rows: Sequence[Sequence[Panel]]) -> float:
        height = sum(map(self.row_height, rows)) + PAD / 2
        if self.same_x_label:
            height += height_of(self.x_label(rows[0][0]))
        if self.foot_legend.labels:
            height += PAD + self.foot_legend.height
        return height

    def pages(self) -> Iterator[list[Sequence[Panel]]]:
        """The rows of each page."""
        page: list[Sequence[Panel]] = []
        for row in pages(self.panels, self.columns):
            if page and self.page_height([*page, row]) > TALLEST:
                yield page
                page = []
            page.append(row)
        yield page

    def draw(self, rows: list[Sequence[Panel]]) -> Figure:
        top = self.page_height(rows)
        figure = Figure(figsize=(self.figure_width, top))
        for row, beneath in zip(rows, [*rows[1:], []], strict=True):
            y, legends = top - self.above(row), self.legends(row)
            for column, panel in enumerate(row):
                x = self.left + column * (self.width + self.gap)
                axes = self.add_axes(figure, panel, x, y, starts_row=column == 0)
                axes[0].set_title(self.title(panel), pad=5 + 72 * self.legend_height(row))
                if column >= len(beneath) or not self.same_x_label:
                    axes[-1].set_xlabel(self.x_label(panel))
                if column in legends:
                    legends[column].draw(figure, "upper left", x, y + self.legend_height(row) + 0.03)
                panel.draw(*axes)
            top -= self.row_height(row)
        self.foot_legend.draw(figure, "lower center", self.figure_width / 2, 0.03)
        return figure

    def add_axes(self, figure: Figure, panel: Panel, x: float, y: float, starts_row: bool) -> list[Axes]:
        """The axes of a panel and of its strip, from their upper left corner."""
        across, down = figure.get_size_inches()
        added = []
        for scale, length in self.uprights(panel):
            axes = figure.add_axes((x / across, (y - length) / down, self.width / across, length / down))
            panel.x.apply(axes, self.width, upright=False)
            scale.apply(axes, length, upright=True)
            axes.xaxis.set_label_coords(0.5, -(TICKS + panel.foot) / length)
            axes.yaxis.set_label_coords(-self.y_ticks / self.width, 0.5)
            axes.set_ylabel(
                wrapped(scale.label, length + 2 * PAD), visible=starts_row or not self.same_y_label
            )
            if self.same_y and not starts_row:
                axes.yaxis.set_tick_params(labelleft=False)
            added.append(axes)
            y -= length + PAD
        if panel.strip:
            added[0].xaxis.set_tick_params(labelbottom=False)
        return added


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


def boxes(
    groupings: Sequence[Grouping], values: Floats, subjects: Ints | None = None, fewest: int = 1
) -> list[AnyResult]:
    """The percentiles, mean and counts of each level that has the `fewest` values. The groupings have a code for each."""

    def summarise(members: Ints) -> GroupResult[str]:
        if members.size < fewest:
            return GroupResult({}, detail=str(members.size))
        chosen, counts = values[members], f"{members.size:,}"
        if subjects is not None:
            counts += f" ({np.count_nonzero(np.bincount(subjects[members])):,})"
        percentiles = np.quantile(chosen, [0.05, 0.25, 0.5, 0.75, 0.95])
        box: Statistics = dict(zip(_BOX, [*percentiles, chosen.mean()], strict=True))
        return GroupResult(box, detail=counts)

    return list(by_group(groupings, summarise))


def box_panel(
    rows: Sequence[AnyResult], label: str, title: str = "", lines: Sequence[float] = (0,)
) -> RowPanel:
    """A panel of `boxes` and reference `lines`, with counts at the right, and with any interval of the mean."""
    x = Scale.around(label, np.array(lines), *(column_of(rows, name) for name in _BOX_AND_INTERVAL))
    counts = max((width_of(row.detail) for row in rows), default=0)
    return RowPanel(rows, partial(_draw_boxes, lines), x, title, aside=counts + PAD)


def box_figures(
    text: ExhibitText, panels: Sequence[RowPanel], across: int = 2, results: Sequence[AnyResult] = ()
) -> Iterator[Exhibit]:
    if panels and panels[0].rows:
        for some in pages(panels, across):
            for figure, _ in row_figures(some):
                yield text.figure(figure, results)


def _draw_boxes(lines: Sequence[float], axes: Axes, y: Floats, rows: Sequence[AnyResult]) -> None:
    low, first, median, third, high, mean, lower, upper = (column_of(rows, n) for n in _BOX_AND_INTERVAL)
    axes.hlines(y, low, high, color=BLUE, linewidth=0.6)
    axes.hlines(y, first, third, color="#b9d9ec", linewidth=9)
    axes.plot(median, y, "|", color=BLUE, markersize=9, markeredgewidth=1.2)
    axes.hlines(y, lower, upper, color="black", linewidth=1.3)
    axes.plot(mean, y, "D", color="black", markersize=3)
    for line in lines:
        axes.axvline(line, **REFERENCE)
    write_aside(axes, y, [row.detail for row in rows])


def write_aside(axes: Axes, y: Floats, texts: Sequence[str]) -> None:
    """Write a column of texts at the right of a `RowPanel`."""
    right = max(map(width_of, texts)) + PAD / 2
    aside = offset_copy(axes.get_yaxis_transform(), axes.get_figure(root=True), x=right)
    for height, text in zip(y, texts, strict=True):
        axes.text(1, height, text, transform=aside, ha="right", va="center")
