"""The calibration of one prediction, pooled and in each level."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pmxreport.data.follow_up import FollowUp
from pmxreport.data.groups import Grouping
from pmxreport.stats.calibration import calibration, risk_bins
from pmxreport.stats.self_checks import require
from pmxreport.stats.values import Ints, Statistics, number

FEW = 10


@dataclass(frozen=True)
class Estimates:
    prediction: str
    keys: dict[str, Any]
    """Its columns in `results.csv`."""
    groups: list[tuple[Grouping, list[Statistics]]]
    """The pooled row first, then each subgroup variable with a row for each level."""
    bins: list[Statistics]


def estimates_of(data: FollowUp, prediction: str) -> Estimates:
    subjects, risk = np.flatnonzero(data.evaluated(prediction)), data.risks[prediction]

    def row(members: Ints) -> Statistics:
        rows = subjects[members]
        return calibration(data.time[rows], data.event[rows], risk[rows], data.horizon)

    groups = [(each, [*map(row, each.take(subjects).members())]) for each in [data.pooled, *data.groupings]]
    pooled = groups[0][1][0]
    for grouping, rows in groups:
        for name in ("n", "events", "censored", "at_risk"):
            require(
                sum(number(each, name) for each in rows) == pooled[name],
                f"{grouping.name}: {name} does not add up",
            )
    bins = [row(members) for members in risk_bins(risk[subjects], int(number(pooled, "events")))]
    return Estimates(
        prediction,
        {"prediction": prediction, "landmark": data.landmark, "horizon": data.horizon},
        groups,
        bins,
    )


def sparse(row: Statistics) -> bool:
    return bool(row["n"]) and min(number(row, "events"), number(row, "at_risk")) < FEW
