"""A chapter's observations, each with its simulated replicates."""

from dataclasses import dataclass, replace

import msgspec
import numpy as np

from pmxreport.data.comparable import repeated, selected, settle_prediction
from pmxreport.data.groups import Grouping, group
from pmxreport.data.measurements import Endpoint, Measurements, read_measurements
from pmxreport.data.observations import observations
from pmxreport.data.read import read_file
from pmxreport.data.replicates import Pair, Stack, layout
from pmxreport.data.table import Floats, Ints, Mask, Table
from pmxreport.faults import Refusal, counted
from pmxreport.params.diagnostics import FITTED
from pmxreport.params.predictive_check import PredictiveCheck


@dataclass(frozen=True)
class Sample:
    """One endpoint's records that pass `where`. Every array has an entry for each along its last axis."""

    endpoint: Endpoint
    checked: Mask
    """Those with an observation, be it below the limit. Only these are sure to have simulated values."""
    observed: Floats
    simulated: Floats
    """A row for each replicate."""
    time: Floats
    limit: Floats | None
    """NaN for a record without a limit; None if no `lloq` was given."""
    predicted: dict[str, Floats]
    strata: list[Grouping]
    """The endpoint's groupings, but for those on the observation, which chance would bias."""

    @property
    def subjects(self) -> Ints:
        assert self.endpoint.subjects is not None
        return self.endpoint.subjects


@dataclass(frozen=True)
class Simulations:
    data: Measurements
    table: Table
    """The simulation table, without its columns."""
    replicates: int
    with_events: bool
    """Whether the replicates repeat doses and other events too."""
    compared: list[str]
    """The data's columns with which every replicate agrees."""
    timed: bool
    """Whether a time is among them."""
    samples: list[Sample]
    cautions: list[str]
    """Signs that the simulations may not be comparable with the data."""


def read_simulations(params: PredictiveCheck) -> Simulations:
    data = _read_data(params)
    predictions = params.population_predictions
    names = [*_labels(params), params.simulated_time, params.time, "TIME", *predictions]
    table = read_file(
        params, params.simulations, [params.simulated or params.observation, *names], "simulations"
    )
    simulated = _simulated_column(params, table)
    labels, times = _design(params, data.table, table)
    is_observation, _ = observations(data.table, params)
    rows = layout(data.table, is_observation, table, labels, times)
    stack = Stack(table, rows)
    cautions = [text for name in predictions for text in settle_prediction(name, data, stack)]
    samples = [_sample(params, endpoint, stack, simulated) for endpoint in data.endpoints]
    for sample in (each for each in samples if each.checked.any()):
        cautions += repeated(
            sample.observed, sample.simulated, sample.checked, f"{table.name}, column {simulated}"
        )
    if FITTED.fullmatch(simulated):
        cautions.append(f"The simulated column is {simulated}, which as a rule lacks the residual error.")
    cautions += selected(params, data.table, is_observation)
    return Simulations(
        replace(data, endpoints=[sample.endpoint for sample in samples]),
        replace(table, columns={}),
        stack.replicates,
        rows.size > is_observation.sum(),
        [ours for ours, _ in labels + times],
        bool(times),
        samples,
        list(dict.fromkeys(cautions)),
    )


def _read_data(params: PredictiveCheck) -> Measurements:
    """Subgroups on a prediction wait, since that column may yet come from the simulations."""
    predictions = params.population_predictions
    known = tuple(variable for variable in params.variables if variable.column not in predictions)
    first = msgspec.structs.replace(params, subgroups=known)
    first.__dict__.update(params.__dict__)
    return read_measurements(first, also=["TIME", *predictions], predictions=[])


def _simulated_column(params: PredictiveCheck, table: Table) -> str:
    table.require(params.subject, params.simulated_time)
    try:
        return table.resolve(params.simulated or params.observation)
    except Refusal as refusal:
        raise Refusal(str(refusal), "Name the column of simulated values with the key simulated.") from None


def _labels(params: PredictiveCheck) -> list[str]:
    """Outcomes that share a time could have changed places, even if `where` keeps only one of them."""
    return [params.subject, *([params.endpoint] if params.endpoint else ["DVID", "YTYPE"])]


def _design(params: PredictiveCheck, data: Table, table: Table) -> tuple[list[Pair], list[Pair]]:
    """The columns to compare. TIME stands in for a time axis that the simulations lack, such as TAD."""
    labels = [(name, name) for name in _labels(params) if data.find(name) and table.find(name)]
    times = [(params.time, params.simulated_time or params.time), ("TIME", "TIME")]
    return labels, [(ours, theirs) for ours, theirs in times if data.find(ours) and table.find(theirs)][:1]


def _sample(params: PredictiveCheck, endpoint: Endpoint, stack: Stack, column: str) -> Sample:
    table, rows = endpoint.table, endpoint.rows
    kept = np.isin(np.arange(len(table)), rows)
    observed = endpoint.numbers(params.observation)
    checked = np.isfinite(observed) | endpoint.blq
    simulated = stack.values(column, rows, checked)
    if (lacking := np.argwhere(~np.isfinite(simulated) & checked)).size:
        replicate, record = lacking[0]
        row = replicate * stack.rows.size + stack.positions(rows)[record]
        raise Refusal(
            f"{stack.table.place(column, row)}: an observation has no finite simulated value "
            f"({counted(len(lacking), 'such record')}).",
            "Leaving them out would bias the check. Simulate every observation, and keep values below the limit.",
        )
    limit = table.numbers(params.lloq, kept)[rows] if isinstance(params.lloq, str) else params.lloq
    groupings = [group(table, variable, kept, params.origin) for variable in params.variables]
    return Sample(
        replace(endpoint, groupings=groupings),
        checked,
        observed,
        simulated,
        table.numbers(params.time, kept)[rows],
        None if limit is None else np.broadcast_to(limit, rows.shape),
        {name: table.numbers(name, kept)[rows] for name in params.population_predictions},
        [each for each in groupings if each.column != table.resolve(params.observation)],
    )
