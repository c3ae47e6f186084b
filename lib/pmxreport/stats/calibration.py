"""Observed against predicted risk in one group. The formulas are in the chapter's `methods/`."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from scipy.special import betaincinv

from pmxreport.stats.incidence import Incidence, Outcomes
from pmxreport.stats.values import Floats, NotEstimable, Statistics, Value, Z, estimate_names, missing, number

Method = Literal["mover", "wald"]
TAIL = 0.025
OBSERVED, DIFFERENCE = estimate_names("observed"), estimate_names("difference")
RATIO = ("oe", "oe_lower", "oe_upper")
DOMINANCE = ("top_share", "top_shift")
BOUNDS = ("observed_min", "observed_max", "difference_min", "difference_max")


@dataclass(frozen=True)
class Estimate:
    """An observed risk by the horizon that is not read from one curve."""

    risk: float
    influence: Floats
    """Each subject's. The variance is the sum of their squares over n²."""
    known: float
    """The size of the sample for limits at a risk of 0 or 1, where there is no variance."""
    margins: tuple[float, float] = (0, 0)
    """What is added below and above the interval of its difference, for outcomes that were not seen."""

    @classmethod
    def of(cls, incidence: Incidence) -> "Estimate":
        return cls(incidence.risk, incidence.influence, incidence.known)

    def difference(self, risk: Floats, method: Method, most: float = math.inf) -> "Difference":
        found = difference(self, risk, method, most)
        if isinstance(found.reach, NotEstimable):
            return found
        return replace(found, reach=(found.reach[0] + self.margins[0], found.reach[1] + self.margins[1]))


ObservedRisk = Incidence | Estimate


@dataclass(frozen=True)
class Difference:
    """Observed minus predicted risk, as a fraction: a positive one is under-prediction."""

    estimate: float
    se: Value
    reach: tuple[float, float] | NotEstimable
    """How far the 95% interval goes below and above the estimate."""
    influence: Floats | None = field(default=None, compare=False)
    """By the number of each subject, where groups can share subjects."""

    def statistics(self) -> Statistics:
        limits: tuple[Value, Value]
        if isinstance(self.reach, NotEstimable):
            limits = self.reach, self.reach
        else:
            limits = max(self.estimate - self.reach[0], -1), min(self.estimate + self.reach[1], 1)
        return dict(zip(DIFFERENCE, (self.estimate, self.se, *limits), strict=True))


def observed(incidence: Incidence) -> Statistics:
    """Complementary log-log limits, which stay within 0 and 1; exact ones at a risk of 0 or 1."""
    risk, se = incidence.risk, _standard_error(incidence)
    if not 0 < risk < 1:
        no_se = NotEstimable(f"the observed risk is {risk:.0f}")
        return dict(zip(OBSERVED, (risk, no_se, *_exact_limits(incidence)), strict=True))
    hazard = -math.log1p(-risk)
    factor = math.exp(Z * se / ((1 - risk) * hazard))
    limits = -math.expm1(-hazard / factor), -math.expm1(-hazard * factor)
    return dict(zip(OBSERVED, (risk, se, *limits), strict=True))


def ratio(row: Statistics) -> Statistics:
    """Observed over mean predicted risk, which is taken as fixed."""
    if row["predicted"] == 0:
        return missing("the predicted risk is 0", *RATIO)
    return {name: number(row, name.replace("oe", "observed")) / number(row, "predicted") for name in RATIO}


def difference(incidence: ObservedRisk, risk: Floats, method: Method, most: float = math.inf) -> Difference:
    """With few events ±1.96 SE (`wald`) is far too narrow, so `mover` combines the limits of the two risks.

    The observed risk counts as no more precise than that of `most` subjects.
    """
    n, influence, predicted = risk.size, incidence.influence, float(risk.mean())
    estimate, centred = incidence.risk - predicted, risk - predicted
    if n == 1:
        return Difference(estimate, NotEstimable("one subject"), NotEstimable("one subject"))
    spread = math.sqrt(np.sum((influence - centred) ** 2) / (n * (n - 1)))
    se = spread if spread >= 1e-12 else NotEstimable("outcome less prediction is the same for all subjects")
    if method == "wald":
        return Difference(estimate, se, se if isinstance(se, NotEstimable) else (Z * se, Z * se))
    squares = np.sum(centred**2)
    half, norms = Z * math.sqrt(squares / (n * (n - 1))), math.sqrt(np.sum(influence**2) * squares)
    # Shrunk, so that a chance correlation near 1 cannot collapse a small group's interval.
    correlation = n / (n + 5) * float(np.sum(influence * centred)) / norms if norms else 0.0
    lower, upper = _exact_limits(incidence, most)

    def reach(gap: float, unseen: float) -> float:
        """`unseen` is what one more subject could add to the mean prediction, or take from it."""
        return max(math.sqrt(gap**2 + h**2 - 2 * correlation * gap * h) for h in (half, half + unseen))

    # A small group can miss the few extreme predictions that make most of their mean.
    below = reach(abs(incidence.risk - lower), (1 - predicted) / (n + 1))
    above = reach(abs(upper - incidence.risk), predicted / (n + 1))
    return Difference(estimate, se, (below, above))


def _standard_error(incidence: ObservedRisk) -> float:
    return math.sqrt(np.sum(incidence.influence**2)) / incidence.influence.size


def _exact_limits(incidence: ObservedRisk, most: float = math.inf) -> tuple[float, float]:
    """Clopper-Pearson limits, for the uncensored sample that would have the same variance."""
    risk, size = incidence.risk, incidence.known
    if 0 < risk < 1:
        size = risk * (1 - risk) / max(_standard_error(incidence) ** 2, risk * (1 - risk) / most)
    events = size * risk
    lower = betaincinv(events, size - events + 1, TAIL) if risk > 0 else 0
    upper = betaincinv(events + 1, size - events, 1 - TAIL) if risk < 1 else 1
    return float(lower), float(upper)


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
