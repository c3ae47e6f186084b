"""The tables of the calibration chapter."""

from pmxreport.data.follow_up import FollowUp
from pmxreport.document.blocks import Column
from pmxreport.document.layout import slug
from pmxreport.document.numbers import count, percent
from pmxreport.exhibits.calibration import wording
from pmxreport.exhibits.calibration.estimates import Estimates, sparse
from pmxreport.exhibits.chapter import inputs_of
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.tables import TableBuilder, cell, interval, results, sentences
from pmxreport.params.calibration import Calibration
from pmxreport.stats.calibration import contrast


def ledger(params: Calibration, data: FollowUp) -> Exhibit:
    table = TableBuilder([Column("Step", numeric=False), Column("Rows")])
    followed = int((data.time > data.landmark).sum())
    steps = {
        "read": ("Read", len(data.table)),
        "filtered": (
            f"Left out by the filter ({params.where or 'none given'})",
            len(data.table) - data.time.size,
        ),
        "not_at_risk": ("Left out: follow-up ends at or before the landmark", data.time.size - followed),
    }
    for name, (label, n) in steps.items():
        table.row(label, [count(n)])
        table.results += results({name: n}, analysis="ledger")
    for prediction in params.predictions:
        n = int(data.evaluated(prediction).sum())
        table.heading(params.prediction_name(prediction))
        table.row("Left out: no prediction", [count(followed - n)])
        table.row("Evaluated", [count(n)], kind="total")
        table.results += results(
            {"unusable": followed - n, "evaluated": n}, analysis="ledger", prediction=prediction
        )
    caption = (
        "A row is one subject. Each is either evaluated or left out at the first step that applies to it."
    )
    return table.finish("ledger", "Subjects read, left out and evaluated", caption, inputs_of(data.table))


def calibration_table(params: Calibration, data: FollowUp, estimates: Estimates) -> Exhibit:
    counts = {"n": "All", "events": "Events", "censored": "Censored", "at_risk": "At risk"}
    table = TableBuilder(
        [
            Column("Group", numeric=False),
            *(Column(header, spanner="Subjects") for header in counts.values()),
            *(Column(header, spanner="Risk (%)") for header in ("Pred.", "Obs.", "95% CI")),
            *(Column(header, spanner="Difference (points)") for header in ("Est.", "95% CI")),
        ]
    )
    for grouping, rows in estimates.groups:
        if grouping.column:
            table.heading(grouping.name)
        for level, row in zip(grouping.levels, rows, strict=True):
            cells = [*(cell(row[name], count) for name in counts), cell(row["predicted"], percent)]
            for name in ("observed", "difference"):
                cells += [cell(row[name], percent), interval(row, name, percent)]
            table.row(level, cells, [wording.SPARSE] * sparse(row))
            table.results += results(
                row, analysis="calibration", **estimates.keys, subgroup=grouping.name, level=level
            )
    caption = sentences(
        wording.population(params, data), wording.ESTIMATOR, wording.SIGN, wording.definitions(data)
    )
    note = (
        "Censored: before the horizon. At risk: known to be event-free at the horizon. Pred., mean predicted risk; "
        "Obs., observed risk; Est., estimate; CI, confidence interval. The observed risk has log-log limits (exact ones "
        f"at 0 and 100%). The limits of the difference {wording.MOVER}."
    )
    title = f"Calibration of {wording.target(params, data, estimates.prediction)}"
    return table.finish(
        slug("calibration", estimates.prediction), title, caption, inputs_of(data.table), [note]
    )


def contrast_table(params: Calibration, data: FollowUp, estimates: Estimates) -> Exhibit:
    table = TableBuilder(
        [
            Column("Group", numeric=False),
            Column("Reference", numeric=False),
            *(Column(header, spanner="Contrast (points)") for header in ("Estimate", "SE", "95% CI")),
        ]
    )
    for grouping, rows in estimates.groups:
        if grouping.compared():
            table.heading(grouping.name)
        for i in grouping.compared():
            level, reference = grouping.levels[i], grouping.levels[grouping.reference]
            row = contrast(rows[i], rows[grouping.reference])
            cells = [
                cell(row["contrast"], percent),
                cell(row["contrast_se"], percent),
                interval(row, "contrast", percent),
            ]
            flagged = sparse(rows[i]) or sparse(rows[grouping.reference])
            table.row(level, [reference, *cells], [wording.SPARSE] * flagged)
            keys = {"subgroup": grouping.name, "level": level, "reference": reference}
            table.results += results(row, analysis="contrasts", **estimates.keys, **keys)
    caption = sentences(
        wording.population(params, data),
        wording.ESTIMATOR,
        "A contrast is the group's observed − predicted risk less the reference's, in percentage points, so a negative "
        "value is a shift towards over-prediction in the group.",
        wording.definitions(data),
    )
    note = (
        "SE, standard error; CI, confidence interval. Both allow for censoring. The limits combine those of the two "
        "differences, so they are not the estimate ± 1.96 SE. They are not adjusted for the number of comparisons."
    )
    title = (
        f"Contrasts between groups in the calibration of {wording.target(params, data, estimates.prediction)}"
    )
    return table.finish(
        slug("contrasts", estimates.prediction), title, caption, inputs_of(data.table), [note]
    )
