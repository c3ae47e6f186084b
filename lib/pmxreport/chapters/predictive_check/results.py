"""The chapter's numbers: each endpoint's visual predictive check, NPDE, and the errors that the true model gives."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pmxreport.chapters.predictive_check.expected import Expected
from pmxreport.chapters.predictive_check.params import PredictiveCheck
from pmxreport.chapters.predictive_check.simulations import SimulatedEndpoint, read_simulations
from pmxreport.faults import Refusal
from pmxreport.results.errors import few_flags
from pmxreport.results.groups import AnyResult, GroupResult, by_group, by_variable
from pmxreport.stats import npde, vpc
from pmxreport.stats.self_checks import require
from pmxreport.stats.values import Floats, Ints, Statistics, missing
from pmxreport.wording import counted, number_text

FEW_VALUES = 20
"""With fewer, the 5th and 95th percentiles rest on the most extreme one."""
FEWEST_SUBJECTS = 3
"""The percentiles of fewer subjects would be their own values, which a report does not publish."""
PERCENTILES = [f"p{percent}" for percent in vpc.PERCENTILES]


@dataclass(frozen=True)
class Points:
    """The measured records of a bin as they are drawn, after any correction, and the median time of all its records."""

    times: Floats
    values: Floats
    middle: float


Bin = GroupResult[Points]
Stratum = GroupResult[list[Bin]]
"""A level's counts, with its bins."""


def bins_of(stratum: Stratum) -> list[Bin]:
    return [row.with_keys(**stratum.keys, bin=i) for i, row in enumerate(stratum.detail, 1)]


def outside(value: float, ranges: AnyResult, name: str) -> bool | None:
    """Whether a value is outside the simulated range of a statistic; None if either is lacking."""
    lower, upper = ranges.number(f"{name}_lower"), ranges.number(f"{name}_upper")
    return None if np.isnan([value, lower]).any() else not lower <= value <= upper


def bin_outside(row: Bin, name: str) -> bool | None:
    return outside(row.number(f"observed_{name}"), row, f"simulated_{name}")


