"""The observations of a chapter, by endpoint, and the ledger of the records that are left out.

`read_measurements` is the whole way of a record from its file to its group, one call for each step.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, reduce

import numpy as np

from pmxreport import vocabulary
from pmxreport.data import guards
from pmxreport.data.dataset import Dataset, Floats, Ints, Mask
from pmxreport.data.groups import Grouping, group, require_shared
from pmxreport.data.limits import Censoring, ignored_below_limit
from pmxreport.data.load import load_with_unjoined
from pmxreport.data.observations import SAMPLES_USED, marks, next_samples, outcomes, record_kinds
from pmxreport.data.subjects import subjects_of
from pmxreport.data.where import columns_in, filtered
from pmxreport.faults import Refusal
from pmxreport.params.measured import Measured
from pmxreport.wording import counted, listed

MOST_ENDPOINTS = 50


@dataclass(frozen=True)
class Endpoint:
    """The samples of one outcome that pass `where`. Every array has an entry for each of them."""

    table: Dataset
    value: str | None
    """Its value in the `endpoint` column, where there is one."""
    unit: str | None
    rows: Ints
    subjects: Ints | None
    blq: Mask
    alq: Mask
    """The samples below the lower quantification limit, and above the upper one."""
    pooled: Grouping
    groupings: list[Grouping]
    ignored_records: Ints = field(default_factory=lambda: np.arange(0))
    """Further samples below the limit, which only the data set has: see `ignored_below_limit`."""

    @property
    def ignored_blq(self) -> int:
        return self.ignored_records.size

    @property
    def all_groupings(self) -> list[Grouping]:
        return [self.pooled, *self.groupings]

    @property
    def censored(self) -> Mask:
        return self.blq | self.alq

    def numbers(self, column: str) -> Floats:
        """A column's values. Censored records may hold anything, and give NaN if that is text."""
        values = self.table.numbers(column, self._within_limits)
        return values if self.rows.size == values.size else values[self.rows]

    @cached_property
    def _within_limits(self) -> Mask:
        return self.table.mask(self.rows[~self.censored])

    def evaluated(self, *columns: str) -> Mask:
        """The records that are within the limits and have a finite value in each of the columns."""
        finite = (np.isfinite(self.numbers(column)) for column in columns)
        return reduce(np.logical_and, finite, ~self.censored)


@dataclass(frozen=True)
class Measurements:
    """A chapter's samples by endpoint, with the counts and rules of the rows that were set aside."""

    table: Dataset
    observed: Mask
    """The rows that are coded as observations."""
    samples: Mask
    """Those, and the rows beyond a limit that are coded as no observations."""
    observation_rule: str
    """Which records are not observations, in words."""
    filtered: int
    blq_rule: str | None
    alq_rule: str | None
    """Which records are below the lower limit and above the upper one, in words, where anything says."""
    endpoints: list[Endpoint]
    remarks: list[str]
    """What else a reader of the ledger should know about how the data were read."""
    not_forecast: int = 0
    """With `forecast`, the copies of samples that are not their forecast from all before them."""

    @property
    def non_observation(self) -> int:
        return int((~self.samples).sum())


def read_measurements(
    params: Measured,
    also: Iterable[str] = (),
    predictions: Iterable[str] | None = None,
    forecast: bool = False,
    restore: bool = False,
) -> Measurements:
    """Read and select a chapter's records. `also` names columns, or patterns, to keep if the table has them.

    The chapter is refused unless some record has an observation and one of the `predictions`, which are those
    of the parameters by default. Where there are none, an observation is enough, even below the limit.
    With `restore`, the samples below the limit that a run ignored are among the records.
    """
    predictions = list(params.predictions if predictions is None else predictions)
    if forecast:
        also = [*also, SAMPLES_USED]
    table, unjoined = _load(params, also, predictions, restore)

    # Which records count: samples, chosen as forecasts if those are asked for, that pass `where`.
    kinds, chosen = record_kinds(table, params), np.ones(len(table), dtype=bool)
    if forecast:
        kinds, chosen = next_samples(table, params, kinds)
    censoring = Censoring(table, params, kinds)
    samples = kinds.observed | censoring.censored
    passing = filtered(table, params.where, params.origin, samples)
    kept = samples & chosen & passing
    guards.refuse_derived(table, params, kept)
    subjects = None
    if params.subject:
        time = table.column(params.time).numbers if params.time else None
        subjects = subjects_of(table, params, kept, time)
    if not params.discrete:
        guards.refuse_doubtful_censoring(censoring, passing)

    # In which endpoint and groups each of them is.
    endpoints = []
    for value, unit, records in _split_by_endpoint(table, params, kept):
        guards.refuse_pooling(table, params, records, value)
        groupings = [group(table, variable, records, params) for variable in params.variables]
        guards.refuse_copies(table, params, records, subjects, groupings)
        if not params.discrete:
            guards.refuse_other_scale(table, params, records & ~censoring.censored, unit)
            guards.refuse_piles(censoring, records, unit, subjects)
        rows = np.flatnonzero(records)
        ignored = (ignored_below_limit(table, rest, params, records, params.where)[1] for rest in unjoined)
        endpoints.append(
            Endpoint(
                table=table,
                value=value,
                unit=unit,
                rows=rows,
                subjects=None if subjects is None else subjects[rows],
                blq=censoring.below.records[rows],
                alq=censoring.above.records[rows],
                pooled=Grouping.pooled(rows.size),
                groupings=groupings,
                ignored_records=max(ignored, key=len, default=np.arange(0)),
            )
        )
    rule = kinds.rule
    if (samples & ~kinds.observed).any():
        rule += ", but for samples beyond a limit"
    measurements = Measurements(
        table=table,
        observed=kinds.observed,
        samples=samples,
        observation_rule=rule,
        filtered=int((samples & chosen & ~kept).sum()),
        not_forecast=int((samples & ~chosen).sum()),
        blq_rule=censoring.below.rule,
        alq_rule=censoring.above.rule,
        endpoints=endpoints,
        remarks=table.remarks,
    )
    _refuse_nothing_left(measurements, params.observation, predictions)
    return measurements


