"""A chapter's observations, each with its simulated replicates."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from pmxreport import vocabulary
from pmxreport.chapters.predictive_check.params import PredictiveCheck
from pmxreport.chapters.predictive_check.replicates import (
    Design,
    Pair,
    Stack,
    refuse_unfair,
    repeated,
    selected,
    settle_prediction,
    stack_of,
)
from pmxreport.data.dataset import Dataset, Floats, Ints, Mask
from pmxreport.data.groups import Grouping, group
from pmxreport.data.measurements import Endpoint, Measurements, read_measurements
from pmxreport.data.read import read_file
from pmxreport.data.where import compute
from pmxreport.faults import Refusal
from pmxreport.wording import counted, listed

_PLACING = (*vocabulary.ROW_NUMBER, *vocabulary.REPLICATE, *vocabulary.EVENT)
_SIMULATE_THEM = (
    "Without them the check would lack the lowest observations, and keep the lowest simulated values. "
    "Simulate with these samples as observations: not ignored, and with MDV 0. Name that table as simulations."
)


@dataclass(frozen=True)
class SimulatedEndpoint:
    """One endpoint's records that pass `where`. Every array has an entry for each along its last axis."""

    endpoint: Endpoint
    checked: Mask
    """Those with an observation, be it below the limit. Only these are sure to have simulated values."""
    observed: Floats
    simulated: Floats
    """A row for each replicate."""
    limit: Floats | None
    upper_limit: Floats | None
    """NaN for a record without that limit; None if `lloq` or `uloq` was not given."""
    predicted: dict[str, Floats]
    strata: list[Grouping]
    """The endpoint's groupings, but for those on the observation, which chance would bias."""

    @property
    def subjects(self) -> Ints:
        assert self.endpoint.subjects is not None
        return self.endpoint.subjects

    def beyond_limits(self, simulated: Floats, records: Ints | slice = slice(None)) -> Mask:
        """Which simulated values of some records are below their lower limit or above their upper one."""
        beyond = np.zeros(simulated.shape, dtype=bool)
        if self.limit is not None:
            beyond |= simulated < self.limit[records]
        if self.upper_limit is not None:
            beyond |= simulated > self.upper_limit[records]
        return beyond


@dataclass(frozen=True)
class Simulations:
    """The data's records, each matched with its simulated values."""

    data: Measurements
    table: Dataset
    """The simulation table, without its columns."""
    replicates: int
    matching: str
    """How the replicates were matched with the data, in words."""
    samples: list[SimulatedEndpoint]
    cautions: list[str]
    """Signs that the simulations may not be comparable with the data."""


def _require_simulated(prediction: str, table: Dataset, ignored: int) -> None:
    if not table.find(prediction):
        raise Refusal(
            f"{table.name} has no column {prediction}, and the run has none for the {counted(ignored, 'sample')} "
            "below the limit that it ignored. Leaving such samples out would bias the corrected check.",
            f"Add {prediction} to the simulations' table, or remove prediction_correction.",
        )


def read_simulations(params: PredictiveCheck) -> Simulations:
    data = _read_data(params)
    predictions = params.population_predictions
    names = [*_labels(params), params.simulated_time, params.time, "TIME", *predictions, *_PLACING]
    table = read_file(
        params, params.simulations, [params.simulated or params.observation, *names], "simulations"
    )
    simulated = simulated_column(params, table)
    design = _design(params, data.table, table)
    restored = data.table.restored
    if restored and len(table) % len(data.table) and len(table) % data.samples.sum():
        raise Refusal(
            f"{params.origin}, run: the data set has {counted(restored, 'sample')} below the limit that the run "
            f"ignored, and {table.name} does not have the {len(data.table):,} records that include them.",
            _SIMULATE_THEM,
        )
    stack = stack_of(data.table, [data.samples, data.observed], table, design)
    _refuse_unsimulated(params, data, stack, simulated)
    for name in filter(None, (view.correction for view in params.all_views)):
        if data.table.find(name) and data.table.resolve(name) in data.table.blank_in_restored:
            _require_simulated(name, table, restored)
    cautions = [text for name in predictions for text in settle_prediction(name, data, stack)]
    compute(data.table, params)  # again, as the predictions may have changed
    samples = [_sample(params, endpoint, stack, simulated) for endpoint in data.endpoints]
    refuse_unfair(params, data)
    for sample in (sample for sample in samples if sample.checked.any()):
        cautions += repeated(
            sample.observed, sample.simulated, sample.checked, f"{table.name}, column {simulated}"
        )
    if vocabulary.FITTED.matches(simulated):
        cautions.append(f"The simulated column is {simulated}, which as a rule lacks the residual error.")
    cautions += selected(params, data)
    size = counted(stack.rows.size, "record" if stack.rows.size > data.samples.sum() else "observation")
    agreeing = listed(ours for ours, _ in design.labels + design.times)
    matching = (
        f"The {stack.replicates:,} simulations each repeat {size}, and agree with the data in {agreeing}."
    )
    if not design.times:
        matching += f" They have no column {params.time}, so times could not be compared."
    if data.filtered or not all(sample.checked.all() for sample in samples):
        matching += " A record that is left out leaves every simulation."
    data, table = replace(data, endpoints=[each.endpoint for each in samples]), replace(table, columns={})
    return Simulations(data, table, stack.replicates, matching, samples, list(dict.fromkeys(cautions)))


