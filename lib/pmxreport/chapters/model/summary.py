"""The chapter's findings in sentences. They describe, and pass no verdict."""

from pmxreport.chapters.model.results import Fitted, ModelResults
from pmxreport.chapters.model.tables import doubts
from pmxreport.document.numbers import fixed
from pmxreport.exhibits.exhibit import Exhibit, findings
from pmxreport.stats.values import NotEstimable
from pmxreport.wording import capitalised, counted, number_text, sentences


def summary(results: ModelResults) -> Exhibit:
    """The precision of the estimates is for a study's first page only if it is unknown."""
    high = any(
        abs(row.number("correlation")) >= results.params.high_correlation for row in results.correlations
    )
    said = [
        (_fit(results.last), "record"),
        (sentences(_precision(results.last), None if high else _correlated(results)), "parameters"),
        (_correlated(results) if high else None, "correlations"),
        (_against_first(results), "development"),
    ]
    known = any(row.detail.parameter.se for row in results.last.estimates)
    return findings(said, further=["parameters"] if known else [])


def _fit(fitted: Fitted) -> str | None:
    run = fitted.run
    if not (run.observations and run.subjects):
        return doubts(run)
    records = f"{counted(run.observations, 'observation')} from {counted(run.subjects, 'subject')}"
    ended = ", and the estimation converged" if run.converged is True else ""
    return sentences(f"{capitalised(run.name)} has {records}{ended}.", doubts(run))


def _precision(fitted: Fitted) -> str | None:
    if not any(row.detail.parameter.se for row in fitted.estimates):
        failed = fitted.run.covariance.startswith("Failed")
        return (
            f"{'The covariance step failed, so the' if failed else 'The'} estimates have no standard errors."
        )
    # Relative to an estimate near 0, as of a covariance or of a covariate without effect, any error is large.
    rows = [row for row in fitted.estimates if row.detail.parameter.kind not in ("covariance", "correlation")]
    rows = [
        row for row in rows if not isinstance(row["rse"], NotEstimable) and row.detail.part != "covariate"
    ]
    if not rows:
        return None
    top = max(rows, key=lambda row: row.number("rse"))
    but = "The"
    if any(row.detail.parameter.se and row not in rows for row in fitted.estimates):
        but = "Leaving aside any covariate effects and covariances, the"
    return f"{but} largest relative standard error is {fixed(top.number('rse'), 1)}%, for {top.detail.title}."


def _correlated(results: ModelResults) -> str | None:
    if not results.correlations:
        return None
    top, least = results.correlations[0], results.params.high_correlation
    if abs(top.number("correlation")) < least:
        return f"No two estimates have a correlation of {number_text(least)} or more in size."
    one, other = (named.title for named in top.detail)
    more = len(results.correlations) - 1
    others = f", and so {counted(more, 'other pair is', 'other pairs are')}" if more else ""
    return f"The estimates of {one} and {other} are highly correlated ({fixed(top.number('correlation'), 3)}){others}."


def _against_first(results: ModelResults) -> str | None:
    first, last = results.runs[0], results.last
    if first is last:
        return None
    change, more = last.record["delta_ofv"], last.record["delta_parameters"]
    start = "The objective function value"
    if isinstance(change, NotEstimable):
        return f"{start} cannot be compared with that of {first.run.name}: {change.reason}."
    size = ""
    if not isinstance(more, NotEstimable):
        kind = f"{'more' if more > 0 else 'fewer'} parameter"
        size = f", with {counted(abs(more), kind)}" if more else ", with as many parameters"
    failed = f" The estimation of {first.run.name} did not converge." if first.run.converged is False else ""
    side = "lower" if change < 0 else "higher"
    return f"{start} is {fixed(abs(change), 2)} {side} than that of {first.run.name}{size}.{failed}"
