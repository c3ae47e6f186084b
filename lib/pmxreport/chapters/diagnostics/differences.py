"""The tables of differences in error: between subgroups, and between predictions."""

from collections.abc import Iterator, Sequence
from functools import partial

from pmxreport.chapters.diagnostics import cautions
from pmxreport.chapters.diagnostics.cautions import FitView
from pmxreport.chapters.diagnostics.headline import headline
from pmxreport.chapters.diagnostics.params import Diagnostics
from pmxreport.chapters.diagnostics.results import DiagnosticResults, Fit
from pmxreport.document.numbers import p_value
from pmxreport.exhibits import error_columns as metric
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.table import ByRow, Format, Show, group_table, limits
from pmxreport.exhibits.view import View, prediction_phrase
from pmxreport.faults import Refusal
from pmxreport.glossary import METRIC_LABELS, UNBIASED
from pmxreport.results.groups import AnyResult, levels_of
from pmxreport.stats.errors import CONTRASTS, TESTS
from pmxreport.stats.multiplicity import tested
from pmxreport.stats.values import number
from pmxreport.wording import counted, in_sentence, listed, with_unit


def compared_metrics(view: FitView, fit: Fit) -> list[str]:
    """A measure of bias and one of precision, of the view's metrics that have a difference."""
    asked = view.options.metrics or ()
    if len(headline(asked)) < len(asked) or not set(asked) <= CONTRASTS.keys():
        bias, precision = (
            [name for name in CONTRASTS if (name in UNBIASED) == kind] for kind in (True, False)
        )
        raise Refusal(
            f"metrics: a table of differences has one of {listed(bias, 'or')}, and one of {listed(precision, 'or')}. "
            "Choose one of each, or only one."
        )
    return headline([name for name in view.params.metrics if name in CONTRASTS] or fit.usual_metrics)


def _format(name: str, sizes: list[float], row: AnyResult) -> Format:
    return metric.formatter(name, sizes, max(number(side, "mae") for side in row.detail))


def _columns(view: FitView, names: list[str], sizes: list[float], adjusted: bool) -> list[Show]:
    columns = []
    for name in names:
        kind = METRIC_LABELS[name].unit
        unit = "% points" if kind == "percent" else metric.unit_of(name, view)
        spanner, format = with_unit(metric.header_of(name), unit), ByRow(partial(_format, name, sizes))
        columns.append(Show(CONTRASTS[name], "Ratio" if kind == "fold" else "Difference", format, spanner))
        if view.params.subject:
            columns.append(Show(limits(CONTRASTS[name]), "95% CI", format, spanner))
        if view.params.subject and name in UNBIASED:
            columns.append(Show(TESTS[name], "p", p_value, spanner))
            if adjusted:
                columns.append(Show(f"{TESTS[name]}_holm", "Holm p", p_value, spanner))
    return columns


def _subtraction(names: Sequence[str], first: str, second: str) -> Iterator[str]:
    units = {METRIC_LABELS[name].unit for name in names}
    if units != {"fold"}:
        yield f"A difference is {first} less {second}."
    if "fold" in units:
        yield f"A ratio is {first} over {second}."


def _holm(view: FitView, fit: Fit, predictions: list[str], bias: str) -> str | None:
    """The sentence on Holm's adjustment of the tests of a measure of bias, if there is more than one test."""
    if not (view.params.subject and bias in UNBIASED):
        return None
    sizes = {
        len(tested((row.statistics for row in fit.errors[name].contrasts), TESTS[bias]))
        for name in predictions
    }
    if max(sizes) <= 1:
        return None
    tests = counted(max(sizes), "test") if len(sizes) == 1 else "tests"
    if len(predictions) > 1:
        tests += " of each prediction"
    return f"Holm p allows for the {tests}; the intervals do not."


