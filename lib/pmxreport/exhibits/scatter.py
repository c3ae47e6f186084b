"""Scatter plots against any columns, with the facets and colours that the options ask for; histograms and Q-Q plots."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Colormap, LinearSegmentedColormap
from scipy.special import ndtr, ndtri

from pmxreport.data.groups import MISSING, Grouping, group
from pmxreport.document.layout import letters
from pmxreport.document.numbers import fixed
from pmxreport.exhibits.drawing import BLUE, GREY, RED, REFERENCE, SERIES, Scale, extremes, has_place
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.panels import FULL_HEIGHT, SQUARE, Panel, Style, draw_panels
from pmxreport.exhibits.view import ExhibitText, View
from pmxreport.faults import Refusal
from pmxreport.params.subgroup import Subgroup
from pmxreport.results.groups import AnyResult
from pmxreport.stats.smooth import FEWEST, smooth
from pmxreport.stats.values import Floats, Ints, Mask
from pmxreport.wording import counted, in_sentence, listed, sentences

MOST_POINTS, CELLS, AT_ONCE = 5000, 120, 50_000
SMOOTH = "Solid line: smooth."
GREYS = LinearSegmentedColormap.from_list("grey density", ["#d0d0d0", "#707070"])
_SHADES = LinearSegmentedColormap.from_list("density", ["#69acd3", BLUE, "#00263d"])
BANDS = (-2, 0, 2)
MOST_FACETS, MOST_COLOURS = 48, 8
SMALL = 1.6
"""The height of a panel among many, in inches."""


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


def _joined(axes: Axes, x: Floats, y: Floats, curves: Ints, color: Any) -> None:
    """Draw a line through each run of points that are on the same curve, as pixels like the points."""
    lines = np.split(np.column_stack([x, y]), np.flatnonzero(np.diff(curves)) + 1)
    axes.add_collection(LineCollection(lines, colors=[color], linewidths=0.6, alpha=0.6, rasterized=True))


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


@dataclass(frozen=True)
class Colours:
    """The levels by which points are coloured, with the style of each."""

    grouping: Grouping
    codes: Ints
    """For each row of the data."""
    styles: list[Style]


@dataclass(frozen=True)
class Plot:
    """The points of one panel."""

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
    """Which of the axes x and y are logarithmic."""
    categories: Sequence[str] = ()
    """The names of the whole numbers on the x axis, where it stands for a column of text."""
    column: str = ""
    """The column on the x axis, where the caption is to name it."""
    of_logarithms: bool = False
    """Whether the x values are logarithms in the data, so that a log axis has nothing to add."""
    from_zero: bool = True
    """Whether a linear y axis holds 0."""
    curves: Ints | None = None
    """For each row of the data, the line that it is on, where points are joined in their order and not smoothed."""

    def take(self, chosen: Mask) -> "Plot":
        if chosen.all():
            return self
        return replace(self, x=self.x[chosen], y=self.y[chosen], rows=self.rows[chosen])

    def drawable(self) -> "Plot":
        """The plot without the points that have no place on its axes."""
        return self.take(has_place(self.x, "x" in self.log) & has_place(self.y, "y" in self.log))

    def scales(self, alike: Sequence["Plot"] = ()) -> tuple[Scale, Scale]:
        """The x and y axis. With a line of identity, both hold all the points of the plots that are `alike` too."""
        if self.identity:
            values = [values for plot in (self, *alike) for values in (plot.x, plot.y)]
            x = Scale.around(self.x_label, *values, log=bool(self.log))
            return x, replace(x, name=self.y_label)
        x = Scale.around(self.x_label, self.x, log="x" in self.log)
        if self.categories:
            x = replace(x, ends=(-0.5, len(self.categories) - 0.5))
        heights = [self.y, np.array([0, *self.lines] if self.from_zero else [])]
        if 0 in self.lines:
            heights.append(-extremes(self.y))
        return x, Scale.around(self.y_label, *heights, log="y" in self.log)

    def panel(self, x: Scale, y: Scale, colours: Colours | None = None, among: int = 0) -> Panel:
        """The plot on two axes. `among` counts the points of all the facets, which are drawn alike."""
        count = among or self.x.size

        def draw(axes: Axes) -> None:
            if colours:
                for code, style in enumerate(colours.styles):
                    level = self.take(colours.codes[self.rows] == code)
                    points(axes, level.x, level.y, count, **style)
                    if self.curves is not None:
                        _joined(axes, level.x, level.y, self.curves[level.rows], style["color"])
            elif self.curves is not None:
                points(axes, self.x, self.y, count)
                _joined(axes, self.x, self.y, self.curves[self.rows], BLUE)
            elif count <= MOST_POINTS:
                points(axes, self.x, self.y, count)
            else:
                density(axes, self.x, self.y)
            if self.categories:
                axes.set_xticks(range(len(self.categories)), self.categories)
            elif self.curves is None:
                trend_line(axes, self.x, self.y, "black" if colours else RED)
            if self.identity:
                axes.plot(x.ends, x.ends, **REFERENCE)
                return
            for height in self.lines:
                line = axes.axhline(height, **REFERENCE)
                if height != 0:
                    line.set_linestyle(":")

        if colours is None:
            return Panel(draw, x, y, self.title)
        styles = [style | {"linestyle": "none"} for style in colours.styles]
        return Panel(draw, x, y, self.title, list(zip(_level_names(colours.grouping), styles, strict=True)))


def pair_panels(
    values: dict[str, Floats], labels: dict[str, str], most: int, **style: Any
) -> tuple[list[Panel], str]:
    """Columns with a value for each subject against each other, the most correlated first; and their legend."""
    pairs = [(_correlation(values[a], values[b]), a, b) for a, b in combinations(values, 2)]
    panels, legend = [], ""
    for r, a, b in sorted(pairs, key=lambda pair: -abs(np.nan_to_num(pair[0])))[:most]:
        title, subjects = "" if np.isnan(r) else f"r = {fixed(r, 2)}", np.arange(values[a].size)
        plot = Plot(values[a], values[b], subjects, labels[a], labels[b], title, **style).drawable()
        panels.append(plot.panel(*plot.scales()))
        legend = sentences("r, Pearson's correlation.", scatter_legend(subjects.size, "subject"))
    if len(pairs) > most:
        legend += f" Only the strongest {most} of {len(pairs)} pairs are shown."
    return panels, legend


def _correlation(a: Floats, b: Floats) -> float:
    both = np.isfinite(a) & np.isfinite(b)
    if both.sum() < 3 or np.ptp(a[both]) == 0 or np.ptp(b[both]) == 0:
        return np.nan
    return float(np.corrcoef(a[both], b[both])[0, 1])


def against_columns(
    view: View[Any],
    names: Sequence[str],
    y: Floats,
    rows: Ints,
    label: str,
    coded: Collection[str] = (),
    **rest: Any,
) -> list[Plot]:
    """A plot of some rows' values against each of any columns, or against the column of a subgroup variable.

    A chosen column of text, or a subgroup variable without cuts, gives categories, as do those called `coded`.
    """
    variables = list(map(view.variable, names))
    table, plots = view.dataset_with([name for variable in variables for name in variable.columns]), []
    for name, variable in zip(names, variables, strict=True):
        cells = table.column(variable.columns[0])
        is_subgroup = (
            variable in view.defined and not variable.is_cut and len(cells.labels.values) <= MOST_COLOURS
        )
        is_coded = is_subgroup or isinstance(variable.labels, dict) or cells.parsed[1][rows].any()
        # The usual columns, such as the time, must hold numbers.
        if name in coded or variable.cross or (is_coded and view.options.against):
            grouping, codes = _levels(view, variable, [rows], "against", MOST_COLOURS)
            spread = (np.arange(rows.size) * 0.618034) % 1 - 0.5  # even, and the same on every run
            x, x_label = codes[rows] + spread / 2, grouping.heading
            kind: dict[str, Any] = {"categories": grouping.labels}
        else:
            x = table.numbers_at(variable.column, rows)
            x_label = view.label_of(variable.column)
            kind = {"of_logarithms": view.holds_logarithms(variable.column)}
            if view.name_of(variable.column) != variable.column:
                kind["column"] = variable.column
        plots.append(Plot(x, y, rows, x_label, label, **kind, **rest))
    return plots


def scatter_figures(
    view: View[Any],
    text: ExhibitText,
    plots: Sequence[Plot],
    columns: int,
    results: Sequence[AnyResult] = (),
    height: float = FULL_HEIGHT,
) -> Iterator[Exhibit]:
    """The plots as the view's options ask, on as many pages as they need, with a caption that says how."""
    if not plots:
        return
    options, caption = view.options, text.caption
    if all(plot.categories for plot in plots):
        if options.xlim or (options.log and not _log_axes(view, plots[0])):
            raise Refusal(f"{plots[0].x_label} has categories, so its axis takes no log and no xlim.")
        caption = caption.replace(f" {SMOOTH}", "")
    plots, said = _drawable(view, plots)
    scales = [_scales(view, plot, plots) for plot in plots]
    if beyond := sum(map(_count_beyond, plots, scales)):
        lie = counted(beyond, "point lies", "points lie")
        said.append(f"{lie} beyond the axes; any smooth includes such points.")
    if any(plot.categories for plot in plots):
        plots, keys = zip(*map(_lettered, plots), strict=True)
        said += keys
    if any(plot.column for plot in plots):
        named = dict.fromkeys(plot.column or plot.x_label for plot in plots)
        said.append(f"X axis: {listed(named)}.")

    rows, colours = [plot.rows for plot in plots], None
    if options.color:
        colours = _colours(view, options.color, rows)
        said += [f"Colour: {in_sentence(colours.grouping.heading)}.", colours.grouping.definition]
    if options.facet:
        facets, codes = _levels(view, view.variable(options.facet), rows, "facet", MOST_FACETS)
        said += [f"Panels: {in_sentence(facets.heading)}.", facets.definition]
        said.append(view.selection_effect([facets]) or "")
        panels = [
            part.panel(x, y, colours, among=plot.x.size)
            for plot, (x, y) in zip(plots, scales, strict=True)
            for part in _in_facets(plot, facets, codes[plot.rows])
        ]
        columns = 2 if len(facets.levels) in (1, 2, 4) else 3
        if len(panels) > 4 or columns > 2:
            height = SMALL
    else:
        panels = [plot.panel(x, y, colours) for plot, (x, y) in zip(plots, scales, strict=True)]

    if options.size:
        figures = draw_panels(panels, None, width=options.size[0], height=options.size[1])
    elif plots[0].identity:
        side = SQUARE if columns == 2 else 1.75
        figures = draw_panels(panels, columns, side, side)
    else:
        figures = draw_panels(panels, columns, FULL_HEIGHT if len(panels) == 1 else height)
    text = replace(text, caption=sentences(caption, *dict.fromkeys(said)))
    for figure, _ in figures:
        yield text.figure(figure, results)


