"""Ways in which simulations of the right design can still be no fair match for the data."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pmxreport import vocabulary
from pmxreport.chapters.predictive_check.params import PredictiveCheck
from pmxreport.chapters.predictive_check.replicates import Stack
from pmxreport.data.dataset import Dataset, Floats, Mask
from pmxreport.data.estimates import depends_on_observation
from pmxreport.data.limit_flags import flags_of
from pmxreport.data.measurements import Measurements
from pmxreport.data.observations import doses, flagged_as_other, present
from pmxreport.data.where import columns_in
from pmxreport.faults import Refusal
from pmxreport.wording import counted

SAME = 0.01  # relative; wider than the rounding of a table, or of the estimates that were simulated from


def settle_prediction(name: str, data: Measurements, stack: Stack) -> Iterator[str]:
    """Give the data a population prediction for every observation, and say if the simulations' differs.

    The first replicate supplies it where the data have no such column. It also does for records below the
    limit, since a fit under M3 writes a likelihood there.
    """
    table = data.table
    rows = np.concatenate([endpoint.rows for endpoint in data.endpoints])
    blq = np.concatenate([endpoint.censored for endpoint in data.endpoints])
    own = table.numbers(name, np.isin(np.arange(len(table)), rows))[rows] if table.alike(name) else None
    if own is not None and not stack.table.find(name):
        _refuse_likelihood(table, name, rows[blq & ~flagged_as_other(table)[rows]], stack.table.name)
        return
    if not stack.table.find(name):
        raise Refusal(
            f"Neither {table.name} nor {stack.table.name} has a column {name}.",
            "Name the column of population predictions, or add it to one of the tables.",
        )
    theirs = stack.values(name, rows, np.ones(rows.size, dtype=bool))
    first = theirs[0]
    if (theirs.max(axis=0) - theirs.min(axis=0) > SAME * np.abs(first)).any():
        if name.upper() != "PRED":
            raise Refusal(
                f"{stack.table.name}: {name} differs between replicates, so it is no population prediction.",
                "Name a prediction that has no random effects in it, such as PRED.",
            )
        yield f"{name} differs between replicates, so their parameters, doses or covariates do."
    if own is None:
        _put(table, name, rows, first, stack)
        table.remark(f"{name} is taken from the first replicate.")
    elif (differs := np.abs(first - own) > SAME * np.abs(own))[~blq].any():
        _refuse_likelihood(
            table, name, rows[blq & ~flagged_as_other(table)[rows]], "simulations of the same fit"
        )
        yield (
            f"{name} differs by over {SAME:.0%} between the data and the first replicate in "
            f"{counted(differs[~blq].sum(), 'record')}, so the simulations may be of other estimates. "
            "The data's values are used."
        )
    elif (blq & (differs | np.isnan(own))).any():
        _put(table, name, rows, np.where(blq, first, own), stack)
        table.remark(f"For records below the limit, {name} is taken from the first replicate.")


def _put(table: Dataset, name: str, rows: np.ndarray, values: Floats, stack: Stack) -> None:
    source, cells = np.full(len(table), -1), np.full(len(table), np.nan)
    source[rows], cells[rows] = stack.positions(rows), values
    if not table.find(name):
        table.header.append(stack.table.resolve(name))
    table.columns[table.resolve(name)] = replace(stack.table.column(name).take(source), cells=cells)


def _refuse_likelihood(table: Dataset, name: str, below: np.ndarray, source: str) -> None:
    residuals = [table.column(column).parsed[0] for column in present(table, vocabulary.NONMEM_RESIDUAL)]
    residuals = [column for column in residuals if np.nan_to_num(column).any()]
    if residuals:
        table.refuse(
            name,
            np.isin(np.arange(len(table)), below)
            & ~np.any(residuals, axis=0)
            & (table.column(name).parsed[0] != 0),
            "the record is below the limit and its residuals are 0, so under M3 {} is a likelihood and no prediction",
            f"Dataset {name} in {source}, from which it is then taken for these records.",
        )


def repeated(observed: Floats, simulated: Floats, checked: Mask, place: str) -> Iterator[str]:
    """Refuse simulations without chance in them, and tell of replicates that are copies."""
    digests = [hashlib.sha256(values[checked].tobytes()).digest() for values in simulated]
    if (distinct := len(set(digests))) == 1:
        held = (
            "it holds one replicate" if len(digests) == 1 else f"all {len(digests):,} replicates are the same"
        )
        raise Refusal(
            f"{place}: {held}, and a predictive check needs many that differ by chance.",
            "Name the column that has the random effects and the residual error in it with the key simulated, "
            "and simulate some hundreds of replicates.",
        )
    if copies := len(digests) - distinct:
        yield f"{counted(copies, 'replicate repeats', 'replicates repeat')} an earlier one, as when a seed is reused."
    if hashlib.sha256(observed[checked].tobytes()).digest() in digests:
        yield "A replicate is a copy of the observations."


def refuse_unfair(params: PredictiveCheck, data: Measurements) -> None:
    """Refuse groups and limits that cannot be applied to the replicates as they are to the observations."""
    table = data.table
    for variable, column in ((entry, name) for entry in params.variables for name in entry.columns):
        regrouped = not variable.cross and table.find(column) == table.find(params.observation)
        if not regrouped and depends_on_observation(table, params, column):
            raise Refusal(
                f"{params.origin}, subgroups: {column} depends on the observations, so even a right model would "
                "differ from its groups. Group by a covariate, a population prediction or the observation itself."
            )
    sides = {
        "lloq": [endpoint.blq for endpoint in data.endpoints],
        "uloq": [endpoint.alq for endpoint in data.endpoints],
    }
    for key, censored in sides.items() if params.population_predictions else ():
        if getattr(params, key) is None and np.concatenate(censored).any():
            raise Refusal(
                f"{params.origin}: some observations are beyond a quantification limit, and simulated values must "
                f"be left out by the same limit. Give {key} too."
            )


def selected(params: PredictiveCheck, data: Measurements) -> Iterator[str]:
    """Records that were dropped for their value leave the replicates whatever their value is there."""
    table = data.table
    for rule in filter(None, (params.where, params.observed_when)):
        if any(depends_on_observation(table, params, name) for name in columns_in(rule)):
            yield (
                f"The rule {rule} selects records by their observed value, and simulated values are not selected "
                "in the same way. Even a right model can then differ from the data."
            )
    names = [params.blq] if isinstance(params.blq, str) else present(table, vocabulary.LIMIT_FLAG)
    rules = columns_in(params.where) + columns_in(params.observed_when)
    for name in names if any(map(vocabulary.MISSING_FLAG.matches, rules)) else ():
        lost = flags_of(table, name).below & flagged_as_other(table) & ~doses(table)
        for endpoint in data.endpoints:
            lost[endpoint.rows] = False
        if lost.any():
            yield (
                f"The filter on MDV leaves out {counted(lost.sum(), 'sample')} flagged in {name}, so the check "
                "lacks its lowest observations, and even a right model seems to under-predict."
            )