def _read_data(params: PredictiveCheck) -> Measurements:
    """Subgroups on a prediction wait, since that column may yet come from the simulations."""
    predictions = params.population_predictions
    known = tuple(variable for variable in params.variables if not {*variable.columns} & {*predictions})
    of_views = [name for view in params.all_views for name in (view.time, view.dose) if name]
    first = msgspec.structs.replace(params, subgroups=known)
    first.__dict__.update(params.__dict__)
    return read_measurements(
        first,
        also=[*vocabulary.ROW_NUMBER, *predictions, *params.subgroup_columns, *of_views],
        predictions=[],
        restore=True,
    )


def simulated_column(params: PredictiveCheck, table: Dataset) -> str:
    table.require(params.simulated_time)
    name = params.simulated or params.observation
    return _require(table, name, "Name the column of simulated values with the key simulated.")


def _require(table: Dataset, column: str, remedy: str) -> str:
    try:
        return table.resolve(column)
    except Refusal as refusal:
        raise Refusal(str(refusal), remedy) from None


def _labels(params: PredictiveCheck) -> list[str]:
    """Outcomes that share a time could have changed places, even if `where` keeps only one of them."""
    usual = [name for name in vocabulary.ENDPOINT if not vocabulary.COMPARTMENT.matches(name)]
    return [*params.subject_columns, *([params.endpoint] if params.endpoint else usual)]


def _design(params: PredictiveCheck, data: Dataset, table: Dataset) -> Design:
    """The columns to compare. TIME stands in for a time axis that the simulations lack, such as TAD."""

    def shared(names: Iterable[str]) -> list[Pair]:
        return [(name, name) for name in names if data.find(name) in data.columns and table.find(name)]

    labels, numbers = shared(_labels(params)), shared(vocabulary.ROW_NUMBER)[:1]
    if not any(map(table.find, params.subject_columns[-1:])):
        if not numbers:
            _require(
                table,
                params.subject_columns[-1],
                "It needs the subject, or a row number that the data have too.",
            )
        labels = numbers + labels
    times = [(params.time, params.simulated_time or params.time), ("TIME", "TIME")]
    times = [(ours, theirs) for ours, theirs in times if data.find(ours) and table.find(theirs)]
    return Design(labels, times[:1], [numbers, labels + times + shared(vocabulary.EVENT)])


def _refuse_unsimulated(params: PredictiveCheck, data: Measurements, stack: Stack, column: str) -> None:
    """NONMEM simulates no value for a record with MDV 1, as which samples below the limit are often coded."""
    if ignored := sum(endpoint.ignored_blq for endpoint in data.endpoints):
        raise Refusal(
            f"{params.origin}, join: the data set has {counted(ignored, 'sample')} "
            f"below the limit that {data.table.name} and the simulations lack.",
            _SIMULATE_THEM,
        )
    rows = np.concatenate([endpoint.rows for endpoint in data.endpoints])
    rows = rows[~data.observed[rows]]
    held = rows[np.isin(rows, stack.rows)]
    values = stack.values(column, held, np.zeros(held.size, dtype=bool))
    unsimulated = np.isin(np.arange(len(data.table)), rows)
    unsimulated[held] = ~(np.ptp(values, axis=0) > 0)
    if unsimulated.any() and unsimulated.sum() == rows.size:
        data.table.refuse(
            params.observation,
            unsimulated,
            f"this sample is beyond the quantification limit, and {stack.table.name} has no simulated values for it",
            _SIMULATE_THEM,
        )


def _sample(params: PredictiveCheck, endpoint: Endpoint, stack: Stack, column: str) -> SimulatedEndpoint:
    table, rows = endpoint.table, endpoint.rows
    kept = np.isin(np.arange(len(table)), rows)
    observed = endpoint.numbers(params.observation)
    checked = np.isfinite(observed) | endpoint.censored
    simulated = stack.values(column, rows, checked)
    if (lacking := np.argwhere(~np.isfinite(simulated) & checked)).size:
        replicate, record = lacking[0]
        row = replicate * stack.rows.size + stack.positions(rows)[record]
        raise Refusal(
            f"{stack.table.place(column, row)}: an observation has no finite simulated value "
            f"({counted(len(lacking), 'such record')}).",
            "Leaving them out would bias the check. Simulate every observation, and keep values below the limit.",
        )

    def limits(limit: float | str | None) -> Floats | None:
        if isinstance(limit, str):
            return table.numbers(limit, kept)[rows]
        return None if limit is None else np.broadcast_to(limit, rows.shape)

    groupings = [group(table, variable, kept, params) for variable in params.variables]
    return SimulatedEndpoint(
        replace(endpoint, groupings=groupings),
        checked,
        observed,
        simulated,
        limits(params.lloq),
        limits(params.uloq),
        {name: table.numbers(name, kept)[rows] for name in params.population_predictions},
        [grouping for grouping in groupings if grouping.column != table.resolve(params.observation)],
    )
