"""What the options of a scatter plot do to its panels: log axes, limits, facets and colours."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib import colormaps

from pmxreport.data.groups import MISSING, Grouping, group
from pmxreport.exhibits.drawing import GREY, SERIES
from pmxreport.exhibits.panels import Limits, span
from pmxreport.exhibits.plot import Colours, Plot
from pmxreport.exhibits.view import View
from pmxreport.faults import Refusal
from pmxreport.params.subgroup import Subgroup
from pmxreport.stats.values import Ints
from pmxreport.wording import counted, in_sentence

MOST_FACETS, MOST_COLOURS = 48, 8


def on_axes(view: View[Any], plots: Sequence[Plot]) -> tuple[list[Plot], list[str]]:
    """The plots on their axes, and sentences on the points that these leave out."""
    options, placed, omitted, beyond = view.options, [], 0, 0
    if all(plot.categories for plot in plots) and (options.log or options.xlim):
        raise Refusal(f"{plots[0].x_label} has categories, so its axis takes no log and no xlim.")
    lacking = {plot.x_label: int((np.isfinite(plot.y) & ~np.isfinite(plot.x)).sum()) for plot in plots}
    said = [
        f"{counted(n, 'point is', 'points are')} not drawn, for want of {in_sentence(label)}."
        for label, n in lacking.items()
        if n and not plots[0].identity  # whose caption counts them by prediction
    ]
    for plot in (plot.take(np.isfinite(plot.x) & np.isfinite(plot.y)) for plot in plots):
        can_be_log = "xy" if plot.identity or not plot.lines else "x"
        if options.log and not plot.identity and not plot.categories:
            if options.log is not True and options.log not in can_be_log:
                raise Refusal(f"log: {plot.y_label} has both signs, so only the x axis can be logarithmic.")
            log = can_be_log if options.log is True else options.log
            log = log.replace("x", "") if plot.of_logarithms else log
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
        x_ends = axis_ends("xlim", None if plot.categories else options.xlim, "x" in plot.log) or x_ends
        y_ends = axis_ends("ylim", options.ylim, "y" in plot.log) or y_ends
        if options.xlim or options.ylim:
            beyond += int(((plot.x != plot.x.clip(*x_ends)) | (plot.y != plot.y.clip(*y_ends))).sum())
        placed[i] = replace(plot, ends=(x_ends, y_ends))
    if omitted:
        said.append(f"Log axes omit {counted(omitted, 'point')} of 0 or less.")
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


def level_names(grouping: Grouping) -> list[str]:
    """The levels, all with the variable's name in front if one of them says nothing without it."""
    if all(label[0].isalpha() and len(label) > 3 and label != MISSING for label in grouping.labels):
        return grouping.labels
    return [f"{grouping.heading} {label}" for label in grouping.labels]


def in_facets(plot: Plot, facets: Grouping, codes: Ints, across: int) -> Iterator[Plot]:
    """A plot for each level that has points, titled in lines of at most so many letters."""
    for code in np.unique(codes):
        lines = [*textwrap.wrap(plot.title, across), *textwrap.wrap(level_names(facets)[code], across)]
        yield replace(plot.take(codes == code), among=plot.x.size, title="\n".join(lines))


def levels(
    view: View[Any], variable: Subgroup, rows: list[Ints], key: str, most: int
) -> tuple[Grouping, Ints]:
    """The variable's levels among some rows, and a code for each row of the data."""
    table = view.dataset_with(variable.columns)
    used = table.mask(np.concatenate(rows))
    if (endpoint := getattr(view, "endpoint", None)) and any(part.quantiles for part in variable.parts):
        used[endpoint.rows] = True  # the records that gave the tables their cut points
    if (
        variable.column
        and not variable.is_cut
        and len(table.labels(variable.column, used).take(used).present()) > most
    ):
        raise Refusal(
            f"{key}: {variable.column} has more than {most} values.",
            f'Give cut points, as in {key}={{"column": "{variable.column}", "cuts": [...]}}.'
            if key != "against"
            else "",
        )
    grouping, codes = group(table, variable, used, view.params), np.full(len(table), -1)
    codes[used] = grouping.codes
    return grouping, codes


def colours_by(view: View[Any], entry: str | Subgroup, rows: list[Ints]) -> Colours:
    """A colour and a marker for each level. A column of many numbers is shaded by round steps of its values."""
    variable = view.variable(entry)
    table = view.dataset_with(variable.columns)
    labels = table.column(variable.columns[0]).labels.take(np.concatenate(rows))
    if labels.numeric and not (variable.is_cut or variable.cross) and len(labels.present()) > MOST_COLOURS:
        steps = np.quantile(labels.values[labels.codes[labels.codes >= 0]], [0.2, 0.4, 0.6, 0.8])
        variable = Subgroup(
            column=variable.column, cuts=tuple(sorted({float(f"{step:.2g}") for step in steps}))
        )
    grouping, codes = levels(view, variable, rows, "color", MOST_COLOURS)
    count, variable = len(grouping.levels), grouping.variable or variable
    if count <= len(SERIES) and not variable.cuts:
        return Colours(
            grouping, codes, [{key: style[key] for key in ("color", "marker")} for style in SERIES[:count]]
        )
    ordered = len(variable.cuts) + 1 if variable.cuts else count
    shades: list[Any] = [*map(tuple, colormaps["viridis"](np.linspace(0, 0.85, ordered))), GREY]
    return Colours(grouping, codes, [{"color": shades[i], "marker": "os^DvPX<"[i % 8]} for i in range(count)])
