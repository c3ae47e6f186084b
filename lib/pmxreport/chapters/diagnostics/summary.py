"""The findings on the first page, in fixed sentences and a table; and the screen's table of every variable."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from pmxreport.chapters.diagnostics.findings import LEAST_FOLD, ErrorFindings, Screens, rule_of
from pmxreport.chapters.diagnostics.tables import compared_metrics
from pmxreport.chapters.diagnostics.view import FitView, high_shrinkage, selected
from pmxreport.document.layout import slug
from pmxreport.exhibits.error_columns import formatter, header_of, headline, methods_of, unit_of
from pmxreport.exhibits.exhibit import Exhibit, findings
from pmxreport.exhibits.findings import differing, findings_table, quoted
from pmxreport.exhibits.table import Show, with_interval
from pmxreport.exhibits.view import prediction_phrase, with_filter
from pmxreport.glossary import METRIC_LABELS, spelled
from pmxreport.results.findings import Finding
from pmxreport.results.groups import AnyResult
from pmxreport.stats.errors import CONTRASTS
from pmxreport.wording import counted, listed, sentences, with_unit

MOST_SCREENED = 4
"""Rows of the screen on the first page."""
PATTERN = "The screen is exploratory, and shows a pattern and no cause: correlated variables appear together."
Sections = Sequence[tuple[str, Sequence[Finding]]]


def summary(views: Iterable[FitView], screens: Screens, prespecified: str) -> list[Exhibit]:
    said: list[tuple[str | None, str]] = []
    tables: list[Exhibit] = []
    for view in views:
        endpoint, sections = view.endpoint.value, []
        for name in view.predictions:
            errors, screened = view.fit.errors[name], screens.get((endpoint, name), [])
            found = ErrorFindings(view.params, errors).of_subgroups()
            said += [
                (_pooled(view, errors.pooled), slug("errors", endpoint)),
                (differing("Its error", found), slug("findings", endpoint)),
                (_screened(screened, found), slug("screen", endpoint)),
            ]
            whose = f", {view.name_of(name)}" if len(view.predictions) > 1 else ""
            told = [finding.grouping.column for finding in found if finding.grouping and finding["differs"]]
            named = [row for row in screened if row["differs"] and row.keys["variable"] not in told]
            some = f": the clearest {MOST_SCREENED} of {len(named)}" if named[MOST_SCREENED:] else ""
            sections.append((f"Subgroups{whose}", found))
            sections.append((f"Exploratory screen{whose}{some}", named[:MOST_SCREENED]))
        said.append((_comparison(view), slug("comparisons", endpoint)))
        said += [(_unpredicted(view), ""), (_left_out(view), "ledger")]
        notes = [prespecified] if view.groupings else []
        tables += _table(view, "findings", "Findings on the prediction error", sections, notes)
    said += [(selected(view.results), ""), (high_shrinkage(view.results), "shrinkage")]
    return findings(said, tables)


def screen(view: FitView, screens: Screens) -> Iterator[Exhibit]:
    """A table of every variable, and the error against each that it names."""
    from pmxreport.chapters.diagnostics.figures import screen_figures

    found = {name: screens.get((view.endpoint.value, name), []) for name in view.predictions}
    sections = [(view.name_of(name) if len(found) > 1 else "", found[name]) for name in found]
    size = f"the median ratio of prediction to observation differs {LEAST_FOLD}-fold"
    if rule_of(view.params).estimate == "mean_error":
        size = f"the median error differs by {LEAST_FOLD - 1:.0%} of the observations' mean size"
    notes = [f"The adjustment is over the whole screen, and a comparison counts only if {size} too.", PATTERN]
    yield from _table(view, "screen", "Screen of the prediction error", sections, notes)
    for name in found:
        if named := [finding for finding in found[name] if finding["differs"]]:
            yield from screen_figures(view, name, named, PATTERN)


def _table(view: FitView, stem: str, title: str, sections: Sections, notes: list[str]) -> Iterator[Exhibit]:
    rule = rule_of(view.params)
    name, format = rule.estimate, formatter(rule.estimate, view.sizes(view.predictions[0]))
    header = with_unit(header_of(name), unit_of(name, view))
    columns = [Show("n", "Records"), *with_interval(name, header, format, "")]
    if view.params.subject:
        columns.insert(0, Show("subjects", "Subjects"))
    text = view.text(
        stem,
        title + view.of_quantity,
        view.predicted(view.predictions),
        view.sign,
        None if view.params.subject else view.intervals,
        notes=[spelled(header_of(name), "CI"), *notes, view.fitted(view.predictions)],
        methods=[*methods_of([name]), "error-intervals", *(["screen"] if stem == "screen" else [])],
    )
    return findings_table(text, sections, rule, columns)


def _pooled(view: FitView, row: AnyResult) -> str:
    params, rule = view.params, rule_of(view.params)
    records = counted(row.number("n"), "forecast sample" if params.forecast else "observation")
    if params.subject:
        records += f" from {counted(row.number('subjects'), 'subject')}"
    metrics = dict.fromkeys([rule.estimate, *headline(params.metrics)])
    values = listed(
        f"the {METRIC_LABELS[name].meaning} is {_quoted(view, row, name, name)}" for name in metrics
    )
    over = "A positive error" if params.sign > 0 else "A negative error"
    if rule.estimate == "afe":
        over = "A fold error above 1"
    return sentences(
        f"For {prediction_phrase(params, row.prediction)}{view.suffix}, over {with_filter(records, params)}, {values}.",
        f"{over} is over-prediction.",
        "It was fitted to these observations." if row.prediction in params.fitted_predictions else None,
        *row.flags,
        rule.against_limits(row),
    )


def _screened(found: list[Finding], of_subgroups: list[Finding]) -> str | None:
    if not found:
        return None
    screen = f"exploratory screen of {counted(len(found), 'variable')}"
    if named := differing(f"In an {screen}, its error", found):
        return named
    result = " finds none by which its error differs"
    if any(finding["differs"] for finding in of_subgroups):
        result = ", whose test is stricter, adds none to that"
    return f"An {screen}{result}. It can miss a small misfit, or one in few subjects."


def _quoted(view: FitView, row: AnyResult, statistic: str, metric: str) -> str:
    """A metric, or a difference in it, as the tables round it."""
    unit = f" {unit_of(metric, view) or ''}".rstrip()
    if unit == " %":
        unit = "%" if statistic == metric else " percentage points"
    return quoted(row, statistic, formatter(metric, view.sizes(row.prediction)), lambda number: number + unit)


def _comparison(view: FitView) -> str | None:
    """Two predictions are set against each other here, and more only in their table."""
    pairs = [pair for pair in view.params.compared_pairs if set(pair) <= set(view.predictions)]
    if len(pairs) != 1:
        return None
    row, metric = view.fit.comparison(*pairs[0])[0], compared_metrics(view)[-1]
    later, first = (prediction_phrase(view.params, name) for name in pairs[0])
    label = METRIC_LABELS[metric]
    return (
        f"On the {counted(row.number('n'), 'record')}{view.suffix} that both predict, the {label.meaning} of "
        f"{later} {'over' if label.unit == 'fold' else 'less'} that of {first} is "
        f"{_quoted(view, row, CONTRASTS[metric], metric)}."
    )


def _unpredicted(view: FitView) -> str | None:
    """Subjects with several observations above 0 and no prediction above it, which is a fault of the data as a rule."""
    errors, subjects = view.fit.errors[view.predictions[0]], view.endpoint.subjects
    if subjects is None or view.params.logarithms:
        return None
    observed = np.bincount(subjects[errors.evaluated], errors.observed > 0)
    predicted = np.bincount(subjects[errors.evaluated], errors.predicted != 0)
    if not (n := int(np.count_nonzero((observed > 1) & (predicted == 0)))):
        return None
    return (
        f"For {counted(n, 'subject')} with observations{view.suffix} above 0, {errors.prediction} is 0 throughout, "
        "as happens where the data set lacks a dose."
    )


def _left_out(view: FitView) -> str | None:
    endpoint = view.endpoint
    lacking = ~endpoint.evaluated(view.params.observation, *view.predictions) & ~endpoint.censored
    reasons = view.beyond | {"without a value or a prediction": int(lacking.sum())}
    parts = listed(f"{n:,} {reason}" for reason, n in reasons.items() if n)
    total = counted(endpoint.rows.size + endpoint.ignored_blq, "observation")
    return f"Of {total}{view.suffix}, the analysis leaves out {parts}." if parts else None
