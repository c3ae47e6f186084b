"""The parameters of the diagnostics chapter."""

from typing import Annotated, ClassVar, Literal

from pmxreport.params.measured import Measured
from pmxreport.params.model import Faults, about

Metric = Literal["mean_error", "mae", "rmse", "median_ae"]


class Diagnostics(Measured, frozen=True, kw_only=True):
    """The parameters of `notebooks/diagnostics.ipynb`. Make them with `from_notebook` or `from_file`."""

    EXHIBITS: ClassVar[tuple[str, ...]] = (
        "errors",
        "errors_by_subgroup",
        "observed_vs_predicted",
        "residuals",
    )

    error: Annotated[
        Literal["prediction - observation", "observation - prediction"], about("The sign of the error.")
    ] = "prediction - observation"
    metrics: Annotated[tuple[Metric, ...], about("The columns of the error tables.")] = (
        "mean_error",
        "mae",
        "rmse",
    )

    def faults(self) -> Faults:
        yield from super().faults()
        yield from self._needs_predictions()
