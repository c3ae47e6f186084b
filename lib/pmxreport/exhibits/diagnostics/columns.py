"""How each error metric is headed, defined and rounded in tables."""

import math
from collections.abc import Iterable, Sequence
from functools import partial

from pmxreport.document.glossary import spelled
from pmxreport.document.numbers import decimals_for, fixed
from pmxreport.exhibits.tables import Format, sentences
from pmxreport.params.scored import Scored
from pmxreport.stats.metrics import METRICS
from pmxreport.stats.values import Statistics, number

NAMES = {
    "mean_error": "ME", "mae": "MAE", "rmse": "RMSE", "median_ae": "MdAE", "nrmse": "NRMSE",
    "mpe": "MPE", "mape": "MAPE", "mdpe": "MDPE", "mdape": "MDAPE", "rrmse": "rRMSE",
    "f20": "F20", "f30": "F30", "afe": "AFE", "gmfe": "GMFE",
}  # fmt: skip
ABSOLUTE = ("mean_error", "mae", "rmse", "median_ae")
"""The metrics on the scale of the columns. The others are percentages and ratios."""


def error_unit(params: Scored, unit: str | None) -> str | None:
    """The unit of the observed and predicted columns, and so of their difference."""
    if not params.logarithms:
        return unit
    return f"{'ln' if params.scale == 'log' else 'log10'} {unit or 'scale'}"


def unit_of(metric: str, params: Scored, unit: str | None) -> str | None:
    return error_unit(params, unit) if metric in ABSOLUTE else None if METRICS[metric].fold else "%"


def formatter(metric: str, sizes: Iterable[float], size: float = math.nan) -> Format:
    """The format of a column whose rows have the MAEs `sizes`, the pooled ones first, or of its row of `size`.

    The first gets three significant digits, and all rows share its decimals, or one more if that gives the
    smallest two digits. A row that is smaller still gets two digits of its own.
    """
    if metric in METRICS and metric not in ABSOLUTE:
        return partial(fixed, decimals=2 if METRICS[metric].fold else 1)
    known = [each for each in sizes if each > 0] or [1.0]
    usual = decimals_for(known[0])
    shared = usual + (decimals_for(min(known), 2) > usual)
    own = min(decimals_for(size, 2), usual + 6) if size > 0 else 0  # beyond that it is rounding error
    return partial(fixed, decimals=max(shared, own, 0))


def sizes_of(rows: Sequence[Statistics]) -> list[float]:
    """The sizes for `formatter`. A narrow interval counts as a small row, so that its bounds print apart."""
    return [*(number(row, "mae") for row in rows), *(20 * number(row, "mean_error_se") for row in rows)]


def definitions(params: Scored, metrics: Sequence[str]) -> str:
    """A note that defines the metrics, since other software gives these names to other formulas."""
    counts = {METRICS[name].count for name in metrics}
    scale = (
        "The data are taken as untransformed."
        if not params.logarithms
        else "Percentages and fold errors are of the back-transformed values."
    )
    return sentences(
        spelled(*(NAMES[name] for name in metrics)),
        "A percentage error is 100 × error / observation, for observations above 0."
        if "n_relative" in counts
        else None,
        "A record on the boundary is within." if {"f20", "f30"} & set(metrics) else None,
        "With l = ln(prediction / observation), where both are above 0, AFE is exp(mean l), above 1 for "
        "over-prediction, and GMFE is exp(mean |l|)."
        if "n_fold" in counts
        else None,
        scale if set(metrics) - set(ABSOLUTE) else None,
    )
