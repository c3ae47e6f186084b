"""The parameters of the predictive check."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, Any, ClassVar, Self

import msgspec

from pmxreport.faults import suggestion
from pmxreport.params.measured import Scored
from pmxreport.params.model import Faults, Model, about
from pmxreport.params.options import declared_beside
from pmxreport.params.records import SUBJECT
from pmxreport.vocabulary import FITTED

MOST_BINS, MOST_PERCENTILES, MOST_VIEWS = 100, 5, 12
_OF_MEASUREMENTS = (
    *("predictions", "prediction_correction", "dose_normalisation", "percentiles", "views"),
    *("lloq", "uloq", "blq", "scale", "log_axis", "original_scale"),
)
_OF_RECORDS = ("categorical", "endpoint", "subgroup_bins", "log_time")

Bins = Annotated[
    int | tuple[float, ...] | None, about("All the bin edges, or a number of bins of about equal counts.")
]
SubgroupBins = Annotated[
    bool | dict[str, dict[str, int | tuple[float, ...]]] | None,
    about("true for bins from each group's own times, or a map such as {STUDY: {101: [0, 2, 8], 102: 4}}."),
]
Percentiles = Annotated[tuple[float, ...] | None, about("The percentiles to check; by default [5, 50, 95].")]
LogAxis = Annotated[
    bool | None, about("Whether the visual checks use a logarithmic axis; by default as the data suit.")
]
LogTime = Annotated[bool | None, about("Whether the time axis of the visual checks is logarithmic.")]
OriginalScale = Annotated[
    bool | None,
    about("With scale log or log10: whether the visual checks are of the back-transformed values."),
]


class VpcView(Model, frozen=True, kw_only=True):
    """A further visual predictive check of the same simulations. Keys that it lacks are the chapter's."""

    name: Annotated[
        str | None, about("What tells it from the others, if its time and correction do not.")
    ] = None
    time: Annotated[str | None, about("Another time column, such as TAD. It needs bins of its own.")] = None
    prediction_correction: Annotated[
        str | bool | None, about("The column of population predictions to correct by, or false.")
    ] = None
    dose_normalisation: Annotated[str | bool | None, about("The column of doses to divide by, or false.")] = (
        None
    )
    bins: Bins = None
    subgroup_bins: SubgroupBins = None
    percentiles: Percentiles = None
    log_axis: LogAxis = None
    log_time: LogTime = None
    original_scale: OriginalScale = None
    by_subgroup: Annotated[
        bool, about("Whether it is also drawn for each subgroup, as the main check is.")
    ] = False

    def on(self, main: "VpcView") -> "VpcView":
        """With the main view's keys for those that it lacks. Bins belong to their time axis."""
        given: dict[str, Any] = {
            key: value for key, value in msgspec.structs.asdict(self).items() if value is not None
        }
        changes = []
        if self.time and self.time != main.time:
            given = {"bins": None, "subgroup_bins": None} | given
            changes.append(self.time)
        view = msgspec.structs.replace(main, **given)
        if view.correction != main.correction:
            changes.append("corrected" if view.correction else "uncorrected")
        if view.dose != main.dose:
            changes.append("dose-normalised" if view.dose else "not normalised")
        return msgspec.structs.replace(view, name=self.name or " ".join(changes))

    @property
    def correction(self) -> str | None:
        return self.prediction_correction if isinstance(self.prediction_correction, str) else None

    @property
    def dose(self) -> str | None:
        return self.dose_normalisation if isinstance(self.dose_normalisation, str) else None

    @property
    def divisor(self) -> str | None:
        """The column by which each record's values are rescaled."""
        return self.correction or self.dose

    @property
    def percents(self) -> tuple[float, ...]:
        return self.percentiles or (5, 50, 95)

    @property
    def bins_by_level(self) -> dict[str, dict[str, int | tuple[float, ...]]]:
        return self.subgroup_bins if isinstance(self.subgroup_bins, dict) else {}

    @property
    def typed_edges(self) -> list[float]:
        """The edges that the parameters give, and the data do not."""
        lists = [self.bins, *(bins for levels in self.bins_by_level.values() for bins in levels.values())]
        return [edge for bins in lists if isinstance(bins, tuple) for edge in bins]

    def faults(self) -> Faults:
        yield from _bin_faults("bins", self.bins)
        for levels in self.bins_by_level.values():
            yield from (fault for bins in levels.values() for fault in _bin_faults("subgroup_bins", bins))
        if self.percentiles is not None and not (
            1 <= len(self.percentiles) <= MOST_PERCENTILES and _ascend((0.999, *self.percentiles, 99.001))
        ):
            yield (
                "percentiles",
                f"list up to {MOST_PERCENTILES} numbers from 1 to 99 in ascending order, as in [10, 50, 90].",
            )
        if self.prediction_correction is True:
            yield "prediction_correction", "name the column of population predictions, such as PRED."
        if self.dose_normalisation is True:
            yield "dose_normalisation", "name the column of doses, such as DOSE."
        if self.correction and self.dose:
            yield (
                "dose_normalisation",
                "prediction_correction allows for the dose already. Use one; a view can set the other to false.",
            )


def _bin_faults(key: str, bins: int | tuple[float, ...] | None) -> Faults:
    if isinstance(bins, int) and not 1 <= bins <= MOST_BINS:
        yield key, f"give from 1 to {MOST_BINS} bins, or list their edges, as in [0, 2, 8, 24]."
    if isinstance(bins, tuple) and not (2 <= len(bins) <= MOST_BINS + 1 and _ascend(bins)):
        yield key, f"list the edges of 1 to {MOST_BINS} bins in ascending order, with the first and last."


def _ascend(numbers: tuple[float, ...]) -> bool:
    return all(low < high for low, high in pairwise(numbers))


