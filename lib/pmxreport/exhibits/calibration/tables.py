"""The chapter's main tables, and the two layouts that its tables share."""

import math
from collections.abc import Callable, Iterator, Sequence

from pmxreport.document.blocks import Column
from pmxreport.document.glossary import spelled
from pmxreport.document.numbers import count, fixed, p_value
from pmxreport.exhibits.calibration.estimates import (
    Contrast,
    Estimates,
    Level,
    by_level,
    family,
    heterogeneity_of,
    keys_of,
)
from pmxreport.exhibits.calibration.wording import SIGN, SPARSE, Wording
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.tables import Cell, Format, TableBuilder, cell, interval, results, sentences
from pmxreport.faults import counted, listed
from pmxreport.stats.values import Statistics


def under(spanner: str, *headers: str) -> list[Column]:
    return [Column(header, spanner=spanner) for header in headers]


def with_interval(row: Statistics, name: str, formatted: Format) -> list[Cell]:
    return [cell(row[name], formatted), interval(row, name, formatted)]


class GroupTable(TableBuilder):
    """Groups under their variable; or, with several analyses, each group with its analyses under it."""

    def __init__(self, words: Wording, columns: Sequence[Column]) -> None:
        super().__init__([Column("Group", numeric=False), *columns])
        self.words, self._heading = words, ""

    def put(self, level: Level, cells: Sequence[Cell], sparse: bool, label: str = "") -> None:
        heading = level.grouping.name if level.grouping.column else ""
        if analysis := self.words.analysis(level.prediction, level.period):
            heading, label = f"{heading}: {label}" if label else level.name, ", ".join(analysis)
        if heading != self._heading:
            self.heading(heading)
            self._heading = heading
        self.row(label or level.label, cells, [SPARSE] * sparse)

    def fill(
        self,
        analyses: list[Estimates],
        statistics: Callable[[Level], Statistics],
        cells: Callable[[Statistics], list[Cell]],
    ) -> "GroupTable":
        for levels in by_level(analyses):
            for level in levels:
                row = statistics(level)
                self.put(level, cells(row), level.group.sparse)
                self.results += results(row, analysis="calibration", **level.keys)
        return self


