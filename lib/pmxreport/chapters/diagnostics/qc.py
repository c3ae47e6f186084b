"""The chapter's records for the checker's workbook."""

from typing import Any

import numpy as np

from pmxreport.data.subjects import subject_names
from pmxreport.document.blocks import Observations
from pmxreport.results.errors import Errors
from pmxreport.results.qc import Evaluated
from pmxreport.stats.values import Mask


def evaluated(errors: Errors, metrics: tuple[str, ...]) -> Evaluated:
    params, endpoint, chosen = errors.params, errors.endpoint, np.flatnonzero(errors.evaluated)
    if endpoint.subjects is not None:
        chosen = chosen[np.argsort(endpoint.subjects[chosen], kind="stable")]
    observed, predicted = (
        endpoint.numbers(column)[chosen] for column in (params.observation, errors.prediction)
    )
    subjects = None if endpoint.subjects is None else endpoint.subjects[chosen]

    def finish(listed: Mask, **shared: Any) -> Observations:
        return Observations(
            **shared,
            prediction=errors.prediction,
            predicted=predicted[listed].tolist(),
            endpoint=endpoint.value,
            observation=params.observation,
            sign=params.sign,
            scale=params.stated_scale,
            metrics=metrics,
            observed=observed[listed].tolist(),
            individuals=[] if subjects is None else subjects[listed].tolist(),
        )

    groupings = [grouping.take(chosen) for grouping in endpoint.all_groupings]
    found = Evaluated(params, endpoint.table, endpoint.rows[chosen], groupings, params.observation, finish)
    squares = (predicted - observed) ** 2
    for variable, grouping in zip(found.variables, groupings, strict=True):
        for level, members in zip(variable.levels, grouping.members(), strict=True):
            if subjects is not None and squares[members].any():
                own = members[subjects[members] == np.bincount(subjects[members], squares[members]).argmax()]
                [level.largest_subject] = subject_names(endpoint.table, params, found.rows[own[:1]])
    return found
