"""The errors of one prediction of one endpoint, summarised by level and checked."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from pmxreport.data.groups import Grouping
from pmxreport.data.measurements import Endpoint
from pmxreport.params.scored import Scored
from pmxreport.stats import self_checks
from pmxreport.stats.errors import Sample, error_metrics
from pmxreport.stats.metrics import Deviations
from pmxreport.stats.values import Floats, Mask, Statistics, number

MANY = 50_000
T = TypeVar("T")


@dataclass(frozen=True)
class Errors:
    """The arrays have an entry for each evaluated record, in the order of the data, and are made when asked for."""

    params: Scored
    endpoint: Endpoint
    prediction: str
    evaluated: Mask
    """Which of the endpoint's records these are."""
    pooled: Statistics
    levels: list[list[Statistics]]
    """For each of the endpoint's groupings, a row for each level."""

    @property
    def n(self) -> int:
        return int(number(self.pooled, "n"))

    @property
    def observed(self) -> Floats:
        return self.endpoint.numbers(self.params.observation)[self.evaluated]

    @property
    def predicted(self) -> Floats:
        return self.endpoint.numbers(self.prediction)[self.evaluated]

    @property
    def error(self) -> Floats:
        return self.params.sign * (self.predicted - self.observed)


def all_rows(errors: Sequence[Errors]) -> list[Statistics]:
    """The pooled rows, and then those of every level."""
    return [
        *(each.pooled for each in errors),
        *(row for each in errors for rows in each.levels for row in rows),
    ]


class Samples:
    """Some of an endpoint's records with their errors: all together, and level by level."""

    def __init__(self, params: Scored, endpoint: Endpoint, prediction: str, chosen: Mask) -> None:
        self.records, subjects = np.flatnonzero(chosen).astype(np.int32), None
        if endpoint.subjects is not None:
            self.records = self.records[np.argsort(endpoint.subjects[self.records], kind="stable")]
            subjects = endpoint.subjects[self.records]
        observed, predicted = (
            endpoint.numbers(name)[self.records] for name in (params.observation, prediction)
        )
        with np.errstate(over="ignore", divide="ignore"):  # a metric that overflows gets a reason
            self.pooled = Sample(
                Deviations.of(observed, predicted, params.sign, params.stated_scale), subjects
            )

    def by(self, grouping: Grouping) -> Iterator[Sample]:
        return map(self.pooled.take, grouping.take(self.records).members())

    def side_by_side(self, work: Callable[..., T], *arguments: Iterable[Any]) -> list[T]:
        """As `map`. On long arrays NumPy lets two threads run at once; more would cost memory."""
        with ThreadPoolExecutor(2 if self.records.size > MANY else 1) as pool:
            return list(pool.map(work, *arguments))


def errors_of(params: Scored, endpoint: Endpoint, prediction: str) -> Errors:
    evaluated = endpoint.evaluated(params.observation, prediction)
    pooled, *levels = _rows(endpoint, Samples(params, endpoint, prediction, evaluated))
    errors = Errors(params, endpoint, prediction, evaluated, pooled[0], levels)
    check(errors, params, endpoint)
    return errors


def _rows(endpoint: Endpoint, samples: Samples) -> list[list[Statistics]]:
    def rows(grouping: Grouping) -> list[Statistics]:
        assigned, blq = (
            np.bincount(codes, minlength=len(grouping.levels)).tolist()
            for codes in (grouping.codes, grouping.codes[endpoint.blq])
        )
        levels = [samples.pooled] if grouping is endpoint.pooled else samples.by(grouping)
        metrics = map(error_metrics, levels)  # which lets go of each level's records before it takes the next
        return [{"assigned": assigned[i], "blq": blq[i], **each} for i, each in enumerate(metrics)]

    return samples.side_by_side(rows, [endpoint.pooled, *endpoint.groupings])


def check(errors: Errors, params: Scored, endpoint: Endpoint) -> None:
    """Stop the build if the rows contradict each other, or the smallest differs when redone from the columns."""
    candidates = [(errors.pooled, endpoint.pooled, 0)]
    for grouping, rows in zip(endpoint.groupings, errors.levels, strict=True):
        self_checks.check_recombination(rows, errors.pooled, f"{errors.prediction} by {grouping.name}")
        candidates += [(row, grouping, code) for code, row in enumerate(rows) if row["n"]]
    for row, grouping, code in candidates:
        self_checks.check_row(row, f"{errors.prediction}, {grouping.name} {grouping.levels[code]}")
    row, grouping, code = min(candidates, key=lambda candidate: number(candidate[0], "n"))
    columns = {"prediction": errors.prediction, "observation": params.observation}
    chosen = (grouping.codes == code) & ~endpoint.censored
    first, second = (
        map(float, endpoint.numbers(columns[word])[chosen]) for word in params.error.split(" - ")
    )
    place = f"{errors.prediction}, {grouping.name} {grouping.levels[code]}"
    self_checks.check_by_hand(row, zip(first, second, strict=True), place)
