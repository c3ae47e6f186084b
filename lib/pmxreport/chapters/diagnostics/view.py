"""A call's options applied to one endpoint's fit, and the cautions that its exhibits share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pmxreport.chapters.diagnostics.params import Diagnostics
from pmxreport.chapters.diagnostics.results import DiagnosticResults, Fit, effect_name
from pmxreport.data.observations import depends_on_observation
from pmxreport.data.where import columns_in
from pmxreport.document.numbers import fixed
from pmxreport.exhibits.error_columns import sizes_of
from pmxreport.exhibits.view import EndpointView, ExhibitText, View, endpoint_name
from pmxreport.params.options import Options
from pmxreport.results.groups import AnyResult
from pmxreport.results.population import Population
from pmxreport.stats.shrinkage import HIGH
from pmxreport.wording import in_sentence, listed, sentences

FORECAST = "Each sample counts once, as forecast from all the samples before it."


@dataclass(frozen=True)
class FitView(EndpointView[Diagnostics]):
    """One endpoint's fit. Its `params` have the endpoint's metrics."""

    fit: Fit
    results: DiagnosticResults

    @property
    def predictions(self) -> list[str]:
        """Those that the call chooses; or else those that were not fitted, if there are any."""
        return list(self.params.predictions) if self.options.predictions else self.params.unfitted_predictions

    @property
    def drawable(self) -> list[str]:
        """The chosen predictions, fitted or not, that have an evaluated record."""
        return [name for name in self.params.predictions if self.fit.errors[name].n]

    def is_asked(self, exhibit: str) -> bool:
        """Whether the call has an option, or the key `exhibits` names the exhibit."""
        return bool(self.options.given() or self.params.entries_of(exhibit))

    def sizes(self, *predictions: str) -> list[float]:
        """The sizes of these predictions' errors, which decide their decimals."""
        return sizes_of(row for name in predictions for row in self.fit.errors[name].rows)

    def predicted(self, predictions: Sequence[str]) -> str:
        """The sentence that names the columns of an exhibit's predictions, and says so if they are forecasts."""
        return sentences(f"Predicted: {listed(predictions)}.", FORECAST if self.params.forecast else None)

    def fitted(self, predictions: Sequence[str]) -> str | None:
        """The note of an exhibit that shows a prediction which was fitted to the observations."""
        if not (names := [name for name in predictions if name in self.params.fitted_predictions]):
            return None
        verb = "was" if len(names) == 1 else "were"
        note = (
            f"{listed(names)} {verb} fitted to these observations: this is fit, not predictive performance."
        )
        return sentences(note, high_shrinkage(self.results, self.fit))

    def about(
        self,
        predictions: Sequence[str],
        stem: str,
        title: str,
        *caption: str | None,
        notes: Sequence[str | None] = (),
        **rest: Any,
    ) -> ExhibitText:
        """The `text` of an exhibit of some predictions. It names them and the records, and says which were fitted."""
        caption = self.population, self.predicted(predictions), *caption
        return self.text(stem, title, *caption, notes=[*notes, self.fitted(predictions)], **rest)


def everyone(results: DiagnosticResults, view: View[Diagnostics], columns: Sequence[str]) -> Population:
    """The subjects of all endpoints, with these columns."""
    return Population(results.params, view.dataset_with(columns), results.rows, view.params.time)


def endpoints(results: DiagnosticResults, view: View[Diagnostics]) -> Iterator[FitView]:
    for fit in results.fits:
        params = view.params.narrowed(Options(metrics=view.params.metrics or fit.usual_metrics))
        yield FitView(
            params, view.options, view.inputs, view.defined, view.dataset_with, fit.endpoint, fit, results
        )


def shrinkage_label(params: Diagnostics, row: AnyResult) -> str:
    """A random effect in words, or a residual with its endpoint."""
    endpoint, name = row.keys.get("endpoint"), effect_name(params, row.prediction)
    return name if endpoint is None else f"{name} for {endpoint_name(params, endpoint)}"


def high_shrinkage(results: DiagnosticResults, fit: Fit | None = None) -> str | None:
    """A warning if the shrinkage of a random effect is high, or that of this endpoint's residuals, or of any."""
    rows = results.residual_shrinkage(fit)
    if results.params.variances:
        rows = results.effects.rows + rows
    high = [
        f"{in_sentence(shrinkage_label(results.params, row))} ({fixed(row.number('shrinkage'), 1)}%)"
        for row in rows
        if row.number("shrinkage") > HIGH
    ]
    warning = "so individual estimates can flatter the model, and hide or suggest trends"
    return f"Shrinkage is above {HIGH}% for {listed(high, most=6)}, {warning}." if high else None


def selected(results: DiagnosticResults) -> str | None:
    """A warning, where a filter looks at the observation or at what was computed from it."""
    params = results.params
    used = dict.fromkeys(columns_in(params.where) + columns_in(params.observed_when))
    if not (columns := [name for name in used if depends_on_observation(results.data.table, params, name)]):
        return None
    return (
        f"Records are selected by {listed(columns)}, and so by their observed value. That can bias every error, "
        "even those of a true model."
    )


def left_out(results: DiagnosticResults) -> str | None:
    """A sentence that names the columns which wanted plots need, and the data lack."""
    params, without = results.params, dict[str, list[str]]()
    if params.forecast:  # which have neither residuals nor random effects
        return None
    for fit in results.fits:
        for column, *exhibits in _lacks(results, fit):
            if any(map(params.shows, exhibits)):
                without.setdefault(column, []).append(endpoint_name(params, str(fit.endpoint.value)))
    lacking = [
        column if len(endpoints) == len(results.fits) else f"{column} for {listed(endpoints)}"
        for column, endpoints in without.items()
    ]
    return f"Some plots are left out, for want of: {'; '.join(lacking)}." if lacking else None


def _lacks(results: DiagnosticResults, fit: Fit) -> Iterator[tuple[str, ...]]:
    """Each column that an endpoint lacks, followed by the exhibits that would use it."""
    params = results.params
    if not fit.weighted:
        column = f"weighted residuals ({params.weighted_residual or 'CWRES or NPDE'})"
        yield column, "residuals", "residual_distribution", "residuals_by_subgroup"
    if not fit.individual:
        column = f"individual residuals ({params.individual_residual or 'IWRES'})"
        yield column, "individual_residuals", "shrinkage"
    if not params.time:
        yield "a time column", "residuals", "error_trends", "individual_residuals"
    if fit.weighted and not fit.column("time_after_dose"):
        yield "time after dose (TAD)", "residuals"
    if not all(residuals.prediction for residuals in fit.weighted):
        yield "the population prediction", "residuals"
    if not all(residuals.prediction for residuals in fit.individual):
        yield "the individual prediction", "individual_residuals"
    if params.etas != () and not results.effects.values:
        column = f"random effects (no {'ETA' if params.subject else 'subject'} column)"
        yield column, "etas", "etas_by_covariate"
