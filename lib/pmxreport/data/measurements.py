"""The observations of a chapter, by endpoint, and the ledger of the records that are left out."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from pmxreport.data.groups import Grouping, group
from pmxreport.data.load import load
from pmxreport.data.observations import CENSORED, EVENTS, RESIDUALS, below_limit, marks, observations
from pmxreport.data.subjects import subjects_of
from pmxreport.data.table import Floats, Ints, Mask, Table
from pmxreport.data.where import columns_in, filtered
from pmxreport.faults import Refusal, counted, listed
from pmxreport.params.measured import Measured

ENDPOINTS = ("DVID", "CMT", "YTYPE", "PARAMCD")
MOST_ENDPOINTS = 50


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
        return reduce(np.logical_and, (np.isfinite(self.numbers(column)) for column in columns), ~self.blq)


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


def read_measurements(
    params: Measured, also: Iterable[str] = (), predictions: Iterable[str] | None = None
) -> Measurements:
    """Read and select a chapter's records. `also` names columns, or patterns, to keep if the table has them.

    The chapter is refused unless some record has an observation and one of the `predictions`, which are those
    of the parameters by default. Where there are none, an observation is enough, even below the limit.
    """
    limits = [name for name in (params.lloq, params.blq) if isinstance(name, str)]
    numbers = [params.observation, params.time, "PRED", *EVENTS, *RESIDUALS, *limits, *also]
    table = load(params, numbers, [params.endpoint, *ENDPOINTS, *CENSORED, "DTYPE"], marks(params))
    predictions = list(params.predictions if predictions is None else predictions)
    table.require(
        params.observation,
        *(params.subject, params.time, params.endpoint, *limits, *predictions),
        *(variable.column for variable in params.variables),
        *(*columns_in(params.where), *columns_in(params.observed_when)),
    )
    observed, rule = observations(table, params)
    kept = observed & filtered(table, params.where, params.origin, observed)
    _refuse_derived(table, params, kept)
    subjects = subjects_of(table, params.subject, kept) if params.subject else None
    blq, blq_rule = below_limit(table, params, kept)
    endpoints = []
    for value, unit, mask in _split(table, params, kept):
        groupings = [group(table, variable, mask, params.origin) for variable in params.variables]
        rows = np.flatnonzero(mask)
        own = None if subjects is None else subjects[rows]
        endpoints.append(
            Endpoint(table, value, unit, rows, own, blq[rows], Grouping.pooled(rows.size), groupings)
        )
    measurements = Measurements(
        table, int((~observed).sum()), rule, int((observed & ~kept).sum()), blq_rule, endpoints, table.remarks
    )
    _refuse_nothing_left(measurements, params.observation, predictions)
    return measurements


def _refuse_derived(table: Table, params: Measured, kept: Mask) -> None:
    """An ADaM data set marks copied and imputed records in DTYPE. They would count a sample twice."""
    named = [name.upper() for name in columns_in(params.where) + columns_in(params.observed_when)]
    if table.find("DTYPE") and table.find("PARAMCD") and "DTYPE" not in named:
        table.refuse(
            "DTYPE",
            kept & (table.labels("DTYPE").codes >= 0),
            "{} marks a derived record, which is no sample of its own",
            "Say in where which records count, as in `where: DTYPE == ''`.",
        )


def _split(table: Table, params: Measured, kept: Mask) -> list[tuple[str | None, str | None, Mask]]:
    """The value, the unit and the records of each endpoint."""
    if params.endpoint is None:
        _refuse_pooling(table, kept)
        return [(None, params.unit if isinstance(params.unit, str) else None, kept)]
    labels = table.labels(params.endpoint, kept)
    table.refuse(
        params.endpoint, kept & (labels.codes < 0), "the endpoint is missing", "Fill it in, or use where."
    )
    present = labels.take(kept).present()
    if len(present) > MOST_ENDPOINTS:
        raise Refusal(
            f"{params.origin}, endpoint: {params.endpoint} has {len(present):,} values, "
            "and a chapter may have "
            f"{MOST_ENDPOINTS} endpoints. Name the column that tells the outcomes apart."
        )
    units: dict[int | None, str | None]
    if isinstance(params.unit, dict):
        units = {labels.code_of(value): unit for value, unit in params.unit.items()}
        bare = [labels.text(code) for code in present if code not in units]
        if bare and not set(units) <= set(present):
            raise Refusal(
                f"{params.origin}, unit: the units are for {listed(params.unit)}, but {params.endpoint} "
                f"has {listed(bare)}. Write each entry as `value in the data: unit`."
            )
    else:
        units = dict.fromkeys(present, params.unit)
    return [(labels.text(code), units.get(code), kept & (labels.codes == code)) for code in present]


def _refuse_pooling(table: Table, kept: Mask) -> None:
    for name in filter(None, map(table.find, ENDPOINTS)):
        labels = table.labels(name, kept)
        if len(present := labels.take(kept).present()) > 1:
            raise Refusal(
                f"{table.name}: the observations have {len(present):,} values of {name} "
                f"({listed(map(labels.text, present), most=6)}), and outcomes are never pooled.",
                f"Write `endpoint: {name}` to report each on its own, or keep one with where.",
            )


def _refuse_nothing_left(records: Measurements, observation: str, predictions: list[str]) -> None:
    pairs = [[observation, prediction] for prediction in predictions] or [[observation]]
    if any(each.evaluated(*pair).any() for each in records.endpoints for pair in pairs):
        return
    blq = sum(int(each.blq.sum()) for each in records.endpoints)
    if blq and not predictions:
        return
    lacking = " or of ".join(filter(None, [observation, listed(predictions)]))
    reasons = {
        f"left out as doses or other events ({records.observation_rule})": records.non_observation,
        "left out by where": records.filtered,
        "below the limit": blq,
        f"without a value of {lacking}": sum(each.rows.size for each in records.endpoints) - blq,
    }
    account = listed(f"{counted(n, 'is', 'are')} {reason}" for reason, n in reasons.items() if n)
    raise Refusal(
        f"{records.table.name}: no record can be evaluated. Of {counted(len(records.table), 'record')}, "
        f"{account}.",
        "Check the file, the columns and the filters.",
    )
