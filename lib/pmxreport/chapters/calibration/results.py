"""The chapter's numbers: observed and predicted risk in each group, and contrasts of groups and of models."""

import math
import operator
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from pmxreport.chapters.calibration.follow_up import Period, read_follow_up
from pmxreport.chapters.calibration.params import Calibration
from pmxreport.data.groups import ALL, MISSING, Grouping
from pmxreport.document.blocks import FollowUps
from pmxreport.params.acceptable import Acceptable
from pmxreport.results.findings import Finding, Rule, with_comparisons
from pmxreport.results.groups import AnyResult, GroupResult, by_group, by_variable, levels_of
from pmxreport.results.qc import Evaluated
from pmxreport.stats import censoring
from pmxreport.stats.calibration import DIFFERENCE, Difference
from pmxreport.stats.calibration_contrasts import CONTRAST, between_levels, contrast, heterogeneity
from pmxreport.stats.discrimination import compare, net_benefit
from pmxreport.stats.incidence import COUNTS, Incidence, Outcomes
from pmxreport.stats.multiplicity import with_holm
from pmxreport.stats.ranks import FEWEST_TESTED, TOO_FEW
from pmxreport.stats.recalibration import FEW_EVENTS
from pmxreport.stats.risk_group import RiskGroup, Together
from pmxreport.stats.self_checks import require
from pmxreport.stats.values import Ints, Mask, NotEstimable, Statistics, missing, number
from pmxreport.wording import listed, number_text

SPARSE = (
    f"Sparse: fewer than {FEW_EVENTS} events, or fewer than {FEW_EVENTS} subjects known to be event-free."
)
LEFT_OUT = "Landmarks left out, as not estimable"
REST = "All others"
MOST_PAIRED = 8
"""With more levels than this, none serves as a reference unless it is named."""
Risk = GroupResult[RiskGroup]
"""One group's counts, risks and their difference. Its only flag is that it is sparse."""
Evaluation = list[Risk]
"""One prediction from one landmark to one horizon: all subjects pooled, and then each level."""
Group = RiskGroup | Together


def weighted_name(statistic: str) -> str:
    """
    >>> weighted_name("contrast_lower"), weighted_name("p")
    ('contrast_weighted_lower', 'p_weighted')
    """
    stem, _, end = statistic.rpartition("_")
    return f"{stem}_weighted_{end}" if end in ("se", "lower", "upper") else f"{statistic}_weighted"


def has_many_levels(grouping: Grouping) -> bool:
    return len(grouping.compared()) >= MOST_PAIRED


def span_of(row: AnyResult) -> tuple[float, float]:
    """Its landmark and horizon, with 0 for one that it lacks."""
    return row.keys["landmark"] or 0, row.keys["horizon"] or 0


def window_of(row: Risk) -> float:
    landmark, horizon = span_of(row)
    return float(f"{horizon - landmark:.9g}")


def is_together(row: AnyResult) -> bool:
    """Whether a result is of several landmarks. Its horizon is then their window."""
    return row.keys["landmark"] is None and row.keys["horizon"] is not None


