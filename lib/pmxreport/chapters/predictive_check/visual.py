"""The numbers of one view of one endpoint's visual predictive check."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pmxreport.chapters.predictive_check.params import PredictiveCheck
from pmxreport.chapters.predictive_check.simulations import SimulatedEndpoint
from pmxreport.chapters.predictive_check.views import VpcView
from pmxreport.data.groups import Grouping
from pmxreport.faults import Refusal
from pmxreport.results.groups import FEWEST_SHOWN, WITHHELD, AnyResult, GroupResult
from pmxreport.stats import vpc
from pmxreport.stats.self_checks import require
from pmxreport.stats.values import Floats, Ints, Statistics, missing
from pmxreport.wording import counted, number_text


@dataclass(frozen=True)
class Points:
    """The measured records of a bin as they are drawn, after any correction, and the times of all its records."""

    times: Floats
    values: Floats
    all_times: Floats


Bin = GroupResult[Points]
Stratum = GroupResult[list[Bin]]
"""A level's counts, with its bins."""


def bins_of(stratum: Stratum) -> list[Bin]:
    return [
        replace(row, keys=stratum.keys | {"bin": i}, grouping=stratum.grouping)
        for i, row in enumerate(stratum.detail, 1)
    ]


def edges_of(stratum: Stratum) -> Floats:
    return np.array(
        [*(row.number("time_from") for row in stratum.detail), stratum.detail[-1].number("time_to")]
    )


def times_of(*strata: Stratum) -> Floats:
    return np.concatenate([row.detail.all_times for stratum in strata for row in stratum.detail])


def side(value: float, ranges: AnyResult, name: str) -> int | None:
    """-1, 0 or 1 for a value below, within or above the simulated range of a statistic; None if either is lacking."""
    lower, upper = ranges.number(f"{name}_lower"), ranges.number(f"{name}_upper")
    return None if np.isnan([value, lower]).any() else (value > upper) - (value < lower)


def bin_side(row: Bin, name: str) -> int | None:
    return side(row.number(f"observed_{name}"), row, f"simulated_{name}")


