"""The chapter's numbers: each endpoint's errors and residuals, and the subjects' random effects."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pmxreport import vocabulary
from pmxreport.chapters.diagnostics.headline import IN_THE_UNIT, SCALE_FREE, is_positive
from pmxreport.chapters.diagnostics.params import Diagnostics
from pmxreport.chapters.diagnostics.random_effects import RandomEffects
from pmxreport.data.measurements import Endpoint, read_measurements
from pmxreport.data.subjects import rows_of_subjects
from pmxreport.faults import Refusal
from pmxreport.results.errors import ErrorDifference, Errors
from pmxreport.results.groups import AnyResult, GroupResult
from pmxreport.stats.shrinkage import is_unscaled, moments, shrinkage
from pmxreport.stats.values import Floats, Mask, missing
from pmxreport.wording import listed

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

    @cached_property
    def row(self) -> AnyResult:
        keys = {"analysis": "residuals", "endpoint": self.endpoint.value, "prediction": self.column}
        return GroupResult(moments(self.values), keys=keys)

    @property
    def direction(self) -> float:
        """From −1 to 1: how far their signs are those of observation − prediction."""
        return float(np.mean(np.sign(self.observed - self.predicted) * np.sign(self.values)))

    @cached_property
    def shrinkage(self) -> AnyResult:
        row = shrinkage(self.values, 1)
        if is_unscaled(self.values, self.observed, self.predicted):
            row |= missing(f"{self.column} was not divided by the residual SD", "model_sd", "shrinkage")
        elif 10 * self.endpoint.censored.sum() > self.endpoint.rows.size:
            reason = (
                "over 10% of the samples are beyond a limit, and leaving them out narrows the other residuals"
            )
            row |= missing(reason, "shrinkage")
        return GroupResult(row, keys=self.row.keys | {"analysis": "shrinkage"})


class Fit:
    """How well the predictions fit one endpoint."""

    def __init__(self, params: Diagnostics, endpoint: Endpoint) -> None:
        self.params, self.endpoint = params, endpoint
        self.errors = {name: Errors(params, endpoint, name) for name in params.predictions}
        for errors in self.errors.values():
            errors.together, errors.with_contrasts = list(self.errors.values()), params.shows("contrasts")
        self._comparisons: dict[tuple[str, str], list[ErrorDifference]] = {}

    @cached_property
    def positive(self) -> bool:
        return is_positive(self.params, self.endpoint)

    @property
    def usual_metrics(self) -> tuple[str, ...]:
        """Errors in the observation's unit grow with the dose, so scale-free ones lead where there can be any."""
        return SCALE_FREE + IN_THE_UNIT if self.positive else IN_THE_UNIT

    def comparison(self, later: str, first: str) -> list[ErrorDifference]:
        if (later, first) not in self._comparisons:
            self._comparisons[later, first] = self.errors[later].against(self.errors[first])
        return self._comparisons[later, first]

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
        errors = self.errors[
            prediction or min(self.errors, key=lambda name: self.params.of_run(name)[0] != run)
        ]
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
        observed, predicted = (
            endpoint.numbers(name)[records] for name in (self.params.observation, errors.prediction)
        )
        return Residuals(
            column,
            run,
            prediction,
            records,
            values[records],
            errors.n - int(records.sum()),
            observed,
            predicted,
            endpoint,
        )


class DiagnosticResults:
    """All the numbers of a diagnostics chapter.

    Making it reads the data. Each number is computed when it is first asked for.
    """

    def __init__(self, params: Diagnostics) -> None:
        named = [getattr(params, key) for key in _USUAL]
        usual = [name for role in _USUAL.values() for name in role]
        if params.etas is None and any(map(params.shows, ("shrinkage", "etas", "etas_by_covariate"))):
            usual += vocabulary.RANDOM_EFFECT_COLUMNS
        self.params = params
        self.data = read_measurements(
            params, [*filter(None, named), *usual, *(params.etas or ())], forecast=bool(params.forecast)
        )
        self.data.table.require(*named, *(params.etas or ()))
        self._refuse_unknown_individuals()
        self.fits = [Fit(params, endpoint) for endpoint in self.data.endpoints]
        self.effects = RandomEffects(params, self.data, self.data.table)

    def _refuse_unknown_individuals(self) -> None:
        params, rows = self.params, np.concatenate([endpoint.rows for endpoint in self.data.endpoints])
        found = (
            rows_of_subjects(self.data.table, params, rows, params.individuals) if params.individuals else {}
        )
        if unknown := [name for name, records in found.items() if not records.any()]:
            raise Refusal(
                f"{params.origin}, individuals: no observation that passes the filters has "
                f"{'/'.join(params.subject_columns)} {listed(unknown, 'or', most=6)}. List subjects as the data name them."
            )

    def residual_shrinkage(self, fit: Fit | None = None) -> list[AnyResult]:
        """That of one endpoint's individual residuals, or of every endpoint's."""
        return [own.shrinkage for found in ([fit] if fit else self.fits) for own in found.individual]
