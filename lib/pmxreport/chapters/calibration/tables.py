"""The chapter's tables."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from pmxreport.chapters.calibration.captions import CURVE_METHODS, DIFFERENCE_METHODS, SIGN, RiskView, name_of
from pmxreport.chapters.calibration.results import SPARSE, by_level
from pmxreport.document.blocks import Column
from pmxreport.document.glossary import spelled
from pmxreport.document.numbers import fixed, p_value, percent
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.ledger import Step, ledger
from pmxreport.exhibits.table import Show, group_table, limits, with_interval
from pmxreport.exhibits.view import ExhibitText
from pmxreport.results.groups import AnyResult, levels_of
from pmxreport.stats.risk_group import RiskGroup
from pmxreport.stats.values import Statistics
from pmxreport.wording import counted, listed, sentences

two_decimals, three_decimals = partial(fixed, decimals=2), partial(fixed, decimals=3)
_COUNTS = {
    "n": "All",
    "events": "Event",
    "competing_events": "Comp.",
    "censored": "Cens.",
    "at_risk": "At risk",
}


def _stacked(
    view: RiskView,
    text: ExhibitText,
    rows: Sequence[AnyResult],
    columns: list[Show],
    name: Callable[[AnyResult], str] = lambda row: row.level,
    results: Sequence[AnyResult] | None = None,
) -> Exhibit:
    """Groups under their variable; or, with several evaluations, each group with its evaluations under it."""

    def heading(row: AnyResult) -> str | None:
        if len(view.evaluations) == 1:
            return None if row.pooled else row.subgroup
        return name_of(row) if row.pooled else f"{row.subgroup}: {name(row)}"

    def label(row: AnyResult) -> str:
        return ", ".join(view.evaluation_of(row)) or name(row)

    return group_table(text, rows, columns, heading=heading, label=label, results=results)


def _rows(view: RiskView, more: Callable[[RiskGroup], Statistics] = lambda group: {}) -> list[AnyResult]:
    return [row.with_statistics(more(row.detail)) for levels in by_level(view.evaluations) for row in levels]


def _across(
    view: RiskView, text: ExhibitText, compute: Callable[[RiskGroup], Statistics], shown: list[Show]
) -> Iterator[Exhibit]:
    """Tables of a few statistics, with the evaluations side by side."""
    for some in view.side_by_side(9 // len(shown)):
        columns = [
            replace(
                show, statistic=f"{i} {show.statistic}", spanner=", ".join(view.evaluation_of(evaluation[0]))
            )
            for i, evaluation in enumerate(some)
            for show in shown
        ]
        sparse = SPARSE if len(some) == 1 else SPARSE.replace("Sparse", "Sparse in one column or more")
        lines, results = [], []
        for levels in by_level([*some]):
            line = replace(levels[0], flags=[sparse] if any(row.flags for row in levels) else [])
            for i, row in enumerate(levels):
                results.append(replace(row, statistics=compute(row.detail)))
                line = line.beside(results[-1], f"{i} ")
            lines.append(line)
        yield group_table(text, lines, columns, label=lambda row: row.level, results=results)


def record_ledger(view: RiskView) -> Exhibit:
    params, data = view.params, view.results.data
    steps: list[Step | str] = [
        Step("Read", {"read": len(data.table)}),
        Step.filtered(params, len(data.table) - data.time.size),
    ]
    for prediction in params.predictions:
        steps.append(params.prediction_name(prediction))
        evaluated = data.evaluated(prediction)
        for period in data.periods:
            rows = period.rows.size
            n = evaluated[period.rows].sum()
            ended = (data.time[period.rows] <= period.landmark).sum()
            counts = {"rows": rows, "not_at_risk": ended, "unusable": rows - ended - n, "evaluated": n}
            keys = {"prediction": prediction, "landmark": period.landmark, "horizon": period.horizon}
            steps.append(Step(f"From {view.span(period.landmark, period.horizon)}", counts, keys))
    text = view.text(
        "ledger",
        "Rows read, left out and evaluated",
        "A row is one subject at one landmark and horizon. It is evaluated, or left out at the first step that applies.",
        "Ended by the landmark: the event, a competing event or censoring came at or before it.",
        None
        if params.subject
        else "No subject column was named, so a subject with two rows would count twice.",
        notes=[*data.table.remarks, view.selection],
    )
    left_out = [Column(header, spanner="Left out") for header in ("Ended by the landmark", "No prediction")]
    return ledger(text, steps, [Column("Rows"), *left_out, Column("Evaluated")])


def calibration(view: RiskView) -> Exhibit:
    competing = bool(view.params.competing_codes)
    columns = [
        *(
            Show(name, header, spanner="Subjects")
            for name, header in _COUNTS.items()
            if competing or header != "Comp."
        ),
        Show("predicted", "Pred.", view.percent, "Risk (%)"),
        *with_interval("observed", "Obs.", view.percent, "Risk (%)"),
        *with_interval("difference", "Est.", view.percent, "Difference (points)"),
    ]
    note = sentences(
        "Comp., competing event;" if competing else None,
        "Cens., censored before the horizon; At risk, known to be event-free at the horizon; Pred., mean predicted; "
        "Obs., observed, with log-log limits (exact at 0 and 100%); Est., estimate;",
        spelled("CI"),
        view.intervals,
    )
    text = view.about(
        "calibration", f"Observed and predicted {view.target}", SIGN, notes=[note], methods=DIFFERENCE_METHODS
    )
    return _stacked(view, text, _rows(view), columns)


def contrasts(view: RiskView) -> Iterator[Exhibit]:
    params, found = view.params, view.results
    # With two levels the test of heterogeneity is the contrast's own, and is not printed again.
    tested = [grouping.name for grouping in view.groupings if len(grouping.compared()) > 1]
    results = [
        row
        for row in levels_of(found.contrasts + found.heterogeneity, *view.groupings)
        if row.prediction in params.predictions
    ]
    if not any("reference" in row.keys for row in results):
        return
    points = partial(Show, format=view.percent, spanner="Contrast (points)")
    columns = [
        points("contrast", "Estimate"),
        points("contrast_se", "SE"),
        points(limits("contrast"), "95% CI"),
    ]
    columns += [Show("p", "Raw", p_value, "p"), Show("p_holm", "Holm", p_value, "p")]
    if tested:
        test = partial(Show, spanner="Heterogeneity")
        columns += [
            test("heterogeneity_q", "Q", two_decimals),
            test("heterogeneity_df", "df"),
            test("heterogeneity_p", "p", p_value),
        ]
    sizes = listed(
        counted(len(found.family(name)), "comparison")
        + (f" of {view.model(name)}" if view.several_models else "")
        for name in params.predictions
    )
    combined = (
        "A contrast's interval combines those of its two groups, and p comes from it, "
        "not from the estimate over its SE."
    )
    cochran = "Q, Cochran's statistic across three or more levels, with its degrees of freedom (df) and unadjusted p."
    text = view.about(
        "contrasts",
        f"Contrasts between groups: {view.target}",
        "A contrast, A vs B, is observed − predicted risk in A less that in B, in percentage points, so a negative "
        "value is a shift towards over-prediction in A.",
        f"Holm's p is adjusted for {sizes}{', each model apart' if view.several_models else ''}; "
        "the intervals are not adjusted.",
        notes=[
            sentences(
                spelled("SE", "CI"),
                view.intervals,
                combined if params.interval == "mover" else None,
                cochran if tested else None,
            )
        ],
        methods=[*DIFFERENCE_METHODS, "calibration-contrasts"],
    )

    def name(row: AnyResult) -> str:
        return f"{row.level} vs {row.keys['reference']}" if "reference" in row.keys else "all levels"

    rows = [row for row in results if "reference" in row.keys or row.subgroup in tested]
    yield _stacked(view, text, rows, columns, name, results)


def recalibration(view: RiskView) -> Exhibit:
    columns = [
        Show("predicted", "Pred.", view.percent, "Risk (%)"),
        Show("observed", "Obs.", view.percent, "Risk (%)"),
    ]
    for name, spanner in {"oe": "O/E", "recal_intercept": "Intercept", "recal_slope": "Slope"}.items():
        columns += with_interval(name, "Est.", two_decimals, spanner)
    text = view.about(
        "recalibration",
        f"Ratio, intercept and slope: {view.target}",
        "An O/E below 1 or an intercept below 0 is over-prediction; a slope below 1 means that the predictions are "
        "too extreme. Intercept and slope are fitted to pseudo-values, on the complementary log-log scale.",
        notes=[
            f"Pred., mean predicted; Obs., observed; Est., estimate; {spelled('O/E', 'CI')} O/E is unstable at risks near 0."
        ],
        methods=CURVE_METHODS,
    )
    return _stacked(view, text, _rows(view, lambda group: group.coefficients), columns)


def curve_errors(view: RiskView) -> Iterator[Exhibit]:
    text = view.about(
        "curve-errors",
        f"Distance from the calibration curve: {view.target}",
        "ICI, E50 and E90 are the mean, median and 90th percentile of the distance between a subject's predicted risk "
        "and the group's smooth calibration curve, in percentage points. They have no sign, and chance alone makes "
        "them larger in small groups.",
        notes=[spelled("ICI")],
        methods=["calibration-curves"],
    )
    columns = [Show(name, name.upper(), view.percent) for name in ("ici", "e50", "e90")]
    return _across(view, replace(text, variant="distances"), RiskGroup.curve_errors, columns)


def discrimination(view: RiskView) -> Iterator[Exhibit]:
    text = view.about(
        "discrimination",
        f"Brier score and AUC: {view.target}",
        "Discrimination is not calibration: the AUC says only how well subjects are ranked (0.5 is chance), and the "
        "Brier score (0 is best) mixes both. Both are weighted for censoring, and depend on the group's mix of risks.",
        "Subjects with a competing event count as not having the event."
        if view.params.competing_codes
        else None,
        notes=[spelled("AUC")],
        methods=["calibration-scores"],
    )
    return _across(
        view,
        text,
        RiskGroup.scores,
        [Show("brier", "Brier", three_decimals), Show("auc", "AUC", three_decimals)],
    )


def sensitivity(view: RiskView) -> Exhibit:
    points = partial(Show, format=view.percent, spanner="Difference (points)")
    largest = partial(Show, spanner="Largest from one subject")
    columns = [Show("n", "All", spanner="Subjects"), Show("censored", "Censored", spanner="Subjects")]
    columns += [
        points("difference", "Estimate"),
        points("difference_weighted", "Weighted"),
        points(("difference_min", "difference_max"), "Bounds"),
    ]
    columns += [
        largest("max_weight", "Weight", two_decimals),
        largest("top_share", "Share (%)", percent),
        largest("top_shift", "Shift", view.percent),
    ]
    note = (
        "Weight, largest censoring weight; Share, largest share of the variance of the difference; Shift, largest "
        "change in the difference, in points, when one subject is left out."
    )
    text = view.about(
        "sensitivity",
        f"Sensitivity of the estimates: {view.target}",
        SIGN,
        "The weighted difference lets censoring depend on "
        f"{listed(view.params.censoring_covariates) or 'the predicted risk'}, by a Cox model in each group.",
        "The bounds give the event to none and to all of those censored before the horizon; they are not confidence limits.",
        notes=[note],
        methods=["calibration-sensitivity"],
    )
    return _stacked(view, text, _rows(view, RiskGroup.sensitivity), columns)
