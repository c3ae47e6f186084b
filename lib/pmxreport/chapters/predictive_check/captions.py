"""The sentences that define the predictive check's exhibits, made from its parameters and records."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pmxreport.chapters.predictive_check.params import PredictiveCheck
from pmxreport.chapters.predictive_check.results import Check, CheckResults
from pmxreport.data.groups import Grouping
from pmxreport.document.numbers import MINUS, count
from pmxreport.exhibits import error_columns as metric
from pmxreport.exhibits.measurements import EndpointView
from pmxreport.exhibits.view import ExhibitText, View
from pmxreport.results.groups import AnyResult, GroupResult, levels_of
from pmxreport.wording import counted, listed, number_text, sentences, with_unit

ENOUGH_REPLICATES = {"simulated ranges": 200, "NPDE": 1000}


def endpoints(
    results: CheckResults, view: View[PredictiveCheck], binned: bool = False
) -> Iterator["CheckView"]:
    """A view of each endpoint, or of each that has a record in a bin."""
    for check in results.checks:
        if check.binned.any() or not binned:
            yield CheckView(**vars(view), endpoint=check.endpoint, check=check)


@dataclass(frozen=True)
class CheckView(EndpointView[PredictiveCheck]):
    """A call's options applied to one endpoint's check, with the sentences that define its exhibits."""

    check: Check

    @property
    def strata(self) -> list[Grouping]:
        """The chosen groupings that are not made from the observation."""
        return self.shown(self.check.sample.strata)

    def against_replicates(self, records: float, subjects: float) -> str:
        where = f" with {self.params.where}" if self.params.where else ""
        return (
            f"{counted(records, 'observation')}{where} from {counted(subjects, 'subject')}, against "
            f"{count(len(self.check.sample.simulated))} simulated replicates of the same design."
        )

    def few_replicates(self, what: str = "simulated ranges") -> str | None:
        if len(self.check.sample.simulated) >= ENOUGH_REPLICATES[what]:
            return None
        return f"With fewer than {count(ENOUGH_REPLICATES[what])} replicates, {what} are imprecise."

    @property
    def limit(self) -> str:
        """The quantification limit, with its value or its column."""
        lloq, blq = self.params.lloq, self.params.blq
        value = f"column {lloq}" if isinstance(lloq, str) else None if lloq is None else number_text(lloq)
        return with_unit("the quantification limit", value or (f"flagged in {blq}" if blq else None))

    @property
    def vpc_title(self) -> str:
        kind = "Prediction-corrected visual" if self.params.prediction_correction else "Visual"
        return f"{kind} predictive check of {self.quantity}"

    @property
    def vpc_population(self) -> str:
        return self.against_replicates(self.check.pooled.number("n"), self.check.pooled.number("subjects"))

    def _edges(self) -> list[str]:
        """The bins' edges, with the fewest digits that leave every record on its own side of them."""
        edges, times = self.check.edges, np.unique(self.check.sample.time[self.check.binned])

        def sides(cuts: np.ndarray) -> list[int]:
            return [*np.searchsorted(times, cuts[:-1]), np.searchsorted(times, cuts[-1], side="right")]

        shown = edges.copy()
        for i in range(0 if isinstance(self.params.bins, tuple) else edges.size):
            for digits in range(3, 18):  # 17 digits give the edge itself
                shown[i] = float(f"{edges[i]:.{digits}g}")
                if sides(shown) == sides(edges):
                    break
        return [number_text(edge).replace("-", MINUS) for edge in shown]

    def bin_labels(self) -> list[str]:
        *others, (low, high) = pairwise(self._edges())
        return [*(f"[{start}, {end})" for start, end in others), f"[{low}, {high}]"]

    @property
    def bin_edges(self) -> str:
        edges, unit = self._edges(), f" {self.params.time_unit}" if self.params.time_unit else ""
        cuts = listed(edges) if len(edges) <= 16 else f"{len(edges)} points from {edges[0]} to {edges[-1]}"
        return f"Bin edges: {cuts}{unit}; a bin holds its lower edge, the last both."

    def vpc_rules(self) -> Iterator[str]:
        """What was done to the records, and which were left out."""
        params, check, correction = self.params, self.check, self.params.prediction_correction
        below, above = (int((mask & check.binned).sum()) for mask in (self.endpoint.blq, self.endpoint.alq))
        if correction:
            verb, operator = ("shifted", MINUS) if params.logarithms else ("multiplied", "/")
            yield f"Each value is {verb} by its bin's median {correction} {operator} its own {correction}."
        if check.has_limit:
            how = "; they rank lowest, and a percentile that rests on one has no value" if below else ""
            how = (
                "; observed and simulated values below it are left out of the percentiles"
                if correction
                else how
            )
            yield f"{counted(below, 'observation is', 'observations are')} below {self.limit}{how}."
        if above:
            how = "such values are left out on both sides" if correction else "they rank highest"
            yield f"{counted(above, 'observation is', 'observations are')} above the upper limit; {how}."
        limits = check.sample.limit
        if below and not correction and limits is not None and np.unique(limits[check.binned]).size > 1:
            yield "The limits differ, so an observed percentile under the highest one is approximate."
        if params.blq is False:
            yield "Records flagged as below the quantification limit count as measured."
        lacking = f"without a {correction}{'' if params.logarithms else ' above 0'}"
        left_out = {lacking: check.uncorrectable.sum(), "in no bin": check.outside_bins.sum()}
        if account := listed(f"{counted(n, 'observation')} {why}" for why, n in left_out.items() if n):
            yield f"Left out: {account}."
        if not self.endpoint.unit:
            yield "The unit was not stated."

    def npde_caption(self, reading: str) -> Iterator[str | None]:
        pooled = self.check.npde_rows[0]
        yield self.against_replicates(pooled.number("n"), pooled.number("subjects"))
        yield f"Under the model, NPDE have mean 0 and variance 1; a negative value is over-prediction. {reading}"
        sides = [
            (self.endpoint.blq, f"below {self.limit}", "raises"),
            (self.endpoint.alq, "above the upper limit", "lowers"),
        ]
        for records, where, effect in sides:
            if n := int(records.sum()):
                left_out = f"{counted(n, 'record')} {where} {'is' if n == 1 else 'are'} left out"
                yield f"{left_out}, which {effect} the mean even under the true model."
        if n := int(pooled.number("left_out")):
            why = "the simulated values do not vary, or the subject's cannot be decorrelated"
            yield f"{counted(n, 'record has', 'records have')} no NPDE: {why}."
        yield self.few_replicates("NPDE")

    def expected_rows(self, prediction: str) -> list[GroupResult[AnyResult]]:
        """The chosen levels, and then all records pooled."""
        return levels_of(self.check.expected[prediction].rows, *self.groupings, self.endpoint.pooled)

    def metric_heading(self, name: str) -> str:
        return with_unit(metric.header_of(name), metric.unit_of(name, self))

    def expected_text(self, stem: str, prediction: str, metrics: list[str], reading: str) -> ExhibitText:
        sample = self.check.sample
        regrouped = (
            "Groups on the observation are formed anew in each replicate: low values are low partly by chance, so "
            "even the true model has a mean error there."
        )
        return self.text(
            stem,
            f"Error of {self.params.prediction_name(prediction)} of {self.quantity}, and what the true model would give",
            sentences(self.population, self.sign),
            f"{reading} the middle 95% of the same metric over {count(len(sample.simulated))} replicates, with simulated "
            f"values in place of the observations{'' if sample.limit is None else ' and the same limit'}.",
            regrouped if len(self.strata) < len(self.groupings) else None,
            *(grouping.definition for grouping in self.groupings),
            self.few_replicates(),
            of=prediction,
            notes=[metric.definitions(self.params, metrics)],
            methods=[*metric.methods_of(metrics), "expected-errors"],
        )


def with_ranges(rows: list[GroupResult[AnyResult]]) -> list[AnyResult]:
    """The observed and the expected errors in turn, as `results.csv` has them: the pooled row first."""
    return [result for row in [rows[-1], *rows[:-1]] for result in (row, row.detail)]
