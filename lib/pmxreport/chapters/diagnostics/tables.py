"""The chapter's tables: the ledger, errors, candidate models, shrinkage, and differences in error."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from pmxreport.chapters.diagnostics.params import Diagnostics
from pmxreport.chapters.diagnostics.results import DiagnosticResults, Fit
from pmxreport.chapters.diagnostics.view import FitView, everyone, high_shrinkage, selected, shrinkage_label
from pmxreport.data.measurements import Measurements
from pmxreport.document.blocks import Column
from pmxreport.document.numbers import fixed, p_value, significant
from pmxreport.exhibits import error_columns as metric
from pmxreport.exhibits.error_columns import headline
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
from pmxreport.exhibits.view import View, endpoint_name, pages, prediction_phrase, with_filter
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
_GEOMETRIC_CV = "CV, coefficient of variation: 100 × √(exp(variance of the logarithms) − 1)."
_SPANNERS = {"observation": "Error", "percent": "Relative error", "fold": "Fold error"}


def record_ledger(results: DiagnosticResults, view: View[Diagnostics]) -> Exhibit:
    data = results.data
    steps: list[Step | str] = [*opening_steps(results.params, data)]
    steps += [step for fit in results.fits for step in _steps(fit, data)]
    caption = "A record is left out at the first step that applies."
    notes = [*data.remarks, selected(results)]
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
        above = f"Left out: above the upper limit ({data.alq_rule})"
        beyond.append(Step(above, {"alq": int(endpoint.alq.sum())}))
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
            *(replace(step, shown=i == 0) for step in beyond),
            Step(lacking, {"unusable": unusable}, shown=unusable > 0),
            Step(f"Evaluated for {listed(names)}", {"evaluated": n}, total=True),
        ]
        if endpoint.ignored_blq:
            label = "Also below the limit: in the data set, but ignored by the run"
            steps.append(Step(label, {"blq_ignored": endpoint.ignored_blq}, shown=i == len(alike) - 1))
        for name in names:
            keys = {"endpoint": endpoint.value, "prediction": name}
            for step in steps:
                yield replace(step, keys=keys, shown=step.shown and name == names[0])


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


def _layout(view: FitView, several: bool, grouped: bool) -> dict[str, Any]:
    """The headings and labels of a table of one or `several` predictions, each pooled and then perhaps `grouped`."""
    if not grouped:
        return {"first": "Prediction", "label": lambda row: view.name_of(row.prediction)}
    return {"heading": partial(_with_prediction, view)} if several else {}


def _with_prediction(view: FitView, row: AnyResult) -> str:
    """A row's heading in a table of several predictions."""
    name = view.name_of(row.prediction)
    return name if row.pooled else f"{name}, by {in_sentence(row.heading)}"


def _of_groups(view: FitView, stem: str, title: str, own: Sequence[Metric], most: int) -> Iterator[Exhibit]:
    """A table of all predictions and subgroups, or several of even width where the metrics are many."""
    params, groupings, names = view.params, view.groupings, list(view.params.predictions)
    found = [with_own(view.fit.errors[name], own) for name in names]
    rows = [row for each in found for row in levels_of(each, view.endpoint.pooled, *groupings)]
    only = groupings[0].name if len(groupings) == 1 else None
    of = only if view.options.by else None
    caption = view.sign, *(grouping.definition for grouping in groupings), view.selection_effect(groupings)
    parts = pages(params.metrics, math.ceil(len(params.metrics) / math.ceil(len(params.metrics) / most)))
    for metrics in parts:
        added = own if metrics is parts[-1] else ()
        columns, note, methods = _error_columns(view, rows, metrics, metric.sizes_of(rows), added)
        text = view.about(
            names, stem, title, *caption, of=of, formerly_of=only, notes=[note], methods=methods
        )
        yield group_table(text, rows, columns, **_layout(view, len(names) > 1, bool(groupings)))


