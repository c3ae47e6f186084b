"""The frames that the chapter's figures share: grids of scatter plots, and rows of boxes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pmxreport.data.groups import Grouping
from pmxreport.data.table import Table
from pmxreport.document.blocks import Result
from pmxreport.exhibits.chapter import inputs_of
from pmxreport.exhibits.diagnostics.parts import in_parts
from pmxreport.exhibits.drawing import (
    BLUE,
    REFERENCE,
    figure_exhibit,
    house_style,
    pages_of_rows,
    panels,
    row_panels,
)
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.scatter import Plot, limits
from pmxreport.params.chapter import Chapter
from pmxreport.stats.values import Floats, Ints, Mask

BOX_LEGEND = (
    "A box spans the quartiles, with a bar at the median and a diamond at the mean; whiskers reach the 5th and "
    "95th percentiles."
)


@dataclass(frozen=True)
class Heading:
    """All of a figure but its drawing."""

    name: str
    title: str
    caption: str
    table: Table
    notes: Sequence[str] = ()
    results: Sequence[Result] = ()
    methods: Sequence[str] = ("goodness-of-fit",)

    def over(self, figure: Figure, continued: str = "") -> Exhibit:
        title, inputs = self.title + continued, inputs_of(self.table)
        return figure_exhibit(
            figure, self.name, title, self.caption, inputs, self.notes, self.results, self.methods
        )


def panel_title(params: Chapter, prediction: str) -> str:
    """The prediction's name, or only its column where that would not fit over a panel."""
    name = params.prediction_name(prediction)
    return name if len(name) <= 34 else prediction


def scatter_figures(heading: Heading, plots: Sequence[Plot], columns: int) -> Iterator[Exhibit]:
    square = any(plot.identity for plot in plots)
    height, rows = (2.1, 2) if square else (1.3, 3)
    alike = len({plot.y_label for plot in plots}) == 1 and not square
    for page, continued in in_parts(plots, rows * columns):
        with house_style():
            figure, axes = panels(len(page), columns, height, square=square, gap=0.5 if alike else 0.75)
            for i, (plot, panel) in enumerate(zip(page, axes, strict=True)):
                plot.draw(panel)
                panel.yaxis.label.set_visible(not (alike and i % columns))
        yield heading.over(figure, continued)


@dataclass(frozen=True)
class Box:
    quantiles: Floats
    mean: float
    counts: str


@dataclass(frozen=True)
class Series:
    """One panel of boxes. `values` and `subjects` have an entry for each of the groupings' `records`."""

    title: str
    label: str
    values: Floats
    records: Mask
    subjects: Ints | None = None
    bounds: dict[tuple[str, str], tuple[float, float]] = field(default_factory=dict)
    """An interval for the mean, by the names of grouping and level."""

    def boxes(self, grouping: Grouping) -> Iterator[Box | None]:
        for members in grouping.take(self.records).members():
            if not members.size:
                yield None
                continue
            values, counts = self.values[members], f"{members.size:,}"
            if self.subjects is not None:
                counts += f" ({np.count_nonzero(np.bincount(self.subjects[members])):,})"
            yield Box(np.quantile(values, [0.05, 0.25, 0.5, 0.75, 0.95]), float(values.mean()), counts)


def box_figures(
    heading: Heading, groupings: Sequence[Grouping], series: Sequence[Series], across: int = 2
) -> Iterator[Exhibit]:
    """Boxes in the order of the tables, with their counts at the right."""
    keys = [(each.name, level) for each in groupings for level in (None, *each.levels)]
    rows = [(level or name, level is None) for name, level in keys]
    for some, continued in in_parts(series, across) if rows else ():
        boxes = [[box for grouping in groupings for box in (None, *each.boxes(grouping))] for each in some]
        for page in pages_of_rows(rows):
            with house_style():
                figure, axes, ys = row_panels([rows[i] for i in page], len(some))
                for panel, each, its_boxes in zip(axes, some, boxes, strict=True):
                    drawn = [
                        (y, its_boxes[i], keys[i]) for y, i in zip(ys, page, strict=True) if not rows[i][1]
                    ]
                    _draw_boxes(panel, each, drawn)
            yield heading.over(figure, continued or " (continued)" * (page[1] > 1))


def _draw_boxes(
    panel: Axes, series: Series, rows: list[tuple[float, Box | None, tuple[str, str | None]]]
) -> None:
    filled = [(y, box, key) for y, box, key in rows if box]
    y = np.array([y for y, *_ in filled])
    low, first, median, third, high = np.reshape([box.quantiles for _, box, _ in filled], (-1, 5)).T
    means = np.array([box.mean for _, box, _ in filled])
    bounds = [series.bounds.get((name, level or ""), (np.nan, np.nan)) for *_, (name, level) in filled]
    lower, upper = np.reshape(bounds, (-1, 2)).T
    panel.hlines(y, low, high, color=BLUE, linewidth=0.6)
    panel.hlines(y, first, third, color="#b9d9ec", linewidth=9)
    panel.plot(median, y, "|", color=BLUE, markersize=9, markeredgewidth=1.2)
    panel.hlines(y, lower, upper, color="black", linewidth=1.3)
    panel.plot(means, y, "D", color="black", markersize=3)
    panel.axvline(0, **REFERENCE)
    counts = [box.counts if box else "0" for _, box, _ in rows]
    for (height, *_), text in zip(rows, counts, strict=True):
        panel.text(1, height, text, transform=panel.get_yaxis_transform(), ha="right", va="center_baseline")
    # The counts stand in the panel's right part, which the axis and the boxes leave free.
    start, end = limits(low, high, means, np.nan_to_num(lower), np.nan_to_num(upper), np.zeros(1))
    inches = panel.get_position().width * panel.get_figure(root=True).get_figwidth()  # type: ignore[union-attr]
    share = max(1 - (0.05 + 0.062 * max(map(len, counts))) / inches, 0.3)
    ticks = np.asarray(panel.xaxis.get_major_locator().tick_values(start, end))
    panel.set_xticks(ticks[(ticks >= start) & (ticks <= end)])
    panel.spines["bottom"].set_bounds(start, end)
    panel.xaxis.label.set_x(share / 2)
    panel.set(xlim=(start, start + (end - start) / share), title=series.title, xlabel=series.label)
