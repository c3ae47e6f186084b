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
from pmxreport.exhibits.table import ByRow, Format, Show, group_table, with_interval
from pmxreport.exhibits.view import View, prediction_phrase
from pmxreport.faults import Refusal
from pmxreport.glossary import METRIC_LABELS, UNBIASED
from pmxreport.results.groups import AnyResult, levels_of
from pmxreport.stats.errors import CONTRASTS, TESTS
from pmxreport.stats.multiplicity import tested
from pmxreport.stats.values import number
from pmxreport.wording import counted, in_sentence, listed, sentences, with_unit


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
        spanner = with_unit(
            metric.header_of(name), "% points" if kind == "percent" else metric.unit_of(name, view)
        )
        header = "Ratio" if kind == "fold" else "Difference"
        shown = with_interval(CONTRASTS[name], header, ByRow(partial(_format, name, sizes)), spanner)
        if name in UNBIASED:
            tests = {TESTS[name]: "p"} | ({f"{TESTS[name]}_holm": "Holm p"} if adjusted else {})
            shown += [Show(test, header, p_value, spanner) for test, header in tests.items()]
        columns += shown if view.params.subject else shown[:1]
    return columns


def _subtraction(names: Sequence[str], first: str, second: str) -> str:
    folds = [METRIC_LABELS[name].unit == "fold" for name in names]
    return sentences(
        None if all(folds) else f"A difference is {first} less {second}.",
        f"A ratio is {first} over {second}." if any(folds) else None,
    )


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
        holm = None
        if params.subject and names[0] in UNBIASED:
            families = [
                len(tested((row.statistics for row in fit.errors[name].contrasts), TESTS[names[0]]))
                for name in shown
            ]
            tests = counted(families[0], "test") if len(set(families)) == 1 else "tests"
            each = " of each prediction" if len(shown) > 1 else ""
            holm = (
                f"Holm p allows for the {tests}{each}; the intervals do not." if max(families) > 1 else None
            )

        def heading(row: AnyResult, several: bool = len(shown) > 1, view: FitView = view) -> str:
            variable = (
                f"{view.name_of(row.prediction)}, by {in_sentence(row.heading)}" if several else row.heading
            )
            return f"{variable}, against {row.reference_label}"

        text = view.text(
            "contrasts",
            f"Differences between subgroups in the prediction error{view.of_quantity}",
            view.population,
            cautions.predictions_named(view, shown),
            view.sign,
            _subtraction(names, "the group's metric", "its reference's"),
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
    counts = [Show("n", "n"), Show("subjects", "Subjects")][: 2 if chapter.params.subject else 1]
    for view, fit in cautions.endpoints(results, chapter):
        for first in dict.fromkeys(first for _, first in pairs):
            others, names = [later for later, its in pairs if its == first], compared_metrics(view, fit)
            found = [
                levels_of(fit.comparison(later, first), fit.endpoint.pooled, *view.groupings)
                for later in others
            ]
            in_full = len(others) == 1 or bool(view.options.by)
            sizes = metric.sizes_of(row for name in (first, *others) for row in fit.errors[name].rows)
            laters = prediction_phrase(results.params, others[0]) if len(others) == 1 else "each prediction"
            reference = prediction_phrase(results.params, first)
            text = view.text(
                "comparisons",
                f"Prediction error{view.of_quantity}: {laters} against {reference}",
                view.population,
                view.sign,
                _subtraction(names, f"the metric of {listed(others, 'or')}", f"that of {first}"),
                "n: records evaluated for both.",
                "p is paired, and not adjusted." if view.params.subject and names[0] in UNBIASED else None,
                view.cut_points if in_full else None,
                of=others[0] if len(others) == 1 else f"against {first}",
                notes=[
                    metric.note(view, names, names),
                    view.selection_effect(view.groupings) if in_full else None,
                    cautions.fitted(results, fit, [first, *others]),
                ],
                methods=_methods(view, names),
            )
            layout = cautions.layout(view, len(others) > 1, in_full and bool(view.groupings))
            rows = [row for its in found for row in its]
            printed = [row for row in rows if in_full or row.pooled]
            yield group_table(
                text, printed, counts + _columns(view, names, sizes, False), results=rows, **layout
            )
