"""A group with its predicted risks, at one landmark or at several: all that is reported of it, computed when asked for."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TypeVar

import numpy as np

from pmxreport.stats import calibration, censoring, hazards, recalibration
from pmxreport.stats.calibration import (
    BOUNDS,
    DIFFERENCE,
    DOMINANCE,
    OBSERVED,
    RATIO,
    Difference,
    Estimate,
    Method,
)
from pmxreport.stats.censoring import WEIGHTED, Weighted
from pmxreport.stats.discrimination import SCORES, Scores
from pmxreport.stats.incidence import Incidence, Outcomes
from pmxreport.stats.recalibration import FEW_EVENTS, Recalibration
from pmxreport.stats.values import Floats, Ints, Mask, NotEstimable, Statistics, missing, number

T = TypeVar("T")
_NO_LANDMARK = NotEstimable("no landmark has an observed risk")


@dataclass(frozen=True)
class RiskGroup:
    """The predicted risks and the outcomes of one group, from which its statistics are computed."""

    outcomes: Outcomes
    predicted: Floats
    method: Method = "mover"
    covariates: Floats | None = None
    """What censoring is modelled on, with a column for each subject. Without them, it is the prediction."""
    subjects: Ints | None = None
    """Their numbers, where they may recur at other landmarks."""
    rows: Ints | None = None
    """Their places in the chapter's data."""

    @property
    def incidence(self) -> Incidence | NotEstimable:
        return self.outcomes.incidence

    def take(self, rows: Ints | Mask) -> "RiskGroup":
        covariates = None if self.covariates is None else self.covariates[:, rows]
        subjects, places = (None if each is None else each[rows] for each in (self.subjects, self.rows))
        return RiskGroup(
            self.outcomes.take(rows), self.predicted[rows], self.method, covariates, subjects, places
        )

    def among(self, chosen: Mask) -> "RiskGroup":
        """The group of those of its rows that are chosen among all the chapter's."""
        return self.take(chosen[self.rows])

    def _found(self, estimate: Callable[[Incidence, Floats], T]) -> T | NotEstimable:
        incidence = self.incidence
        return incidence if isinstance(incidence, NotEstimable) else estimate(incidence, self.predicted)

    @cached_property
    def difference(self) -> Difference | NotEstimable:
        return self._found(partial(calibration.difference, method=self.method))

    @property
    def risks(self) -> Statistics:
        """The counts, and the mean predicted and the observed risk."""
        predicted = float(self.predicted.mean()) if self.predicted.size else NotEstimable("no subjects")
        row = self.outcomes.counts() | {"predicted": predicted}
        if isinstance(self.incidence, NotEstimable):
            return row | missing(self.incidence.reason, *OBSERVED)
        return row | calibration.observed(self.incidence)

    @cached_property
    def row(self) -> Statistics:
        """The `risks`, with their difference and their ratio."""
        risks = self.risks
        if isinstance(self.difference, NotEstimable):
            return risks | missing(self.difference.reason, *DIFFERENCE, *RATIO)
        return risks | self.difference.statistics() | calibration.ratio(risks)

    @property
    def sizes(self) -> Statistics:
        n = self.predicted.size
        return {"n": n, "subjects": n, "events": int(self.outcomes.event.sum())}

    @property
    def sparse(self) -> bool:
        return self.predicted.size > 0 and bool(
            min(self.outcomes.event.sum(), self.outcomes.at_risk.sum()) < FEW_EVENTS
        )

    @cached_property
    def weighted(self) -> Weighted | NotEstimable:
        covariates = censoring.covariates_of(self.predicted) if self.covariates is None else self.covariates
        return self._found(partial(censoring.weighted, covariates=covariates, method=self.method))

    @property
    def weighted_row(self) -> Statistics:
        found = self.weighted
        return missing(found.reason, *WEIGHTED) if isinstance(found, NotEstimable) else found.statistics()

    def estimate(self, weighted: bool) -> Estimate:
        """An observed risk that is estimable. One that cannot be `weighted` allows for any outcome of the censored."""
        assert isinstance(self.incidence, Incidence)
        if weighted and isinstance(self.weighted, Weighted):
            return self.weighted.observed
        plain = Estimate.of(self.incidence)
        if not weighted:
            return plain
        bounds = calibration.bounds(self.outcomes, self.predicted)
        least, most = number(bounds, "observed_min"), number(bounds, "observed_max")
        return replace(plain, margins=(plain.risk - least, most - plain.risk))

    @cached_property
    def guarded(self) -> Difference | NotEstimable:
        """The difference that allows for censoring that depends on the covariates."""
        return self._found(
            lambda _, predicted: self.estimate(weighted=True).difference(predicted, self.method)
        )

    @property
    def certain(self) -> Mask:
        """Predictions of exactly 0 or 1 have no log odds, and are left out of the fits."""
        return (self.predicted == 0) | (self.predicted == 1)

    def _to_fit(self) -> tuple[Incidence | NotEstimable, Floats]:
        group = self.take(~self.certain) if self.certain.any() else self
        return recalibration.withheld(group.outcomes, group.predicted) or group.incidence, group.predicted

    @cached_property
    def recalibration(self) -> Recalibration:
        incidence, predicted = self._to_fit()
        return recalibration.recalibrate(recalibration.pseudo_values(incidence), predicted)

    def slope_is_biased(self, groups: int) -> bool:
        """Whether censoring clearly depends on the covariates, and weights move the slope by half a standard error."""
        if not isinstance(self.weighted, Weighted) or self.weighted.p >= censoring.LEVEL / groups:
            return False
        plain, found, fitted = self.recalibration.statistics, self.weighted.observed, ~self.certain
        if isinstance(plain["recal_slope"], NotEstimable):
            return False
        moved = recalibration.recalibrate(
            found.risk + found.influence[fitted], self.predicted[fitted]
        ).statistics
        return abs(number(moved, "recal_slope") - plain["recal_slope"]) > number(plain, "recal_slope_se") / 2

    @cached_property
    def cox_slope(self) -> Statistics:
        return hazards.cox_slope(*self._to_fit())

    @cached_property
    def bins(self) -> list[Statistics]:
        return [self.take(rows).risks for rows in recalibration.risk_bins(self.outcomes, self.predicted)]

    @cached_property
    def scored(self) -> Scores | NotEstimable:
        return self._found(Scores.of)

    def scores(self) -> Statistics:
        found = self.scored
        return missing(found.reason, *SCORES) if isinstance(found, NotEstimable) else found.statistics()

    def sensitivity(self) -> Statistics:
        bounds = missing("no subjects", *BOUNDS)
        if self.predicted.size:
            bounds = calibration.bounds(self.outcomes, self.predicted)
        return bounds | self.weighted_row | self.dominance()

    def dominance(self) -> Statistics:
        if isinstance(difference := self.difference, NotEstimable):
            return missing(difference.reason, *DOMINANCE)
        assert isinstance(self.incidence, Incidence)
        return calibration.dominance(self.incidence, self.predicted, difference)


