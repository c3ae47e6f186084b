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
    if isinstance(pseudo := withheld(incidence, risk) or pseudo_values(incidence), NotEstimable):
        return missing(pseudo.reason, *INTERCEPT, *SLOPE)
    x = cloglog(risk)
    design = np.array([np.ones_like(x), x])
    return _last_coefficient(fit_at_horizon(pseudo, design[:1], [0], x), INTERCEPT) | _last_coefficient(
        fit_at_horizon(pseudo, design, [0, 1]), SLOPE
    )


def _last_coefficient(fit: tuple[Floats, Floats] | NotEstimable, names: tuple[str, ...]) -> Statistics:
    if isinstance(fit, NotEstimable):
        return missing(fit.reason, *names)
    coefficients, covariance = fit
    return normal_estimate(names[0], float(coefficients[-1]), float(np.sqrt(covariance[-1, -1])))


def pseudo_values(incidence: Incidence) -> Floats | NotEstimable:
    """The jackknife's stand-in for each subject's outcome at the horizon."""
    if isinstance(left_out := incidence.without_each, NotEstimable):
        return left_out
    return incidence.n * incidence.risk - (incidence.n - 1) * left_out


def fit_at_horizon(
    pseudo: Floats, design: Floats, start: list[float], offset: Floats | float = 0
) -> tuple[Floats, Floats] | NotEstimable:
    """Least squares of the pseudo-values, by Gauss-Newton: the coefficients and their sandwich covariance."""

    def linearised(beta: Floats) -> tuple[Floats, Floats]:
        score = np.minimum(
            np.dot(beta, design) + offset, 10
        )  # the risk is 1 long before, and exp stays finite
        hazard = np.exp(score)
        return pseudo + np.expm1(-hazard), design * np.exp(score - hazard)

    def objective(beta: Floats) -> tuple[float, Floats, Floats]:
        residual, slopes = linearised(beta)
        return float(residual @ residual), slopes @ residual, slopes @ slopes.T

    if (beta := minimise(objective, np.array(start, float))) is None:
        return NO_FIT
    residual, slopes = linearised(beta)
    influence = np.linalg.inv(slopes @ slopes.T) @ (slopes * residual)
    return beta, influence @ influence.T


def cox_slope(incidence: Incidence, risk: Floats) -> Statistics:
    """The coefficient of the predictions in a Cox model of follow-up to the horizon, with Efron's ties."""
    if reason := withheld(incidence, risk):
        return missing(reason.reason, *COX_SLOPE)
    sets = RiskSets(incidence.step, incidence.outcomes.event, efron=True)
    if (model := Hazards.fit(sets, cloglog(risk)[None], guess=[1])) is None:
        return missing(NO_FIT.reason, *COX_SLOPE)
    [slope], [se] = model.coefficients
    return normal_estimate("cox_slope", float(slope), float(se))