def _drawable(view: View[Any], plots: Sequence[Plot]) -> tuple[list[Plot], list[str]]:
    """The plots with the log axes that the options ask for, and sentences on those and on any lost points."""
    drawable, said, omitted = [], [], 0
    lacking = {plot.x_label: int((np.isfinite(plot.y) & ~np.isfinite(plot.x)).sum()) for plot in plots}
    for label, count in lacking.items():
        if count and not plots[0].identity:  # whose caption counts them by prediction
            points = counted(count, "point is", "points are")
            said.append(f"{points} not drawn, for want of {in_sentence(label)}.")
    for plot in plots:
        complete = plot.drawable()
        drawable.append(replace(complete, log=_log_axes(view, plot)).drawable())
        omitted += complete.x.size - drawable[-1].x.size
    said.append(about_log_axes(drawable))
    if omitted:
        said.append(f"Log axes omit {counted(omitted, 'point')} of 0 or less.")
    return drawable, said


def about_log_axes(plots: Sequence[Plot]) -> str:
    """The sentence of a caption that says which axes are logarithmic, if any are."""
    kind, *others = {plot.log for plot in plots}
    if others:
        return "Some axes are logarithmic, as their labels say."
    if kind == "xy":
        return "Both axes are logarithmic."
    return f"The {kind} axis is logarithmic." if kind else ""


