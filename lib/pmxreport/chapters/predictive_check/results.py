"""The chapter's numbers: visual checks of measurements, categories and events; NPDE; errors beside the simulations'."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from pmxreport.chapters.predictive_check.events import Events, read_events
from pmxreport.chapters.predictive_check.params import PredictiveCheck, VpcView
from pmxreport.chapters.predictive_check.replicates import TIME_TOLERANCE
from pmxreport.chapters.predictive_check.simulations import SimulatedEndpoint, read_simulations
from pmxreport.data.groups import Grouping, intervals_of
from pmxreport.faults import Refusal
from pmxreport.params.subgroup import Subgroup
from pmxreport.results.errors import Errors, few_flags
from pmxreport.results.findings import Finding, Rule, with_comparisons
from pmxreport.results.groups import FEWEST_SHOWN, WITHHELD, AnyResult, GroupResult, by_group, levels_of
from pmxreport.stats import vpc
from pmxreport.stats.metrics import Deviations, point_metrics
from pmxreport.stats.quantiles import simulated_range
from pmxreport.stats.ranks import RankedErrors
from pmxreport.stats.self_checks import require
from pmxreport.stats.values import Floats, Ints, Mask, Statistics, missing
from pmxreport.wording import counted, number_text

OBSERVED_AND_RANGE = "observed_{}", "simulated_{}_lower", "simulated_{}_upper"


@dataclass(frozen=True)
class Points:
    """The measured records of a bin as they are drawn, after any correction, and the times of all its records."""

    times: Floats
    values: Floats
    all_times: Floats


Stratum = GroupResult[list[AnyResult]]
"""A level's counts, with its bins or, in a check of events, the edges of these."""


def bins_of(stratum: Stratum) -> list[AnyResult]:
    """A level's bins, each with the level's keys and its own number."""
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


def outside(rows: Sequence[AnyResult], name: str) -> Mask:
    """In which bins an observed statistic lies outside its simulated range."""
    if not any(row.has(f"observed_{name}") for row in rows):
        return np.zeros(len(rows), dtype=bool)
    observed, lower, upper = (
        np.array([row.number(key.format(name)) for row in rows]) for key in OBSERVED_AND_RANGE
    )
    return (observed < lower) | (observed > upper)


