"""The Brier score and the area under the ROC curve at the horizon, weighted for censoring."""

import numpy as np

from pmxreport.stats.incidence import Incidence
from pmxreport.stats.values import Floats, NotEstimable, Statistics

SCORES = ("brier", "auc")


def scores(incidence: Incidence, risk: Floats) -> Statistics:
    """Subjects with a competing event are controls, and a tie in the predictions counts half."""
    event, weights = incidence.outcomes.event, incidence.weights
    brier = float(np.mean(weights * (event - risk) ** 2))
    if not 0 < incidence.risk < 1:
        return {"brier": brier, "auc": NotEstimable(f"the observed risk is {incidence.risk:.0f}")}
    rank = np.unique(risk, return_inverse=True)[1]
    cases, controls = np.bincount(rank, weights * event), np.bincount(rank, weights * ~event)
    ordered = np.sum(cases * (np.cumsum(controls) - controls / 2))
    return {"brier": brier, "auc": float(ordered / (cases.sum() * controls.sum()))}
