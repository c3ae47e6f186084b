"""The keys of chapters whose records are measurements, such as concentrations."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pmxreport.params.filters import filter_faults
from pmxreport.params.model import Faults, about
from pmxreport.params.options import MetricName
from pmxreport.params.records import Parameters

FROM_RUN = "from the run"
"""Stands for a key that the run will supply once it is opened."""
MOST_RUNS = 50
Problem = Annotated[int | None, about("Which $PROBLEM is meant, from 1, where a listing estimates several.")]


class Measured(Parameters, frozen=True, kw_only=True):
    """The parameters of a chapter of measurements: the observation, its unit, time and limits."""

    _NAMING_COLUMNS: ClassVar[tuple[str, ...]] = ("endpoint", "time", "observation")

    SUPPLIED: ClassVar[tuple[str, ...]] = ("data", "subject", "time", "observation", "simulations")
    """The keys that need no value beside `run`."""

    run: Annotated[
        str | dict[str, str] | None,
        about("A NONMEM listing or Monolix results, in place of data; or a map from label to run."),
    ] = None
    data_set: Annotated[
        str | bool | None,
        about("Where the run's data set is, if not where $DATA says; or false, to use its tables alone."),
    ] = None
    problem: Problem = None
    observation: Annotated[str, about("The observed column.")]
    unit: Annotated[
        str | dict[str, str] | None, about("The observation's unit, or a map from each endpoint to its unit.")
    ] = None
    endpoint: Annotated[str | None, about("The column that tells outcomes apart, such as DVID or CMT.")] = (
        None
    )
    time: Annotated[str | None, about("The column on the time axis of plots.")] = None
    time_unit: Annotated[str | None, about("The unit of time.")] = None
    observed_when: Annotated[
        str | None, about("A filter that says which records are observations, in place of MDV and EVID.")
    ] = None
    lloq: Annotated[float | str | None, about("The lower quantification limit: a number or a column.")] = None
    uloq: Annotated[float | str | None, about("The upper quantification limit: a number or a column.")] = None
    blq: Annotated[
        str | bool | None, about("The column that flags records beyond a limit, or false to evaluate them.")
    ] = None
    individual_parameters: Annotated[
        tuple[str, ...] | None,
        about("Columns that were estimated from the observations, but have no usual name."),
    ] = None
    scale: Annotated[
        Literal["linear", "log", "log10"] | None,
        about("The scale of the observed and predicted columns; linear, unless they look like logarithms."),
    ] = None

    @classmethod
    def convert(cls, values: Mapping[str, Any], origin: str) -> Self:
        given = {str(key).lower() for key, value in values.items() if value is not None}
        if "run" in given:
            open_keys = [key for key in cls.SUPPLIED if key in cls.fields() and key not in given]
            rest = {key: value for key, value in values.items() if str(key).lower() not in open_keys}
            values = rest | dict.fromkeys(open_keys, FROM_RUN)
        return super().convert(values, origin)

    def of_run(self, column: str) -> tuple[str, str]:
        """The label of the run that computed a column such as `base.PRED`, and its own name. Others have no label."""
        if isinstance(self.run, dict):
            for label in sorted(self.run, key=len, reverse=True):
                if column.casefold().startswith(f"{label.casefold()}."):
                    return label, column[len(label) + 1 :]
        return "", column

    def name_of(self, column: str) -> str:
        label, own = self.of_run(column)
        name = super().name_of(column)
        if label and name == column and super().name_of(own) != own:
            return f"{super().name_of(own)} ({label})"
        return name

    @property
    def stated_scale(self) -> Literal["linear", "log", "log10"]:
        return self.scale or "linear"

    @property
    def logarithms(self) -> bool:
        return self.stated_scale != "linear"

    @property
    def discrete(self) -> bool:
        """Whether the observed values are codes of events or categories, which have no limits and no predictions."""
        return False

    @property
    def outcome_columns(self) -> list[str]:
        """The columns that the parameters declare to be the observation, or made from it."""
        names = (self.observation, self.blq, *(self.individual_parameters or ()))
        return [name for name in names if isinstance(name, str)]

    def faults(self) -> Faults:
        yield from super().faults()
        if self.run and self.data != FROM_RUN:
            yield "run", "it takes the place of data. Keep one; data_set says where a run's data set is."
        for key in ("columns", "block", "sheet"):
            if self.run and getattr(self, key):
                yield key, "it goes with data, and not with run. Remove it."
        for key in ("data_set", "problem"):
            if not self.run and getattr(self, key) is not None:
                yield key, "it goes with run. Remove it."
        if isinstance(self.run, dict) and not 0 < len(self.run) <= MOST_RUNS:
            yield "run", f"name from 1 to {MOST_RUNS} runs."
        yield from filter_faults("observed_when", self.observed_when)
        if isinstance(self.unit, dict) and self.endpoint is None:
            yield "unit", "a map of units needs endpoint, the column that tells the outcomes apart."
        if isinstance(self.lloq, float) and isinstance(self.uloq, float) and self.uloq <= self.lloq:
            yield "uloq", "the upper limit must be above lloq."
        if self.data_set is True:
            yield "data_set", "give the data set's path, or false."
        if self.blq is True:
            yield "blq", "name the column that flags the records, or give false."
        if self.observation in self.predictions:
            yield "predictions", f"{self.observation} is the observation. List the predicted columns only."


class Scored(Measured, frozen=True, kw_only=True):
    """The parameters of a chapter with error tables: the sign of the error, and the metrics."""

    error: Annotated[
        Literal["prediction - observation", "observation - prediction"], about("The sign of the error.")
    ] = "prediction - observation"
    metrics: Annotated[tuple[MetricName, ...], about("The columns of the error tables.")] = (
        "mean_error",
        "mae",
        "rmse",
    )

    @property
    def sign(self) -> int:
        """1 where a positive error is over-prediction, else -1."""
        return 1 if self.error == "prediction - observation" else -1

    def faults(self) -> Faults:
        yield from super().faults()
        emptied = not self.metrics and self.fields()["metrics"].default
        if emptied or len(set(self.metrics)) < len(self.metrics):
            yield "metrics", "list at least one metric, and each only once, as in [mean_error, rmse]."
