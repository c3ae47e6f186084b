"""The groups of each analysis. An analysis is one prediction, from one landmark to one horizon."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from pmxreport.data.follow_up import FollowUp, Period
from pmxreport.data.groups import MISSING, Grouping
from pmxreport.stats.calibration import Method
from pmxreport.stats.calibration_contrasts import contrast, heterogeneity
from pmxreport.stats.incidence import COUNTS, Incidence, Outcomes
from pmxreport.stats.multiplicity import with_holm
from pmxreport.stats.risk_group import RiskGroup
from pmxreport.stats.self_checks import require
from pmxreport.stats.values import Ints, NotEstimable, Statistics, number


@dataclass(frozen=True, eq=False)
class Level:
    """A row of the tables: one level of a subgroup variable, or all subjects, in one analysis."""

    prediction: str
    period: Period
    grouping: Grouping
    index: int
    rows: Ints
    group: RiskGroup

    @property
    def label(self) -> str:
        return self.grouping.levels[self.index]

    @property
    def name(self) -> str:
        """The label with its variable."""
        return f"{self.grouping.name}: {self.label}" if self.grouping.column else "All subjects"

    @property
    def keys(self) -> dict[str, Any]:
        """Its columns in `results.csv`."""
        return keys_of(self.prediction, self.period) | {"subgroup": self.grouping.name, "level": self.label}


@dataclass(frozen=True, eq=False)
class Estimates:
    prediction: str
    period: Period
    variables: list[list[Level]]
    """The pooled row first, then the levels of each subgroup variable."""

    @property
    def pooled(self) -> Level:
        return self.variables[0][0]

    @property
    def levels(self) -> list[Level]:
        return [level for levels in self.variables for level in levels]


@dataclass(frozen=True)
class Contrast:
    level: Level
    reference: Level
    row: Statistics


def keys_of(prediction: str, period: Period) -> dict[str, Any]:
    return {"prediction": prediction, "landmark": period.landmark, "horizon": period.horizon}


def estimates_of(data: FollowUp, prediction: str, period: Period, method: Method) -> Estimates:
    subjects = period.rows[data.evaluated(prediction)[period.rows]]
    subjects = subjects[np.argsort(data.time[subjects])]  # so that later passes read memory in order
    outcomes = Outcomes.at(
        period.horizon, data.time[subjects], data.event[subjects], data.competing[subjects]
    )
    risk = data.risks[prediction][subjects]
    variables = [
        [
            Level(
                prediction,
                period,
                grouping,
                i,
                subjects[rows],
                RiskGroup(outcomes.take(rows), risk[rows], method),
            )
            for i, rows in enumerate(grouping.take(subjects).members())
        ]
        for grouping in [data.pooled, *data.groupings]
    ]
    estimates = Estimates(prediction, period, variables)
    _check(estimates)
    return estimates


def _check(estimates: Estimates) -> None:
    """Counts add up, and weighting by the censoring curve is a second route to every observed risk."""
    for levels in estimates.variables:
        for name in ("n", *COUNTS):
            total = sum(number(level.group.row, name) for level in levels)
            require(
                total == estimates.pooled.group.row[name],
                f"{levels[0].grouping.name}: {name} does not add up",
            )
    for level in estimates.levels:
        if isinstance(incidence := level.group.incidence, Incidence):
            weighted = float(np.mean(incidence.weights * incidence.outcomes.event))
            agree = math.isclose(weighted, incidence.risk, abs_tol=1e-9)
            require(agree, f"{level.name}: the observed risk differs when recomputed")


def by_level(analyses: list[Estimates]) -> list[tuple[Level, ...]]:
    """Each level, in all the analyses."""
    return list(zip(*(each.levels for each in analyses), strict=True))


def contrasts_of(analyses: list[Estimates]) -> list[Contrast]:
    """Each level against its reference, with a Holm family for each prediction, across its periods."""
    found = []
    for i, (first, *_) in enumerate(analyses[0].variables):
        for j in first.grouping.compared():
            for levels in (each.variables[i] for each in analyses):
                level, reference = levels[j], levels[first.grouping.reference]
                row = contrast(level.group.difference, reference.group.difference)
                found.append(Contrast(level, reference, row))
    for prediction in {each.prediction for each in analyses}:
        rows = [each.row for each in found if each.level.prediction == prediction]
        for row, adjusted in zip(rows, with_holm(rows), strict=True):
            row |= adjusted
    return found


def family(contrasts: list[Contrast], prediction: str) -> list[Contrast]:
    """The contrasts that are adjusted together."""
    return [
        each
        for each in contrasts
        if each.level.prediction == prediction and not isinstance(each.row["p"], NotEstimable)
    ]


def heterogeneity_of(levels: list[Level]) -> Statistics:
    return heterogeneity([level.group.difference for level in levels if level.label != MISSING])
