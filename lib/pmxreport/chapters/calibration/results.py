"""The chapter's numbers: observed and predicted risk in each group, and the contrasts between groups."""

import math
from functools import cached_property

import numpy as np

from pmxreport.chapters.calibration.follow_up import Period, read_follow_up
from pmxreport.chapters.calibration.params import Calibration
from pmxreport.data.groups import ALL, MISSING
from pmxreport.results.groups import AnyResult, GroupResult, by_group, by_variable, levels_of
from pmxreport.stats.calibration_contrasts import contrast, heterogeneity
from pmxreport.stats.incidence import COUNTS, Incidence, Outcomes
from pmxreport.stats.multiplicity import with_holm
from pmxreport.stats.recalibration import FEW_EVENTS
from pmxreport.stats.risk_group import RiskGroup
from pmxreport.stats.self_checks import require
from pmxreport.stats.values import Ints, NotEstimable

SPARSE = (
    f"Sparse: fewer than {FEW_EVENTS} events, or fewer than {FEW_EVENTS} subjects at risk at the horizon."
)
Risk = GroupResult[RiskGroup]
"""One group's counts, risks and their difference. Its only flag is that it is sparse."""
Evaluation = list[Risk]
"""One prediction from one landmark to one horizon: all subjects pooled, and then each level."""


class RiskResults:
    """All the numbers of a calibration chapter.

    Making it reads the data. Each number is computed when it is first asked for.
    """

    def __init__(self, params: Calibration) -> None:
        self.params, self.data = params, read_follow_up(params)

    @cached_property
    def evaluations(self) -> list[Evaluation]:
        return [
            self._evaluate(name, period) for period in self.data.periods for name in self.params.predictions
        ]

    def evaluated(self, prediction: str, period: Period) -> Ints:
        """The rows of a period that are evaluated, by their time, so that later passes read memory in order."""
        rows = period.rows[self.data.evaluated(prediction)[period.rows]]
        return rows[np.argsort(self.data.time[rows])]

    def _evaluate(self, prediction: str, period: Period) -> Evaluation:
        data, rows = self.data, self.evaluated(prediction, period)
        outcomes = Outcomes.at(period.horizon, data.time[rows], data.event[rows], data.competing[rows])
        risk = data.risks[prediction][rows]

        def summarise(members: Ints) -> Risk:
            covariates = None if data.covariates is None else data.covariates[rows[members]]
            group = RiskGroup(outcomes.take(members), risk[members], self.params.interval, covariates)
            return GroupResult(group.row, [SPARSE] if group.sparse else [], group)

        groupings = [grouping.take(rows) for grouping in (data.pooled, *data.groupings)]
        keys = {"prediction": prediction, "landmark": period.landmark, "horizon": period.horizon}
        return _checked(by_group(groupings, summarise, analysis="calibration", **keys))

    @cached_property
    def contrasts(self) -> list[AnyResult]:
        """Each level against its reference, with a Holm family for each prediction, across its periods."""
        found: list[AnyResult] = []
        for grouping in self.data.groupings:
            levels = [levels_of(evaluation, grouping) for evaluation in self.evaluations]
            for level, reference in (
                (rows[i], rows[grouping.reference]) for i in grouping.compared() for rows in levels
            ):
                keys = level.keys | {"analysis": "contrasts", "reference": reference.level}
                row = contrast(level.detail.difference, reference.detail.difference)
                found.append(GroupResult(row, level.flags or reference.flags, keys=keys))
        for prediction in self.params.predictions:
            family = [row.statistics for row in found if row.prediction == prediction]
            for row, adjusted in zip(family, with_holm(family), strict=True):
                row |= adjusted
        return found

    def family(self, prediction: str) -> list[AnyResult]:
        """The contrasts that are adjusted together."""
        return [
            row
            for row in self.contrasts
            if row.prediction == prediction and not isinstance(row["p"], NotEstimable)
        ]

    @cached_property
    def heterogeneity(self) -> list[AnyResult]:
        """A test across the levels of each subgroup variable."""
        return [
            GroupResult(
                heterogeneity([row.detail.difference for row in levels if row.level != MISSING]),
                [SPARSE] if any(row.flags for row in levels) else [],
                keys=levels[0].keys | {"analysis": "contrasts", "level": ALL},
            )
            for evaluation in self.evaluations
            for levels in by_variable(evaluation[1:])
        ]


def by_level(evaluations: list[Evaluation]) -> list[tuple[Risk, ...]]:
    """Each level, in all the evaluations."""
    return list(zip(*evaluations, strict=True))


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
