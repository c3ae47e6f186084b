"""The spread of residuals and random effects, against what the model assumes."""

import math

from pmxreport.stats.values import Floats, Statistics, missing

HIGH = 20
"""The shrinkage, in percent, above which individual estimates mislead."""


def moments(values: Floats) -> Statistics:
    """The count, the mean, and the variance and SD with n − 1."""
    if values.size < 2:
        return {"n": values.size, **missing("there are fewer than 2 values", "mean", "variance", "sd")}
    variance = float(values.var(ddof=1))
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
