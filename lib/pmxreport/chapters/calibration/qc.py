"""The chapter's records for the checker's workbook."""

from typing import Any

import numpy as np

from pmxreport.chapters.calibration.follow_up import Period
from pmxreport.chapters.calibration.results import RiskResults
from pmxreport.document.blocks import FollowUps
from pmxreport.results.qc import Evaluated
from pmxreport.stats.values import Mask


def evaluated(results: RiskResults, prediction: str, period: Period) -> Evaluated:
    params, data, chosen = results.params, results.data, results.evaluated(period, prediction)
    rows = np.flatnonzero(data.kept)[chosen]

    def finish(listed: Mask, **shared: Any) -> FollowUps:
        own = chosen[listed]
        return FollowUps(
            **shared,
            prediction=prediction,
            predicted=data.given[prediction][own].tolist(),
            landmark=period.landmark,
            horizon=period.horizon,
            predicts=params.predicts,
            percent=bool(params.percent),
            time_column=params.time,
            event_column=params.event,
            times=data.time[own].tolist(),
            codes=list(map(data.table.column(params.event).text, rows[listed])),
            statuses=np.select(
                [data.event[own], data.competing[own]], ["event", "competing"], "censored"
            ).tolist(),
        )

    groupings = [grouping.take(chosen) for grouping in (data.pooled, *data.groupings)]
    return Evaluated(params, data.table, rows, groupings, params.time, finish)