class PredictiveCheck(Scored, frozen=True, kw_only=True):
    """The parameters of `notebooks/predictive_check.ipynb`. Make them with `from_notebook`, `from_file` or `from_values`.

    >>> params.time
    'TIME'
    """

    EXHIBITS: ClassVar = declared_beside(__file__)

    subject: Annotated[str | tuple[str, ...], about(SUBJECT)]
    time: Annotated[str, about("The column on the time axis, along which records are binned.")]
    simulations: Annotated[
        str, about("The table of simulated replicates of the data, as a path from the parameter file.")
    ]
    simulated: Annotated[str | None, about("Its simulated column; by default the name in observation.")] = (
        None
    )
    simulated_time: Annotated[str | None, about("Its time column, if that has another name.")] = None
    bins: Bins = None
    subgroup_bins: SubgroupBins = None
    percentiles: Percentiles = None
    prediction_correction: Annotated[
        str | None, about("The column of population predictions, for a prediction-corrected check.")
    ] = None
    dose_normalisation: Annotated[
        str | None, about("The column with the dose on each observation's row, for a dose-normalised check.")
    ] = None
    log_axis: LogAxis = None
    log_time: LogTime = None
    original_scale: OriginalScale = None
    views: Annotated[
        tuple[VpcView, ...],
        about("Further visual checks, each a map of the keys that differ, as in [{time: TAD}]."),
    ] = ()
    categorical: Annotated[
        bool, about("Whether the observed values are categories, whose shares are checked.")
    ] = False
    event: Annotated[
        str | None, about("The status column, in place of observation, for a Kaplan-Meier check.")
    ] = None
    event_codes: Annotated[tuple[float, ...], about("The status codes of the event, such as [1].")] = ()
    censored_codes: Annotated[tuple[float, ...], about("The status codes that mean no event.")] = (0,)

    @classmethod
    def convert(cls, values: Mapping[str, Any], origin: str) -> Self:
        """`event` is the observation, by which the records are read."""
        given = {str(key).lower(): value for key, value in values.items() if value is not None}
        if "event" in given and "observation" not in given:
            values = {**values, "observation": given["event"]}
        return super().convert(values, origin)

    @property
    def discrete(self) -> bool:
        return self.categorical or bool(self.event)

    @property
    def all_views(self) -> list[VpcView]:
        """The visual check of the chapter's own keys, which has no name, and then the further ones."""
        keys = {key: getattr(self, key) for key in VpcView.fields() if key in self.fields()}
        main = msgspec.structs.replace(VpcView(**keys), name=None, by_subgroup=True)
        return [main, *(view.on(main) for view in self.views)]

    @property
    def population_predictions(self) -> list[str]:
        """The columns that the data or else the simulations must have."""
        corrections = (view.correction for view in self.all_views)
        return list(dict.fromkeys(filter(None, [*self.predictions, *corrections])))

    def _view_faults(self) -> Faults:
        main, *further = self.all_views
        if faults := list(main.faults()):  # which the further views would repeat
            yield from faults
            return
        yield from (("views", f"{key}: {message}") for view in further for key, message in view.faults())
        names = [str(view.name).casefold() for view in further]
        if not all(names) or len(set(names)) < len(names):
            yield (
                "views",
                "two differ neither in time nor in correction. Give each further one a name of its own.",
            )
        if len(further) > MOST_VIEWS:
            yield "views", f"there may be {MOST_VIEWS}. Put the others into another chapter."
        titles = [variable.title for variable in self.variables]
        for view in (main, *self.views):
            if view.original_scale and not self.logarithms:
                yield "original_scale", "it is for logarithms. Say which they are, with scale: log or log10."
            for name in view.bins_by_level:
                if name not in titles:
                    yield "subgroup_bins", f"{name} is not among the subgroups. {suggestion(name, titles)}"

    def _event_faults(self) -> Faults:
        if self.event != self.observation:
            yield "event", "it takes the place of observation. Keep one."
        if not self.event_codes:
            yield "event_codes", "list the status codes of the event, as in [1]."
        for code in sorted({*self.event_codes} & {*self.censored_codes}):
            yield "event_codes", f"{code:g} is also in censored_codes, which is [0] unless given."
        for key in (key for key in _OF_RECORDS if getattr(self, key)):
            yield key, "it does not go with event. Remove it."

    def faults(self) -> Faults:
        yield from super().faults()
        if self.event:
            yield from self._event_faults()
        elif self.event_codes:
            yield "event_codes", "name the status column as event, in place of observation."
        for key in (
            key for key in _OF_MEASUREMENTS if self.discrete and getattr(self, key) not in (None, ())
        ):
            yield key, "it is for measurements, and not for events or categorical data. Remove it."
        if self.subject == ():
            yield "subject", "name at least one column."
        yield from self._view_faults()
        for view in self.all_views:
            if view.divisor and self.observation in self.sources(view.divisor):
                key = "prediction_correction" if view.correction else "dose_normalisation"
                yield key, f"{view.divisor} is the observation, or is derived from it. Name another column."
        if self.formula_of(self.observation):
            yield (
                "observation",
                "it cannot be derived, since the simulated values would not be. Name a column of the data.",
            )
        for name in self.population_predictions:
            if any(map(FITTED.matches, self.sources(name))):
                yield (
                    "predictions" if name in self.predictions else "prediction_correction",
                    f"{name} is an individual prediction, which would have to be estimated again for each replicate. "
                    "Give population predictions only, such as PRED.",
                )
        for variable in self.variables:
            if variable.column.casefold() == self.observation.casefold() and not variable.is_cut:
                yield "subgroups", f"{variable.column} is the observation, so its groups need cuts."
