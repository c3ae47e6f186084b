"""Prediction errors beside what the true model would give: the same metrics of each simulated replicate."""

from dataclasses import dataclass

import numpy as np

from pmxreport.data.groups import ALL, Grouping
from pmxreport.data.simulations import Sample
from pmxreport.exhibits.diagnostics.errors import errors_of
from pmxreport.exhibits.predictive_check.vpc import outside
from pmxreport.params.predictive_check import PredictiveCheck
from pmxreport.stats.metrics import Deviations, point_metrics
from pmxreport.stats.quantiles import simulated_range
from pmxreport.stats.values import Floats, Statistics, number

VALUES_AT_ONCE = 100_000


@dataclass(frozen=True)
class Level:
    name: str
    observed: Statistics
    expected: Statistics

    def outside(self, metric: str) -> bool | None:
        return outside(number(self.observed, metric), self.expected, metric)


@dataclass(frozen=True)
class Expected:
    sample: Sample
    prediction: str
    pooled: Level
    by_subgroup: list[tuple[Grouping, list[Level]]]


def expected_of(params: PredictiveCheck, sample: Sample, prediction: str) -> Expected:
    errors = errors_of(params, sample.endpoint, prediction)
    [pooled], *ranges = _ranges_by_level(params, sample, prediction)
    by_subgroup = [
        (grouping, [Level(*each) for each in zip(grouping.levels, observed, expected, strict=True)])
        for grouping, observed, expected in zip(sample.endpoint.groupings, errors.levels, ranges, strict=True)
    ]
    return Expected(sample, prediction, Level(ALL, errors.pooled, pooled), by_subgroup)


def _ranges_by_level(params: PredictiveCheck, sample: Sample, prediction: str) -> list[list[Statistics]]:
    """For the pooled records and then each grouping, the range of every metric in each level."""
    groupings = [sample.endpoint.pooled, *sample.endpoint.groupings]
    predicted = sample.predicted[prediction]
    usable = sample.checked & np.isfinite(predicted)
    parts: list[list[list[dict[str, Floats]]]] = [[[] for _ in each.levels] for each in groupings]
    members = [grouping.members() for grouping in groupings]
    step = max(VALUES_AT_ONCE // usable.size, 1)
    for start in range(0, len(sample.simulated), step):
        values = sample.simulated[start : start + step]
        left_out = ~usable if sample.limit is None else ~usable | (values < sample.limit)
        deviations = Deviations.of(np.where(left_out, np.nan, values), predicted, params.sign, params.scale)
        for i, levels in enumerate(parts):
            if i and not any(groupings[i] is each for each in sample.strata):
                variable = params.variables[i - 1]
                codes = np.digitize(values, variable.cuts, right=variable.closed == "right")
                for code, level in enumerate(levels):
                    level.append(point_metrics(deviations, codes == code))
            else:
                for level, own in zip(levels, members[i], strict=True):
                    level.append(point_metrics(deviations.take(own)))
    return [[_ranges(level) for level in levels] for levels in parts]


def _ranges(parts: list[dict[str, Floats]]) -> Statistics:
    row: Statistics = {}
    for name in parts[0]:
        replicates = np.concatenate([part[name] for part in parts]).astype(float)
        row |= simulated_range(name, replicates, "no replicate gives a value")
    return row
