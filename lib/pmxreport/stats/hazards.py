"""Proportional hazards models (Cox, Fine-Gray), and the iteration that all the calibration fits use."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pmxreport.stats.values import Floats, Ints, Mask, NotEstimable

NO_FIT = NotEstimable("the fit did not converge")
Objective = Callable[[Floats], tuple[float, Floats, Floats]]
"""From coefficients to the loss, minus its gradient, and its curvature."""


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


@dataclass(frozen=True)
class RiskSets:
    """Who is at risk at each time.

    Subjects are at risk up to and including their `step`, a place among the ordered times.
    """

    step: Ints
    event: Mask
    efron: bool
    """How tied events are handled: by Efron's method, or else by Breslow's."""
    carried: tuple[Floats, Floats] | None = None
    """Fine-Gray: after their step, subjects stay at risk with the product of a weight each and one a step."""


def fit(sets: RiskSets, covariates: Floats) -> tuple[Floats, Floats] | None:
    """Each subject's relative hazard and the cumulative baseline hazard at each step, or None."""
    model = _PartialLikelihood(sets, _independent(covariates))
    if (beta := minimise(model.objective, np.zeros(model.x.shape[0]))) is None:
        return None
    relative = np.exp(beta @ model.x)
    return relative, np.cumsum(model.by_step(1 / model.sums(relative)))


def _independent(covariates: Floats) -> Floats:
    """Uncorrelated rows of variance 1 with the span of the columns: constant and redundant ones drop out."""
    x = covariates.T[np.ptp(covariates, axis=0) > 0]
    x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
    variances, directions = np.linalg.eigh(x @ x.T / x.shape[1])
    kept = variances > 1e-11
    return (directions[:, kept] / np.sqrt(variances[kept])).T @ x


class _PartialLikelihood:
    """The partial likelihood of a hazards model.

    It has a term for each event. All sums over risk sets are running sums, so nothing is quadratic.
    """

    def __init__(self, sets: RiskSets, x: Floats) -> None:
        self.sets, self.x, self.steps = sets, x, int(sets.step.max()) + 1
        self.term = np.sort(sets.step[sets.event])
        rank = np.arange(self.term.size) - np.searchsorted(self.term, self.term)
        self.gone = sets.efron * rank / np.bincount(self.term)[self.term]
        """The share of a term's tied events that Efron's method takes out of its risk set."""

    def by_step(self, terms: Floats) -> Floats:
        return np.bincount(self.term, terms, self.steps).astype(float)

    def sums(self, values: Floats) -> Floats:
        """For each term, the weighted sum of the subjects' values over its risk set."""
        step = self.sets.step
        total = np.bincount(step, values)[::-1].cumsum()[::-1]
        if self.sets.carried:
            own, shared = self.sets.carried
            total[1:] += shared[1:] * np.bincount(step, own * values).cumsum()[:-1]
        return total[self.term] - self.gone * np.bincount(step, values * self.sets.event)[self.term]

    def exposure(self, terms: Floats) -> Floats:
        """The transpose of `sums`: for each subject, the weighted sum over the risk sets that hold them."""
        step, hazard = self.sets.step, self.by_step(terms)
        total = hazard.cumsum()[step] - self.sets.event * self.by_step(self.gone * terms)[step]
        if self.sets.carried:
            own, shared = self.sets.carried
            total += own * (np.sum(shared * hazard) - np.cumsum(shared * hazard))[step]
        return total

    def objective(self, beta: Floats) -> tuple[float, Floats, Floats]:
        score = beta @ self.x
        relative = np.exp(score)
        sums = self.sums(relative)
        expected = relative * self.exposure(1 / sums)
        means = np.array([self.sums(row * relative) / sums for row in self.x]).reshape(-1, sums.size)
        return (
            float(np.log(sums).sum() - score[self.sets.event].sum()),
            self.x @ (self.sets.event - expected),
            (self.x * expected) @ self.x.T - means @ means.T,
        )
