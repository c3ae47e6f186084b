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
from pmxreport.results.errors import MANY_BLQ, Errors
from pmxreport.results.findings import SIGNIFICANT, Finding, Rule, with_comparisons
from pmxreport.results.groups import AnyResult, for_each, levels_of
from pmxreport.stats.errors import NO_SUBJECTS
from pmxreport.stats.metrics import Deviations
from pmxreport.stats.ranks import COMPARISON, RankedErrors
from pmxreport.stats.values import Floats, Mask, Statistics, missing, number

MOST_VALUES = 8
"""The screen cuts a column of numbers that has more."""
SUBJECT_QUANTILES, RECORD_QUANTILES = (0.25, 0.5, 0.75), (0.1, 0.25, 0.5, 0.75, 0.9)
LEAST_FOLD = 1.15
"""A population prediction is a few percent off even under a true model, so the screen passes over less than this."""
ON_OBSERVATION = (
    "Not tested: these groups depend on the observation, so even a true model looks biased in them."
)
ALLOWED_FOR = (
    "Over 10% of this level's records are below the quantification limit. Its estimate leaves them out, and so "
    "leans to under-prediction; the test allows for them."
)
Screens = dict[tuple[str | None, str], list[Finding]]
"""By endpoint and prediction."""


def rule_of(params: Diagnostics) -> Rule:
    """The rule rests on the first measure of bias among the metrics, or else on that in the unit of the first."""
    fallback = "mean_error" if METRIC_LABELS[params.metrics[0]].unit == "observation" else "mdpe"
    metric = next((name for name in params.metrics if name in UNBIASED), fallback)
    return Rule(metric, partial(_excess, metric, params.sign), params.limits, contrast_sign=1)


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
        self._ignored = self.endpoint.ignored_records[self.endpoint.ignored_records >= 0]

    def of_subgroups(self) -> list[Finding]:
        rows = self.errors.rows
        variables = [self._compared(grouping, rows, "findings") for grouping in self.endpoint.groupings]
        return self.rule.findings(variables)

    def of_screen(self, columns: Sequence[str]) -> list[Finding]:
        """The variables that differ come first, by their p-value. One with a single level is left out."""
        least = math.log(LEAST_FOLD)
        if not self._relative:
            least = (LEAST_FOLD - 1) * np.abs(self.errors.observed).mean()
        rule = replace(self.rule, is_large=lambda level: abs(level.number("median_gap")) >= least)
        kept = self.endpoint.table.mask(self.endpoint.rows)

        def screened(column: str) -> list[AnyResult]:
            grouping = _screened(self.params, self.endpoint, kept, column)
            return self._compared(
                grouping, self.errors.levels(grouping, [rule.estimate, *rule.limits]), "screen"
            )

        def clearest(finding: Finding) -> float:
            return min((level.number("p") for level in finding.detail if rule.differs(level)), default=1)

        variables = for_each(screened, columns, self.endpoint.rows.size)
        return sorted(rule.findings([levels for levels in variables if len(levels) > 1]), key=clearest)

    def _compared(self, grouping: Grouping, rows: list[AnyResult], analysis: str) -> list[AnyResult]:
        """A variable's levels among the rows, each with what the findings show of it, and with its comparison."""
        metrics = [self.rule.estimate, *self.rule.limits]
        shown = ["n", "subjects", *(name + end for name in metrics for end in ("", "_lower", "_upper"))]
        keys = {"variable": grouping.name, "subgroup": None} if analysis == "screen" else {}
        levels = [row.only(shown).with_keys(analysis=analysis, **keys) for row in levels_of(rows, grouping)]
        if any(depends_on_observation(self.endpoint.table, self.params, name) for name in grouping.columns):
            levels = [replace(level, flags=[ON_OBSERVATION]) for level in levels]
            return with_comparisons(
                levels, lambda _: missing("the groups depend on the observation", *COMPARISON)
            )
        if (ranked := self._ranked) is None:
            return with_comparisons(levels, lambda _: missing(NO_SUBJECTS, *COMPARISON))
        codes = np.append(grouping.codes, grouping.codes[self._ignored])

        def compare(code: int) -> Statistics:
            members = np.flatnonzero(codes == code)
            found = ranked.against_others(members)
            if analysis == "screen" and number(found, "p") < SIGNIFICANT:
                found["median_gap"] = ranked.median_gap(members)
            return found

        return with_comparisons(list(map(_allowed_for, levels)), compare)

    @cached_property
    def _ranked(self) -> RankedErrors | None:
        """Over-prediction ranks high, and so does a sample that is too low to give an error."""
        params, endpoint = self.params, self.endpoint
        if endpoint.subjects is None:
            return None
        observed, predicted = endpoint.numbers(params.observation), endpoint.numbers(self.errors.prediction)
        deviations = Deviations.of(observed, predicted, scale=params.stated_scale)
        errors = deviations.log_ratio if self._relative else deviations.error
        errors, below = np.where(self.errors.evaluated, errors, np.nan), endpoint.blq
        if self._relative and not params.logarithms:
            below = (below | (observed <= 0)) & ~(predicted <= 0)
        errors[below], errors[endpoint.alq] = np.inf, -np.inf
        errors = np.append(errors, np.full(self._ignored.size, np.inf))
        return RankedErrors(errors, np.append(endpoint.subjects, endpoint.subjects[self._ignored]))