def _log_axes(view: View[Any], plot: Plot) -> str:
    """Which of a plot's axes are logarithmic, under the option `log`."""
    asked = view.options.log
    if not asked or plot.identity:
        return plot.log
    possible = "x" if plot.lines else "xy"
    axes = possible if asked is True else asked
    if axes not in possible:
        raise Refusal(f"log: {plot.y_label} has both signs, so only the x axis can be logarithmic.")
    if plot.of_logarithms or plot.categories:
        return axes.replace("x", "")
    return axes


def _scales(view: View[Any], plot: Plot, plots: Sequence[Plot]) -> tuple[Scale, Scale]:
    x, y = plot.scales(plots)
    if not plot.categories:
        x = x.limited("xlim", view.options.xlim)
    return x, y.limited("ylim", view.options.ylim)


def _count_beyond(plot: Plot, scales: tuple[Scale, Scale]) -> int:
    x, y = scales
    return int(np.count_nonzero(~(x.holds(plot.x) & y.holds(plot.y))))


def _lettered(plot: Plot) -> tuple[Plot, str]:
    """Names of categories that would not fit under a panel give way to letters, with a key for the caption."""
    if len(plot.categories) * max(map(len, plot.categories), default=0) <= 22:
        return plot, ""
    named = {letters(i): name for i, name in enumerate(plot.categories, 1)}
    key = "; ".join(f"{letter}, {name}" for letter, name in named.items())
    return replace(plot, categories=list(named)), f"{plot.x_label}: {key}."


