"""Grids of scatter plots, with the options that all of them take: facets, colours, log axes, limits and size."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from pmxreport.data.groups import Grouping, group
from pmxreport.exhibits import marks
from pmxreport.exhibits.drawing import GREY, RED, REFERENCE, SERIES, house_style
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.panels import Limits, add_legend, fitting, grid, label_as_log, span, widest_panel
from pmxreport.exhibits.view import ExhibitText, View, pages
from pmxreport.faults import Refusal
from pmxreport.params.subgroup import Subgroup
from pmxreport.results.groups import AnyResult
from pmxreport.stats.smooth import smooth
from pmxreport.stats.values import Floats, Ints, Mask
from pmxreport.wording import counted, sentences, with_unit

BANDS = (-2, 0, 2)
_DOTTED: dict[str, Any] = REFERENCE | {"linestyle": ":"}
MOST_FACETS, MOST_COLOURS, LEGEND_COLUMNS = 48, 8, 4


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

    def draw(self, panel: Axes, colours: "Colours | None" = None) -> None:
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
            panel.set_xticks(
                range(len(plot.categories)), [textwrap.fill(name, 12) for name in plot.categories], size=8
            )
        else:
            marks.trend_line(panel, *smooth(plot.x, plot.y), "black" if colours else RED)
        if plot.identity:
            panel.plot(x_ends, x_ends, **REFERENCE)
        for height in () if plot.identity else plot.lines:
            panel.axhline(height, **(_DOTTED if height else REFERENCE))
        for name, axis, ends in (("x", panel.xaxis, x_ends), ("y", panel.yaxis, y_ends)):
            if name in plot.log:
                label_as_log(axis, ends)
        panel.set(title=plot.title, xlabel=plot.x_label, ylabel=plot.y_label, xlim=x_ends, ylim=y_ends)


def against_columns(
    view: View[Any], names: Sequence[str], y: Floats, rows: Ints, label: str, **rest: Any
) -> list[Plot]:
    """A plot of some rows' values against each of any columns, or against the column of a subgroup variable."""
    variables = list(map(view.variable, names))
    table, plots = view.dataset_with([variable.column for variable in variables]), []
    for variable in variables:
        coded = isinstance(variable.labels, dict) or table.column(variable.column).parsed[1][rows].any()
        if coded and view.options.against:  # the usual columns, such as the time, must hold numbers
            grouping, codes = _levels(view, variable, [rows], "against", MOST_COLOURS)
            spread = (np.arange(rows.size) * 0.618034) % 1 - 0.5  # even, and the same on every run
            plots.append(
                Plot(
                    codes[rows] + spread / 2,
                    y,
                    rows,
                    variable.title,
                    label,
                    categories=grouping.levels,
                    **rest,
                )
            )
        else:
            x_label = with_unit(variable.column, view.unit_of(variable.column))
            plots.append(Plot(table.numbers_at(variable.column, rows), y, rows, x_label, label, **rest))
    return plots


@dataclass(frozen=True)
class Colours:
    """The levels by which points are coloured, with the style of each."""

    grouping: Grouping
    codes: Ints
    """For each row of the data."""
    styles: list[dict[str, Any]]


