"""The parameters of the calibration chapter."""

from collections.abc import Mapping
from itertools import combinations
from typing import Annotated, ClassVar, Literal

from pmxreport.params.model import Faults, about
from pmxreport.params.options import GROUPED, TABLE, TITLED
from pmxreport.params.records import Parameters
from pmxreport.wording import number_text


class Calibration(Parameters, frozen=True, kw_only=True):
    """The parameters of `notebooks/calibration.ipynb`. Make them with `from_notebook`, `from_file` or `from_values`.

    >>> params.predicts
    'risk'
    """

    EXHIBITS: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "summary": (),
        "ledger": TITLED,
        "forest": ("xlim", *TABLE),
        "calibration": TABLE,
        "contrasts": TABLE,
        "landmarks": ("ylim", *TABLE),
        "curve": ("predictions", "xlim", *TITLED),
        "subgroup_curves": ("xlim", *TABLE),
        "recalibration": TABLE,
        "discrimination": TABLE,
        "follow_up": GROUPED,
        "sensitivity": TABLE,
    }
    _NAMING_COLUMNS: ClassVar[tuple[str, ...]] = ("landmark", "horizon", "window", "time", "event")

    time: Annotated[str, about("The column of follow-up times.")]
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
    censored_codes: Annotated[tuple[str, ...], about("The status codes that mean censored.")] = ("0",)
    predicts: Annotated[Literal["risk", "survival"], about("Whether the predictions are risk or survival.")]
    validation: Annotated[
        Literal["external", "split", "cross-validation", "apparent"],
        about("How these subjects relate to the fit: external, split, cross-validation or apparent."),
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

    @property
    def codes(self) -> dict[str, tuple[str, ...]]:
        """The status codes, by their key."""
        return {key: getattr(self, key) for key in ("event_codes", "competing_codes", "censored_codes")}

    def shows(self, exhibit: str) -> bool:
        return super().shows(exhibit) or (exhibit == "contrasts" and self.shows("calibration"))

    def faults(self) -> Faults:
        yield from super().faults()
        yield from self._needs_predictions()
        yield from self._time_faults()
        if not self.event_codes:
            yield "event_codes", "list at least one status code."
        for (key, codes), (other, others) in combinations(self.codes.items(), 2):
            for code in sorted(set(codes) & set(others)):
                default = " (which is [0] unless given)" if other == "censored_codes" else ""
                yield key, f"the code {code} is also in {other}{default}. Give each code one meaning."
        if self.competing_outcome and not self.competing_codes:
            yield "competing_outcome", "list its status codes as competing_codes."

    def _time_faults(self) -> Faults:
        if (self.horizon is None) == (self.window is None):
            yield (
                "horizon",
                "give exactly one of horizon (a time on the study's axis) and window (its length).",
            )
        if isinstance(self.window, float | int) and self.window <= 0:
            yield "window", "it must be above 0, so that the horizon is later than the landmark."
        if isinstance(self.landmark, str):
            return
        if self.landmark < 0:
            yield "landmark", "it cannot be negative."
        if isinstance(self.horizon, float | int) and self.horizon <= self.landmark:
            yield (
                "horizon",
                f"the horizon must be later than the landmark ({number_text(self.landmark)}). "
                "Give a length of time as window.",
            )
