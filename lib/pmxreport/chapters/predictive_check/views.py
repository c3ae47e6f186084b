"""A call's options applied to each kind of check, with the sentences that define its exhibits."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from pmxreport.chapters.predictive_check.params import PredictiveCheck
from pmxreport.chapters.predictive_check.results import (
    Check,
    CheckResults,
    EventCheck,
    Stratum,
    Visual,
    edges_of,
    times_of,
)
from pmxreport.data.groups import Grouping
from pmxreport.document.numbers import MINUS, count
from pmxreport.exhibits import error_columns as metric
from pmxreport.exhibits.view import EndpointView, ExhibitText, View, prediction_phrase
from pmxreport.results.groups import AnyResult, GroupResult, levels_of
from pmxreport.stats.vpc import name_of
from pmxreport.wording import capitalised, counted, in_sentence, listed, number_text, sentences, with_unit

ENOUGH_REPLICATES = {"simulated ranges": 200, "NPDE": 1000}
NO_DROPOUT = "The data have more dropout than any simulation, so the range may be too narrow."


@dataclass(frozen=True)
class SimulatedView(EndpointView[PredictiveCheck]):
    """What all checks of an endpoint have in common."""

    replicates: int

    def few_replicates(self, what: str = "simulated ranges") -> str | None:
        if self.replicates >= ENOUGH_REPLICATES[what]:
            return None
        return f"With fewer than {count(ENOUGH_REPLICATES[what])} simulations, {what} are imprecise."


@dataclass(frozen=True)
class CheckView(SimulatedView):
    """One endpoint's records against their simulated values."""

    check: Check

    @property
    def strata(self) -> list[Grouping]:
        """The chosen groupings that are not made from the observation."""
        return self.shown(self.check.sample.strata)

    def against_simulations(self, records: float, subjects: float | None = None) -> str:
        """What an exhibit rests on. It names the columns that its title and axes put into words."""
        text = f"{counted(records, 'observation')} of {self.params.observation}"
        if self.endpoint.value is not None:
            text += f" at {self.params.endpoint} {self.endpoint.value}"
        if self.params.where:
            text += f" with {self.params.where}"
        if subjects is not None:
            text += f" from {counted(subjects, 'subject')}"
        return f"{text}, against {count(self.replicates)} simulations."

    @property
    def limit(self) -> str:
        """The quantification limit, with its value or its column."""
        params, words = self.params, "the quantification limit"
        if isinstance(params.lloq, str):
            return f"{words} (column {params.lloq})"
        if params.lloq is not None:
            return f"{words} ({number_text(params.lloq)})"
        return f"{words} (flagged in {params.blq})" if params.blq else words

    def npde_caption(self, reading: str) -> Iterator[str | None]:
        pooled = self.check.npde_rows[0]
        yield self.against_simulations(pooled.number("n"))
        yield reading
        sides = [
            (self.endpoint.blq, f"below {self.limit}", "raises"),
            (self.endpoint.alq, "above the upper limit", "lowers"),
        ]
        for records, where, effect in sides:
            if n := int(records.sum()):
                left_out = counted(n, f"record {where} is", f"records {where} are")
                yield f"{left_out} left out, which {effect} the mean even if the model is right."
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
        sample, named = self.check.sample, prediction_phrase(self.params, prediction)
        caption = [self.population, f"Predicted: {prediction}."]
        ranges = f"the middle 95% of {count(self.replicates)} simulations, each as the observations"
        if sample.limit is not None:
            ranges += ", with the same limit"
        caption += [self.sign, f"{reading} {ranges}."]
        if len(self.strata) < len(self.groupings):
            caption.append("Each simulation forms its own groups on the observation.")
        return self.text(
            stem,
            f"Error of {named} of {self.quantity}, observed and simulated",
            *caption,
            *(grouping.definition for grouping in self.groupings),
            self.few_replicates(),
            of=prediction,
            notes=[metric.definitions(self.params, metrics)],
            methods=[*metric.methods_of(metrics), "expected-errors"],
        )


