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
from pmxreport.chapters.predictive_check.results import CheckResults, Stratum, bins_of
from pmxreport.data.groups import Grouping
from pmxreport.document.numbers import count, fixed, fraction_as_share, significant
from pmxreport.exhibits import error_columns as metric
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.table import Show, Step, group_table, ledger, limits, opening_steps, with_interval
from pmxreport.exhibits.view import BY_SUBJECT, View, endpoint_name, pages
from pmxreport.glossary import spelled
from pmxreport.results.groups import AnyResult, levels_of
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
        endpoint, checked, keys = check.endpoint, check.sample.checked, {"endpoint": check.endpoint.value}
        steps += [] if endpoint.value is None else [capitalised(endpoint_name(params, endpoint.value))]
        visual = check.visuals[0]
        steps.append(
            Step(
                f"Left out: {params.observation} missing or not finite" if (~checked).any() else None,
                {"without_observation": (~checked).sum()},
                keys,
            )
        )
        steps.append(Step("Compared with simulations", {"checked": checked.sum()}, keys, total=True))
        among = [
            ("blq", f"below the quantification limit ({data.blq_rule})", endpoint.blq, keys),
            *(
                [("alq", f"above the upper limit ({data.alq_rule})", endpoint.alq, keys)]
                if data.alq_rule
                else []
            ),
            (
                "uncorrectable",
                "not in the visual check: no prediction to correct by",
                visual.uncorrectable,
                keys,
            ),
            ("outside_bins", f"not in the visual check: {params.time} in no bin", visual.outside_bins, keys),
        ]
        for name in params.predictions:
            lacking = checked & ~endpoint.censored & ~np.isfinite(check.sample.predicted[name])
            among.append(
                (
                    "without_prediction",
                    f"not in the errors: {name} missing or not finite",
                    lacking,
                    keys | {"prediction": name},
                )
            )
        for name, label, records, its_keys in among:
            shown = records.any() or (name == "blq" and visual.has_limit)
            steps.append(Step(f"Of these, {label}" if shown else None, {name: records.sum()}, its_keys))
    rows, replicates = len(simulations.table), simulations.replicates
    steps.append(Step(None, {"simulated_rows": rows, "replicates": replicates}))
    first = results.checks[0].sample
    unfair = [
        f"The groups by {in_sentence(grouping.heading)} rest on the observation, so they have no visual check or NPDE."
        for grouping in first.endpoint.groupings
        if grouping.name not in [stratum.name for stratum in first.strata]
    ]
    text = view.text(
        "ledger",
        "Records read, left out and compared with simulations",
        f"The {count(replicates)} simulations each repeat "
        f"{counted(rows // replicates, 'record' if simulations.with_events else 'observation')}, and "
        f"agree with the data in {listed(simulations.compared)}.",
        None if simulations.timed else f"They have no column {params.time}, so times could not be compared.",
        "A record that is left out leaves every simulation." if data.filtered or left_out else None,
        notes=[*simulations.cautions, *unfair, *data.remarks, *simulations.table.remarks],
    )
    return ledger(text, steps)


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
    spanners = dict(
        zip(visual.names, (capitalised(percentile(p)) for p in visual.keys.percents), strict=True)
    )
    spanners |= {"blq": "Below the limit (%)"} if visual.has_limit else {}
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
    columns = [
        Show("n", "Records"),
        Show("subjects", "Subjects"),
        *([Show("left_out", "No NPDE")] if rows[-1]["left_out"] else []),
    ]
    columns += [
        show
        for name in ("mean", "variance")
        for show in with_interval(name, "Estimate", two_decimals, name.title())
    ]
    title = f"NPDE of {view.observed}{view.suffix}" + (", by subgroup" if view.strata else "")
    caption = (
        *view.npde_caption(f"{NPDE_READING} {BY_SUBJECT}", tabled=True),
        *(grouping.definition for grouping in view.strata),
    )
    return group_table(
        view.text("npde", title, *caption, notes=[spelled("NPDE", "CI")], methods=["npde"]), rows, columns
    )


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
            text = view.expected_text(
                "expected-errors", prediction, [*metrics], "n: records. Obs.: observed. Simulated:"
            )
            yield group_table(
                text,
                [row.beside(row.detail, "expected_") for row in rows],
                columns,
                results=with_ranges(rows),
            )