class Check:
    """One endpoint against its simulations."""

    def __init__(self, params: PredictiveCheck, sample: SimulatedEndpoint) -> None:
        self.params, self.sample, self.endpoint = params, sample, sample.endpoint
        self.uncorrectable = np.zeros_like(sample.checked)
        if params.prediction_correction:
            predicted = sample.predicted[params.prediction_correction]
            self.uncorrectable = sample.checked & ~(
                np.isfinite(predicted) & ((predicted > 0) | params.logarithms)
            )
        candidates = sample.checked & ~self.uncorrectable
        self.edges = self._edges(sample.time[candidates & np.isfinite(sample.time)])
        self.bin = np.where(candidates, vpc.bins_of(sample.time, self.edges), -1)
        """Each record's bin from 0, or -1."""
        self.binned, self.outside_bins = self.bin >= 0, candidates & (self.bin < 0)
        self.has_limit = params.lloq is not None or bool(self.endpoint.blq.any())
        self.expected = {name: Expected(params, sample, name) for name in params.predictions}

    def _edges(self, time: Floats) -> Floats:
        bins = self.params.bins
        if isinstance(bins, tuple):
            return np.array(bins, dtype=float)
        if time.size == 0:
            return np.zeros(2)
        return vpc.default_edges(time) if bins is None else vpc.equal_count_edges(time, bins)

    @cached_property
    def pooled(self) -> Stratum:
        return by_group([self.endpoint.pooled], self._stratum, analysis="vpc", endpoint=self.endpoint.value)[
            0
        ]

    @cached_property
    def strata(self) -> list[Stratum]:
        """Each level of each subgroup variable, on the bins of the pooled check."""
        strata = by_group(self.sample.strata, self._stratum, analysis="vpc", endpoint=self.endpoint.value)
        for levels in by_variable(strata):
            counts = np.sum([[row.number("n") for row in level.detail] for level in levels], axis=0).tolist()
            require(
                counts == [row["n"] for row in self.pooled.detail],
                f"the bins of {levels[0].subgroup} do not add up",
            )
        return strata

    def _stratum(self, members: Ints) -> Stratum:
        counts: Statistics = {"outside_bins": int(self.outside_bins[members].sum())}
        if self.params.prediction_correction:
            counts["uncorrectable"] = int(self.uncorrectable[members].sum())
        own = self.bin[members]
        bins = [self._bin(members[own == i]) for i in range(self.edges.size - 1)]
        counts["n"] = sum(row.number("n") for row in bins)
        require(
            sum(map(GroupResult(counts).number, counts)) == self.sample.checked[members].sum(),
            "the bins do not add up",
        )
        return GroupResult(
            counts | {"subjects": np.unique(self.sample.subjects[members[own >= 0]]).size}, detail=bins
        )

    def _bin(self, records: Ints) -> Bin:
        sample, correction = self.sample, self.params.prediction_correction
        observed, simulated = sample.observed[records], sample.simulated.take(records, axis=1)
        blq, alq = self.endpoint.blq[records], self.endpoint.alq[records]
        simulated_blq = None if sample.limit is None else simulated < sample.limit[records]
        if correction:
            # A corrected value beyond a limit has no known rank, so both sides do without such values.
            observed[blq | alq] = np.nan
            simulated[sample.beyond_limits(simulated, records)] = np.nan
            predicted = sample.predicted[correction][records]
            observed, simulated = (
                vpc.corrected(y, predicted, self.params.logarithms) for y in (observed, simulated)
            )
        else:
            observed[blq], observed[alq] = -np.inf, np.inf
        row = {"n": records.size, **vpc.percentiles(observed, simulated)}
        if self.has_limit:
            row |= vpc.shares_below(blq, simulated_blq)
        time, ranked, shown = sample.time[records], ~np.isnan(observed), ~(blq | alq)
        if 0 < np.unique(sample.subjects[records[ranked]]).size < FEWEST_SUBJECTS:
            withheld = f"it would show the values of fewer than {FEWEST_SUBJECTS} subjects"
            row |= missing(withheld, *(f"observed_{name}" for name in PERCENTILES))
            shown[:] = False
        few = f"Fewer than {FEW_VALUES} values, so the 5th and 95th percentiles are imprecise."
        points = Points(time[shown], observed[shown], float(np.median(time)) if time.size else np.nan)
        return GroupResult(row, [few] if 0 < ranked.sum() < FEW_VALUES else [], points)

    @cached_property
    def npde(self) -> Floats:
        """The NPDE of each record; NaN where it has none."""
        return npde.npde(self.sample.observed, self.sample.simulated, self.sample.subjects, self._measured)

    @property
    def _measured(self) -> np.ndarray:
        return self.sample.checked & ~self.endpoint.censored

    @cached_property
    def npde_rows(self) -> list[AnyResult]:
        """Their mean and variance in all records pooled, and then in each level."""
        values, subjects = self.npde[self._measured], self.sample.subjects[self._measured]
        groupings = [
            grouping.take(self._measured) for grouping in (self.endpoint.pooled, *self.sample.strata)
        ]
        keys = {"analysis": "npde", "endpoint": self.endpoint.value}
        rows = by_group(
            groupings, lambda own: GroupResult[None](npde.summary(values[own], subjects[own])), **keys
        )
        return [replace(row, flags=few_flags(self.params, row.statistics)) for row in rows]


class CheckResults:
    """All the numbers of a predictive check.

    Making it reads the data and the simulations. Each number is computed when it is first asked for.
    """

    def __init__(self, params: PredictiveCheck) -> None:
        self.params, self.simulations = params, read_simulations(params)
        self.checks = [Check(params, sample) for sample in self.simulations.samples]
        if not any(check.binned.any() for check in self.checks):
            self._refuse_empty_bins()

    def _refuse_empty_bins(self) -> None:
        params = self.params
        times = np.concatenate([check.sample.time[check.outside_bins] for check in self.checks])
        if times.size == 0:
            raise Refusal(
                f"{params.origin}, prediction_correction: no observation has a {params.prediction_correction} above 0.",
                "If the columns hold logarithms, say so with scale.",
            )
        if not (known := times[np.isfinite(times)]).size:
            raise Refusal(
                f"{params.origin}, time: no observation has a value of {params.time}. Name another column."
            )
        raise Refusal(
            f"{params.origin}, bins: {counted(known.size, 'observation has', 'observations have')} {params.time} from "
            f"{number_text(known.min())} to {number_text(known.max())}, and none is in a bin.",
            f"Give the edges in the unit of {params.time}, with the first and the last.",
        )