@dataclass(frozen=True)
class VisualView(CheckView):
    """One visual check of an endpoint's percentiles."""

    visual: Visual
    compared = "observed percentile", "observed percentiles"

    @property
    def names(self) -> list[str]:
        """The statistics that are set against their ranges, as `results.csv` has them after `observed_`."""
        return [name_of(percent) for percent in self.visual.keys.percents]

    def levels(self, by: Grouping | None) -> list[Stratum]:
        """Each level of a variable, or else all records pooled."""
        return levels_of(self.visual.strata, by) if by else [self.visual.pooled]

    @property
    def unit(self) -> str | None:
        unit = super().unit if self.visual.logarithms else self.endpoint.unit
        if dose := self.visual.keys.dose:
            return sentences(unit, "per", self.unit_of(dose) or "unit dose")
        return unit

    @property
    def time_label(self) -> str:
        return with_unit(self.name_of(str(self.visual.keys.time)), self.params.time_unit)

    @property
    def kind(self) -> str:
        """The check inside a sentence, with what tells it from the chapter's other views."""
        keys = self.visual.keys
        words = f"visual predictive check of {self.quantity}"
        if keys.correction:
            words = f"prediction-corrected {words}"
        if keys.dose:
            words = f"dose-normalised {words}"
        if keys.time != self.params.time:
            words += f" against {in_sentence(self.name_of(str(keys.time)))}"
        if keys.name and keys.name in [view.name for view in self.params.views]:
            words += f", {keys.name}"
        return words

    def about(
        self, stem: str, by: Grouping | None, *caption: str | None, binned: bool = False
    ) -> ExhibitText:
        """An exhibit's own sentences, between those on its records and on its groups. A table is `binned`."""
        visual, methods = self.visual, ["vpc-categories" if self.params.categorical else "vpc"]
        if visual.keys.correction:
            methods.append("vpc-correction")
        if visual.has_limit or self.endpoint.alq.any():
            methods.append("vpc-limits")
        strata = levels_of(visual.strata, by) if by else [visual.pooled]
        records = sum(stratum.number("n") for stratum in strata)
        return self.text(
            stem,
            _title(self.kind, by, "bin" if binned else None),
            self.against_simulations(records, None if by else visual.pooled.number("subjects")),
            *caption,
            *self._rules(strata),
            by.definition if by else None,
            self.few_replicates(),
            of=", ".join(filter(None, [visual.keys.name, by.name if by else None])),
            methods=methods,
        )

    def _edges(self, stratum: Stratum) -> list[str]:
        """The bins' edges, with the fewest digits that leave every record on its own side of them."""
        edges = edges_of(stratum)
        times = np.unique(times_of(self.visual.pooled if self.share_bins([stratum]) else stratum))

        def sides(cuts: np.ndarray) -> list[int]:
            return [*np.searchsorted(times, cuts[:-1]), np.searchsorted(times, cuts[-1], side="right")]

        shown = edges.copy()
        for i in np.flatnonzero(~np.isin(edges, self.visual.keys.typed_edges)):
            for digits in range(3, 18):  # 17 digits give the edge itself
                shown[i] = float(f"{edges[i]:.{digits}g}")
                if sides(shown) == sides(edges):
                    break
        return [number_text(edge).replace("-", MINUS) for edge in shown]

    def bin_labels(self, stratum: Stratum) -> list[str]:
        *others, (low, high) = pairwise(self._edges(stratum))
        return [*(f"{start} to <{end}" for start, end in others), low if low == high else f"{low} to {high}"]

    def share_bins(self, strata: list[Stratum]) -> bool:
        """Whether some levels have the bins of the pooled check."""
        return all(np.array_equal(edges_of(stratum), self.visual.edges) for stratum in strata)

    def bin_edges(self, strata: list[Stratum]) -> str:
        time = self.visual.keys.time
        if not self.share_bins(strata):
            return f"Groups have their own bins of {time}, whose edges the upper ticks mark."
        edges = self._edges(strata[0])
        cuts = listed(edges) if len(edges) <= 16 else f"{len(edges)} points from {edges[0]} to {edges[-1]}"
        return f"Upper ticks: bin edges of {time}, at {sentences(cuts, self.params.time_unit)}."

    def _rules(self, strata: list[Stratum]) -> Iterator[str]:
        """What was done to the records, and which were left out."""
        params, visual, correction = self.params, self.visual, self.visual.keys.correction
        dose, divisor = visual.keys.dose, visual.keys.divisor
        below, above = (
            int((mask & visual.candidates).sum()) for mask in (self.endpoint.blq, self.endpoint.alq)
        )
        if params.logarithms and not visual.logarithms:
            base = {"log": "natural", "log10": "decimal"}[params.stated_scale]
            yield f"Values are back-transformed from {base} logarithms."
        if correction and visual.logarithms:
            yield f"Each value is shifted by its bin's median {correction} {MINUS} its own {correction}."
        elif correction:
            yield f"Each value is multiplied by its bin's median {correction} / its own {correction}."
        elif dose:
            yield f"Values on the original scale are divided by their record's {dose}."
        if visual.has_limit:
            text = f"{counted(below, 'observation is', 'observations are')} below {self.limit}"
            if divisor:
                text += "; observed and simulated values below it are left out of the percentiles"
            elif below:
                text += "; they rank lowest, and a percentile that rests on one has no value"
            yield f"{text}."
        if above:
            how = "such values are left out on both sides" if divisor else "they rank highest"
            yield f"{counted(above, 'observation is', 'observations are')} above the upper limit; {how}."
        limits = visual.sample.limit
        if below and not divisor and limits is not None and np.unique(limits[visual.candidates]).size > 1:
            yield "The limits differ, so an observed percentile under the highest one is approximate."
        if params.blq is False:
            yield "Records flagged as below the quantification limit count as measured."
        usable = correction if correction and params.logarithms else f"{divisor} above 0"
        outside = sum(stratum.number("outside_bins") for stratum in strata)
        left_out = {f"without a {usable}": visual.uncorrectable.sum(), "in no bin": outside}
        if account := listed(f"{counted(n, 'observation')} {why}" for why, n in left_out.items() if n):
            yield f"Left out: {account}."
        if not (self.endpoint.unit or params.categorical):
            yield "Unit not stated."


