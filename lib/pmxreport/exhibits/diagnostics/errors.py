"""The errors of one prediction of one endpoint, summarised by level and checked."""

from dataclasses import dataclass

import numpy as np

from pmxreport.data.groups import Grouping
from pmxreport.data.measurements import Endpoint
from pmxreport.params.diagnostics import Diagnostics
from pmxreport.stats import self_checks
from pmxreport.stats.errors import error_metrics
from pmxreport.stats.values import Floats, Mask, Statistics, number


@dataclass(frozen=True)
class Errors:
    """The arrays have an entry for each evaluated record."""

    prediction: str
    evaluated: Mask
    """Which of the endpoint's records these are."""
    observed: Floats
    predicted: Floats
    error: Floats
    pooled: Statistics
    levels: list[list[Statistics]]
    """For each of the endpoint's groupings, a row for each level."""


def errors_of(params: Diagnostics, endpoint: Endpoint, prediction: str) -> Errors:
    evaluated = endpoint.evaluated(params.observation, prediction)
    observed, predicted = (endpoint.numbers(column)[evaluated] for column in (params.observation, prediction))
    error = predicted - observed if params.error == "prediction - observation" else observed - predicted
    subjects = None if endpoint.subjects is None else endpoint.subjects[evaluated]

    def rows(grouping: Grouping) -> list[Statistics]:
        assigned = np.bincount(grouping.codes, minlength=len(grouping.levels)).tolist()
        return [
            {
                "assigned": count,
                **error_metrics(error[members], None if subjects is None else subjects[members]),
            }
            for count, members in zip(assigned, grouping.take(evaluated).members(), strict=True)
        ]

    levels = [rows(grouping) for grouping in endpoint.groupings]
    errors = Errors(prediction, evaluated, observed, predicted, error, rows(endpoint.pooled)[0], levels)
    check(errors, params, endpoint)
    return errors


def check(errors: Errors, params: Diagnostics, endpoint: Endpoint) -> None:
    """Stop the build if the rows contradict each other, or the smallest differs when redone from the columns."""
    candidates = [(errors.pooled, endpoint.pooled, 0)]
    for grouping, rows in zip(endpoint.groupings, errors.levels, strict=True):
        self_checks.check_recombination(rows, errors.pooled, f"{errors.prediction} by {grouping.name}")
        candidates += [(row, grouping, code) for code, row in enumerate(rows) if row["n"]]
    for row, grouping, code in candidates:
        self_checks.check_row(row, f"{errors.prediction}, {grouping.name} {grouping.levels[code]}")
    row, grouping, code = min(candidates, key=lambda candidate: number(candidate[0], "n"))
    columns = {"prediction": errors.prediction, "observation": params.observation}
    chosen = (grouping.codes == code) & ~endpoint.blq
    first, second = (endpoint.numbers(columns[word])[chosen].tolist() for word in params.error.split(" - "))
    place = f"{errors.prediction}, {grouping.name} {grouping.levels[code]}"
    self_checks.check_by_hand(row, zip(first, second, strict=True), place)
