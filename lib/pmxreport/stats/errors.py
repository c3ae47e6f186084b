"""Prediction-error metrics of the levels of one grouping."""

import numpy as np

from pmxreport.stats.values import Floats, Ints, Statistics, missing

METRICS = ("mean_error", "mae", "rmse", "median_ae")


def error_metrics(error: Floats, subjects: Ints | None) -> Statistics:
    """Counts and metrics of one group's evaluated records, in the unit of the observation.

    Each record counts once, so subjects with more samples weigh more. The bias is not removed from
    the RMSE: it is no standard deviation.
    """
    counts: Statistics = {"n": error.size}
    if subjects is None:
        counts |= missing("no subject column was given", "subjects")
    else:
        counts["subjects"] = int(np.count_nonzero(np.bincount(subjects)))
    if error.size == 0:
        return counts | missing("no evaluable records", *METRICS)
    size = np.abs(error)
    return counts | {
        "mean_error": float(error.mean()),
        "mae": float(size.mean()),
        "rmse": float(np.sqrt(np.mean(size**2))),
        "median_ae": float(np.median(size)),
    }
