"""The figures of the calibration chapter."""

from collections.abc import Iterator

import numpy as np

from pmxreport.data.follow_up import FollowUp
from pmxreport.document.layout import slug
from pmxreport.exhibits.calibration import wording
from pmxreport.exhibits.calibration.estimates import Estimates, sparse
from pmxreport.exhibits.chapter import inputs_of
from pmxreport.exhibits.drawing import (
    BLUE,
    GREY,
    REFERENCE,
    figure_exhibit,
    house_style,
    pages_of_rows,
    panels,
    row_panels,
)
from pmxreport.exhibits.exhibit import Exhibit, paragraph
from pmxreport.exhibits.tables import results, sentences
from pmxreport.params.calibration import Calibration
from pmxreport.stats.values import Floats, Statistics, number


def _percent(rows: list[Statistics], name: str) -> Floats:
    return 100 * np.array([number(row, name) for row in rows])


def forest(params: Calibration, data: FollowUp, estimates: Estimates) -> Iterator[Exhibit]:
    labels: list[tuple[str, bool]] = []
    statistics: list[Statistics | None] = []
    for grouping, rows in estimates.groups:
        if grouping.column:
            labels.append((grouping.name, True))
            statistics.append(None)
        labels += [(level, not grouping.column) for level in grouping.levels]
        statistics += rows
    caption = sentences(
        wording.population(params, data),
        wording.ESTIMATOR,
        wording.SIGN,
        f"Lines are 95% confidence intervals, whose limits {wording.MOVER}.",
        wording.definitions(data),
    )
    title = (
        f"Observed minus predicted risk by subgroup, for {wording.target(params, data, estimates.prediction)}"
    )
    for page in pages_of_rows(labels):
        drawn = {place: row for place, i in enumerate(page) if (row := statistics[i]) is not None}
        rows = list(drawn.values())
        with house_style():
            figure, (panel,), ys = row_panels([labels[i] for i in page], 1)
            y, x = np.array(ys)[list(drawn)], _percent(rows, "difference")
            thin = np.array([sparse(row) for row in rows])
            panel.hlines(
                y, _percent(rows, "difference_lower"), _percent(rows, "difference_upper"), color=BLUE
            )
            panel.plot(x[~thin], y[~thin], "s", color=BLUE, markersize=5)
            panel.plot(x[thin], y[thin], "s", color=BLUE, markerfacecolor="white", markersize=5)
            for at in y[np.isnan(x)]:
                panel.text(
                    0.01, at, "not estimable", transform=panel.get_yaxis_transform(), va="center", color=GREY
                )
            panel.axvline(0, **REFERENCE)
            reach = max(*np.abs(panel.get_xlim()), 1)
            panel.set(xlim=(-reach, reach), xlabel="Observed − predicted risk (percentage points)")
            panel.set_title("← Over-predicted", weight="normal")
            panel.set_title("Under-predicted →", weight="normal", loc="right")
        notes = [f"Open squares. {wording.SPARSE}"] * bool(thin.any())
        name, more = slug("forest", estimates.prediction), " (continued)" * (page[0] > 0)
        yield figure_exhibit(figure, name, title + more, caption, inputs_of(data.table), notes)


@house_style()
def curve(params: Calibration, data: FollowUp, estimates: Estimates) -> Exhibit:
    target, bins = wording.target(params, data, estimates.prediction), estimates.bins
    if not bins:
        return paragraph(f"The calibration curve ({target}) is left out: it needs at least 20 events.")
    figure, (panel,) = panels(1, 1, 2.8, square=True, left=1.9)
    x, y, upper = (_percent(bins, name) for name in ("predicted", "observed", "observed_upper"))
    top = min(1.08 * np.nanmax([*x, *upper]), 102)
    panel.plot([0, top], [0, top], **REFERENCE)
    panel.vlines(x, _percent(bins, "observed_lower"), upper, color=BLUE, linewidth=0.9)
    panel.plot(x, y, "o-", color=BLUE, linewidth=0.6, clip_on=False)
    panel.set(xlim=(0, top), ylim=(0, top), xlabel="Mean predicted risk (%)", ylabel="Observed risk (%)")
    caption = sentences(
        wording.population(params, data),
        f"Each point is one of {len(bins)} groups cut at quantiles of the predicted risk, with its 95% log-log interval.",
        wording.ESTIMATOR,
        "The dashed line is identity: groups below it are over-predicted.",
    )
    notes = [f"Not drawn: {np.isnan(y).sum()} of the groups, whose observed risk is not estimable."] * bool(
        np.isnan(y).any()
    )
    shown = ("n", "events", "predicted", "observed", "observed_lower", "observed_upper")
    keys = {
        "analysis": "calibration_bins",
        **estimates.keys,
        "subgroup": data.pooled.name,
        "level": data.pooled.levels[0],
    }
    numbers = [
        r
        for i, row in enumerate(bins, 1)
        for r in results({name: row[name] for name in shown}, **keys, bin=i)
    ]
    name = slug("curve", estimates.prediction)
    return figure_exhibit(
        figure, name, f"Calibration curve of {target}", caption, inputs_of(data.table), notes, numbers
    )
