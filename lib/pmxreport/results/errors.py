"""The errors of one prediction of one endpoint: by group, between groups, and against another prediction."""

from dataclasses import replace
from functools import cached_property, reduce

import numpy as np

from pmxreport.data.groups import Grouping
from pmxreport.data.measurements import Endpoint
from pmxreport.params.scored import Scored
from pmxreport.results.groups import (
    AnyResult,
    GroupResult,
    by_group,
    by_variable,
    for_each_grouping,
    levels_of,
)
from pmxreport.stats import self_checks
from pmxreport.stats.errors import TESTS, ErrorSample, Side, error_contrasts, error_metrics
from pmxreport.stats.metrics import Deviations
from pmxreport.stats.multiplicity import with_holm
from pmxreport.stats.values import Floats, Ints, Mask, Statistics, number

FEW_SUBJECTS = 10
ONE_DOMINATES = "One subject has over half of the sum of squared errors."
MANY_BLQ = (
    "Over 10% of the records are below the quantification limit. Leaving them out makes even a true model "
    "seem to under-predict: see a visual predictive check, which counts them."
)
ErrorDifference = GroupResult[list[Statistics]]
"""Its detail is the statistics of what is compared."""


class Errors:
    """The errors of one prediction of one endpoint.

    Its arrays have an entry for each `evaluated` record of the endpoint, in the order of the data.
    """

    def __init__(self, params: Scored, endpoint: Endpoint, prediction: str) -> None:
        self.params, self.endpoint, self.prediction = params, endpoint, prediction
        self.evaluated = endpoint.evaluated(params.observation, prediction)
        self.n = int(self.evaluated.sum())
        self._keys = {"endpoint": endpoint.value, "prediction": prediction}

    @property
    def observed(self) -> Floats:
        return self.endpoint.numbers(self.params.observation)[self.evaluated]

    @property
    def predicted(self) -> Floats:
        return self.endpoint.numbers(self.prediction)[self.evaluated]

    @property
    def error(self) -> Floats:
        return self.params.sign * (self.predicted - self.observed)

    @cached_property
    def rows(self) -> list[AnyResult]:
        """The counts and metrics of all records pooled, and then of each level."""
        params, endpoint, sample = self.params, self.endpoint, _Sampler(self, self.evaluated)

        def summarise(members: Ints) -> AnyResult:
            counts: Statistics = {"assigned": members.size, "blq": int(endpoint.blq[members].sum())}
            row = counts | error_metrics(sample.of(members))
            row["left_out"] = members.size - int(number(row, "n"))
            flags = few_flags(params, row)
            if not has_few(params, row) and number(row, "top_share") > 0.5:
                flags.append(ONE_DOMINATES)
            ignored = (
                endpoint.ignored_blq if members.size == endpoint.rows.size else 0
            )  # they are in no level
            if has_many_blq(number(row, "blq") + ignored, members.size + ignored):
                flags.append(MANY_BLQ)
            return GroupResult(row, flags)

        rows = by_group(endpoint.all_groupings, summarise, analysis="errors", **self._keys)
        self._check(rows)
        return rows

    @property
    def pooled(self) -> AnyResult:
        return self.rows[0]

    @cached_property
    def contrasts(self) -> list[ErrorDifference]:
        """Each level less its reference. Holm's adjustment is over all that have a p-value, in each metric apart."""
        sample, rows = _Sampler(self, self.evaluated), self.rows

        def against_reference(grouping: Grouping) -> list[ErrorDifference]:
            levels, members, found = levels_of(rows, grouping), grouping.members(), []
            if not grouping.compared():
                return []
            reference = Side(sample.of(members[grouping.reference]))
            for i in grouping.compared():
                sides = [levels[i].statistics, levels[grouping.reference].statistics]
                row = error_contrasts(sample.of(members[i]), reference)
                keys = levels[i].keys | {
                    "analysis": "contrasts",
                    "reference": grouping.levels[grouping.reference],
                }
                found.append(GroupResult(row, few_flags(self.params, *sides), sides, keys, grouping))
            return found

        found = for_each_grouping(self.endpoint.groupings, against_reference)
        adjusted = reduce(with_holm, TESTS.values(), [row.statistics for row in found])
        return list(map(GroupResult.with_statistics, found, adjusted))

    def against(self, first: "Errors") -> list[ErrorDifference]:
        """This prediction's metrics less another's, on the records that are evaluated for both."""
        both = self.evaluated & first.evaluated
        later, earlier = _Sampler(self, both), _Sampler(first, both)

        def summarise(members: Ints) -> AnyResult:
            sample = later.of(members)
            counts = sample.counts()
            return GroupResult(
                counts | error_contrasts(sample, earlier.of(members)), few_flags(self.params, counts)
            )

        keys = self._keys | {"analysis": "comparisons", "reference": first.prediction}
        rows = by_group(self.endpoint.all_groupings, summarise, **keys)
        return [replace(row, detail=[side.statistics]) for row, side in zip(rows, first.rows, strict=True)]

    def _check(self, rows: list[AnyResult]) -> None:
        """Stop the build if the rows contradict each other, or the smallest differs when redone from the columns."""
        for levels in by_variable(rows[1:]):
            place = f"{self.prediction} by {levels[0].subgroup}"
            self_checks.check_recombination([row.statistics for row in levels], rows[0].statistics, place)
        filled = [row for row in rows if row["n"] or row.pooled]
        for row in filled:
            self_checks.check_row(row.statistics, f"{self.prediction}, {row.subgroup} {row.level}")
        row = min(filled, key=lambda row: row.number("n"))
        grouping = next(grouping for grouping in self.endpoint.all_groupings if grouping.name == row.subgroup)
        chosen = (grouping.codes == grouping.levels.index(row.level)) & ~self.endpoint.censored
        columns = {"prediction": self.prediction, "observation": self.params.observation}
        terms = (
            map(float, self.endpoint.numbers(columns[word])[chosen])
            for word in self.params.error.split(" - ")
        )
        place = f"{self.prediction}, {row.subgroup} {row.level}"
        self_checks.check_by_hand(row.statistics, zip(*terms, strict=True), place)


