"""A table of prediction errors for each subgroup variable."""

from collections.abc import Iterator
from functools import partial

from pmxreport.data.groups import ALL, Grouping
from pmxreport.data.measurements import Endpoint
from pmxreport.document.blocks import Column
from pmxreport.document.glossary import spelled
from pmxreport.document.layout import slug
from pmxreport.document.numbers import count, decimals_for, fixed
from pmxreport.exhibits.chapter import inputs_of
from pmxreport.exhibits.diagnostics import wording
from pmxreport.exhibits.diagnostics.errors import Errors
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.tables import Cell, TableBuilder, cell, results, sentences
from pmxreport.params.diagnostics import Diagnostics
from pmxreport.stats.values import Statistics, number

FEW = 10
NAMES = {"mean_error": "ME", "mae": "MAE", "rmse": "RMSE", "median_ae": "MdAE"}


def error_tables(params: Diagnostics, endpoint: Endpoint, errors: list[Errors]) -> Iterator[Exhibit]:
    for i, grouping in enumerate(endpoint.groupings):
        yield _table(params, endpoint, grouping, [(each, each.levels[i]) for each in errors])
    if not endpoint.groupings:
        yield _table(params, endpoint, None, [(each, []) for each in errors])


def _table(
    params: Diagnostics,
    endpoint: Endpoint,
    grouping: Grouping | None,
    parts: list[tuple[Errors, list[Statistics]]],
) -> Exhibit:
    table = TableBuilder(
        [
            Column(grouping.name if grouping else "Group", numeric=False),
            Column("Assigned", spanner="Records"),
            Column("Evaluated", spanner="Records"),
            *([Column("Subjects")] if params.subject else []),
            *(
                Column(NAMES[name], spanner=wording.with_unit("Error", endpoint.unit))
                for name in params.metrics
            ),
        ]
    )
    for errors, rows in parts:
        keys = {"analysis": "errors", "endpoint": endpoint.value, "prediction": errors.prediction}
        table.heading(params.prediction_name(errors.prediction))
        for level, row in zip(grouping.levels, rows, strict=True) if grouping else ():
            table.row(level, _cells(params, row), _flags(params, row))
            table.results += results(row, **keys, subgroup=grouping and grouping.name, level=level)
        table.row(f"{ALL} (pooled)", _cells(params, errors.pooled), _flags(params, errors.pooled), "total")
        table.results += results(errors.pooled, **keys, subgroup=endpoint.pooled.name, level=ALL)
    caption = sentences(
        wording.population(params, endpoint),
        wording.sign(params),
        "Assigned: the group's records. Evaluated: those with an observation and this prediction, on which every "
        "metric is computed.",
        "Subjects: those with an evaluated record." if params.subject else None,
        grouping.definition if grouping else None,
        "The pooled row is computed from the records." if grouping else None,
    )
    notes = [spelled(*(NAMES[name] for name in params.metrics))]
    if grouping and grouping.column == endpoint.table.resolve(params.observation):
        notes.append(
            "These groups are made from the observation. Low values are low partly by chance, so even a true model "
            "over-predicts the low group and under-predicts the high one. Grouping by the prediction avoids this."
        )
    title = f"Prediction error of {wording.quantity(params, endpoint)}" + (
        f", by {grouping.name}" if grouping else ""
    )
    name = slug("errors", endpoint.value, grouping and grouping.name)
    return table.finish(name, title, caption, inputs_of(endpoint.table), notes, ["errors"])


def _cells(params: Diagnostics, row: Statistics) -> list[Cell]:
    """The row's metrics share the decimals that give its MAE three significant digits."""
    formatted = partial(fixed, decimals=max(decimals_for(number(row, "mae")), 0) if row["n"] else 0)
    counts = ["assigned", "n", "subjects"] if params.subject else ["assigned", "n"]
    return [
        *(cell(row[name], count) for name in counts),
        *(cell(row[name], formatted) for name in params.metrics),
    ]


def _flags(params: Diagnostics, row: Statistics) -> list[str]:
    unit = "subjects" if params.subject else "records"
    few = 0 < number(row, "subjects" if params.subject else "n") < FEW
    return [f"Few {unit}: fewer than {FEW}, so the metrics are imprecise."] if few else []
