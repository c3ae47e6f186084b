"""The chapter's tables: the ledger, errors, candidate models, shrinkage, and differences in error."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from pmxreport.chapters.diagnostics import cautions
from pmxreport.chapters.diagnostics.cautions import FitView
from pmxreport.chapters.diagnostics.headline import headline
from pmxreport.chapters.diagnostics.params import Diagnostics
from pmxreport.chapters.diagnostics.results import DiagnosticResults, Fit
from pmxreport.data.measurements import Measurements
from pmxreport.document.blocks import Column
from pmxreport.document.numbers import fixed, p_value
from pmxreport.exhibits import error_columns as metric
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.table import (
    ByRow,
    Format,
    Show,
    Step,
    TableBuilder,
    group_table,
    ledger,
    limits,
    opening_steps,
    with_interval,
)
from pmxreport.exhibits.view import View, endpoint_name, pages, prediction_phrase
from pmxreport.faults import Refusal
from pmxreport.glossary import METRIC_LABELS, UNBIASED, spelled
from pmxreport.params.acceptable import Acceptable
from pmxreport.results.errors import Errors, Metric, with_own
from pmxreport.results.groups import AnyResult, levels_of
from pmxreport.stats.errors import CONTRASTS, TESTS
from pmxreport.stats.multiplicity import tested
from pmxreport.stats.self_checks import require
from pmxreport.stats.values import number
from pmxreport.wording import capitalised, counted, in_sentence, listed, sentences, with_unit

METRICS_ACROSS, INTERVALS_ACROSS = 5, 3  # as many as fit a portrait page
OTHER_TEST = "The findings rest on another test, of each level against all the others."
_SPANNERS = {"observation": "Error", "percent": "Relative error", "fold": "Fold error"}


def record_ledger(results: DiagnosticResults, view: View[Diagnostics]) -> Exhibit:
    data = results.data
    steps = [
        *opening_steps(results.params, data),
        *(step for fit in results.fits for step in _steps(fit, data)),
    ]
    caption = "A record is left out at the first step that applies."
    notes = [*data.remarks, cautions.selected(results)]
    return ledger(view.text("ledger", "Records read, left out and evaluated", caption, notes=notes), steps)


def _steps(fit: Fit, data: Measurements) -> Iterator[Step | str]:
    """Those of one endpoint. Each prediction has all its counts in the results, but what they share is printed once."""
    params, endpoint = fit.params, fit.endpoint
    if endpoint.value is not None:
        yield f"{capitalised(endpoint_name(params, endpoint.value))} ({params.endpoint} {endpoint.value})"
    below = None
    if data.blq_rule or endpoint.ignored_blq:
        below = f"Left out: below the quantification limit ({data.blq_rule or 'among the records read'})"
    beyond = [Step(below, {"blq": int(endpoint.blq.sum())})]
    if data.alq_rule:
        beyond.append(
            Step(f"Left out: above the upper limit ({data.alq_rule})", {"alq": int(endpoint.alq.sum())})
        )
    alike: dict[bytes, list[Errors]] = {}
    for errors in fit.errors.values():
        alike.setdefault(errors.evaluated.tobytes(), []).append(errors)
    for i, same in enumerate(alike.values()):
        names, n = [errors.prediction for errors in same], same[0].n
        unusable = int((~endpoint.censored & ~same[0].evaluated).sum())
        left_out = unusable + sum(sum(step.counts.values()) for step in beyond)
        require(left_out + n == endpoint.rows.size, f"the ledger of {names[0]} does not add up")
        lacking = f"Left out: {listed([params.observation, *names], 'or')} missing or not finite"
        steps = [
            *(replace(step, label=None if i else step.label) for step in beyond),
            Step(lacking if unusable else None, {"unusable": unusable}),
            Step(f"Evaluated for {listed(names)}", {"evaluated": n}, total=True),
        ]
        if endpoint.ignored_blq:
            label = "Also below the limit: in the joined data set, but ignored by the run"
            steps.append(Step(label if i == len(alike) - 1 else None, {"blq_ignored": endpoint.ignored_blq}))
        for name in names:
            keys = {"endpoint": endpoint.value, "prediction": name}
            yield from (
                replace(step, label=step.label if name == names[0] else None, keys=keys) for step in steps
            )


def _error_columns(
    view: FitView, rows: list[AnyResult], names: Sequence[str], sizes: list[float], own: Sequence[Metric] = ()
) -> tuple[list[Show], str, list[str]]:
    """Columns of counts and metrics; a note that defines them; their methods.

    As many metrics have an interval as fit the page: three alone, or else the bias and the precision.
    """
    columns, notes = [Show("n", "n")], ["n, evaluated records."]
    for name in metric.other_denominators(names, rows):
        header, kind = metric.DENOMINATORS[name]
        columns.append(Show(name, header))
        notes.append(f"{header}, the denominator of the {kind} errors.")
    if any(row["n"] != row["assigned"] for row in rows):
        columns.append(Show("left_out", "Left out"))
        notes.append("Left out: the group's other records.")
    bounded, methods = list[str](), metric.methods_of(names)
    if view.params.subject:
        columns.append(Show("subjects", "Subjects"))
        bounded = list(names) if len(names) <= INTERVALS_ACROSS else headline(names)
        methods += metric.interval_methods(bounded)
    for name in names:
        spanner = with_unit(_SPANNERS[METRIC_LABELS[name].unit], metric.unit_of(name, view))
        pair = with_interval(name, metric.header_of(name), metric.by_size(name, sizes), spanner)
        columns += pair if name in bounded else pair[:1]
    for added in own:
        values = [abs(row.number(added.name)) for row in sorted(rows, key=lambda row: not row.pooled)]
        header = with_unit(added.name, added.unit)
        columns.append(Show(added.name, header, metric.by_size(added.name, values, added.name)))
        notes.append(f"{added.name}, {added.definition.rstrip('.')}.")
    return columns, sentences(*notes, metric.note(view, names, bounded)), methods


def _of_groups(
    results: DiagnosticResults,
    view: FitView,
    fit: Fit,
    stem: str,
    title: str,
    own: Sequence[Metric],
    most: int,
) -> Iterator[Exhibit]:
    """A table of all predictions and subgroups, or several of even width where the metrics are many."""
    params, groupings = view.params, view.groupings
    found = [with_own(fit.errors[name], own) for name in params.predictions]
    rows = [row for each in found for row in levels_of(each, fit.endpoint.pooled, *groupings)]
    only = groupings[0].name if len(groupings) == 1 else None
    parts = pages(params.metrics, math.ceil(len(params.metrics) / math.ceil(len(params.metrics) / most)))
    for metrics in parts:
        added = own if metrics is parts[-1] else ()
        columns, note, methods = _error_columns(view, rows, metrics, metric.sizes_of(rows), added)
        text = view.text(
            stem,
            title,
            view.population,
            cautions.predictions_named(view, list(params.predictions)),
            view.sign,
            *(grouping.definition for grouping in groupings),
            view.selection_effect(groupings),
            of=only if view.options.by else None,
            formerly_of=only,
            notes=[note, cautions.fitted(results, fit, params.predictions)],
            methods=methods,
        )
        yield group_table(text, rows, columns, **cautions.layout(view, len(found) > 1, bool(groupings)))


def errors(
    results: DiagnosticResults, chapter: View[Diagnostics], own: Sequence[Metric]
) -> Iterator[Exhibit]:
    for view, fit in cautions.endpoints(results, chapter):
        by = [in_sentence(grouping.heading) for grouping in view.groupings]
        title = f"Prediction error{view.of_quantity}"
        if len(by) == 1:
            title += f", by {by[0]}"
        elif by:
            title += ", by subgroup"
        yield from _of_groups(results, view, fit, "errors", title, own, METRICS_ACROSS)


def error_intervals(results: DiagnosticResults, chapter: View[Diagnostics]) -> Iterator[Exhibit]:
    if not chapter.params.subject:
        return
    for view, fit in cautions.endpoints(results, chapter):
        title = f"Prediction error{view.of_quantity}, with intervals"
        yield from _of_groups(results, view, fit, "error-intervals", title, (), INTERVALS_ACROSS)


def models(results: DiagnosticResults, chapter: View[Diagnostics]) -> Iterator[Exhibit]:
    """A row for each prediction, above the user's limits. It is left out where `errors` is that table already."""
    for view, fit in cautions.endpoints(results, chapter):
        params, shown = view.params, cautions.shown_predictions(view)
        if not (
            params.limits
            or view.options.given()
            or params.entries_of("models")
            or (len(shown) > 2 and view.groupings)
        ):
            continue
        rows = [fit.errors[name].pooled for name in shown]
        sizes = metric.sizes_of(row for name in shown for row in fit.errors[name].rows)
        for names in pages(
            view.options.metrics or list(params.limits) or headline(params.metrics), INTERVALS_ACROSS
        ):
            columns, note, methods = _error_columns(view, rows, names, sizes)
            given = {name: params.limits[name] for name in names if name in params.limits}
            text = view.text(
                "models",
                f"Prediction error{view.of_quantity}, by model",
                view.population,
                cautions.predictions_named(view, shown),
                view.sign,
                notes=[note, cautions.fitted(results, fit, shown)],
                methods=methods,
            )
            headers = [Column(column.header, spanner=column.spanner) for column in columns]
            table = TableBuilder([Column("Prediction", numeric=False), *headers])
            for row in rows:
                cells = [table.show(column, row) for column in columns]
                table.row(view.name_of(row.prediction), cells, [*row.flags, *_beyond(row, given)])
            if given:
                ends = [str(given.get(column.names[0], "")) for column in columns]
                table.row("Acceptable", ends, kind="total")
            yield table.finish(text, rows)


