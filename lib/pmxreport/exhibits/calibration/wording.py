"""The words that define the calibration chapter's exhibits, made from its parameters and data."""

from dataclasses import dataclass
from functools import cached_property, partial

from pmxreport.data.follow_up import FollowUp, Period
from pmxreport.document.blocks import InputFile
from pmxreport.document.numbers import decimals_for, percent
from pmxreport.exhibits.chapter import inputs_of
from pmxreport.exhibits.tables import Format, sentences
from pmxreport.faults import listed
from pmxreport.params.calibration import Calibration
from pmxreport.params.coerce import number_text
from pmxreport.stats.recalibration import FEW

SIGN = "The difference is observed − predicted, in percentage points, so a negative value is over-prediction."
SPARSE = f"Sparse: fewer than {FEW} events, or fewer than {FEW} subjects at risk at the horizon."
_INTERVALS = {
    "mover": "combine those of the two risks (MOVER: approximate, supported by simulation)",
    "wald": "are the estimate ± 1.96 standard errors (Wald), which is too narrow where events are few",
}
_VALIDATION = {
    "external": "Validation is external.",
    "split": "Validation is on a held-out part of the data.",
    "cross-validation": "Validation is by cross-validation.",
    "apparent": "Validation is only apparent: the model was fitted to these subjects, so agreement is optimistic.",
}


@dataclass(frozen=True)
class Wording:
    params: Calibration
    data: FollowUp

    @property
    def inputs(self) -> list[InputFile]:
        return inputs_of(self.data.table)

    @property
    def several_models(self) -> bool:
        return len(self.params.predictions) > 1

    @property
    def several_periods(self) -> bool:
        return len(self.data.periods) > 1

    @cached_property
    def percent(self) -> Format:
        """The format of risks and their differences: one decimal, and more where the event is rare."""
        data = self.data
        risks = [data.risks[name][data.evaluated(name)] for name in data.risks]
        events = (data.event & (data.time <= data.horizon))[data.time > data.landmark]
        typical = max(float(each.mean()) for each in (events, *risks) if each.size)
        return partial(percent, decimals=min(max(decimals_for(100 * typical, 2), 1), 4))

    @property
    def unit(self) -> str:
        """For the label of an axis."""
        return f" ({self.params.time_unit})" if self.params.time_unit else ""

    def when(self, time: float) -> str:
        unit = self.params.time_unit
        if unit is None:
            return f"time {number_text(time)}"
        singular = time == 1 and unit in ("hours", "days", "weeks", "months", "years")
        return f"{number_text(time)} {unit[:-1] if singular else unit}"

    def span(self, period: Period) -> str:
        start, end = number_text(period.landmark), self.when(period.horizon)
        return (
            f"{start} to {end}" if self.params.time_unit else f"time {start} to {number_text(period.horizon)}"
        )

    def model(self, prediction: str) -> str:
        """A prediction's label alone, where its column would take too much room."""
        predictions = self.params.predictions
        return predictions[prediction] if isinstance(predictions, dict) else prediction

    def analysis(self, prediction: str, period: Period) -> list[str]:
        """What tells an analysis from the chapter's others."""
        return [self.span(period)] * self.several_periods + [self.model(prediction)] * self.several_models

    @property
    def target(self) -> str:
        """What is predicted, for titles."""
        period = self.data.periods[0]
        if self.several_periods:
            time = "from landmark to horizon"
        else:
            time = f"from {self.span(period)}" if period.landmark else f"by {self.when(period.horizon)}"
        return f"risk of {self.params.outcome or 'the event'} {time}"

    @property
    def validation(self) -> str:
        return _VALIDATION[self.params.validation]

    @property
    def selection(self) -> str:
        """A warning, where the filter looks at what was not known at the landmark."""
        columns = listed(self.data.filtered_by_outcome)
        return (
            f"The filter selects subjects by their outcome ({columns}), which can bias every result."
            * bool(columns)
        )

    @property
    def intervals(self) -> str:
        return f"The 95% intervals of differences {_INTERVALS[self.params.interval]}."

    def caption(self, *own: str, grouped: bool = True) -> str:
        """The exhibit's own sentences, between those on subjects and estimator and those on the groups."""
        groups = [each.definition for each in self.data.groupings]
        return sentences(self._population(), self._estimator(), *own, *groups * grouped, self.validation)

    def _population(self) -> str:
        params, period = self.params, self.data.periods[0]
        landmark, horizon = "each landmark", "its horizon"
        if not self.several_periods:
            landmark = f"the landmark ({self.when(period.landmark)})"
            horizon = f"the horizon ({self.when(period.horizon)})"
        models = listed(map(params.prediction_name, params.predictions))
        return sentences(
            f"Subjects still followed after {landmark}, with a prediction"
            + (f" and {params.where}." if params.where else "."),
            f"Prediction{'s' * self.several_models}: {models}.",
            f"An event is {params.event} = {listed(params.event_codes, 'or')} at or before {horizon}.",
            f"Follow-up ({params.time}) is counted from the landmark."
            if params.time_from == "landmark"
            else None,
            "The unit of time was not stated." * (params.time_unit is None),
            "Predicted risk is 1 − predicted survival." * (params.predicts == "survival"),
        )

    def _estimator(self) -> str:
        params, estimator = self.params, "1 − Kaplan-Meier"
        if params.competing_codes:
            rival = f"{params.event} = {listed(params.competing_codes, 'or')}"
            rival = f"{params.competing_outcome} ({rival})" if params.competing_outcome else rival
            estimator = f"the Aalen-Johansen incidence, with {rival} competing"
        return f"Observed risk is {estimator}, and assumes independent censoring within each group."
