"""Calibration curves: observed against predicted risk, across the range of the predictions."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from pmxreport.document.blocks import Result
from pmxreport.exhibits.calibration.estimates import Estimates, Level
from pmxreport.exhibits.calibration.sheets import STYLES, Place, cell_of, columns_for, fours, sheets
from pmxreport.exhibits.calibration.wording import Wording
from pmxreport.exhibits.drawing import REFERENCE
from pmxreport.exhibits.exhibit import Exhibit, paragraph
from pmxreport.exhibits.tables import results
from pmxreport.stats.recalibration import Curve
from pmxreport.stats.values import NotEstimable, number

BINNED = ("predicted", "observed", "observed_lower", "observed_upper")


def curves(words: Wording, analyses: list[Estimates], pooled: bool) -> Iterator[Exhibit]:
    """Those of all subjects, or else those of the subgroups."""
    variables = [0] if pooled else range(1, len(analyses[0].variables))
    sets = [each.variables[i] for i in variables for each in analyses]
    drawn = [four for levels in sets for four in fours(levels) if any(map(_drawable, four))]
    fits = (level.group.curve for levels in sets for level in levels)
    reasons = "; or ".join(sorted({fit.reason for fit in fits if isinstance(fit, NotEstimable)}))
    if not drawn:
        yield paragraph(f"No calibration curve is drawn{' by subgroup' * (not pooled)}: {reasons}.")
        return
    left_out = " Panels with nothing to draw are left out." * (
        len(drawn) < sum(len(fours(each)) for each in sets)
    )
    notes = [f"No curve: {reasons}.{left_out}"] * bool(reasons)
    columns = columns_for(len(drawn))
    side = 2.1 if columns == 2 else 1.4
    cells = [cell_of(words, four, side + 0.4, partial(_draw, four, side), remark=_remark) for four in drawn]
    caption = words.caption(
        "Lines are spline fits, between the 1st and 99th percentiles of the predictions, whose histogram is at the foot.",
        "Points are bins at quantiles of the predictions, one for each 10 events (2 to 10), with 95% log-log intervals.",
        "Below the diagonal the model over-predicts.",
        "Curves of small groups can part by chance." * (not pooled),
        grouped=not pooled,
    )
    name, title = (
        ("curve", "Calibration curve") if pooled else ("subgroup-curves", "Calibration curves by subgroup")
    )
    methods = ["calibration-risk", "calibration-curves"]
    yield from sheets(words, cells, columns, name, f"{title}: {words.target}", caption, notes, methods)


def _remark(level: Level) -> str:
    return " (no curve)" * isinstance(level.group.curve, NotEstimable)


def _drawable(level: Level) -> bool:
    return isinstance(level.group.curve, Curve) or bool(level.group.bins())


def _draw(levels: Sequence[Level], side: float, place: Place) -> Iterator[Result]:
    panel = place.panel(0, side, "Predicted risk (%)", "Observed risk (%)", width=side)
    for level, style in zip(levels, STYLES, strict=False):
        if isinstance(curve := level.group.curve, Curve):
            order = np.argsort(curve.predicted)
            low, high = np.quantile(curve.predicted, [0.01, 0.99])
            x = np.linspace(low, high, 80)
            y = np.interp(x, curve.predicted[order], curve.observed[order])
            panel.plot(100 * x, 100 * y, color=style["color"], linestyle=style["linestyle"])
        rows = [each.row for each in level.group.bins()]
        x, y, lower, upper = (100 * np.array([number(row, name) for row in rows]) for name in BINNED)
        panel.vlines(x, lower, upper, color=style["color"], linewidth=0.5)
        panel.plot(x, y, style["marker"], color=style["color"], markersize=3)
        for i, row in enumerate(rows, 1):
            shown = {name: row[name] for name in ("n", "events", *BINNED)}
            yield from results(shown, analysis="calibration_bins", **level.keys, bin=i)
    top = 1.03 * max(panel.dataLim.x1, panel.dataLim.y1, 0.01)
    foot = 0.12 * top
    for level, style in zip(levels, STYLES, strict=False):
        counts, edges = np.histogram(100 * level.group.risk, 30, (0, top))
        if _drawable(level):
            heights = foot * (0.85 * counts / max(counts.max(), 1) - 1)
            panel.stairs(
                heights, edges, baseline=-foot, fill=True, color=style["color"], alpha=0.35, linewidth=0
            )
    panel.plot([0, top], [0, top], **REFERENCE)
    panel.set(xlim=(0, top), ylim=(-foot, top))
    ticks = [tick for tick in panel.get_xticks() if 0 <= tick <= top]
    panel.set(xticks=ticks, yticks=ticks)
