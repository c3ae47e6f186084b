"""The visual predictive check of one endpoint: its records binned, and each bin summarised by level."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pmxreport.data.groups import Grouping
from pmxreport.data.simulations import Sample
from pmxreport.document.blocks import Result
from pmxreport.exhibits.tables import results
from pmxreport.faults import Refusal, counted
from pmxreport.params.coerce import number_text
from pmxreport.params.predictive_check import PredictiveCheck
from pmxreport.stats import vpc
from pmxreport.stats.self_checks import require
from pmxreport.stats.values import Floats, Ints, Statistics, missing, number

FEW = 20
"""With fewer values, the 5th and 95th percentiles rest on the most extreme one."""
FEWEST_SUBJECTS = 3
"""The percentiles of fewer subjects would be their own values, which a report does not publish."""
WITHHELD = f"it would show the values of fewer than {FEWEST_SUBJECTS} subjects"
PERCENTILES = [f"p{percent}" for percent in vpc.PERCENTILES]


@dataclass(frozen=True)
class Bin:
    row: Statistics
    time: float
    """The median time of its records, at which it is drawn."""
    few: bool
    times: Floats
    values: Floats
    """The measured records as they are drawn: after any correction."""

    def outside(self, name: str) -> bool | None:
        """Whether an observed statistic, such as `p5`, is outside its simulated range; None if either lacks."""
        return outside(number(self.row, f"observed_{name}"), self.row, f"simulated_{name}")


def outside(value: float, ranges: Statistics, name: str) -> bool | None:
    lower, upper = number(ranges, f"{name}_lower"), number(ranges, f"{name}_upper")
    return None if np.isnan([value, lower]).any() else not lower <= value <= upper


@dataclass(frozen=True)
class Stratum:
    subgroup: str
    level: str
    subjects: int
    left_out: Statistics
    bins: list[Bin]

    @property
    def records(self) -> int:
        return int(sum(number(each.row, "n") for each in self.bins))

    @property
    def filled(self) -> list[Bin]:
        return [each for each in self.bins if each.row["n"]]

    def series(self, name: str) -> Floats:
        """A statistic in each bin that has records."""
        return np.array([number(each.row, name) for each in self.filled])

    def tally(self, names: list[str]) -> tuple[int, int]:
        """How many of these observed statistics are outside their ranges, and how many could be compared."""
        compared = [out for each in self.bins for name in names if (out := each.outside(name)) is not None]
        return sum(compared), len(compared)

    def results(self, endpoint: str | None) -> list[Result]:
        keys = {"analysis": "vpc", "endpoint": endpoint, "subgroup": self.subgroup, "level": self.level}
        totals = self.left_out | {"n": self.records, "subjects": self.subjects}
        binned = (results(each.row, **keys, bin=i) for i, each in enumerate(self.bins, 1))
        return [*results(totals, **keys), *(result for rows in binned for result in rows)]


class VPC:
    def __init__(self, params: PredictiveCheck, sample: Sample) -> None:
        self.params, self.sample = params, sample
        self.uncorrectable = np.zeros_like(sample.checked)
        if params.prediction_correction:
            predicted = sample.predicted[params.prediction_correction]
            usable = np.isfinite(predicted) & ((predicted > 0) | params.logarithms)
            self.uncorrectable = sample.checked & ~usable
        candidates = sample.checked & ~self.uncorrectable
        self.edges = self._edges(sample.time[candidates & np.isfinite(sample.time)])
        self.bin = np.where(candidates, vpc.bins_of(sample.time, self.edges), -1)
        """Each record's bin from 0, or -1."""
        self.outside_bins = candidates & (self.bin < 0)
        self.has_limit = params.lloq is not None or bool(sample.endpoint.blq.any())

    def _edges(self, time: Floats) -> Floats:
        bins = self.params.bins
        if isinstance(bins, tuple):
            return np.array(bins, dtype=float)
        if time.size == 0:
            return np.zeros(2)
        return vpc.default_edges(time) if bins is None else vpc.equal_count_edges(time, bins)

    @cached_property
    def pooled(self) -> Stratum:
        return self._strata(self.sample.endpoint.pooled)[0]

    @cached_property
    def by_subgroup(self) -> list[tuple[Grouping, list[Stratum]]]:
        found = [(grouping, self._strata(grouping)) for grouping in self.sample.strata]
        for grouping, strata in found:
            counts = np.sum([[number(each.row, "n") for each in level.bins] for level in strata], axis=0)
            pooled = [each.row["n"] for each in self.pooled.bins]
            require(
                counts.tolist() == pooled, f"the bins of {grouping.name} do not add up to the pooled ones"
            )
        return found

    def _strata(self, grouping: Grouping) -> list[Stratum]:
        strata = []
        for level, members in zip(grouping.levels, grouping.members(), strict=True):
            left_out: Statistics = {"outside_bins": int(self.outside_bins[members].sum())}
            if self.params.prediction_correction:
                left_out["uncorrectable"] = int(self.uncorrectable[members].sum())
            own = self.bin[members]
            bins = [self._bin(members[own == i]) for i in range(self.edges.size - 1)]
            subjects = np.unique(self.sample.subjects[members[own >= 0]]).size
            strata.append(stratum := Stratum(grouping.name, level, subjects, left_out, bins))
            accounted = stratum.records + sum(number(left_out, name) for name in left_out)
            require(accounted == self.sample.checked[members].sum(), f"the bins of {level} do not add up")
        return strata

    def _bin(self, records: Ints) -> Bin:
        sample, correction = self.sample, self.params.prediction_correction
        observed, simulated = sample.observed[records], sample.simulated.take(records, axis=1)
        blq, alq = sample.endpoint.blq[records], sample.endpoint.alq[records]
        simulated_blq = None if sample.limit is None else simulated < sample.limit[records]
        if correction:
            # A corrected value beyond a limit has no known rank, so both sides do without such values.
            observed[blq | alq] = np.nan
            simulated[sample.beyond_limits(simulated, records)] = np.nan
            predicted, logarithms = sample.predicted[correction][records], self.params.logarithms
            observed, simulated = (
                vpc.corrected(each, predicted, logarithms) for each in (observed, simulated)
            )
        else:
            observed[blq], observed[alq] = -np.inf, np.inf
        row = {"n": records.size, **vpc.percentiles(observed, simulated)}
        if self.has_limit:
            row |= vpc.shares_below(blq, simulated_blq)
        time, shown = sample.time[records], ~(blq | alq)
        if 0 < np.unique(sample.subjects[records[~np.isnan(observed)]]).size < FEWEST_SUBJECTS:
            row |= missing(WITHHELD, *(f"observed_{name}" for name in PERCENTILES))
            shown[:] = False
        few = 0 < np.count_nonzero(~np.isnan(observed)) < FEW
        return Bin(
            row, float(np.median(time)) if time.size else np.nan, bool(few), time[shown], observed[shown]
        )


def refuse_empty(params: PredictiveCheck, checks: list[VPC]) -> None:
    """Stop where no endpoint has a record in any bin."""
    if any((each.bin >= 0).any() for each in checks):
        return
    times = np.concatenate([each.sample.time[each.outside_bins] for each in checks])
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