class _Sampler:
    """Gives the errors of the `chosen` records of any group, in the order of their subjects."""

    def __init__(self, errors: Errors, chosen: Mask) -> None:
        params, endpoint = errors.params, errors.endpoint
        records, subjects = np.flatnonzero(chosen), None
        if endpoint.subjects is not None:
            records = records[np.argsort(endpoint.subjects[records], kind="stable")]
            subjects = endpoint.subjects[records]
        observed, predicted = (
            endpoint.numbers(name)[records] for name in (params.observation, errors.prediction)
        )
        with np.errstate(over="ignore", divide="ignore"):  # a metric that overflows gets a reason
            self._all = ErrorSample(
                Deviations.of(observed, predicted, params.sign, params.stated_scale), subjects
            )
        self._position = np.full(chosen.size, -1, dtype=np.int32)
        self._position[records] = np.arange(records.size)

    def of(self, members: Ints) -> ErrorSample:
        if members.size == self._position.size:
            return self._all
        positions = self._position[members]
        return self._all.take(np.sort(positions[positions >= 0], kind="stable"))


def has_few(params: Scored, row: Statistics) -> bool:
    """Whether a group is too small to be ranked or singled out."""
    return number(row, "subjects" if params.subject else "n") < FEW_SUBJECTS


def has_many_blq(below: float, assigned: float) -> bool:
    return 10 * below > assigned


def few_flags(params: Scored, *rows: Statistics) -> list[str]:
    """The flag of a group, or of a difference between groups, that rests on few subjects."""
    if not all(row["n"] for row in rows) or not any(has_few(params, row) for row in rows):
        return []
    unit, where = "subjects" if params.subject else "records", " in a group" if len(rows) > 1 else ""
    return [f"Few {unit}: fewer than {FEW_SUBJECTS}{where}, so the metrics are imprecise."]
