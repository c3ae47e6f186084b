"""How far an observed risk depends on single subjects, and on censoring being independent of the outcome."""

import numpy as np

from pmxreport.stats.calibration import Difference
from pmxreport.stats.hazards import NO_FIT, RiskSets, fit
from pmxreport.stats.incidence import Incidence, Outcomes
from pmxreport.stats.recalibration import FEW_EVENTS
from pmxreport.stats.values import Floats, NotEstimable, Statistics, missing

DOMINANCE = ("top_share", "top_shift")
BOUNDS = ("observed_min", "observed_max", "difference_min", "difference_max")
WEIGHTED = ("observed_weighted", "difference_weighted", "max_weight")


def dominance(incidence: Incidence, risk: Floats, difference: Difference) -> Statistics:
    """The largest subject's share of the difference's variance, and the most that omitting one moves it."""
    squares = (incidence.influence - (risk - risk.mean())) ** 2
    share = difference.se if isinstance(difference.se, NotEstimable) else float(squares.max() / squares.sum())
    if isinstance(left_out := incidence.without_each, NotEstimable):
        return {"top_share": share, "top_shift": left_out}
    differences = left_out - (risk.sum() - risk) / (risk.size - 1)
    return {"top_share": share, "top_shift": float(np.abs(differences - difference.estimate).max())}


def bounds(outcomes: Outcomes, risk: Floats) -> Statistics:
    """The risk if none, and if all, of the censored had the event by the horizon."""
    least, most = float(outcomes.event.mean()), float((outcomes.event | outcomes.censored).mean())
    predicted = float(risk.mean())
    return dict(zip(BOUNDS, (least, most, least - predicted, most - predicted), strict=True))


def weighted(incidence: Incidence, risk: Floats, covariates: Floats) -> Statistics:
    """The risk with each known outcome weighted by one over its Cox-model chance of not being censored."""
    censored, weights = incidence.outcomes.censored, np.ones(incidence.n)
    if censored.any():
        if censored.sum() < FEW_EVENTS:
            return missing(f"fewer than {FEW_EVENTS} subjects are censored, too few to model", *WEIGHTED)
        if not np.isfinite(covariates).all():
            return missing("a censoring covariate has missing values", *WEIGHTED)
        # Each time is split in two, so that a subject with an event has left before the censorings at it.
        step = 2 * incidence.step + censored
        if (fitted := fit(RiskSets(step, censored, efron=False), covariates)) is None:
            return missing(NO_FIT.reason, *WEIGHTED)
        relative, baseline = fitted
        hazard = np.where(censored, -np.inf, baseline[step] * relative)
        if hazard.max() > 500:
            return missing("a censoring weight is too large to compute", *WEIGHTED)
        weights = np.exp(hazard)
    observed = float(weights[incidence.outcomes.event].sum() / weights.sum())
    return dict(zip(WEIGHTED, (observed, observed - float(risk.mean()), float(weights.max())), strict=True))
