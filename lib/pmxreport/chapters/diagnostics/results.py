"""The chapter's numbers: each endpoint's errors and residuals, and the subjects' random effects."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from pmxreport import vocabulary
from pmxreport.chapters.diagnostics.params import MOST_ETAS, Diagnostics
from pmxreport.data.cells import has_fractions
from pmxreport.data.dataset import Dataset
from pmxreport.data.measurements import Endpoint, Measurements, read_measurements
from pmxreport.data.subjects import rows_of_subjects
from pmxreport.faults import Refusal
from pmxreport.results.errors import ErrorDifference, Errors, has_many_blq
from pmxreport.results.groups import AnyResult, GroupResult
from pmxreport.stats.shrinkage import is_unscaled, moments, shrinkage
from pmxreport.stats.values import Floats, Ints, Mask, Statistics, missing
from pmxreport.wording import capitalised, listed

if TYPE_CHECKING:
    from pmxreport.data.runs.run import Parameter, Run

SCALE_FREE, IN_THE_UNIT = ("mdpe", "mdape"), ("mean_error", "mae", "rmse")
LEAST_POSITIVE = 0.95
Shrinkage = GroupResult[bool]
"""Its detail says whether the shrinkage is the one that the run states."""


def is_positive(observed: Floats, predictions: Sequence[Floats]) -> bool:
    """Whether so nearly all observations are above 0 that ratios to them describe the endpoint.

    A sample before the first dose, observed and predicted as 0, counts for neither side.
    """
    predicted = np.any([np.nan_to_num(values) != 0 for values in predictions], axis=0)
    telling = observed[np.isfinite(observed) & (predicted | (observed != 0))]
    return bool(telling.size and np.mean(telling > 0) >= LEAST_POSITIVE)


def _run_of(params: Diagnostics, column: str) -> "Run | None":
    """The run that computed a column, if the records come from runs."""
    label = params.of_run(column)[0]
    return next(
        (run for run in params.context.runs if run.label == label or isinstance(params.run, str)), None
    )


def _single_shrinkage(variances: "list[Parameter]") -> Statistics:
    """A run's shrinkage of these variances, unless it has none or several, as in a mixture."""
    stated = [value for variance in variances for value in variance.shrinkage]
    return {"shrinkage": stated[0]} if len(stated) == 1 else {}


def effect_name(params: Diagnostics, column: str) -> str:
    """A random effect in words: as `names` has it, or else from its column, such as `ETA2` or `eta_V_mode`."""
    if (name := params.name_of(column)) != column:
        return capitalised(name)
    found = re.fullmatch(r"(?i)eta?(\d+)|eta\((\d+)\)|eta[._]?([a-z]\w*?)(?:_mode|_mean|_saem)?", column)
    if not found:
        return column
    if found[3]:
        return f"Random effect on {found[3]}"
    return f"Random effect {found[1] or found[2]}"


