"""The tables and sentences of the checks of categories and of events."""

from collections.abc import Iterator
from dataclasses import dataclass

from pmxreport.chapters.predictive_check.params import PredictiveCheck
from pmxreport.chapters.predictive_check.results import (
    CheckResults,
    Curve,
    EventCheck,
    Stratum,
    bins_of,
    outside,
)
from pmxreport.chapters.predictive_check.tables import VisualView, few_replicates, with_bins
from pmxreport.data.groups import Grouping
from pmxreport.document.blocks import Column
from pmxreport.document.layout import slug
from pmxreport.document.numbers import count, fraction_as_share, significant
from pmxreport.exhibits.exhibit import Exhibit, findings
from pmxreport.exhibits.table import Show, Step, group_table, ledger, limits, opening_steps
from pmxreport.exhibits.view import ExhibitText, View
from pmxreport.results.groups import AnyResult, GroupResult, levels_of
from pmxreport.wording import counted, in_sentence, listed, number_text, with_unit

NO_DROPOUT = "The data have more dropout than any simulation, so the range may be too narrow."


def named(level: AnyResult) -> str:
    """A level on its own. A code or an interval says nothing without its variable."""
    return level.label if level.label[0].isalpha() else f"{level.heading} {level.label}"


def time_of(edge: AnyResult) -> str:
    """To at most five digits."""
    whole, _, decimals = significant(edge.number("time"), 5).partition(".")
    return f"{whole}.{decimals.rstrip('0')}".removesuffix(".")


def _against_range(name: str, spanner: str) -> list[Show]:
    return [
        Show(f"observed_{name}", "Observed", fraction_as_share, spanner),
        Show(f"simulated_{name}", "Simulated median", fraction_as_share, spanner),
        Show(limits(f"simulated_{name}"), "Simulated range", fraction_as_share, spanner),
    ]


@dataclass(frozen=True)
class CategoryView(VisualView):
    """A call's options applied to one endpoint's categories."""

    def levels(self, by: Grouping | None) -> list[Stratum]:
        """Each category of all records pooled, or of each level in turn."""
        each = [levels_of(share.strata, by) if by else [share.pooled] for share in self.check.shares]
        return [stratum for level in zip(*each, strict=True) for stratum in level]

    def category(self, row: AnyResult) -> str:
        """As `names` has it under `DV 2`, or else so."""
        return self.params.name_of(f"{self.params.observation} {row.keys['variable']}")

    def of_shares(
        self, stem: str, by: Grouping | None, *caption: str | None, binned: bool = False
    ) -> ExhibitText:
        return self.about(stem, self.levels(by)[:: len(self.check.shares)], by, *caption, binned=binned)

    @property
    def quantity(self) -> str:
        return f"the categories of {in_sentence(self.params.name_of(self.params.observation))}{self.suffix}"

    def table(self, by: Grouping | None = None) -> Exhibit:
        strata = self.levels(by)
        labels = {stratum.level: self.bin_labels(stratum) for stratum in strata}
        reading = f"Bins of {self.params.time}. n: records in all categories. Range: middle 95%."
        return group_table(
            self.of_shares("vpc-table", by, reading, binned=True),
            [row for stratum in strata for row in bins_of(stratum)],
            [Show("n", "n"), *_against_range("share", "Share (%)")],
            first=self.time_label,
            heading=lambda row: f"{named(row)}: {self.category(row)}" if by else self.category(row),
            label=lambda row: labels[row.level][row.keys["bin"] - 1],
            results=with_bins(strata),
        )

    def missed(self, by: Grouping | None) -> tuple[int, int]:
        return outside([row for stratum in self.levels(by) for row in stratum.detail], "share")

    def said(self) -> list[tuple[str | None, str]]:
        beyond, known = self.missed(None)
        pooled = (
            f"In the {self.kind} of {self.quantity}, the 95% range of {count(len(self.check.sample.simulated))} "
            f"simulations misses {beyond} of {counted(known, 'observed share')}."
        )
        return [(pooled, slug("vpc", self.endpoint.value)), _in_groups(self, self.endpoint.value)]


def categories(results: CheckResults, view: View[PredictiveCheck]) -> Iterator[CategoryView]:
    """Each endpoint of categories that has a record in a bin."""
    for check in results.checks:
        if check.shares and check.shares[0].binned.any():
            yield CategoryView(**vars(view), endpoint=check.endpoint, check=check, visual=check.shares[0])


