"""The errors of one prediction of one endpoint: by group, between groups, and against another prediction."""

import inspect
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from numbers import Real

import numpy as np

from pmxreport.data.groups import Grouping
from pmxreport.data.measurements import Endpoint
from pmxreport.faults import Refusal
from pmxreport.metrics import METRIC_LABELS
from pmxreport.params.scored import Scored
from pmxreport.results.groups import (
    AnyResult,
    GroupResult,
    as_levels,
    by_group,
    by_variable,
    for_each_grouping,
    levels_of,
)
from pmxreport.stats import self_checks
from pmxreport.stats.errors import FEW_SUBJECTS as FEW_SUBJECTS
from pmxreport.stats.errors import TESTS, ErrorSample, Side, error_contrasts, error_metrics
from pmxreport.stats.metrics import METRICS, NO_RECORDS, Deviations
from pmxreport.stats.multiplicity import with_holm
from pmxreport.stats.values import Floats, Ints, Mask, NotEstimable, Statistics, Value, number
from pmxreport.wording import listed

ONE_DOMINATES = "One subject has over half of the sum of squared errors."
MANY_BLQ = (
    "Over 10% of the records are below the quantification limit. Leaving them out makes even a true model "
    "seem to under-predict."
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
        self.together, self.with_contrasts = [self], False
        """The predictions whose rows are found in one pass, and whether that pass finds their contrasts too."""
        self._found: dict[tuple[str, int], list[AnyResult]] = {}
        """What it has found, by analysis and by the identity of the grouping."""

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
        groupings = self.endpoint.all_groupings
        if any(("errors", id(grouping)) not in self._found for grouping in groupings):
            for_each_grouping(groupings, self._in_one_pass)
        rows = [row for grouping in groupings for row in self._found["errors", id(grouping)]]
        self._check(rows)
        return rows

    def rows_of(self, metrics: Iterable[str]) -> list[AnyResult]:
        """Such rows with only these metrics, and the three that must recombine to the pooled row."""
        names = [name for name in METRICS if name in {"mean_error", "mae", "rmse", *metrics}]
        rows = by_group(
            self.endpoint.all_groupings,
            lambda members: self._row(members, self._side(members), names),
            analysis="errors",
            **self._keys,
        )
        self._check(rows, by_hand=False)
        return rows

    def _in_one_pass(self, grouping: Grouping) -> list[AnyResult]:
        """Contrasts and comparisons rest on the jackknives of the rows, which are too large to keep for later."""
        members, first, theirs = grouping.members(), self.together[0], []
        for errors in self.together:
            sides, rows = [], []
            for own in members:
                sides.append(side := errors._side(own))
                rows.append(errors._row(own, side, METRICS))
                side.samples.clear()
            found = {"errors": as_levels(grouping, rows, analysis="errors", **errors._keys)}
            if self.with_contrasts:
                found["contrasts"] = errors._against_reference(grouping, found["errors"], sides.__getitem__)
            if errors is first:
                theirs = sides
            elif np.array_equal(errors.evaluated, first.evaluated):
                found["comparisons"] = errors._differences(grouping, first, zip(sides, theirs, strict=True))
            errors._found.update({(analysis, id(grouping)): own for analysis, own in found.items()})
        return []

    def _side(self, members: Ints, chosen: Mask | None = None) -> Side:
        """The errors of a group's evaluated records, or of those `chosen`, in the order of their subjects."""
        params, subjects = self.params, self.endpoint.subjects
        chosen = self.evaluated if chosen is None else chosen
        records = members if chosen.all() else members[chosen[members]]
        if subjects is not None and ((subjects := subjects[records])[1:] < subjects[:-1]).any():
            order = np.argsort(subjects, kind="stable")
            records, subjects = records[order], subjects[order]
        rows = self.endpoint.rows[records]
        observed, predicted = (
            self.endpoint.table.column(name).at(rows) for name in (params.observation, self.prediction)
        )
        return Side(
            ErrorSample(Deviations.of(observed, predicted, params.sign, params.stated_scale), subjects)
        )

    def _row(self, members: Ints, side: Side, metrics: Iterable[str]) -> AnyResult:
        params, endpoint = self.params, self.endpoint
        counts: Statistics = {"assigned": members.size, "blq": int(np.count_nonzero(endpoint.blq[members]))}
        row = counts | error_metrics(side, metrics)
        row["left_out"] = members.size - int(number(row, "n"))
        flags = few_flags(params, row)
        if not has_few(params, row) and number(row, "top_share") > 0.5:
            flags.append(ONE_DOMINATES)
        ignored = endpoint.ignored_blq if members.size == endpoint.rows.size else 0  # they are in no level
        if has_many_blq(number(row, "blq") + ignored, members.size + ignored):
            flags.append(MANY_BLQ)
        return GroupResult(row, flags)

    @property
    def pooled(self) -> AnyResult:
        return self.rows[0]

    @cached_property
    def contrasts(self) -> list[ErrorDifference]:
        """Each level less its reference. Holm's adjustment is over all that have a p-value, in each metric apart."""
        rows = self.rows

        def of_levels(grouping: Grouping) -> list[ErrorDifference]:
            if ("contrasts", id(grouping)) in self._found:
                return self._found["contrasts", id(grouping)]
            members = grouping.members()
            return self._against_reference(
                grouping, levels_of(rows, grouping), lambda i: self._side(members[i])
            )

        found = for_each_grouping(self.endpoint.groupings, of_levels)
        adjusted = reduce(with_holm, TESTS.values(), [row.statistics for row in found])
        return list(map(GroupResult.with_statistics, found, adjusted))

    def _against_reference(
        self, grouping: Grouping, levels: list[AnyResult], side: Callable[[int], Side]
    ) -> list[ErrorDifference]:
        if not grouping.compared():
            return []
        reference, found = side(grouping.reference), []
        for i in grouping.compared():
            sides = [levels[i].statistics, levels[grouping.reference].statistics]
            row = error_contrasts(side(i), reference)
            keys = levels[i].keys | {
                "analysis": "contrasts",
                "reference": grouping.levels[grouping.reference],
            }
            found.append(GroupResult(row, few_flags(self.params, *sides), sides, keys, grouping))
        return found

    def against(self, first: "Errors") -> list[ErrorDifference]:
        """This prediction's metrics less another's, on the records that are evaluated for both."""
        both, theirs = self.evaluated & first.evaluated, first.rows

        def of_levels(grouping: Grouping) -> list[AnyResult]:
            if first is self.together[0] and ("comparisons", id(grouping)) in self._found:
                return self._found["comparisons", id(grouping)]
            pairs = ((self._side(own, both), first._side(own, both)) for own in grouping.members())
            return self._differences(grouping, first, pairs)

        rows = for_each_grouping(self.endpoint.all_groupings, of_levels)
        return [replace(row, detail=[side.statistics]) for row, side in zip(rows, theirs, strict=True)]

    def _differences(
        self, grouping: Grouping, first: "Errors", pairs: Iterable[tuple[Side, Side]]
    ) -> list[AnyResult]:
        rows: list[AnyResult] = [
            GroupResult(ours.counts | error_contrasts(ours, theirs), few_flags(self.params, ours.counts))
            for ours, theirs in pairs
        ]
        return as_levels(grouping, rows, analysis="comparisons", reference=first.prediction, **self._keys)

    def _check(self, rows: list[AnyResult], by_hand: bool = True) -> None:
        """Stop the build if the rows contradict each other, or the smallest differs when redone from the columns."""
        for levels in by_variable(rows[1:]):
            place = f"{self.prediction} by {levels[0].subgroup}"
            self_checks.check_recombination([row.statistics for row in levels], rows[0].statistics, place)
        filled = [row for row in rows if row["n"] or row.pooled]
        for row in filled:
            self_checks.check_row(row.statistics, f"{self.prediction}, {row.subgroup} {row.level}")
        if not by_hand:
            return
        row = min(filled, key=lambda row: row.number("n"))
        grouping = next(grouping for grouping in self.endpoint.all_groupings if grouping.name == row.subgroup)
        chosen = (grouping.codes == grouping.levels.index(row.level)) & ~self.endpoint.censored
        columns = {"prediction": self.prediction, "observation": self.params.observation}
        minuends, subtrahends = (
            self.endpoint.numbers(columns[word])[chosen].tolist() for word in self.params.error.split(" - ")
        )
        place = f"{self.prediction}, {row.subgroup} {row.level}"
        self_checks.check_by_hand(row.statistics, minuends, subtrahends, place)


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


ARGUMENTS = ("error", "observed", "predicted")


@dataclass(frozen=True)
class Metric:
    """A metric of your own, for `analysis.errors(own=[...])`. It has no interval.

    `function` gets the errors of one row's evaluated records as a NumPy array, and returns a number, or NaN for
    none. For other arrays, name its arguments `error`, `observed` or `predicted`. `name` heads the column and is
    the statistic in `results.csv`, and `definition` goes under the table.

    >>> p90 = Metric("P90", lambda error: np.quantile(abs(error), 0.9), "the 90th percentile of |error|")
    >>> ratio = Metric("Ratio", lambda observed, predicted: predicted.sum() / observed.sum(), "the ratio of sums")
    """

    name: str
    function: Callable[..., float]
    definition: str
    unit: str | None = None

    def __post_init__(self) -> None:
        texts = all(isinstance(text, str) and text.strip() for text in (self.name, self.definition))
        if not (texts and callable(self.function)):
            raise Refusal("A metric needs a name, a function and a definition in words, in that order.")

    @cached_property
    def _arguments(self) -> list[str]:
        try:
            parameters = inspect.signature(self.function).parameters.values()
        except ValueError:  # a built-in, such as max
            return ["error"]
        names = [
            argument.name
            for argument in parameters
            if argument.default is argument.empty and argument.kind <= argument.POSITIONAL_OR_KEYWORD
        ]
        if names and set(names) <= set(ARGUMENTS):
            return names
        if len(names) > 1:
            raise Refusal(
                f"The function of the metric {self.name} takes {listed(names)}, and it is not clear which is which.",
                f"Name its arguments {listed(ARGUMENTS, 'or')}.",
            )
        return ["error"]

    def of(self, arrays: dict[str, Floats], records: Ints) -> Value:
        if not records.size:
            return NotEstimable(NO_RECORDS["n"])
        # Indexing copies, so a function that sorts or changes its arguments harms nothing.
        value: object = self.function(*(arrays[name][records] for name in self._arguments))
        if not isinstance(value, Real):
            raise Refusal(
                f"The metric {self.name} must return one number, and returned a {type(value).__name__}."
            )
        return float(value) if math.isfinite(value) else NotEstimable(f"{self.name} gave no finite value")


def with_own(errors: Errors, own: Sequence[Metric]) -> list[AnyResult]:
    """The rows of the errors, with the user's metrics added."""
    if not own:
        return errors.rows
    taken = {
        name.casefold()
        for name in (*errors.pooled.statistics, *(label.header for label in METRIC_LABELS.values()))
    }
    for metric in own:
        if metric.name.casefold() in taken:
            raise Refusal(
                f"There is already a statistic called {metric.name}. Give your metric another name."
            )
        taken.add(metric.name.casefold())

    arrays = {name: getattr(errors, name) for name in ARGUMENTS}
    groups = (
        members
        for grouping in errors.endpoint.all_groupings
        for members in grouping.take(errors.evaluated).members()
    )
    return [
        row.with_statistics({metric.name: metric.of(arrays, records) for metric in own})
        for row, records in zip(errors.rows, groups, strict=True)
    ]
