"""Scores at the horizon, weighted for censoring: the Brier score, the IPA, the AUC, and net benefit."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, stdtrit

from pmxreport.stats.incidence import Incidence, Outcomes
from pmxreport.stats.values import (
    Floats,
    NotEstimable,
    Statistics,
    Value,
    Z,
    estimate_names,
    missing,
)

SCORES = tuple(name for score in ("brier", "auc", "ipa") for name in estimate_names(score))
COMPARISONS = tuple(name for kind in ("auc_", "brier_", "") for name in estimate_names(f"{kind}contrast"))


@dataclass(frozen=True)
class Score:
    """An estimate with each subject's influence on it, which allows for the estimated censoring weights."""

    value: float
    influence: Floats

    def __sub__(self, other: "Score") -> "Score":
        return Score(self.value - other.value, self.influence - other.influence)

    def statistics(self, name: str, scale: str = "linear") -> Statistics:
        """With limits that are symmetric on a scale: linear (±1.96 SE, within ±1), logit, or that of log(1 − value)."""
        se = float(np.std(self.influence, ddof=1)) / math.sqrt(n) if (n := self.influence.size) > 1 else 0
        if se < 1e-12:
            return missing("it does not vary between subjects", *estimate_names(name)) | {name: self.value}
        if scale == "linear":
            lower, upper = max(self.value - Z * se, -1), min(self.value + Z * se, 1)
            return dict(zip(estimate_names(name), (self.value, se, lower, upper), strict=True))
        # Satterthwaite's degrees of freedom: with few events, a few subjects make most of the variance.
        squares = self.influence**2
        t = stdtrit(2 * squares.sum() ** 2 / (squares @ squares), 0.975)
        reach = np.array([-t, t]) * se / (1 - self.value)
        limits = 1 - (1 - self.value) * np.exp(-reach)
        if scale == "logit":
            limits = expit(logit(self.value) + reach / self.value)
        return dict(zip(estimate_names(name), (self.value, se, *limits.tolist()), strict=True))


@dataclass(frozen=True)
class Scores:
    """Those of one model in one group. Subjects with a competing event are controls."""

    brier: Score
    auc: Score | NotEstimable
    ipa: Statistics

    @classmethod
    def of(cls, incidence: Incidence, risk: Floats) -> "Scores":
        brier = _brier(incidence, risk)
        if not 0 < incidence.risk < 1:
            reason = f"the observed risk is {incidence.risk:.0f}"
            return cls(brier, NotEstimable(reason), missing(reason, *estimate_names("ipa")))
        null = _brier(incidence, incidence.risk)
        ratio = brier.value / null.value
        ipa = Score(1 - ratio, (ratio * null.influence - brier.influence) / null.value)
        return cls(brier, _auc(incidence, risk), ipa.statistics("ipa", "log"))

    def statistics(self) -> Statistics:
        return self.brier.statistics("brier", "logit") | _reported(self.auc, "auc", "logit") | self.ipa


def _reported(score: Score | NotEstimable, name: str, scale: str = "linear") -> Statistics:
    return (
        score.statistics(name, scale)
        if isinstance(score, Score)
        else missing(score.reason, *estimate_names(name))
    )


def _brier(incidence: Incidence, risk: Floats | float) -> Score:
    losses = incidence.weights * (incidence.outcomes.event - risk) ** 2
    brier = float(losses.mean())
    return Score(brier, losses - brier + incidence.influence_on(losses))


def _auc(incidence: Incidence, risk: Floats) -> Score:
    """A tie in the predictions counts half."""
    event, weights = incidence.outcomes.event, incidence.weights
    rank = np.unique(risk, return_inverse=True)[1]
    cases, controls = np.bincount(rank, weights * event), np.bincount(rank, weights * ~event)
    below = (np.cumsum(controls) - controls / 2) / controls.sum()
    above = 1 - (np.cumsum(cases) - cases / 2) / cases.sum()
    auc = float(cases @ below / cases.sum())
    as_case, as_control = (below - auc) / cases.sum(), (above - auc) / controls.sum()
    parts = incidence.n * weights * np.where(event, as_case[rank], as_control[rank])
    return Score(auc, parts + incidence.influence_on(parts))


def compare(later: Scores | NotEstimable, first: Scores | NotEstimable, shift: Floats) -> Statistics:
    """A later model less the first, on the same subjects. `shift` is the first's predictions less the later one's.

    The observed risk is the same for both, so their differences from it part by the mean of `shift`.
    """
    if not shift.size:
        return missing("no subject has both predictions", *COMPARISONS)
    mean = Score(float(shift.mean()), shift).statistics("contrast")
    if isinstance(first, NotEstimable):
        return missing(first.reason, *COMPARISONS) | mean
    assert isinstance(later, Scores)  # what can be estimated depends on the outcomes alone
    auc = (
        later.auc - first.auc if isinstance(later.auc, Score) and isinstance(first.auc, Score) else first.auc
    )
    return _reported(auc, "auc_contrast") | _reported(later.brier - first.brier, "brier_contrast") | mean


def net_benefit(outcomes: Outcomes, risk: Floats, threshold: float) -> Value:
    """Of treating those whose predicted risk reaches the threshold, from the observed risk among them."""
    if not risk.size:
        return NotEstimable("no subjects")
    if not (positive := np.flatnonzero(risk >= threshold - 1e-12)).size:  # 1 − 0.8 is just under 0.2
        return 0.0
    among = outcomes if positive.size == risk.size else outcomes.take(positive)
    if isinstance(incidence := among.incidence, NotEstimable):
        return NotEstimable("follow-up of those treated ends before the horizon")
    return positive.size / risk.size * (incidence.risk - threshold) / (1 - threshold)
