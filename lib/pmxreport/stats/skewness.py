"""Limits that allow for the rare large errors that a small study has not seen.

Such a study has both its estimate and its standard error too small, and understates its own skewness too. So
the skewness counts as at least c·V/√G, whose constants rest on simulation alone. The formulas are in
`document/methods/error-intervals.md` and `error-differences.md`.
"""

import math
from collections.abc import Callable

import numpy as np

from pmxreport.stats.jackknife import Bounds, Jackknife
from pmxreport.stats.metrics import Deviations
from pmxreport.stats.values import Floats


def _variation(error: Floats) -> float:
    """The squared coefficient of variation of the errors' sizes, which few records are not trusted to show."""
    size = np.abs(error)
    mean = size.mean()
    return min(2, max(0.5, 15 / error.size, np.square(size, out=size).mean() / mean**2 - 1))


def _relative_variation(relative: Floats) -> float:
    return min(2, max(1, 0.03 * np.abs(relative).mean()))


TAIL_WEIGHTS: dict[str, Callable[[Deviations], float]] = {
    "mae": lambda d: 2.5 * _variation(d.error),
    "rmse": lambda d: 8 * _variation(d.error),
    "nrmse": lambda d: 8 * _variation(d.untransformed_error),
    "mape": lambda d: 2.5 * _relative_variation(d.relative),
    "rrmse": lambda d: 8 * _relative_variation(d.relative),
    "gmfe": lambda d: 2.5 * 0.75,
}
"""c·V for each size of error."""


def bounds_of_size(size: Jackknife, tail_weight: float) -> Bounds:
    """The interval on the log scale, with its upper limit raised."""
    lower, upper = size.logarithmic()
    if not size.se:
        return lower, upper
    least = tail_weight / math.sqrt(size.df + 1)
    return lower, upper + _step(size) * max(_skewness(size), least)


def bounds_of_difference(difference: Jackknife, tail_weight: float) -> Bounds:
    """The symmetric interval of a difference of two sizes, with both limits moved out: more so away from 0."""
    lower, upper = difference.symmetric()
    if not difference.se:
        return lower, upper
    step, skewness = _step(difference), _skewness(difference)
    least = tail_weight / math.sqrt(difference.df + 1)  # the subjects of the smaller side
    lean = min(1, max(-1, difference.value / (difference.t * difference.se)))
    return (
        lower - step * max(-skewness, least * max(-lean, 0.25)),
        upper + step * max(skewness, least * max(lean, 0.25)),
    )


def _skewness(statistic: Jackknife) -> float:
    """Σu³ / (Σu²)^1.5, with u how much each subject raises the statistic."""
    u = statistic.shifts / -statistic.se  # scaled, so that no cube overflows
    squares = u * u
    return float((squares * u).sum() / squares.sum() ** 1.5)


def _step(statistic: Jackknife) -> float:
    """How far a skewness of 1 moves a limit (Johnson 1978, Chen 1995)."""
    return statistic.se * (2 * statistic.t**2 + 1) / 6
