"""The record ledger: from the rows read to the rows evaluated."""

from pmxreport.data.measurements import Measurements
from pmxreport.document.blocks import Column
from pmxreport.document.numbers import count
from pmxreport.exhibits.chapter import inputs_of
from pmxreport.exhibits.diagnostics.wording import selected
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.tables import TableBuilder, results
from pmxreport.params.diagnostics import Diagnostics
from pmxreport.params.measured import Measured
from pmxreport.stats.self_checks import require


def opening(params: Measured, data: Measurements) -> TableBuilder:
    """The steps that all endpoints and predictions share."""
    table = TableBuilder([Column("Step", numeric=False), Column("Records")])
    first = {"read": len(data.table), "non_observation": data.non_observation, "filtered": data.filtered}
    table.results += results(dict(first), analysis="ledger")
    table.row("Read", [count(first["read"])])
    table.row(
        f"Left out: doses and other non-observations ({data.observation_rule})", [count(data.non_observation)]
    )
    table.row(f"Left out by the filter ({params.where or 'none given'})", [count(data.filtered)])
    remaining = sum(endpoint.rows.size for endpoint in data.endpoints)
    require(first["read"] == data.non_observation + data.filtered + remaining, "the ledger does not add up")
    table.row("Observations assigned to subgroups", [count(remaining)], kind="total")
    return table


def ledger(params: Diagnostics, data: Measurements) -> Exhibit:
    table = opening(params, data)
    for endpoint in data.endpoints:
        for prediction in params.predictions:
            evaluated = endpoint.evaluated(params.observation, prediction)
            blq, alq, unusable, n = (
                int(mask.sum())
                for mask in (endpoint.blq, endpoint.alq, ~endpoint.censored & ~evaluated, evaluated)
            )
            require(
                blq + alq + unusable + n == endpoint.rows.size, f"the ledger of {prediction} does not add up"
            )
            keys = {"analysis": "ledger", "endpoint": endpoint.value, "prediction": prediction}
            table.results += results({"blq": blq, "unusable": unusable, "evaluated": n}, **keys)
            which = "" if endpoint.value is None else f", {params.endpoint} {endpoint.value}"
            rule = data.blq_rule or ("among the records read" if endpoint.ignored_blq else "none given")
            table.heading(params.prediction_name(prediction) + which)
            table.row(
                f"Left out: below the quantification limit ({rule})",
                [count(blq)],
            )
            if data.alq_rule:
                table.row(f"Left out: above the upper limit ({data.alq_rule})", [count(alq)])
                table.results += results({"alq": alq}, **keys)
            table.row(
                f"Left out: {params.observation} or {prediction} missing or not finite", [count(unusable)]
            )
            table.row("Evaluated", [count(n)], kind="total")
            if endpoint.ignored_blq:
                label = "Also below the limit: in the joined data set, but ignored by the run"
                table.row(label, [count(endpoint.ignored_blq)])
                table.results += results({"blq_ignored": endpoint.ignored_blq}, **keys)
    caption = "Every record read is either evaluated or left out at the first step that applies to it."
    notes = [*data.remarks, selected(params, data.table)]
    return table.finish(
        "ledger", "Records read, left out and evaluated", caption, inputs_of(data.table), notes
    )