class RiskResults:
    """All the numbers of a calibration chapter.

    Making it reads the data. Each number is computed when it is first asked for.
    """

    def __init__(self, params: Calibration) -> None:
        self.params, self.data = params, read_follow_up(params)

    def evaluated(self, period: Period, *predictions: str) -> Ints:
        """The rows of a period that have all these predictions, in the order of their times."""
        have = np.all([self.data.evaluated(name)[period.rows] for name in predictions], axis=0)
        rows = period.rows[have]
        return rows[np.argsort(self.data.time[rows], kind="stable")]

    def _evaluate(self, prediction: str, period: Period, rows: Ints, jointly: bool = False) -> Evaluation:
        """The counts and risks of some rows, pooled and in each level.

        Censoring is modelled on the named covariates, or else on the prediction, or `jointly` on all the period's.
        """
        data, covariates = self.data, None
        if data.covariates is not None:
            covariates = data.covariates[:, rows]
        elif jointly and len(period.predictions) > 1:
            covariates = censoring.covariates_of(*(data.risks[name][rows] for name in period.predictions))
        outcomes = Outcomes.at(period.horizon, data.time[rows], data.event[rows], data.competing[rows])
        subjects = None if data.subjects is None else data.subjects[rows]
        whole = RiskGroup(
            outcomes, data.risks[prediction][rows], self.params.interval, covariates, subjects, rows
        )

        def summarise(members: Ints) -> Risk:
            group = whole.take(members)
            return GroupResult(group.row, _flags(group), group)

        groupings = [grouping.take(rows) for grouping in (data.pooled, *data.groupings)]
        keys = self.keys(prediction, period)
        return _checked(by_group(groupings, summarise, analysis="calibration", **keys))

    def keys(self, prediction: str, period: Period) -> dict[str, Any]:
        if not self.params.time:
            return {"prediction": prediction, "landmark": None, "horizon": None}
        return {"prediction": prediction, "landmark": period.landmark, "horizon": period.horizon}

    def _evaluate_all(self, jointly: bool) -> list[Evaluation]:
        return [
            self._evaluate(name, period, self.evaluated(period, name), jointly)
            for period in self.data.periods
            for name in period.predictions
        ]

    @cached_property
    def _separately(self) -> list[Evaluation]:
        return self._evaluate_all(jointly=False)

    @cached_property
    def evaluations(self) -> list[Evaluation]:
        """Each prediction of each period. `weighted_alike` changes only their weighted estimates."""
        return self._evaluate_all(jointly=True) if self.weighted_alike else self._separately

    @cached_property
    def together(self) -> list[list[AnyResult]]:
        """What findings rest on: a prediction's landmarks together where they share a window, and any other alone."""
        alike: dict[object, list[Evaluation]] = {}
        for rows in self.evaluations:
            key = window_of(rows[0]) if self.params.subject else span_of(rows[0])
            alike.setdefault((rows[0].prediction, key), []).append(rows)
        return [list(map(_joined, zip(*some, strict=True))) for some in alike.values()]

    @cached_property
    def same_subjects(self) -> bool:
        """Whether the models of each period are evaluated on the same rows."""
        for period in self.data.periods:
            first, *others = (self.data.evaluated(name)[period.rows] for name in period.predictions)
            if any((first != other).any() for other in others):
                return False
        return True

    @cached_property
    def censored(self) -> bool:
        """Whether anyone who is evaluated is censored before the horizon."""
        return any(rows[0]["censored"] for rows in self._separately)

    @cached_property
    def informative(self) -> bool:
        """Whether censoring is so related to the predictions that findings must rest on the weighted differences."""
        return any(
            censoring.matters([(g.difference, g.weighted) for g in family]) for family in self._families
        )

    @cached_property
    def fits_are_biased(self) -> bool:
        """Whether censoring rules out the logistic fits. It can tilt a slope and yet leave the mean risk alone."""
        tilted = (group.slope_is_biased(len(family)) for family in self._families for group in family)
        return self.informative or any(tilted)

    @property
    def _families(self) -> tuple[list[RiskGroup], list[RiskGroup]]:
        """The groups that share a test of censoring: those of all subjects, and the levels."""
        found = self._separately
        return [rows[0].detail for rows in found], [row.detail for rows in found for row in rows[1:]]

    @cached_property
    def weighted_alike(self) -> bool:
        """Whether censoring is modelled on all the models' predictions together.

        Where it matters, a model that knows less than another would otherwise be blamed for the dropout that it misses.
        """
        several = any(len(period.predictions) > 1 for period in self.data.periods)
        return several and self.data.covariates is None and self.same_subjects and self.informative

    @property
    def has_cox_slope(self) -> bool:
        return bool(self.params.time) and not self.params.competing_codes

    def sensitivity(self, group: RiskGroup) -> Statistics:
        """The influence of single subjects and, unless the outcome is binary, of censoring."""
        return group.sensitivity() if self.params.time else group.dominance()

    def fits(self, group: RiskGroup) -> Statistics:
        """The logistic recalibration, and any Cox slope."""
        found = group.recalibration.statistics | {"recal_left_out": int(group.certain.sum())}
        return found | (group.cox_slope if self.has_cox_slope else {})

    @cached_property
    def contrasts(self) -> list[AnyResult]:
        """Each level against its reference, with a Holm family for each model, across its periods."""
        return self._contrasts(self.evaluations, "contrasts")

    @cached_property
    def contrasts_together(self) -> list[AnyResult]:
        return self._contrasts([rows for rows in self.together if is_together(rows[0])], "contrasts_pooled")

    def _contrasts(self, evaluations: list[Evaluation], analysis: str) -> list[AnyResult]:
        pairs = [
            GroupResult(
                {},
                _flags(level.detail, other),
                (level.detail, other),
                level.keys | {"analysis": analysis, "reference": name},
                grouping,
            )
            for rows in evaluations
            for grouping in self.data.groupings
            for level, other, name in _pairs(rows, grouping)
        ]
        for weighted, model in product(self._weightings, set(self.data.models.values())):
            family = [row for row in pairs if self.data.models[row.prediction] == model]
            found = [contrast(*(_difference(group, weighted) for group in row.detail)) for row in family]
            for row, statistics in zip(family, with_holm(found), strict=True):
                row.statistics.update(_named(statistics, weighted))
        return pairs

    @property
    def _weightings(self) -> list[bool]:
        """Differences are found without censoring weights, and also with them where censoring is informative."""
        return [False, True] if self.informative else [False]

    @cached_property
    def rule(self) -> Rule:
        """The findings rest on the weighted differences, where censoring calls for those."""
        name = weighted_name("difference") if self.informative else "difference"
        if not (points := self.params.limits):
            return Rule(name, operator.neg)
        limits = {name: Acceptable(points.low / 100, points.high / 100)}
        return Rule(name, operator.neg, limits, limits_in_words=f"{points} points")

    def findings(self, model: str) -> list[Finding]:
        """A finding on each subgroup variable, from the comparisons of each of its levels with the others."""
        own = [rows for rows in self.together if self.data.models[rows[0].prediction] == model]
        variables = [
            [level for rows in own for level in self._against_others(rows, grouping)]
            for grouping in self.data.groupings
        ]
        return self.rule.findings(variables)

    def _against_others(self, rows: Evaluation, grouping: Grouping) -> list[AnyResult]:
        levels = levels_of(rows, grouping)

        def compare(i: int) -> Statistics:
            groups = levels[i].detail, rows[0].detail.among(grouping.codes != i)
            if min(number(group.sizes, "subjects") for group in groups) < FEWEST_TESTED:
                return missing(TOO_FEW, *CONTRAST)
            return contrast(*(_difference(group, self.informative) for group in groups))

        return with_comparisons(
            [self.supported(row).with_keys(analysis="findings") for row in levels], compare
        )

    def supported(self, row: AnyResult) -> AnyResult:
        """A group's counts and predicted risk, with the difference that findings may rest on."""
        found = _difference(row.detail, self.informative)
        difference = (
            found.statistics() if isinstance(found, Difference) else missing(found.reason, *DIFFERENCE)
        )
        return row.only(["predicted"]).with_statistics(
            row.detail.sizes | _named(difference, self.informative)
        )

    def with_weighted(self, row: AnyResult) -> AnyResult:
        """A result with its weighted difference too."""
        if not is_together(row):
            return row.with_statistics(row.detail.weighted_row)
        return replace(row, statistics=self.supported(row).statistics | row.statistics)

    @cached_property
    def heterogeneity(self) -> list[AnyResult]:
        """A test across the levels of each subgroup variable, and where they are many, the spread between them."""
        found: list[AnyResult] = []
        for evaluation in self.evaluations:
            for grouping in self.data.groupings:
                rows, statistics = levels_of(evaluation, grouping), Statistics()
                groups = [row.detail for row in rows if row.level != MISSING]
                for weighted in self._weightings:
                    levels = [(group.predicted.size, _difference(group, weighted)) for group in groups]
                    statistics |= _named(heterogeneity([level for _, level in levels]), weighted)
                    if has_many_levels(grouping):
                        statistics |= _named(between_levels(levels), weighted)
                flags = [] if has_many_levels(grouping) else _flags(*(row.detail for row in rows))
                for first in rows[:1]:
                    keys = first.keys | {"analysis": "contrasts", "level": ALL}
                    found.append(GroupResult(statistics, flags, None, keys, grouping))
        return found

    @cached_property
    def comparisons(self) -> list[Evaluation]:
        """Each later model of a period against the first, on the subjects that both predict."""
        found = []
        for period in self.data.periods:
            first, *others = period.predictions
            for name in others:
                rows = self.evaluated(period, name, first)
                later, reference = self._evaluate(name, period, rows), self._evaluate(first, period, rows)
                found.append(list(map(_compared, later, reference)))
        return found

    def net_benefits(self, row: Risk) -> list[Risk]:
        """A group's at each threshold, beside that of treating everyone."""
        outcomes, predicted = row.detail.outcomes, row.detail.predicted
        return [
            replace(
                row.with_keys(analysis="net_benefit", threshold=threshold),
                statistics={
                    "net_benefit": net_benefit(outcomes, predicted, threshold),
                    "net_benefit_all": net_benefit(outcomes, np.ones_like(predicted), threshold),
                },
            )
            for threshold in sorted(set(self.params.thresholds))
        ]


