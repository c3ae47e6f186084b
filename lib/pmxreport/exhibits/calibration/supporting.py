"""The tables that stand beside observed and predicted risk: other summaries, and checks of the estimate."""

from collections.abc import Iterator
from functools import partial

from pmxreport.document.glossary import spelled
from pmxreport.document.numbers import count, fixed, percent
from pmxreport.exhibits.calibration.estimates import Estimates, Level
from pmxreport.exhibits.calibration.tables import GroupTable, side_by_side, under, with_interval
from pmxreport.exhibits.calibration.wording import SIGN, Wording
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.tables import Cell, Format, cell, interval
from pmxreport.faults import listed
from pmxreport.stats.values import Statistics

_two, _three = partial(fixed, decimals=2), partial(fixed, decimals=3)


def recalibration(words: Wording, analyses: list[Estimates]) -> Exhibit:
    columns = under("Risk (%)", "Pred.", "Obs.")
    columns += [each for name in ("O/E", "Intercept", "Slope") for each in under(name, "Est.", "95% CI")]

    def cells(row: Statistics) -> list[Cell]:
        risks = [cell(row["predicted"], words.percent), cell(row["observed"], words.percent)]
        return risks + [
            c for name in ("oe", "recal_intercept", "recal_slope") for c in with_interval(row, name, _two)
        ]

    table = GroupTable(words, columns).fill(
        analyses, lambda level: level.group.row | level.group.coefficients, cells
    )
    caption = words.caption(
        "An O/E below 1 or an intercept below 0 is over-prediction; a slope below 1 means that the predictions are "
        "too extreme. Intercept and slope are fitted to pseudo-values, on the complementary log-log scale."
    )
    note = f"Pred., mean predicted; Obs., observed; Est., estimate; {spelled('O/E', 'CI')} O/E is unstable at risks near 0."
    title = f"Ratio, intercept and slope: {words.target}"
    methods = ["calibration-risk", "calibration-curves"]
    return table.finish("recalibration", title, caption, words.inputs, [note], methods)


def curve_errors(words: Wording, analyses: list[Estimates]) -> Iterator[Exhibit]:
    shown: dict[str, tuple[str, Format]] = {
        name: (name.upper(), words.percent) for name in ("ici", "e50", "e90")
    }
    caption = words.caption(
        "ICI, E50 and E90 are the mean, median and 90th percentile of the distance between a subject's predicted risk "
        "and the group's smooth calibration curve, in percentage points. They have no sign, and chance alone makes "
        "them larger in small groups."
    )
    for table, more in side_by_side(words, analyses, lambda level: level.group.curve_errors(), shown):
        title = f"Distance from the calibration curve: {words.target}{more}"
        yield table.finish(
            "curve-errors", title, caption, words.inputs, [spelled("ICI")], ["calibration-curves"]
        )


def discrimination(words: Wording, analyses: list[Estimates]) -> Iterator[Exhibit]:
    shown: dict[str, tuple[str, Format]] = {"brier": ("Brier", _three), "auc": ("AUC", _three)}
    caption = words.caption(
        "Discrimination is not calibration: the AUC says only how well subjects are ranked (0.5 is chance), and the "
        "Brier score (0 is best) mixes both. Both are weighted for censoring, and depend on the group's mix of risks.",
        "Subjects with a competing event count as not having the event." * bool(words.params.competing_codes),
    )
    for table, more in side_by_side(words, analyses, lambda level: level.group.scores(), shown):
        title = f"Brier score and AUC: {words.target}{more}"
        yield table.finish(
            "discrimination", title, caption, words.inputs, [spelled("AUC")], ["calibration-scores"]
        )


def sensitivity(words: Wording, analyses: list[Estimates]) -> Exhibit:
    columns = [
        *under("Subjects", "All", "Censored"),
        *under("Difference (points)", "Estimate", "Weighted", "Bounds"),
        *under("Largest from one subject", "Weight", "Share (%)", "Shift"),
    ]

    def statistics(level: Level) -> Statistics:
        covariates = words.data.covariates
        return level.group.row | level.group.sensitivity(
            None if covariates is None else covariates[level.rows]
        )

    def cells(row: Statistics) -> list[Cell]:
        bounds = {"bounds_lower": row["difference_min"], "bounds_upper": row["difference_max"]}
        return [
            *(cell(row[name], count) for name in ("n", "censored")),
            *(cell(row[name], words.percent) for name in ("difference", "difference_weighted")),
            interval(bounds, "bounds", words.percent),
            cell(row["max_weight"], _two),
            cell(row["top_share"], percent),
            cell(row["top_shift"], words.percent),
        ]

    caption = words.caption(
        SIGN,
        "The weighted difference lets censoring depend on "
        f"{listed(words.params.censoring_covariates) or 'the predicted risk'}, by a Cox model in each group.",
        "The bounds give the event to none and to all of those censored before the horizon; they are not confidence limits.",
    )
    note = (
        "Weight, largest censoring weight; Share, largest share of the variance of the difference; Shift, largest "
        "change in the difference, in points, when one subject is left out."
    )
    title = f"Sensitivity of the estimates: {words.target}"
    table = GroupTable(words, columns).fill(analyses, statistics, cells)
    return table.finish("sensitivity", title, caption, words.inputs, [note], ["calibration-sensitivity"])
