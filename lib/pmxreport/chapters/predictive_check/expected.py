"""Prediction errors beside the same metrics of each simulation from the model."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from pmxreport.chapters.predictive_check.params import PredictiveCheck
from pmxreport.chapters.predictive_check.simulations import SimulatedEndpoint
from pmxreport.data.groups import intervals_of
from pmxreport.params.subgroup import Subgroup
from pmxreport.results.errors import Errors, few_flags
from pmxreport.results.groups import AnyResult, GroupResult
from pmxreport.stats.metrics import Deviations, point_metrics
from pmxreport.stats.quantiles import simulated_range
from pmxreport.stats.values import Floats, Ints, Mask, Statistics

VALUES_AT_ONCE = 100_000
Metrics = dict[str, Floats]
"""A value of each metric for each of some replicates."""


class Expected:
    """The errors of one population prediction of one endpoint, in the data and in each replicate."""

    def __init__(self, params: PredictiveCheck, sample: SimulatedEndpoint, prediction: str) -> None:
        self.params, self.sample, self.prediction = params, sample, prediction

    @cached_property
    def rows(self) -> list[GroupResult[AnyResult]]:
        """The observed errors, pooled and in each level. The detail of each is its range over the replicates."""
        observed = Errors(self.params, self.sample.endpoint, self.prediction).rows
        return [
            replace(
                row,
                flags=few_flags(self.params, row.statistics),
                detail=GroupResult(_ranges(parts), keys=row.keys | {"analysis": "expected_errors"}),
            )
            for row, parts in zip(observed, self._by_replicate(), strict=True)
        ]

    def _by_replicate(self) -> list[list[Metrics]]:
        """For each level, its metrics in some replicates at a time."""
        params, sample = self.params, self.sample
        groupings, predicted = sample.endpoint.all_groupings, sample.predicted[self.prediction]
        usable, fixed = sample.checked & np.isfinite(predicted), [grouping.name for grouping in sample.strata]
        limited = sample.limit is not None or sample.upper_limit is not None
        parts: list[list[list[Metrics]]] = [[[] for _ in grouping.levels] for grouping in groupings]
        step = max(VALUES_AT_ONCE // usable.size, 1)
        for start in range(0, len(sample.simulated), step):
            simulated = sample.simulated[start : start + step]
            evaluated = usable & ~sample.beyond_limits(simulated) if limited else usable
            values = np.where(evaluated, simulated, np.nan)
            deviations = Deviations.of(values, predicted, params.sign, params.stated_scale)
            for grouping, levels in zip(groupings, parts, strict=True):
                if (variable := grouping.variable) and grouping.name not in fixed:
                    codes = np.where(sample.checked, intervals_of(variable, simulated), grouping.codes)
                    found = self._regrouped(variable, values, predicted)
                else:
                    codes = grouping.codes
                    found = (point_metrics(deviations.take(own)) for own in grouping.members())
                counts = _counts(codes, len(levels), evaluated, sample.subjects, len(values))
                for level, counted, metrics in zip(levels, counts, found, strict=False):
                    level.append(counted | metrics)
        return [level for levels in parts for level in levels]

    def _regrouped(self, variable: Subgroup, values: Floats, predicted: Floats) -> Iterator[Metrics]:
        """The metrics of intervals of each replicate's own values, and then of no records, for a level Missing."""
        order = np.argsort(values, axis=1, kind="stable")  # so that a level takes up only some of the columns
        values = np.take_along_axis(values, order, axis=1)
        deviations = Deviations.of(values, predicted[order], self.params.sign, self.params.stated_scale)
        codes = intervals_of(variable, values)
        for code in range(len(variable.cuts) + 2):
            columns = np.flatnonzero((codes == code).any(axis=0))
            yield point_metrics(deviations.take(columns), codes[:, columns] == code)


def _counts(codes: Ints, levels: int, evaluated: Mask, subjects: Ints, replicates: int) -> Iterator[Metrics]:
    """Each level's assigned records, and its subjects with an evaluated one.

    `codes` and `evaluated` have a row for each replicate, or are the same in all.
    """
    codes, evaluated = np.atleast_2d(*np.broadcast_arrays(codes, evaluated))
    cells, size = codes + levels * np.arange(len(codes))[:, None], subjects.max() + 1
    pairs = np.sort((cells * size + subjects)[evaluated])
    members = {"assigned": cells.ravel(), "subjects": pairs[np.diff(pairs, prepend=-1) > 0] // size}
    counts = {name: np.bincount(own, minlength=levels * len(codes)) for name, own in members.items()}
    for i in range(levels):
        yield {name: np.broadcast_to(n[i::levels].astype(float), replicates) for name, n in counts.items()}


def _ranges(parts: list[Metrics]) -> Statistics:
    row: Statistics = {}
    for name in parts[0]:
        row |= simulated_range(
            name, np.concatenate([part[name] for part in parts]).astype(float), "no replicate gives a value"
        )
    return row
