"""The chapter's tables, and the sentences that define them and the figures."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise, product

import numpy as np

from pmxreport.chapters.predictive_check.params import PredictiveCheck
from pmxreport.chapters.predictive_check.results import (
    Check,
    CheckResults,
    Stratum,
    Visual,
    bins_of,
    edges_of,
    times_of,
)
from pmxreport.data.groups import Grouping
from pmxreport.data.measurements import Measurements
from pmxreport.document.numbers import MINUS, count, fixed, fraction_as_share, significant
from pmxreport.exhibits import error_columns as metric
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.table import Show, Step, group_table, ledger, limits, opening_steps, with_interval
from pmxreport.exhibits.view import (
    BY_SUBJECT,
    EndpointView,
    ExhibitText,
    View,
    endpoint_name,
    pages,
    prediction_phrase,
)
from pmxreport.glossary import spelled
from pmxreport.results.groups import AnyResult, GroupResult, levels_of
from pmxreport.stats.values import Mask
from pmxreport.wording import capitalised, counted, in_sentence, listed, number_text, sentences, with_unit

ENOUGH_REPLICATES = {"simulated ranges": 200, "NPDE": 1000}


def few_replicates(replicates: int, what: str = "simulated ranges") -> str | None:
    if replicates >= ENOUGH_REPLICATES[what]:
        return None
    return f"With fewer than {count(ENOUGH_REPLICATES[what])} simulations, {what} are imprecise."


def endpoints(results: CheckResults, view: View[PredictiveCheck]) -> Iterator["CheckView"]:
    """Each endpoint of measurements. Categories have no NPDE, no errors and no percentiles."""
    checks = [] if results.params.categorical else results.checks
    return (CheckView(**vars(view), endpoint=check.endpoint, check=check) for check in checks)


@dataclass(frozen=True)
class CheckView(EndpointView[PredictiveCheck]):
    """A call's options applied to one endpoint's check, with the sentences that define its exhibits."""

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
        return f"{text}, against {count(len(self.check.sample.simulated))} simulations."

    def few_replicates(self, what: str = "simulated ranges") -> str | None:
        return few_replicates(len(self.check.sample.simulated), what)

    @property
    def limit(self) -> str:
        """The quantification limit, with its value or its column."""
        params, words = self.params, "the quantification limit"
        if isinstance(params.lloq, str):
            return f"{words} (column {params.lloq})"
        if params.lloq is not None:
            return f"{words} ({number_text(params.lloq)})"
        return f"{words} (flagged in {params.blq})" if params.blq else words

    def npde_caption(self, reading: str, tabled: bool = False) -> Iterator[str | None]:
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
        if tabled or self.few_replicates():
            yield self.few_replicates("NPDE")

    def expected_rows(self, prediction: str) -> list[GroupResult[AnyResult]]:
        """The chosen levels, and then all records pooled."""
        return levels_of(self.check.expected[prediction].rows, *self.groupings, self.endpoint.pooled)

    def metric_heading(self, name: str) -> str:
        return with_unit(metric.header_of(name), metric.unit_of(name, self))

    def expected_text(self, stem: str, prediction: str, metrics: list[str], reading: str) -> ExhibitText:
        sample, named = self.check.sample, prediction_phrase(self.params, prediction)
        caption = [self.population, f"Predicted: {prediction}."]
        ranges = f"the middle 95% of {count(len(sample.simulated))} simulations, each as the observations"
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


def with_ranges(rows: list[GroupResult[AnyResult]]) -> list[AnyResult]:
    """The observed and the expected errors in turn, as `results.csv` has them: the pooled row first."""
    return [result for row in [rows[-1], *rows[:-1]] for result in (row, row.detail)]


def visuals(results: CheckResults, chapter: View[PredictiveCheck]) -> Iterator["VisualView"]:
    """Each view of each endpoint."""
    for view in endpoints(results, chapter):
        yield from (VisualView(**vars(view), visual=visual) for visual in view.check.visuals)


def ordinal(percent: float) -> str:
    """
    >>> [ordinal(percent) for percent in (1, 2.5, 5, 12, 92)]
    ['1st', '2.5th', '5th', '12th', '92nd']
    """
    if percent % 1 or percent // 10 == 1:
        return f"{number_text(percent)}th"
    return number_text(percent) + {1: "st", 2: "nd", 3: "rd"}.get(int(percent % 10), "th")


def percentile(percent: float) -> str:
    return "median" if percent == 50 else f"{ordinal(percent)} percentile"


@dataclass(frozen=True)
class VisualView(CheckView):
    """A call's options applied to one view of one endpoint."""

    visual: Visual

    @property
    def unit(self) -> str | None:
        return super().unit if self.visual.logarithms else self.endpoint.unit

    @property
    def time_label(self) -> str:
        return with_unit(self.name_of(str(self.visual.keys.time)), self.params.time_unit)

    @property
    def kind(self) -> str:
        return ("prediction-corrected " if self.visual.keys.correction else "") + "visual predictive check"

    @property
    def distinction(self) -> str:
        """What tells it from the chapter's other views, beside its kind."""
        keys, words = self.visual.keys, ""
        if keys.time != self.params.time:
            words = f" against {in_sentence(self.name_of(str(keys.time)))}"
        if keys.name and keys.name in [view.name for view in self.params.views]:
            words += f", {keys.name}"
        return words

    def about(
        self,
        stem: str,
        strata: list[Stratum],
        by: Grouping | None,
        *caption: str | None,
        binned: bool = False,
    ) -> ExhibitText:
        """An exhibit's own sentences, between those on its records and on its groups. A table is `binned`."""
        visual, records = self.visual, sum(stratum.number("n") for stratum in strata)
        title = f"{capitalised(self.kind)} of {self.quantity}{self.distinction}"
        caption, variant, splits = (*caption, *self._rules(strata)), [visual.keys.name], []
        if by:
            caption = (self.against_simulations(records), *caption, by.definition)
            variant.append(by.name)
            splits.append(in_sentence(by.heading))
        else:
            caption = (self.against_simulations(records, visual.pooled.number("subjects")), *caption)
        if binned:
            splits.append("bin")
        if splits:
            title += f", by {listed(splits)}"
        methods = ["vpc-categories" if self.params.categorical else "vpc"]
        if visual.keys.correction:
            methods.append("vpc-correction")
        if visual.has_limit or self.endpoint.alq.any():
            methods.append("vpc-limits")
        of = ", ".join(filter(None, variant))
        return self.text(stem, title, *caption, self.few_replicates(), of=of, methods=methods)

    def _edges(self, stratum: Stratum) -> list[str]:
        """The bins' edges, with the fewest digits that leave every record on its own side of them."""
        edges = edges_of(stratum)
        shared = np.array_equal(edges, self.visual.edges)
        times = np.unique(times_of(self.visual.pooled if shared else stratum))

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

    def bin_edges(self, strata: list[Stratum]) -> str:
        time = self.visual.keys.time
        if not all(np.array_equal(edges_of(stratum), self.visual.edges) for stratum in strata):
            return f"Groups have their own bins of {time}, whose edges the upper ticks mark."
        edges = self._edges(strata[0])
        cuts = listed(edges) if len(edges) <= 16 else f"{len(edges)} points from {edges[0]} to {edges[-1]}"
        return f"Upper ticks: bin edges of {time}, at {sentences(cuts, self.params.time_unit)}."

    def _rules(self, strata: list[Stratum]) -> Iterator[str]:
        """What was done to the records, and which were left out."""
        params, visual, correction = self.params, self.visual, self.visual.keys.correction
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
        if visual.has_limit:
            text = f"{counted(below, 'observation is', 'observations are')} below {self.limit}"
            if correction:
                text += "; observed and simulated values below it are left out of the percentiles"
            elif below:
                text += "; they rank lowest, and a percentile that rests on one has no value"
            yield f"{text}."
        if above:
            how = "such values are left out on both sides" if correction else "they rank highest"
            yield f"{counted(above, 'observation is', 'observations are')} above the upper limit; {how}."
        limits = visual.sample.limit
        if below and not correction and limits is not None and np.unique(limits[visual.candidates]).size > 1:
            yield "The limits differ, so an observed percentile under the highest one is approximate."
        if params.blq is False:
            yield "Records flagged as below the quantification limit count as measured."
        usable = correction if params.logarithms else f"{correction} above 0"
        outside = sum(stratum.number("outside_bins") for stratum in strata)
        left_out = {f"without a {usable}": visual.uncorrectable.sum(), "in no bin": outside}
        if account := listed(f"{counted(n, 'observation')} {why}" for why, n in left_out.items() if n):
            yield f"Left out: {account}."
        if not (self.endpoint.unit or params.categorical):
            yield "Unit not stated."