def errors(view: FitView, own: Sequence[Metric]) -> Iterator[Exhibit]:
    title = f"Prediction error{view.of_quantity}"
    if len(view.groupings) == 1:
        title += f", by {in_sentence(view.groupings[0].heading)}"
    elif view.groupings:
        title += ", by subgroup"
    return _of_groups(view, "errors", title, own, METRICS_ACROSS)


def error_intervals(view: FitView) -> Iterator[Exhibit]:
    if view.params.subject:
        title = f"Prediction error{view.of_quantity}, with intervals"
        yield from _of_groups(view, "error-intervals", title, (), INTERVALS_ACROSS)


def models(view: FitView) -> Iterator[Exhibit]:
    """A row for each prediction, above the user's limits. It is left out where `errors` is that table already."""
    params, shown = view.params, view.predictions
    if not (params.limits or view.is_asked("models") or (len(shown) > 2 and view.groupings)):
        return
    rows = [view.fit.errors[name].pooled for name in shown]
    title = f"Prediction error{view.of_quantity}, by model"
    metrics = view.options.metrics or list(params.limits) or headline(params.metrics)
    for names in pages(metrics, INTERVALS_ACROSS):
        columns, note, methods = _error_columns(view, rows, names, view.sizes(*shown))
        given = {name: params.limits[name] for name in names if name in params.limits}
        text = view.about(shown, "models", title, view.sign, notes=[note], methods=methods)
        table = TableBuilder([Column("Prediction", numeric=False), *columns])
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
    notes = [spelled("SD", *{row.prediction for row in residuals} & {"IWRES"}), high_shrinkage(results)]
    text = view.text("shrinkage", "Shrinkage", *caption, notes=notes, methods=["goodness-of-fit"])
    label = partial(shrinkage_label, params)
    yield group_table(text, rows, columns, first="Estimate", heading=lambda row: None, label=label)


def exposures(results: DiagnosticResults, view: View[Diagnostics]) -> Iterator[Exhibit]:
    """A table for each individual parameter or exposure. A subject without an observation has no estimate."""
    params, effects = view.params, results.effects
    params.require("summaries of exposures", "subject", "exposures")
    subjects = everyone(results, view, params.exposures)
    groupings = subjects.groupings(params.variables)
    columns = [
        Show("n", "Subjects"),
        Show("mean", "Mean", significant),
        Show("sd", "SD", significant),
        Show("geometric_mean", "Mean", significant, "Geometric"),
        Show("geometric_cv", "CV (%)", partial(fixed, decimals=1), "Geometric"),
        Show("median", "Median", significant),
        Show(("min", "max"), "Range", significant),
    ]
    when = with_filter("at each subject's first observation", params)
    for name in params.exposures:
        rows = subjects.exposures(name, groupings, effects.observations)
        title = f"Individual values of {in_sentence(view.label_of(name))}"
        caption = [f"{name} and the groups are as {when}."]
        if effects.changes(subjects.table.numbers(name, effects.observations)).any():
            title += ", at the first observation"
            caption.append(f"{name} changes within subjects, and its later values are left out.")
        if lacking := subjects.size - rows[0].number("n"):
            caption.append(f"Left out: {counted(lacking, 'subject')} without an observation or a value.")
        caption += [grouping.definition for grouping in groupings]
        notes = [spelled("SD"), _GEOMETRIC_CV, high_shrinkage(results)]
        yield group_table(view.text("exposures", title, *caption, of=name, notes=notes), rows, columns)


def compared_metrics(view: FitView) -> list[str]:
    """A measure of bias and one of precision, of the view's metrics that have a difference."""
    asked = view.options.metrics or ()
    if len(headline(asked)) < len(asked) or not set(asked) <= CONTRASTS.keys():
        bias = [name for name in CONTRASTS if name in UNBIASED]
        precision = [name for name in CONTRASTS if name not in UNBIASED]
        raise Refusal(
            f"metrics: a table of differences has one of {listed(bias, 'or')}, and one of {listed(precision, 'or')}. "
            "Choose one of each, or only one."
        )
    return headline([name for name in view.params.metrics if name in CONTRASTS] or view.fit.usual_metrics)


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