def _allowed_for(level: AnyResult) -> AnyResult:
    return replace(level, flags=[ALLOWED_FOR if flag == MANY_BLQ else flag for flag in level.flags])


def screens(results: DiagnosticResults) -> Screens:
    """The screen of every covariate, of time and of time after dose. It needs subjects."""
    params, data, found = results.params, results.data, Screens()
    if not params.subject:
        return found
    if any(fit.endpoint.ignored_blq for fit in results.fits):  # their times are only in the run's data set
        data = read_measurements(params, data.table.columns, forecast=bool(params.forecast), restore=True)
    covariates = params.subgroup_columns if params.covariates is None else params.covariates
    for fit in results.fits:
        endpoint = next(each for each in data.endpoints if each.value == fit.endpoint.value)
        names = filter(None, [*covariates, *params.continuous, params.time, fit.column("time_after_dose")])
        columns = list(dict.fromkeys(map(data.table.resolve, names)))
        own = params.narrowed(Options(metrics=params.metrics or fit.usual_metrics))
        for name in params.unfitted_predictions:
            if (errors := Errors(own, endpoint, name)).n:
                found[endpoint.value, name] = ErrorFindings(own, errors).of_screen(columns)
    return found


def _screened(params: Diagnostics, endpoint: Endpoint, kept: Mask, column: str) -> Grouping:
    """The levels of a column in the screen: its values if they are few or are codes, or else intervals."""
    table = endpoint.table
    values, is_text = table.column(column).parsed
    entries = [entry for entry in params.variables if entry.column.casefold() == column.casefold()]
    uncut = [entry for entry in entries if not entry.is_cut]
    is_category = uncut or is_text[kept].any() or vocabulary.CATEGORY.matches(column)
    if params.is_continuous(column):
        values, uncut, is_category = table.numbers(column, kept), [], False
    cuts = () if is_category else _cuts(values.take(endpoint.rows), endpoint)
    labels = uncut[0].labels if uncut else None
    times = (params.time, params.time_after_dose, *vocabulary.TIME_AFTER_DOSE)
    unit = params.time_unit if column in times else next((entry.unit for entry in entries), None)
    variable = Subgroup(column=column, cuts=cuts, labels=labels, unit=unit)
    found = group(table, variable, kept, params)
    if unit and not cuts and not labels:
        return replace(found, words={level: f"{level} {unit}" for level in found.levels if level != MISSING})
    return found


def _cuts(values: Floats, endpoint: Endpoint) -> tuple[float, ...]:
    """The quartiles of a value that each subject keeps, or else five percentiles of the records. Few values get none."""
    assert endpoint.subjects is not None
    of_subjects = np.full(endpoint.subjects.max() + 1, np.nan)
    np.fmax.at(of_subjects, endpoint.subjects, values)
    quantiles: tuple[float, ...] = RECORD_QUANTILES
    if not (values < of_subjects.take(endpoint.subjects)).any():
        values, quantiles = of_subjects, SUBJECT_QUANTILES
    values = np.sort(values[np.isfinite(values)])
    distinct = np.append(values[:1], values[1:][values[1:] > values[:-1]])
    if distinct.size <= MOST_VALUES:
        return ()
    cuts = np.maximum(np.quantile(values, quantiles), distinct[1])  # so that the lowest interval has a value
    return tuple(sorted({as_printed(cut, distinct, "left") for cut in cuts}))
