"""Figures with a labelled row for each group, in the order of the tables: forests, boxes and ranges."""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import blended_transform_factory

from pmxreport.data.groups import Grouping
from pmxreport.exhibits.drawing import BLUE, REFERENCE, house_style
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.panels import add_legend, grid, span
from pmxreport.exhibits.view import ExhibitText, pages
from pmxreport.results.groups import AnyResult, GroupResult, by_group, by_variable
from pmxreport.stats.values import Floats, Ints, Statistics

MOST_LINES = 34
BOX_LEGEND = (
    "A box spans the quartiles, with a bar at the median and a diamond at the mean; whiskers reach the 5th and "
    "95th percentiles."
)
_BOX = ("p5", "p25", "p50", "p75", "p95", "mean")


@dataclass(frozen=True)
class RowPanel:
    """One panel of a figure. The panels of a figure have results for the same groups."""

    rows: Sequence[AnyResult]
    draw: Callable[[Axes, Floats, Sequence[AnyResult]], None]
    """Draws some of the results, each at its height."""
    label: str = ""
    title: str = ""


def row_figures(
    panels: Sequence[RowPanel],
    pooled: str = "",
    top: float = 0.25,
    xlim: Sequence[float] | None = None,
    *,
    pitch: float = 1,
    legend: dict[str, Any] | None = None,
) -> Iterator[tuple[Figure, list[AnyResult]]]:
    """The panels side by side, on as many pages as the rows need; each page with the results that it shows.

    `pitch` is the least height of a result's row, in lines, which is also the unit of the heights that are drawn at.
    """
    lines: list[tuple[str, int | None]] = []  # a label with the position of its result, or a heading
    position = iter(range(len(panels[0].rows)))
    for levels in by_variable(panels[0].rows):
        lines += [] if levels[0].pooled else [(levels[0].heading, None)]
        lines += [(pooled if row.pooled else row.label, next(position)) for row in levels]
    across = max(min(95 // (max(map(len, legend or [""])) + 7), len(legend or ())), 1)
    legend_lines = -(-len(legend or ()) // across)
    for page in _pages_of_lines(lines, pitch):
        wrapped = [_wrapped(label) for label, _ in page]
        heights = np.array([_height(line, pitch) for line in page])
        ys, total = np.cumsum(heights) - heights / 2, float(heights.sum())
        left = 0.3 + 0.068 * max(len(line) for label in wrapped for line in label)
        drawn = [[panel.rows[i] for _, i in page if i is not None] for panel in panels]
        with house_style():
            figure, axes = grid(
                len(panels),
                len(panels),
                0.19 * total,
                left=left,
                gap=0.25,
                top=top,
                legend_lines=legend_lines,
            )
            if legend:
                add_legend(figure, legend, across)
            place = blended_transform_factory(figure.transFigure, axes[0].transData)
            for label, (_, i), y in zip(wrapped, page, ys, strict=True):
                x, weight = (0.002, "bold") if i is None or panels[0].rows[i].pooled else (0.02, "normal")
                figure.text(x, y, "\n".join(label), transform=place, va="center_baseline", weight=weight)
            for ax, panel, rows in zip(axes, panels, drawn, strict=True):
                ax.set(ylim=(total, 0), xlabel=panel.label, title=panel.title)
                ax.yaxis.set_visible(False)
                ax.spines["left"].set_visible(False)
                panel.draw(ax, ys[[i is not None for _, i in page]], rows)
                if xlim:
                    ax.set_xlim(*xlim)
        yield figure, [row for rows in drawn for row in rows]


def _pages_of_lines(
    lines: list[tuple[str, int | None]], pitch: float
) -> Iterator[list[tuple[str, int | None]]]:
    """As many as fit a page. A heading is repeated where its rows go on, and never ends a page."""
    page: list[tuple[str, int | None]] = []
    heading = lines[0]
    for line in lines:
        is_heading = line[1] is None
        heading = line if is_heading else heading
        if sum(_height(each, pitch) for each in page) >= MOST_LINES - 2 * is_heading:
            yield page
            page = [] if is_heading else [heading]
        page.append(line)
    yield page


def _height(line: tuple[str, int | None], pitch: float) -> float:
    return max(0.25 + 0.75 * len(_wrapped(line[0])), 1 if line[1] is None else pitch)


def _wrapped(label: str) -> list[str]:
    return textwrap.wrap(label, 36) or [""]


def column_of(rows: Sequence[AnyResult], statistic: str) -> Floats:
    """A statistic of each result; NaN where it has none."""
    return np.array([row.number(statistic) if statistic in row.statistics else np.nan for row in rows])


def boxes(groupings: Sequence[Grouping], values: Floats, subjects: Ints | None = None) -> list[AnyResult]:
    """The percentiles, mean and counts of each level's values. The groupings have a code for each value."""

    def summarise(members: Ints) -> GroupResult[str]:
        if not members.size:
            return GroupResult({}, detail="0")
        own, counts = values[members], f"{members.size:,}"
        if subjects is not None:
            counts += f" ({np.count_nonzero(np.bincount(subjects[members])):,})"
        box: Statistics = dict(
            zip(_BOX, [*np.quantile(own, [0.05, 0.25, 0.5, 0.75, 0.95]), own.mean()], strict=True)
        )
        return GroupResult(box, detail=counts)

    return list(by_group(groupings, summarise))


def box_figures(
    text: ExhibitText, panels: Sequence[RowPanel], across: int = 2, results: Sequence[AnyResult] = ()
) -> Iterator[Exhibit]:
    for some in pages(panels, across) if panels and panels[0].rows else ():
        yield from (text.figure(figure, results) for figure, _ in row_figures(some))


def draw_boxes(panel: Axes, y: Floats, rows: Sequence[AnyResult]) -> None:
    """Boxes with their counts at the right, and with the interval of the mean where the results have one."""
    low, first, median, third, high, mean, lower, upper = (
        column_of(rows, name) for name in (*_BOX, "mean_error_lower", "mean_error_upper")
    )
    panel.hlines(y, low, high, color=BLUE, linewidth=0.6)
    panel.hlines(y, first, third, color="#b9d9ec", linewidth=9)
    panel.plot(median, y, "|", color=BLUE, markersize=9, markeredgewidth=1.2)
    panel.hlines(y, lower, upper, color="black", linewidth=1.3)
    panel.plot(mean, y, "D", color="black", markersize=3)
    panel.axvline(0, **REFERENCE)
    for height, row in zip(y, rows, strict=True):
        panel.text(
            1, height, row.detail, transform=panel.get_yaxis_transform(), ha="right", va="center_baseline"
        )
    # The counts stand in the panel's right part, which the axis and the boxes leave free.
    start, end = span(np.nan_to_num(np.r_[low, high, mean, lower, upper, 0]))
    inches = panel.get_position().width * panel.get_figure(root=True).get_figwidth()  # type: ignore[union-attr]
    share = max(1 - (0.05 + 0.062 * max(len(row.detail) for row in rows)) / inches, 0.3)
    ticks = np.asarray(panel.xaxis.get_major_locator().tick_values(start, end))
    panel.set_xticks(ticks[(ticks >= start) & (ticks <= end)])
    panel.spines["bottom"].set_bounds(start, end)
    panel.xaxis.label.set_x(share / 2)
    panel.set_xlim(start, start + (end - start) / share)
