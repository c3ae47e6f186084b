"""Estimates from any other program, as a table of name, estimate and standard error."""

from typing import get_args

import numpy as np

from pmxreport.data.dataset import Dataset
from pmxreport.data.runs.run import Kind, Parameter, Run
from pmxreport.faults import Refusal
from pmxreport.vocabulary import Role
from pmxreport.wording import listed

_NAME, _ESTIMATE = Role("name parameter term"), Role("estimate value est est.")
_ERROR = Role("se", r"(std|standard)[ ._]*err(or)?")
MOST_PARAMETERS = 2_000


def is_table_of_estimates(table: Dataset) -> bool:
    return bool(_NAME.among(table.header) and _ESTIMATE.among(table.header))


def read_plain_run(table: Dataset, path: str, label: str) -> Run:
    if not is_table_of_estimates(table) or len(table) > MOST_PARAMETERS:
        raise Refusal(
            f"{path}: this is not a NONMEM listing, the results of Monolix, or a table of estimates.",
            f"Such a table has the columns name, estimate and se, and at most {MOST_PARAMETERS:,} rows.",
        )
    rows = np.arange(len(table))
    name, estimate = _NAME.among(table.header)[0], _ESTIMATE.among(table.header)[0]
    names, values = np.array(table.as_written(name, rows)), table.numbers(estimate)
    table.refuse(name, names == "", "the name is missing", "Give every parameter a name.")
    first = np.isin(rows, np.unique(names, return_index=True)[1])
    table.refuse(name, ~first, "{} is listed twice", "Give every parameter a name of its own.")
    table.refuse(estimate, ~np.isfinite(values), "the estimate is {}", "Give a number, or delete the row.")
    errors = np.full(len(table), np.nan)
    for column in _ERROR.among(table.header)[:1]:
        errors = table.numbers(column)
        table.refuse(column, (errors < 0) | np.isinf(errors), "{} cannot be a standard error", "Correct it.")
    fixed = (
        table.flags("fixed").tolist() if table.find("fixed") else [False if se > 0 else None for se in errors]
    )
    kinds = (
        [text.lower() for text in table.as_written("kind", rows)] if table.find("kind") else [""] * len(table)
    )
    known: dict[str, Kind] = {kind: kind for kind in get_args(Kind)}
    known[""] = "effect"
    if table.find("kind"):
        remedy = f"Give {listed(get_args(Kind), 'or')}."
        table.refuse("kind", np.array([kind not in known for kind in kinds]), "{} is not known", remedy)
    parameters = [
        Parameter(
            str(names[i]),
            known[kinds[i]],
            float(values[i]),
            float(errors[i]) if errors[i] > 0 and not fixed[i] else None,
            fixed[i],
            part=None if known[kinds[i]] == "effect" else "variability",
        )
        for i in rows
    ]
    estimated = None if None in fixed else fixed.count(False)
    return Run(
        label=label, path=path, program="", parameters=parameters, inputs=table.inputs, estimated=estimated
    )
