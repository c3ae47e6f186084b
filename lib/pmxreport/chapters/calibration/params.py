"""The parameters of the calibration chapter."""

import re
from typing import Annotated, ClassVar, Literal, Self

from msgspec.structs import replace

from pmxreport.params.acceptable import Acceptable
from pmxreport.params.model import Faults, Model, about
from pmxreport.params.options import Options, declared_beside
from pmxreport.params.records import Parameters
from pmxreport.wording import listed, number_text

MOST_MODELS, MOST_THRESHOLDS = 12, 20
_OF_TIME = (
    "horizon",
    "window",
    "landmark",
    "entry_date",
    "time_from",
    "competing_codes",
    "censoring_covariates",
)
Validation = Literal["external", "split", "cross-validation", "apparent"]
_DAYS = {"y|yrs?|years?": 365.25, "m|mos?|months?": 30.4375, "w|wks?|weeks?": 7, "d|days?": 1}
_TIME_IN_NAME = re.compile(rf"(?<![\d.])(\d+(?:\.\d+)?)[_ ]?({'|'.join(_DAYS)})(?![a-z\d])", re.IGNORECASE)


def days_in(unit: str | None) -> float | None:
    """
    >>> days_in("Weeks"), days_in("cycles")
    (7, None)
    """
    return next((days for name, days in _DAYS.items() if re.fullmatch(name, unit or "", re.IGNORECASE)), None)


class RiskColumn(Model, frozen=True, kw_only=True):
    """A column of predictions for a horizon of its own."""

    label: Annotated[str | None, about("The model's name. Columns with one label are one model.")] = None
    horizon: Annotated[float | None, about("The time that this column is for, on the time axis.")] = None
    window: Annotated[float | None, about("That time less the landmark, in place of horizon.")] = None


