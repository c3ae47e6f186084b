"""The chapter's numbers: observed and predicted risk in each group, and contrasts of groups and of models."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pmxreport.chapters.calibration.follow_up import Period, read_follow_up
from pmxreport.chapters.calibration.params import Calibration
from pmxreport.data.groups import ALL, MISSING, Grouping
from pmxreport.results.groups import AnyResult, GroupResult, by_group, by_variable, levels_of
from pmxreport.stats import censoring
from pmxreport.stats.between_levels import between_levels
from pmxreport.stats.calibration import Difference
from pmxreport.stats.calibration_contrasts import contrast, heterogeneity
from pmxreport.stats.discrimination import compare, net_benefit
from pmxreport.stats.incidence import COUNTS, Incidence, Outcomes
from pmxreport.stats.multiplicity import with_holm
from pmxreport.stats.recalibration import FEW_EVENTS, cloglog
from pmxreport.stats.risk_group import RiskGroup
from pmxreport.stats.self_checks import require
from pmxreport.stats.values import Ints, NotEstimable, Statistics

SPARSE = f"Sparse: fewer than {FEW_EVENTS} events, or fewer than {FEW_EVENTS} at risk at the horizon."
REST = "All others"
MOST_PAIRED = 8
"""With more levels than this, none serves as a reference unless it is named."""
Risk = GroupResult[RiskGroup]
"""One group's counts, risks and their difference. Its only flag is that it is sparse."""
Evaluation = list[Risk]
"""One prediction from one landmark to one horizon: all subjects pooled, and then each level."""


@dataclass(frozen=True)
class _Cohort:
    """Some rows of a period, by their time, with their outcomes. The models that predict them all share it."""

    rows: Ints
    outcomes: Outcomes


def weighted_name(statistic: str) -> str:
    """
    >>> weighted_name("contrast_lower"), weighted_name("p")
    ('contrast_weighted_lower', 'p_weighted')
    """
    stem, _, end = statistic.rpartition("_")
    return f"{stem}_weighted_{end}" if end in ("se", "lower", "upper") else f"{statistic}_weighted"


def has_many_levels(grouping: Grouping) -> bool:
    return len(grouping.compared()) >= MOST_PAIRED


def _against_rest(grouping: Grouping) -> bool:
    return has_many_levels(grouping) and not (grouping.variable and grouping.variable.reference)


def span_of(row: AnyResult) -> tuple[float, float]:
    return row.keys["landmark"], row.keys["horizon"]


