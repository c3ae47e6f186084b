"""Cox's model, and the iteration that all the calibration fits use."""

from collections.abc import Callable

import numpy as np
from scipy.special import chdtrc

from pmxreport.stats.incidence import Incidence
from pmxreport.stats.values import (
    Floats,
    Ints,
    Mask,
    NotEstimable,
    Statistics,
    estimate_names,
    missing,
    normal_estimate,
)

NO_FIT = NotEstimable("the fit did not converge")
Objective = Callable[[Floats], tuple[float, Floats, Floats]]
"""From coefficients to the loss, minus its gradient, and its curvature."""


def cloglog(risk: Floats) -> Floats:
    return np.log(-np.log1p(-risk))


def minimise(objective: Objective, start: Floats) -> Floats | None:
    """Newton steps until they are below 1e-9, halved where they overshoot. None after 100."""
    with np.errstate(all="ignore"):
        at, (loss, descent, curvature) = start, objective(start)
        for _ in range(100):
            # An estimate on its way to infinity flattens the loss, and rounding would then end its steps.
            if not np.isfinite(curvature).all() or (np.linalg.eigvalsh(curvature) < 1e-8).any():
                return None
            step = np.linalg.solve(curvature, descent)
            if (np.abs(step) < 1e-9).all():
                return at + step
            for _ in range(40):
                if (trial := objective(at + step))[0] <= loss + 1e-10 * abs(loss):
                    break
                step /= 2
            else:
                return None
            at, (loss, descent, curvature) = at + step, trial
    return None


class Hazards:
    """A fitted model. Its partial likelihood has a term for each event.

    Subjects are at risk up to and including their `step`, a place among the ordered times. Tied events are handled
    by Efron's method, or else by Breslow's. All sums over risk sets are running sums, so nothing is quadratic.
    """

    def __init__(self, step: Ints, event: Mask, covariates: Floats, efron: bool) -> None:
        self._step, self._steps = step, int(step.max()) + 1
        centre, self._rotation = _independent(covariates)
        self._x = np.dot(self._rotation, covariates - centre)
        rows = np.flatnonzero(event)
        self._rows = rows[np.argsort(step[rows], kind="stable")]
        self._term = step[self._rows]
        rank = np.arange(rows.size) - np.searchsorted(self._term, self._term)
        self._gone = rank / np.bincount(self._term)[self._term] if efron and rank.any() else None
        """The share of a term's tied events that Efron's method takes out of its risk set."""

    @classmethod
    def fit(cls, step: Ints, event: Mask, covariates: Floats, efron: bool) -> "Hazards | None":
        """The model of covariates with a row each, or None."""
        model = cls(step, event, covariates, efron)
        return None if minimise(model._objective, np.zeros(len(model._x))) is None else model

    @property
    def coefficients(self) -> tuple[Floats, Floats]:
        """Those of the covariates as they were given, and their model-based standard errors."""
        covariance = self._rotation.T @ np.linalg.solve(self._information, self._rotation)
        return self._beta @ self._rotation, np.sqrt(np.diag(covariance))

    @property
    def p(self) -> float:
        """The likelihood-ratio test that no covariate matters."""
        gain = np.log(self._over_sets(np.ones_like(self._relative))).sum() - self._loss
        return float(chdtrc(self._beta.size, 2 * max(gain, 0))) if self._beta.size else 1.0

    @property
    def cumulative(self) -> Floats:
        """Each subject's cumulative hazard over their own time at risk."""
        return self._relative * self._baseline

    def influence_on(self, values: Floats) -> Floats:
        """How each subject moves the sum of `values` × `cumulative`, through the fit. For Breslow's ties."""
        scaled = values * self._relative
        average = self._over_sets(scaled) / self._sums
        pull = np.linalg.solve(self._information, self._x @ (scaled * self._baseline) - self._means @ average)
        of_term, own = average - pull @ self._means, pull @ self._x
        moved = -self._relative * (self._exposure(of_term / self._sums) + own * self._baseline)
        moved[self._rows] += of_term + own[self._rows]
        return moved

    def _by_step(self, terms: Floats) -> Floats:
        return np.bincount(self._term, terms, self._steps).astype(float, copy=False)

    def _over_sets(self, values: Floats) -> Floats:
        """For each term, the sum of the subjects' values over its risk set."""
        total = np.bincount(self._step, values)[::-1].cumsum()[::-1]
        if self._gone is None:
            return total[self._term]
        return total[self._term] - self._gone * self._by_step(values[self._rows])[self._term]

    def _exposure(self, terms: Floats) -> Floats:
        """The transpose of `_over_sets`: for each subject, the sum over the risk sets that hold them."""
        total = self._by_step(terms).cumsum()[self._step]
        if self._gone is not None:
            total[self._rows] -= self._by_step(self._gone * terms)[self._term]
        return total

    def _objective(self, beta: Floats) -> tuple[float, Floats, Floats]:
        """It keeps what it computes, so that the last call leaves the fit."""
        self._beta, score = beta, np.dot(beta, self._x)
        self._relative = np.exp(score)
        self._sums = self._over_sets(self._relative)
        self._baseline = self._exposure(1 / self._sums)
        weighted = self._x * self._relative
        self._means = np.array(list(map(self._over_sets, weighted))).reshape(-1, self._sums.size) / self._sums
        self._information = (weighted * self._baseline) @ self._x.T - self._means @ self._means.T
        self._loss = float(np.log(self._sums).sum() - score[self._rows].sum())
        return self._loss, np.sum(self._x[:, self._rows] - self._means, axis=1), self._information


def cox_slope(incidence: Incidence | NotEstimable, risk: Floats) -> Statistics:
    """The coefficient of the predictions in a Cox model of follow-up to the horizon, with Efron's ties."""
    if isinstance(incidence, NotEstimable):
        return missing(incidence.reason, *estimate_names("cox_slope"))
    model = Hazards.fit(incidence.step, incidence.outcomes.event, cloglog(risk)[None], efron=True)
    if model is None:
        return missing(NO_FIT.reason, *estimate_names("cox_slope"))
    [slope], [se] = model.coefficients
    return normal_estimate("cox_slope", float(slope), float(se))


def _independent(covariates: Floats) -> tuple[Floats, Floats]:
    """A centre, and a map to uncorrelated rows of variance 1. Constant and redundant covariates drop out."""
    centre = covariates.mean(axis=1, keepdims=True)
    x = covariates - centre
    covariance = x @ x.T / x.shape[1]
    scale = np.where(np.ptp(covariates, axis=1) > 0, np.sqrt(np.diag(covariance)), np.inf)
    variances, directions = np.linalg.eigh(covariance / np.outer(scale, scale))
    directions *= np.where(directions[0] < 0, -1, 1)  # rounding errors would otherwise choose their signs
    kept = variances > 1e-11
    return centre, (directions[:, kept] / np.sqrt(variances[kept])).T / scale
