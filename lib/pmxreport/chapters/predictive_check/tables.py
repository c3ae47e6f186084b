"""The chapter's tables, and its part of the first page: the pooled checks in fixed sentences, and then the findings."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from pmxreport.chapters.predictive_check.params import PredictiveCheck
from pmxreport.chapters.predictive_check.results import (
    NPDE_RULE,
    Check,
    CheckResults,
    Stratum,
    bins_of,
    outside,
)
from pmxreport.chapters.predictive_check.views import (
    NO_DROPOUT,
    AnyView,
    CategoryView,
    CheckView,
    EventView,
    endpoints,
    named,
    ordinal,
    visuals,
)
from pmxreport.data.groups import Grouping
from pmxreport.data.measurements import Measurements
from pmxreport.document.blocks import Column
from pmxreport.document.layout import slug
from pmxreport.document.numbers import count, fixed, fraction_as_share, significant
from pmxreport.exhibits import error_columns as metric
from pmxreport.exhibits.exhibit import Exhibit, findings
from pmxreport.exhibits.findings import differing, findings_table, quoted
from pmxreport.exhibits.table import (
    Format,
    Show,
    Step,
    group_table,
    ledger,
    limits,
    opening_steps,
    with_interval,
)
from pmxreport.exhibits.view import BY_SUBJECT, View, endpoint_name, pages
from pmxreport.glossary import spelled
from pmxreport.results.groups import AnyResult, GroupResult, levels_of
from pmxreport.stats.quantiles import share_outside
from pmxreport.stats.values import Mask
from pmxreport.wording import capitalised, counted, in_sentence, listed, sentences

METRICS_ACROSS = 3
NPDE_READING = "The model implies mean 0 and variance 1; negative is over-prediction."
_NO_TEST = "These counts are no test: the values share subjects, so misses come in runs."
two_decimals = partial(fixed, decimals=2)


def summary(results: CheckResults, chapter: View[PredictiveCheck], prespecified: str) -> list[Exhibit]:
    said: list[tuple[str | None, str]] = [(caution, "ledger") for caution in results.simulations.cautions]
    if chapter.params.discrete or chapter.params.shows("vpc"):
        said += [item for each in visuals(results, chapter) for item in _misses(each)]
    if results.events and results.events.lacks_dropout:
        said.append((NO_DROPOUT, ""))
    if chapter.params.discrete:
        said.append((f"{_NO_TEST} {prespecified}", ""))
    columns = [Show("subjects", "Subjects"), Show("n", "Records")]
    columns += with_interval("mean", "Mean NPDE", two_decimals, "")
    tables: list[Exhibit] = []
    for view in endpoints(results, chapter):
        said.append((_pooled_npde(view), slug("npde", view.endpoint.value)))
        said.append((differing("Their mean", view.check.findings), slug("findings", view.endpoint.value)))
        notes = [spelled("NPDE", "CI"), prespecified, _untested(view)]
        sign = "The model implies a mean NPDE of 0, and a negative one is over-prediction."
        text = view.text(
            "findings", f"Findings on the NPDE{view.of_observed}", sign, notes=notes, methods=["npde"]
        )
        tables += findings_table(text, [("", view.check.findings)], NPDE_RULE, columns)
    return findings(said, tables)


def _misses(view: AnyView) -> Iterator[tuple[str, str]]:
    """Sentences on how often a visual check's ranges miss, each with the name of its figure."""
    pooled = view.levels(None)
    if not pooled[0]["subjects"]:
        return
    beyond, known = _counted_outside(pooled, view.names)
    said = (
        f"In the {view.kind}, the 95% range of {count(view.replicates)} simulations misses {beyond} of "
        f"{counted(known, *view.compared)}, where chance gives {fixed(known * share_outside(view.replicates), 1)}."
    )
    if "observed_blq" in pooled[0].detail[0].statistics:
        beyond, known = _counted_outside(pooled, ["blq"])
        said += f" It misses the share below the limit in {beyond} of {counted(known, 'bin')}."
    yield said, view.about("vpc", None).name
    for by in view.strata if view.params.discrete else ():  # which has no table of findings
        beyond, known = _counted_outside(view.levels(by), view.names)
        yield (
            f"By {in_sentence(by.heading)}, the ranges miss {beyond} of {known}.",
            view.about("vpc", by).name,
        )


def _counted_outside(strata: list[Stratum], names: Sequence[str]) -> tuple[int, int]:
    """How many observed values lie outside their range, and how many have one. The start of a curve is none."""
    bins = [row for level in strata for row in level.detail if not row.has("time") or row.number("time") > 0]
    known = [row.has(f"observed_{name}") and row.has(f"simulated_{name}") for row in bins for name in names]
    return sum(int(outside(bins, name).sum()) for name in names), known.count(True)


def _pooled_npde(view: CheckView) -> str:
    row = view.check.npde_rows[0]
    return sentences(
        f"The mean of the NPDE{view.suffix} is {quoted(row, 'mean', two_decimals)} and their variance is "
        f"{quoted(row, 'variance', two_decimals)}, where the model implies 0 and 1.",
        view.few_replicates("NPDE") if view.few_replicates() else None,
        "Records below the limit are left out, which raises the mean." if view.endpoint.blq.any() else None,
    )


def _untested(view: CheckView) -> str | None:
    strata = [grouping.name for grouping in view.strata]
    if names := listed(in_sentence(each.heading) for each in view.groupings if each.name not in strata):
        return f"Groups by {names} rest on the observation, so they have no visual check or NPDE."
    return None


