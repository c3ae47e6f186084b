"""The observed risk by a horizon under censoring, with each subject's influence on it.

It is the Aalen-Johansen estimate, which is 1 − Kaplan-Meier when no event competes. At a tied time events
come before censorings; an event at the horizon counts, and a subject censored at it is event-free.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pmxreport.stats.values import Floats, Ints, Mask, NotEstimable, Statistics

COUNTS = ("events", "competing_events", "censored", "at_risk")


@dataclass(frozen=True)
class Outcomes:
    """What is known of each subject at the horizon. `at` makes them from follow-up."""

    time: Floats
    event: Mask
    competing: Mask
    censored: Mask

    @classmethod
    def at(cls, horizon: float, time: Floats, event: Mask, competing: Mask) -> "Outcomes":
        seen = time <= horizon
        censored = (time < horizon) & ~event & ~competing
        return cls(np.minimum(time, horizon), event & seen, competing & seen, censored)

    @property
    def at_risk(self) -> Mask:
        return ~(self.event | self.competing | self.censored)

    def take(self, rows: Ints | Mask) -> "Outcomes":
        return Outcomes(self.time[rows], self.event[rows], self.competing[rows], self.censored[rows])

    def counts(self) -> Statistics:
        kinds = (self.event, self.competing, self.censored, self.at_risk)
        return {"n": self.time.size} | dict(zip(COUNTS, map(int, map(np.count_nonzero, kinds)), strict=True))

    def why_not_estimable(self) -> NotEstimable | None:
        """Why the risk at the horizon is unknown, if it is. A curve is never carried forward."""
        if self.time.size == 0:
            return NotEstimable("no subjects")
        if self.censored[self.time == self.time.max()].any():
            return NotEstimable("follow-up ends before the horizon")
        return None

    @cached_property
    def incidence(self) -> "Incidence | NotEstimable":
        """The curves of these subjects, or the reason why they have none."""
        return self.why_not_estimable() or Incidence(replace(self))  # a copy, as a cycle would delay freeing


class Incidence:
    """The curves of at least one subject. `step` is each subject's place in the arrays, which are by time."""

    def __init__(self, outcomes: Outcomes) -> None:
        self.outcomes, self.n = outcomes, outcomes.time.size
        self.times, self.step = _distinct(outcomes.time)
        self.failed = outcomes.event | outcomes.competing
        self.events, self.failures, self.censored = (
            np.bincount(self.step[kind], minlength=self.times.size)
            for kind in (outcomes.event, self.failed, outcomes.censored)
        )
        self.followed = np.bincount(self.step)[::-1].cumsum()[::-1]
        self.survival, self.curve = self._curves(self.followed)
        self.uncensored = _product(1 - _ratio(self.censored, self.followed - self.failures))
        """Like `survival` and `curve`, it starts before the first time: entry j is just before time j."""
        # If every known outcome is the event, the risk is 1, which the curve's sum can miss by a rounding error.
        only_events = np.all(outcomes.event | outcomes.censored) and not self.censored[-1]
        self.risk = 1.0 if only_events else float(self.curve[-1])

    def _curves(self, followed: Ints) -> tuple[Floats, Floats]:
        survival = _product(1 - _ratio(self.failures, followed))
        return survival, np.append(0.0, np.cumsum(survival[:-1] * _ratio(self.events, followed)))

    @cached_property
    def influence(self) -> Floats:
        """The variance of `risk` is the sum of their squares over n²: Greenwood's, if nothing competes."""
        if not 0 < self.risk < 1:
            return np.zeros(self.n)
        gain = self.survival[:-1] / self.followed
        loss = _ratio(self.risk - self.curve[1:], self.followed - self.failures)
        expected = np.cumsum((gain * self.events - loss * self.failures) / self.followed)
        k = self.step
        return self.n * (self.outcomes.event * gain[k] - self.failed * loss[k] - expected[k])

    @cached_property
    def weights(self) -> Floats:
        """One over the chance of staying uncensored until the outcome was known; 0 for the censored."""
        return ~self.outcomes.censored / self.uncensored[self.step]

    @property
    def known(self) -> float:
        """The size of the uncensored sample that the last of the follow-up amounts to."""
        return float(self.n * self.uncensored[-1])

    def influence_on(self, values: Floats) -> Floats:
        """How each subject moves the sum of some values that are proportional to `weights`, through those."""
        later = (values.sum() - np.bincount(self.step, values).cumsum()) / self.followed
        expected = np.cumsum(later * self.censored / self.followed)
        return self.outcomes.censored * later[self.step] - expected[self.step]

    @cached_property
    def without_each(self) -> Floats | NotEstimable:
        """The risk with each subject left out in turn, exactly and with no refit.

        Before the subject's time every risk set is one smaller, and after it the hazards are unchanged.
        """
        if self.n == 1:
            return NotEstimable("one subject")
        last = np.argmax(self.step + self.outcomes.at_risk)
        if self.outcomes.take(np.arange(self.n) != last).why_not_estimable():
            return NotEstimable("the observed risk rests on one subject, who was followed longest")
        k, others = self.step, self.followed - 1
        survival, curve = self._curves(others)
        later = _ratio(self.risk - self.curve[1:], self.survival[1:])
        hazard = _ratio(self.events[k] - self.outcomes.event, others[k])
        staying = 1 - _ratio(self.failures[k] - self.failed, others[k])
        return curve[k] + survival[k] * (hazard + staying * later[k])


def _distinct(time: Floats) -> tuple[Floats, Ints]:
    """The times in order, and each subject's place among them. Those that come sorted need no sort."""
    if (gaps := np.diff(time)).min(initial=0) < 0:
        return np.unique(time, return_inverse=True)
    starts = np.append(True, gaps > 0)
    return time[starts], np.cumsum(starts) - 1


def _ratio(above: Floats | Ints, below: Floats | Ints) -> Floats:
    return np.divide(above, below, out=np.zeros(above.size), where=below > 0)


def _product(factors: Floats) -> Floats:
    return np.append(1, np.cumprod(factors))
