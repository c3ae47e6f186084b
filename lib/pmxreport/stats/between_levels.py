"""How much a difference in risk varies between many levels, such as centres: a normal random-effects model."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import chdtri, stdtrit

from pmxreport.stats.calibration import Difference
from pmxreport.stats.values import Floats, NotEstimable, Statistics, missing

BETWEEN = (
    "between_levels",
    *(f"{name}{end}" for name in ("between_sd", "new_level") for end in ("", "_lower", "_upper")),
)
FEWEST = 5


def between_levels(levels: Sequence[tuple[int, Difference | NotEstimable]]) -> Statistics:
    """From each level's size and difference: the SD between levels, and the 95% range for a new one."""
    parts = [
        (n, level.estimate, level.se)
        for n, level in levels
        if isinstance(level, Difference) and not isinstance(level.se, NotEstimable)
    ]
    if len(parts) < FEWEST:
        return missing(f"fewer than {FEWEST} levels have a standard error", *BETWEEN)
    sizes, estimates, errors = np.array(parts).T
    # A small level's own variance is smallest where it had few events by chance, which would bias the weights.
    variances, df = np.average(sizes * errors**2, weights=sizes) / sizes, len(parts) - 1
    between, least, most = (
        _variance_at(target, estimates, variances) for target in (df, chdtri(df, 0.025), chdtri(df, 0.975))
    )
    weights = 1 / (variances + between)
    mean = float(np.average(estimates, weights=weights))
    # With few levels the SD is often estimated as 0. The variance at the lower quartile of Q allows for that.
    allowed = _variance_at(chdtri(df, 0.75), estimates, variances)
    reach = float(stdtrit(df - 1, 0.975)) * math.sqrt(allowed + 1 / np.sum(1 / (variances + allowed)))
    sds = map(math.sqrt, (between, least, most))
    return dict(
        zip(BETWEEN, (len(parts), *sds, mean, max(mean - reach, -1), min(mean + reach, 1)), strict=True)
    )


def _variance_at(target: float, estimates: Floats, variances: Floats) -> float:
    """The variance between levels at which the generalised Q, which falls with it, is the target."""
    low, high = 0.0, 1.0
    for _ in range(60):
        weights = 1 / (variances + (middle := (low + high) / 2))
        q = weights @ (estimates - np.average(estimates, weights=weights)) ** 2
        low, high = (middle, high) if q > target else (low, middle)
    return low