class Visual:
    """An endpoint's records in the bins of a view, pooled and in each group."""

    def __init__(self, params: PredictiveCheck, keys: VpcView, sample: SimulatedEndpoint) -> None:
        self.params, self.keys, self.sample, endpoint = params, keys, sample, sample.endpoint
        self.time = endpoint.table.numbers_at(str(keys.time), endpoint.rows)
        self.logarithms = params.logarithms and not keys.original_scale
        """Whether its values are logarithms."""
        self.uncorrectable = np.zeros_like(sample.checked)
        if keys.divisor:
            self._divisor = endpoint.table.numbers_at(keys.divisor, endpoint.rows)
            usable = np.isfinite(self._divisor)
            if keys.dose or not params.logarithms:
                usable &= self._divisor > 0
            self.uncorrectable = sample.checked & ~usable
        self.candidates = sample.checked & ~self.uncorrectable
        self.edges = self._edges(np.arange(self.time.size), keys.bins)
        self.binned = self.candidates & (vpc.bins_of(self.time, self.edges) >= 0)
        self.outside_bins = self.candidates & ~self.binned
        self.has_limit = params.lloq is not None or bool(endpoint.blq.any())
        self.few_values = int(np.ceil(100 / min(keys.percents[0], 100 - keys.percents[-1]) - 1e-9))
        """With fewer in a bin, an outer percentile rests on the most extreme one."""
        self._group_edges = [self._own_edges(grouping) for grouping in sample.strata]

    def on_scale(self, values: Floats) -> Floats:
        """Values of the observed column, as this view shows them."""
        if self.logarithms == self.params.logarithms:
            return values
        return np.exp(values) if self.params.scale == "log" else 10.0**values

    def _rescaled(self, values: Floats, records: Ints) -> Floats:
        """One bin's values, prediction-corrected or dose-normalised."""
        divisor = self._divisor[records]
        if self.keys.correction:
            return vpc.corrected(values, self.on_scale(divisor), self.logarithms)
        if not self.logarithms:
            return values / divisor
        return values - (np.log(divisor) if self.params.scale == "log" else np.log10(divisor))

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
        for grouping, edges in zip(self.sample.strata, self._group_edges, strict=True):
            levels = self._levels(grouping, edges or [self.edges] * len(grouping.levels))
            if not edges:
                sums = np.sum([[row.number("n") for row in level.detail] for level in levels], axis=0)
                pooled = [row["n"] for row in self.pooled.detail]
                require(sums.tolist() == pooled, f"the bins of {grouping.name} do not add up")
            strata += levels
        return strata

    def _own_edges(self, grouping: Grouping) -> list[Floats]:
        """The edges of each level; none if all have those of the pooled check."""
        if not (asked := self.keys.subgroup_bins):
            return []
        members = grouping.members()
        if asked is True:
            number = self.keys.bins if isinstance(self.keys.bins, int) else None
            return [self._edges(level[self.binned[level]], number) for level in members]
        given = asked.get(grouping.name, {})
        if not given:
            return []
        edges = [self.edges] * len(members)
        for name, bins in given.items():
            code = grouping.code_of(name, f"{self.params.origin}, subgroup_bins")
            edges[code] = self._edges(members[code], bins)
        return edges

    @property
    def _named(self) -> dict[str, str]:
        """What tells its rows from others in `results.csv`."""
        return {"analysis": f"vpc, {self.keys.name}" if self.keys.name else "vpc"}

    def _levels(self, grouping: Grouping, edges: list[Floats]) -> list[Stratum]:
        keys = self._named | {"endpoint": self.sample.endpoint.value, "subgroup": grouping.name}
        return [
            self._stratum(members, its_edges, grouping).with_keys(**keys, level=level)
            for level, members, its_edges in zip(grouping.levels, grouping.members(), edges, strict=True)
        ]

    def _stratum(self, members: Ints, edges: Floats, grouping: Grouping) -> Stratum:
        candidates = members[self.candidates[members]]
        codes = vpc.bins_of(self.time[candidates], edges)
        counts: Statistics = {"outside_bins": int((codes < 0).sum())}
        if self.keys.divisor:
            counts["uncorrectable"] = int(self.uncorrectable[members].sum())
        bins = [
            self._bin(candidates[codes == i]).with_statistics(
                {"time_from": edges[i], "time_to": edges[i + 1]}
            )
            for i in range(edges.size - 1)
        ]
        counts["n"] = sum(row.number("n") for row in bins)
        require(
            sum(map(GroupResult(counts).number, counts)) == self.sample.checked[members].sum(),
            "the bins do not add up",
        )
        counts["subjects"] = np.unique(self.sample.subjects[candidates[codes >= 0]]).size
        return GroupResult(counts, detail=bins, grouping=grouping)

    def _bin(self, records: Ints) -> GroupResult[Points]:
        sample = self.sample
        simulated = sample.simulated.take(records, axis=1)
        blq, alq = sample.endpoint.blq[records], sample.endpoint.alq[records]
        simulated_blq = None if sample.limit is None else simulated < sample.limit[records]
        observed = self.on_scale(np.where(blq | alq, np.nan, sample.observed[records]))
        if self.keys.divisor:
            # A rescaled value beyond a limit has no known rank, so both sides do without such values.
            simulated[sample.beyond_limits(simulated, records)] = np.nan
            observed, simulated = (self._rescaled(y, records) for y in (observed, self.on_scale(simulated)))
        else:
            observed[blq], observed[alq], simulated = -np.inf, np.inf, self.on_scale(simulated)
        row = {"n": records.size, **vpc.percentiles(observed, simulated, self.keys.percents)}
        if self.has_limit:
            row |= vpc.shares("blq", blq, simulated_blq)
        time, ranked, shown = self.time[records], ~np.isnan(observed), ~(blq | alq)
        if 0 < np.unique(sample.subjects[records[ranked]]).size < FEWEST_SHOWN:
            row |= missing(WITHHELD, *(f"observed_{vpc.name_of(p)}" for p in self.keys.percents))
            shown[:] = False
        few = f"Fewer than {self.few_values} values, so the outer percentiles are imprecise."
        points = Points(time[shown], observed[shown], time)
        return GroupResult(row, [few] if 0 < ranked.sum() < self.few_values else [], points)


