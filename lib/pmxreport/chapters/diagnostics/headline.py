"""Which metrics an endpoint shows, and which of them the findings rest on."""

from collections.abc import Sequence

import numpy as np

from pmxreport.data.measurements import Endpoint
from pmxreport.glossary import UNBIASED
from pmxreport.params.measured import Scored

SCALE_FREE, IN_THE_UNIT = ("mdpe", "mdape"), ("mean_error", "mae", "rmse")
LEAST_POSITIVE = 0.95


def is_positive(params: Scored, endpoint: Endpoint) -> bool:
    """Whether so nearly all observations are above 0 that ratios to them describe the endpoint.

    A sample before the first dose, observed and predicted as 0, counts for neither side.
    """
    if params.logarithms:
        return True
    observed = endpoint.numbers(params.observation)
    predicted = np.any([np.nan_to_num(endpoint.numbers(name)) != 0 for name in params.predictions], axis=0)
    telling = observed[endpoint.evaluated(params.observation) & (predicted | (observed != 0))]
    return bool(telling.size and np.mean(telling > 0) >= LEAST_POSITIVE)


def headline(metrics: Sequence[str]) -> list[str]:
    """The first measure of bias and the first of precision, as far as there are any.

    >>> headline(["rmse", "mape", "mpe"]), headline(["f30"])
    (['mpe', 'rmse'], ['f30'])
    """
    bias, precision = ([name for name in metrics if (name in UNBIASED) == kind] for kind in (True, False))
    return bias[:1] + precision[:1]