def _heading(view: FitView, several: bool, row: AnyResult) -> str:
    if several:
        return f"{view.name_of(row.prediction)}, by {in_sentence(row.heading)}, against {row.reference_label}"
    return f"{row.heading}, against {row.reference_label}"


def _methods(view: FitView, names: list[str]) -> list[str]:
    if not view.params.subject:
        return metric.methods_of(names)
    methods = [*metric.methods_of(names), *metric.interval_methods(names), "error-differences"]
    if "size-intervals" in methods:
        methods.append("size-differences")
    return methods


def contrasts(results: DiagnosticResults, chapter: View[Diagnostics]) -> Iterator[Exhibit]:
    """A fitted prediction hides such differences, so it is printed only if it is asked for or there is no other."""
    for view, fit in cautions.endpoints(results, chapter):
        params, shown, names = view.params, cautions.judged(view), compared_metrics(view, fit)
        found = {name: levels_of(fit.errors[name].contrasts, *view.groupings) for name in params.predictions}
        if not (rows := [row for name in shown for row in found[name]]):
            continue
        sizes = metric.sizes_of(row for name in shown for row in fit.errors[name].rows)
        holm, heading = _holm(view, fit, shown, names[0]), partial(_heading, view, len(shown) > 1)
        text = view.text(
            "contrasts",
            f"Differences between subgroups in the prediction error{view.of_quantity}",
            view.population,
            cautions.predictions_named(view, shown),
            view.sign,
            *_subtraction(names, "the group's metric", "its reference's"),
            holm,
            view.cut_points,
            notes=[
                metric.note(view, names, names),
                view.selection_effect(view.groupings),
                cautions.fitted(results, fit, shown),
            ],
            methods=_methods(view, names),
        )
        everything = [row for its in found.values() for row in its]
        yield group_table(
            text, rows, _columns(view, names, sizes, bool(holm)), heading=heading, results=everything
        )


def comparisons(results: DiagnosticResults, chapter: View[Diagnostics]) -> Iterator[Exhibit]:
    """A table for each prediction that others are set against. Several are printed pooled, unless `by` is given."""
    pairs = [pair for pair in results.params.compared_pairs if pair[0] in chapter.params.predictions]
    counts = [Show("n", "n")]
    if chapter.params.subject:
        counts.append(Show("subjects", "Subjects"))
    for view, fit in cautions.endpoints(results, chapter):
        for first in dict.fromkeys(first for _, first in pairs):
            others, names = [later for later, its in pairs if its == first], compared_metrics(view, fit)
            groupings = [fit.endpoint.pooled, *view.groupings]
            rows = [row for later in others for row in levels_of(fit.comparison(later, first), *groupings)]
            sizes = metric.sizes_of(row for name in (first, *others) for row in fit.errors[name].rows)
            laters, only = "each prediction", None
            if len(others) == 1:
                laters, only = prediction_phrase(results.params, others[0]), others[0]
            subtraction = _subtraction(names, f"the metric of {listed(others, 'or')}", f"that of {first}")
            caption = [view.population, view.sign, *subtraction, "n: records evaluated for both."]
            if view.params.subject and names[0] in UNBIASED:
                caption.append("p is paired, and not adjusted.")
            printed, selection = [row for row in rows if row.pooled], None
            if len(others) == 1 or view.options.by:
                printed, selection = rows, view.selection_effect(view.groupings)
                caption.append(view.cut_points)
            title = f"Prediction error{view.of_quantity}: {laters} against {prediction_phrase(results.params, first)}"
            notes = [
                metric.note(view, names, names),
                selection,
                cautions.fitted(results, fit, [first, *others]),
            ]
            text = view.text(
                "comparisons",
                title,
                *caption,
                of=f"against {first}",
                formerly_of=only,
                notes=notes,
                methods=_methods(view, names),
            )
            layout = cautions.layout(view, len(others) > 1, not all(row.pooled for row in printed))
            yield group_table(
                text, printed, counts + _columns(view, names, sizes, False), results=rows, **layout
            )
