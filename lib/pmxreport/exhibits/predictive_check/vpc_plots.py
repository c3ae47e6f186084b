"""The figures of a visual predictive check, pooled and by subgroup, with their captions."""

from collections.abc import Iterator, Sequence

import numpy as np

from pmxreport.data.groups import Grouping
from pmxreport.document.blocks import InputFile
from pmxreport.document.layout import slug
from pmxreport.exhibits.diagnostics.parts import in_parts
from pmxreport.exhibits.diagnostics.wording import FEW
from pmxreport.exhibits.drawing import figure_exhibit
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.predictive_check import wording
from pmxreport.exhibits.predictive_check.vpc import VPC, Stratum
from pmxreport.exhibits.predictive_check.vpc_drawing import Axis, Panel, figure_of, has_dots, percentiles
from pmxreport.exhibits.tables import sentences
from pmxreport.faults import counted, listed

MOST_PANELS = 6
WIDE_RANGE = 30
"""The ratio of the highest observed percentile to the lowest, from which a logarithmic axis reads better."""


def pooled(check: VPC, inputs: list[InputFile]) -> Exhibit:
    """All records, on a linear axis and, where the values suit one, on a logarithmic axis too."""
    strata = [check.pooled]
    titles = ["Linear axis", "Logarithmic axis"] if _suits_log(check, strata, 1) else [""]
    panels = [Panel(check.pooled, Axis.of(check, strata, i > 0), title) for i, title in enumerate(titles)]
    return _exhibit(check, strata, panels, None, "", inputs)


def by_subgroup(check: VPC, inputs: list[InputFile]) -> Iterator[Exhibit]:
    for grouping, strata in check.by_subgroup:
        axis = Axis.of(check, strata, _suits_log(check, strata, WIDE_RANGE))
        panels = [
            Panel(
                each,
                axis,
                wording.level(each.subgroup, each.level),
                f"{counted(each.records, 'record')}, {counted(each.subjects, 'subject')}"
                + " (few)" * (each.subjects < FEW),
            )
            for each in strata
            if each.records
        ]
        for page, continued in in_parts(panels, MOST_PANELS):
            yield _exhibit(check, strata, page, grouping, continued, inputs)


def _suits_log(check: VPC, strata: list[Stratum], ratio: float) -> bool:
    observed = percentiles(strata, "observed_{}")
    if check.params.logarithms or not (observed > 0).any():
        return False
    if check.params.log_axis is not None:
        return check.params.log_axis
    return bool(observed.min() > 0 and observed.max() > ratio * observed.min())


def _exhibit(
    check: VPC,
    strata: list[Stratum],
    panels: Sequence[Panel],
    by: Grouping | None,
    continued: str,
    inputs: list[InputFile],
) -> Exhibit:
    """One figure of those that share the `strata`. The first carries the numbers of all."""
    endpoint = check.sample.endpoint.value
    names = ("observed_blq", "simulated_blq_upper") if check.has_limit else ()
    share = max((np.nanmax(each.series(name), initial=0) for each in strata for name in names), default=0)
    empty = [each.level for each in strata if not each.records]
    caption = sentences(
        wording.population(check.params, check.sample, check.pooled.records, check.pooled.subjects),
        f"{'Dots are records. ' * has_dots(check)}Lines join each bin's observed percentiles, and bands hold the "
        "middle 95% of the replicates' ones: a band above its line is over-prediction.",
        wording.bins(check),
        wording.vpc_rules(check),
        "BLQ: the share below the limit." if share else None,
        "The most extreme values are off the axis." if any(panel.axis.cuts_off for panel in panels) else None,
        by.definition if by else None,
        f"No records: {listed(empty, most=10)}." if empty else None,
        wording.few_replicates(len(check.sample.simulated), "simulated ranges"),
    )
    return figure_exhibit(
        figure_of(check, panels, share),
        slug("vpc", endpoint, by and by.name),
        wording.vpc_title(check) + (f", by {by.name}{continued}" if by else ""),
        caption,
        inputs,
        results=[] if continued else [result for each in strata for result in each.results(endpoint)],
        methods=["vpc"],
    )
