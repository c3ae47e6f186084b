"""What the error metrics and the abbreviations of reports stand for. `stats/metrics.py` has the formulas."""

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


AMBIGUOUS = {
    "AUC": "area under the receiver operating characteristic curve",
    "CRCL": "creatinine clearance",
    "IPRED": "individual prediction",
    "PRED": "population prediction",
    "TAD": "time after dose",
    "WT": "body weight",
}
"""Those that an author's words or columns may use in another sense."""
ABBREVIATIONS = {
    **{label.header: label.meaning for label in METRIC_LABELS.values()},
    **AMBIGUOUS,
    "BLQ": "below the limit of quantification",
    "CI": "confidence interval",
    "CV": "coefficient of variation",
    "CWRES": "conditional weighted residual",
    "DV": "dependent variable",
    "EVID": "event identifier",
    "ICI": "integrated calibration index",
    "IPA": "index of prediction accuracy",
    "IIV": "inter-individual variability",
    "IOV": "inter-occasion variability",
    "IWRES": "individual weighted residual",
    "LLOQ": "lower limit of quantification",
    "MDV": "missing dependent variable",
    "NE": "not estimable",
    "NPDE": "normalised prediction distribution error",
    "O/E": "ratio of observed to mean predicted (expected) risk",
    "OFV": "objective function value",
    "Q-Q": "quantile-quantile",
    "RSE": "relative standard error",
    "SD": "standard deviation",
    "SE": "standard error",
    "ULOQ": "upper limit of quantification",
    "VPC": "visual predictive check",
}


def spelled(*abbreviations: str) -> str:
    """A note that spells abbreviations out.

    >>> spelled("ME", "CI")
    'ME, mean error; CI, confidence interval.'
    """
    if not abbreviations:
        return ""
    return "; ".join(f"{short}, {ABBREVIATIONS[short]}" for short in abbreviations) + "."