def _holm(view: FitView, bias: str) -> str | None:
    """The sentence on Holm's adjustment of the tests of a measure of bias, if there is more than one test."""
    if not (view.params.subject and bias in UNBIASED):
        return None
    families = ([row.statistics for row in view.fit.errors[name].contrasts] for name in view.predictions)
    sizes = sorted({len(tested(family, TESTS[bias])) for family in families})
    if sizes[-1] <= 1:
        return None
    return (
        f"Holm p allows for the {listed(map(str, sizes), 'or')} tests of a prediction; the intervals do not."
    )


def _methods(view: FitView, names: list[str]) -> list[str]:
    methods = metric.methods_of(names)
    if view.params.subject:
        methods += [*metric.interval_methods(names), "error-differences"]
    if "size-intervals" in methods:
        methods.append("size-differences")
    return methods


def contrasts(view: FitView) -> Iterator[Exhibit]:
    """A fitted prediction hides such differences, so it is printed only if it is asked for or there is no other."""
    params, shown, names = view.params, view.predictions, compared_metrics(view)
    found = [view.fit.errors[name].contrasts for name in params.predictions]
    results = [row for rows in found for row in levels_of(rows, *view.groupings)]
    if not (rows := [row for row in results if row.prediction in shown]):
        return

    def heading(row: AnyResult) -> str:
        name = _with_prediction(view, row) if len(shown) > 1 else row.heading
        return f"{name}, against {row.reference_label}"

    title = f"Differences between subgroups in the prediction error{view.of_quantity}"
    holm, other_test = _holm(view, names[0]), OTHER_TEST if params.subject else None
    caption = view.sign, *_subtraction(names, "the group's metric", "its reference's"), holm, view.cut_points
    notes = [metric.note(view, names, names), other_test, view.selection_effect(view.groupings)]
    text = view.about(shown, "contrasts", title, *caption, notes=notes, methods=_methods(view, names))
    columns = _columns(view, names, view.sizes(*shown), bool(holm))
    yield group_table(text, rows, columns, heading=heading, results=results)


def comparisons(view: FitView) -> Iterator[Exhibit]:
    """A table for each prediction that others are set against."""
    pairs = [pair for pair in view.results.params.compared_pairs if pair[0] in view.params.predictions]
    for first in dict.fromkeys(first for _, first in pairs):
        yield _against(view, first, [later for later, other in pairs if other == first])


def _against(view: FitView, first: str, others: list[str]) -> Exhibit:
    """Several predictions are printed pooled, unless `by` is given."""
    params, names = view.results.params, compared_metrics(view)
    found = [view.fit.comparison(later, first) for later in others]
    results = [row for rows in found for row in levels_of(rows, view.endpoint.pooled, *view.groupings)]
    laters, only = "each prediction", None
    if len(others) == 1:
        laters, only = prediction_phrase(params, others[0]), others[0]
    subtraction = _subtraction(names, f"the metric of {listed(others, 'or')}", f"that of {first}")
    caption = [view.population, view.sign, *subtraction, "n: records evaluated for both."]
    columns = [Show("n", "n")]
    if params.subject:
        columns.append(Show("subjects", "Subjects"))
    if params.subject and names[0] in UNBIASED:
        caption.append("p is paired, and not adjusted.")
    rows, selection = [row for row in results if row.pooled], None
    if only or view.options.by:
        rows, selection = results, view.selection_effect(view.groupings)
        caption.append(view.cut_points)
    text = view.text(
        "comparisons",
        f"Prediction error{view.of_quantity}: {laters} against {prediction_phrase(params, first)}",
        *caption,
        of=f"against {first}",
        formerly_of=only,
        notes=[metric.note(view, names, names), selection, view.fitted([first, *others])],
        methods=_methods(view, names),
    )
    columns += _columns(view, names, view.sizes(first, *others), adjusted=False)
    layout = _layout(view, len(others) > 1, not all(row.pooled for row in rows))
    return group_table(text, rows, columns, results=results, **layout)
