"""The observed risk by a horizon under censoring, with each subject's influence on it."""

from dataclasses import dataclass

import numpy as np

from pmxreport.stats.values import Floats, Mask


@dataclass(frozen=True)
class Incidence:
    risk: float
    influence: Floats
    """A value for each subject; the variance of `risk` is the sum of their squares over n²."""
    uncensored: float
    """The chance of being still uncensored just before the horizon."""


def kaplan_meier(time: Floats, event: Mask, horizon: float) -> Incidence:
    """One minus the Kaplan-Meier estimate at the horizon. Its variance is Greenwood's.

    At a tied time events come before censorings, and an event at the horizon counts.
    """
    n, event = time.size, event & (time <= horizon)
    times, step = np.unique(np.minimum(time, horizon), return_inverse=True)
    leaving, events = np.bincount(step), np.bincount(step, event)
    at_risk = n - np.cumsum(leaving) + leaving
    survivors = at_risk - events
    survival = float(np.prod(survivors / at_risk))
    share = np.divide(1, survivors, out=np.zeros(times.size), where=survivors > 0)
    influence = n * survival * (event * share[step] - np.cumsum(events * share / at_risk)[step])
    uncensored = np.prod((1 - (leaving - events) * share)[times < horizon])
    return Incidence(1 - survival, influence, float(uncensored))
