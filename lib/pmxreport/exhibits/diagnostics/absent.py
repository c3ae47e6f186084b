"""Which of the wanted exhibits the data do not allow, and what each lacks."""

from collections.abc import Iterator

from pmxreport.data.measurements import Endpoint
from pmxreport.exhibits.diagnostics.etas import Etas
from pmxreport.exhibits.diagnostics.fit import Fit
from pmxreport.faults import listed


def left_out(fit: Fit, etas: Etas) -> str:
    """A sentence, or nothing if all is there."""
    params, endpoints = fit.params, fit.data.endpoints
    lacks: dict[str, list[Endpoint]] = {}
    for endpoint in endpoints:
        for text in _lacks(fit, endpoint):
            lacks.setdefault(text, []).append(endpoint)
    parts = [
        text
        if len(which) == len(endpoints)
        else f"for {params.endpoint} {listed(str(each.value) for each in which)}, {text}"
        for text, which in lacks.items()
    ]
    if any(map(params.shows, ("etas", "etas_by_covariate"))) and params.etas != () and not etas.values:
        parts.append(
            f"plots of random effects ({'no ETA column' if params.subject else 'no subject column'})"
        )
    return f"Left out for want of data: {'; '.join(parts)}." * bool(parts)


def _lacks(fit: Fit, endpoint: Endpoint) -> Iterator[str]:
    params = fit.params
    weighted, individual = fit.weighted(endpoint), fit.individual(endpoint)
    if not weighted and any(
        map(params.shows, ("residuals", "residual_distribution", "residuals_by_subgroup"))
    ):
        yield f"plots of weighted residuals (no values of {params.weighted_residual or 'CWRES or NPDE'})"
    if not individual and any(map(params.shows, ("individual_residuals", "shrinkage"))):
        yield f"individual residuals and their shrinkage (no values of {params.individual_residual or 'IWRES'})"
    if not params.time and any(map(params.shows, ("residuals", "error_trends", "individual_residuals"))):
        yield "plots against time (no time column was given)"
    if weighted and params.shows("residuals"):
        if not fit.column("time_after_dose", endpoint):
            yield "the plot against time after dose (no values of TAD)"
        if not fit.population:
            yield f"{weighted.column} against the population prediction (none is among the predictions)"
    if individual and params.shows("individual_residuals") and not fit.fitted:
        yield f"{individual.column} against the individual prediction (none is among the predictions)"
