"""One group of subjects with their predicted risks: all that is reported of it, computed when asked for."""

from dataclasses import dataclass
from functools import cached_property

from pmxreport.stats import calibration, discrimination, recalibration, sensitivity
from pmxreport.stats.calibration import DIFFERENCE, OBSERVED, RATIO, Difference, Method
from pmxreport.stats.incidence import Incidence, Outcomes
from pmxreport.stats.recalibration import CURVE_ERRORS, FEW_EVENTS, INTERCEPT, SLOPE, Curve
from pmxreport.stats.sensitivity import BOUNDS, DOMINANCE, WEIGHTED
from pmxreport.stats.values import Floats, NotEstimable, Statistics, missing, number


@dataclass(frozen=True)
class RiskGroup:
    """The predicted risks and the outcomes of one group, from which its statistics are computed."""

    outcomes: Outcomes
    risk: Floats
    method: Method = "mover"
    covariates: Floats | None = None
    """What censoring is modelled on, with a row for each subject. Without them, it is the prediction."""

    @cached_property
    def incidence(self) -> Incidence | NotEstimable:
        return self._estimated()

    def _estimated(self) -> Incidence | NotEstimable:
        return self.outcomes.why_not_estimable() or Incidence(self.outcomes)

    @property
    def difference(self) -> Difference | NotEstimable:
        return self._summary[0]

    @property
    def row(self) -> Statistics:
        """The counts, the mean predicted and the observed risk, their difference and their ratio."""
        return self._summary[1]

    @cached_property
    def _summary(self) -> tuple[Difference | NotEstimable, Statistics]:
        """It does not keep the curves, which are large, and which most reports need for few of their groups."""
        row, incidence = self.outcomes.counts(), self._estimated()
        row["predicted"] = float(self.risk.mean()) if self.risk.size else NotEstimable("no subjects")
        if isinstance(incidence, NotEstimable):
            return incidence, row | missing(incidence.reason, *OBSERVED, *DIFFERENCE, *RATIO)
        difference = calibration.difference(incidence, self.risk, self.method)
        row |= calibration.observed(incidence) | difference.statistics()
        return difference, row | calibration.ratio(row)

    @property
    def sparse(self) -> bool:
        return (
            self.risk.size > 0 and min(number(self.row, "events"), number(self.row, "at_risk")) < FEW_EVENTS
        )

    @cached_property
    def curve(self) -> Curve | NotEstimable:
        if isinstance(self.incidence, NotEstimable):
            return self.incidence
        return recalibration.smooth_curve(self.incidence, self.risk)

    def curve_errors(self) -> Statistics:
        if isinstance(self.curve, NotEstimable):
            return missing(self.curve.reason, *CURVE_ERRORS)
        return self.curve.errors()

    def bins(self) -> "list[RiskGroup]":
        if isinstance(self.incidence, NotEstimable):
            return []
        members = recalibration.risk_bins(self.incidence, self.risk)
        return [RiskGroup(self.outcomes.take(rows), self.risk[rows]) for rows in members]

    @cached_property
    def coefficients(self) -> Statistics:
        if isinstance(self.incidence, NotEstimable):
            return missing(self.incidence.reason, *INTERCEPT, *SLOPE)
        return recalibration.intercept_and_slope(self.incidence, self.risk)

    def scores(self) -> Statistics:
        if isinstance(self.incidence, NotEstimable):
            return missing(self.incidence.reason, *discrimination.SCORES)
        return discrimination.scores(self.incidence, self.risk)

    def sensitivity(self) -> Statistics:
        row = (
            sensitivity.bounds(self.outcomes, self.risk)
            if self.risk.size
            else missing("no subjects", *BOUNDS)
        )
        if isinstance(self.incidence, NotEstimable):
            return row | missing(self.incidence.reason, *WEIGHTED, *DOMINANCE)
        assert isinstance(self.difference, Difference)
        covariates = recalibration.cloglog(self.risk)[:, None] if self.covariates is None else self.covariates
        row |= sensitivity.weighted(self.incidence, self.risk, covariates)
        return row | sensitivity.dominance(self.incidence, self.risk, self.difference)
