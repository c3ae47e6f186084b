"""The rule of the findings, applied to one prediction's errors: by subgroup, and in a screen of covariates and time."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from pmxreport import vocabulary
from pmxreport.chapters.diagnostics.params import Diagnostics
from pmxreport.chapters.diagnostics.results import DiagnosticResults
from pmxreport.data.groups import MISSING, Grouping, as_printed, group
from pmxreport.data.measurements import Endpoint, read_measurements
from pmxreport.data.observations import depends_on_observation
from pmxreport.glossary import METRIC_LABELS, UNBIASED
from pmxreport.params.options import Options
from pmxreport.params.subgroup import Subgroup
from pmxreport.results.errors import Errors
from pmxreport.results.findings import SIGNIFICANT, Finding, Rule, with_comparisons
from pmxreport.results.groups import AnyResult, levels_of
from pmxreport.stats.errors import NO_SUBJECTS
from pmxreport.stats.metrics import Deviations
from pmxreport.stats.ranks import COMPARISON, RankedErrors
from pmxreport.stats.values import Floats, Statistics, missing, number

MOST_VALUES = 8
"""The screen cuts a column of numbers that has more."""
SUBJECT_QUANTILES, RECORD_QUANTILES = (0.25, 0.5, 0.75), (0.1, 0.25, 0.5, 0.75, 0.9)
LEAST_FOLD = 1.2
"""A population prediction is a few percent off even under a true model, so the screen passes over less than this."""
ON_OBSERVATION = (
    "Not tested: these groups depend on the observation, so even a true model looks biased in them."
)
Screens = dict[tuple[str | None, str], list[Finding]]
"""By endpoint and prediction."""


def bias_metric(metrics: Sequence[str]) -> str:
    """The first measure of bias among the metrics, or else the one that is in the unit of the first."""
    fallback = "mean_error" if METRIC_LABELS[metrics[0]].unit == "observation" else "mdpe"
    return next((name for name in metrics if name in UNBIASED), fallback)


def rule_of(params: Diagnostics) -> Rule:
    metric = bias_metric(params.metrics)
    return Rule(metric, partial(_excess, metric, params.sign), params.limits)


def _excess(metric: str, sign: int, value: float) -> float:
    """How far a measure of bias is from none. Half the observation is as far off as twice it."""
    if metric == "mean_error":
        return sign * value
    ratio = value if metric == "afe" else 1 + sign * value / 100
    return -math.inf if ratio <= 0 else math.log(ratio)


class ErrorFindings:
    """The findings on one prediction of one endpoint. The `params` have the endpoint's metrics."""

    def __init__(self, params: Diagnostics, errors: Errors) -> None:
        self.params, self.errors, self.endpoint = params, errors, errors.endpoint
        self.rule = rule_of(params)
        self._relative = self.rule.estimate != "mean_error"
        # A sample below the limit that the run ignored is in the groups of another record of its subject.
        ignored = self.endpoint.ignored_records
        self._records = np.append(np.arange(self.endpoint.rows.size), ignored[ignored >= 0])

    def of_subgroups(self) -> list[Finding]:
        variables = [
            self._compared(grouping, levels_of(self.errors.rows, grouping), analysis="findings")
            for grouping in self.endpoint.groupings
        ]
        return self._flagged(self.rule.findings(variables))

    def of_screen(self, columns: Sequence[str]) -> list[Finding]:
        """The variables that differ come first, by their p-value."""
        observed = self.errors.observed
        least = math.log(LEAST_FOLD) if self._relative else (LEAST_FOLD - 1) * np.abs(observed).mean()
        rule = replace(self.rule, is_large=lambda level: abs(level.number("median_gap")) >= least)
        variables = []
        for column in columns:
            grouping = _screened(self.params, self.endpoint, column)
            levels = self.errors.levels(grouping, [rule.estimate, *rule.limits])
            variables.append(
                self._compared(grouping, levels, analysis="screen", variable=column, subgroup=None)
            )

        def clearest(finding: Finding) -> float:
            return min((level.number("p") for level in finding.detail if rule.differs(level)), default=1)

        return sorted(
            self._flagged(rule.findings([levels for levels in variables if levels[1:]])), key=clearest
        )

    def _compared(self, grouping: Grouping, levels: list[AnyResult], **keys: str | None) -> list[AnyResult]:
        members, on_observation = grouping.take(self._records).members(), self._on_observation(grouping)

        def compare(i: int) -> Statistics:
            if on_observation or self._ranked is None:
                return missing(
                    "the groups depend on the observation" if on_observation else NO_SUBJECTS, *COMPARISON
                )
            found = self._ranked.against_others(members[i])
            if keys["analysis"] == "screen" and number(found, "p") < SIGNIFICANT:
                found["median_gap"] = self._ranked.median_gap(members[i])
            return found

        metrics = [
            f"{name}{end}"
            for name in (self.rule.estimate, *self.rule.limits)
            for end in ("", "_lower", "_upper")
        ]
        return with_comparisons(
            [row.only(["n", "subjects", *metrics]).with_keys(**keys) for row in levels], compare
        )

    def _on_observation(self, grouping: Grouping | None) -> bool:
        columns = grouping.columns if grouping else []
        return any(depends_on_observation(self.endpoint.table, self.params, name) for name in columns)

    def _flagged(self, findings: list[Finding]) -> list[Finding]:
        return [
            replace(row, flags=[ON_OBSERVATION]) if self._on_observation(row.grouping) else row
            for row in findings
        ]

    @cached_property
    def _ranked(self) -> RankedErrors | None:
        """Over-prediction ranks high, and so does a sample that is too low to give an error."""
        params, endpoint = self.params, self.endpoint
        if endpoint.subjects is None:
            return None
        observed, predicted = (
            endpoint.numbers(name) for name in (params.observation, self.errors.prediction)
        )
        deviations = Deviations.of(observed, predicted, scale=params.stated_scale)
        errors = np.where(
            self.errors.evaluated, deviations.log_ratio if self._relative else deviations.error, np.nan
        )
        below = endpoint.blq
        if self._relative and not params.logarithms:
            below = (below | (observed <= 0)) & ~(predicted <= 0)
        errors[below], errors[endpoint.alq] = np.inf, -np.inf
        errors = np.append(errors, np.full(self._records.size - errors.size, np.inf))
        return RankedErrors(errors, endpoint.subjects[self._records])


