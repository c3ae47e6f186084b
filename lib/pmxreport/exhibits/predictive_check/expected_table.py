"""Each subgroup's prediction errors, beside the range that the true model would give."""

from collections.abc import Iterator, Sequence

from pmxreport.data.groups import OVERALL
from pmxreport.document.blocks import Column, InputFile, Result
from pmxreport.document.layout import slug
from pmxreport.document.numbers import count
from pmxreport.exhibits.diagnostics import columns
from pmxreport.exhibits.diagnostics.parts import in_parts
from pmxreport.exhibits.diagnostics.wording import POOLED, few_flags, population, quantity, sign, with_unit
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.predictive_check import wording
from pmxreport.exhibits.predictive_check.expected import Expected, Level
from pmxreport.exhibits.tables import Cell, TableBuilder, cell, interval, results, sentences
from pmxreport.params.predictive_check import PredictiveCheck
from pmxreport.stats.metrics import METRICS
from pmxreport.stats.values import number

SIDE_BY_SIDE = 3
_PAIR = "Obs.", "True model"


def heading(params: PredictiveCheck, found: Expected, metric: str) -> str:
    return with_unit(columns.NAMES[metric], columns.unit_of(metric, params, found.sample.endpoint.unit))


def title(params: PredictiveCheck, found: Expected) -> str:
    return (
        f"Error of {params.prediction_name(found.prediction)} of {quantity(params, found.sample.endpoint)}, "
        "and what the true model would give"
    )


def caption(params: PredictiveCheck, found: Expected, reading: str) -> str:
    sample = found.sample
    replicates = len(sample.simulated)
    return sentences(
        population(params, sample.endpoint),
        sign(params),
        f"{reading} the middle 95% of the same metric over {count(replicates)} replicates, with simulated values "
        "in place of the observations" + (" and the same limit." if sample.limit is not None else "."),
        "Groups on the observation are formed anew in each replicate: low values are low partly by chance, so "
        "even the true model has a mean error there."
        if len(sample.strata) < len(sample.endpoint.groupings)
        else None,
        *(grouping.definition for grouping, _ in found.by_subgroup),
        wording.few_replicates(replicates, "simulated ranges"),
    )


def numbers(found: Expected) -> list[Result]:
    keys = {"endpoint": found.sample.endpoint.value, "prediction": found.prediction}
    rows = [
        (OVERALL, found.pooled),
        *((each.name, row) for each, levels in found.by_subgroup for row in levels),
    ]
    return [
        result
        for subgroup, level in rows
        for analysis, row in (("errors", level.observed), ("expected_errors", level.expected))
        for result in results(row, analysis=analysis, subgroup=subgroup, level=level.name, **keys)
    ]


def methods_of(metrics: Sequence[str]) -> list[str]:
    return ["errors", *["relative-errors"] * bool(set(metrics) - set(columns.ABSOLUTE)), "expected-errors"]


def tables(params: PredictiveCheck, found: Expected, inputs: list[InputFile]) -> Iterator[Exhibit]:
    for metrics, continued in in_parts(params.metrics, SIDE_BY_SIDE):
        table = _table(params, found, metrics)
        table.results += numbers(found)
        text = caption(params, found, "n: evaluated records. Obs.: observed. True model:")
        name = slug("expected-errors", found.sample.endpoint.value, found.prediction)
        notes, methods = [columns.definitions(params, metrics)], methods_of(metrics)
        yield table.finish(name, title(params, found) + continued, text, inputs, notes, methods)


def _table(params: PredictiveCheck, found: Expected, metrics: Sequence[str]) -> TableBuilder:
    rows = [found.pooled.observed, *(level.observed for _, levels in found.by_subgroup for level in levels)]
    sizes = [number(row, "mae") for row in (*rows, found.pooled.expected)]
    used = {METRICS[name].count for name in metrics}
    counts = {"n": "n"} | {
        name: header
        for name, header in (("n_relative", "n for %"), ("n_fold", "n for fold"))
        if name in used and any(row[name] != row["n"] for row in rows)
    }
    counts["subjects"] = "Subjects"
    paired = [Column(header, spanner=heading(params, found, name)) for name in metrics for header in _PAIR]
    table = TableBuilder([Column("Group", numeric=False), *map(Column, counts.values()), *paired])

    def cells(level: Level) -> list[Cell]:
        row = [cell(level.observed[name], count) for name in counts]
        for name in metrics:
            formatted = columns.formatter(name, sizes, number(level.observed, "mae"))
            row += [cell(level.observed[name], formatted), interval(level.expected, name, formatted)]
        return row

    for grouping, levels in found.by_subgroup:
        table.heading(grouping.name)
        for level in levels:
            table.row(level.name, cells(level), few_flags(params, level.observed))
    table.row(POOLED, cells(found.pooled), few_flags(params, found.pooled.observed), "total")
    return table
