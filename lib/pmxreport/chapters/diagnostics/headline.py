"""Which metrics an endpoint shows, and which of them the findings rest on."""

from collections.abc import Sequence

import numpy as np

from pmxreport.glossary import UNBIASED
from pmxreport.stats.values import Floats

SCALE_FREE, IN_THE_UNIT = ("mdpe", "mdape"), ("mean_error", "mae", "rmse")
LEAST_POSITIVE = 0.95


def is_positive(observed: Floats, predictions: Sequence[Floats]) -> bool:
    """Whether so nearly all observations are above 0 that ratios to them describe the endpoint.

    A sample before the first dose, observed and predicted as 0, counts for neither side.
    """
    predicted = np.any([np.nan_to_num(values) != 0 for values in predictions], axis=0)
    telling = observed[np.isfinite(observed) & (predicted | (observed != 0))]
    return bool(telling.size and np.mean(telling > 0) >= LEAST_POSITIVE)


def headline(metrics: Sequence[str]) -> list[str]:
    """The first measure of bias and the first of precision, as far as there are any.

    >>> headline(["rmse", "mape", "mpe"]), headline(["f30"])
    (['mpe', 'rmse'], ['f30'])
    """
    bias, precision = ([name for name in metrics if (name in UNBIASED) == kind] for kind in (True, False))
    return bias[:1] + precision[:1]
