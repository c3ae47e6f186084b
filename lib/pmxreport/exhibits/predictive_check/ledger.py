"""The record ledger of a predictive check: from the rows read to the rows compared with simulations."""

import numpy as np

from pmxreport.data.simulations import Simulations
from pmxreport.document.blocks import InputFile
from pmxreport.document.numbers import count
from pmxreport.exhibits.diagnostics.ledger import opening
from pmxreport.exhibits.diagnostics.wording import on_observation
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.predictive_check.vpc import VPC
from pmxreport.exhibits.tables import results, sentences
from pmxreport.faults import counted, listed
from pmxreport.params.predictive_check import PredictiveCheck


def ledger(
    params: PredictiveCheck, simulations: Simulations, checks: list[VPC], inputs: list[InputFile]
) -> Exhibit:
    data, rows = simulations.data, len(simulations.table)
    table = opening(params, data)
    for check in checks:
        endpoint, checked = check.sample.endpoint, check.sample.checked
        steps = [
            ("without_observation", f"Left out: {params.observation} missing or not finite", ~checked, True),
            ("checked", "Compared with simulations", checked, True),
            (
                "blq",
                f"Of these, below the quantification limit ({data.blq_rule})",
                endpoint.blq,
                check.has_limit,
            ),
            ("alq", f"Of these, above the upper limit ({data.alq_rule})", endpoint.alq, False),
            (
                "uncorrectable",
                "Of these, not in the visual check: no prediction to correct by",
                check.uncorrectable,
                False,
            ),
            (
                "outside_bins",
                f"Of these, not in the visual check: {params.time} in no bin",
                check.outside_bins,
                False,
            ),
        ]
        if endpoint.value is not None:
            table.heading(f"{params.endpoint} {endpoint.value}")
        for name, label, records, always in steps:
            if name == "alq" and data.alq_rule is None:
                continue
            table.results += results({name: int(records.sum())}, analysis="ledger", endpoint=endpoint.value)
            if always or records.any():
                table.row(label, [count(records.sum())], kind="total" if name == "checked" else "body")
        for column in params.predictions:
            lacking = int((checked & ~endpoint.censored & ~np.isfinite(check.sample.predicted[column])).sum())
            keys = {"analysis": "ledger", "endpoint": endpoint.value, "prediction": column}
            table.results += results({"without_prediction": lacking}, **keys)
            if lacking:
                table.row(f"Of these, not in the errors: {column} missing or not finite", [count(lacking)])
    table.results += results(
        {"simulated_rows": rows, "replicates": simulations.replicates}, analysis="ledger"
    )
    caption = sentences(
        f"The {count(rows)} simulated rows are {count(simulations.replicates)} replicates of "
        f"{counted(rows // simulations.replicates, 'record' if simulations.with_events else 'observation')}, each "
        f"of which agrees with the data in {listed(simulations.compared)}.",
        None if simulations.timed else f"They have no column {params.time}, so times could not be compared.",
        "A record that is left out leaves every replicate.",
    )
    first = data.endpoints[0]
    unfair = [
        f"The groups by {each.name} are made from the observation, so they have no visual check and no NPDE."
        for each in first.groupings
        if on_observation(params, first, each)
    ]
    notes = [*simulations.cautions, *unfair, *data.remarks, *simulations.table.remarks]
    return table.finish(
        "ledger", "Records read, left out and compared with simulations", caption, inputs, notes
    )