def _joined(landmarks: Sequence[Risk]) -> AnyResult:
    """One level's results at the landmarks that share a window, as one."""
    first, group = landmarks[0], Together([row.detail for row in landmarks])
    if len(landmarks) == 1:
        return first
    flags = _flags(group)
    lacking = [number_text(row.keys["landmark"]) for row in landmarks if row["n"] and not row.has("observed")]
    if lacking and group.used:
        flags.append(f"{LEFT_OUT}: {listed(lacking)}.")
    keys = {"analysis": "calibration_pooled", "landmark": None, "horizon": window_of(first)}
    return GroupResult(group.row, flags, group, first.keys | keys, first.grouping)


def _pairs(rows: Evaluation, grouping: Grouping) -> Iterator[tuple[Risk, Group, str]]:
    """Each level with its reference and that one's name. Among many of which none is named, it is all the others."""
    levels = levels_of(rows, grouping)
    if not has_many_levels(grouping) or (grouping.variable and grouping.variable.reference):
        for i in grouping.compared():
            yield levels[i], levels[grouping.reference].detail, grouping.levels[grouping.reference]
        return
    named = [i for i, level in enumerate(grouping.levels) if level != MISSING]
    known = np.isin(grouping.codes, named)
    for i in named:
        yield levels[i], rows[0].detail.among(known & (grouping.codes != i)), REST


