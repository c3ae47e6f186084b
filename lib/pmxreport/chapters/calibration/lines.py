"""The layout that the chapter's tables share: a line for each period, group and model."""

from collections.abc import Callable, Sequence

from pmxreport.chapters.calibration.captions import EVERYONE, RiskView
from pmxreport.chapters.calibration.results import span_of
from pmxreport.document.blocks import Column
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.table import Cell, Show, TableBuilder
from pmxreport.exhibits.view import ExhibitText
from pmxreport.results.groups import AnyResult

FEW_PERIODS = 4
"""Up to so many, the groups of one period stand together. With more, the periods of one group do."""


def lined_table(
    view: RiskView,
    text: ExhibitText,
    rows: Sequence[AnyResult],
    columns: Sequence[Show],
    *,
    shared: Sequence[Show] = (),
    results: Sequence[AnyResult] | None = None,
    name: Callable[[AnyResult], str] = lambda row: row.label,
    models: bool = True,
) -> Exhibit:
    """The `shared` columns are printed once for the models that agree on them. Without `models`, no line names one."""
    models = models and len(set(map(view.model, rows))) > 1
    headers = [Column(show.header, spanner=show.spanner) for show in (*shared, *columns)]
    headers[len(shared) : len(shared)] = [Column("Model", numeric=False)] if models else []
    table = TableBuilder([Column("Group", numeric=False), *headers])
    above, before, counted = "", ("", ""), list[Cell]()
    for row in _in_order(view, rows):
        heading, label = place = _place(view, row, name)
        if heading and heading != above:
            table.heading(above := heading)
        counts, own = (
            [table.cell_of(row, show.names, show.cell(row)) for show in some] for some in (shared, columns)
        )
        repeated = place == before and counts == counted
        cells = [*([""] * len(counts) if repeated else counts), *own]
        if models:
            cells.insert(len(counts), view.model(row))
        table.row(label, cells, row.flags)
        before, counted = place, counts
    return table.finish(text, rows if results is None else results)


def _in_order(view: RiskView, rows: Sequence[AnyResult]) -> list[AnyResult]:
    variables = {grouping.name: i for i, grouping in enumerate(view.groupings)}
    levels = {level: i for i, level in enumerate(dict.fromkeys((row.subgroup, row.level) for row in rows))}

    def key(row: AnyResult) -> tuple[tuple[float, float], ...]:
        group = variables.get(row.subgroup, -1), levels[row.subgroup, row.level]
        return (span_of(row), group) if len(view.periods) <= FEW_PERIODS else (group, span_of(row))

    return sorted(rows, key=key)


def _place(view: RiskView, row: AnyResult, name: Callable[[AnyResult], str]) -> tuple[str, str]:
    """The heading that a line stands under, and its label."""
    if len(view.periods) == 1:
        return ("", EVERYONE) if row.pooled else (row.heading, name(row))
    group = EVERYONE if row.pooled else f"{row.heading}: {name(row)}"
    if len(view.periods) <= FEW_PERIODS and view.groupings:
        return f"From {view.period(row)}", group
    return group, view.period(row)
