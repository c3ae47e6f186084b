"""Figures of observed minus predicted risk: by group, and across landmarks."""

import textwrap
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

import numpy as np
from matplotlib.axes import Axes

from pmxreport.document.blocks import Result
from pmxreport.exhibits.calibration.estimates import Estimates, Level
from pmxreport.exhibits.calibration.sheets import STYLES, Cell, Place, columns_for, fours, sheets
from pmxreport.exhibits.calibration.tables import chunks
from pmxreport.exhibits.calibration.wording import SIGN, SPARSE, Wording
from pmxreport.exhibits.drawing import (
    BLUE,
    GREY,
    REFERENCE,
    figure_exhibit,
    house_style,
    pages_of_rows,
    row_panels,
)
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.tables import results
from pmxreport.faults import listed
from pmxreport.stats.calibration import DIFFERENCE
from pmxreport.stats.values import Floats, number

METHODS = ["calibration-risk", "calibration-difference"]


def _points(levels: Sequence[Level]) -> Floats:
    """The differences, their lower limits and their upper limits."""
    names = ("difference", "difference_lower", "difference_upper")
    return 100 * np.array([[number(level.group.row, name) for level in levels] for name in names])


def _reach(analyses: list[Estimates]) -> float:
    """One scale for all panels, with zero in the middle."""
    points = _points([level for each in analyses for level in each.levels])
    return 1.06 * float(np.nanmax(np.abs(points), initial=1))


def _results(levels: Sequence[Level]) -> list[Result]:
    rows = [({name: level.group.row[name] for name in DIFFERENCE}, level.keys) for level in levels]
    return [each for row, keys in rows for each in results(row, analysis="calibration", **keys)]


def _markers(panel: Axes, x: Floats, y: Floats, levels: Sequence[Level], color: str, marker: str) -> None:
    sparse = np.array([level.group.sparse for level in levels], dtype=bool)
    for chosen, face in ((~sparse, color), (sparse, "white")):
        panel.plot(x[chosen], y[chosen], marker, color=color, markerfacecolor=face, markersize=4.5)


def _notes(analyses: list[Estimates]) -> list[str]:
    return [f"Open symbols. {SPARSE}"] * any(level.group.sparse for each in analyses for level in each.levels)


