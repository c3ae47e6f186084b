"""The words that define the calibration chapter's exhibits, made from its parameters and data."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import groupby

import numpy as np

from pmxreport.chapters.calibration.params import Calibration
from pmxreport.chapters.calibration.results import (
    Evaluation,
    Risk,
    RiskResults,
    is_together,
    span_of,
    weighted_name,
)
from pmxreport.data.groups import Grouping
from pmxreport.document.numbers import decimals_for, fraction_as_share, percent
from pmxreport.exhibits.table import Format
from pmxreport.exhibits.view import ExhibitText, View
from pmxreport.faults import Refusal, suggestion
from pmxreport.results.groups import AnyResult, levels_of
from pmxreport.stats.recalibration import FITTED, Curve, too_few
from pmxreport.stats.values import Ints, NotEstimable, missing
from pmxreport.wording import counted, listed, number_text

EVERYONE = "All subjects"
SIGN = "Difference: observed − predicted, in percentage points; negative is over-prediction."
_NO_FIT = NotEstimable("censoring that depends on risk would bias the fit")
_VALIDATION = {
    "external": "external validation",
    "split": "validation on a held-out part",
    "cross-validation": "cross-validation",
    "apparent": "only apparent validation, which is optimistic",
}


def group_name(row: AnyResult) -> str:
    """A level with its variable."""
    return EVERYONE if row.pooled else f"{row.heading}: {row.label}"


@dataclass(frozen=True)
class RiskView(View[Calibration]):
    """A call's options applied to the chapter's results, with the sentences that define its exhibits."""

    results: RiskResults
    together: bool = False
    """Whether landmarks that share a window are one evaluation, as for the findings."""

    @cached_property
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

    @cached_property
    def models(self) -> list[str]:
        return list(dict.fromkeys(map(self.results.data.models.__getitem__, self.predictions)))

    @property
    def several_models(self) -> bool:
        return len(self.models) > 1

    def model(self, row: AnyResult) -> str:
        return self.results.data.models[row.prediction]

    def chosen(self, evaluations: Iterable[Evaluation]) -> list[Evaluation]:
        """Those of the chosen predictions, by period, with the pooled row and the chosen levels."""
        chosen = [rows for rows in evaluations if rows[0].prediction in self.predictions]
        chosen.sort(key=lambda rows: (span_of(rows[0]), self.predictions.index(rows[0].prediction)))
        return [levels_of(rows, self.results.data.pooled, *self.groupings) for rows in chosen]

    @cached_property
    def evaluations(self) -> list[Evaluation]:
        return self.chosen(self.results.together if self.together else self.results.evaluations)

    @property
    def rows(self) -> list[Risk]:
        return [row for evaluation in self.evaluations for row in evaluation]

    @property
    def by_period(self) -> list[list[Evaluation]]:
        return [list(some) for _, some in groupby(self.evaluations, lambda rows: span_of(rows[0]))]

    @cached_property
    def periods(self) -> list[tuple[float, float]]:
        return [span_of(some[0][0]) for some in self.by_period]

    def spread(self, count: int) -> Ints:
        """Which of so many periods are shown: at most `periods_shown`, at even steps from the first to the last."""
        return np.linspace(0, count - 1, min(count, self.params.most_periods_shown)).round().astype(int)

    @cached_property
    def _shown_periods(self) -> set[tuple[float, float]]:
        """Each model's own are spread, so that no model is left out."""
        shown: set[tuple[float, float]] = set()
        for model in self.models:
            own = [span_of(rows[0]) for rows in self.evaluations if self.model(rows[0]) == model]
            shown.update(own[i] for i in self.spread(len(own)))
        return shown

    def shows(self, row: AnyResult) -> bool:
        """Whether a result's period is printed or drawn. The others go into `results.csv` alone."""
        return self.together or span_of(row) in self._shown_periods

    @property
    def thinned(self) -> str | None:
        if self.together or len(self._shown_periods) == len(self.periods):
            return None
        return (
            f"{len(self._shown_periods)} of the {len(self.periods)} periods are shown, evenly spread "
            "(periods_shown); results.csv has all."
        )

    @cached_property
    def _decimals(self) -> int:
        """The decimals of risks and their differences in percent: one, and more where the event is rare."""
        pooled = [rows[0] for rows in self.results.evaluations if rows[0]["n"]]
        typical = max(max(row.number("predicted"), row.number("events") / row.number("n")) for row in pooled)
        return min(max(decimals_for(100 * typical, 2), 1), 4)

    @property
    def points(self) -> Format:
        """The format of differences of risks, in percentage points."""
        return partial(percent, decimals=self._decimals)

    @property
    def risk_format(self) -> Format:
        """The format of risks, in percent."""
        return partial(fraction_as_share, decimals=self._decimals)

    @cached_property
    def _digits(self) -> int:
        """The significant digits of times: 6, or more where two landmarks or horizons would read alike."""
        times = {time for rows in self.results.evaluations for time in span_of(rows[0])}
        return next(n for n in range(6, 18) if len({f"{time:.{n}g}" for time in times}) == len(times))

    def _time(self, time: float) -> str:
        return number_text(float(f"{time:.{self._digits}g}"))

    def when(self, time: float) -> str:
        unit = self.params.time_unit
        if unit is None:
            return f"time {self._time(time)}"
        if time == 1 and unit in ("hours", "days", "weeks", "months", "years"):
            return f"1 {unit[:-1]}"
        return f"{self._time(time)} {unit}"

    def span(self, landmark: float, horizon: float) -> str:
        if self.params.time_unit:
            return f"{self._time(landmark)} to {self.when(horizon)}"
        return f"time {self._time(landmark)} to {self._time(horizon)}"

    def period(self, row: AnyResult) -> str:
        """A result's period, where there are several to tell apart."""
        if len(self.periods) == 1:
            return ""
        if is_together(row):
            return f"each landmark, for {self.when(row.keys['horizon'])}"
        return self.span(*span_of(row))

    @property
    def target(self) -> str:
        """What is predicted, for titles."""
        risk, periods = f"risk of {self.params.outcome or 'the event'}", replace(self, together=False).periods
        windows, (landmark, horizon) = np.ravel(np.diff(periods)), periods[-1]
        if not self.params.time:
            return risk
        if len(periods) == 1 and landmark:
            return f"{risk} from {self.span(landmark, horizon)}"
        if len(periods) == 1:
            return f"{risk} by {self.when(horizon)}"
        if np.allclose(windows, windows[0]):
            return f"{risk} within {self.when(windows[0])} of each landmark"
        return f"{risk} in each period"

    @property
    def predicted(self) -> str:
        """The models with their columns, and how these subjects relate to each one's fit."""
        data, kinds = self.results.data, defaultdict(list)
        for model in self.models:
            kind = _VALIDATION[data.validations[model]]
            if kind == "cross-validation" and data.repeats > 1:
                kind += f" averaged over {data.repeats:,} repeats, which can flatter"
            columns = [name for name in self.predictions if data.models[name] == model]
            if self.params.model_column:
                kinds[kind].append(model)
            elif columns == [model]:
                kinds[kind].append(f"the column {model}")
            else:
                kinds[kind].append(f"{model} ({', '.join(columns)})")
        return "; ".join(f"{listed(models)}, {kind}" for kind, models in kinds.items())

    @property
    def selection(self) -> str | None:
        """A warning, where the filter looks at what was not known at the landmark."""
        if columns := listed(self.results.data.filtered_by_outcome):
            return f"The filter selects subjects by their outcome ({columns}), which can bias every result."
        return None

    @property
    def wald(self) -> str | None:
        if self.params.interval == "wald":
            return "CIs of differences are Wald's, too narrow where events are few."
        return None

    @property
    def methods(self) -> list[str]:
        """Those of the differences."""
        methods = ["calibration-wald" if self.wald else "calibration-difference"]
        if self.results.informative:
            methods.append("calibration-sensitivity")
        return [*methods, "calibration-together"] if self.averaging else methods

    @property
    def averaging(self) -> str | None:
        if any(is_together(rows[0]) for rows in self.evaluations):
            return (
                "Risks are means over the landmarks, weighted by each group's own numbers at risk. "
                "Subjects and events are counted over all landmarks, so dividing them does not give the risk."
            )
        return None

    def supported(self, statistic: str) -> str:
        """The name of a statistic in the form that findings may rest on."""
        return weighted_name(statistic) if self.results.informative else statistic

    @property
    def censored_by(self) -> str:
        if self.params.censoring_covariates:
            return listed(map(self.params.name_of, self.params.censoring_covariates))
        return "the risks that the models predict" if self.results.weighted_alike else "the predicted risk"

    @property
    def weighting(self) -> str:
        return f"Weights: a Cox model of censoring on {self.censored_by}."

    @property
    def weighted(self) -> str | None:
        """How differences are weighted, where findings rest on that."""
        return self.weighting if self.results.informative else None

    @property
    def guarded(self) -> str | None:
        """The same, for an exhibit that has an interval for groups without weights too."""
        widened = "A group without weights has its interval widened to any outcome of the censored."
        return self.weighted and f"{self.weighted} {widened}"

    @property
    def unweighted(self) -> str | None:
        """The caution on what has no weighted form, where the differences need one."""
        if not self.results.informative:
            return None
        return f"Censoring depends on {self.censored_by}, which can bias these estimates."

    def printable(self, row: Risk) -> Risk:
        """Without the fits that censoring biases, and the scores of a handful of subjects. They stay in `results.csv`."""
        if self.results.fits_are_biased:
            row = row.with_statistics(missing(_NO_FIT.reason, *FITTED))
        if not (lacking := too_few(row.detail.outcomes)):
            return row
        scores = (name for name in row.statistics if name.startswith(("auc", "brier", "ipa")))
        return row.with_statistics(missing(f"too sparse, with {lacking.reason}", *scores))

    def curve(self, row: Risk) -> Curve | NotEstimable:
        return _NO_FIT if self.results.fits_are_biased else row.detail.recalibration.curve

    @property
    def certain(self) -> str | None:
        """A sentence on the predictions that the fits leave out."""
        if n := sum(rows[0].detail.certain.sum() for rows in self.evaluations):
            return f"Fits leave out {counted(n, 'prediction')} of exactly 0 or 1."
        return None

    def about(
        self,
        stem: str,
        title: str,
        *caption: str | None,
        grouped: bool = True,
        by_period: bool = True,
        notes: Sequence[str | None] = (),
        methods: Sequence[str] = (),
    ) -> ExhibitText:
        """An exhibit's own sentences, between those on subjects and estimator and those on groups and periods."""
        said = [*self._definitions(), *caption]
        if grouped:
            said += [grouping.definition for grouping in self.groupings]
        if by_period:
            said.append(self.thinned)
        return self.text(stem, title, *said, notes=notes, methods=[*self.basis, *methods])

    @property
    def basis(self) -> list[str]:
        """The methods of the observed risk."""
        if self.results.censored:
            return ["calibration-risk", "calibration-censoring"]
        return ["calibration-risk"]

    def _definitions(self) -> Iterator[str]:
        """The sentences on whose risk is predicted and observed, and how."""
        params = self.params
        yield f"Predicted: {self.predicted}."
        if params.predicts == "survival":
            yield "Risk is 1 − survival."
        observed = f"Observed: {params.event} = {listed(params.event_codes, 'or')}"
        if self.results.censored:
            observed += ", Aalen-Johansen" if params.competing_codes else ", Kaplan-Meier"
        competing = f"{params.event} = {listed(params.competing_codes, 'or')}"
        if params.competing_outcome:
            observed += f"; {params.competing_outcome} ({competing}) competes"
        elif params.competing_codes:
            observed += f"; {competing} competes"
        yield f"{observed}."
        if params.landmark:
            yield "Subjects: those at risk at the landmark."
        if params.where:
            yield f"Filter: {params.where}."
        if params.time_from == "landmark":
            yield f"Follow-up ({params.time}) is from the landmark."
        if params.entry_date:
            yield f"Follow-up: {params.entry_date} to {params.time}."
        if params.time and params.time_unit is None:
            yield "Time unit not stated."
