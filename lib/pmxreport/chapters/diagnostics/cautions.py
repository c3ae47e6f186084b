"""The sentences that say what an exhibit's numbers cannot show, and which exhibits the data do not allow."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from pmxreport.chapters.diagnostics.params import Diagnostics
from pmxreport.chapters.diagnostics.results import DiagnosticResults, Fit, effect_name
from pmxreport.data.observations import depends_on_observation
from pmxreport.data.where import columns_in
from pmxreport.document.numbers import fixed
from pmxreport.exhibits.view import EndpointView, View, endpoint_name
from pmxreport.params.options import Options
from pmxreport.results.groups import AnyResult
from pmxreport.stats.shrinkage import HIGH
from pmxreport.wording import in_sentence, listed, sentences

FitView = EndpointView[Diagnostics]
FORECAST = "Each sample counts once, as forecast from all the samples before it."


def endpoints(results: DiagnosticResults, view: View[Diagnostics]) -> list[tuple[FitView, Fit]]:
    """A view of each endpoint, whose parameters have its metrics."""

    def of(fit: Fit) -> FitView:
        params = view.params.narrowed(Options(metrics=view.params.metrics or fit.usual_metrics))
        return EndpointView.of(replace(view, params=params), fit.endpoint)

    return [(of(fit), fit) for fit in results.fits]


def shown_predictions(view: FitView) -> list[str]:
    """The predictions that the call chooses; or else those that were not fitted, if there are any."""
    return list(view.params.predictions) if view.options.predictions else view.params.unfitted_predictions


def predictions_named(view: FitView, predictions: Sequence[str]) -> str:
    """The sentence that names the columns of an exhibit's predictions, and says so if they are forecasts."""
    return sentences(f"Predicted: {listed(predictions)}.", FORECAST if view.params.forecast else None)


def layout(view: FitView, several: bool, grouped: bool) -> dict[str, Any]:
    """The headings and labels of a table of one or `several` predictions, each pooled and then perhaps `grouped`."""
    if not grouped:
        return {"first": "Prediction", "label": lambda row: view.name_of(row.prediction)}

    def heading(row: AnyResult) -> str | None:
        name = view.name_of(row.prediction)
        if row.pooled:
            return name if several else None
        return f"{name}, by {in_sentence(row.heading)}" if several else row.heading

    return {"heading": heading}


def shrinkage_label(params: Diagnostics, row: AnyResult) -> str:
    """A random effect in words, or a residual with its endpoint."""
    endpoint, name = row.keys.get("endpoint"), effect_name(params, row.prediction)
    return name if endpoint is None else f"{name} for {endpoint_name(params, endpoint)}"


def high_shrinkage(results: DiagnosticResults, fit: Fit | None = None) -> str | None:
    """A warning if the shrinkage of a random effect is high, or that of this endpoint's residuals, or of any."""
    rows = [
        *(results.effects.rows if isinstance(results.params.etas, dict) else ()),
        *results.residual_shrinkage(fit),
    ]
    high = [row for row in rows if row.number("shrinkage") > HIGH]
    named = listed(
        (
            f"{in_sentence(shrinkage_label(results.params, row))} ({fixed(row.number('shrinkage'), 1)}%)"
            for row in high
        ),
        most=6,
    )
    warning = "so individual estimates can flatter the model, and hide or suggest trends"
    return f"Shrinkage is above {HIGH}% for {named}, {warning}." if high else None


def fitted(results: DiagnosticResults, fit: Fit, predictions: Iterable[str]) -> str | None:
    """The note of an exhibit that shows a prediction which was fitted to the observations."""
    if not (names := [name for name in predictions if name in results.params.fitted_predictions]):
        return None
    verb = "was" if len(names) == 1 else "were"
    caution = f"{listed(names)} {verb} fitted to these observations: this is fit, not predictive performance."
    return sentences(caution, high_shrinkage(results, fit))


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
    """A sentence that names the wanted plots whose columns the data lack."""
    params, lacks = results.params, dict[str, list[str]]()
    if params.forecast:  # which have neither residuals nor random effects
        return None
    for fit in results.fits:
        for text in _lacks(params, fit):
            lacks.setdefault(text, []).append(endpoint_name(params, str(fit.endpoint.value)))
    parts = [
        text if len(values) == len(results.fits) else f"for {listed(values)}, {text}"
        for text, values in lacks.items()
    ]
    if (
        any(map(params.shows, ("etas", "etas_by_covariate")))
        and params.etas != ()
        and not results.effects.values
    ):
        parts.append(
            f"plots of random effects ({'no ETA column' if params.subject else 'no subject column'})"
        )
    return f"Left out for want of data: {'; '.join(parts)}." if parts else None


def _lacks(params: Diagnostics, fit: Fit) -> Iterator[str]:
    weighted, individual = fit.weighted, fit.individual
    if not weighted and any(
        map(params.shows, ("residuals", "residual_distribution", "residuals_by_subgroup"))
    ):
        yield f"plots of weighted residuals (no values of {params.weighted_residual or 'CWRES or NPDE'})"
    if not individual and any(map(params.shows, ("individual_residuals", "shrinkage"))):
        yield f"individual residuals and their shrinkage (no values of {params.individual_residual or 'IWRES'})"
    if not params.time and any(map(params.shows, ("residuals", "error_trends", "individual_residuals"))):
        yield "plots against time (no time column was given)"
    if weighted and params.shows("residuals") and not fit.column("time_after_dose"):
        yield "the plot against time after dose (no values of TAD)"
    for kind, exhibit, found in (
        ("population", "residuals", weighted),
        ("individual", "individual_residuals", individual),
    ):
        for column in (own.column for own in found if params.shows(exhibit) and not own.prediction):
            yield f"{column} against the {kind} prediction (none is among the predictions)"