def _load(
    params: Measured, also: Iterable[str], predictions: list[str], restore: bool
) -> tuple[Dataset, list[Dataset]]:
    """The table, which has every column that the parameters name; and the rows of other tables that joined none."""
    keys = params.endpoint, params.lloq, params.uloq, params.blq
    named = [name for name in keys if isinstance(name, str)]
    named += params.individual_parameters or ()
    columns = [*named, *vocabulary.OF_RECORDS, *also]
    table, unjoined = load_with_unjoined(params, columns, marks(params), restore)
    if restore and not predictions:
        guards.refuse_unplaced(table, params)
    require_shared(table, params)
    table.require(
        *(params.observation, *params.subject_columns, params.time, *named, *predictions),
        *(params.covariates or ()),
        *params.subgroup_columns,
        *(*columns_in(params.where), *columns_in(params.observed_when)),
    )
    return table, unjoined


def _split_by_endpoint(
    table: Dataset, params: Measured, kept: Mask
) -> list[tuple[str | None, str | None, Mask]]:
    """The value, the unit and the records of each endpoint."""
    if params.endpoint is None:
        return [(None, params.unit if isinstance(params.unit, str) else None, kept)]
    labels = outcomes(table, params.endpoint, kept)
    missing = kept & (labels.codes < 0)
    table.refuse(params.endpoint, missing, "the endpoint is missing", "Fill it in, or use where.")
    codes = labels.take(kept).present()
    if len(codes) > MOST_ENDPOINTS:
        raise Refusal(
            f"{params.origin}, endpoint: {params.endpoint} has {len(codes):,} values, and a chapter may have "
            f"{MOST_ENDPOINTS} endpoints. Name the column that tells the outcomes apart."
        )
    if not isinstance(params.unit, dict):
        return [(labels.text(code), params.unit, kept & (labels.codes == code)) for code in codes]
    units = {labels.code_of(value): unit for value, unit in params.unit.items()}
    bare = [labels.text(code) for code in codes if code not in units]
    if bare and not set(units) <= set(codes):
        raise Refusal(
            f"{params.origin}, unit: the units are for {listed(params.unit)}, but {params.endpoint} "
            f"has {listed(bare)}. Write each entry as `value in the data: unit`."
        )
    return [(labels.text(code), units.get(code), kept & (labels.codes == code)) for code in codes]


def _refuse_nothing_left(records: Measurements, observation: str, predictions: list[str]) -> None:
    pairs = [[observation, prediction] for prediction in predictions] or [[observation]]
    if any(endpoint.evaluated(*pair).any() for endpoint in records.endpoints for pair in pairs):
        return
    blq = sum(int(endpoint.censored.sum()) for endpoint in records.endpoints)
    if blq and not predictions:
        return
    lacking = " or of ".join(filter(None, [observation, listed(predictions)]))
    limits = listed(filter(None, [records.blq_rule, records.alq_rule]), "or")
    reasons = {
        f"left out as doses or other events ({records.observation_rule})": records.non_observation,
        "left out by where": records.filtered,
        f"taken as beyond a quantification limit ({limits})": blq,
        f"without a value of {lacking}": sum(endpoint.rows.size for endpoint in records.endpoints) - blq,
    }
    account = listed(f"{counted(n, 'is', 'are')} {reason}" for reason, n in reasons.items() if n)
    raise Refusal(
        f"{records.table.name}: no record can be evaluated. Of {counted(len(records.table), 'record')}, "
        f"{account}.",
        *records.table.remarks,
        "Check the file, the columns and the filters.",
    )
