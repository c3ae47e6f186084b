"""Calibration curves: a smooth one with its band and its distance from the diagonal, and a binned one."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from pmxreport.stats.hazards import NO_FIT, Hazards, RiskSets
from pmxreport.stats.incidence import Incidence
from pmxreport.stats.recalibration import FEW_EVENTS, cloglog, fit_at_horizon, pseudo_values, withheld
from pmxreport.stats.values import Floats, Ints, NotEstimable, Statistics, Z

CURVE_ERRORS = ("ici", "ici_lower", "ici_upper", "e50", "e90")
POINTS, MOST_FITTED = 60, 5000
_DRAWS = ndtri((0.5 + np.outer(np.arange(1, 2001), 1.2207440846057596 ** -np.arange(1.0, 4))) % 1)
"""Standard normal triples from an evenly spread sequence, so that no random number enters a result."""


@dataclass(frozen=True)
class Curve:
    """The smoothed observed risk with its pointwise 95% limits, from the 1st to the 99th percentile of the predictions."""

    predicted: Floats
    observed: Floats
    lower: Floats
    upper: Floats
    errors: Statistics
    """How far it lies from the predictions, over all subjects."""


def smooth_curve(incidence: Incidence, risk: Floats) -> Curve | NotEstimable:
    """A Fine-Gray model (Cox, when nothing competes) on a restricted cubic spline with three knots."""
    if reason := withheld(incidence, risk):
        return reason
    x = cloglog(risk)
    ordered = np.sort(x)
    first, low, middle, high, last = np.quantile(ordered, [0.01, 0.1, 0.5, 0.9, 0.99])
    if not low < middle < high or not ((x > ordered[0]) & (x < ordered[-1])).any():
        return NotEstimable("the predictions take too few values for a curve")

    def basis(at: Floats) -> Floats:
        past = np.maximum(at - np.array([[low], [middle], [high]]), 0)
        factors = np.array([high - middle, low - high, middle - low]) / ((high - middle) * (high - low) ** 2)
        return np.array([at, factors @ (past * past * past)])

    outcomes, covariates = incidence.outcomes, basis(x)
    carried = (outcomes.competing * incidence.weights, incidence.uncensored[:-1])
    sets = RiskSets(incidence.step, outcomes.event, True, carried if outcomes.competing.any() else None)
    if (model := Hazards.fit(sets, covariates, guess=[1, 0])) is None:
        return NO_FIT
    predicted = np.linspace(_risk(first), _risk(last), POINTS)
    line = basis(cloglog(predicted))
    centre, half = model.log_hazards(line), Z * np.linalg.norm(model.errors_of_log_hazards(line), axis=0)
    distance = np.abs(_risk(model.log_hazards(covariates)) - risk)
    typical = basis(ordered[((np.arange(POINTS) + 0.5) / POINTS * x.size).astype(int)])
    ici, reach = _ici(distance, model.log_hazards(typical), model.errors_of_log_hazards(typical))
    lower, upper = ici - reach, ici + reach
    # With few events the other fit's own upper limit would be wild, so only its estimate raises ours.
    if other := _ici_at_horizon(incidence, x, basis, typical):
        lower, upper = min(lower, other[0] - other[1]), max(upper, other[0] + reach)
    values = ici, max(lower, 0), min(upper, 1), *np.quantile(distance, [0.5, 0.9]).tolist()
    errors: Statistics = dict(zip(CURVE_ERRORS, values, strict=True))
    return Curve(predicted, _risk(centre), _risk(centre - half), _risk(centre + half), errors)


def _ici_at_horizon(
    incidence: Incidence, x: Floats, basis: Callable[[Floats], Floats], typical: Floats
) -> tuple[float, float] | None:
    """Hazards that are not proportional bend the curve, even for a true model. This fit assumes nothing of them.

    Of many subjects, it takes the means of neighbours in `x`, which lose nothing that matters here.
    """
    if isinstance(pseudo := pseudo_values(incidence), NotEstimable):
        return None
    order, starts = np.argsort(x), np.arange(0, x.size, -(-x.size // MOST_FITTED))
    x, pseudo = (
        np.add.reduceat(own[order], starts) / np.diff(starts, append=order.size) for own in (x, pseudo)
    )
    design, typical = (np.vstack([np.ones(own.shape[1]), own]) for own in (basis(x), typical))
    if isinstance(fit := fit_at_horizon(pseudo, design, [0, 1, 0]), NotEstimable):
        return None
    beta, (variances, axes) = fit[0], np.linalg.eigh(fit[1])
    spread = (axes * np.sqrt(variances.clip(0))).T @ typical
    return _ici(np.abs(_risk(beta @ design) - _risk(x)), beta @ typical, spread)


def _ici(distance: Floats, log_hazards: Floats, spread: Floats) -> tuple[float, float]:
    """The ICI, and how far it may be off: by no more than the mean distance of the fitted curve from the true one.

    That holds at an ICI of 0 too, where limits from a standard error or a bootstrap fail.
    """
    moved = np.abs(_risk(log_hazards + _DRAWS[:, : len(spread)] @ spread) - _risk(log_hazards)).mean(axis=1)
    reach = math.hypot(np.quantile(moved, 0.95), Z * distance.std() / math.sqrt(distance.size))
    return float(distance.mean()), reach


def _risk(log_hazard: Floats) -> Floats:
    return -np.expm1(-np.exp(np.minimum(log_hazard, 10)))


def risk_bins(incidence: Incidence, risk: Floats) -> list[Ints]:
    """Subjects in bins at quantiles of the predicted risk: a bin for each 10 events, at most 10, or none."""
    wanted = min(10, int(incidence.outcomes.event.sum()) // FEW_EVENTS)
    if wanted < 2 or withheld(incidence, risk):
        return []
    edges = np.unique(np.quantile(risk, np.linspace(0, 1, wanted + 1)))[1:-1]
    bins = np.searchsorted(edges, risk, side="left")
    return [np.flatnonzero(bins == i) for i in range(edges.size + 1)]
