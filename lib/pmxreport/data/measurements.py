"""The observations of a chapter, by endpoint, and the ledger of the records that are left out."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pmxreport.data.groups import Grouping, group
from pmxreport.data.load import load
from pmxreport.data.subjects import subjects_of
from pmxreport.data.table import Floats, Ints, Mask, Table
from pmxreport.data.where import filtered, passes
from pmxreport.faults import Refusal, listed
from pmxreport.params.coerce import number_text
from pmxreport.params.measured import Measured


@dataclass(frozen=True)
class Endpoint:
    """The observations of one outcome that pass `where`. Every array has an entry for each of them."""

    table: Table
    value: str | None
    """Its value in the `endpoint` column, where there is one."""
    unit: str | None
    rows: Ints
    subjects: Ints | None
    blq: Mask
    pooled: Grouping
    groupings: list[Grouping]

    def numbers(self, column: str) -> Floats:
        """A column's values. Records below the limit may hold anything, and give NaN if that is text."""
        needed = np.zeros(len(self.table), dtype=bool)
        needed[self.rows[~self.blq]] = True
        return self.table.numbers(column, needed)[self.rows]

    def evaluated(self, *columns: str) -> Mask:
        """The records that are not below the limit and have a finite value in each of the columns."""
        return ~self.blq & np.logical_and.reduce([np.isfinite(self.numbers(column)) for column in columns])


@dataclass(frozen=True)
class Measurements:
    table: Table
    non_observation: int
    observation_rule: str
    """Which records are not observations, in words."""
    filtered: int
    blq_rule: str | None
    """Which records are below the quantification limit, in words, where the parameters say."""
    endpoints: list[Endpoint]
    remarks: list[str]
    """What else a reader of the ledger should know about how the data were read."""


def read_measurements(params: Measured, also: Iterable[str] = ()) -> Measurements:
    """Read and select a chapter's records. `also` names number columns to keep if the table has them."""
    numbers = [params.observation, params.time, "MDV", "EVID", *also]
    table = load(params, numbers, labels=[params.endpoint])
    observed, rule = _observations(table, params)
    kept = observed & filtered(table, params.where, params.origin)
    subjects = subjects_of(table, params.subject, kept) if params.subject else None
    blq, blq_rule = _below_limit(table, params, kept)
    endpoints = []
    for value, mask in _split(table, params, kept):
        unit = params.unit.get(value or "") if isinstance(params.unit, dict) else params.unit
        groupings = [group(table, variable, mask, params.origin) for variable in params.variables]
        rows = np.flatnonzero(mask)
        own = None if subjects is None else subjects[rows]
        endpoints.append(
            Endpoint(table, value, unit, rows, own, blq[rows], Grouping.pooled(rows.size), groupings)
        )
    if not any(
        each.evaluated(params.observation, *[p]).any() for each in endpoints for p in params.predictions
    ):
        raise Refusal(
            f"{table.name}: no record can be evaluated: none has both {params.observation} and "
            f"{listed(params.predictions, 'or')}. Check the columns and the filters."
        )
    return Measurements(
        table, int((~observed).sum()), rule, int((observed & ~kept).sum()), blq_rule, endpoints, []
    )


def _observations(table: Table, params: Measured) -> tuple[Mask, str]:
    if params.observed_when:
        mask = passes(table, params.observed_when, f"{params.origin}, observed_when")
        return mask, f"failing {params.observed_when}"
    if flags := [name for name in ("MDV", "EVID") if table.find(name)]:
        return np.logical_and.reduce(
            [table.numbers(name) == 0 for name in flags]
        ), f"{listed(flags, 'or')} not 0"
    if table.nonmem:
        raise Refusal(
            f"{table.name}: nothing tells doses from observations. Table MDV, or give observed_when."
        )
    return np.ones(len(table), dtype=bool), "none marked"


def _below_limit(table: Table, params: Measured, kept: Mask) -> tuple[Mask, str | None]:
    blq, rules = np.zeros(len(table), dtype=bool), []
    if isinstance(params.blq, str):
        blq |= np.nan_to_num(table.numbers(params.blq, kept)) != 0
        rules.append(f"{params.blq} not 0")
    if params.lloq is not None:
        named = isinstance(params.lloq, str)
        limit = table.numbers(params.lloq, kept) if isinstance(params.lloq, str) else params.lloq
        blq |= table.numbers(params.observation, kept & ~blq) < limit
        rules.append(
            f"{params.observation} below {params.lloq if named else number_text(float(params.lloq))}"
        )
    return blq, listed(rules, "or") or None


def _split(table: Table, params: Measured, kept: Mask) -> list[tuple[str | None, Mask]]:
    if params.endpoint is None:
        return [(None, kept)]
    labels = table.labels(params.endpoint)
    return [(labels.text(code), kept & (labels.codes == code)) for code in labels.take(kept).present()]
