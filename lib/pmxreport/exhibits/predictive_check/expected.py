"""Prediction errors beside what the true model would give: the same metrics of each simulated replicate."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pmxreport.data.groups import ALL, Grouping
from pmxreport.data.simulations import Sample
from pmxreport.exhibits.diagnostics.errors import errors_of
from pmxreport.exhibits.diagnostics.wording import on_observation
from pmxreport.exhibits.predictive_check.vpc import outside
from pmxreport.params.predictive_check import PredictiveCheck
from pmxreport.params.subgroup import Subgroup
from pmxreport.stats.metrics import Deviations, point_metrics
from pmxreport.stats.quantiles import simulated_range
from pmxreport.stats.values import Floats, Ints, Mask, Statistics, number

VALUES_AT_ONCE = 100_000
Metrics = dict[str, Floats]
"""A value of each metric for each of some replicates."""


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
    parts: list[list[list[Metrics]]] = [[[] for _ in each.levels] for each in groupings]
    step = max(VALUES_AT_ONCE // usable.size, 1)
    for start in range(0, len(sample.simulated), step):
        simulated = sample.simulated[start : start + step]
        evaluated = (
            usable
            if sample.limit is None and sample.upper_limit is None
            else usable & ~sample.beyond_limits(simulated)
        )
        values = np.where(evaluated, simulated, np.nan)
        deviations = Deviations.of(values, predicted, params.sign, params.stated_scale)
        for grouping, variable, levels in zip(groupings, [None, *params.variables], parts, strict=True):
            if variable and on_observation(params, sample.endpoint, grouping):
                codes = np.where(sample.checked, _intervals(variable, simulated), grouping.codes)
                found = _regrouped(params, variable, values, predicted)
            else:
                codes = grouping.codes
                found = (point_metrics(deviations.take(own)) for own in grouping.members())
            counts = _counts(codes, len(levels), evaluated, sample.subjects, len(values))
            for level, counted, metrics in zip(levels, counts, found, strict=False):
                level.append(counted | metrics)
    return [[_ranges(level) for level in levels] for levels in parts]


def _intervals(variable: Subgroup, values: Floats) -> Ints:
    return np.digitize(values, variable.cuts, right=variable.closed == "right")


def _counts(codes: Ints, levels: int, evaluated: Mask, subjects: Ints, replicates: int) -> Iterator[Metrics]:
    """Each level's assigned records, and its subjects with an evaluated one.

    `codes` and `evaluated` have a row for each replicate, or are the same in all.
    """
    codes, evaluated = np.atleast_2d(*np.broadcast_arrays(codes, evaluated))
    cells, size = codes + levels * np.arange(len(codes))[:, None], subjects.max() + 1
    pairs = np.sort((cells * size + subjects)[evaluated])
    members = {"assigned": cells.ravel(), "subjects": pairs[np.diff(pairs, prepend=-1) > 0] // size}
    counts = {name: np.bincount(each, minlength=levels * len(codes)) for name, each in members.items()}
    for i in range(levels):
        yield {
            name: np.broadcast_to(each[i::levels].astype(float), replicates) for name, each in counts.items()
        }


def _regrouped(
    params: PredictiveCheck, variable: Subgroup, values: Floats, predicted: Floats
) -> Iterator[Metrics]:
    """The metrics of intervals of each replicate's own values, and then of no records, for a level Missing."""
    order = np.argsort(values, axis=1, kind="stable")  # so that a level takes up only some of the columns
    values = np.take_along_axis(values, order, axis=1)
    deviations = Deviations.of(values, predicted[order], params.sign, params.stated_scale)
    codes = _intervals(variable, values)
    for code in range(len(variable.cuts) + 2):
        columns = np.flatnonzero((codes == code).any(axis=0))
        yield point_metrics(deviations.take(columns), codes[:, columns] == code)


def _ranges(parts: list[Metrics]) -> Statistics:
    row: Statistics = {}
    for name in parts[0]:
        replicates = np.concatenate([part[name] for part in parts]).astype(float)
        row |= simulated_range(name, replicates, "no replicate gives a value")
    return row
