"""The chapter's tables: the ledger, the visual check bin by bin, NPDE, and errors beside the simulations'."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

from pmxreport.chapters.predictive_check.captions import (
    CheckView,
    VisualView,
    endpoints,
    percentile,
    with_ranges,
)
from pmxreport.chapters.predictive_check.params import PredictiveCheck
from pmxreport.chapters.predictive_check.results import Check, CheckResults, Stratum, bins_of
from pmxreport.data.groups import Grouping
from pmxreport.data.measurements import Measurements
from pmxreport.document.numbers import count, fixed, fraction_as_share, significant
from pmxreport.exhibits import error_columns as metric
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.table import Show, Step, group_table, ledger, limits, opening_steps, with_interval
from pmxreport.exhibits.view import BY_SUBJECT, View, endpoint_name, pages
from pmxreport.glossary import spelled
from pmxreport.results.groups import AnyResult, levels_of
from pmxreport.stats.values import Mask
from pmxreport.wording import capitalised, counted, in_sentence, listed

METRICS_ACROSS = 3
NPDE_READING = "The model implies mean 0 and variance 1; a negative value is over-prediction."
two_decimals = partial(fixed, decimals=2)
_DENOMINATORS = {"n_relative": "n for %", "n_fold": "n for fold"}


def record_ledger(results: CheckResults, view: View[PredictiveCheck]) -> Exhibit:
    params, simulations, data = results.params, results.simulations, results.simulations.data
    left_out = not all(check.sample.checked.all() for check in results.checks)
    subtotal = left_out or len(results.checks) > 1
    steps: list[Step | str] = [step for step in opening_steps(params, data) if subtotal or not step.total]
    for check in results.checks:
        steps += _steps(check, data)
    rows, replicates = len(simulations.table), simulations.replicates
    steps.append(Step(None, {"simulated_rows": rows, "replicates": replicates}))
    first = results.checks[0].sample
    unfair = [
        f"The groups by {in_sentence(grouping.heading)} rest on the observation, so they have no visual check or NPDE."
        for grouping in first.endpoint.groupings
        if grouping.name not in [stratum.name for stratum in first.strata]
    ]
    repeated = counted(rows // replicates, "record" if simulations.with_events else "observation")
    agreeing = listed(simulations.compared)
    caption = [
        f"The {count(replicates)} simulations each repeat {repeated}, and agree with the data in {agreeing}."
    ]
    if not simulations.timed:
        caption.append(f"They have no column {params.time}, so times could not be compared.")
    if data.filtered or left_out:
        caption.append("A record that is left out leaves every simulation.")
    notes = [*simulations.cautions, *unfair, *data.remarks, *simulations.table.remarks]
    title = "Records read, left out and compared with simulations"
    return ledger(view.text("ledger", title, *caption, notes=notes), steps)


def _steps(check: Check, data: Measurements) -> Iterator[Step | str]:
    """The ledger's steps for one endpoint."""
    params, endpoint, checked, visual = check.params, check.endpoint, check.sample.checked, check.visuals[0]

    def step(name: str, records: Mask, label: str, always: bool = False, **keys: str) -> Step:
        shown = label if always or records.any() else None
        return Step(shown, {name: records.sum()}, {"endpoint": endpoint.value, **keys})

    if endpoint.value is not None:
        yield capitalised(endpoint_name(params, endpoint.value))
    yield step("without_observation", ~checked, f"Left out: {params.observation} missing or not finite")
    yield Step(
        "Compared with simulations", {"checked": checked.sum()}, {"endpoint": endpoint.value}, total=True
    )
    yield step(
        "blq", endpoint.blq, f"Of these, below the quantification limit ({data.blq_rule})", visual.has_limit
    )
    if data.alq_rule:
        yield step("alq", endpoint.alq, f"Of these, above the upper limit ({data.alq_rule})")
    not_in_vpc = "Of these, not in the visual check"
    yield step("uncorrectable", visual.uncorrectable, f"{not_in_vpc}: no prediction to correct by")
    yield step("outside_bins", visual.outside_bins, f"{not_in_vpc}: {params.time} in no bin")
    for name in params.predictions:
        lacking = checked & ~endpoint.censored & ~np.isfinite(check.sample.predicted[name])
        label = f"Of these, not in the errors: {name} missing or not finite"
        yield step("without_prediction", lacking, label, prediction=name)