@dataclass(frozen=True)
class EventView(View[PredictiveCheck]):
    """A call's options applied to the Kaplan-Meier check."""

    check: EventCheck

    @property
    def strata(self) -> list[Grouping]:
        return self.shown(self.check.events.groupings)

    @property
    def time_label(self) -> str:
        return with_unit(self.name_of(self.params.time), self.params.time_unit)

    @property
    def outcome(self) -> str:
        """Such as `time to death`, if `names` has that for the status column."""
        name = self.name_of(self.params.observation)
        return f"time to {'the first event' if name == self.params.observation else in_sentence(name)}"

    def levels(self, by: Grouping | None) -> list[GroupResult[Curve]]:
        return levels_of(self.check.rows, by) if by else self.check.rows[:1]

    def results(self, by: Grouping | None) -> list[AnyResult]:
        return [row for level in self.levels(by) for row in (level, *level.detail.edges)]

    def about(
        self, stem: str, by: Grouping | None, *reading: str | None, tabled: bool = False
    ) -> ExhibitText:
        params, events = self.params, self.check.events
        splits = [in_sentence(by.heading)] if by else []
        if tabled:
            splits.append("time")
        title = f"Kaplan-Meier predictive check of {self.outcome}"
        whose = counted(events.time.size, "subject")
        if params.where:
            whose += f" with {params.where}"
        return self.text(
            stem,
            f"{title}, by {listed(splits)}" if splits else title,
            f"{counted(events.event.sum(), 'first event')} ({params.observation} "
            f"{listed(map(number_text, params.event_codes), 'or')}) in {whose}, against "
            f"{count(len(events.simulated_time))} simulations.",
            *reading,
            NO_DROPOUT if self.check.lacks_dropout else None,
            few_replicates(len(events.simulated_time)),
            by.definition if by else None,
            of=by.name if by else None,
            methods=["vpc-events"],
        )

    def table(self, by: Grouping | None = None) -> Exhibit:
        reading = "Range: middle 95% of the simulations that still have a curve."
        columns = [Show("at_risk", "At risk"), *_against_range("survival", "Event-free (%)")]
        return group_table(
            self.about("vpc-table", by, reading, tabled=True),
            [row for level in self.levels(by) for row in level.detail.edges],
            [*columns, Show("replicates", "Simulations")],
            first=self.time_label,
            heading=lambda row: named(row) if by else None,
            label=time_of,
            results=self.results(by),
        )

    def missed(self, by: Grouping | None) -> tuple[int, int]:
        """Time 0, where every curve starts, does not count."""
        edges = [row for level in self.levels(by) for row in level.detail.edges]
        return outside([row for row in edges if row.number("time") > 0], "survival")

    def said(self) -> list[tuple[str | None, str]]:
        beyond, known = self.missed(None)
        pooled = (
            f"In the Kaplan-Meier check of {self.outcome}, the 95% range of "
            f"{count(len(self.check.events.simulated_time))} simulations misses the observed curve at {beyond} of "
            f"{counted(known, 'tabled time')}."
        )
        return [(pooled, "vpc"), _in_groups(self), (NO_DROPOUT if self.check.lacks_dropout else None, "")]


def _in_groups(view: CategoryView | EventView, endpoint: str | None = None) -> tuple[str | None, str]:
    """A sentence on the misses by each subgroup variable, and the figure of the first."""
    if not view.strata:
        return None, ""
    counts = (
        "{} of {} in the groups by {}".format(*view.missed(by), in_sentence(by.heading)) for by in view.strata
    )
    return f"It misses {listed(counts)}.", slug("vpc", endpoint, view.strata[0].name)


def events(results: CheckResults, view: View[PredictiveCheck]) -> list[EventView]:
    return [EventView(**vars(view), check=results.events)] if results.events else []


def views(results: CheckResults, view: View[PredictiveCheck]) -> list[CategoryView | EventView]:
    return [*categories(results, view), *events(results, view)]


def summary(results: CheckResults, view: View[PredictiveCheck], prespecified: str) -> list[Exhibit]:
    said: list[tuple[str | None, str]] = [(caution, "ledger") for caution in results.simulations.cautions]
    said += [sentence for each in views(results, view) for sentence in each.said()]
    untested = "These counts are no test: the values share subjects, so misses come in runs."
    return findings([*said, (f"{untested} {prespecified}", "")])


def event_ledger(results: CheckResults, view: EventView) -> Exhibit:
    simulations, event = results.simulations, view.check.events.event
    steps = [
        *opening_steps(results.params, simulations.data),
        Step("Subjects, each with one outcome", {"subjects": event.size}, total=True),
        Step("Of these, with an event", {"events": event.sum()}),
        Step("Of these, censored", {"censored": (~event).sum()}),
        Step(None, {"simulated_rows": len(simulations.table), "replicates": simulations.replicates}),
    ]
    caption = (
        "A subject's outcome is the first event, or else censoring at the last time. "
        f"Each of the {count(simulations.replicates)} simulations has all these subjects."
    )
    notes = [*simulations.cautions, *simulations.data.remarks, *simulations.table.remarks]
    text = view.text("ledger", "Records read, and the subjects' outcomes", caption, notes=notes)
    return ledger(text, steps, [Column("Count")])
