"""Whether observed minus predicted risk differs between groups."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc

from pmxreport.stats.calibration import Difference
from pmxreport.stats.values import NotEstimable, Statistics, Z, missing

CONTRAST = ("contrast", "contrast_se", "contrast_lower", "contrast_upper", "p")
HETEROGENEITY = ("heterogeneity_q", "heterogeneity_df", "heterogeneity_p")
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
