"""The errors of one prediction of one endpoint: by group, between groups, and against another prediction."""

import inspect
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from numbers import Real

import numpy as np

from pmxreport.data.groups import Grouping
from pmxreport.data.measurements import Endpoint
from pmxreport.faults import Refusal
from pmxreport.glossary import METRIC_LABELS
from pmxreport.params.measured import Scored
from pmxreport.results.groups import AnyResult, GroupResult, by_group, by_variable, levels_of
from pmxreport.stats import self_checks
from pmxreport.stats.errors import FEW_SUBJECTS as FEW_SUBJECTS
from pmxreport.stats.errors import TESTS, ErrorSample, GroupErrors, error_contrasts, error_metrics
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
        """The counts and metrics of all records pooled, and then of each level. Each row's detail is its `GroupErrors`."""
        rows = self.rows_of(METRICS)
        self._check_by_hand(
            min((row for row in rows if row["n"] or row.pooled), key=lambda row: row.number("n"))
        )
        return rows

    @property
    def pooled(self) -> AnyResult:
        return self.rows[0]

    def rows_of(self, metrics: Iterable[str]) -> list[AnyResult]:
        """Such rows with only these metrics, and the three that must recombine to the pooled row."""
        names = [name for name in METRICS if name in {"mean_error", "mae", "rmse", *metrics}]
        rows = by_group(
            self.endpoint.all_groupings,
            lambda members: self._row(members, names),
            analysis="errors",
            **self._keys,
        )
        self._check(rows)
        return rows

    def levels(self, grouping: Grouping, metrics: list[str]) -> list[AnyResult]:
        """The counts and some metrics in the levels of a further grouping."""
        return by_group([grouping], lambda own: replace(self._row(own, metrics), detail=None), **self._keys)

    def _row(self, members: Ints, metrics: list[str]) -> AnyResult:
        """One group's counts and metrics, with the cautions on them."""
        params, endpoint = self.params, self.endpoint
        row: Statistics = {"assigned": members.size, "blq": int(np.count_nonzero(endpoint.blq[members]))}
        errors = self._of_group(members, self.evaluated)
        row |= error_metrics(errors, metrics)
        errors.samples.clear()  # differences need only the jackknives, which take less memory than the records
        row["left_out"] = members.size - int(number(row, "n"))
        flags = few_flags(params, row)
        if not has_few(params, row) and number(row, "top_share") > 0.5:
            flags.append(ONE_DOMINATES)
        ignored = endpoint.ignored_blq if members.size == endpoint.rows.size else 0  # they are in no level
        if has_many_blq(number(row, "blq") + ignored, members.size + ignored):
            flags.append(MANY_BLQ)
        return GroupResult(row, flags, errors)

    def _of_group(self, members: Ints, chosen: Mask) -> GroupErrors:
        """The errors of those of a group's records that are `chosen`, in the order of their subjects."""
        sample = self._records.take(members[chosen[members]])
        if sample.subjects is not None and (sample.subjects[1:] < sample.subjects[:-1]).any():
            sample = sample.take(np.argsort(sample.subjects, kind="stable"))
        return GroupErrors(sample)

    @cached_property
    def _records(self) -> ErrorSample:
        """All of the endpoint's records, in the order of the data."""
        params, endpoint = self.params, self.endpoint
        observed, predicted = map(endpoint.numbers, (params.observation, self.prediction))
        return ErrorSample(
            Deviations.of(observed, predicted, params.sign, params.stated_scale), endpoint.subjects
        )

    @cached_property
    def contrasts(self) -> list[ErrorDifference]:
        """Each level less its reference. Holm's adjustment is over all that have a p-value, in each metric apart."""
        found = [row for grouping in self.endpoint.groupings for row in self._against_reference(grouping)]
        adjusted = reduce(with_holm, TESTS.values(), [row.statistics for row in found])
        return list(map(GroupResult.with_statistics, found, adjusted))

    def _against_reference(self, grouping: Grouping) -> Iterator[ErrorDifference]:
        levels = levels_of(self.rows, grouping)
        for i in grouping.compared():
            level, reference = levels[i], levels[grouping.reference]
            both = [level.statistics, reference.statistics]
            keys = level.keys | {"analysis": "contrasts", "reference": reference.level}
            row = error_contrasts(level.detail, reference.detail)
            yield GroupResult(row, few_flags(self.params, *both), both, keys, grouping)

    def against(self, first: "Errors") -> list[ErrorDifference]:
        """This prediction's metrics less another's, on the records that are evaluated for both."""
        pairs = ((row.detail, reference.detail) for row, reference in zip(self.rows, first.rows, strict=True))
        if not np.array_equal(self.evaluated, first.evaluated):
            both = self.evaluated & first.evaluated
            groups = (members for grouping in self.endpoint.all_groupings for members in grouping.members())
            pairs = ((self._of_group(members, both), first._of_group(members, both)) for members in groups)
        keys = {"analysis": "comparisons", "prediction": self.prediction, "reference": first.prediction}
        differences = []
        for row, (errors, reference) in zip(first.rows, pairs, strict=True):
            statistics = errors.counts | error_contrasts(errors, reference)
            flags = few_flags(self.params, errors.counts)
            differences.append(
                GroupResult(statistics, flags, [row.statistics], row.keys | keys, row.grouping)
            )
        return differences

    def _check(self, rows: list[AnyResult]) -> None:
        """Stop the build if the rows contradict each other."""
        for levels in by_variable(rows[1:]):
            place = f"{self.prediction} by {levels[0].subgroup}"
            self_checks.check_recombination([row.statistics for row in levels], rows[0].statistics, place)
        for row in rows:
            if row["n"] or row.pooled:
                self_checks.check_row(row.statistics, f"{self.prediction}, {row.subgroup} {row.level}")

    def _check_by_hand(self, row: AnyResult) -> None:
        """Stop the build if a row differs when it is redone from the columns."""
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
    unit = "subjects" if params.subject else "records"
    where = " in a group" if len(rows) > 1 else ""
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