class Visual:
    """An endpoint's records in the bins of a view, pooled and in each group."""

    def __init__(self, params: PredictiveCheck, keys: VpcView, sample: SimulatedEndpoint) -> None:
        self.params, self.keys, self.sample, endpoint = params, keys, sample, sample.endpoint
        self.time = endpoint.table.numbers_at(str(keys.time), endpoint.rows)
        self.logarithms = params.logarithms and not keys.original_scale
        """Whether its values are logarithms."""
        self.uncorrectable = np.zeros_like(sample.checked)
        if keys.correction:
            predicted = sample.predicted[keys.correction]
            usable = np.isfinite(predicted) & ((predicted > 0) | params.logarithms)
            self.uncorrectable = sample.checked & ~usable
        self.candidates = sample.checked & ~self.uncorrectable
        self.edges = self._edges(np.arange(self.time.size), keys.bins)
        self.binned = self.candidates & (vpc.bins_of(self.time, self.edges) >= 0)
        self.outside_bins = self.candidates & ~self.binned
        self.has_limit = params.lloq is not None or bool(endpoint.blq.any())
        self.names = [vpc.name_of(percent) for percent in keys.percents]
        self.few_values = int(np.ceil(100 / min(keys.percents[0], 100 - keys.percents[-1]) - 1e-9))
        """With fewer in a bin, an outer percentile rests on the most extreme one."""
        self._group_edges = [self._own_edges(grouping) for grouping in sample.strata]

    def on_scale(self, values: Floats) -> Floats:
        """Values of the observed column, as this view shows them."""
        if self.logarithms == self.params.logarithms:
            return values
        return np.exp(values) if self.params.scale == "log" else 10.0**values

    def _edges(self, members: Ints, bins: int | tuple[float, ...] | None) -> Floats:
        if isinstance(bins, tuple):
            return np.array(bins, dtype=float)
        time = self.time[members[self.candidates[members] & np.isfinite(self.time[members])]]
        if time.size == 0:
            return np.zeros(2)
        return vpc.default_edges(time) if bins is None else vpc.equal_count_edges(time, bins)

    @cached_property
    def pooled(self) -> Stratum:
        return self._levels(self.sample.endpoint.pooled, [self.edges])[0]

    @cached_property
    def strata(self) -> list[Stratum]:
        """Each level of each subgroup variable, on the bins of the pooled check unless it has its own."""
        strata = []
        for grouping, own in zip(self.sample.strata, self._group_edges, strict=True):
            strata += (levels := self._levels(grouping, own or [self.edges] * len(grouping.levels)))
            require(
                bool(own)
                or np.sum([[row.number("n") for row in level.detail] for level in levels], axis=0).tolist()
                == [row["n"] for row in self.pooled.detail],
                f"the bins of {grouping.name} do not add up",
            )
        return strata

    def _own_edges(self, grouping: Grouping) -> list[Floats]:
        """The edges of each level; none if all have those of the pooled check."""
        if not (asked := self.keys.subgroup_bins):
            return []
        members = grouping.members()
        if asked is True:
            number = self.keys.bins if isinstance(self.keys.bins, int) else None
            return [self._edges(own[self.binned[own]], number) for own in members]
        given = asked.get(grouping.name, {})
        edges = [self.edges] * len(members) if given else []
        for name, bins in given.items():
            code = grouping.code_of(name, f"{self.params.origin}, subgroup_bins")
            edges[code] = self._edges(members[code], bins)
        return edges

    def _levels(self, grouping: Grouping, edges: list[Floats]) -> list[Stratum]:
        analysis = f"vpc, {self.keys.name}" if self.keys.name else "vpc"
        keys = {"analysis": analysis, "endpoint": self.sample.endpoint.value, "subgroup": grouping.name}
        return [
            self._stratum(members, own, grouping).with_keys(**keys, level=level)
            for level, members, own in zip(grouping.levels, grouping.members(), edges, strict=True)
        ]

    def _stratum(self, members: Ints, edges: Floats, grouping: Grouping) -> Stratum:
        candidates = members[self.candidates[members]]
        own = vpc.bins_of(self.time[candidates], edges)
        counts: Statistics = {"outside_bins": int((own < 0).sum())}
        if self.keys.correction:
            counts["uncorrectable"] = int(self.uncorrectable[members].sum())
        bins = [
            self._bin(candidates[own == i]).with_statistics({"time_from": edges[i], "time_to": edges[i + 1]})
            for i in range(edges.size - 1)
        ]
        counts["n"] = sum(row.number("n") for row in bins)
        require(
            sum(map(GroupResult(counts).number, counts)) == self.sample.checked[members].sum(),
            "the bins do not add up",
        )
        counts["subjects"] = np.unique(self.sample.subjects[candidates[own >= 0]]).size
        return GroupResult(counts, detail=bins, grouping=grouping)

    def _bin(self, records: Ints) -> Bin:
        sample, correction = self.sample, self.keys.correction
        simulated = sample.simulated.take(records, axis=1)
        blq, alq = sample.endpoint.blq[records], sample.endpoint.alq[records]
        simulated_blq = None if sample.limit is None else simulated < sample.limit[records]
        observed = self.on_scale(np.where(blq | alq, np.nan, sample.observed[records]))
        if correction:
            # A corrected value beyond a limit has no known rank, so both sides do without such values.
            simulated[sample.beyond_limits(simulated, records)] = np.nan
            predicted = self.on_scale(sample.predicted[correction][records])
            observed, simulated = (
                vpc.corrected(y, predicted, self.logarithms) for y in (observed, self.on_scale(simulated))
            )
        else:
            observed[blq], observed[alq], simulated = -np.inf, np.inf, self.on_scale(simulated)
        row = {"n": records.size, **vpc.percentiles(observed, simulated, self.keys.percents)}
        if self.has_limit:
            row |= vpc.shares_below(blq, simulated_blq)
        time, ranked, shown = self.time[records], ~np.isnan(observed), ~(blq | alq)
        if 0 < np.unique(sample.subjects[records[ranked]]).size < FEWEST_SHOWN:
            row |= missing(WITHHELD, *(f"observed_{name}" for name in self.names))
            shown[:] = False
        few = f"Fewer than {self.few_values} values, so the outer percentiles are imprecise."
        points = Points(time[shown], observed[shown], time)
        return GroupResult(row, [few] if 0 < ranked.sum() < self.few_values else [], points)


def refuse_empty_bins(visuals: list[Visual]) -> None:
    """Refuse a view in which no endpoint has a record in a bin."""
    if any(visual.binned.any() for visual in visuals):
        return
    origin, keys = visuals[0].params.origin + (", views" if visuals[0].keys.name else ""), visuals[0].keys
    times = np.concatenate([visual.time[visual.outside_bins] for visual in visuals])
    if times.size == 0:
        raise Refusal(
            f"{origin}, prediction_correction: no observation has a {keys.correction} above 0.",
            "If the columns hold logarithms, say so with scale.",
        )
    if not (known := times[np.isfinite(times)]).size:
        raise Refusal(f"{origin}, time: no observation has a value of {keys.time}. Name another column.")
    raise Refusal(
        f"{origin}, bins: {counted(known.size, 'observation has', 'observations have')} {keys.time} from "
        f"{number_text(known.min())} to {number_text(known.max())}, and none is in a bin.",
        f"Give the edges in the unit of {keys.time}, with the first and the last.",
    )