def with_bins(strata: list[Stratum]) -> list[AnyResult]:
    """Each level's counts and then its bins, as `results.csv` has them."""
    rows: list[AnyResult] = []
    for stratum in strata:
        rows += [stratum, *bins_of(stratum)]
    return rows


def vpc(view: VisualView, by: Grouping | None = None) -> Iterator[Exhibit]:
    """Percentiles that do not fit beside each other go on in a further table."""
    visual = view.visual
    strata = levels_of(visual.strata, by) if by else [visual.pooled]
    percents = zip(visual.names, visual.keys.percents, strict=True)
    spanners = {name: capitalised(percentile(percent)) for name, percent in percents}
    if visual.has_limit:
        spanners["blq"] = "Below the limit (%)"
    text = view.about(
        "vpc-table",
        strata,
        by,
        f"Bins are of {visual.keys.time}, with n records. Simulated: the middle 95% of the simulations.",
        binned=True,
    )
    rows = [row for stratum in strata for row in bins_of(stratum)]
    labels = {stratum.level: view.bin_labels(stratum) for stratum in strata}
    headings = {stratum.level: stratum.label if by else None for stratum in strata}
    for names in pages([*spanners], 4 if len(spanners) == 4 else 3):
        columns = [Show("n", "n")]
        for name in names:
            format = partial(fraction_as_share, decimals=0) if name == "blq" else significant
            columns += [
                Show(f"observed_{name}", "Obs." if len(names) > 3 else "Observed", format, spanners[name]),
                Show(limits(f"simulated_{name}"), "Simulated", format, spanners[name]),
            ]
        yield group_table(
            text,
            rows,
            columns,
            first=view.time_label,
            heading=lambda row: headings[row.level],
            label=lambda row: labels[row.level][row.keys["bin"] - 1],
            results=with_bins(strata),
        )


def npde(view: CheckView) -> Exhibit:
    rows = levels_of(view.check.npde_rows, *view.strata, view.endpoint.pooled)
    columns = [Show("n", "Records"), Show("subjects", "Subjects")]
    if rows[-1]["left_out"]:
        columns.append(Show("left_out", "No NPDE"))
    for name in ("mean", "variance"):
        columns += with_interval(name, "Estimate", two_decimals, name.title())
    title = f"NPDE of {view.observed}{view.suffix}"
    if view.strata:
        title += ", by subgroup"
    caption = view.npde_caption(f"{NPDE_READING} {BY_SUBJECT}", tabled=True)
    groups = [grouping.definition for grouping in view.strata]
    text = view.text("npde", title, *caption, *groups, notes=[spelled("NPDE", "CI")], methods=["npde"])
    return group_table(text, rows, columns)


def expected_errors(results: CheckResults, chapter: View[PredictiveCheck]) -> Iterator[Exhibit]:
    for view, prediction in product(endpoints(results, chapter), chapter.params.predictions):
        rows = view.expected_rows(prediction)
        sizes = view.sizes(rows)
        for metrics in pages(view.params.metrics, METRICS_ACROSS):
            others = [Show(name, _DENOMINATORS[name]) for name in metric.other_denominators(metrics, rows)]
            columns = [Show("n", "n"), *others, Show("subjects", "Subjects")]
            for name in metrics:
                format, spanner = metric.by_size(name, sizes), view.metric_heading(name)
                columns += [
                    Show(name, "Obs.", format, spanner),
                    Show(limits(f"expected_{name}"), "Simulated", format, spanner),
                ]
            reading = "n: records. Obs.: observed. Simulated:"
            text = view.expected_text("expected-errors", prediction, [*metrics], reading)
            lines = [row.beside(row.detail, "expected_") for row in rows]
            yield group_table(text, lines, columns, results=with_ranges(rows))
