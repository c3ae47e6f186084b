"""The words that define the calibration chapter's exhibits, made from its parameters and data."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import groupby
from typing import Any

import numpy as np

from pmxreport.chapters.calibration.params import Calibration
from pmxreport.chapters.calibration.results import Evaluation, RiskResults, span_of, weighted_name
from pmxreport.data.groups import Grouping
from pmxreport.document.numbers import decimals_for, fraction_as_share, percent
from pmxreport.exhibits.table import Format
from pmxreport.exhibits.view import ExhibitText, View
from pmxreport.faults import Refusal, suggestion
from pmxreport.results.groups import AnyResult, levels_of
from pmxreport.wording import listed, number_text, sentences

EVERYONE = "All subjects"
SIGN = "The difference is observed − predicted, in percentage points, so a negative value is over-prediction."
_INTERVALS = {
    "mover": "Its 95% interval combines those of the two risks.",
    "wald": "Its 95% interval is ±1.96 standard errors (Wald), too narrow where events are few.",
}
_VALIDATION = {
    "external": "Validation is external.",
    "split": "Validation is on a held-out part of the data.",
    "cross-validation": "Validation is by cross-validation.",
    "apparent": "Validation is only apparent: the model was fitted to these subjects, so agreement is optimistic.",
}


def group_name(row: AnyResult) -> str:
    """A level with its variable."""
    return EVERYONE if row.pooled else f"{row.heading}: {row.label}"


@dataclass(frozen=True)
class RiskView(View[Calibration]):
    """A call's options applied to the chapter's results, with the sentences that define its exhibits."""

    results: RiskResults

    @property
    def groupings(self) -> list[Grouping]:
        return self.shown(self.results.data.groupings)

    @cached_property
    def predictions(self) -> list[str]:
        """Those that are chosen, each by its own name or by its model's."""
        labels, chosen = self.results.data.models, []
        for name in self.options.predictions or labels:
            alike = [key for key in labels if name.casefold() in (key.casefold(), labels[key].casefold())]
            if not alike:
                raise Refusal(f"predictions: {name} is not among them. {suggestion(name, labels)}")
            chosen += [name] if name in labels else alike
        return list(dict.fromkeys(chosen))

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(map(self.results.data.models.__getitem__, self.predictions)))

    @property
    def several_models(self) -> bool:
        return len(self.models) > 1

    def model(self, row: AnyResult) -> str:
        return self.results.data.models[row.prediction]

    def chosen(self, evaluations: Iterable[Evaluation]) -> list[Evaluation]:
        """Those of the chosen predictions, by period, with the pooled row and the chosen levels."""
        own = [rows for rows in evaluations if rows[0].prediction in self.predictions]
        own.sort(key=lambda rows: (span_of(rows[0]), self.predictions.index(rows[0].prediction)))
        return [levels_of(rows, self.results.data.pooled, *self.groupings) for rows in own]

    @cached_property
    def evaluations(self) -> list[Evaluation]:
        return self.chosen(self.results.evaluations)

    @property
    def by_period(self) -> list[list[Evaluation]]:
        return [list(some) for _, some in groupby(self.evaluations, lambda rows: span_of(rows[0]))]

    @cached_property
    def periods(self) -> list[tuple[float, float]]:
        return [span_of(some[0][0]) for some in self.by_period]

    @cached_property
    def _decimals(self) -> int:
        """The decimals of risks and their differences in percent: one, and more where the event is rare."""
        pooled = [rows[0] for rows in self.results.evaluations if rows[0]["n"]]
        typical = max(max(row.number("predicted"), row.number("events") / row.number("n")) for row in pooled)
        return min(max(decimals_for(100 * typical, 2), 1), 4)

    @property
    def percent(self) -> Format:
        """The format of differences of risks."""
        return partial(percent, decimals=self._decimals)

    @property
    def risk(self) -> Format:
        """The format of risks."""
        return partial(fraction_as_share, decimals=self._decimals)

    @cached_property
    def _digits(self) -> int:
        """The significant digits of times: 6, or more where two landmarks or horizons would read alike."""
        times = {time for rows in self.results.evaluations for time in span_of(rows[0])}
        return next(n for n in range(6, 18) if len({f"{time:.{n}g}" for time in times}) == len(times))

    def _time(self, time: float) -> str:
        return number_text(float(f"{time:.{self._digits}g}"))

    def when(self, time: float) -> str:
        if (unit := self.params.time_unit) is None:
            return f"time {self._time(time)}"
        singular = time == 1 and unit in ("hours", "days", "weeks", "months", "years")
        return f"{self._time(time)} {unit[:-1] if singular else unit}"

    def span(self, landmark: float, horizon: float) -> str:
        if self.params.time_unit:
            return f"{self._time(landmark)} to {self.when(horizon)}"
        return f"time {self._time(landmark)} to {self._time(horizon)}"

    def period(self, row: AnyResult) -> str:
        """A result's period, where there are several to tell apart."""
        return self.span(*span_of(row)) if len(self.periods) > 1 else ""

    @property
    def target(self) -> str:
        """What is predicted, for titles."""
        (landmark, horizon), *others = self.periods
        windows = np.ravel(np.diff(self.periods))
        if not others:
            time = f"from {self.span(landmark, horizon)}" if landmark else f"by {self.when(horizon)}"
        elif self.params.time_unit and np.allclose(windows, windows[0]):
            time = f"within {self.when(windows[0])} of each landmark"
        else:
            time = "from each landmark to its horizon" if self.periods[-1][0] else "by each horizon"
        return f"risk of {self.params.outcome or 'the event'} {time}"

    @property
    def validation(self) -> str:
        if (repeats := self.results.data.repeats) > 1:
            return (
                f"Validation is by cross-validation, with each subject's prediction averaged over {repeats:,} "
                "repeats, which can score slightly better than a single fit."
            )
        return _VALIDATION[self.params.validation]

    @property
    def selection(self) -> str | None:
        """A warning, where the filter looks at what was not known at the landmark."""
        columns = listed(self.results.data.filtered_by_outcome)
        return (
            columns
            and f"The filter selects subjects by their outcome ({columns}), which can bias every result."
        )

    @property
    def intervals(self) -> str:
        return _INTERVALS[self.params.interval]

    @property
    def methods(self) -> list[str]:
        """Those of the differences."""
        interval = "calibration-wald" if self.params.interval == "wald" else "calibration-difference"
        if self.results.informative:
            return ["calibration-risk", interval, "calibration-sensitivity"]
        return ["calibration-risk", interval]

    def supported(self, statistic: str) -> str:
        """The name of a statistic in the form that findings may rest on."""
        return weighted_name(statistic) if self.results.informative else statistic

    @property
    def censored_by(self) -> str:
        own = "the risks that the models predict" if self.results.weighted_alike else "the predicted risk"
        return listed(map(self.params.name_of, self.params.censoring_covariates)) or own

    @property
    def weighting(self) -> str:
        return f"Weighted estimates let censoring depend on {self.censored_by}, by a Cox model in each group."

    @property
    def unweighted(self) -> str | None:
        """The caution on what has no weighted form, where the differences need one."""
        if not self.results.informative:
            return None
        return f"Censoring depends on {self.censored_by}, which can bias these estimates."

    def about(
        self, stem: str, title: str, *own: str | None, grouped: bool = True, **rest: Any
    ) -> ExhibitText:
        """An exhibit's own sentences, between those on subjects and estimator and those on the groups."""
        groups = [grouping.definition for grouping in self.groupings] if grouped else []
        return self.text(
            stem, title, self._population(), self._estimator(), *own, *groups, self.validation, **rest
        )

    def _population(self) -> str:
        params, landmarks = self.params, [landmark for landmark, _ in self.periods]
        start = "each landmark" if len(set(landmarks)) > 1 else f"the landmark ({self.when(landmarks[0])})"
        who = sentences(
            f"subjects still followed after {start}" if any(landmarks) else "subjects",
            params.where and f"with {params.where}",
        )
        labels = self.results.data.models
        named = (
            model if columns == [model] or params.model_column else f"{model} ({', '.join(columns)})"
            for model in self.models
            for columns in [[name for name in self.predictions if labels[name] == model]]
        )
        return sentences(
            f"Predictions: {listed(named)}{f', for {who}' if who != 'subjects' else ''}.",
            f"Follow-up ({params.time}) is counted from the landmark."
            if params.time_from == "landmark"
            else None,
            params.entry_date and f"Follow-up runs from {params.entry_date} to {params.time}.",
            "The unit of time was not stated." if params.time_unit is None else None,
            "Predicted risk is 1 − predicted survival." if params.predicts == "survival" else None,
        )

    @property
    def estimator(self) -> str:
        return "Aalen-Johansen" if self.params.competing_codes else "Kaplan-Meier"

    def _estimator(self) -> str:
        params = self.params
        text = f"Observed risk ({params.event} = {listed(params.event_codes, 'or')}) is by {self.estimator}"
        if params.competing_codes:
            rival = f"{params.event} = {listed(params.competing_codes, 'or')}"
            text += f", with {f'{params.competing_outcome} ({rival})' if params.competing_outcome else rival} competing"
        return f"{text}, assuming independent censoring."
