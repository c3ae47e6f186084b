"""What a table has for goodness of fit beside its predictions: its residuals.

They are read from the data and never approximated. A column that the parameters name must be usable;
one that is only recognised by its usual name is passed over if it is not.
"""

from dataclasses import dataclass

import numpy as np

from pmxreport import vocabulary
from pmxreport.data.measurements import Endpoint, Measurements
from pmxreport.data.subjects import rows_of_subjects
from pmxreport.faults import Refusal, counted, listed
from pmxreport.params.diagnostics import Diagnostics
from pmxreport.stats.values import Floats, Ints, Mask

USUAL = {
    "weighted_residual": vocabulary.WEIGHTED_RESIDUAL,
    "individual_residual": vocabulary.INDIVIDUAL_RESIDUAL,
    "time_after_dose": vocabulary.TIME_AFTER_DOSE,
}


def columns_to_read(params: Diagnostics) -> list[str]:
    names = [name for key, usual in USUAL.items() for name in (getattr(params, key), *usual) if name]
    wanted = any(map(params.shows, ("shrinkage", "etas", "etas_by_covariate")))
    return [
        *names,
        *(params.etas if params.etas is not None else vocabulary.RANDOM_EFFECT_COLUMNS if wanted else ()),
    ]


@dataclass(frozen=True)
class Residuals:
    column: str
    prediction: str
    """Whose evaluated records these are."""
    records: Mask
    """Those of them that have a residual, among the endpoint's records."""
    values: Floats
    lacking: int
    agreement: float
    """The share of them that have the sign of observation − prediction."""

    def sign(self) -> str:
        """What a positive residual means in these data, where they show it."""
        if abs(self.agreement - 0.5) < 0.1:
            return ""
        return f"A positive residual is {'under' if self.agreement > 0.5 else 'over'}-prediction."

    def counts(self) -> str:
        text = f"{self.column} is read from the data, for {counted(self.values.size, 'evaluated record')}"
        lacking = f"; {self.lacking:,} more have none, or 0 throughout their subject" * bool(self.lacking)
        return f"{text}{lacking}."


class Fit:
    def __init__(self, params: Diagnostics, data: Measurements) -> None:
        self.params, self.data, self.table = params, data, data.table
        self.table.require(*(getattr(params, key) for key in USUAL), *(params.etas or ()))
        self._refuse_unknown_individuals()
        self.fitted = params.fitted_predictions
        others = [name for name in params.predictions if name not in self.fitted]
        self.population = min(others, key=lambda name: name.upper() != "PRED", default=None)
        """The prediction that population residuals are plotted against."""

    def _refuse_unknown_individuals(self) -> None:
        if not (self.params.individuals and self.params.subject):
            return
        rows = np.concatenate([endpoint.rows for endpoint in self.data.endpoints])
        found = rows_of_subjects(self.table, self.params, rows, self.params.individuals)
        if unknown := [name for name, records in found.items() if not records.any()]:
            raise Refusal(
                f"{self.params.origin}, individuals: no observation that passes the filters has "
                f"{'/'.join(self.params.subject_columns)} {listed(unknown, 'or', most=6)}. "
                "List subjects as the data name them."
            )

    def column(self, key: str, endpoint: Endpoint) -> str | None:
        """The column that a key names, or else the first of its usual names that has values."""
        if given := getattr(self.params, key):
            return str(given)
        found = filter(None, map(self.table.find, USUAL[key]))
        return next(
            (name for name in found if self._has_values(name, endpoint.rows[~endpoint.censored])), None
        )

    def _has_values(self, name: str, rows: Ints) -> bool:
        values, text = self.table.column(name).parsed
        return not text[rows].any() and bool(np.nan_to_num(values[rows]).any())

    def weighted(self, endpoint: Endpoint) -> Residuals | None:
        return self._residuals("weighted_residual", endpoint, self.population)

    def individual(self, endpoint: Endpoint) -> Residuals | None:
        return self._residuals("individual_residual", endpoint, next(iter(self.fitted), None))

    def _residuals(self, key: str, endpoint: Endpoint, prediction: str | None) -> Residuals | None:
        if (column := self.column(key, endpoint)) is None:
            return None
        prediction = prediction or next(iter(self.params.predictions))
        evaluated, values = endpoint.evaluated(self.params.observation, prediction), endpoint.numbers(column)
        records = evaluated & np.isfinite(values)
        if endpoint.subjects is not None:
            # NONMEM writes 0 for all the residuals of a subject who has a record with a likelihood, as under M3.
            n, not_zero = (
                np.bincount(endpoint.subjects, each) for each in (records, records & (values != 0))
            )
            records &= ((not_zero > 0) | ((n == 1) & (not self.table.nonmem)))[endpoint.subjects]
        lacking = int(evaluated.sum() - records.sum())
        if not records.any():
            return None
        excess = (endpoint.numbers(self.params.observation) - endpoint.numbers(prediction))[records]
        agreement = 0.5 + 0.5 * float(np.mean(np.sign(excess) * np.sign(values[records])))
        return Residuals(column, prediction, records, values[records], lacking, agreement)
