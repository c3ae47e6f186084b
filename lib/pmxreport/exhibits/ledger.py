"""The ledger: every record read, counted at the step at which it is left out or evaluated."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from pmxreport.data.measurements import Measurements
from pmxreport.data.observations import NONE_MARKED
from pmxreport.document.blocks import Column
from pmxreport.document.numbers import count
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.table import TableBuilder
from pmxreport.exhibits.view import ExhibitText
from pmxreport.params.records import Parameters
from pmxreport.results.groups import AnyResult, GroupResult
from pmxreport.stats.self_checks import require

RECORDS = (Column("Records"),)
_NOT_FORECAST = "Left out: samples as fitted, or as forecast from fewer than all before them"


@dataclass(frozen=True)
class Step:
    """A line of the ledger, with a count for each column. Without a label, it goes only into `results.csv`."""

    label: str | None
    counts: dict[str, Any]
    keys: dict[str, Any] = field(default_factory=dict)
    total: bool = False
    reported: bool = True
    """Whether its counts go into `results.csv`."""

    @classmethod
    def filtered(cls, params: Parameters, records: int) -> "Step":
        return cls(params.where and f"Left out by the filter ({params.where})", {"filtered": records})


def ledger(text: ExhibitText, steps: Iterable[Step | str], columns: Sequence[Column] = RECORDS) -> Exhibit:
    """The table of some steps. Text among them is a heading."""
    table, results = TableBuilder([Column("Step", numeric=False), *columns]), list[AnyResult]()
    for step in steps:
        if isinstance(step, str):
            table.heading(step)
            continue
        result: AnyResult = GroupResult(step.counts, keys={"analysis": "ledger", **step.keys})
        if step.label:
            cells = [table.cell_of(result, [name], count(n)) for name, n in step.counts.items()]
            cells += [""] * (len(columns) - len(cells))
            table.row(step.label, cells, kind="total" if step.total else "body")
        if step.reported:
            results.append(result)
    return table.finish(text, results)


def opening_steps(params: Parameters, data: Measurements) -> list[Step]:
    """The steps that all endpoints and predictions of measurements share."""
    read, assigned = len(data.table), sum(endpoint.rows.size for endpoint in data.endpoints)
    require(
        read == data.non_observation + data.not_forecast + data.filtered + assigned,
        "the ledger does not add up",
    )
    others = f"Left out: doses and other non-observations ({data.observation_rule})"
    fitted, rest = data.table.fitted, read - data.non_observation
    of_listing = (
        "Observations that the listing counts"
        if fitted == rest
        else "Of the rest, fitted, as the listing counts"
    )
    as_the_run = fitted is not None and not data.table.restored
    return [
        *_in_data_set(data.table.left_out or {}, read),
        Step("Read by the run" if as_the_run else "Read", {"read": read}),
        Step(
            None if data.observation_rule == NONE_MARKED else others,
            {"non_observation": data.non_observation},
        ),
        *([] if fitted is None else [Step(of_listing, {"fitted": fitted})]),
        *[Step(_NOT_FORECAST, {"not_forecast": data.not_forecast})] * bool(data.not_forecast),
        Step.filtered(params, data.filtered),
        Step(
            "Observations" if assigned < read and assigned != fitted else None,
            {"assigned": assigned},
            total=True,
            reported=False,
        ),
    ]


def _in_data_set(left_out: dict[str, int], read: int) -> list[Step]:
    """A run's data set, and the records that each of its filters is the first to leave out."""
    whole = read + sum(left_out.values())
    steps = [Step("In the run's data set" if whole > read else None, {"data_set": whole})] if left_out else []
    return steps + [
        Step(f"Left out by the run ({rule})", {"ignored": n}, {"level": rule})
        for rule, n in left_out.items()
        if n
    ]
