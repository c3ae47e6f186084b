"""The NPDE of one endpoint, and their table by subgroup."""

from functools import cached_property, partial

import numpy as np

from pmxreport.data.groups import ALL, OVERALL, Grouping
from pmxreport.data.simulations import Sample
from pmxreport.document.blocks import Column, InputFile
from pmxreport.document.glossary import spelled
from pmxreport.document.layout import slug
from pmxreport.document.numbers import count, fixed
from pmxreport.exhibits.diagnostics.wording import BY_SUBJECT, POOLED, few_flags, quantity
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.predictive_check import wording
from pmxreport.exhibits.tables import Cell, TableBuilder, cell, interval, results, sentences
from pmxreport.faults import counted
from pmxreport.params.predictive_check import PredictiveCheck
from pmxreport.stats.npde import npde, summary
from pmxreport.stats.values import Statistics, number

two_decimals = partial(fixed, decimals=2)


class NPDE:
    def __init__(self, params: PredictiveCheck, sample: Sample) -> None:
        self.params, self.sample = params, sample
        self.measured = sample.checked & ~sample.endpoint.censored
        self.values = npde(sample.observed, sample.simulated, sample.subjects, self.measured)
        self.known = ~np.isnan(self.values)

    @cached_property
    def pooled(self) -> Statistics:
        return self.rows(self.sample.endpoint.pooled)[0]

    def rows(self, grouping: Grouping) -> list[Statistics]:
        members = grouping.take(self.measured).members()
        values, subjects = self.values[self.measured], self.sample.subjects[self.measured]
        return [summary(values[own], subjects[own]) for own in members]

    def caption(self, reading: str) -> str:
        params, sample = self.params, self.sample
        below, left_out = int(sample.endpoint.blq.sum()), number(self.pooled, "left_out")
        return sentences(
            wording.population(params, sample, int(self.known.sum()), int(number(self.pooled, "subjects"))),
            "Under the model, NPDE have mean 0 and variance 1; a negative value is over-prediction.",
            reading,
            f"{counted(below, 'record')} below {wording.limit(params)} {'is' if below == 1 else 'are'} left out, "
            "which raises the mean even under the true model."
            if below
            else None,
            f"{counted(above, 'record')} above the upper limit {'is' if above == 1 else 'are'} left out, "
            "which lowers the mean even under the true model."
            if (above := int(sample.endpoint.alq.sum()))
            else None,
            f"{counted(left_out, 'record has', 'records have')} no NPDE: the simulated values do not vary, or the "
            "subject's cannot be decorrelated."
            if left_out
            else None,
            wording.few_replicates(len(sample.simulated), "NPDE"),
        )


def table(found: NPDE, inputs: list[InputFile]) -> Exhibit:
    sample = found.sample
    counts = {"n": "Records", "subjects": "Subjects"} | (
        {"left_out": "No NPDE"} if found.pooled["left_out"] else {}
    )
    built = TableBuilder(
        [
            Column("Group", numeric=False),
            *map(Column, counts.values()),
            *(
                Column(header, spanner=name)
                for name in ("Mean", "Variance")
                for header in ("Estimate", "95% CI")
            ),
        ]
    )

    def cells(row: Statistics) -> list[Cell]:
        shown = [cell(row[name], count) for name in counts]
        for name in ("mean", "variance"):
            shown += [cell(row[name], two_decimals), interval(row, name, two_decimals)]
        return shown

    keys = {"analysis": "npde", "endpoint": sample.endpoint.value}
    for grouping in sample.strata:
        built.heading(grouping.name)
        for level, row in zip(grouping.levels, found.rows(grouping), strict=True):
            built.row(level, cells(row), few_flags(found.params, row))
            built.results += results(row, **keys, subgroup=grouping.name, level=level)
    built.row(POOLED, cells(found.pooled), few_flags(found.params, found.pooled), "total")
    built.results += results(found.pooled, **keys, subgroup=OVERALL, level=ALL)
    caption = sentences(
        found.caption(BY_SUBJECT),
        *(grouping.definition for grouping in sample.strata),
    )
    title = f"NPDE of {quantity(found.params, sample.endpoint)}" + ", by subgroup" * bool(sample.strata)
    return built.finish(
        slug("npde", sample.endpoint.value), title, caption, inputs, [spelled("NPDE", "CI")], ["npde"]
    )
