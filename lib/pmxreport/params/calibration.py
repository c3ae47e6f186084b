"""The parameters of the calibration chapter."""

from typing import Annotated, ClassVar, Literal

from pmxreport.params.chapter import Chapter
from pmxreport.params.coerce import number_text
from pmxreport.params.model import Faults, about


class Calibration(Chapter, frozen=True, kw_only=True):
    """The parameters of `notebooks/calibration.ipynb`. Make them with `from_notebook` or `from_file`."""

    EXHIBITS: ClassVar[tuple[str, ...]] = ("calibration", "forest", "curve")

    time: Annotated[str, about("The column of follow-up times, from the study's origin.")]
    event: Annotated[str, about("The status column.")]
    event_codes: Annotated[
        tuple[str, ...], about("The status codes of the event, such as [1]. In many files 1 means censored.")
    ]
    censored_codes: Annotated[tuple[str, ...], about("The status codes that mean censored.")] = ("0",)
    predicts: Annotated[Literal["risk", "survival"], about("Whether the predictions are risk or survival.")]
    validation: Annotated[
        Literal["external", "split", "cross-validation", "apparent"],
        about("How these subjects relate to the fit: external, split, cross-validation or apparent."),
    ]
    outcome: Annotated[str | None, about("The event in words, for captions.")] = None
    landmark: Annotated[float, about("When the prediction was made.")] = 0
    horizon: Annotated[float | None, about("The time that the prediction is for, on the time axis.")] = None
    window: Annotated[float | None, about("The horizon less the landmark, in place of horizon.")] = None
    time_unit: Annotated[str | None, about("The unit of time.")] = None

    def faults(self) -> Faults:
        yield from super().faults()
        yield from self._needs_predictions()
        if not self.event_codes:
            yield "event_codes", "list at least one status code."
        if (self.horizon is None) == (self.window is None):
            yield (
                "horizon",
                "give exactly one of horizon (a time on the study's axis) and window (its length).",
            )
        elif (self.horizon if self.window is None else self.landmark + self.window) <= self.landmark:  # type: ignore[operator]
            yield (
                "horizon" if self.window is None else "window",
                f"the horizon must be later than the landmark ({number_text(self.landmark)}). "
                "Give a length of time as window.",
            )
        if self.landmark < 0:
            yield "landmark", "it cannot be negative."
