"""The parameters of the predictive check."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, ClassVar

from pmxreport.params.model import Faults, about
from pmxreport.params.options import GROUPED, SCATTER, TABLE, TITLED
from pmxreport.params.records import SUBJECT
from pmxreport.params.scored import Scored
from pmxreport.vocabulary import FITTED

MOST_BINS = 100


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
    ON_REQUEST: ClassVar[tuple[str, ...]] = ("vpc_tables_by_subgroup",)

    subject: Annotated[str | tuple[str, ...], about(SUBJECT)]
    time: Annotated[str, about("The column on the time axis, along which records are binned.")]
    simulations: Annotated[
        str, about("The table of simulated replicates of the data, as a path from the parameter file.")
    ]
    simulated: Annotated[str | None, about("Its simulated column; by default the name in observation.")] = (
        None
    )
    simulated_time: Annotated[str | None, about("Its time column, if that has another name.")] = None
    bins: Annotated[
        int | tuple[float, ...] | None, about("All the bin edges, or a number of bins of about equal counts.")
    ] = None
    prediction_correction: Annotated[
        str | None, about("The column of population predictions, for a prediction-corrected check.")
    ] = None
    log_axis: Annotated[
        bool | None,
        about("Whether the visual checks use a logarithmic axis; by default as the data suit."),
    ] = None

    @property
    def population_predictions(self) -> list[str]:
        """The columns that the data or else the simulations must have."""
        return list(dict.fromkeys(filter(None, [*self.predictions, self.prediction_correction])))

    def faults(self) -> Faults:
        yield from super().faults()
        if self.subject == ():
            yield "subject", "name at least one column."
        if isinstance(self.bins, int) and not 1 <= self.bins <= MOST_BINS:
            yield (
                "bins",
                f"give from 1 to {MOST_BINS} bins, or list their edges, as in `bins: [0, 2, 8, 24]`.",
            )
        if isinstance(self.bins, tuple) and not (
            2 <= len(self.bins) <= MOST_BINS + 1 and all(low < high for low, high in pairwise(self.bins))
        ):
            yield (
                "bins",
                f"list the edges of 1 to {MOST_BINS} bins in ascending order, with the first and last.",
            )
        if self.prediction_correction == self.observation:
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
