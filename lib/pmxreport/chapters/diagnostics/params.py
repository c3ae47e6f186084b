"""The parameters of the diagnostics chapter."""

from typing import Annotated, ClassVar, Literal

from pmxreport.faults import suggestion
from pmxreport.params.acceptable import Acceptable, fault_of
from pmxreport.params.measured import Scored
from pmxreport.params.model import Faults, about
from pmxreport.params.options import MetricName, declared_beside
from pmxreport.vocabulary import FITTED

MOST_ETAS, MOST_INDIVIDUALS = 200, 600
_SHOWN_BY = {
    "profiles": "dose_column",
    "normalised_profiles": "dose_column",
    "covariate_pairs": "continuous",
    "exposures": "exposures",
}
"""Exhibits that are shown only on request, each with the key that is such a request."""


class Diagnostics(Scored, frozen=True, kw_only=True):
    """The parameters of `notebooks/diagnostics.ipynb`. Make them with `from_notebook`, `from_file` or `from_values`.

    >>> params.observation, params.fitted_predictions
    ('DV', ['IPRED'])
    """

    EXHIBITS: ClassVar = declared_beside(__file__)

    metrics: Annotated[
        tuple[MetricName, ...],
        about(
            "The columns of the error tables; by default mean_error, mae and rmse, "
            "after mdpe and mdape where the observations are positive."
        ),
    ] = ()
    acceptable: Annotated[
        dict[str, tuple[float, ...]] | None,
        about("Your own limits for metrics, as in {mdpe: [-20, 20], mdape: 30, f30: 50}."),
    ] = None
    forecast: Annotated[
        Literal["next"] | None,
        about("For results of PsN's proseval: next counts each sample once, forecast from all before it."),
    ] = None
    fitted: Annotated[
        tuple[str, ...] | None,
        about(
            "The predictions that were fitted to each subject's observations; by default those named like IPRED."
        ),
    ] = None
    weighted_residual: Annotated[
        str | None, about("The column of population weighted residuals; by default CWRES or NPDE.")
    ] = None
    individual_residual: Annotated[
        str | None, about("The column of individual weighted residuals; by default IWRES.")
    ] = None
    time_after_dose: Annotated[str | None, about("The column of the time after dose; by default TAD.")] = None
    etas: Annotated[
        tuple[str, ...] | dict[str, float] | None,
        about(
            "The random-effect columns, or a map from each to its variance; by default ETA1, ETA2 and so on."
        ),
    ] = None
    individuals: Annotated[
        tuple[str, ...], about("The subjects whose own observations and predictions are plotted, or all.")
    ] = ()
    dose_column: Annotated[
        str | None, about("The column of each sample's dose, for the subjects' profiles.")
    ] = None
    exposures: Annotated[
        tuple[str, ...], about("The columns of individual parameters or exposures to summarise by subgroup.")
    ] = ()

    @property
    def fitted_predictions(self) -> list[str]:
        if self.fitted is not None or self.forecast:
            return list(self.fitted or ())
        return [name for name in self.predictions if any(map(FITTED.matches, self.sources(name)))]

    @property
    def unfitted_predictions(self) -> list[str]:
        """A fitted prediction hides differences, so it is among these only if there is no other."""
        unfitted = [name for name in self.predictions if name not in self.fitted_predictions]
        return unfitted or list(self.predictions)

    @property
    def compared_pairs(self) -> list[tuple[str, str]]:
        """Each prediction with the one that it is set against: the first of its kind, fitted or not.

        A fitted prediction beats one that is not by construction, so such a pair is never printed. Among
        several runs, a prediction's kind is its column, such as PRED.
        """
        columns = [self.of_run(name)[1].upper() for name in self.predictions]
        first_of_kind: dict[bool | str, str] = {}
        pairs = []
        for name, column in zip(self.predictions, columns, strict=True):
            kind = column if columns.count(column) > 1 else name in self.fitted_predictions
            if first_of_kind.setdefault(kind, name) != name:
                pairs.append((name, first_of_kind[kind]))
        return pairs

    @property
    def limits(self) -> dict[str, Acceptable]:
        return {name: Acceptable.of(name, given) for name, given in (self.acceptable or {}).items()}

    @property
    def variances(self) -> dict[str, float]:
        return self.etas if isinstance(self.etas, dict) else {}

    def prediction_for(self, run: str, fitted: bool) -> str | None:
        """The prediction that a run's population residuals, or its `fitted` ones, are plotted against."""
        of_run = [name for name in self.predictions if self.of_run(name)[0] == run]
        alike = [name for name in of_run if (name in self.fitted_predictions) == fitted]
        return min(alike, key=lambda name: self.of_run(name)[1].upper() != "PRED", default=None)

    @property
    def outcome_columns(self) -> list[str]:
        return [*super().outcome_columns, *self.fitted_predictions, *(self.etas or ()), *self.exposures]

    @property
    def all_individuals(self) -> bool:
        return self.individuals == ("all",)

    def shows(self, exhibit: str) -> bool:
        if self.exhibits is None and exhibit in _SHOWN_BY:
            return bool(getattr(self, _SHOWN_BY[exhibit]))
        return super().shows(exhibit) or (exhibit == "individual_fits" and bool(self.individuals))

    def faults(self) -> Faults:
        yield from super().faults()
        yield from self._needs_predictions()
        for name, ends in (self.acceptable or {}).items():
            if fault := fault_of(name, ends):
                yield "acceptable", fault
        if self.forecast and not self.subject:
            yield "forecast", "a forecast rests on its subject's earlier samples. Name the subject column."
        if self.forecast and self.observed_when:
            yield "forecast", "it says which records count. Remove observed_when, and filter with where."
        for name in self.fitted or ():
            if name not in self.predictions:
                yield "fitted", f"{name} is not among the predictions. {suggestion(name, self.predictions)}"
        for name, variance in self.variances.items():
            if variance <= 0:
                yield "etas", f"the variance of {name} is not above 0. Leave out an effect fixed to 0."
        for key, most in (("etas", MOST_ETAS), ("individuals", MOST_INDIVIDUALS)):
            if len(given := getattr(self, key) or ()) > most:
                yield key, f"it has {len(given):,} entries, and may have {most}. List fewer."
        if self.etas and not self.subject:
            yield "etas", "a random effect has one value for each subject. Name the subject column."
        if self.shows("individual_fits") and not (self.subject and self.time):
            yield "", "individual fits need both subject and time. Name those columns."
