"""Incidence and censoring over time in each group, with the numbers at risk."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from pmxreport.data.follow_up import tidy
from pmxreport.document.blocks import Result
from pmxreport.document.numbers import count
from pmxreport.exhibits.calibration.estimates import Estimates, Level
from pmxreport.exhibits.calibration.sheets import LEFT, LINE, STYLES, Place, cell_of, fours, sheets
from pmxreport.exhibits.calibration.wording import SPARSE, Wording
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.tables import results
from pmxreport.stats.incidence import Incidence, Outcomes
from pmxreport.stats.values import Floats, Statistics, number

Steps = list[tuple[Floats, Floats]]
COUNTED = {"at_risk": "At risk", "events": "Events"}
COUNTS_START = 1.72  # inches below the top of the upper panel
MOST_STEPS = 300


def follow_up(words: Wording, analyses: list[Estimates]) -> Iterator[Exhibit]:
    if shared := words.data.same_subjects:
        analyses = analyses[:: len(words.params.predictions)]
    variables = range(1, len(analyses[0].variables)) or [0]
    drawn = [four for i in variables for each in analyses for four in fours(each.variables[i])]
    curves = {level: _curves(level) for four in drawn for level in four if level.rows.size}
    tops = [1.05 * max([1, *(each[i][1][-1] for each in curves.values())]) for i in (0, 1)]
    cells = [
        cell_of(
            words,
            four,
            COUNTS_START + len(COUNTED) * LINE * (len(four) + 1) + 0.02,
            partial(_draw, four, curves, tops, words.unit),
            model=not shared,
            remark=lambda level: " (sparse)" * level.group.sparse,
        )
        for four in drawn
    ]
    caption = words.caption(
        "Upper panels show it over time, and lower panels the chance of having been censored (reverse Kaplan-Meier).",
        "Curves end where follow-up does. At risk: known to be event-free at that time. Events are cumulative.",
    )
    notes = [SPARSE] * any(level.group.sparse for level in curves)
    columns = 3 if len(cells) > 2 and max(each.pooled.rows.size for each in analyses) < 10_000 else 2
    title = f"Incidence and censoring: {words.target}"
    yield from sheets(words, cells, columns, "follow-up", title, caption, notes, ["calibration-risk"])


def _curves(level: Level) -> Steps:
    incidence = Incidence(level.group.outcomes)
    times = np.append(level.period.landmark, incidence.times)
    return [_thinned(times, 100 * curve) for curve in (incidence.curve, 1 - incidence.uncensored)]


def _draw(
    levels: Sequence[Level], curves: dict[Level, Steps], tops: list[float], unit: str, place: Place
) -> Iterator[Result]:
    times = tidy(np.linspace(levels[0].period.landmark, levels[0].period.horizon, 5))
    panels = [place.panel(0, 0.8, "", "Risk (%)"), place.panel(0.93, 0.45, f"Time{unit}", "Cens. (%)")]
    block = LINE * (len(levels) + 1)
    for k, heading in enumerate(COUNTED.values()):
        place.text(0.08 - LEFT, COUNTS_START + k * block, heading)
    for i, (level, style) in enumerate(zip(levels, STYLES, strict=False), 1):
        for panel, (x, y) in zip(panels, curves.get(level, []), strict=False):
            panel.step(
                x, y, where="post", **style, linewidth=0.9, markersize=3, markevery=[-1], clip_on=False
            )
        rows = [_counts(level.group.outcomes, time) | {"time": float(time)} for time in times]
        for k, name in enumerate(COUNTED):
            down = COUNTS_START + k * block + i * LINE
            place.key(0.08 - LEFT, down, style)
            for j, row in enumerate(rows):
                place.text(place.width * j / 4, down, count(number(row, name)), ha="center")
        for j, row in enumerate(rows, 1):
            yield from results(row, analysis="follow_up", **level.keys, bin=j)
    for panel, top in zip(panels, tops, strict=True):
        panel.set(xlim=times[[0, -1]], ylim=(0, top))
    panels[0].set_xticks(times, [""] * times.size)
    panels[1].set_xticks(times, [f"{time:.5g}" for time in times])


def _counts(outcomes: Outcomes, time: float) -> Statistics:
    return Outcomes.at(time, outcomes.time, outcomes.event, outcomes.competing).counts()


def _thinned(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The curve's last point in each sliver of time, since more than that cannot be seen."""
    sliver = np.ceil((x - x[0]) / (x[-1] - x[0]) * MOST_STEPS)
    kept = np.append(np.diff(sliver) > 0, True)
    return x[kept], y[kept]
