"""The tables of level against reference, and of model against model."""

from collections.abc import Sequence
from itertools import groupby

from pmxreport.data.measurements import Endpoint
from pmxreport.document.blocks import Column
from pmxreport.document.glossary import spelled
from pmxreport.document.layout import slug
from pmxreport.document.numbers import count, p_value
from pmxreport.exhibits.chapter import inputs_of
from pmxreport.exhibits.diagnostics import wording
from pmxreport.exhibits.diagnostics.columns import (
    ABSOLUTE,
    NAMES,
    definitions,
    error_unit,
    formatter,
    sizes_of,
)
from pmxreport.exhibits.diagnostics.differences import Difference
from pmxreport.exhibits.diagnostics.errors import Errors, all_rows
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.tables import Cell, TableBuilder, cell, interval, results, sentences
from pmxreport.faults import counted, listed
from pmxreport.params.scored import Scored
from pmxreport.stats.errors import CONTRASTS
from pmxreport.stats.multiplicity import tested
from pmxreport.stats.values import number

HEADERS = {"n": "Records", "subjects": "Subjects", "p": "p", "p_holm": "Holm p"}


class _Differences(TableBuilder):
    """The mean error with its test, and the first other of the chosen metrics that has a contrast."""

    def __init__(
        self,
        params: Scored,
        endpoint: Endpoint,
        errors: Sequence[Errors],
        analysis: str,
        counts: list[str],
        tests: list[str],
    ) -> None:
        self.params, self.endpoint, self.analysis = params, endpoint, analysis
        self.sizes = sizes_of(all_rows(errors))
        self.counts = [name for name in counts if params.subject or name != "subjects"]
        others = [name for name in params.metrics if name in CONTRASTS and name != "mean_error"]
        self.tests = {"mean_error": tests if params.subject else [], (others or ["mae"])[0]: []}
        columns = [Column("Group", numeric=False), *(Column(HEADERS[name]) for name in self.counts)]
        for metric, its_tests in self.tests.items():
            unit = error_unit(params, endpoint.unit) if metric in ABSOLUTE else "% points"
            headers = ["Difference", *["95% CI"] * bool(params.subject), *map(HEADERS.__getitem__, its_tests)]
            columns += [Column(header, spanner=wording.with_unit(NAMES[metric], unit)) for header in headers]
        super().__init__(columns)

    def add(self, prediction: str, difference: Difference) -> None:
        row, size = difference.row, max(number(side, "mae") for side in difference.sides)
        cells: list[Cell] = [cell(row[name], count) for name in self.counts]
        for metric, tests in self.tests.items():
            formatted, name = formatter(metric, self.sizes, size), CONTRASTS[metric]
            cells.append(cell(row[name], formatted))
            cells += [interval(row, name, formatted)] if self.params.subject else []
            cells += [cell(row[test], p_value) for test in tests]
        flags = wording.few_flags(self.params, *difference.sides)
        if difference.grouping is self.endpoint.pooled:
            self.row(wording.POOLED, cells, flags, "total")
        else:
            self.row(difference.level, cells, flags)
        keys = {
            "subgroup": difference.grouping.name,
            "level": difference.level,
            "reference": difference.reference,
        }
        self.results += results(
            row, analysis=self.analysis, endpoint=self.endpoint.value, prediction=prediction, **keys
        )

    def exhibit(self, prediction: str | None, title: str, caption: str, notes: Sequence[str]) -> Exhibit:
        params, endpoint = self.params, self.endpoint
        note = sentences(
            definitions(params, list(self.tests)),
            spelled("CI") if params.subject else None,
            wording.intervals(params),
        )
        return self.finish(
            slug(self.analysis, endpoint.value, prediction),
            title,
            sentences(
                wording.population(params, endpoint),
                wording.sign(params),
                caption,
                wording.cut_points(params),
            ),
            inputs_of(endpoint.table),
            [note, wording.selection_effect(params, endpoint, *endpoint.groupings), *notes],
            ["errors", *["error-intervals", "error-differences"] * bool(params.subject)],
        )


def contrast_table(
    params: Scored,
    endpoint: Endpoint,
    errors: list[Errors],
    contrasts: list[list[Difference]],
    notes: Sequence[str],
) -> Exhibit:
    """`contrasts` has those of each prediction."""
    table = _Differences(params, endpoint, errors, "contrasts", [], ["p", "p_holm"])
    for each, rows in zip(errors, contrasts, strict=True):
        for (name, reference), differences in groupby(rows, lambda row: (row.grouping.name, row.reference)):
            table.heading(f"{params.prediction_name(each.prediction)}, by {name}: against {reference}")
            for difference in differences:
                table.add(each.prediction, difference)
    sizes = listed(
        f"{counted(len(tested(each.row for each in rows)), 'test')} of {its.prediction}"
        for its, rows in zip(errors, contrasts, strict=True)
    )
    apart = ", each apart" if len(errors) > 1 else ""
    caption = sentences(
        "A difference is the group's metric less that of the reference in its heading.",
        f"p is the two-sided test of the difference in ME, and Holm p is adjusted for {sizes}{apart}; "
        "the intervals are not adjusted."
        if params.subject
        else None,
    )
    title = f"Differences between subgroups in the error of {wording.quantity(params, endpoint)}"
    return table.exhibit(None, title, caption, notes)


def comparison_table(
    params: Scored,
    endpoint: Endpoint,
    pair: tuple[Errors, Errors],
    rows: list[Difference],
    notes: Sequence[str],
) -> Exhibit:
    later, first = (each.prediction for each in pair)
    table = _Differences(params, endpoint, pair[::-1], "comparisons", ["n", "subjects"], ["p"])
    for name, differences in groupby(rows[:-1], lambda each: each.grouping.name):
        table.heading(name)
        for difference in differences:
            table.add(later, difference)
    table.add(later, rows[-1])
    caption = sentences(
        f"A difference is the metric of {later} less that of {first}, on the records that are evaluated for both.",
        "p is the two-sided, paired test of the difference in ME, and is not adjusted."
        if params.subject
        else None,
        "A prediction that was fitted to these same observations wins by construction.",
    )
    title = (
        f"Error of {wording.quantity(params, endpoint)}: "
        f"{params.prediction_name(later)} against {params.prediction_name(first)}"
    )
    return table.exhibit(later, title, caption, notes)
