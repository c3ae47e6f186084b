"""The observed risk where censoring depends on the prediction, or on other covariates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pmxreport.stats.calibration import Difference, Estimate, Method
from pmxreport.stats.hazards import NO_FIT, Hazards, cloglog
from pmxreport.stats.incidence import Incidence
from pmxreport.stats.recalibration import FEW_EVENTS
from pmxreport.stats.values import Floats, NotEstimable, Statistics, estimate_names, number

LEVEL = 0.025
"""Of the test that censoring depends on the covariates. A family of groups shares it."""
WEIGHTED = ("observed_weighted", *estimate_names("difference_weighted"), "max_weight", "censoring_p")


@dataclass(frozen=True)
class Weighted:
    """What is found with each known outcome weighted by one over its chance of not being censored."""

    observed: Estimate
    difference: Difference
    max_weight: float
    p: float
    """Of the likelihood-ratio test that censoring depends on no covariate."""

    def statistics(self) -> Statistics:
        values = self.observed.risk, *self.difference.statistics().values(), self.max_weight, self.p
        return dict(zip(WEIGHTED, values, strict=True))


def covariates_of(*risks: Floats) -> Floats:
    """Predictions as covariates of censoring. Those of 0 and 1 need a weight too, so they are clipped."""
    return cloglog(np.clip(risks, 1e-6, 1 - 1e-6))


def weighted(
    incidence: Incidence, risk: Floats, covariates: Floats, method: Method
) -> Weighted | NotEstimable:
    """The chances come from a Cox model of the censorings, whose own uncertainty is in the interval."""
    censored, event = incidence.outcomes.censored, incidence.outcomes.event
    if not censored.any():
        plain = Estimate.of(incidence)
        return Weighted(plain, plain.difference(risk, method), 1, 1)
    if np.count_nonzero(censored) < FEW_EVENTS:
        return NotEstimable(f"fewer than {FEW_EVENTS} subjects are censored, too few to model")
    if not np.isfinite(covariates).all():
        return NotEstimable("a censoring covariate has missing values")
    # Each time is split in two, so that a subject with an event has left before the censorings at it.
    model = Hazards.fit(2 * incidence.step + censored, censored, covariates, efron=False)
    if model is None:
        return NO_FIT
    if (hazard := np.where(censored, -np.inf, model.cumulative)).max() > 200:
        return NotEstimable("a censoring weight is too large to compute")
    weights = np.exp(hazard)
    total, largest = float(weights.sum()), float(weights.max())
    observed = float(weights[event].sum() / (weights[event].sum() + weights[~event].sum()))
    residuals = weights * (event - observed)
    influence = (residuals + model.influence_on(residuals)) * (incidence.n / total)
    # Those with the largest weights are seldom seen, so allow for one more, with either outcome.
    unseen = (largest - 1) / (total + largest) if method == "mover" else 0
    found = Estimate(observed, influence, total / largest, (unseen * observed, unseen * (1 - observed)))
    return Weighted(found, found.difference(risk, method), largest, model.p)


def matters(groups: Sequence[tuple[Difference | NotEstimable, Weighted | NotEstimable]]) -> bool:
    """Whether, in any of the groups, censoring clearly depends on the covariates and that moves the interval.

    A bias of half a standard error takes coverage down to 92%.
    """
    for plain, found in groups:
        if isinstance(plain, Difference) and isinstance(found, Weighted) and found.p < LEVEL / len(groups):
            before, after = plain.statistics(), found.difference.statistics()
            moves = (
                number(after, end) - number(before, end) for end in ("difference_lower", "difference_upper")
            )
            if max(map(abs, moves)) > number(before, "difference_se") / 2:
                return True
    return False