def scatter_figures(
    view: View[Any], text: ExhibitText, plots: Sequence[Plot], columns: int, results: Sequence[AnyResult] = ()
) -> Iterator[Exhibit]:
    """The plots as the view's options ask, on as many pages as they need, with a caption that says how."""
    if not plots:
        return
    options, square = view.options, plots[0].identity
    plots, said = _on_axes(view, plots)
    rows = [plot.rows for plot in plots]
    colours = _colours(view, options.color, rows) if options.color else None
    if colours:
        said += [f"Colour is by {colours.grouping.name}.", colours.grouping.definition]
    height, most_rows = (2.1, 2) if square else (1.3, 3)
    if options.facet:
        facets, codes = _levels(view, view.variable(options.facet), rows, "facet", MOST_FACETS)
        said += [f"Panels are by {facets.name}, on the same axes.", facets.definition]
        plots = [part for plot in plots for part in _facets(plot, facets, codes[plot.rows])]
        columns = 2 if len(facets.levels) in (1, 2, 4) else 3
        most_rows = 2 if square and len(facets.levels) < 3 else 3
    alike = len({plot.y_label for plot in plots}) == 1 and (not square or bool(options.facet))
    gap, width = 0.5 if alike else 0.75, None
    if options.size:
        width, height = options.size
        columns, most_rows = fitting(width, height, gap)
    elif len(plots) == 1:
        columns, (width, height) = 1, (2.8, 2.8) if square else (4.4, 1.9)
    elif square:
        width = height = min(widest_panel(columns, gap), height if most_rows == 2 else 1.6)
    top = 0.1 + 0.15 * max(1 + plot.title.count("\n") for plot in plots)
    legend_lines = -(-len(colours.styles) // LEGEND_COLUMNS) if colours else 0
    text = replace(text, caption=sentences(text.caption, *dict.fromkeys(said)))
    for page in pages(plots, most_rows * columns):
        with house_style():
            figure, axes = grid(
                len(page), columns, height, width=width, gap=gap, top=top, legend_lines=legend_lines
            )
            for i, (plot, panel) in enumerate(zip(page, axes, strict=True)):
                plot.draw(panel, colours)
                panel.yaxis.label.set_visible(not (alike and i % columns))
            if colours:
                handles = [Line2D([], [], linestyle="none", **style) for style in colours.styles]
                labels = map(colours.grouping.level_name, colours.grouping.levels)
                add_legend(figure, dict(zip(labels, handles, strict=True)), LEGEND_COLUMNS)
        yield text.figure(figure, results)


def _on_axes(view: View[Any], plots: Sequence[Plot]) -> tuple[list[Plot], list[str]]:
    """The plots on their axes, and sentences on the points that these leave out."""
    options, placed, omitted, beyond = view.options, [], 0, 0
    for plot in (plot.take(np.isfinite(plot.x) & np.isfinite(plot.y)) for plot in plots):
        can_be_log = "xy" if plot.identity or not plot.lines else "x"
        if options.log and not plot.identity and not plot.categories:
            if options.log is not True and options.log not in can_be_log:
                raise Refusal(f"log: {plot.y_label} has both signs, so only the x axis can be logarithmic.")
            log = can_be_log if options.log is True else options.log
            positive = ((plot.x > 0) | ("x" not in log)) & ((plot.y > 0) | ("y" not in log))
            omitted, plot = omitted + int((~positive).sum()), plot.take(positive)
            x, y = (
                np.log10(values) if name in log else values for name, values in (("x", plot.x), ("y", plot.y))
            )
            plot = replace(plot, x=x, y=y, log=log)
        placed.append(plot)
    shared = span(*(values for plot in placed for values in (plot.x, plot.y))) if plots[0].identity else None
    for i, plot in enumerate(placed):
        x_ends, y_ends = (shared, shared) if shared else plot.own_ends()
        x_ends = axis_ends("xlim", options.xlim, "x" in plot.log) or x_ends
        y_ends = axis_ends("ylim", options.ylim, "y" in plot.log) or y_ends
        if options.xlim or options.ylim:
            beyond += int(((plot.x != plot.x.clip(*x_ends)) | (plot.y != plot.y.clip(*y_ends))).sum())
        placed[i] = replace(plot, ends=(x_ends, y_ends))
    said = [f"Log axes omit {counted(omitted, 'point')} of 0 or less."] if omitted else []
    if beyond:
        said.append(
            f"{counted(beyond, 'point lies', 'points lie')} beyond the axes; the smooth includes such points."
        )
    return placed, said


def axis_ends(key: str, given: Sequence[float] | None, log: bool) -> Limits | None:
    """The limits that an option gives, as they are drawn."""
    if given is None:
        return None
    if log and given[0] <= 0:
        raise Refusal(f"{key}: a logarithmic axis must start above 0.")
    low, high = np.log10(given) if log else given
    return float(low), float(high)


def _facets(plot: Plot, facets: Grouping, codes: Ints) -> Iterator[Plot]:
    for code in np.unique(codes):
        name = textwrap.shorten(facets.level_name(facets.levels[code]), 30, placeholder="…")
        yield replace(
            plot.take(codes == code),
            among=plot.x.size,
            title="\n".join(filter(None, [textwrap.shorten(plot.title, 26, placeholder="…"), name])),
        )


def _levels(
    view: View[Any], variable: Subgroup, rows: list[Ints], key: str, most: int
) -> tuple[Grouping, Ints]:
    """The variable's levels among some rows, and a code for each row of the data."""
    table = view.dataset_with([variable.column])
    used = table.mask(np.concatenate(rows))
    if not variable.cuts and len(table.labels(variable.column, used).take(used).present()) > most:
        raise Refusal(
            f"{key}: {variable.column} has more than {most} values.",
            f'Give cut points, as in {key}={{"column": "{variable.column}", "cuts": [...]}}.'
            if key != "against"
            else "",
        )
    grouping, codes = group(table, variable, used, view.params.origin), np.full(len(table), -1)
    codes[used] = grouping.codes
    return grouping, codes


def _colours(view: View[Any], entry: str | Subgroup, rows: list[Ints]) -> Colours:
    """A colour and a marker for each level. A column of many numbers is shaded by round steps of its values."""
    variable = view.variable(entry)
    table = view.dataset_with([variable.column])
    labels = table.column(variable.column).labels.take(np.concatenate(rows))
    if labels.numeric and not variable.cuts and len(labels.present()) > MOST_COLOURS:
        steps = np.quantile(labels.values[labels.codes[labels.codes >= 0]], [0.2, 0.4, 0.6, 0.8])
        variable = Subgroup(
            column=variable.column, cuts=tuple(sorted({float(f"{step:.2g}") for step in steps}))
        )
    grouping, codes = _levels(view, variable, rows, "color", MOST_COLOURS)
    count = len(grouping.levels)
    if count <= len(SERIES) and not variable.cuts:
        return Colours(
            grouping, codes, [{key: style[key] for key in ("color", "marker")} for style in SERIES[:count]]
        )
    ordered = len(variable.cuts) + 1 if variable.cuts else count
    shades: list[Any] = [*map(tuple, colormaps["viridis"](np.linspace(0, 0.85, ordered))), GREY]
    return Colours(grouping, codes, [{"color": shades[i], "marker": "os^DvPX<"[i % 8]} for i in range(count)])
