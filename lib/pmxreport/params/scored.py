"""The keys of chapters that tabulate prediction errors."""

from typing import Annotated, Literal

from pmxreport.params.measured import Measured
from pmxreport.params.model import Faults, about
from pmxreport.params.options import MetricName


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
        if (not self.metrics and self.fields()["metrics"].default) or len(set(self.metrics)) < len(
            self.metrics
        ):
            yield (
                "metrics",
                "list at least one metric, and each only once, as in `metrics: [mean_error, rmse]`.",
            )
