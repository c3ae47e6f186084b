"""The words that define the calibration chapter's exhibits, made from its parameters and data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from pmxreport.chapters.calibration.params import Calibration
from pmxreport.chapters.calibration.results import Evaluation, RiskResults
from pmxreport.data.groups import Grouping
from pmxreport.document.numbers import decimals_for, percent
from pmxreport.exhibits.table import Format
from pmxreport.exhibits.view import ExhibitText, View, pages
from pmxreport.results.groups import AnyResult, levels_of
from pmxreport.wording import listed, number_text, sentences

SIGN = "The difference is observed − predicted, in percentage points, so a negative value is over-prediction."
DIFFERENCE_METHODS = ["calibration-risk", "calibration-difference"]
CURVE_METHODS = ["calibration-risk", "calibration-curves"]
_INTERVALS = {
    "mover": "combine those of the two risks (MOVER: approximate, supported by simulation)",
    "wald": "are the estimate ± 1.96 standard errors (Wald), which is too narrow where events are few",
}
VALIDATION = {
    "external": "Validation is external.",
    "split": "Validation is on a held-out part of the data.",
    "cross-validation": "Validation is by cross-validation.",
    "apparent": "Validation is only apparent: the model was fitted to these subjects, so agreement is optimistic.",
}


def name_of(row: AnyResult) -> str:
    """A level with its variable."""
    return "All subjects" if row.pooled else f"{row.subgroup}: {row.level}"


@dataclass(frozen=True)
class RiskView(View[Calibration]):
    """A call's options applied to the chapter's results, with the sentences that define its exhibits."""

    results: RiskResults

    @property
    def groupings(self) -> list[Grouping]:
        return self.shown(self.results.data.groupings)

    @cached_property
    def evaluations(self) -> list[Evaluation]:
        """Those of the chosen predictions in each period, with the pooled row and the chosen levels."""
        periods = pages(self.results.evaluations, len(self.results.params.predictions))
        chosen = (
            rows
            for period in periods
            for name in self.params.predictions
            for rows in period
            if rows[0].prediction == name
        )
        return [levels_of(rows, self.results.data.pooled, *self.groupings) for rows in chosen]

    def side_by_side(self, most: int) -> list[Sequence[Evaluation]]:
        """Even parts of at most so many evaluations, which keep the models of a period together where they fit."""
        unit = len(self.params.predictions) if len(self.params.predictions) <= most else 1
        parts = math.ceil(len(self.evaluations) / (most - most % unit))
        return pages(self.evaluations, unit * math.ceil(len(self.evaluations) / unit / parts))

    @property
    def several_models(self) -> bool:
        return len(self.params.predictions) > 1

    @property
    def periods(self) -> list[tuple[float, float]]:
        return [(period.landmark, period.horizon) for period in self.results.data.periods]

    @cached_property
    def percent(self) -> Format:
        """The format of risks and their differences: one decimal, and more where the event is rare."""
        data = self.results.data
        risks = [data.risks[name][data.evaluated(name)] for name in data.risks]
        events = (data.event & (data.time <= data.horizon))[data.time > data.landmark]
        typical = max(float(values.mean()) for values in (events, *risks) if values.size)
        return partial(percent, decimals=min(max(decimals_for(100 * typical, 2), 1), 4))

    def when(self, time: float) -> str:
        if (unit := self.params.time_unit) is None:
            return f"time {number_text(time)}"
        singular = time == 1 and unit in ("hours", "days", "weeks", "months", "years")
        return f"{number_text(time)} {unit[:-1] if singular else unit}"

    def span(self, landmark: float, horizon: float) -> str:
        if self.params.time_unit:
            return f"{number_text(landmark)} to {self.when(horizon)}"
        return f"time {number_text(landmark)} to {number_text(horizon)}"

    def span_of(self, row: AnyResult) -> str:
        return self.span(row.keys["landmark"], row.keys["horizon"])

    def model(self, prediction: str) -> str:
        """A prediction's label alone, where its column would take too much room."""
        predictions = self.params.predictions
        return predictions[prediction] if isinstance(predictions, dict) else prediction

    def evaluation_of(self, row: AnyResult, model: bool = True) -> list[str]:
        """What tells a result's evaluation from the others: its period and its model, where there are several."""
        period = [self.span_of(row)] if len(self.periods) > 1 else []
        return [*period, self.model(row.prediction)] if model and self.several_models else period

    @property
    def target(self) -> str:
        """What is predicted, for titles."""
        (landmark, horizon), *others = self.periods
        time = f"from {self.span(landmark, horizon)}" if landmark else f"by {self.when(horizon)}"
        return (
            f"risk of {self.params.outcome or 'the event'} {'from landmark to horizon' if others else time}"
        )

    @property
    def selection(self) -> str | None:
        """A warning, where the filter looks at what was not known at the landmark."""
        columns = listed(self.results.data.filtered_by_outcome)
        return (
            f"The filter selects subjects by their outcome ({columns}), which can bias every result."
            if columns
            else None
        )

    @property
    def intervals(self) -> str:
        return f"The 95% intervals of differences {_INTERVALS[self.params.interval]}."

    def about(
        self, stem: str, title: str, *own: str | None, grouped: bool = True, **rest: Any
    ) -> ExhibitText:
        """An exhibit's own sentences, between those on subjects and estimator and those on the groups."""
        groups = [grouping.definition for grouping in self.groupings] if grouped else []
        return self.text(
            stem,
            title,
            self._population(),
            self._estimator(),
            *own,
            *groups,
            VALIDATION[self.params.validation],
            **rest,
        )

    def _population(self) -> str:
        params, (landmark, horizon), several = self.params, self.periods[0], len(self.periods) > 1
        start = "each landmark" if several else f"the landmark ({self.when(landmark)})"
        end = "its horizon" if several else f"the horizon ({self.when(horizon)})"
        return sentences(
            f"Subjects still followed after {start}, with a prediction"
            + (f" and {params.where}." if params.where else "."),
            f"Prediction{'s' if self.several_models else ''}: {listed(map(params.prediction_name, params.predictions))}.",
            f"An event is {params.event} = {listed(params.event_codes, 'or')} at or before {end}.",
            f"Follow-up ({params.time}) is counted from the landmark."
            if params.time_from == "landmark"
            else None,
            "The unit of time was not stated." if params.time_unit is None else None,
            "Predicted risk is 1 − predicted survival." if params.predicts == "survival" else None,
        )

    def _estimator(self) -> str:
        params, estimator = self.params, "1 − Kaplan-Meier"
        if params.competing_codes:
            rival = f"{params.event} = {listed(params.competing_codes, 'or')}"
            rival = f"{params.competing_outcome} ({rival})" if params.competing_outcome else rival
            estimator = f"the Aalen-Johansen incidence, with {rival} competing"
        return f"Observed risk is {estimator}, and assumes independent censoring within each group."
