"""Calibration across the range of the predictions: logistic regression of the outcomes on the predicted log odds."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from pmxreport.stats.hazards import NO_FIT, minimise
from pmxreport.stats.incidence import Incidence, Outcomes
from pmxreport.stats.values import (
    Floats,
    Ints,
    NotEstimable,
    Statistics,
    Z,
    estimate_names,
    missing,
    normal_estimate,
)

FEW_EVENTS = 10
"""Fewer events than this make a group sparse, and are too few for a fit."""
CURVE_ERRORS = ("ici", "ici_lower", "ici_upper", "e50", "e90")
FITTED = (*estimate_names("recal_intercept"), *estimate_names("recal_slope"), *CURVE_ERRORS)


@dataclass(frozen=True)
class Curve:
    """The smoothed observed risk with its pointwise 95% limits, from the 1st to the 99th percentile of the predictions."""

    predicted: Floats
    observed: Floats
    lower: Floats
    upper: Floats


@dataclass(frozen=True)
class Recalibration:
    """The intercept, the slope and the curve's distance from the diagonal, with the curve itself."""

    statistics: Statistics
    curve: Curve | NotEstimable

    @property
    def errors(self) -> Statistics:
        return {name: self.statistics[name] for name in CURVE_ERRORS}


def too_few(outcomes: Outcomes) -> NotEstimable | None:
    """What a fit or a score lacks in this group, if anything."""
    if np.count_nonzero(outcomes.event) < FEW_EVENTS:
        return NotEstimable(f"fewer than {FEW_EVENTS} events")
    if np.count_nonzero(~(outcomes.event | outcomes.censored)) < FEW_EVENTS:
        return NotEstimable(f"fewer than {FEW_EVENTS} subjects known to be without the event")
    return None


def withheld(outcomes: Outcomes, risk: Floats) -> NotEstimable | None:
    """Why nothing is fitted in this group, if so."""
    if lacking := too_few(outcomes):
        return lacking
    return NotEstimable("the predictions do not vary") if np.ptp(risk) == 0 else None


def pseudo_values(incidence: Incidence | NotEstimable) -> Floats | NotEstimable:
    """The jackknife's stand-in for each subject's outcome at the horizon. Their mean is the observed risk."""
    if isinstance(incidence, NotEstimable):
        return incidence
    if not incidence.outcomes.censored.any():
        return incidence.outcomes.event.astype(float)
    if isinstance(left_out := incidence.without_each, NotEstimable):
        return left_out
    return incidence.risk + (incidence.n - 1) * (left_out.mean() - left_out)


def recalibrate(outcome: Floats | NotEstimable, risk: Floats) -> Recalibration:
    """Three fits to stand-ins for the outcomes, which may lie outside 0 to 1. No prediction may be 0 or 1."""
    if isinstance(outcome, NotEstimable):
        return Recalibration(missing(outcome.reason, *FITTED), outcome)
    x, statistics = logit(risk), Statistics()
    line = np.array([np.ones_like(x), x])
    for name, design, ideal in (("recal_intercept", line[:1], 0), ("recal_slope", line, 1)):
        if isinstance(fit := _logistic(outcome, x, design), NotEstimable):
            statistics |= missing(fit.reason, *estimate_names(name))
        else:
            shifts, covariance = fit
            statistics |= normal_estimate(name, ideal + float(shifts[-1]), math.sqrt(covariance[-1, -1]))
    if isinstance(smooth := _smooth(outcome, risk), NotEstimable):
        return Recalibration(statistics | missing(smooth.reason, *CURVE_ERRORS), smooth)
    return Recalibration(statistics | smooth.statistics, smooth.curve)


def _logistic(outcome: Floats, offset: Floats, design: Floats) -> tuple[Floats, Floats] | NotEstimable:
    """The coefficients of what the design's rows add to the offset, and their sandwich (HC0) covariance."""

    def objective(beta: Floats) -> tuple[float, Floats, Floats]:
        score = offset + np.dot(beta, design)
        fitted = expit(score)
        log_total = np.maximum(score, 0) + np.log1p(np.exp(-np.abs(score)))  # ln(1 + e^score), safely
        loss = float(np.sum(log_total - outcome * score))
        return loss, design @ (outcome - fitted), (design * (fitted * (1 - fitted))) @ design.T

    if (beta := minimise(objective, np.zeros(len(design)))) is None:
        return NO_FIT
    residual = outcome - expit(offset + np.dot(beta, design))
    influence = np.linalg.inv(objective(beta)[2]) @ (design * residual)
    return beta, influence @ influence.T


def _smooth(outcome: Floats, risk: Floats) -> Recalibration | NotEstimable:
    """The fit of a restricted cubic spline with three knots.

    The ICI is off by no more than the curve is on average. That holds at an ICI of 0 too, where a standard error fails.
    """
    x = logit(risk)
    low, middle, high = knots = np.quantile(x, [0.1, 0.5, 0.9])
    if not low < middle < high or not ((x > x.min()) & (x < x.max())).any():
        return NotEstimable("the predictions take too few values for a curve")
    factors = np.array([high - middle, low - high, middle - low]) / ((high - middle) * (high - low) ** 2)

    def basis(at: Floats) -> Floats:
        beyond = np.maximum(at - knots[:, None], 0)
        return np.array([np.ones_like(at), at, factors @ (beyond * beyond * beyond)])  # faster than a power

    if isinstance(fit := _logistic(outcome, x, basis(x)), NotEstimable):
        return fit
    beta, covariance = fit

    def log_odds(at: Floats) -> tuple[Floats, Floats]:
        design = basis(at)
        return at + beta @ design, np.sqrt(np.sum(design * (covariance @ design), axis=0))

    score, se = log_odds(x)
    observed = expit(score)
    distance = np.abs(observed - risk)
    ici = float(distance.mean())
    reach = Z * math.sqrt(np.mean(observed * (1 - observed) * se) ** 2 + distance.var(ddof=1) / x.size)
    errors = ici, max(ici - reach, 0), min(ici + reach, 1), *np.quantile(distance, [0.5, 0.9]).tolist()
    predicted = np.linspace(np.quantile(risk, 0.01), np.quantile(risk, 0.99), 60)
    score, se = log_odds(logit(predicted))
    curve = Curve(predicted, expit(score), expit(score - Z * se), expit(score + Z * se))
    return Recalibration(dict(zip(CURVE_ERRORS, errors, strict=True)), curve)


def risk_bins(outcomes: Outcomes, risk: Floats) -> list[Ints]:
    """Subjects in bins at quantiles of the predicted risk: a bin for each 10 events, at most 10, or none."""
    wanted = min(10, int(outcomes.event.sum()) // FEW_EVENTS)
    if wanted < 2 or withheld(outcomes, risk) or outcomes.why_not_estimable():
        return []
    edges = np.unique(np.quantile(risk, np.linspace(0, 1, wanted + 1)))[1:-1]
    bins = np.searchsorted(edges, risk, side="left")
    return [np.flatnonzero(bins == i) for i in range(edges.size + 1)]
