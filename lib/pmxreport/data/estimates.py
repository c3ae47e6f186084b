"""Which columns were computed from the observations. Groups and filters on those bias even a true model's errors."""

import numpy as np

from pmxreport import vocabulary
from pmxreport.data.table import Table
from pmxreport.params.measured import Measured


def is_estimate(table: Table, name: str) -> bool:
    """Whether a column is a residual, a random effect, or an individual prediction or parameter.

    Whole numbers under such a name, as in RES for a resistant strain or V1 for a visit, are a covariate.
    """
    if not vocabulary.is_estimate(name, table.header):
        return False
    values = table.column(name).parsed[0]
    return bool((np.isfinite(values) & (values != np.round(values))).any())


def depends_on_observation(table: Table, params: Measured, name: str) -> bool:
    """Whether a column is the observation, a flag of its limits, or an estimate."""
    return (
        table.find(name) in {table.find(column) for column in params.outcome_columns}
        or any(role.matches(name) for role in (vocabulary.LIMIT_FLAG, vocabulary.UPPER_LIMIT_FLAG))
        or is_estimate(table, name)
    )
