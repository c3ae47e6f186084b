"""Figures of scatter plots: panels against any columns, laid out on pages, with a caption that follows the options."""

import textwrap
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.lines import Line2D

from pmxreport.document.layout import letters
from pmxreport.exhibits import marks
from pmxreport.exhibits.drawing import house_style
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.measurements import EndpointView
from pmxreport.exhibits.panels import (
    BOTTOM,
    FULL_HEIGHT,
    SHARED_GAP,
    TALLEST,
    add_legend,
    fitting,
    grid,
    widest_panel,
)
from pmxreport.exhibits.plot import Plot
from pmxreport.exhibits.scatter_options import (
    MOST_COLOURS,
    MOST_FACETS,
    colours_by,
    in_facets,
    level_names,
    levels,
    on_axes,
)
from pmxreport.exhibits.view import ExhibitText, View, pages
from pmxreport.results.groups import AnyResult
from pmxreport.stats.values import Floats, Ints
from pmxreport.wording import in_sentence, listed, sentences, with_unit

BANDS = (-2, 0, 2)
LEGEND_COLUMNS = 4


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
            grouping, codes = levels(view, variable, [rows], "against", MOST_COLOURS)
            spread = (np.arange(rows.size) * 0.618034) % 1 - 0.5  # even, and the same on every run
            x, x_label = codes[rows] + spread / 2, grouping.heading
            kind: dict[str, Any] = {"categories": grouping.labels}
        else:
            x = table.numbers_at(variable.column, rows)
            words = (view if isinstance(view, EndpointView) else view.params).name_of(variable.column)
            x_label = with_unit(words, view.unit_of(variable.column))
            kind = {
                "of_logarithms": view.holds_logarithms(variable.column),
                "column": "" if words == variable.column else variable.column,
            }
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
    options, square = view.options, plots[0].identity
    plots, said = on_axes(view, plots)
    caption = text.caption
    if any(plot.categories for plot in plots):
        caption = (
            caption.replace(f" {marks.SMOOTH}", "") if all(plot.categories for plot in plots) else caption
        )
        plots, keys = zip(*map(_lettered, plots), strict=True)
        said += ["Within a category, points are spread sideways.", *keys]
    if named := dict.fromkeys(plot.column for plot in plots if plot.column):
        said.append(f"On the x {'axes are' if len(named) > 1 else 'axis is'} {listed(named)}.")
    rows = [plot.rows for plot in plots]
    colours = colours_by(view, options.color, rows) if options.color else None
    if colours:
        said += [f"Colour is by {in_sentence(colours.grouping.heading)}.", colours.grouping.definition]
    if options.facet:
        facets, codes = levels(view, view.variable(options.facet), rows, "facet", MOST_FACETS)
        said += [
            f"Panels are by {in_sentence(facets.heading)}, on the same axes.",
            facets.definition,
            view.selection_effect([facets]) or "",
        ]
        letters_across = int(14 * options.size[0]) if options.size else 24
        plots = [part for plot in plots for part in in_facets(plot, facets, codes[plot.rows], letters_across)]
        columns = 2 if len(facets.levels) in (1, 2, 4) else 3
        height = min(height, 1.6) if len(plots) > 4 or columns > 2 else height
        if not plots:  # no point has a place on the axes
            return
    alike = len({plot.y_label for plot in plots}) == 1
    gap, width = SHARED_GAP if square else 0.5 if alike else 0.75, None
    if options.size:
        width, height = options.size
        columns = fitting(width, height, gap)[0]
    elif square:
        width = height = widest_panel(columns, gap)
    elif len(plots) == 1:
        columns, height = 1, FULL_HEIGHT
    top = 0.1 + 0.15 * max(1 + plot.title.count("\n") for plot in plots)
    most_rows = max(int((TALLEST + 0.3) // (top + height + BOTTOM)), 1)
    fill = not (square or options.facet or options.size) and columns == 2
    labels = [textwrap.shorten(name, 100) for name in level_names(colours.grouping)] if colours else []
    across = max(min(LEGEND_COLUMNS, 100 // (max(map(len, labels), default=0) + 6)), 1)
    legend_lines = -(-len(labels) // across)
    text = replace(text, caption=sentences(caption, *dict.fromkeys(said)))
    for page in pages(plots, most_rows * columns):
        with house_style():
            figure, axes = grid(
                len(page),
                columns,
                height,
                width=width,
                gap=gap,
                top=top,
                legend_lines=legend_lines,
                fill=fill,
            )
            for i, (plot, panel) in enumerate(zip(page, axes, strict=True)):
                plot.draw(panel, colours)
                panel.yaxis.label.set_visible(not (alike and i % columns))
                if square and i % columns:  # they have the same axes
                    panel.yaxis.set_tick_params(labelleft=False)
            if colours:
                handles = [Line2D([], [], linestyle="none", **style) for style in colours.styles]
                add_legend(figure, dict(zip(labels, handles, strict=True)), across)
        yield text.figure(figure, results)


def _lettered(plot: Plot) -> tuple[Plot, str]:
    """Names of categories that would not fit under a panel give way to letters, with a key for the caption."""
    if len(plot.categories) * max(map(len, plot.categories), default=0) <= 22:
        return plot, ""
    named = {letters(i): name for i, name in enumerate(plot.categories, 1)}
    key = "; ".join(f"{letter}, {name}" for letter, name in named.items())
    return replace(plot, categories=list(named)), f"{plot.x_label}: {key}."