def side_by_side(
    words: Wording,
    analyses: list[Estimates],
    statistics: Callable[[Level], Statistics],
    shown: dict[str, tuple[str, Format]],
) -> Iterator[tuple[TableBuilder, str]]:
    """Tables of a few statistics with the analyses as columns, each with the end of its title."""
    for i, some in enumerate(chunks(words, analyses, 9 // len(shown))):
        headers = [header for header, _ in shown.values()]
        spanners = [", ".join(words.analysis(each.prediction, each.period)) for each in some]
        table = TableBuilder(
            [Column("Group", numeric=False), *(c for s in spanners for c in under(s, *headers))]
        )
        for levels in by_level(some):
            if levels[0].grouping.column and levels[0].index == 0:
                table.heading(levels[0].grouping.name)
            cells = []
            for level in levels:
                row = statistics(level)
                cells += [cell(row[name], formatted) for name, (_, formatted) in shown.items()]
                table.results += results(row, analysis="calibration", **level.keys)
            sparse = SPARSE if len(levels) == 1 else SPARSE.replace("Sparse", "Sparse in one column or more")
            table.row(levels[0].label, cells, [sparse] * any(level.group.sparse for level in levels))
        yield table, " (continued)" * (i > 0)


def chunks(words: Wording, analyses: list[Estimates], most: int) -> list[list[Estimates]]:
    """Even parts of at most so many analyses, keeping the models of a period together where they fit."""
    models = len(words.params.predictions)
    unit = models if models <= most else 1
    parts = math.ceil(len(analyses) / (most - most % unit))
    size = unit * math.ceil(len(analyses) / unit / parts)
    return [analyses[i : i + size] for i in range(0, len(analyses), size)]


def ledger(words: Wording) -> Exhibit:
    params, data = words.params, words.data
    steps = under("Left out", "Ended by the landmark", "No prediction")
    table = TableBuilder([Column("Step", numeric=False), Column("Rows"), *steps, Column("Evaluated")])
    totals = {"read": len(data.table), "filtered": len(data.table) - data.time.size}
    table.row("Read", [count(totals["read"]), "", "", ""])
    table.row(
        f"Left out by the filter ({params.where or 'none given'})", [count(totals["filtered"]), "", "", ""]
    )
    table.results += results({**totals}, analysis="ledger")
    for prediction in params.predictions:
        table.heading(params.prediction_name(prediction))
        evaluated = data.evaluated(prediction)
        for period in data.periods:
            rows, n = period.rows, int(evaluated[period.rows].sum())
            ended = int((data.time[rows] <= period.landmark).sum())
            row = {"rows": rows.size, "not_at_risk": ended, "unusable": rows.size - ended - n, "evaluated": n}
            table.row(f"From {words.span(period)}", [*map(count, row.values())])
            table.results += results({**row}, analysis="ledger", **keys_of(prediction, period))
    caption = sentences(
        "A row is one subject at one landmark and horizon. It is evaluated, or left out at the first step that applies.",
        "Ended by the landmark: the event, a competing event or censoring came at or before it.",
        "No subject column was named, so a subject with two rows would count twice." * (not params.subject),
    )
    return table.finish(
        "ledger",
        "Rows read, left out and evaluated",
        caption,
        words.inputs,
        [*data.table.remarks, words.selection],
    )


def calibration(words: Wording, analyses: list[Estimates]) -> Exhibit:
    counts = {
        "n": "All",
        "events": "Event",
        "competing_events": "Comp.",
        "censored": "Cens.",
        "at_risk": "At risk",
    }
    if not (competing := bool(words.params.competing_codes)):
        del counts["competing_events"]
    columns = [
        *under("Subjects", *counts.values()),
        *under("Risk (%)", "Pred.", "Obs.", "95% CI"),
        *under("Difference (points)", "Est.", "95% CI"),
    ]

    def cells(row: Statistics) -> list[Cell]:
        return [
            *(cell(row[name], count) for name in counts),
            cell(row["predicted"], words.percent),
            *with_interval(row, "observed", words.percent),
            *with_interval(row, "difference", words.percent),
        ]

    note = sentences(
        f"{'Comp., competing event; ' * competing}Cens., censored before the horizon; At risk, known to be event-free "
        "at the horizon; Pred., mean predicted; Obs., observed, with log-log limits (exact at 0 and 100%); Est., estimate;",
        spelled("CI"),
        words.intervals,
    )
    table = GroupTable(words, columns).fill(analyses, lambda level: level.group.row, cells)
    title, methods = f"Observed and predicted {words.target}", ["calibration-risk", "calibration-difference"]
    return table.finish("calibration", title, words.caption(SIGN), words.inputs, [note], methods)


def contrasts(words: Wording, analyses: list[Estimates], found: list[Contrast]) -> Exhibit:
    # With two levels the test of heterogeneity is the contrast's own, and is not printed again.
    tested = any(len(grouping.compared()) > 1 for grouping in words.data.groupings)
    columns = [*under("Contrast (points)", "Estimate", "SE", "95% CI"), *under("p", "Raw", "Holm")]
    table = GroupTable(words, columns + under("Heterogeneity", "Q", "df", "p") * tested)
    for i, grouping in enumerate(words.data.groupings, 1):
        for each in (each for each in found if each.level.grouping is grouping):
            row, level, reference = each.row, each.level, each.reference
            cells = [cell(row["contrast"], words.percent), cell(row["contrast_se"], words.percent)]
            cells += [
                interval(row, "contrast", words.percent),
                cell(row["p"], p_value),
                cell(row["p_holm"], p_value),
            ]
            sparse = level.group.sparse or reference.group.sparse
            table.put(level, cells + [""] * 3 * tested, sparse, f"{level.label} vs {reference.label}")
            table.results += results(row, analysis="contrasts", **level.keys, reference=reference.label)
        for levels in (each.variables[i] for each in analyses):
            row = heterogeneity_of(levels)
            table.results += results(row, analysis="contrasts", **levels[0].keys | {"level": "All"})
            if len(grouping.compared()) > 1:
                cells = [
                    cell(row["heterogeneity_q"], lambda q: fixed(q, 2)),
                    cell(row["heterogeneity_df"], count),
                ]
                cells = [*[""] * 5, *cells, cell(row["heterogeneity_p"], p_value)]
                table.put(levels[0], cells, any(level.group.sparse for level in levels), "all levels")
    sizes = listed(
        counted(len(family(found, prediction)), "comparison")
        + f" of {words.model(prediction)}" * words.several_models
        for prediction in words.params.predictions
    )
    caption = words.caption(
        "A contrast, A vs B, is observed − predicted risk in A less that in B, in percentage points, so a negative "
        "value is a shift towards over-prediction in A.",
        f"Holm's p is adjusted for {sizes}{', each model apart' * words.several_models}; the intervals are not adjusted.",
    )
    note = sentences(
        spelled("SE", "CI"),
        words.intervals,
        "A contrast's interval combines those of its two groups, and p comes from it, not from the estimate over its SE."
        * (words.params.interval == "mover"),
        "Q, Cochran's statistic across three or more levels, with its degrees of freedom (df) and unadjusted p."
        * tested,
    )
    title = f"Contrasts between groups: {words.target}"
    methods = ["calibration-risk", "calibration-difference", "calibration-contrasts"]
    return table.finish("contrasts", title, caption, words.inputs, [note], methods)