def record_ledger(results: CheckResults, view: View[PredictiveCheck]) -> Exhibit:
    simulations, data = results.simulations, results.simulations.data
    subtotal = len(results.checks) != 1 or not results.checks[0].sample.checked.all()
    steps: list[Step | str] = [
        step for step in opening_steps(results.params, data) if subtotal or not step.total
    ]
    for check in results.checks:
        steps += _steps(check, data)
    if results.events:
        event = results.events.events.event
        steps.append(Step("Subjects, each with one outcome", {"subjects": event.size}, total=True))
        steps.append(Step("Of these, with an event", {"events": event.sum()}))
        steps.append(Step("Of these, censored", {"censored": (~event).sum()}))
    steps.append(Step(None, {"simulated_rows": len(simulations.table), "replicates": simulations.replicates}))
    untested = dict.fromkeys(map(_untested, endpoints(results, view)))
    notes = [*simulations.cautions, *untested, *data.remarks, *simulations.table.remarks]
    title = "Records read, left out and compared with simulations"
    text = view.text("ledger", title, simulations.matching, notes=notes)
    return ledger(text, steps, [Column("Count" if results.events else "Records")])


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
    yield step("uncorrectable", visual.uncorrectable, f"{not_in_vpc}: no usable {visual.keys.divisor}")
    yield step("outside_bins", visual.outside_bins, f"{not_in_vpc}: {params.time} in no bin")
    for name in params.predictions:
        lacking = checked & ~endpoint.censored & ~np.isfinite(check.sample.predicted[name])
        label = f"Of these, not in the errors: {name} missing or not finite"
        yield step("without_prediction", lacking, label, prediction=name)


def with_bins(strata: Sequence[Stratum]) -> list[AnyResult]:
    """Each level's counts and then its bins, as `results.csv` has them."""
    return [row for stratum in strata for row in (stratum, *bins_of(stratum))]


def vpc(view: AnyView, by: Grouping | None = None) -> Iterator[Exhibit]:
    strata = view.levels(by)
    if not any(stratum["subjects"] for stratum in strata):
        return

    def heading(row: AnyResult) -> str:
        parts = [named(row)] if by else []
        if isinstance(view, CategoryView):
            parts.append(view.category(row))
        return ": ".join(parts)

    reading, parts = _vpc_columns(view)
    text = view.about("vpc-table", by, reading, binned=True)
    labels = {stratum.level: view.bin_labels(stratum) for stratum in strata}
    for columns in parts:
        yield group_table(
            text,
            [row for stratum in strata for row in bins_of(stratum)],
            columns,
            first=view.time_label,
            heading=heading,
            label=lambda row: labels[row.level][row.keys["bin"] - 1],
            results=with_bins(strata),
        )


def _vpc_columns(view: AnyView) -> tuple[str, list[list[Show]]]:
    """How to read a check's table, and its columns. Percentiles that do not fit go on in a further table."""
    if isinstance(view, EventView):
        columns = [Show("at_risk", "At risk"), *_shares("survival", "Event-free (%)")]
        columns.append(Show("replicates", "Simulations"))
        return "Range: middle 95% of the simulations that still have a curve.", [columns]
    binned, n = f"Bins of {view.visual.keys.time}.", Show("n", "n")
    if isinstance(view, CategoryView):
        columns = [n, *_shares("share", "Share (%)")]
        return f"{binned} n: records in all categories. Range: middle 95%.", [columns]
    statistics: list[tuple[str, Format, str]] = [
        (name, significant, "Median" if percent == 50 else f"{ordinal(percent)} percentile")
        for name, percent in zip(view.names, view.visual.keys.percents, strict=True)
    ]
    if view.visual.has_limit:
        statistics.append(("blq", partial(fraction_as_share, decimals=0), "Below the limit (%)"))
    columns = []
    for name, format, spanner in statistics:
        columns.append(
            Show(f"observed_{name}", "Obs." if len(statistics) == 4 else "Observed", format, spanner)
        )
        columns.append(Show(limits(f"simulated_{name}"), "Simulated", format, spanner))
    parts = [columns] if len(statistics) == 4 else pages(columns, 6)
    return f"{binned} n: records. Simulated: middle 95%.", [[n, *part] for part in parts]


def _shares(name: str, spanner: str) -> list[Show]:
    return [
        Show(f"observed_{name}", "Observed", fraction_as_share, spanner),
        Show(f"simulated_{name}", "Simulated median", fraction_as_share, spanner),
        Show(limits(f"simulated_{name}"), "Simulated range", fraction_as_share, spanner),
    ]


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
    caption = view.npde_caption(f"{NPDE_READING} {BY_SUBJECT}")
    groups = [grouping.definition for grouping in view.strata]
    text = view.text("npde", title, *caption, *groups, notes=[spelled("NPDE", "CI")], methods=["npde"])
    return group_table(text, rows, columns)


def expected_errors(view: CheckView) -> Iterator[Exhibit]:
    for prediction in view.params.predictions:
        rows = view.expected_rows(prediction)
        sizes = [row.number("mae") for row in (rows[-1], *rows[:-1], rows[-1].detail)]  # the pooled row first
        for metrics in pages(view.params.metrics, METRICS_ACROSS):
            others = [
                Show(name, metric.DENOMINATORS[name][0]) for name in metric.other_denominators(metrics, rows)
            ]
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


def with_ranges(rows: list[GroupResult[AnyResult]]) -> list[AnyResult]:
    """The observed and the expected errors in turn, as `results.csv` has them: the pooled row first."""
    return [result for row in [rows[-1], *rows[:-1]] for result in (row, row.detail)]
