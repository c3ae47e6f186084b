"""Calibration across the range of the predictions: the intercept, and two kinds of slope."""

import numpy as np

from pmxreport.stats.hazards import NO_FIT, Hazards, RiskSets, minimise
from pmxreport.stats.incidence import Incidence, Outcomes
from pmxreport.stats.values import Floats, NotEstimable, Statistics, estimate_names, missing, normal_estimate

FEW_EVENTS = 10
"""Fewer events than this make a group sparse, and are too few for a fit."""
INTERCEPT, SLOPE, COX_SLOPE = map(estimate_names, ("recal_intercept", "recal_slope", "cox_slope"))


def cloglog(risk: Floats) -> Floats:
    return np.log(-np.log1p(-np.clip(risk, 1e-6, 1 - 1e-6)))


def too_few(outcomes: Outcomes) -> NotEstimable | None:
    """What a fit or a score lacks in this group, if anything."""
    if np.count_nonzero(outcomes.event) < FEW_EVENTS:
        return NotEstimable(f"fewer than {FEW_EVENTS} events")
    if np.count_nonzero(~(outcomes.event | outcomes.censored)) < FEW_EVENTS:
        return NotEstimable(f"fewer than {FEW_EVENTS} subjects known to be without the event")
    return None


def withheld(incidence: Incidence, risk: Floats) -> NotEstimable | None:
    """Why nothing is fitted in this group, if so."""
    if np.ptp(cloglog(np.array([risk.min(), risk.max()]))) == 0:
        return too_few(incidence.outcomes) or NotEstimable("the predictions do not vary")
    return too_few(incidence.outcomes)


def intercept_and_slope(incidence: Incidence, risk: Floats) -> Statistics:
    """Two regressions of the jackknife pseudo-values on the predictions, on the log-log scale."""
    left_out = withheld(incidence, risk) or incidence.without_each
    if isinstance(left_out, NotEstimable):
        return missing(left_out.reason, *INTERCEPT, *SLOPE)
    pseudo = incidence.n * incidence.risk - (incidence.n - 1) * left_out
    x = cloglog(risk)
    design = np.array([np.ones_like(x), x])
    return _last_coefficient(pseudo, design[:1], x, np.array([0.0]), INTERCEPT) | _last_coefficient(
        pseudo, design, 0, np.array([0.0, 1.0]), SLOPE
    )


def _last_coefficient(
    pseudo: Floats, design: Floats, offset: Floats | float, start: Floats, names: tuple[str, ...]
) -> Statistics:
    """Least squares by Gauss-Newton, with the sandwich standard error."""

    def linearised(beta: Floats) -> tuple[Floats, Floats]:
        score = np.minimum(
            np.dot(beta, design) + offset, 10
        )  # the risk is 1 long before, and exp stays finite
        hazard = np.exp(score)
        return pseudo + np.expm1(-hazard), design * np.exp(score - hazard)

    def objective(beta: Floats) -> tuple[float, Floats, Floats]:
        residual, slopes = linearised(beta)
        return float(residual @ residual), slopes @ residual, slopes @ slopes.T

    if (beta := minimise(objective, start)) is None:
        return missing(NO_FIT.reason, *names)
    residual, slopes = linearised(beta)
    influence = np.linalg.solve(slopes @ slopes.T, slopes * residual)[-1]
    return normal_estimate(names[0], float(beta[-1]), float(np.linalg.norm(influence)))


def cox_slope(incidence: Incidence, risk: Floats) -> Statistics:
    """The coefficient of the predictions in a Cox model of follow-up to the horizon, with Efron's ties."""
    if reason := withheld(incidence, risk):
        return missing(reason.reason, *COX_SLOPE)
    sets = RiskSets(incidence.step, incidence.outcomes.event, efron=True)
    if (model := Hazards.fit(sets, cloglog(risk)[None], guess=[1])) is None:
        return missing(NO_FIT.reason, *COX_SLOPE)
    [slope], [se] = model.coefficients
    return normal_estimate("cox_slope", float(slope), float(se))
