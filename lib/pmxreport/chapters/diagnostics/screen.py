"""The exhibits of the screen: a table of every variable, and the error against each that it names."""

from collections.abc import Iterator, Sequence

from pmxreport.chapters.diagnostics import cautions
from pmxreport.chapters.diagnostics.cautions import FitView
from pmxreport.chapters.diagnostics.findings import LEAST_FOLD, Screens, rule_of
from pmxreport.chapters.diagnostics.params import Diagnostics
from pmxreport.chapters.diagnostics.results import DiagnosticResults, Fit
from pmxreport.exhibits import error_columns as metric
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.findings import findings_table
from pmxreport.exhibits.table import Show, with_interval
from pmxreport.exhibits.view import View
from pmxreport.glossary import spelled
from pmxreport.results.findings import Finding
from pmxreport.wording import with_unit

PATTERN = "The screen is exploratory, and shows a pattern and no cause: correlated variables appear together."


def screen(results: DiagnosticResults, chapter: View[Diagnostics], screens: Screens) -> Iterator[Exhibit]:
    from pmxreport.chapters.diagnostics.by_subgroup import screen_figures

    for view, fit in cautions.endpoints(results, chapter):
        names = cautions.shown_predictions(view)
        found = {name: screens.get((fit.endpoint.value, name), []) for name in names}
        sections = [(view.name_of(name) if names[1:] else "", found[name]) for name in names]
        size = f"the median ratio of prediction to observation differs {LEAST_FOLD}-fold"
        if rule_of(view.params).estimate == "mean_error":
            size = f"the median error differs by {LEAST_FOLD - 1:.0%} of the observations' mean size"
        notes = [
            f"The adjustment is over the whole screen, and a comparison counts only if {size} too.",
            PATTERN,
            cautions.fitted(results, fit, names),
        ]
        yield from table(view, fit, "screen", "Screen of the prediction error", sections, notes)
        for name in names:
            if named := [finding for finding in found[name] if finding["differs"]]:
                yield from screen_figures(view, name, named, PATTERN)


def table(
    view: FitView,
    fit: Fit,
    stem: str,
    title: str,
    sections: Sequence[tuple[str, Sequence[Finding]]],
    notes: Sequence[str | None],
) -> Iterator[Exhibit]:
    """A table of findings on errors, be they of subgroups or of the screen."""
    rule = rule_of(view.params)
    name = rule.estimate
    format = metric.formatter(name, metric.sizes_of(fit.errors[cautions.shown_predictions(view)[0]].rows))
    header = with_unit(metric.header_of(name), metric.unit_of(name, view))
    columns = [Show("n", "Records"), *with_interval(name, header, format, "")]
    if view.params.subject:
        columns.insert(0, Show("subjects", "Subjects"))
    text = view.text(
        stem,
        title + view.of_quantity,
        cautions.predictions_named(view, cautions.shown_predictions(view)),
        view.sign,
        None if view.params.subject else view.intervals,
        notes=[spelled(metric.header_of(name), "CI"), *notes],
        methods=[*metric.methods_of([name]), "error-intervals", *(["screen"] if stem == "screen" else [])],
    )
    yield from findings_table(text, sections, rule, columns)