class Share(Visual):
    """The share of one category in the same bins."""

    def __init__(self, params: PredictiveCheck, sample: SimulatedEndpoint, category: float) -> None:
        super().__init__(params, params.all_views[0], sample)
        self.category = category

    @property
    def _named(self) -> dict[str, str]:
        return {"analysis": "vpc_categories", "variable": number_text(self.category)}

    def _bin(self, records: Ints) -> GroupResult[Points]:
        observed, simulated = self.sample.observed[records], self.sample.simulated.take(records, axis=1)
        row = {
            "n": records.size,
            **vpc.shares("share", observed == self.category, simulated == self.category),
        }
        return GroupResult(row, detail=Points(np.empty(0), np.empty(0), self.time[records]))


MOST_CATEGORIES = 20


def _categories(params: PredictiveCheck, sample: SimulatedEndpoint) -> list[float]:
    found = np.union1d(sample.observed[sample.checked], np.unique(sample.simulated[:, sample.checked]))
    if found.size > MOST_CATEGORIES:
        raise Refusal(
            f"{params.origin}, categorical: {params.observation} has {found.size:,} values in the data and the "
            f"simulations, and there may be {MOST_CATEGORIES} categories.",
            "Join some in both tables, or remove categorical to check percentiles.",
        )
    return [float(value) for value in found]


def refuse_empty_bins(visuals: list[Visual]) -> None:
    """Refuse a view in which no endpoint has a record in a bin."""
    if any(visual.binned.any() for visual in visuals):
        return
    origin, keys = visuals[0].params.origin, visuals[0].keys
    if keys.name:
        origin += ", views"
    times = np.concatenate([visual.time[visual.outside_bins] for visual in visuals])
    if times.size == 0:
        key, remedy = "prediction_correction", "If the columns hold logarithms, say so with scale."
        if keys.dose:
            key, remedy = "dose_normalisation", "Name a column that has the dose on the observations' rows."
        raise Refusal(f"{origin}, {key}: no observation has a {keys.divisor} above 0.", remedy)
    if not (known := times[np.isfinite(times)]).size:
        raise Refusal(f"{origin}, time: no observation has a value of {keys.time}. Name another column.")
    raise Refusal(
        f"{origin}, bins: {counted(known.size, 'observation has', 'observations have')} {keys.time} from "
        f"{number_text(known.min())} to {number_text(known.max())}, and none is in a bin.",
        f"Give the edges in the unit of {keys.time}, with the first and the last.",
    )


VALUES_AT_ONCE = 100_000
Metrics = dict[str, Floats]
"""A value of each metric for each of some replicates."""