def _flags(*groups: Group) -> list[str]:
    return [SPARSE] if any(group.sparse for group in groups) else []


def _difference(group: Group, weighted: bool) -> Difference | NotEstimable:
    return group.guarded if weighted else group.difference


def _named(statistics: Statistics, weighted: bool) -> Statistics:
    if not weighted:
        return statistics
    return {weighted_name(name): value for name, value in statistics.items()}


def _compared(later: Risk, first: Risk) -> Risk:
    statistics = {name: later[name] for name in ("n", "events")}
    statistics |= compare(
        later.detail.scored, first.detail.scored, first.detail.predicted - later.detail.predicted
    )
    return replace(later.with_keys(analysis="comparisons", reference=first.prediction), statistics=statistics)


def _checked(evaluation: Evaluation) -> Evaluation:
    """Counts add up, and weighting by the censoring curve is a second route to every observed risk."""
    for levels in by_variable(evaluation[1:]):
        for name in ("n", *COUNTS):
            require(
                sum(row.number(name) for row in levels) == evaluation[0][name],
                f"{levels[0].subgroup}: {name} does not add up",
            )
    for row in evaluation:
        if isinstance(incidence := row.detail.incidence, Incidence):
            weighted = float(np.mean(incidence.weights * incidence.outcomes.event))
            agree = math.isclose(weighted, incidence.risk, abs_tol=1e-9)
            require(agree, f"{row.subgroup} {row.level}: the observed risk differs when recomputed")
    return evaluation


def qc_records(results: RiskResults, prediction: str, period: Period) -> Evaluated:
    """The records of one prediction and period, for the checker's workbook."""
    params, data, chosen = results.params, results.data, results.evaluated(period, prediction)
    rows = np.flatnonzero(data.kept)[chosen]

    def finish(listed: Mask, **shared: Any) -> FollowUps:
        shown = chosen[listed]
        return FollowUps(
            **shared,
            prediction=prediction,
            predicted=data.given[prediction][shown].tolist(),
            landmark=period.landmark,
            horizon=period.horizon,
            predicts=params.predicts,
            percent=bool(params.percent),
            time_column=params.time,
            event_column=params.event,
            times=data.time[shown].tolist(),
            codes=list(map(data.table.column(params.event).text, rows[listed])),
            statuses=np.select(
                [data.event[shown], data.competing[shown]], ["event", "competing"], "censored"
            ).tolist(),
        )

    groupings = [grouping.take(chosen) for grouping in (data.pooled, *data.groupings)]
    return Evaluated(params, data.table, rows, groupings, params.time or params.event, finish)
