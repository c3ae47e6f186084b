"""The chapter's tables: the ledger, errors, their differences, and shrinkage."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

from pmxreport.chapters.diagnostics import cautions
from pmxreport.chapters.diagnostics.cautions import FitView
from pmxreport.chapters.diagnostics.own_metrics import Metric, with_own
from pmxreport.chapters.diagnostics.params import Diagnostics
from pmxreport.chapters.diagnostics.results import DiagnosticResults
from pmxreport.document.glossary import spelled
from pmxreport.document.numbers import fixed, p_value
from pmxreport.exhibits import error_columns as metric
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.ledger import Step, ledger, opening_steps
from pmxreport.exhibits.table import ByRow, Format, Show, group_table, with_interval
from pmxreport.exhibits.view import View, pages
from pmxreport.faults import Refusal
from pmxreport.metrics import METRIC_LABELS
from pmxreport.results.groups import AnyResult, levels_of
from pmxreport.stats.errors import CONTRASTS
from pmxreport.stats.multiplicity import tested
from pmxreport.stats.self_checks import require
from pmxreport.stats.values import number
from pmxreport.wording import counted, listed, sentences, with_unit

METRICS_ACROSS, INTERVALS_ACROSS = 5, 3  # as many as fit a portrait page
_COUNTS = {
    "assigned": Show("assigned", "Assigned", spanner="Records"),
    "n": Show("n", "Evaluated", spanner="Records"),
    "n_relative": Show("n_relative", "For %", spanner="Records"),
    "n_fold": Show("n_fold", "For fold", spanner="Records"),
    "subjects": Show("subjects", "Subjects"),
}
_DENOMINATORS = {"n_relative": "percentage", "n_fold": "fold"}
_SPANNERS = {"observation": "Error", "percent": "Relative", "fold": "Fold error"}
_UNBOUNDED_RRMSE = (
    "Where observations can be near 0, the true rRMSE can be infinite, and its interval is then too short. "
    "GMFE is the safer measure there."
)


def record_ledger(results: DiagnosticResults, view: View[Diagnostics]) -> Exhibit:
    params, data = results.params, results.data
    steps: list[Step | str] = [*opening_steps(params, data)]
    for endpoint, errors in (
        (fit.endpoint, errors) for fit in results.fits for errors in fit.errors.values()
    ):
        step = partial(Step, keys={"endpoint": endpoint.value, "prediction": errors.prediction})
        blq, alq, unusable = (
            int(mask.sum()) for mask in (endpoint.blq, endpoint.alq, ~endpoint.censored & ~errors.evaluated)
        )
        require(
            blq + alq + unusable + errors.n == endpoint.rows.size,
            f"the ledger of {errors.prediction} does not add up",
        )
        rule = data.blq_rule or ("among the records read" if endpoint.ignored_blq else None)
        suffix = "" if endpoint.value is None else f", {params.endpoint} {endpoint.value}"
        steps.append(params.prediction_name(errors.prediction) + suffix)
        steps.append(step(rule and f"Left out: below the quantification limit ({rule})", {"blq": blq}))
        if data.alq_rule:
            steps.append(step(f"Left out: above the upper limit ({data.alq_rule})", {"alq": alq}))
        lacking = f"Left out: {params.observation} or {errors.prediction} missing or not finite"
        steps += [
            step(lacking if unusable else None, {"unusable": unusable}),
            step("Evaluated", {"evaluated": errors.n}, total=True),
        ]
        if endpoint.ignored_blq:
            label = "Also below the limit: in the joined data set, but ignored by the run"
            steps.append(step(label, {"blq_ignored": endpoint.ignored_blq}))
    caption = "Every record read is either evaluated or left out at the first step that applies to it."
    notes = [*data.remarks, cautions.selected(results)]
    return ledger(view.text("ledger", "Records read, left out and evaluated", caption, notes=notes), steps)


def _error_columns(
    view: FitView, rows: list[AnyResult], counts: list[str], chosen: Sequence[str | Metric], bounded: int
) -> tuple[list[Show], str, list[str]]:
    """Columns of counts and metrics, the first `bounded` with intervals; a note that defines them; their methods."""
    params, sizes = view.params, metric.sizes_of(rows)
    names = [name for name in chosen if isinstance(name, str)]
    own = [m for m in chosen if isinstance(m, Metric)]
    with_limits = [name for name in names if name in chosen[:bounded] and params.subject]
    others = metric.other_denominators(names, rows)
    columns = [
        show
        for name, show in _COUNTS.items()
        if name in counts + others and (params.subject or name != "subjects")
    ]
    for name in names:
        spanner = with_unit(_SPANNERS[METRIC_LABELS[name].unit], metric.unit_of(name, view))
        pair = with_interval(name, metric.header_of(name), metric.by_size(name, sizes), spanner)
        columns += pair if name in with_limits else pair[:1]
    for mine in own:
        values = [abs(row.number(mine.name)) for row in sorted(rows, key=lambda row: not row.pooled)]
        columns.append(
            Show(mine.name, with_unit(mine.name, mine.unit), metric.by_size(mine.name, values, mine.name))
        )
    note = sentences(
        metric.definitions(params, names) if names else None,
        *(f"{mine.name}, {mine.definition.rstrip('.')}." for mine in own),
        *(f"{_COUNTS[name].header}: the denominator of the {_DENOMINATORS[name]} errors." for name in others),
        spelled("CI") if with_limits else None,
        view.intervals if names else None,
        _UNBOUNDED_RRMSE if "rrmse" in with_limits else None,
    )
    return columns, note, metric.methods_of(names) + (["error-intervals"] if with_limits else [])


def errors(
    results: DiagnosticResults, chapter: View[Diagnostics], own: Sequence[Metric]
) -> Iterator[Exhibit]:
    """A table for each endpoint and subgroup variable, or several of even width where the metrics are many."""
    params = chapter.params
    chosen: list[str | Metric] = [*params.metrics, *own]
    across = math.ceil(len(chosen) / math.ceil(len(chosen) / METRICS_ACROSS))
    for view, fit in cautions.endpoints(results, chapter):
        found = [with_own(fit.errors[name], own) for name in params.predictions]
        for groupings in pages(view.groupings, 1) or [[]]:
            rows = [row for its in found for row in levels_of(its, *groupings, fit.endpoint.pooled)]
            by = groupings[0].name if groupings else None
            for metrics in pages(chosen, across):
                columns, note, methods = _error_columns(view, rows, ["assigned", "n", "subjects"], metrics, 1)
                text = view.text(
                    "errors",
                    f"Prediction error of {view.quantity}" + (f", by {by}" if by else ""),
                    view.population,
                    view.sign,
                    "Assigned: the group's records. Evaluated: those with an observation and this prediction, on "
                    "which the metrics are computed.",
                    "Subjects: those with an evaluated record." if params.subject else None,
                    *(grouping.definition for grouping in groupings),
                    "The pooled row is computed from the records." if by else None,
                    view.selection_effect(groupings),
                    of=by,
                    notes=[note, cautions.fitted(results, fit, params.predictions)],
                    methods=methods,
                )
                yield group_table(
                    text,
                    rows,
                    columns,
                    first=by or "Group",
                    heading=lambda row: params.prediction_name(row.prediction),
                )


def error_intervals(results: DiagnosticResults, chapter: View[Diagnostics]) -> Iterator[Exhibit]:
    params = chapter.params

    def heading(row: AnyResult) -> str | None:
        name = params.prediction_name(row.prediction)
        return f"{name}, by {row.subgroup}" if not row.pooled else None if params.variables else name

    for view, fit in cautions.endpoints(results, chapter) if params.subject else ():
        groupings = [*view.groupings, fit.endpoint.pooled]
        rows = [row for name in params.predictions for row in levels_of(fit.errors[name].rows, *groupings)]
        for metrics in pages(params.metrics, INTERVALS_ACROSS):
            columns, note, methods = _error_columns(view, rows, ["subjects"], metrics, len(metrics))
            notes = [
                note,
                view.selection_effect(groupings),
                cautions.fitted(results, fit, params.predictions),
            ]
            title = f"Prediction error of {view.quantity}, with intervals"
            caption = view.population, view.sign, view.cut_points
            text = view.text("error-intervals", title, *caption, notes=notes, methods=methods)
            yield group_table(text, rows, columns, heading=heading)


def _format_of_difference(name: str, sizes: list[float], row: AnyResult) -> Format:
    return metric.formatter(name, sizes, max(number(side, "mae") for side in row.detail))


def _difference_columns(
    view: FitView, sizes: list[float], tests: list[Show]
) -> tuple[list[Show], str, list[str]]:
    """The mean error with its tests, and the first other of the metrics that has a contrast; a note; the methods."""
    params, columns = view.params, []
    if len(asked := set(view.options.metrics or ()) - {"mean_error"}) > 1 or not asked <= CONTRASTS.keys():
        others = listed(list(CONTRASTS)[1:], "or")
        raise Refusal(f"metrics: a table of differences has the mean error, and one of {others}. Choose one.")
    names = [
        "mean_error",
        next((name for name in params.metrics if name in CONTRASTS and name != "mean_error"), "mae"),
    ]
    for name in names:
        spanner = with_unit(metric.header_of(name), "% points" if metric.relative([name]) else view.unit)
        format = ByRow(partial(_format_of_difference, name, sizes))
        shown = with_interval(CONTRASTS[name], "Difference", format, spanner)
        shown += [
            Show(test.statistic, test.header, p_value, spanner) for test in tests if name == "mean_error"
        ]
        columns += shown if params.subject else shown[:1]
    note = sentences(
        metric.definitions(params, names), spelled("CI") if params.subject else None, view.intervals
    )
    return columns, note, ["errors", "error-intervals", "error-differences"] if params.subject else ["errors"]


def contrasts(results: DiagnosticResults, chapter: View[Diagnostics]) -> Iterator[Exhibit]:
    params = chapter.params

    def heading(row: AnyResult) -> str:
        return f"{params.prediction_name(row.prediction)}, by {row.subgroup}: against {row.keys['reference']}"

    for view, fit in cautions.endpoints(results, chapter):
        found = [fit.errors[name] for name in params.predictions]
        if not (rows := [row for its in found for row in levels_of(its.contrasts, *view.groupings)]):
            continue
        sizes = metric.sizes_of(row for its in found for row in its.rows)
        columns, note, methods = _difference_columns(view, sizes, [Show("p", "p"), Show("p_holm", "Holm p")])
        families = listed(
            f"{counted(len(tested(row.statistics for row in its.contrasts)), 'test')} of {its.prediction}"
            for its in found
        )
        text = view.text(
            "contrasts",
            f"Differences between subgroups in the error of {view.quantity}",
            view.population,
            view.sign,
            "A difference is the group's metric less that of the reference in its heading.",
            f"p is the two-sided test of the difference in ME, and Holm p is adjusted for {families}"
            f"{', each apart' if len(found) > 1 else ''}; the intervals are not adjusted."
            if params.subject
            else None,
            view.cut_points,
            notes=[
                note,
                view.selection_effect(view.groupings),
                cautions.fitted(results, fit, params.predictions),
            ],
            methods=methods,
        )
        yield group_table(text, rows, columns, heading=heading)


def comparisons(results: DiagnosticResults, chapter: View[Diagnostics]) -> Iterator[Exhibit]:
    params, first = chapter.params, next(iter(results.params.predictions))
    counts = [Show("n", "Records"), Show("subjects", "Subjects")][: 2 if params.subject else 1]
    for view, fit in cautions.endpoints(results, chapter):
        for later in (name for name in params.predictions if name != first):
            sizes = metric.sizes_of(fit.errors[first].rows + fit.errors[later].rows)
            columns, note, methods = _difference_columns(view, sizes, [Show("p", "p")])
            names = [results.params.prediction_name(name) for name in (later, first)]
            text = view.text(
                "comparisons",
                f"Error of {view.quantity}: {' against '.join(names)}",
                view.population,
                view.sign,
                f"A difference is the metric of {later} less that of {first}, on the records that are evaluated for both.",
                "p is the two-sided, paired test of the difference in ME, and is not adjusted."
                if params.subject
                else None,
                "A prediction that was fitted to these same observations wins by construction.",
                view.cut_points,
                of=later,
                notes=[
                    note,
                    view.selection_effect(view.groupings),
                    cautions.fitted(results, fit, [first, later]),
                ],
                methods=methods,
            )
            yield group_table(
                text,
                levels_of(fit.comparisons[later], *view.groupings, fit.endpoint.pooled),
                counts + columns,
            )


def shrinkage(results: DiagnosticResults, view: View[Diagnostics]) -> Iterator[Exhibit]:
    params, effects, residuals = results.params, results.effects.rows, results.residual_shrinkage()
    if not (rows := effects + residuals):
        return
    spread = metric.by_size("sd", [row.number("sd") for row in rows], "sd")
    headers = {"mean": "Mean", "sd": "SD", "model_sd": "SD in the model"}
    columns = [Show("n", "Values"), *(Show(name, header, spread) for name, header in headers.items())]
    columns.append(Show("shrinkage", "Shrinkage (%)", partial(fixed, decimals=1)))
    text = view.text(
        "shrinkage",
        "Shrinkage",
        "Shrinkage is 100 × (1 − SD / SD in the model).",
        f"The records are those with {params.where}." if params.where else None,
        "A random effect has one value for each subject with an observation, even one below the limit."
        if effects
        else None,
        "An individual weighted residual has one for each evaluated record, and an SD of 1 in the model."
        if residuals
        else None,
        notes=[spelled("SD"), cautions.high_shrinkage(results)],
        methods=["goodness-of-fit"],
    )
    label = partial(cautions.shrinkage_label, params)
    yield group_table(text, rows, columns, first="Column", heading=lambda row: None, label=label)
