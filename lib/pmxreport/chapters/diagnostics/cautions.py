"""The sentences that say what an exhibit's numbers cannot show, and which exhibits the data do not allow."""

from collections.abc import Iterable, Iterator

from pmxreport.chapters.diagnostics.params import Diagnostics
from pmxreport.chapters.diagnostics.results import DiagnosticResults, Fit
from pmxreport.data.estimates import depends_on_observation
from pmxreport.data.where import columns_in
from pmxreport.document.numbers import fixed
from pmxreport.exhibits.measurements import EndpointView
from pmxreport.exhibits.view import View
from pmxreport.results.groups import AnyResult
from pmxreport.stats.shrinkage import HIGH
from pmxreport.wording import listed, sentences

FitView = EndpointView[Diagnostics]


def endpoints(results: DiagnosticResults, view: View[Diagnostics]) -> list[tuple[FitView, Fit]]:
    return [(EndpointView.of(view, fit.endpoint), fit) for fit in results.fits]


def shrinkage_label(params: Diagnostics, row: AnyResult) -> str:
    endpoint = row.keys.get("endpoint")
    return row.prediction if endpoint is None else f"{row.prediction} for {params.endpoint} {endpoint}"


def high_shrinkage(results: DiagnosticResults, fit: Fit | None = None) -> str | None:
    """A warning if the shrinkage of a random effect is high, or that of this endpoint's residuals, or of any."""
    rows = [
        *(results.effects.rows if isinstance(results.params.etas, dict) else ()),
        *results.residual_shrinkage(fit),
    ]
    high = [row for row in rows if row.number("shrinkage") > HIGH]
    named = listed(
        (f"{shrinkage_label(results.params, row)} ({fixed(row.number('shrinkage'), 1)}%)" for row in high),
        most=6,
    )
    warning = "so individual estimates can flatter the model, and hide or suggest trends"
    return f"Shrinkage is above {HIGH}% for {named}, {warning}." if high else None


def fitted(results: DiagnosticResults, fit: Fit, predictions: Iterable[str]) -> str | None:
    """The note of an exhibit that shows a prediction which was fitted to the observations."""
    if not (names := [name for name in predictions if name in results.params.fitted_predictions]):
        return None
    caution = f"Taken as fitted to these observations, {listed(names)} shows fit, not predictive performance."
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
    for fit in results.fits:
        for text in _lacks(params, fit):
            lacks.setdefault(text, []).append(str(fit.endpoint.value))
    parts = [
        text if len(values) == len(results.fits) else f"for {params.endpoint} {listed(values)}, {text}"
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
    if weighted and params.shows("residuals"):
        if not fit.column("time_after_dose"):
            yield "the plot against time after dose (no values of TAD)"
        if not params.population_prediction:
            yield f"{weighted.column} against the population prediction (none is among the predictions)"
    if individual and params.shows("individual_residuals") and not params.fitted_predictions:
        yield f"{individual.column} against the individual prediction (none is among the predictions)"
