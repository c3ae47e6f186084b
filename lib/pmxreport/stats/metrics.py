"""The error metrics, each defined once. The formulas are in `document/methods/errors.md`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal

import numpy as np

from pmxreport.stats.quantiles import sorted_quantiles
from pmxreport.stats.values import Floats, Ints, Mask

LOG_OF_BASE = {"log": 1.0, "log10": float(np.log(10))}
BOUNDARY = 1e-7  # in binary, (1.8 - 1.5) / 1.5 exceeds 20%

Count = Literal["n", "n_relative", "n_fold"]
NO_RECORDS: dict[Count, str] = {
    "n": "no evaluable records",
    "n_relative": "no record has an observation above 0",
    "n_fold": "no record has both an observation and a prediction above 0",
}


@dataclass(frozen=True)
class Deviations:
    """How far predictions are from observations. Records lie along the last axis of each array."""

    columns: tuple[Floats, Floats]
    """The observations and the predictions, as the data have them. The rest is computed when it is asked for."""
    sign: int
    scale: str

    @classmethod
    def of(cls, observed: Floats, predicted: Floats, sign: int = 1, scale: str = "linear") -> "Deviations":
        """`sign` is 1 for prediction - observation, and -1 for the reverse."""
        return cls((observed, predicted), sign, scale)

    def take(self, records: Ints | Mask) -> "Deviations":
        positions = np.flatnonzero(records) if records.dtype == bool else records
        observed, predicted = (column.take(positions, axis=-1) for column in self.columns)
        return replace(self, columns=(observed, predicted))

    @property
    def logarithmic(self) -> bool:
        return self.scale != "linear"

    @cached_property
    def error(self) -> Floats:
        """On the scale of the columns."""
        observed, predicted = self.columns
        return predicted - observed if self.sign > 0 else observed - predicted

    @cached_property
    def observed(self) -> Floats:
        """Back-transformed, if the columns hold logarithms."""
        return np.exp(LOG_OF_BASE[self.scale] * self.columns[0]) if self.logarithmic else self.columns[0]

    @cached_property
    def relative(self) -> Floats:
        """In percent of the observation; NaN unless that is positive."""
        if self.logarithmic:
            return self.sign * 100 * np.expm1(self.log_ratio)
        return 100 * self.error / _positive(self.observed)

    @cached_property
    def log_ratio(self) -> Floats:
        """ln(prediction / observation) under either sign of the error; NaN unless both are positive."""
        if self.logarithmic:
            return self.sign * LOG_OF_BASE[self.scale] * self.error
        return np.log(_positive(self.columns[1]) / _positive(self.observed))

    def enter(self, count: Count) -> Mask:
        """The records of a denominator."""
        mask, positive = ~np.isnan(self.error), {"n": 0, "n_relative": 1, "n_fold": 2}[count]
        for column in () if self.logarithmic else self.columns[:positive]:
            mask &= column > 0
        return mask

    @property
    def untransformed_error(self) -> Floats:
        return self.relative * self.observed / 100 if self.logarithmic else self.error


def _positive(values: Floats) -> Floats:
    return values if (positive := values > 0).all() else np.where(positive, values, np.nan)


Mean = Callable[[Floats], Floats]
"""The mean of a value for each record: over a group, over each replicate, or without each subject in turn."""


def mean_error(d: Deviations, mean: Mean) -> Floats:
    return mean(d.error)


def mae(d: Deviations, mean: Mean) -> Floats:
    return mean(np.abs(d.error))


def rmse(d: Deviations, mean: Mean) -> Floats:
    return np.sqrt(mean(d.error**2))


def nrmse(d: Deviations, mean: Mean) -> Floats:
    observed = mean(d.observed)
    return 100 * np.sqrt(mean(d.untransformed_error**2)) / np.where(observed > 0, observed, np.nan)


def percent_within(limit: float, d: Deviations, mean: Mean) -> Floats:
    return mean((np.abs(d.relative) <= limit + BOUNDARY) * np.float64(100))


@dataclass(frozen=True)
class OfMeans:
    """A metric that is a formula in means over the records of `count`."""

    count: Count
    kind: Literal["signed", "positive", "percent"]
    """What values it can take, which decides its interval."""
    formula: Callable[[Deviations, Mean], Floats]
    fold: bool = False
    """Whether the metric is the exponential of the formula."""


@dataclass(frozen=True)
class Median:
    """A metric that is the median of a value over the records of `count`."""

    count: Count
    values: Callable[[Deviations], Floats]
    kind = "median"
    fold = False


METRICS: dict[str, OfMeans | Median] = {
    "mean_error": OfMeans("n", "signed", mean_error),
    "mae": OfMeans("n", "positive", mae),
    "rmse": OfMeans("n", "positive", rmse),
    "median_ae": Median("n", lambda d: np.abs(d.error)),
    "nrmse": OfMeans("n", "positive", nrmse),
    "mpe": OfMeans("n_relative", "signed", lambda d, mean: mean(d.relative)),
    "mape": OfMeans("n_relative", "positive", lambda d, mean: mean(np.abs(d.relative))),
    "mdpe": Median("n_relative", lambda d: d.relative),
    "mdape": Median("n_relative", lambda d: np.abs(d.relative)),
    "rrmse": OfMeans("n_relative", "positive", lambda d, mean: np.sqrt(mean(d.relative**2))),
    "f20": OfMeans("n_relative", "percent", partial(percent_within, 20)),
    "f30": OfMeans("n_relative", "percent", partial(percent_within, 30)),
    "afe": OfMeans("n_fold", "signed", lambda d, mean: mean(d.log_ratio), fold=True),
    "gmfe": OfMeans("n_fold", "positive", lambda d, mean: mean(np.abs(d.log_ratio)), fold=True),
}


def point_metrics(
    deviations: Deviations, counted: Mask | bool = True, names: Iterable[str] = METRICS
) -> dict[str, Floats]:
    """The three counts and the named metrics, over the `counted` records of the last axis; NaN for no value.

    For replicates, give observations of shape (replicates, records), predictions of shape (records,) and a
    mask of either shape: each result then has a value for each replicate. A record with a NaN never counts.
    About ten arrays of that shape are made, so pass some tens of replicates at a time.

    >>> replicates = Deviations.of(np.array([[10.0, 12, 8], [11, 9, 0]]), np.array([11.0, 10, 10]))
    >>> point_metrics(replicates, np.array([True, False, True]), ["mae"])["mae"]
    array([1.5, 5. ])
    """
    masks = {count: deviations.enter(count) & counted for count in NO_RECORDS}
    values: dict[str, Floats] = {count: mask.sum(axis=-1) for count, mask in masks.items()}
    for name in names:
        metric = METRICS[name]
        mask, n = masks[metric.count], values[metric.count]
        if isinstance(metric, Median):
            ordered = np.sort(np.where(mask, metric.values(deviations), np.nan))
            value = sorted_quantiles(ordered, n, [50])[..., 0]
        else:
            value = metric.formula(deviations, partial(_mean_where, mask, n))
        values[name] = np.exp(value) if metric.fold else value
    return values


def _mean_where(mask: Mask, n: Floats, values: Floats) -> Floats:
    return np.where(mask, values, 0).sum(axis=-1) / np.where(n > 0, n, np.nan)
