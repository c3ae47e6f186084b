"""Observed against predicted risk in one group of subjects, and contrasts between groups."""

import math

import numpy as np
from scipy.special import betaincinv

from pmxreport.stats.incidence import Incidence, kaplan_meier
from pmxreport.stats.values import Floats, Ints, Mask, NotEstimable, Statistics, Z, missing, number

TAIL = 0.025
OBSERVED = ("observed", "observed_se", "observed_lower", "observed_upper")
DIFFERENCE = ("difference", "difference_se", "difference_lower", "difference_upper")
CONTRAST = ("contrast", "contrast_se", "contrast_lower", "contrast_upper")


def calibration(time: Floats, event: Mask, risk: Floats, horizon: float) -> Statistics:
    """Counts, mean predicted risk, observed risk, and observed minus predicted, with 95% limits."""
    n, events, censored = time.size, int((event & (time <= horizon)).sum()), ~event & (time < horizon)
    at_risk = n - events - int(censored.sum())
    row: Statistics = {"n": n, "events": events, "censored": int(censored.sum()), "at_risk": at_risk}
    if n == 0:
        return row | missing("no subjects", "predicted", *OBSERVED, *DIFFERENCE)
    row["predicted"] = float(risk.mean())
    if at_risk == 0 and censored[time == time.max()].any():
        return row | missing(
            f"follow-up ends at {time.max():.12g}, before the horizon", *OBSERVED, *DIFFERENCE
        )
    incidence = kaplan_meier(time, event, horizon)
    return row | _observed(incidence) | _difference(incidence, risk)


def _standard_error(incidence: Incidence) -> float:
    return math.sqrt(np.sum(incidence.influence**2)) / incidence.influence.size


def _exact_limits(incidence: Incidence) -> tuple[float, float]:
    """Clopper-Pearson limits, for the uncensored sample that would have the same variance."""
    risk = incidence.risk
    if 0 < risk < 1:
        size = risk * (1 - risk) / _standard_error(incidence) ** 2
    else:
        size = incidence.influence.size * incidence.uncensored
    events = size * risk
    lower = betaincinv(events, size - events + 1, TAIL) if risk > 0 else 0
    upper = betaincinv(events + 1, size - events, 1 - TAIL) if risk < 1 else 1
    return float(lower), float(upper)


def _observed(incidence: Incidence) -> Statistics:
    """Complementary log-log limits, which stay within 0 and 1; exact ones at a risk of 0 or 1."""
    risk, se = incidence.risk, _standard_error(incidence)
    if not 0 < risk < 1:
        no_se = NotEstimable(f"the observed risk is {risk:.0f}")
        return dict(zip(OBSERVED, (risk, no_se, *_exact_limits(incidence)), strict=True))
    hazard = -math.log1p(-risk)
    factor = math.exp(Z * se / ((1 - risk) * hazard))
    return dict(
        zip(OBSERVED, (risk, se, -math.expm1(-hazard / factor), -math.expm1(-hazard * factor)), strict=True)
    )


def _difference(incidence: Incidence, risk: Floats) -> Statistics:
    """The limits combine those of the two risks (MOVER): with few events, ±1.96 SE is far too narrow."""
    n, influence, centred = risk.size, incidence.influence, risk - risk.mean()
    difference = incidence.risk - float(risk.mean())
    if n == 1:
        return {"difference": difference, **missing("one subject", *DIFFERENCE[1:])}
    se = math.sqrt(np.sum((influence - centred) ** 2) / (n * (n - 1)))
    half = Z * math.sqrt(np.sum(centred**2) / (n * (n - 1)))
    norms = math.sqrt(np.sum(influence**2) * np.sum(centred**2))
    # Shrunk, so that a chance correlation near 1 cannot collapse a small group's interval.
    correlation = n / (n + 5) * float(np.sum(influence * centred)) / norms if norms else 0.0
    below, above = (
        math.sqrt(gap**2 + half**2 - 2 * correlation * gap * half)
        for gap in (abs(limit - incidence.risk) for limit in _exact_limits(incidence))
    )
    return {
        "difference": difference,
        "difference_se": se if se >= 1e-12 else NotEstimable("outcomes and predictions do not vary"),
        "difference_lower": max(difference - below, -1),
        "difference_upper": min(difference + above, 1),
    }


def contrast(level: Statistics, reference: Statistics) -> Statistics:
    """One group's difference less another's. The groups share no subject, so their variances add."""
    for row, name in ((level, "this group"), (reference, "the reference group")):
        if isinstance(lower := row["difference_lower"], NotEstimable):
            return missing(f"{name} has no interval ({lower.reason})", *CONTRAST)
    (a, se_a, low_a, high_a), (r, se_r, low_r, high_r) = (
        [number(row, name) for name in DIFFERENCE] for row in (level, reference)
    )
    se = math.hypot(se_a, se_r)
    return {
        "contrast": a - r,
        "contrast_se": NotEstimable("a group has no standard error") if math.isnan(se) else se,
        "contrast_lower": a - r - math.hypot(a - low_a, high_r - r),
        "contrast_upper": a - r + math.hypot(high_a - a, r - low_r),
    }


def risk_bins(risk: Floats, events: int) -> list[Ints]:
    """Subjects in bins at quantiles of the predicted risk: a bin for each 10 events, at most 10, or none."""
    wanted = min(10, events // 10)
    if wanted < 2:
        return []
    edges = np.unique(np.quantile(risk, np.linspace(0, 1, wanted + 1)))[1:-1]
    bins = np.searchsorted(edges, risk, side="left")
    return [np.flatnonzero(bins == i) for i in range(edges.size + 1)]
