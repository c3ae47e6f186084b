"""The spread of residuals and random effects, against what the model assumes."""

import math

import numpy as np

from pmxreport.stats.values import Floats, Statistics, missing

HIGH = 20
"""The shrinkage, in percent, above which individual estimates mislead."""


def moments(values: Floats) -> Statistics:
    """The count, the mean, and the variance and SD with n − 1."""
    if values.size < 2:
        return {"n": values.size, **missing("there are fewer than 2 values", "mean", "variance", "sd")}
    variance = float((values - values[0]).var(ddof=1))  # exactly 0 for equal values
    return {"n": values.size, "mean": float(values.mean()), "variance": variance, "sd": math.sqrt(variance)}


def shrinkage(values: Floats, variance: float | None) -> Statistics:
    """100 (1 − SD / √variance): on the SD scale, where some software reports the larger one of variances.

    `values` are one estimate for each subject, or the individual weighted residuals, whose variance is 1.
    """
    row = moments(values)
    if variance is None:
        return row | missing("etas gives no variance for it", "model_sd", "shrinkage")
    sd, expected = row["sd"], math.sqrt(variance)
    return row | {
        "model_sd": expected,
        "shrinkage": 100 * (1 - sd / expected) if isinstance(sd, float) else sd,
    }


@np.errstate(all="ignore")
def is_unscaled(residuals: Floats, observed: Floats, predicted: Floats) -> bool:
    """Whether most residuals are the plain or the proportional error, not divided by the residual SD.

    NONMEM models with `W = 1` or `W = F` and an estimated SIGMA write such an IWRES.
    """
    sizes = np.abs(observed - predicted), np.abs(observed / predicted - 1)
    return any(np.mean(np.abs(size / np.abs(residuals) - 1) < 0.005) > 0.5 for size in sizes)