METRICS_ACROSS = 3
NPDE_READING = "The model implies mean 0 and variance 1; negative is over-prediction."
two_decimals = partial(fixed, decimals=2)


def record_ledger(results: CheckResults, view: View[PredictiveCheck]) -> Exhibit:
    params, simulations, data = results.params, results.simulations, results.simulations.data
    left_out = not all(check.sample.checked.all() for check in results.checks)
    subtotal = left_out or len(results.checks) > 1
    steps: list[Step | str] = [step for step in opening_steps(params, data) if subtotal or not step.total]
    for check in results.checks:
        steps += _steps(check, data)
    rows, replicates = len(simulations.table), simulations.replicates
    steps.append(Step(None, {"simulated_rows": rows, "replicates": replicates}))
    first = results.checks[0].sample
    unfair = [
        f"The groups by {in_sentence(grouping.heading)} rest on the observation, so they have no visual check or NPDE."
        for grouping in first.endpoint.groupings
        if grouping.name not in [stratum.name for stratum in first.strata]
    ]
    repeated = counted(rows // replicates, "record" if simulations.with_events else "observation")
    agreeing = listed(simulations.compared)
    caption = [
        f"The {count(replicates)} simulations each repeat {repeated}, and agree with the data in {agreeing}."
    ]
    if not simulations.timed:
        caption.append(f"They have no column {params.time}, so times could not be compared.")
    if data.filtered or left_out:
        caption.append("A record that is left out leaves every simulation.")
    notes = [*simulations.cautions, *unfair, *data.remarks, *simulations.table.remarks]
    title = "Records read, left out and compared with simulations"
    return ledger(view.text("ledger", title, *caption, notes=notes), steps)


def _steps(check: Check, data: Measurements) -> Iterator[Step | str]:
    """The ledger's steps for one endpoint."""
    params, endpoint, checked, visual = check.params, check.endpoint, check.sample.checked, check.visuals[0]

    def step(name: str, records: Mask, label: str, always: bool = False, **keys: str) -> Step:
        shown = label if always or records.any() else None
        return Step(shown, {name: records.sum()}, {"endpoint": endpoint.value, **keys})

    if endpoint.value is not None:
        yield capitalised(endpoint_name(params, endpoint.value))
    yield step("without_observation", ~checked, f"Left out: {params.observation} missing or not finite")
    yield Step(
        "Compared with simulations", {"checked": checked.sum()}, {"endpoint": endpoint.value}, total=True
    )
    yield step(
        "blq", endpoint.blq, f"Of these, below the quantification limit ({data.blq_rule})", visual.has_limit
    )
    if data.alq_rule:
        yield step("alq", endpoint.alq, f"Of these, above the upper limit ({data.alq_rule})")
    not_in_vpc = "Of these, not in the visual check"
    yield step("uncorrectable", visual.uncorrectable, f"{not_in_vpc}: no prediction to correct by")
    yield step("outside_bins", visual.outside_bins, f"{not_in_vpc}: {params.time} in no bin")
    for name in params.predictions:
        lacking = checked & ~endpoint.censored & ~np.isfinite(check.sample.predicted[name])
        label = f"Of these, not in the errors: {name} missing or not finite"
        yield step("without_prediction", lacking, label, prediction=name)


def with_bins(strata: list[Stratum]) -> list[AnyResult]:
    """Each level's counts and then its bins, as `results.csv` has them."""
    rows: list[AnyResult] = []
    for stratum in strata:
        rows += [stratum, *bins_of(stratum)]
    return rows


def vpc(view: VisualView, by: Grouping | None = None) -> Iterator[Exhibit]:
    """Percentiles that do not fit beside each other go on in a further table."""
    visual = view.visual
    strata = levels_of(visual.strata, by) if by else [visual.pooled]
    percents = zip(visual.names, visual.keys.percents, strict=True)
    spanners = {name: capitalised(percentile(percent)) for name, percent in percents}
    if visual.has_limit:
        spanners["blq"] = "Below the limit (%)"
    text = view.about(
        "vpc-table",
        strata,
        by,
        f"Bins of {visual.keys.time}. n: records. Simulated: middle 95%.",
        binned=True,
    )
    rows = [row for stratum in strata for row in bins_of(stratum)]
    labels = {stratum.level: view.bin_labels(stratum) for stratum in strata}
    headings = {stratum.level: stratum.label if by else None for stratum in strata}
    for names in pages([*spanners], 4 if len(spanners) == 4 else 3):
        columns = [Show("n", "n")]
        for name in names:
            format = partial(fraction_as_share, decimals=0) if name == "blq" else significant
            columns += [
                Show(f"observed_{name}", "Obs." if len(names) > 3 else "Observed", format, spanners[name]),
                Show(limits(f"simulated_{name}"), "Simulated", format, spanners[name]),
            ]
        yield group_table(
            text,
            rows,
            columns,
            first=view.time_label,
            heading=lambda row: headings[row.level],
            label=lambda row: labels[row.level][row.keys["bin"] - 1],
            results=with_bins(strata),
        )


def npde(view: CheckView) -> Exhibit:
    rows = levels_of(view.check.npde_rows, *view.strata, view.endpoint.pooled)
    columns = [Show("n", "Records"), Show("subjects", "Subjects")]
    if rows[-1]["left_out"]:
        columns.append(Show("left_out", "No NPDE"))
    for name in ("mean", "variance"):
        columns += with_interval(name, "Estimate", two_decimals, name.title())
    title = f"NPDE of {view.observed}{view.suffix}"
    if view.strata:
        title += ", by subgroup"
    caption = view.npde_caption(f"{NPDE_READING} {BY_SUBJECT}", tabled=True)
    groups = [grouping.definition for grouping in view.strata]
    text = view.text("npde", title, *caption, *groups, notes=[spelled("NPDE", "CI")], methods=["npde"])
    return group_table(text, rows, columns)


def expected_errors(results: CheckResults, chapter: View[PredictiveCheck]) -> Iterator[Exhibit]:
    for view, prediction in product(endpoints(results, chapter), chapter.params.predictions):
        rows = view.expected_rows(prediction)
        sizes = [row.number("mae") for row in (rows[-1], *rows[:-1], rows[-1].detail)]  # the pooled row first
        for metrics in pages(view.params.metrics, METRICS_ACROSS):
            others = [
                Show(name, metric.DENOMINATORS[name][0]) for name in metric.other_denominators(metrics, rows)
            ]
            columns = [Show("n", "n"), *others, Show("subjects", "Subjects")]
            for name in metrics:
                format, spanner = metric.by_size(name, sizes), view.metric_heading(name)
                columns += [
                    Show(name, "Obs.", format, spanner),
                    Show(limits(f"expected_{name}"), "Simulated", format, spanner),
                ]
            reading = "n: records. Obs.: observed. Simulated:"
            text = view.expected_text("expected-errors", prediction, [*metrics], reading)
            lines = [row.beside(row.detail, "expected_") for row in rows]
            yield group_table(text, lines, columns, results=with_ranges(rows))