@dataclass(frozen=True)
class CategoryView(VisualView):
    """One endpoint's categories. Its `visual` is that of the first."""

    compared = "observed share", "observed shares"

    @property
    def names(self) -> list[str]:
        return ["share"]

    def levels(self, by: Grouping | None) -> list[Stratum]:
        """Each category of all records pooled, or of each level in turn."""
        each = [levels_of(share.strata, by) if by else [share.pooled] for share in self.check.shares]
        return [stratum for level in zip(*each, strict=True) for stratum in level]

    @property
    def quantity(self) -> str:
        return f"the categories of {in_sentence(self.params.name_of(self.params.observation))}{self.suffix}"

    def category(self, row: AnyResult) -> str:
        """As `names` has it under `DV 2`, or else so."""
        return self.params.name_of(f"{self.params.observation} {row.keys['variable']}")


@dataclass(frozen=True)
class EventView(SimulatedView):
    """The Kaplan-Meier check."""

    check: EventCheck
    names = ("survival",)
    compared = "tabled point of the observed curve", "tabled points of the observed curve"

    @property
    def strata(self) -> list[Grouping]:
        return self.groupings

    def levels(self, by: Grouping | None) -> list[Stratum]:
        return levels_of(self.check.rows, by or self.endpoint.pooled)

    @property
    def kind(self) -> str:
        name = self.params.name_of(self.params.observation)
        outcome = "the first event" if name == self.params.observation else in_sentence(name)
        return f"Kaplan-Meier predictive check of time to {outcome}"

    def about(
        self, stem: str, by: Grouping | None, *caption: str | None, binned: bool = False
    ) -> ExhibitText:
        params, event = self.params, self.check.events.event
        codes, whose = listed(map(number_text, params.event_codes), "or"), counted(event.size, "subject")
        if params.where:
            whose += f" with {params.where}"
        return self.text(
            stem,
            _title(self.kind, by, "time" if binned else None),
            f"{counted(event.sum(), 'first event')} ({params.observation} {codes}) in {whose}, against "
            f"{count(self.replicates)} simulations.",
            *caption,
            None if params.time_unit else "Time unit not stated.",
            NO_DROPOUT if self.check.lacks_dropout else None,
            by.definition if by else None,
            self.few_replicates(),
            of=by.name if by else None,
            methods=["vpc-events"],
        )

    def bin_labels(self, stratum: Stratum) -> list[str]:
        """The times, to at most five digits."""
        return [number_text(float(f"{edge:.5g}")) for edge in self.check.edges]


AnyView = VisualView | EventView


def _title(kind: str, by: Grouping | None, lines: str | None) -> str:
    splits = listed(filter(None, [in_sentence(by.heading) if by else None, lines]))
    return capitalised(f"{kind}, by {splits}" if splits else kind)


def named(level: AnyResult) -> str:
    """A level on its own. A code or an interval says nothing without its variable."""
    return level.label if level.label[0].isalpha() else f"{level.heading} {level.label}"


def ordinal(percent: float) -> str:
    """
    >>> [ordinal(percent) for percent in (1, 2.5, 5, 12, 92)]
    ['1st', '2.5th', '5th', '12th', '92nd']
    """
    if percent % 1 or percent // 10 == 1:
        return f"{number_text(percent)}th"
    return number_text(percent) + {1: "st", 2: "nd", 3: "rd"}.get(int(percent % 10), "th")


def endpoints(results: CheckResults, view: View[PredictiveCheck]) -> Iterator[CheckView]:
    """Each endpoint of measurements. Categories have no NPDE, no errors and no percentiles."""
    shared: dict[str, Any] = vars(view) | {"replicates": results.simulations.replicates}
    for check in results.checks:
        if not results.params.categorical:
            yield CheckView(**shared, endpoint=check.endpoint, check=check)


def visuals(results: CheckResults, view: View[PredictiveCheck]) -> Iterator[AnyView]:
    """Each visual check of each endpoint."""
    shared: dict[str, Any] = vars(view) | {"replicates": results.simulations.replicates}
    if results.events:
        yield EventView(**shared, endpoint=results.simulations.data.endpoints[0], check=results.events)
    for check in results.checks:
        if check.shares:
            yield CategoryView(**shared, endpoint=check.endpoint, check=check, visual=check.shares[0])
        else:
            for visual in check.visuals:
                yield VisualView(**shared, endpoint=check.endpoint, check=check, visual=visual)
