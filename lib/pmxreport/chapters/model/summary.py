"""The chapter's part of the first page: the facts of the run, in fixed sentences."""

import math
from collections.abc import Sequence

from pmxreport.chapters.model.effects import Effects
from pmxreport.chapters.model.results import Fitted, ModelResults
from pmxreport.chapters.model.tables import doubts, effect_label, with_its_interval
from pmxreport.document.numbers import fixed, significant
from pmxreport.exhibits.exhibit import Exhibit, findings
from pmxreport.stats.values import NotEstimable
from pmxreport.wording import capitalised, counted, listed, sentences, with_unit

MOST_ESTIMATES = 6


def summary(results: ModelResults, effects: Sequence[Effects]) -> list[Exhibit]:
    return findings(
        [
            (_fit(results.last), "record"),
            (sentences(_structural(results.last), _precision(results.last)), "parameters"),
            *((_strongest(results, each), "effects") for each in effects if each.ratios),
            (_correlated(results), "correlations"),
            (_against_parent(results.last), "development"),
        ]
    )


def _fit(fitted: Fitted) -> str:
    run = fitted.run
    counts = {"estimated parameter": run.estimated, "observation": run.observations, "subject": run.subjects}
    facts = listed(counted(n, noun) for noun, n in counts.items() if n)
    name = with_unit(capitalised(run.name), ", ".join(filter(None, [run.program, run.method])))
    return sentences(
        f"{name} has {facts}." if facts else None,
        "The estimation converged." if run.converged is True else None,
        doubts(run),
    )


def _structural(fitted: Fitted) -> str | None:
    rows = [row for row in fitted.estimates if row.detail.part == "structural" and row.has("estimate")]
    rows = [row for row in rows if not row.detail.parameter.fixed]
    if not 0 < len(rows) <= MOST_ESTIMATES:
        return None
    estimates = (f"{row.detail.title} = {significant(row.number('estimate'))}" for row in rows)
    return f"Estimates: {'; '.join(estimates)}."


def _strongest(results: ModelResults, effects: Effects) -> str:
    top = max(effects.ratios, key=lambda row: abs(math.log(row.number("ratio"))))
    moved = f"{results.params.name_of(top.keys['variable'])} {effect_label(results.params, top)}"
    return (
        f"Of the covariate values shown, {moved} moves {effects.name} most: "
        f"its ratio to the reference subject's is {with_its_interval(top, 'ratio')}."
    )


def _precision(fitted: Fitted) -> str | None:
    if not any(row.detail.parameter.se for row in fitted.estimates):
        start = "The covariance step failed, so the" if fitted.run.covariance.startswith("Failed") else "The"
        return f"{start} estimates have no standard errors."
    # Relative to an estimate near 0, as of a covariance or of a covariate without effect, any error is large.
    rows = [row for row in fitted.estimates if row.detail.parameter.kind not in ("covariance", "correlation")]
    if not (rows := [row for row in rows if row.has("rse") and row.detail.part != "covariate"]):
        return None
    top = max(rows, key=lambda row: row.number("rse"))
    return (
        "Leaving aside any covariate effects and covariances, the largest relative standard error is "
        f"{fixed(top.number('rse'), 1)}%, for {top.detail.title}."
    )


def _correlated(results: ModelResults) -> str | None:
    if not (high := results.correlations):
        return None
    one, other = (named.title for named in high[0].detail)
    others = f", and so {counted(len(high) - 1, 'other pair is', 'other pairs are')}" if len(high) > 1 else ""
    return f"The estimates of {one} and {other} are highly correlated ({fixed(high[0].number('correlation'), 3)}){others}."


def _against_parent(last: Fitted) -> str | None:
    if not (parent := last.parent):
        return None
    change, more = last.record["delta_ofv"], last.record["delta_parameters"]
    start = "The objective function value"
    if isinstance(change, NotEstimable):
        return f"{start} cannot be compared with that of {parent.name}: {change.reason}."
    size = ""
    if not isinstance(more, NotEstimable):
        kind = f"{'more' if more > 0 else 'fewer'} parameter"
        size = f", with {counted(abs(more), kind)}" if more else ", with as many parameters"
    failed = f" The estimation of {parent.name} did not converge." if parent.converged is False else ""
    side = "lower" if change < 0 else "higher"
    return f"{start} is {fixed(abs(change), 2)} {side} than that of {parent.name}{size}.{failed}"
