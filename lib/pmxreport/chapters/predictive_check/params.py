"""The parameters of the predictive check."""

from collections.abc import Mapping
from typing import Annotated, ClassVar

from pmxreport.chapters.predictive_check.views import (
    MOST_VIEWS,
    Bins,
    LogAxis,
    LogTime,
    OriginalScale,
    Percentiles,
    SubgroupBins,
    VpcView,
)
from pmxreport.faults import suggestion
from pmxreport.params.model import Faults, about
from pmxreport.params.options import GROUPED, SCATTER, TABLE, TITLED
from pmxreport.params.records import SUBJECT
from pmxreport.params.scored import Scored
from pmxreport.vocabulary import FITTED


class PredictiveCheck(Scored, frozen=True, kw_only=True):
    """The parameters of `notebooks/predictive_check.ipynb`. Make them with `from_notebook`, `from_file` or `from_values`.

    >>> params.time
    'TIME'
    """

    EXHIBITS: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "summary": (),
        "ledger": TITLED,
        "vpc": ("log", "xlim", "ylim", "size", *TITLED),
        "vpc_table": TITLED,
        "vpc_by_subgroup": ("log", "xlim", "ylim", "size", *GROUPED),
        "vpc_tables_by_subgroup": GROUPED,
        "npde": GROUPED,
        "npde_plots": ("against", *SCATTER),
        "expected_errors": ("metrics", *TABLE),
        "expected_errors_plot": ("metrics", *TABLE),
    }
    ON_REQUEST: ClassVar[tuple[str, ...]] = ("vpc_tables_by_subgroup", "expected_errors_plot")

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
    log_axis: LogAxis = None
    log_time: LogTime = None
    original_scale: OriginalScale = None
    views: Annotated[
        tuple[VpcView, ...],
        about("Further visual checks, each a map of the keys that differ, as in [{time: TAD}]."),
    ] = ()

    @property
    def all_views(self) -> list[VpcView]:
        """The visual check of the chapter's own keys, which has no name, and then the further ones."""
        main = VpcView(**{key: getattr(self, key) for key in VpcView.fields() if key != "name"})
        return [main, *(view.on(main) for view in self.views)]

    @property
    def population_predictions(self) -> list[str]:
        """The columns that the data or else the simulations must have."""
        corrections = (view.correction for view in self.all_views)
        return list(dict.fromkeys(filter(None, [*self.predictions, *corrections])))

    def _view_faults(self) -> Faults:
        main, *further = self.all_views
        yield from main.faults()
        yield from (("views", f"{key}: {message}") for view in self.views for key, message in view.faults())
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
            for name in view.subgroup_bins if isinstance(view.subgroup_bins, dict) else ():
                if name not in titles:
                    yield "subgroup_bins", f"{name} is not among the subgroups. {suggestion(name, titles)}"

    def faults(self) -> Faults:
        yield from super().faults()
        if self.subject == ():
            yield "subject", "name at least one column."
        yield from self._view_faults()
        if self.observation in (view.correction for view in self.all_views):
            yield (
                "prediction_correction",
                f"{self.observation} is the observation. Name the population prediction.",
            )
        if self.formula_of(self.observation):
            yield (
                "observation",
                "it cannot be derived, since the simulated values would not be. Name a column of the data.",
            )
        for name in (
            name for name in self.population_predictions if any(map(FITTED.matches, self.sources(name)))
        ):
            yield (
                "predictions" if name in self.predictions else "prediction_correction",
                f"{name} is an individual prediction, which would have to be estimated again for each replicate. "
                "Give population predictions only, such as PRED.",
            )
        for variable in self.variables:
            if variable.column.casefold() == self.observation.casefold() and not variable.is_cut:
                yield "subgroups", f"{variable.column} is the observation, so its groups need cuts."