class Expected:
    """The errors of one population prediction of one endpoint, in the data and in each replicate."""

    def __init__(self, params: PredictiveCheck, sample: SimulatedEndpoint, prediction: str) -> None:
        self.params, self.sample, self.prediction = params, sample, prediction

    @cached_property
    def rows(self) -> list[GroupResult[AnyResult]]:
        """The observed errors, pooled and in each level. The detail of each is its range over the replicates."""
        observed = Errors(self.params, self.sample.endpoint, self.prediction).rows
        return [
            replace(
                row,
                flags=few_flags(self.params, row.statistics),
                detail=GroupResult(_ranges(parts), keys=row.keys | {"analysis": "expected_errors"}),
            )
            for row, parts in zip(observed, self._by_replicate(), strict=True)
        ]

    def _by_replicate(self) -> list[list[Metrics]]:
        """For each level, its metrics in some replicates at a time."""
        params, sample = self.params, self.sample
        groupings, predicted = sample.endpoint.all_groupings, sample.predicted[self.prediction]
        usable, fixed = sample.checked & np.isfinite(predicted), [grouping.name for grouping in sample.strata]
        limited = sample.limit is not None or sample.upper_limit is not None
        parts: list[list[list[Metrics]]] = [[[] for _ in grouping.levels] for grouping in groupings]
        step = max(VALUES_AT_ONCE // usable.size, 1)
        for start in range(0, len(sample.simulated), step):
            simulated = sample.simulated[start : start + step]
            evaluated = usable & ~sample.beyond_limits(simulated) if limited else usable
            values = np.where(evaluated, simulated, np.nan)
            deviations = Deviations.of(values, predicted, params.sign, params.stated_scale)
            for grouping, levels in zip(groupings, parts, strict=True):
                if (variable := grouping.variable) and grouping.name not in fixed:
                    codes = np.where(sample.checked, intervals_of(variable, simulated), grouping.codes)
                    found = self._regrouped(variable, values, predicted)
                else:
                    codes = grouping.codes
                    found = (point_metrics(deviations.take(members)) for members in grouping.members())
                counts = _counts(codes, len(levels), evaluated, sample.subjects, len(values))
                for level, sizes, metrics in zip(levels, counts, found, strict=False):
                    level.append(sizes | metrics)
        return [level for levels in parts for level in levels]

    def _regrouped(self, variable: Subgroup, values: Floats, predicted: Floats) -> Iterator[Metrics]:
        """The metrics of intervals of each replicate's own values, and then of no records, for a level Missing."""
        order = np.argsort(values, axis=1, kind="stable")  # so that a level takes up only some of the columns
        values = np.take_along_axis(values, order, axis=1)
        deviations = Deviations.of(values, predicted[order], self.params.sign, self.params.stated_scale)
        codes = intervals_of(variable, values)
        for code in range(len(variable.cuts) + 2):
            columns = np.flatnonzero((codes == code).any(axis=0))
            yield point_metrics(deviations.take(columns), codes[:, columns] == code)


def _counts(codes: Ints, levels: int, evaluated: Mask, subjects: Ints, replicates: int) -> Iterator[Metrics]:
    """Each level's assigned records, and its subjects with an evaluated one.

    `codes` and `evaluated` have a row for each replicate, or are the same in all.
    """
    codes, evaluated = np.atleast_2d(*np.broadcast_arrays(codes, evaluated))
    cells, size = codes + levels * np.arange(len(codes))[:, None], subjects.max() + 1
    pairs = np.sort((cells * size + subjects)[evaluated])
    members = {"assigned": cells.ravel(), "subjects": pairs[np.diff(pairs, prepend=-1) > 0] // size}
    counts = {name: np.bincount(each, minlength=levels * len(codes)) for name, each in members.items()}
    for i in range(levels):
        yield {name: np.broadcast_to(n[i::levels].astype(float), replicates) for name, n in counts.items()}


def _ranges(parts: list[Metrics]) -> Statistics:
    row: Statistics = {}
    for name in parts[0]:
        row |= simulated_range(
            name, np.concatenate([part[name] for part in parts]).astype(float), "no replicate gives a value"
        )
    return row


NPDE_RULE = Rule("mean", operator.neg)


class Check:
    """One endpoint against its simulations."""

    def __init__(self, params: PredictiveCheck, sample: SimulatedEndpoint) -> None:
        self.params, self.sample, self.endpoint = params, sample, sample.endpoint
        self.visuals = [Visual(params, keys, sample) for keys in params.all_views]
        self.shares = []
        if params.categorical:
            self.shares = [Share(params, sample, category) for category in _categories(params, sample)]
        self.expected = {name: Expected(params, sample, name) for name in params.predictions}

    @cached_property
    def npde(self) -> Floats:
        """The NPDE of each record; NaN where it has none."""
        return vpc.npde(self.sample.observed, self.sample.simulated, self.sample.subjects, self._measured)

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
            groupings,
            lambda members: GroupResult[None](vpc.npde_summary(values[members], subjects[members])),
            **keys,
        )
        return [replace(row, flags=few_flags(self.params, row.statistics)) for row in rows]

    @cached_property
    def findings(self) -> list[Finding]:
        """The rule of the findings on the ranks of the NPDE. A sample below the limit has the lowest."""
        values, checked = self.npde.copy(), self.sample.checked
        values[checked & self.endpoint.blq], values[checked & self.endpoint.alq] = -np.inf, np.inf
        ranked = RankedErrors(values, self.sample.subjects)

        def compared(grouping: Grouping) -> list[AnyResult]:
            levels = [row.with_keys(analysis="findings") for row in levels_of(self.npde_rows, grouping)]
            members = grouping.members()
            return with_comparisons(levels, lambda i: ranked.against_others(members[i]))

        return NPDE_RULE.findings([compared(grouping) for grouping in self.sample.strata])


EVENT_BINS, DRAWN_STEPS = 8, 200


class EventCheck:
    """The Kaplan-Meier curves of the data against those of the replicates."""

    def __init__(self, params: PredictiveCheck, events: Events) -> None:
        self.events, last = events, events.time.max()
        if isinstance(params.bins, tuple):
            self.edges = np.array(params.bins, dtype=float)
        else:
            self.edges = _steps(0, last, params.bins or EVENT_BINS)
        if not (self.edges[self.edges > 0] <= last).any():
            raise Refusal(
                f"{params.origin}, bins: follow-up ends at {params.time} {number_text(last)}, and no edge above 0 "
                f"is within it. Give the edges in the unit of {params.time}."
            )

    @cached_property
    def rows(self) -> list[Stratum]:
        """All subjects pooled, and then each level."""
        return by_group(self.events.groupings, self._level, analysis="vpc_events")

    def _level(self, members: Ints) -> Stratum:
        """The detail of each edge is the check at the many times that a figure needs, from there to the next edge."""
        events, edges = self.events, self.edges
        time, event = events.time[members], events.event[members]
        times = np.union1d(edges, _steps(edges[0], edges[-1], DRAWN_STEPS))
        replicates = zip(events.simulated_time[:, members], events.simulated_event[:, members], strict=True)
        simulated = np.array([vpc.kaplan_meier(*replicate, times) for replicate in replicates])
        drawn: list[AnyResult] = [
            GroupResult({"time": float(at), "at_risk": int((time >= at).sum()), **vpc.survival(seen, others)})
            for at, seen, others in zip(times, vpc.kaplan_meier(time, event, times), simulated.T, strict=True)
        ]
        counts: Statistics = {"subjects": members.size, "events": int(event.sum())}
        spans = pairwise([*np.searchsorted(times, edges), times.size])
        return GroupResult(counts, detail=[replace(drawn[i], detail=drawn[i:j]) for i, j in spans])

    @property
    def lacks_dropout(self) -> bool:
        """Whether the data censor more subjects before the end of the check than any replicate does."""
        events = self.events
        end = min(self.edges[-1], events.time.max()) * (1 - TIME_TOLERANCE)
        observed = (events.time < end) & ~events.event
        simulated = (events.simulated_time < end) & ~events.simulated_event
        return bool(observed.sum() > simulated.sum(axis=1).max())


def _steps(first: float, last: float, steps: int) -> Floats:
    """Equal steps. Those between the ends are rounded, so that 3 steps of 0.1 reach an event at 0.3."""
    between = [float(f"{time:.12g}") for time in np.linspace(first, last, steps + 1)[1:-1]]
    return np.array([first, *between, last])


class CheckResults:
    """All the numbers of a predictive check.

    Making it reads the data and the simulations. Each number is computed when it is first asked for.
    """

    def __init__(self, params: PredictiveCheck) -> None:
        self.params, self.events = params, None
        if params.event:
            self.simulations, events = read_events(params)
            self.events = EventCheck(params, events)
        else:
            self.simulations = read_simulations(params)
        self.checks = [Check(params, sample) for sample in self.simulations.samples]
        for visuals in zip(*(check.visuals for check in self.checks), strict=True):
            refuse_empty_bins([*visuals])

    @property
    def bins(self) -> list[AnyResult]:
        """Every bin or edge of every visual check, pooled and in each level."""
        if self.events:
            return [row for level in self.events.rows for row in bins_of(level)]
        visuals = [visual for check in self.checks for visual in check.shares or check.visuals]
        return [row for own in visuals for stratum in (own.pooled, *own.strata) for row in bins_of(stratum)]
