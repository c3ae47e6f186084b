"""What each error metric is called and measured in. `stats/metrics.py` has the formulas."""

from typing import Literal, NamedTuple


class MetricLabel(NamedTuple):
    """How a metric is headed, spelt out and measured."""

    header: str
    meaning: str
    unit: Literal["observation", "percent", "fold"]
    signed: bool = False
    """Whether it gives the direction of the errors, so that 0 means no bias."""


METRIC_LABELS = {
    "mean_error": MetricLabel("ME", "mean error", "observation", signed=True),
    "mae": MetricLabel("MAE", "mean absolute error", "observation"),
    "rmse": MetricLabel("RMSE", "root mean squared error", "observation"),
    "median_ae": MetricLabel("MdAE", "median absolute error", "observation"),
    "nrmse": MetricLabel("NRMSE", "RMSE in percent of the mean observation", "percent"),
    "mpe": MetricLabel("MPE", "mean percentage error", "percent", signed=True),
    "mape": MetricLabel("MAPE", "mean absolute percentage error", "percent"),
    "mdpe": MetricLabel("MDPE", "median percentage error", "percent", signed=True),
    "mdape": MetricLabel("MDAPE", "median absolute percentage error", "percent"),
    "rrmse": MetricLabel("rRMSE", "root mean squared percentage error", "percent"),
    "f20": MetricLabel("F20", "percent of records within 20% of the observation", "percent"),
    "f30": MetricLabel("F30", "percent of records within 30% of the observation", "percent"),
    "afe": MetricLabel("AFE", "average fold error", "fold"),
    "gmfe": MetricLabel("GMFE", "geometric mean fold error", "fold"),
}
UNBIASED = {"mean_error": 0.0, "mpe": 0.0, "mdpe": 0.0, "afe": 1.0}
"""The measures of bias, each with its value where there is none. The other metrics measure precision."""