class RiskResults:
    """All the numbers of a calibration chapter.

    Making it reads the data. Each number is computed when it is first asked for.
    """

    def __init__(self, params: Calibration) -> None:
        self.params, self.data = params, read_follow_up(params)
        self._cohorts: dict[tuple[Any, ...], list[GroupResult[_Cohort]]] = {}
        self._evaluations: dict[tuple[Any, ...], Evaluation] = {}

    @cached_property
    def evaluations(self) -> list[Evaluation]:
        return [self._evaluate(name, period) for period in self.data.periods for name in period.predictions]

    @cached_property
    def same_subjects(self) -> bool:
        """Whether the models of each period are evaluated on the same rows."""
        return all(
            len({self._key(period, name) for name in period.predictions}) == 1 for period in self.data.periods
        )

    def evaluated(self, period: Period, *predictions: str) -> Ints:
        """The rows of a period that have these predictions, by their time, so that later passes read memory in order."""
        rows = period.rows[self._have(period, *predictions)]
        return rows[np.argsort(self.data.time[rows], kind="stable")]

    def _have(self, period: Period, *predictions: str) -> Any:
        return np.all([self.data.evaluated(name)[period.rows] for name in predictions], axis=0)

    def _key(self, period: Period, *predictions: str) -> tuple[Any, ...]:
        return period.landmark, period.horizon, np.packbits(self._have(period, *predictions)).tobytes()

    def _cohorts_of(self, period: Period, *predictions: str) -> list[GroupResult[_Cohort]]:
        if (key := self._key(period, *predictions)) not in self._cohorts:
            data, rows = self.data, self.evaluated(period, *predictions)
            outcomes = Outcomes.at(period.horizon, data.time[rows], data.event[rows], data.competing[rows])
            self._cohorts[key] = by_group(
                [grouping.take(rows) for grouping in (data.pooled, *data.groupings)],
                lambda members: GroupResult({}, detail=_Cohort(rows[members], outcomes.take(members))),
                landmark=period.landmark,
                horizon=period.horizon,
            )
        return self._cohorts[key]

    def _group(self, prediction: str, cohort: _Cohort, censored_by: Sequence[str]) -> RiskGroup:
        """Censoring is modelled on the predictions `censored_by`, unless the parameters name covariates."""
        data, covariates = self.data, None
        if data.covariates is not None:
            covariates = data.covariates[:, cohort.rows]
        elif len(censored_by) > 1:
            covariates = cloglog(np.array([data.risks[name][cohort.rows] for name in censored_by]))
        return RiskGroup(
            cohort.outcomes, data.risks[prediction][cohort.rows], self.params.interval, covariates
        )

    def _censored_by(self, period: Period) -> Sequence[str]:
        return period.predictions if self.weighted_alike else ()

    def _evaluate(self, prediction: str, period: Period, *others: str) -> Evaluation:
        """On the subjects that the `others` predict too."""
        return self._groups(prediction, period, others, self._censored_by(period))

    def _groups(
        self, prediction: str, period: Period, others: Sequence[str] = (), censored_by: Sequence[str] = ()
    ) -> Evaluation:
        key = (prediction, bool(censored_by), *self._key(period, prediction, *others))
        if key not in self._evaluations:
            rows = []
            for cohort in self._cohorts_of(period, prediction, *others):
                group = self._group(prediction, cohort.detail, censored_by)
                keys = {"analysis": "calibration", "prediction": prediction, **cohort.keys}
                rows.append(
                    GroupResult(group.row, [SPARSE] if group.sparse else [], group, keys, cohort.grouping)
                )
            self._evaluations[key] = _checked(rows)
        return self._evaluations[key]

    @cached_property
    def informative(self) -> bool:
        """Whether censoring is so related to the predictions that findings must rest on the weighted differences."""
        found = [self._groups(name, period) for period in self.data.periods for name in period.predictions]
        return any(
            censoring.matters([(row.detail.difference, row.detail.weighted) for row in family])
            for family in ([rows[0] for rows in found], [row for rows in found for row in rows[1:]])
        )

    @cached_property
    def weighted_alike(self) -> bool:
        """Whether censoring is modelled on all the models' predictions together.

        Where it matters, a model that knows less than another would otherwise be blamed for the dropout that it misses.
        """
        several = any(len(period.predictions) > 1 for period in self.data.periods)
        return several and self.data.covariates is None and self.same_subjects and self.informative

    def slopes(self, group: RiskGroup) -> Statistics:
        """The intercept and slope at the horizon, and the Cox slope where no event competes."""
        return group.coefficients | ({} if self.params.competing_codes else group.cox_slope)

    @cached_property
    def contrasts(self) -> list[AnyResult]:
        """Each level against its reference, with a Holm family for each model, across its periods."""
        pairs = [
            pair
            for period in self.data.periods
            for name in period.predictions
            for grouping in self.data.groupings
            for pair in self._pairs(name, period, grouping)
        ]
        for weighted in self._ways:
            for model in dict.fromkeys(self.data.models.values()):
                own = [row for row in pairs if self.data.models[row.prediction] == model]
                family = with_holm([contrast(*row.detail[weighted]) for row in own])
                for row, statistics in zip(own, family, strict=True):
                    row.statistics.update(_named(statistics, weighted))
        return pairs

    @property
    def _ways(self) -> list[bool]:
        """Whether without censoring weights, and with."""
        return [False, True] if self.informative else [False]

    def _pairs(self, prediction: str, period: Period, grouping: Grouping) -> Iterator[AnyResult]:
        """Rows without statistics yet, whose detail has the two differences, in each of the ways."""
        levels = levels_of(self._evaluate(prediction, period), grouping)
        everyone = self._cohorts_of(period, prediction)[0].detail
        named = [i for i, level in enumerate(grouping.levels) if level != MISSING]
        rest, codes = _against_rest(grouping), grouping.codes[everyone.rows]
        for i in named if rest else grouping.compared():
            if rest:
                others = np.flatnonzero((codes != i) & (codes <= named[-1]))
                cohort = _Cohort(everyone.rows[others], everyone.outcomes.take(others))
                other = self._group(prediction, cohort, self._censored_by(period))
            else:
                other = levels[grouping.reference].detail
            level, reference = levels[i], REST if rest else grouping.levels[grouping.reference]
            yield GroupResult(
                {},
                [SPARSE] if level.flags or other.sparse else [],
                [[_difference(group, way) for group in (level.detail, other)] for way in self._ways],
                level.keys | {"analysis": "contrasts", "reference": reference},
                level.grouping,
            )

    def family(self, model: str) -> list[AnyResult]:
        """The contrasts that are adjusted together."""
        return [
            row
            for row in self.contrasts
            if self.data.models[row.prediction] == model and not isinstance(row["p"], NotEstimable)
        ]

    @cached_property
    def heterogeneity(self) -> list[AnyResult]:
        """A test across the levels of each subgroup variable, and where they are many, the spread between them."""
        found: list[AnyResult] = []
        for evaluation in self.evaluations:
            for grouping in self.data.groupings:
                rows, statistics = levels_of(evaluation, grouping), Statistics()
                groups = [row.detail for row in rows if row.level != MISSING]
                for way in self._ways:
                    levels = [(group.risk.size, _difference(group, way)) for group in groups]
                    statistics |= _named(heterogeneity([level for _, level in levels]), way)
                    if has_many_levels(grouping):
                        statistics |= _named(between_levels(levels), way)
                flags = [SPARSE] if any(row.flags for row in rows) and not has_many_levels(grouping) else []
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
                pairs = zip(
                    self._evaluate(name, period, first), self._evaluate(first, period, name), strict=True
                )
                found.append([_compared(later, reference) for later, reference in pairs])
        return found

    def net_benefits(self, row: Risk) -> list[Risk]:
        """A group's at each threshold, beside that of treating everyone."""
        outcomes, risk = row.detail.outcomes, row.detail.risk
        return [
            replace(
                row.with_keys(analysis="net_benefit", threshold=threshold),
                statistics={
                    "net_benefit": net_benefit(outcomes, risk, threshold),
                    "net_benefit_all": net_benefit(outcomes, np.ones_like(risk), threshold),
                },
            )
            for threshold in sorted(set(self.params.thresholds))
        ]


def _difference(group: RiskGroup, weighted: bool) -> Difference | NotEstimable:
    return group.guarded if weighted else group.difference


def _named(statistics: Statistics, weighted: bool) -> Statistics:
    return {weighted_name(name) if weighted else name: value for name, value in statistics.items()}


def _compared(later: Risk, first: Risk) -> Risk:
    statistics = {name: later[name] for name in ("n", "events")}
    statistics |= compare(later.detail.scored, first.detail.scored, first.detail.risk - later.detail.risk)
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
