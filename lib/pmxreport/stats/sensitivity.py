"""How far an observed risk depends on single subjects, and on the outcomes of the censored."""

import numpy as np

from pmxreport.stats.calibration import Difference
from pmxreport.stats.incidence import Incidence, Outcomes
from pmxreport.stats.values import Floats, NotEstimable, Statistics

DOMINANCE = ("top_share", "top_shift")
BOUNDS = ("observed_min", "observed_max", "difference_min", "difference_max")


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