class RandomEffects:
    """Each subject's estimate of each random effect, and their shrinkage."""

    def __init__(self, params: Diagnostics, data: Measurements, table: Dataset) -> None:
        self.params, self.data, self.table = params, data, table

    @cached_property
    def _subjects(self) -> Ints:
        """The subject of each of the table's rows that is an observation, and -1 for others.

        One beyond a limit counts if the fit used it, as under M3, even where its subject has no other.
        """
        subjects = np.full(len(self.table), -1)
        for endpoint in self.data.endpoints:
            if endpoint.subjects is not None:
                fitted = self.data.observed[endpoint.rows] & endpoint.censored
                used = fitted | endpoint.evaluated(self.params.observation)
                subjects[endpoint.rows[used]] = endpoint.subjects[used]
        return subjects

    @cached_property
    def observations(self) -> Mask:
        return self._subjects >= 0

    @cached_property
    def first(self) -> Ints:
        """The row of each subject's first observation, in the order of the subjects' codes."""
        rows = np.flatnonzero(self.observations)
        return rows[np.unique(self._subjects[rows], return_index=True)[1]]

    def changes(self, values: Floats | Ints) -> Mask:
        """The observations whose value is not that of their subject's first."""
        first = np.zeros(self._subjects.max() + 1, dtype=np.intp)
        first[self._subjects[self.first]] = self.first
        theirs = values[first[self._subjects]]
        return self.observations & (values != theirs) & ~(np.isnan(values) & np.isnan(theirs))

    @cached_property
    def values(self) -> dict[str, Floats]:
        """For each effect, a value for each entry of `first`; NaN where a subject has none."""
        table, names = self.table, list(self.params.etas or ())
        if self.params.subject and self.params.etas is None and not self.params.forecast:
            names = list(filter(self._is_effect, vocabulary.random_effects(table.columns)))
        if len(names) > MOST_ETAS:
            raise Refusal(
                f"{table.name}: it has {len(names):,} random effects, and a chapter may show {MOST_ETAS}.",
                "List those to show under etas.",
            )
        for name in self.params.etas or ():
            table.refuse(
                name,
                self.changes(table.numbers(name, self.observations)),
                "{} differs from the subject's first value, and a random effect has one value for each subject",
                "Remove it from etas. An effect between occasions needs a column for each occasion.",
            )
        return {name: table.column(name).parsed[0][self.first] for name in names}

    def _is_effect(self, name: str) -> bool:
        """Whether a column has numbers, one for each subject, that are neither all 0 nor a covariate's codes."""
        values, is_text = self.table.column(name).parsed
        usable = not is_text[self.observations].any() and has_fractions(values[self.first])
        return bool(usable and not self.changes(values).any())

    @cached_property
    def rows(self) -> list[Shrinkage]:
        """The spread and the shrinkage of each effect."""
        rows = []
        for name, values in self.values.items():
            known = values[np.isfinite(values)]
            row = shrinkage(known, self.params.variances.get(name))
            stated = self._stated_shrinkage(name, known.size)
            keys = {"analysis": "shrinkage", "prediction": name}
            rows.append(GroupResult(row | stated, detail=bool(stated), keys=keys))
        return rows

    def _stated_shrinkage(self, column: str, subjects: int) -> Statistics:
        """The run's own shrinkage of a random effect, if it states one and these are all its subjects."""
        run = _run_of(self.params, column)
        if run is None:
            return {}
        # The listing also counts subjects without an observation, who are in neither shrinkage.
        none_left_out = subjects == self.first.size and not (self.data.filtered or self.params.observed_when)
        if subjects != run.subjects and not none_left_out:
            return {}
        name = self.params.of_run(column)[1].casefold()
        return _single_shrinkage([each for each in run.parameters if name in map(str.casefold, each.columns)])


_USUAL = {
    "weighted_residual": vocabulary.WEIGHTED_RESIDUAL,
    "individual_residual": vocabulary.INDIVIDUAL_RESIDUAL,
    "time_after_dose": vocabulary.TIME_AFTER_DOSE,
}


@dataclass(frozen=True)
class Residuals:
    """A column of residuals, which are read from the data and never approximated."""

    column: str
    run: str
    """Its run's label, where there are several."""
    prediction: str | None
    """The prediction that it is of, if that is among the chapter's."""
    records: Mask
    """The endpoint's evaluated records that have one."""
    values: Floats
    lacking: int
    observed: Floats
    predicted: Floats
    endpoint: Endpoint
    source: "Run | None"

    @cached_property
    def row(self) -> AnyResult:
        keys = {"analysis": "residuals", "endpoint": self.endpoint.value, "prediction": self.column}
        return GroupResult(moments(self.values), keys=keys)

    @property
    def direction(self) -> float:
        """From −1 to 1: how far their signs are those of observation − prediction."""
        return float(np.mean(np.sign(self.observed - self.predicted) * np.sign(self.values)))

    @cached_property
    def shrinkage(self) -> Shrinkage:
        row, stated = shrinkage(self.values, 1), Statistics()
        if is_unscaled(self.values, self.observed, self.predicted):
            row |= missing(f"{self.column} was not divided by the residual SD", "model_sd", "shrinkage")
        elif has_many_blq(self.endpoint.censored.sum(), self.endpoint.rows.size):
            reason = (
                "over 10% of the samples are beyond a limit, and leaving them out narrows the other residuals"
            )
            row |= missing(reason, "shrinkage")
        elif self.source and self.source.observations == self.values.size:
            stated = _single_shrinkage([each for each in self.source.parameters if each.part == "residual"])
        return GroupResult(row | stated, detail=bool(stated), keys=self.row.keys | {"analysis": "shrinkage"})


