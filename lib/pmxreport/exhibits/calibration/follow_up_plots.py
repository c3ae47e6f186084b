"""Incidence and censoring over time in each group, with the numbers at risk."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from pmxreport.data.follow_up import tidy
from pmxreport.document.blocks import Result
from pmxreport.document.numbers import count
from pmxreport.exhibits.calibration.estimates import Estimates, Level
from pmxreport.exhibits.calibration.sheets import LEFT, LINE, STYLES, Place, cell_of, fours, sheets
from pmxreport.exhibits.calibration.wording import Wording
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.tables import results
from pmxreport.stats.incidence import Incidence, Outcomes
from pmxreport.stats.values import Floats, Statistics, number

COUNTS_START = 1.98  # inches below the top of the upper panel
MOST_STEPS = 300


def follow_up(words: Wording, analyses: list[Estimates]) -> Iterator[Exhibit]:
    masks = [words.data.evaluated(prediction) for prediction in words.params.predictions]
    if shared := all(np.array_equal(masks[0], mask) for mask in masks):
        analyses = analyses[:: len(masks)]  # the models have the same subjects
    variables = range(1, len(analyses[0].variables)) or [0]
    drawn = [four for i in variables for each in analyses for four in fours(each.variables[i])]
    cells = [
        cell_of(
            words, four, COUNTS_START + LINE * (len(four) + 1), partial(_draw, words, four), model=not shared
        )
        for four in drawn
    ]
    caption = words.caption(
        "Upper panels show it over time, and lower panels the chance of having been censored (reverse Kaplan-Meier).",
        "Curves end where follow-up does. Under them are the numbers at risk, known to be event-free at each time.",
    )
    narrow = len(cells) > 2 and max(each.pooled.rows.size for each in analyses) < 10_000
    title = f"Incidence, censoring and numbers at risk, for {words.target}"
    yield from sheets(
        words, cells, 3 if narrow else 2, "follow-up", title, caption, methods=["calibration-risk"]
    )


def _draw(words: Wording, levels: Sequence[Level], place: Place) -> Iterator[Result]:
    period = levels[0].period
    times = tidy(np.linspace(period.landmark, period.horizon, 5))
    upper = place.panel(0, 0.85, "", "Risk (%)")
    lower = place.panel(0.98, 0.55, f"Time{words.unit}", "Censored (%)")
    place.text(0.08 - LEFT, COUNTS_START - 0.02, "At risk")
    for i, (level, style) in enumerate(zip(levels, STYLES, strict=False), 1):
        if level.rows.size:
            curves = Incidence(level.group.outcomes)
            for panel, curve in ((upper, curves.curve), (lower, 1 - curves.uncensored)):
                x, y = _thinned(np.append(period.landmark, curves.times), 100 * curve)
                panel.step(
                    x, y, where="post", **style, linewidth=0.9, markersize=3, markevery=[-1], clip_on=False
                )
        place.key(0.08 - LEFT, COUNTS_START + i * LINE, style)
        for j, time in enumerate(times):
            row = _counts(level.group.outcomes, time)
            place.text(
                place.width * j / 4, COUNTS_START + i * LINE, count(number(row, "at_risk")), ha="center"
            )
            yield from results(row | {"time": float(time)}, analysis="follow_up", **level.keys, bin=j + 1)
    for panel in (upper, lower):
        panel.set(xlim=times[[0, -1]], ylim=(0, 1.05 * max(panel.dataLim.y1, 1)))
    upper.set_xticks(times, [""] * times.size)
    lower.set_xticks(times, [f"{time:.5g}" for time in times])


def _counts(outcomes: Outcomes, time: float) -> Statistics:
    return Outcomes.at(time, outcomes.time, outcomes.event, outcomes.competing).counts()


def _thinned(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The curve's last point in each sliver of time, since more than that cannot be seen."""
    sliver = np.ceil((x - x[0]) / (x[-1] - x[0]) * MOST_STEPS)
    kept = np.append(np.diff(sliver) > 0, True)
    return x[kept], y[kept]
