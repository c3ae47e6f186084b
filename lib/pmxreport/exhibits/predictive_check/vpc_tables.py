"""The numbers of a visual predictive check, bin by bin."""

from collections.abc import Iterator
from functools import partial

from pmxreport.document.blocks import Column, InputFile
from pmxreport.document.layout import slug
from pmxreport.document.numbers import count, percent, significant
from pmxreport.exhibits.diagnostics.wording import with_unit
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.predictive_check import wording
from pmxreport.exhibits.predictive_check.vpc import FEW, VPC, Stratum
from pmxreport.exhibits.tables import TableBuilder, cell, interval, sentences

_HEADINGS = {"p5": "5th percentile", "p50": "Median", "p95": "95th percentile", "blq": "Below the limit (%)"}
_FEW = f"Fewer than {FEW} values, so the 5th and 95th percentiles are imprecise."


def pooled(check: VPC, inputs: list[InputFile]) -> Exhibit:
    return _table(check, [check.pooled], None, "", inputs)


def by_subgroup(check: VPC, inputs: list[InputFile]) -> Iterator[Exhibit]:
    for grouping, strata in check.by_subgroup:
        yield _table(check, strata, grouping.name, grouping.definition, inputs)


def _table(
    check: VPC, strata: list[Stratum], by: str | None, definition: str, inputs: list[InputFile]
) -> Exhibit:
    params, endpoint = check.params, check.sample.endpoint
    formats = dict.fromkeys(("p5", "p50", "p95"), significant) | (
        {"blq": partial(percent, decimals=0)} if check.has_limit else {}
    )
    table = TableBuilder(
        [
            Column(with_unit(params.time, params.time_unit), numeric=False),
            Column("n"),
            *(
                Column(header, spanner=_HEADINGS[name])
                for name in formats
                for header in ("Obs.", "Simulated")
            ),
        ]
    )
    labels = wording.bin_labels(check)
    for stratum in strata:
        if by:
            table.heading(stratum.level)
        for label, each in zip(labels, stratum.bins, strict=True):
            cells = [cell(each.row["n"], count)]
            for name, formatted in formats.items():
                cells += [
                    cell(each.row[f"observed_{name}"], formatted),
                    interval(each.row, f"simulated_{name}", formatted),
                ]
            table.row(label, cells, [_FEW] if each.few else [])
        table.results += stratum.results(endpoint.value)
    caption = sentences(
        wording.population(params, check.sample, check.pooled.records, check.pooled.subjects),
        "n: the bin's records. Obs.: observed. Simulated: the middle 95% of the same statistic over the replicates; "
        "a percentile's range above the observed value is over-prediction.",
        wording.vpc_rules(check),
        definition,
        wording.few_replicates(len(check.sample.simulated), "simulated ranges"),
    )
    title = f"{wording.vpc_title(check)}, by {f'{by} and ' if by else ''}bin"
    return table.finish(slug("vpc-table", endpoint.value, by), title, caption, inputs, methods=["vpc"])