class Calibration(Parameters, frozen=True, kw_only=True):
    """The parameters of `notebooks/calibration.ipynb`. Make them with `from_notebook`, `from_file` or `from_values`.

    >>> params.predicts
    'risk'
    """

    EXHIBITS: ClassVar = declared_beside(__file__)
    _NAMING_COLUMNS: ClassVar[tuple[str, ...]] = ("landmark", "horizon", "window", "time", "event")

    predictions: Annotated[
        tuple[str, ...] | dict[str, str | RiskColumn],
        about("The prediction columns: a list, or a map from each to a label or to {label, horizon}."),
    ] = ()  # type: ignore[assignment]
    model_column: Annotated[
        str | None, about("The column that names the model, where models are stacked in long form.")
    ] = None
    repeat_column: Annotated[
        str | None, about("The column that numbers the repeats of cross-validation, which are averaged.")
    ] = None
    percent: Annotated[bool | None, about("Whether the predictions are in percent.")] = None
    time: Annotated[
        str | None,
        about(
            "The column of follow-up times, or with entry_date of the last dates. None for a binary outcome."
        ),
    ] = None
    entry_date: Annotated[str | None, about("The column of the dates from which follow-up is counted.")] = (
        None
    )
    time_from: Annotated[
        Literal["origin", "landmark"] | None,
        about("Where follow-up is counted from: the study's origin, or each row's landmark."),
    ] = None
    event: Annotated[str, about("The status column.")]
    event_codes: Annotated[
        tuple[str, ...], about("The status codes of the event, such as [1]. In many files 1 means censored.")
    ]
    competing_codes: Annotated[
        tuple[str, ...], about("The status codes of events after which the event can no longer happen.")
    ] = ()
    censored_codes: Annotated[
        tuple[str, ...], about("The status codes that mean censored or, without time, no event.")
    ] = ("0",)
    predicts: Annotated[Literal["risk", "survival"], about("Whether the predictions are risk or survival.")]
    validation: Annotated[
        Validation | dict[str, Validation],
        about(
            "How these subjects relate to the fit: external, split, cross-validation or apparent; or that for each model."
        ),
    ]
    outcome: Annotated[str | None, about("The event in words, for captions.")] = None
    competing_outcome: Annotated[str | None, about("The competing event in words, for captions.")] = None
    landmark: Annotated[float | str, about("When the prediction was made: a number or a column.")] = 0
    horizon: Annotated[
        float | str | None,
        about("The time that the prediction is for, on the time axis: a number or a column."),
    ] = None
    window: Annotated[float | str | None, about("The horizon less the landmark, in place of horizon.")] = None
    time_unit: Annotated[str | None, about("The unit of time.")] = None
    censoring_covariates: Annotated[
        tuple[str, ...], about("The columns on which censoring may depend; by default, the prediction.")
    ] = ()
    interval: Annotated[
        Literal["mover", "wald"],
        about(
            "For differences and contrasts: mover, or wald (±1.96 SE) where an analysis plan prescribes it."
        ),
    ] = "mover"
    thresholds: Annotated[
        tuple[float, ...], about("The risks at which to give net benefit, as fractions, such as [0.1, 0.2].")
    ] = ()
    periods_shown: Annotated[
        int | None,
        about("The most periods that an exhibit shows, evenly spread; by default 12. results.csv has all."),
    ] = None
    acceptable: Annotated[
        dict[Literal["difference"], tuple[float, ...]] | None,
        about(
            "Your own limits for observed − predicted risk, in percentage points, as in {difference: [-5, 5]}."
        ),
    ] = None

    @property
    def limits(self) -> Acceptable | None:
        """Those of the difference, in percentage points. One number reaches both ways."""
        given = (self.acceptable or {}).get("difference", ())
        if len(given) == 1:
            return Acceptable(-given[0], given[0])
        return Acceptable(*given) if len(given) == 2 else None

    @property
    def most_periods_shown(self) -> int:
        return self.periods_shown or 12

    @property
    def _columns(self) -> dict[str, RiskColumn]:
        given = self.predictions if isinstance(self.predictions, dict) else dict.fromkeys(self.predictions)
        return {
            column: entry if isinstance(entry, RiskColumn) else RiskColumn(label=entry)
            for column, entry in given.items()
        }

    @property
    def prediction_labels(self) -> dict[str, str]:
        return {column: entry.label or self.label_of(column) for column, entry in self._columns.items()}

    def label_of(self, model: str) -> str:
        """As `names` has it. The usual meanings, such as that of PRED, are not those of risks."""
        return (self.names or {}).get(model, model)

    @property
    def own_horizons(self) -> bool:
        return any(self.target_of(column) is not self for column in self._columns)

    def target_of(self, column: str) -> "RiskColumn | Calibration":
        """What gives a prediction column its `horizon` or `window`: its own entry, or else the chapter."""
        entry = self._columns[column]
        return self if entry.horizon is None and entry.window is None else entry

    @property
    def stacking(self) -> list[str]:
        """The columns that tell apart the rows of one subject, landmark and horizon."""
        return [column for column in (self.model_column, self.repeat_column) if column]

    def narrowed(self, options: Options) -> Self:
        """The predictions are chosen once the data are read, since those may name the models."""
        return super().narrowed(replace(options, predictions=None))

    def _option_faults(self, options: Options) -> Faults:
        if self.model_column:
            options = replace(options, predictions=None)
        return super()._option_faults(options)

    @property
    def codes(self) -> dict[str, tuple[str, ...]]:
        """The status codes, by their key."""
        return {key: getattr(self, key) for key in ("event_codes", "competing_codes", "censored_codes")}

    def shows(self, exhibit: str) -> bool:
        return super().shows(exhibit) or (
            exhibit in ("contrasts", "landmarks_together") and self.shows("calibration")
        )

    def faults(self) -> Faults:
        yield from super().faults()
        yield from self._needs_predictions()
        yield from dict.fromkeys(self._time_faults() if self.time else self._binary_faults())
        yield from self._layout_faults()
        if not all(0 < threshold < 1 for threshold in self.thresholds):
            yield "thresholds", "give each as a fraction between 0 and 1, as in 0.2 for 20%."
        if len(self.thresholds) > MOST_THRESHOLDS:
            yield "thresholds", f"give at most {MOST_THRESHOLDS}. The curves are drawn between them."
        if self.acceptable and not (self.limits and -100 < self.limits.low < self.limits.high < 100):
            yield (
                "acceptable",
                "give difference one limit above 0, or two in ascending order, in percentage points under 100.",
            )
        if self.periods_shown is not None and self.periods_shown < 2:
            yield "periods_shown", "give 2 or more, for the first period and the last."
        if not self.event_codes:
            yield "event_codes", "list at least one status code."
        if self.competing_outcome and not self.competing_codes:
            yield "competing_outcome", "list its status codes as competing_codes."

    def _binary_faults(self) -> Faults:
        given = [key for key in _OF_TIME if getattr(self, key) != self.fields()[key].default]
        if self.own_horizons:
            given.append("each prediction's horizon")
        if given:
            yield (
                "time",
                f"name the column of follow-up times. If the outcome is only yes or no, remove {listed(given)}.",
            )

    def _time_faults(self) -> Faults:
        if not isinstance(self.landmark, str) and self.landmark < 0:
            yield "landmark", "it cannot be negative."
        for target in list(map(self.target_of, self._columns)) or [self]:
            horizon, window = target.horizon, target.window
            if (horizon is None) == (window is None):
                yield (
                    "horizon",
                    "give exactly one of horizon (a time on the study's axis) and window (its length).",
                )
            if isinstance(window, float | int) and window <= 0:
                yield "window", "it must be above 0, so that the horizon is later than the landmark."
            if (
                isinstance(horizon, float | int)
                and not isinstance(self.landmark, str)
                and horizon <= self.landmark
            ):
                yield (
                    "horizon",
                    f"the horizon must be later than the landmark ({number_text(self.landmark)}). "
                    "Give a length of time as window.",
                )
        if self.own_horizons and str in (type(self.horizon), type(self.window)):
            yield "predictions", "where a column holds the horizons, a prediction cannot have its own."
        if names := self._named_for_other_times():
            yield (
                "predictions",
                f"by name, {listed(names)} may not be for the one horizon that is given. State each column's own, "
                f"as in {{{names[0]}: {{label: Model, horizon: ...}}}}.",
            )
        if self.entry_date and not days_in(self.time_unit):
            yield "entry_date", "with dates, give time_unit as days, weeks, months or years."
        if self.entry_date and self.time_from == "landmark":
            yield "time_from", "with entry_date, follow-up is counted from that date. Remove time_from."

    def _named_for_other_times(self) -> list[str]:
        """The columns such as `risk_1y` whose names gainsay each other, or the chapter's horizon."""
        days = {
            column: float(found[1]) * (days_in(found[2]) or 1)
            for column in self._columns
            if self.target_of(column) is self and (found := _TIME_IN_NAME.search(column))
        }
        end, unit = self.window or self.horizon, days_in(self.time_unit)
        if days and max(days.values()) > 1.1 * min(days.values()):
            return list(days)
        if not unit or end is None or isinstance(end, str) or isinstance(self.landmark, str):
            return []
        stated = [unit * time for time in (end, self.landmark, end - self.landmark, end + self.landmark)]
        return [name for name, n in days.items() if not any(abs(n - time) <= 0.1 * n for time in stated)]

    def _layout_faults(self) -> Faults:
        for key in ("model_column", "repeat_column"):
            if getattr(self, key) and not self.subject:
                yield key, "name the column of subjects too, so that their rows can be matched."
        if self.model_column and (len(self.predictions) > 1 or self.own_horizons):
            yield "model_column", "stacked models share one column of predictions. List only that."
        kinds = self.validation.values() if isinstance(self.validation, dict) else [self.validation]
        if self.repeat_column and "cross-validation" not in kinds:
            yield (
                "repeat_column",
                "it is for repeated cross-validation. Write `validation: cross-validation`.",
            )
        if len(set(self.prediction_labels.values())) > MOST_MODELS:
            yield "predictions", f"a chapter may compare {MOST_MODELS} models. Put the others in another."