def forest(words: Wording, analyses: list[Estimates]) -> Iterator[Exhibit]:
    labels: list[tuple[str, bool]] = []
    positions: list[int] = []
    for levels in analyses[0].variables:
        labels += [(levels[0].grouping.name, True)] * bool(levels[0].grouping.column)
        positions += range(len(labels), len(labels) + len(levels))
        labels += [(level.label, not level.grouping.column) for level in levels]
    title, reach = f"Observed minus predicted {words.target}", _reach(analyses)
    for i, (some, page) in enumerate(product(chunks(words, analyses, 3), pages_of_rows(labels))):
        heads = [
            [
                line
                for part in words.analysis(each.prediction, each.period)
                for line in textwrap.wrap(part, 56 // len(some))
            ]
            for each in some
        ]
        shown = [j for j, position in enumerate(positions) if position in page]
        drawn = [[each.levels[j] for j in shown] for each in some]
        with house_style():
            top = 0.22 + 0.15 * max(map(len, heads))
            figure, panels, ys = row_panels([labels[j] for j in page], len(some), top=top)
            y = np.array([ys[page.index(positions[j])] for j in shown])
            for panel, head, levels in zip(panels, heads, drawn, strict=True):
                _forest_panel(panel, y, levels, reach, narrow=len(some) > 1)
                panel.set_title("\n".join(head), loc="center", pad=16)
        numbers = _results([level for levels in drawn for level in levels])
        caption, more = words.caption(SIGN, words.intervals), " (continued)" * (i > 0)
        yield figure_exhibit(
            figure, "forest", title + more, caption, words.inputs, _notes(some), numbers, METHODS
        )


def _forest_panel(panel: Axes, y: Floats, levels: list[Level], reach: float, narrow: bool) -> None:
    x, lower, upper = _points(levels)
    panel.hlines(y, lower, upper, color=BLUE)
    _markers(panel, x, y, levels, BLUE, "s")
    for at in y[np.isnan(x)]:
        panel.text(
            0.01, at, "not estimable", transform=panel.get_yaxis_transform(), va="center", color=GREY, size=8
        )
    panel.axvline(0, **REFERENCE)
    panel.set_xlim(-reach, reach)
    panel.set_xlabel("Difference (points)" if narrow else "Observed − predicted risk (percentage points)")
    sides = ("← Over", "Under →") if narrow else ("← Over-predicted", "Under-predicted →")
    for at, text, side in zip((0, 1), sides, ("left", "right"), strict=True):
        panel.text(at, 1, text, transform=panel.transAxes, ha=side, va="bottom", color=GREY, size=8)


def landmarks(words: Wording, analyses: list[Estimates]) -> Iterator[Exhibit]:
    axis, shared, series = _series(words, analyses)
    cells, reach = [], _reach(analyses)
    for i in range(len(analyses[0].variables)):
        for name, some in series.items():
            for four in fours(some[0].variables[i]):
                lines = [[each.variables[i][level.index] for each in some] for level in four]
                grouping = four[0].grouping
                title = ", ".join([grouping.name if grouping.column else four[0].name, *name])
                draw = partial(_trend, lines, axis, words.unit, reach)
                cells.append(Cell(title, [level.label for level in four if grouping.column], 1.35, draw))
    spans = listed(map(words.span, words.data.periods), most=8)
    caption = words.caption(
        f"The {shared.replace(' ', ' is ', 1)} throughout." if shared else f"The periods are {spans}.",
        SIGN,
        words.intervals,
        "Subjects recur from one point to the next, so the points are not independent.",
    )
    title = f"Differences across {axis}s: {words.target}"
    columns, notes = columns_for(len(cells)), _notes(analyses)
    yield from sheets(words, cells, columns, "landmarks", title, caption, notes, METHODS)


def _series(
    words: Wording, analyses: list[Estimates]
) -> tuple[str, str, dict[tuple[str, ...], list[Estimates]]]:
    """What is on the time axis, what all periods share, and the analyses that belong on one line."""
    periods = [each.period for each in analyses]
    ways = [
        ("landmark", [f"window {words.when(float(f'{p.horizon - p.landmark:.10g}'))}" for p in periods]),
        ("landmark", [f"horizon {words.when(p.horizon)}" for p in periods]),
        ("horizon", [f"landmark {words.when(p.landmark)}" for p in periods]),
    ]
    if len({period.landmark for period in periods}) == len(words.data.periods):
        ways.append(("landmark", [""] * len(periods)))
    axis, names = min(ways, key=lambda way: len(set(way[1])))
    shared = names[0] * (len(set(names)) == 1)
    series: dict[tuple[str, ...], list[Estimates]] = {}
    for each, name in zip(analyses, names, strict=True):
        key = [name] * (name != shared) + [words.model(each.prediction)] * words.several_models
        series.setdefault(tuple(key), []).append(each)
    return axis, shared, series


def _trend(lines: list[list[Level]], axis: str, unit: str, reach: float, place: Place) -> list[Result]:
    panel = place.panel(0, 0.95, axis.capitalize() + unit, "Difference (points)")
    times = np.array([getattr(level.period, axis) for level in lines[0]])
    spread = float(np.ptp(times)) or 1.0
    for i, (levels, style) in enumerate(zip(lines, STYLES, strict=False)):
        x, (y, lower, upper) = times + (i - (len(lines) - 1) / 2) * 0.05 * spread, _points(levels)
        panel.vlines(x, lower, upper, color=style["color"], linewidth=0.8)
        panel.plot(x, y, color=style["color"], linestyle=style["linestyle"], linewidth=0.8)
        _markers(panel, x, y, levels, style["color"], style["marker"])
    panel.axhline(0, **REFERENCE)
    panel.set(ylim=(-reach, reach), xlim=(times.min() - 0.15 * spread, times.max() + 0.15 * spread))
    if times.size <= 5:
        panel.set_xticks(times, [f"{time:.4g}" for time in times])
    return _results([level for levels in lines for level in levels])
