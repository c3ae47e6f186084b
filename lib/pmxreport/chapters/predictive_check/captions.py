"""The sentences that define the predictive check's exhibits, made from its parameters and records."""

from collections.abc import Iterator
from dataclasses import dataclass

from pmxreport.chapters.predictive_check.params import PredictiveCheck
from pmxreport.chapters.predictive_check.results import Check, CheckResults
from pmxreport.data.groups import Grouping
from pmxreport.document.numbers import count
from pmxreport.exhibits import error_columns as metric
from pmxreport.exhibits.measurements import EndpointView, prediction_phrase
from pmxreport.exhibits.view import ExhibitText, View
from pmxreport.results.groups import AnyResult, GroupResult, levels_of
from pmxreport.wording import counted, number_text, with_unit

ENOUGH_REPLICATES = {"simulated ranges": 200, "NPDE": 1000}


def endpoints(results: CheckResults, view: View[PredictiveCheck]) -> Iterator["CheckView"]:
    return (CheckView(**vars(view), endpoint=check.endpoint, check=check) for check in results.checks)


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
        params, value = self.params, self.endpoint.value
        text = f"{counted(records, 'observation')} of {params.observation}"
        text += "" if value is None else f" at {params.endpoint} {value}"
        text += f" with {params.where}" if params.where else ""
        text += "" if subjects is None else f" from {counted(subjects, 'subject')}"
        return f"{text}, against {count(len(self.check.sample.simulated))} simulations from the model."

    def few_replicates(self, what: str = "simulated ranges") -> str | None:
        if len(self.check.sample.simulated) >= ENOUGH_REPLICATES[what]:
            return None
        return f"With fewer than {count(ENOUGH_REPLICATES[what])} simulations, {what} are imprecise."

    @property
    def limit(self) -> str:
        """The quantification limit, with its value or its column."""
        lloq, blq = self.params.lloq, self.params.blq
        value = f"column {lloq}" if isinstance(lloq, str) else None if lloq is None else number_text(lloq)
        return with_unit("the quantification limit", value or (f"flagged in {blq}" if blq else None))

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
                left_out = f"{counted(n, 'record')} {where} {'is' if n == 1 else 'are'} left out"
                yield f"{left_out}, which {effect} the mean even if the model is right."
        if n := int(pooled.number("left_out")):
            why = "the simulated values do not vary, or the subject's cannot be decorrelated"
            yield f"{counted(n, 'record has', 'records have')} no NPDE: {why}."
        yield self.few_replicates("NPDE") if tabled or self.few_replicates() else None

    def expected_rows(self, prediction: str) -> list[GroupResult[AnyResult]]:
        """The chosen levels, and then all records pooled."""
        return levels_of(self.check.expected[prediction].rows, *self.groupings, self.endpoint.pooled)

    def metric_heading(self, name: str) -> str:
        return with_unit(metric.header_of(name), metric.unit_of(name, self))

    @staticmethod
    def sizes(rows: list[GroupResult[AnyResult]]) -> list[float]:
        """What the decimals of `expected_rows` go by."""
        return [row.number("mae") for row in (rows[-1], *rows[:-1], rows[-1].detail)]

    def expected_text(self, stem: str, prediction: str, metrics: list[str], reading: str) -> ExhibitText:
        sample, named = self.check.sample, prediction_phrase(self.params, prediction)
        regrouped = "Groups on the observation are biased by chance, so each simulation forms its own."
        return self.text(
            stem,
            f"Error of {named} of {self.quantity}, observed and simulated",
            self.population,
            None if prediction in named else f"The prediction is {prediction}.",
            self.sign,
            f"{reading} the middle 95% of {count(len(sample.simulated))} simulations from the model, each in place "
            f"of the observations{'' if sample.limit is None else ' and with the same limit'}.",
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