class Fit:
    """How well the predictions fit one endpoint."""

    def __init__(self, params: Diagnostics, endpoint: Endpoint) -> None:
        self.params, self.endpoint = params, endpoint
        self.errors = {name: Errors(params, endpoint, name) for name in params.predictions}

    @cached_property
    def positive(self) -> bool:
        params, endpoint = self.params, self.endpoint
        observed = np.where(endpoint.censored, np.nan, endpoint.numbers(params.observation))
        return params.logarithms or is_positive(observed, list(map(endpoint.numbers, params.predictions)))

    @property
    def usual_metrics(self) -> tuple[str, ...]:
        """Errors in the observation's unit grow with the dose, so scale-free ones lead where there can be any."""
        return SCALE_FREE + IN_THE_UNIT if self.positive else IN_THE_UNIT

    def comparison(self, later: str, first: str) -> list[ErrorDifference]:
        return self.errors[later].against(self.errors[first])

    @property
    def comparisons(self) -> dict[str, list[ErrorDifference]]:
        """Each later prediction against the very first, whatever its kind."""
        first, *others = self.errors
        return {later: self.comparison(later, first) for later in others}

    @cached_property
    def weighted(self) -> list[Residuals]:
        """Those of each run that has any."""
        return self._of_each_run("weighted_residual", fitted=False)

    @cached_property
    def individual(self) -> list[Residuals]:
        return self._of_each_run("individual_residual", fitted=True)

    def column(self, key: str, run: str | None = None) -> str | None:
        """The column that a key names, or else the first of its usual names that has values, in one run or any."""
        params = self.params
        if given := getattr(params, key):
            return str(given)
        if params.forecast and key != "time_after_dose":  # a residual is that of a fit
            return None
        table, rows = self.endpoint.table, self.endpoint.rows[~self.endpoint.censored]
        labels = ["", *self._runs[::-1]] if run is None else [run]
        usual = (f"{label}.{name}" if label else name for label in labels for name in _USUAL[key])
        for name in filter(None, map(table.find, usual)):
            values, is_text = table.column(name).parsed
            if not is_text[rows].any() and np.nan_to_num(values[rows]).any():
                return name
        return None

    @property
    def _runs(self) -> list[str]:
        return list(dict.fromkeys(self.params.of_run(name)[0] for name in self.errors))

    def _of_each_run(self, key: str, fitted: bool) -> list[Residuals]:
        columns = dict.fromkeys(self.column(key, run) for run in self._runs)
        return [found for column in columns if column and (found := self._residuals(column, fitted))]

    def _residuals(self, column: str, fitted: bool) -> Residuals | None:
        endpoint, run = self.endpoint, self.params.of_run(column)[0]
        prediction = self.params.prediction_for(run, fitted)
        of_run = min(self.errors, key=lambda name: self.params.of_run(name)[0] != run)
        errors = self.errors[prediction or of_run]
        values = endpoint.numbers(column)
        records = errors.evaluated & np.isfinite(values)
        if endpoint.subjects is not None:
            # NONMEM writes 0 for all the residuals of a subject who has a record with a likelihood, as under M3.
            n, not_zero = (
                np.bincount(endpoint.subjects, mask) for mask in (records, records & (values != 0))
            )
            records &= ((not_zero > 0) | ((n == 1) & (not endpoint.table.nonmem)))[endpoint.subjects]
        if not records.any():
            return None
        return Residuals(
            column=column,
            run=run,
            prediction=prediction,
            records=records,
            values=values[records],
            lacking=errors.n - int(records.sum()),
            observed=endpoint.numbers(self.params.observation)[records],
            predicted=endpoint.numbers(errors.prediction)[records],
            endpoint=endpoint,
            source=_run_of(self.params, column),
        )


class DiagnosticResults:
    """All the numbers of a diagnostics chapter.

    Making it reads the data. Each number is computed when it is first asked for.
    """

    def __init__(self, params: Diagnostics) -> None:
        named = [getattr(params, key) for key in _USUAL]
        named += [params.dose_column, *params.exposures, *params.continuous, *(params.etas or ())]
        usual = [name for role in _USUAL.values() for name in role]
        if params.etas is None and any(map(params.shows, ("shrinkage", "etas", "etas_by_covariate"))):
            usual += vocabulary.RANDOM_EFFECT_COLUMNS
        self.params = params
        self.data = read_measurements(params, [*filter(None, named), *usual], forecast=bool(params.forecast))
        self.data.table.require(*named)
        self.rows = np.sort(np.concatenate([each.rows for each in self.data.endpoints]), kind="stable")
        """Those of all endpoints."""
        if params.individuals and not params.all_individuals:
            self._refuse_unknown_individuals()
        self.fits = [Fit(params, endpoint) for endpoint in self.data.endpoints]
        self.effects = RandomEffects(params, self.data, self.data.table)

    def _refuse_unknown_individuals(self) -> None:
        params = self.params
        found = rows_of_subjects(self.data.table, params, self.rows, params.individuals)
        if unknown := [name for name, records in found.items() if not records.any()]:
            raise Refusal(
                f"{params.origin}, individuals: no observation that passes the filters has "
                f"{'/'.join(params.subject_columns)} {listed(unknown, 'or', most=6)}. List subjects as the data name them."
            )

    def residual_shrinkage(self, fit: Fit | None = None) -> list[AnyResult]:
        """That of one endpoint's individual residuals, or of every endpoint's."""
        return [
            residuals.shrinkage for each in ([fit] if fit else self.fits) for residuals in each.individual
        ]
