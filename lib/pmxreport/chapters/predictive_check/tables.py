"""The chapter's tables: the ledger, the visual check bin by bin, NPDE, and the errors that the true model gives."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

from pmxreport.chapters.predictive_check.captions import CheckView, endpoints, with_ranges
from pmxreport.chapters.predictive_check.params import PredictiveCheck
from pmxreport.chapters.predictive_check.results import CheckResults, Stratum, bins_of
from pmxreport.data.groups import Grouping
from pmxreport.document.glossary import spelled
from pmxreport.document.numbers import count, fixed, percent, significant
from pmxreport.exhibits import error_columns as metric
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.ledger import Step, ledger, opening_steps
from pmxreport.exhibits.measurements import BY_SUBJECT
from pmxreport.exhibits.table import Show, group_table, limits, with_interval
from pmxreport.exhibits.view import View, pages
from pmxreport.results.groups import AnyResult, levels_of
from pmxreport.wording import counted, listed

METRICS_ACROSS = 3
two_decimals = partial(fixed, decimals=2)
_BIN_STATISTICS = {
    "p5": "5th percentile",
    "p50": "Median",
    "p95": "95th percentile",
    "blq": "Below the limit (%)",
}
_DENOMINATORS = {"n_relative": "n for %", "n_fold": "n for fold"}


def record_ledger(results: CheckResults, view: View[PredictiveCheck]) -> Exhibit:
    params, simulations, data = results.params, results.simulations, results.simulations.data
    steps: list[Step | str] = [*opening_steps(params, data)]
    for check in results.checks:
        endpoint, checked, keys = check.endpoint, check.sample.checked, {"endpoint": check.endpoint.value}
        steps += [] if endpoint.value is None else [f"{params.endpoint} {endpoint.value}"]
        steps.append(
            Step(
                f"Left out: {params.observation} missing or not finite",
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
                check.uncorrectable,
                keys,
            ),
            ("outside_bins", f"not in the visual check: {params.time} in no bin", check.outside_bins, keys),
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
            shown = records.any() or (name == "blq" and check.has_limit)
            steps.append(Step(f"Of these, {label}" if shown else None, {name: records.sum()}, its_keys))
    rows, replicates = len(simulations.table), simulations.replicates
    steps.append(Step(None, {"simulated_rows": rows, "replicates": replicates}))
    first = results.checks[0].sample
    unfair = [
        f"The groups by {grouping.name} are made from the observation, so they have no visual check and no NPDE."
        for grouping in first.endpoint.groupings
        if grouping.name not in [stratum.name for stratum in first.strata]
    ]
    text = view.text(
        "ledger",
        "Records read, left out and compared with simulations",
        f"The {count(rows)} simulated rows are {count(replicates)} replicates of "
        f"{counted(rows // replicates, 'record' if simulations.with_events else 'observation')}, each "
        f"of which agrees with the data in {listed(simulations.compared)}.",
        None if simulations.timed else f"They have no column {params.time}, so times could not be compared.",
        "A record that is left out leaves every replicate.",
        notes=[*simulations.cautions, *unfair, *data.remarks, *simulations.table.remarks],
    )
    return ledger(text, steps)


def with_bins(strata: list[Stratum]) -> list[AnyResult]:
    """Each level's counts and then its bins, as `results.csv` has them."""
    rows: list[AnyResult] = []
    for stratum in strata:
        rows += [stratum, *bins_of(stratum)]
    return rows


def vpc(view: CheckView, by: Grouping | None = None) -> Exhibit:
    strata, columns = levels_of(view.check.strata, by) if by else [view.check.pooled], [Show("n", "n")]
    for name, spanner in _BIN_STATISTICS.items():
        if name != "blq" or view.check.has_limit:
            format = partial(percent, decimals=0) if name == "blq" else significant
            columns += [
                Show(f"observed_{name}", "Obs.", format, spanner),
                Show(limits(f"simulated_{name}"), "Simulated", format, spanner),
            ]
    text = view.text(
        "vpc-table",
        f"{view.vpc_title}, by {f'{by.name} and ' if by else ''}bin",
        view.vpc_population,
        "n: the bin's records. Obs.: observed. Simulated: the middle 95% of the same statistic over the replicates; "
        "a percentile's range above the observed value is over-prediction.",
        *view.vpc_rules(),
        by.definition if by else None,
        view.few_replicates(),
        of=by.name if by else None,
        methods=["vpc"],
    )
    labels, rows = view.bin_labels(), [row for stratum in strata for row in bins_of(stratum)]
    return group_table(
        text,
        rows,
        columns,
        first=view.time_label,
        heading=lambda row: row.level if by else None,
        label=lambda row: labels[row.keys["bin"] - 1],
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
    title = f"NPDE of {view.quantity}" + (", by subgroup" if view.strata else "")
    caption = *view.npde_caption(BY_SUBJECT), *(grouping.definition for grouping in view.strata)
    return group_table(
        view.text("npde", title, *caption, notes=[spelled("NPDE", "CI")], methods=["npde"]), rows, columns
    )


def expected_errors(results: CheckResults, chapter: View[PredictiveCheck]) -> Iterator[Exhibit]:
    for view, prediction in product(endpoints(results, chapter), chapter.params.predictions):
        rows = view.expected_rows(prediction)
        sizes = [row.number("mae") for row in (rows[-1], *rows[:-1], rows[-1].detail)]
        for metrics in pages(view.params.metrics, METRICS_ACROSS):
            others = [Show(name, _DENOMINATORS[name]) for name in metric.other_denominators(metrics, rows)]
            columns = [Show("n", "n"), *others, Show("subjects", "Subjects")]
            for name in metrics:
                format, spanner = metric.by_size(name, sizes), view.metric_heading(name)
                columns += [
                    Show(name, "Obs.", format, spanner),
                    Show(limits(f"expected_{name}"), "True model", format, spanner),
                ]
            text = view.expected_text(
                "expected-errors", prediction, [*metrics], "n: evaluated records. Obs.: observed. True model:"
            )
            yield group_table(
                text,
                [row.beside(row.detail, "expected_") for row in rows],
                columns,
                results=with_ranges(rows),
            )
