"""Whether observed minus predicted risk differs between groups, and by how much between many."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc, chdtri, stdtrit

from pmxreport.stats.calibration import Difference
from pmxreport.stats.values import Floats, NotEstimable, Statistics, Z, missing

CONTRAST = ("contrast", "contrast_se", "contrast_lower", "contrast_upper", "p")
HETEROGENEITY = ("heterogeneity_q", "heterogeneity_df", "heterogeneity_p")
BETWEEN = (
    "between_levels",
    *(f"{name}{end}" for name in ("between_sd", "new_level") for end in ("", "_lower", "_upper")),
)
FEWEST_LEVELS = 5
NARROWEST = 1e-9  # an interval can end at its estimate, as at a risk of 0 with constant predictions


def contrast(level: Difference | NotEstimable, reference: Difference | NotEstimable) -> Statistics:
    """One difference less another. p comes from the interval, so it is below 0.05 when that excludes 0."""
    if isinstance(level, NotEstimable) or isinstance(level.reach, NotEstimable):
        return missing("the group's difference has no interval", *CONTRAST)
    if isinstance(reference, NotEstimable) or isinstance(reference.reach, NotEstimable):
        return missing("the reference group's difference has no interval", *CONTRAST)
    estimate = level.estimate - reference.estimate
    correlation = _correlation(level, reference)

    def combined(x: float, y: float) -> float:
        return math.sqrt(max(x**2 + y**2 - 2 * correlation * x * y, 0))

    below, above = combined(level.reach[0], reference.reach[1]), combined(level.reach[1], reference.reach[0])
    score = Z * abs(estimate) / max(below if estimate > 0 else above, NARROWEST)
    return {
        "contrast": estimate,
        "contrast_se": NotEstimable("a group's difference has no standard error")
        if isinstance(level.se, NotEstimable) or isinstance(reference.se, NotEstimable)
        else combined(level.se, reference.se),
        "contrast_lower": max(estimate - below, -2),
        "contrast_upper": min(estimate + above, 2),
        "p": math.erfc(score / math.sqrt(2)),
    }


def _correlation(one: Difference, other: Difference) -> float:
    """That of two differences, through the subjects who are in one group at one landmark and in the other at another."""
    if one.influence is None or other.influence is None:
        return 0
    shared = min(one.influence.size, other.influence.size)
    norms = float(np.linalg.norm(one.influence) * np.linalg.norm(other.influence))
    return float(one.influence[:shared] @ other.influence[:shared]) / norms if norms else 0


def heterogeneity(levels: Sequence[Difference | NotEstimable]) -> Statistics:
    """Cochran's Q over the levels that have an interval, each weighted by its side that faces the rest."""
    parts = [
        (level.estimate, *level.reach)
        for level in levels
        if isinstance(level, Difference) and not isinstance(level.reach, NotEstimable)
    ]
    if len(parts) < 2:
        return missing("fewer than two groups have an interval", *HETEROGENEITY)

    def gaps(common: float) -> list[tuple[float, float]]:
        return [(d - common, max(below if d > common else above, NARROWEST)) for d, below, above in parts]

    low, high = min(parts)[0], max(parts)[0]
    for _ in range(60):  # Q is convex in the common value, so bisect on its slope
        middle = (low + high) / 2
        low, high = (middle, high) if sum(gap / side**2 for gap, side in gaps(middle)) > 0 else (low, middle)
    q, df = sum((Z * gap / side) ** 2 for gap, side in gaps(low)), len(parts) - 1
    return dict(zip(HETEROGENEITY, (q, df, float(chdtrc(df, q))), strict=True))


def between_levels(levels: Sequence[tuple[int, Difference | NotEstimable]]) -> Statistics:
    """A normal random-effects model of each level's size and difference: their SD, and the 95% range for a new one."""
    parts = [
        (n, level.estimate, level.se)
        for n, level in levels
        if isinstance(level, Difference) and not isinstance(level.se, NotEstimable)
    ]
    if len(parts) < FEWEST_LEVELS:
        return missing(f"fewer than {FEWEST_LEVELS} levels have a standard error", *BETWEEN)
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