def screens(results: DiagnosticResults) -> Screens:
    """The screen of every covariate, of time and of time after dose. It needs subjects."""
    params, found = results.params, Screens()
    endpoints = results.data.endpoints
    if any(endpoint.ignored_blq for endpoint in endpoints):  # their times are only in the run's data set
        endpoints = read_measurements(
            params, results.data.table.columns, forecast=bool(params.forecast), restore=True
        ).endpoints
    for fit in results.fits if params.subject else ():
        endpoint = next(each for each in endpoints if each.value == fit.endpoint.value)
        covariates = params.subgroup_columns if params.covariates is None else params.covariates
        names = filter(None, [*covariates, params.time, fit.column("time_after_dose")])
        columns = list(dict.fromkeys(map(endpoint.table.resolve, names)))
        own = params.narrowed(Options(metrics=params.metrics or fit.usual_metrics))
        for name in params.unfitted_predictions:
            if fit.errors[name].n:
                found[endpoint.value, name] = ErrorFindings(own, Errors(own, endpoint, name)).of_screen(
                    columns
                )
    return found


def _screened(params: Diagnostics, endpoint: Endpoint, column: str) -> Grouping:
    """The levels of a column in the screen: its values if they are few or are codes, or else intervals."""
    table, rows = endpoint.table, endpoint.rows
    values, is_text = table.column(column).parsed
    cuts: tuple[float, ...] = ()
    if not (is_text[rows].any() or vocabulary.CATEGORY.matches(column)):
        cuts = _cuts(values[rows], endpoint)
    known = [entry for entry in params.variables if entry.column.casefold() == column.casefold()]
    labels = next((entry.labels for entry in known if not (cuts or entry.is_cut)), None)
    times = (params.time, params.time_after_dose, *vocabulary.TIME_AFTER_DOSE)
    unit = params.time_unit if column in times else next((entry.unit for entry in known), None)
    found = group(
        table, Subgroup(column=column, cuts=cuts, labels=labels, unit=unit), table.mask(rows), params
    )
    if unit and not cuts and not labels:
        return replace(found, words={level: f"{level} {unit}" for level in found.levels if level != MISSING})
    return found


def _cuts(values: Floats, endpoint: Endpoint) -> tuple[float, ...]:
    """The quartiles of a value that each subject keeps, or else five percentiles of the records. Few values get none."""
    assert endpoint.subjects is not None
    of_subjects = np.full(endpoint.subjects.max() + 1, np.nan)
    of_subjects[endpoint.subjects] = values
    quantiles: tuple[float, ...] = RECORD_QUANTILES
    if np.array_equal(values, of_subjects[endpoint.subjects], equal_nan=True):
        values, quantiles = of_subjects, SUBJECT_QUANTILES
    values = values[np.isfinite(values)]
    if (distinct := np.unique(values)).size <= MOST_VALUES:
        return ()
    cuts = np.maximum(np.quantile(values, quantiles), distinct[1])  # so that the lowest interval has a value
    return tuple(sorted({as_printed(cut, distinct, "left") for cut in cuts}))
