"""Calibration across the range of the predictions: intercept and slope, and smooth and binned curves."""

from dataclasses import dataclass

import numpy as np

from pmxreport.stats.hazards import NO_FIT, RiskSets, fit, minimise
from pmxreport.stats.incidence import Incidence
from pmxreport.stats.values import Floats, Ints, NotEstimable, Statistics, Z, missing

FEW_EVENTS = 10
"""Fewer events than this make a group sparse, and are too few for a fit."""
INTERCEPT, SLOPE = (
    (name, f"{name}_se", f"{name}_lower", f"{name}_upper") for name in ("recal_intercept", "recal_slope")
)
CURVE_ERRORS = ("ici", "e50", "e90")


def cloglog(risk: Floats) -> Floats:
    return np.log(-np.log1p(-np.clip(risk, 1e-6, 1 - 1e-6)))


def withheld(incidence: Incidence, risk: Floats) -> NotEstimable | None:
    """Why nothing is fitted in this group, if so."""
    outcomes = incidence.outcomes
    if outcomes.event.sum() < FEW_EVENTS:
        return NotEstimable(f"fewer than {FEW_EVENTS} events")
    if (outcomes.at_risk | outcomes.competing).sum() < FEW_EVENTS:
        return NotEstimable(
            f"fewer than {FEW_EVENTS} subjects are known not to have the event by the horizon"
        )
    return NotEstimable("the predictions do not vary") if np.ptp(cloglog(risk)) == 0 else None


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
        score = np.minimum(beta @ design + offset, 10)  # the risk is 1 long before, and exp stays finite
        hazard = np.exp(score)
        return pseudo + np.expm1(-hazard), design * np.exp(score - hazard)

    def objective(beta: Floats) -> tuple[float, Floats, Floats]:
        residual, slopes = linearised(beta)
        return float(residual @ residual), slopes @ residual, slopes @ slopes.T

    if (beta := minimise(objective, start)) is None:
        return missing(NO_FIT.reason, *names)
    residual, slopes = linearised(beta)
    influence = np.linalg.solve(slopes @ slopes.T, slopes * residual)[-1]
    estimate, se = float(beta[-1]), float(np.linalg.norm(influence))
    return dict(zip(names, (estimate, se, estimate - Z * se, estimate + Z * se), strict=True))


@dataclass(frozen=True)
class Curve:
    """Each subject's predicted risk, and the smoothed observed risk of subjects with that prediction."""

    predicted: Floats
    observed: Floats

    def errors(self) -> Statistics:
        error = np.abs(self.observed - self.predicted)
        return dict(
            zip(CURVE_ERRORS, map(float, (error.mean(), *np.quantile(error, [0.5, 0.9]))), strict=True)
        )


def smooth_curve(incidence: Incidence, risk: Floats) -> Curve | NotEstimable:
    """A Fine-Gray model (Cox, when nothing competes) on a restricted cubic spline with three knots."""
    if reason := withheld(incidence, risk):
        return reason
    x = cloglog(risk)
    low, middle, high = knots = np.quantile(x, [0.1, 0.5, 0.9])
    if not low < middle < high or np.isin(x, [x.min(), x.max()]).all():
        return NotEstimable("the predictions take too few values for a curve")
    cubes = np.maximum(x[:, None] - knots, 0) ** 3
    spline = cubes @ [high - middle, low - high, middle - low] / ((high - middle) * (high - low) ** 2)
    outcomes = incidence.outcomes
    carried = (outcomes.competing * incidence.weights, incidence.uncensored[:-1])
    sets = RiskSets(incidence.step, outcomes.event, True, carried if outcomes.competing.any() else None)
    if (fitted := fit(sets, np.column_stack([x, spline]))) is None:
        return NO_FIT
    relative, baseline = fitted
    return Curve(risk, -np.expm1(-relative * baseline[-1]))


def risk_bins(incidence: Incidence, risk: Floats) -> list[Ints]:
    """Subjects in bins at quantiles of the predicted risk: a bin for each 10 events, at most 10, or none."""
    wanted = min(10, int(incidence.outcomes.event.sum()) // FEW_EVENTS)
    if wanted < 2 or withheld(incidence, risk):
        return []
    edges = np.unique(np.quantile(risk, np.linspace(0, 1, wanted + 1)))[1:-1]
    bins = np.searchsorted(edges, risk, side="left")
    return [np.flatnonzero(bins == i) for i in range(edges.size + 1)]
