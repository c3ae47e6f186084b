"""The chapter's part of the first page: the pooled errors in fixed sentences, and then the table of findings."""

from collections.abc import Iterator

import numpy as np

from pmxreport.chapters.diagnostics import cautions, screen
from pmxreport.chapters.diagnostics.cautions import FitView
from pmxreport.chapters.diagnostics.findings import ErrorFindings, Screens, rule_of
from pmxreport.chapters.diagnostics.headline import headline
from pmxreport.chapters.diagnostics.params import Diagnostics
from pmxreport.chapters.diagnostics.results import DiagnosticResults, Fit
from pmxreport.chapters.diagnostics.tables import compared_metrics
from pmxreport.document.layout import slug
from pmxreport.exhibits.error_columns import formatter, in_prose, sizes_of, unit_of
from pmxreport.exhibits.exhibit import Exhibit, findings
from pmxreport.exhibits.findings import differing, quoted
from pmxreport.exhibits.view import View, prediction_phrase
from pmxreport.glossary import METRIC_LABELS
from pmxreport.results.findings import Finding
from pmxreport.results.groups import AnyResult
from pmxreport.stats.errors import CONTRASTS
from pmxreport.wording import counted, listed, sentences

MOST_SCREENED = 4
"""Rows of the screen on the first page."""


def summary(
    results: DiagnosticResults, chapter: View[Diagnostics], screens: Screens, prespecified: str
) -> list[Exhibit]:
    said: list[tuple[str | None, str]] = []
    tables: list[Exhibit] = []
    for view, fit in cautions.endpoints(results, chapter):
        names, endpoint, sections = cautions.shown_predictions(view), fit.endpoint.value, []
        for name in names:
            errors, screened = fit.errors[name], screens.get((endpoint, name), [])
            found = ErrorFindings(view.params, errors).of_subgroups()
            said += [
                (_pooled(view, fit, errors.pooled), slug("errors", endpoint)),
                (differing("Its error", found), slug("findings", endpoint)),
                (_screened(screened), slug("screen", endpoint)),
            ]
            whose = f", {view.name_of(name)}" if names[1:] else ""
            told = [finding.grouping.column for finding in found if finding.grouping and finding["differs"]]
            named = [row for row in screened if row["differs"] and row.keys["variable"] not in told]
            sections += [(f"Subgroups{whose}", found), (f"Exploratory screen{whose}", named[:MOST_SCREENED])]
        said += [(text, slug("comparisons", endpoint)) for text in _comparisons(view, fit, names)]
        said += [(_unpredicted(view, fit, names[0]), ""), (_left_out(view, fit, names), "ledger")]
        notes = [prespecified if view.groupings else None, cautions.fitted(results, fit, names)]
        tables += screen.table(view, fit, "findings", "Findings on the prediction error", sections, notes)
    said += [(cautions.selected(results), ""), (cautions.high_shrinkage(results), "shrinkage")]
    return findings(said, tables)


def _pooled(view: FitView, fit: Fit, row: AnyResult) -> str:
    params, rule = view.params, rule_of(view.params)
    records = counted(row.number("n"), "forecast sample" if params.forecast else "observation")
    subjects = f" from {counted(row.number('subjects'), 'subject')}" if params.subject else ""
    where = f" with {params.where}" if params.where else ""
    metrics = dict.fromkeys([rule.estimate, *headline(params.metrics)])
    values = listed(
        f"the {METRIC_LABELS[name].meaning} is {_quoted(view, fit, row, name, name)}" for name in metrics
    )
    over = (
        "A fold error above 1"
        if rule.estimate == "afe"
        else {1: "A positive error", -1: "A negative error"}[params.sign]
    )
    return sentences(
        f"For {prediction_phrase(params, row.prediction)}{view.suffix}, over {records}{subjects}{where}, {values}.",
        f"{over} is over-prediction.",
        "It was fitted to these observations." if row.prediction in params.fitted_predictions else None,
        *row.flags,
        rule.against_limits(row),
    )


def _screened(found: list[Finding]) -> str | None:
    if not found:
        return None
    screen = f"exploratory screen of {counted(len(found), 'variable')}"
    return (
        differing(f"In an {screen}, its error", found)
        or f"An {screen} finds none by which its error differs, which is inconclusive."
    )


def _quoted(view: FitView, fit: Fit, row: AnyResult, statistic: str, metric: str) -> str:
    """A metric, or a difference in it, as the tables round it."""
    unit = unit_of(metric, view)
    if unit == "%" and statistic != metric:
        unit = "percentage points"
    format = formatter(metric, sizes_of(fit.errors[row.prediction].rows))
    return quoted(row, statistic, format, lambda number: in_prose(number, unit))


def _comparisons(view: FitView, fit: Fit, names: list[str]) -> Iterator[str]:
    """Two predictions are set against each other here, and more only in their table."""
    pairs = [pair for pair in view.params.compared_pairs if set(pair) <= set(names)]
    if len(pairs) == 1:
        row, metric = fit.comparison(*pairs[0])[0], compared_metrics(view, fit)[-1]
        later, first = (prediction_phrase(view.params, name) for name in pairs[0])
        label = METRIC_LABELS[metric]
        yield (
            f"On the {counted(row.number('n'), 'record')}{view.suffix} that both predict, the {label.meaning} of "
            f"{later} {'over' if label.unit == 'fold' else 'less'} that of {first} is "
            f"{_quoted(view, fit, row, CONTRASTS[metric], metric)}."
        )


def _unpredicted(view: FitView, fit: Fit, name: str) -> str | None:
    """Subjects with several observations above 0 and no prediction above it, which is a fault of the data as a rule."""
    errors, subjects = fit.errors[name], fit.endpoint.subjects
    if subjects is None or view.params.logarithms:
        return None
    observed, predicted = (
        np.bincount(subjects[errors.evaluated], flags)
        for flags in (errors.observed > 0, errors.predicted != 0)
    )
    if not (n := int(np.count_nonzero((observed > 1) & (predicted == 0)))):
        return None
    return (
        f"For {counted(n, 'subject')} with observations{view.suffix} above 0, {name} is 0 throughout, as happens "
        "where the data set lacks a dose."
    )


def _left_out(view: FitView, fit: Fit, names: list[str]) -> str | None:
    endpoint = fit.endpoint
    evaluated = endpoint.evaluated(view.params.observation, *names)
    reasons = {
        "below the quantification limit": int(endpoint.blq.sum()) + endpoint.ignored_blq,
        "above the upper limit": int(endpoint.alq.sum()),
        "without a value or a prediction": int((~evaluated & ~endpoint.censored).sum()),
    }
    parts = listed(f"{n:,} {reason}" for reason, n in reasons.items() if n)
    total = counted(endpoint.rows.size + endpoint.ignored_blq, "observation")
    return f"Of {total}{view.suffix}, the analysis leaves out {parts}." if parts else None