def _beyond(row: AnyResult, given: dict[str, Acceptable]) -> Iterator[str]:
    for name, acceptable in given.items():
        value, ends = row.number(name), [row.number(end) for end in limits(name)]
        if not (math.isnan(value) or acceptable.holds(value)):
            yield f"{metric.header_of(name)} is beyond its limit."
        elif not (math.isnan(ends[0]) or acceptable.holds(*ends)):
            yield f"The interval of {metric.header_of(name)} reaches beyond its limit."


def shrinkage(results: DiagnosticResults, view: View[Diagnostics]) -> Iterator[Exhibit]:
    params, effects, residuals = results.params, results.effects.rows, results.residual_shrinkage()
    if not (rows := effects + residuals):
        return
    spread = metric.by_size("sd", [row.number("sd") for row in rows], "sd")
    headers = {"mean": "Mean", "sd": "SD", "model_sd": "SD in the model"}
    columns = [Show("n", "Values"), *(Show(name, header, spread) for name, header in headers.items())]
    columns.append(Show("shrinkage", "Shrinkage (%)", partial(fixed, decimals=1)))
    caption = []
    if computed := listed(dict.fromkeys(row.prediction for row in rows if not row.detail), most=8):
        caption.append(f"Shrinkage of {computed} is 100 × (1 − SD / SD in the model).")
    if stated := listed((row.prediction for row in rows if row.detail), most=8):
        caption.append(f"Shrinkage of {stated} is the run's own, not computed from these SDs.")
    if params.where:
        caption.append(f"The records are those with {params.where}.")
    caption.append("Values: subjects for a random effect, records for a residual.")
    if computed and params.run:
        caption.append(f"For {computed}, a run's own shrinkage may differ, as it is over all that it fitted.")
    text = view.text(
        "shrinkage",
        "Shrinkage",
        *caption,
        notes=[
            spelled("SD", *{row.prediction for row in residuals} & {"IWRES"}),
            cautions.high_shrinkage(results),
        ],
        methods=["goodness-of-fit"],
    )
    label = partial(cautions.shrinkage_label, params)
    yield group_table(text, rows, columns, first="Estimate", heading=lambda row: None, label=label)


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
    return metric.formatter(name, sizes, max(number(group, "mae") for group in row.detail))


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
        params, shown, names = view.params, cautions.shown_predictions(view), compared_metrics(view, fit)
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
                OTHER_TEST if params.subject else None,
                view.selection_effect(view.groupings),
                cautions.fitted(results, fit, shown),
            ],
            methods=_methods(view, names),
        )
        everything = [row for each in found.values() for row in each]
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
            others, names = [later for later, other in pairs if other == first], compared_metrics(view, fit)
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
