"""One group of subjects with their predicted risks: all that is reported of it, computed when asked for."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TypeVar

from pmxreport.stats import calibration, censoring, hazards, recalibration, sensitivity
from pmxreport.stats.calibration import DIFFERENCE, OBSERVED, RATIO, Difference, Method
from pmxreport.stats.censoring import WEIGHTED, Weighted
from pmxreport.stats.discrimination import SCORES, Scores
from pmxreport.stats.incidence import Incidence, Outcomes
from pmxreport.stats.recalibration import FEW_EVENTS, Recalibration
from pmxreport.stats.sensitivity import BOUNDS, DOMINANCE
from pmxreport.stats.values import Floats, Ints, Mask, NotEstimable, Statistics, missing, number

T = TypeVar("T")


@dataclass(frozen=True)
class RiskGroup:
    """The predicted risks and the outcomes of one group, from which its statistics are computed."""

    outcomes: Outcomes
    risk: Floats
    method: Method = "mover"
    covariates: Floats | None = None
    """What censoring is modelled on, with a column for each subject. Without them, it is the prediction."""

    @property
    def incidence(self) -> Incidence | NotEstimable:
        return self.outcomes.incidence

    def take(self, rows: Ints | Mask) -> "RiskGroup":
        covariates = None if self.covariates is None else self.covariates[:, rows]
        return RiskGroup(self.outcomes.take(rows), self.risk[rows], self.method, covariates)

    def _found(self, estimate: Callable[[Incidence, Floats], T]) -> T | NotEstimable:
        incidence = self.incidence
        return incidence if isinstance(incidence, NotEstimable) else estimate(incidence, self.risk)

    @cached_property
    def difference(self) -> Difference | NotEstimable:
        return self._found(lambda incidence, risk: calibration.difference(incidence, risk, self.method))

    @cached_property
    def row(self) -> Statistics:
        """The counts, the mean predicted and the observed risk, their difference and their ratio."""
        row = self.outcomes.counts()
        row["predicted"] = float(self.risk.mean()) if self.risk.size else NotEstimable("no subjects")
        if isinstance(self.incidence, NotEstimable):
            return row | missing(self.incidence.reason, *OBSERVED, *DIFFERENCE, *RATIO)
        assert isinstance(self.difference, Difference)
        row |= calibration.observed(self.incidence) | self.difference.statistics()
        return row | calibration.ratio(row)

    @property
    def sparse(self) -> bool:
        return (
            self.risk.size > 0 and min(number(self.row, "events"), number(self.row, "at_risk")) < FEW_EVENTS
        )

    @cached_property
    def weighted(self) -> Weighted | NotEstimable:
        covariates = censoring.covariates_of(self.risk) if self.covariates is None else self.covariates
        return self._found(partial(censoring.weighted, covariates=covariates, method=self.method))

    @property
    def weighted_row(self) -> Statistics:
        found = self.weighted
        return missing(found.reason, *WEIGHTED) if isinstance(found, NotEstimable) else found.statistics()

    @property
    def guarded(self) -> Difference | NotEstimable:
        """The weighted difference; or else the plain one, with its interval widened to any outcome of the censored."""
        if isinstance(self.weighted, Weighted):
            return self.weighted.difference
        if isinstance(plain := self.difference, NotEstimable) or isinstance(plain.reach, NotEstimable):
            return plain
        bounds = sensitivity.bounds(self.outcomes, self.risk)
        least, most = (number(bounds, f"difference_{end}") - plain.estimate for end in ("min", "max"))
        return replace(plain, reach=(plain.reach[0] - least, plain.reach[1] + most))

    @property
    def certain(self) -> Mask:
        """Predictions of exactly 0 or 1 have no log odds, and are left out of the fits."""
        return (self.risk == 0) | (self.risk == 1)

    def _to_fit(self) -> tuple[Incidence | NotEstimable, Floats]:
        group = self.take(~self.certain) if self.certain.any() else self
        return recalibration.withheld(group.outcomes, group.risk) or group.incidence, group.risk

    @cached_property
    def recalibration(self) -> Recalibration:
        incidence, risk = self._to_fit()
        return recalibration.recalibrate(recalibration.pseudo_values(incidence), risk)

    def slope_is_biased(self, groups: int) -> bool:
        """Whether censoring clearly depends on the covariates, and weights move the slope by half a standard error."""
        if not isinstance(self.weighted, Weighted) or self.weighted.p >= censoring.LEVEL / groups:
            return False
        plain, found, fitted = self.recalibration.statistics, self.weighted.observed, ~self.certain
        if isinstance(plain["recal_slope"], NotEstimable):
            return False
        moved = recalibration.recalibrate(found.risk + found.influence[fitted], self.risk[fitted]).statistics
        return abs(number(moved, "recal_slope") - plain["recal_slope"]) > number(plain, "recal_slope_se") / 2

    @cached_property
    def cox_slope(self) -> Statistics:
        return hazards.cox_slope(*self._to_fit())

    @cached_property
    def bins(self) -> list[Statistics]:
        return [self.take(rows).row for rows in recalibration.risk_bins(self.outcomes, self.risk)]

    @cached_property
    def scored(self) -> Scores | NotEstimable:
        return self._found(Scores.of)

    def scores(self) -> Statistics:
        found = self.scored
        return missing(found.reason, *SCORES) if isinstance(found, NotEstimable) else found.statistics()

    def sensitivity(self) -> Statistics:
        bounds = (
            sensitivity.bounds(self.outcomes, self.risk)
            if self.risk.size
            else missing("no subjects", *BOUNDS)
        )
        return bounds | self.weighted_row | self.dominance()

    def dominance(self) -> Statistics:
        if isinstance(difference := self.difference, NotEstimable):
            return missing(difference.reason, *DOMINANCE)
        assert isinstance(self.incidence, Incidence)
        return sensitivity.dominance(self.incidence, self.risk, difference)