def _level_names(grouping: Grouping) -> list[str]:
    """The levels, all with the variable's name in front if one of them says nothing without it."""
    if all(label[0].isalpha() and len(label) > 3 and label != MISSING for label in grouping.labels):
        return grouping.labels
    return [f"{grouping.heading} {label}" for label in grouping.labels]


def _in_facets(plot: Plot, facets: Grouping, codes: Ints) -> Iterator[Plot]:
    """A plot for each level that has points."""
    names = _level_names(facets)
    for code in np.unique(codes):
        yield replace(plot.take(codes == code), title=f"{plot.title}\n{names[code]}".strip())


def _levels(
    view: View[Any], variable: Subgroup, rows: list[Ints], option: str, most: int
) -> tuple[Grouping, Ints]:
    """The variable's levels among some rows, and a code for each row of the data."""
    table = view.dataset_with(variable.columns)
    used = table.mask(np.concatenate(rows))
    if (endpoint := getattr(view, "endpoint", None)) and any(part.quantiles for part in variable.parts):
        used[endpoint.rows] = True  # the records that gave the tables their cut points
    is_plain = variable.column and not variable.is_cut
    if is_plain and len(table.labels(variable.column, used).take(used).present()) > most:
        fault = f"{option}: {variable.column} has more than {most} values."
        if option == "against":
            raise Refusal(fault)
        raise Refusal(
            fault, f'Give cut points, as in {option}={{"column": "{variable.column}", "cuts": [...]}}.'
        )
    grouping, codes = group(table, variable, used, view.params), np.full(len(table), -1)
    codes[used] = grouping.codes
    return grouping, codes


def _colours(view: View[Any], entry: str | Subgroup, rows: list[Ints]) -> Colours:
    """A colour and a marker for each level. A column of many numbers is shaded by round steps of its values."""
    variable = view.variable(entry)
    table = view.dataset_with(variable.columns)
    labels = table.column(variable.columns[0]).labels.take(np.concatenate(rows))
    if labels.numeric and not (variable.is_cut or variable.cross) and len(labels.present()) > MOST_COLOURS:
        steps = np.quantile(labels.values[labels.codes[labels.codes >= 0]], [0.2, 0.4, 0.6, 0.8])
        cuts = sorted({float(f"{step:.2g}") for step in steps})
        variable = Subgroup(column=variable.column, cuts=tuple(cuts))
    grouping, codes = _levels(view, variable, rows, "color", MOST_COLOURS)
    count, cuts = len(grouping.levels), list((grouping.variable or variable).cuts)
    if count <= len(SERIES) and not cuts:
        styles = [{"color": style["color"], "marker": style["marker"]} for style in SERIES[:count]]
    else:
        ordered = len(cuts) + 1 if cuts else count
        shades = [*map(tuple, colormaps["viridis"](np.linspace(0, 0.85, ordered))), GREY]
        styles = [{"color": shades[i], "marker": "os^DvPX<"[i % 8]} for i in range(count)]
    return Colours(grouping, codes, styles)
