"""A statistic is a number, or the reason why there is none."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.signedinteger[Any]]
Mask = NDArray[np.bool_]

Z = 1.959963984540054  # the 97.5% point of the standard normal distribution


@dataclass(frozen=True)
class NotEstimable:
    """Stands in place of a statistic that the data do not give, with the reason."""

    reason: str


Value = float | NotEstimable
Statistics = dict[str, Value]
"""By their names in `results.csv`."""


def missing(reason: str, *names: str) -> Statistics:
    return dict.fromkeys(names, NotEstimable(reason))


def estimate_names(name: str) -> tuple[str, str, str, str]:
    """The names of an estimate, its standard error and its 95% limits."""
    return name, f"{name}_se", f"{name}_lower", f"{name}_upper"


def normal_estimate(name: str, estimate: float, se: float) -> Statistics:
    """An estimate with limits at 1.96 standard errors."""
    return dict(zip(estimate_names(name), (estimate, se, estimate - Z * se, estimate + Z * se), strict=True))


def number(statistics: Statistics, name: str) -> float:
    """A statistic for arithmetic or drawing: NaN where it is not estimable."""
    value = statistics[name]
    return np.nan if isinstance(value, NotEstimable) else value