@dataclass(frozen=True)
class Together:
    """One level at several landmarks. Those where its risk is estimable are averaged, each weighted by its subjects."""

    groups: list[RiskGroup]

    def among(self, chosen: Mask) -> "Together":
        return Together([group.among(chosen) for group in self.groups])

    @cached_property
    def used(self) -> list[RiskGroup]:
        return [group for group in self.groups if isinstance(group.incidence, Incidence)]

    @cached_property
    def _counts(self) -> dict[str, int]:
        """Those of the landmarks that are used, or else of all. Only `n` counts a subject more than once."""
        groups = self.used or self.groups
        subjects = np.concatenate([np.asarray(group.subjects) for group in groups])
        events = np.concatenate([group.outcomes.event for group in groups])
        at_risk = np.concatenate([group.outcomes.at_risk for group in groups])
        kinds = {"subjects": subjects, "events": subjects[events], "at_risk": subjects[at_risk]}
        return {"n": subjects.size} | {
            name: int(np.count_nonzero(np.bincount(some))) for name, some in kinds.items()
        }

    @property
    def sizes(self) -> Statistics:
        return {name: self._counts[name] for name in ("n", "subjects", "events")}

    @property
    def sparse(self) -> bool:
        return bool(self.used) and min(self._counts["events"], self._counts["at_risk"]) < FEW_EVENTS

    def _averaged(self, weighted: bool) -> tuple[float, float, Difference]:
        """The predicted risk, the observed one and their difference. A subject's influences are summed."""
        estimates = [group.estimate(weighted) for group in self.used]
        sizes = [group.predicted.size for group in self.used]
        subjects = np.concatenate([np.asarray(group.subjects) for group in self.used])
        predictions = np.concatenate([group.predicted for group in self.used])
        predicted = float(predictions.mean())
        observed = float(np.average([each.risk for each in estimates], weights=sizes))
        present = np.flatnonzero(np.bincount(subjects))
        on_observed, on_predicted = (
            np.bincount(subjects, values) * present.size / predictions.size
            for values in (
                np.concatenate([each.influence + (each.risk - observed) for each in estimates]),
                predictions - predicted,
            )
        )
        below, above = np.average([each.margins for each in estimates], axis=0, weights=sizes)
        whole = Estimate(
            observed, on_observed[present], max(each.known for each in estimates), (below, above)
        )
        found = whole.difference(
            predicted + on_predicted[present], self.used[0].method, most=predictions.size
        )
        return predicted, observed, replace(found, influence=on_observed - on_predicted)

    @cached_property
    def difference(self) -> Difference | NotEstimable:
        return self._averaged(weighted=False)[2] if self.used else _NO_LANDMARK

    @cached_property
    def guarded(self) -> Difference | NotEstimable:
        return self._averaged(weighted=True)[2] if self.used else _NO_LANDMARK

    @property
    def row(self) -> Statistics:
        if not self.used:
            counts: Statistics = dict.fromkeys(("landmarks", *self.sizes), 0)
            return counts | missing(_NO_LANDMARK.reason, "predicted", "observed", *DIFFERENCE)
        predicted, observed, found = self._averaged(weighted=False)
        risks: Statistics = {"predicted": predicted, "observed": observed}
        return {"landmarks": len(self.used), **self.sizes, **risks, **found.statistics()}
