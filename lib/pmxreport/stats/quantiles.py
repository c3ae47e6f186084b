"""Quantiles of many samples at once, and the range of a statistic over simulated replicates."""

from collections.abc import Sequence

import numpy as np

from pmxreport.stats.values import Floats, Statistics, missing


def quantiles(values: Floats, parts: Sequence[float], whole: int = 100) -> Floats:
    """Type 7 quantiles at `parts` / `whole` along the last axis, skipping NaN.

    Positions are found in whole numbers, so a quantile that falls on a value is exactly that value.
    An infinite value keeps its rank, and a quantile that puts any weight on one is NaN, as is that of no values.

    >>> quantiles(np.array([4, np.nan, -np.inf, 2]), [49, 50, 75]).tolist()
    [nan, 2.0, 3.0]
    """
    return sorted_quantiles(np.sort(values), np.count_nonzero(~np.isnan(values), axis=-1), parts, whole)


def sorted_quantiles(ordered: Floats, n: Floats | int, parts: Sequence[float], whole: int = 100) -> Floats:
    """The same of the first `n` values of each row, which are in ascending order."""
    if ordered.shape[-1] == 0:
        return np.full((*ordered.shape[:-1], len(parts)), np.nan)
    below, rest = np.divmod(np.maximum(n - 1, 0)[..., None] * np.array(parts), whole)
    low, high = (
        np.take_along_axis(ordered, at.astype(np.intp), axis=-1) for at in (below, below + (rest > 0))
    )
    low[np.isinf(low) | np.isinf(high)] = np.nan
    return low + (high - low) * (rest / whole)


def simulated_range(name: str, replicates: Floats, reason: str) -> Statistics:
    """The median of a statistic over replicates, with its 2.5% and 97.5% points as `_lower` and `_upper`.

    Replicates without a value are skipped. `reason` says why there is none, should all be without.
    """
    names = name, f"{name}_lower", f"{name}_upper"
    if np.isnan(replicates).all():
        return missing(reason, *names)
    return dict(zip(names, quantiles(replicates, [500, 25, 975], 1000).tolist(), strict=True))


def share_outside(replicates: int) -> float:
    """How often one more replicate would fall outside that range: above 5%, unless the replicates are many.

    >>> [round(share_outside(k), 3) for k in (20, 200, 1000)]
    [0.14, 0.059, 0.052]
    """
    return 2 * (1 + 0.025 * (replicates - 1)) / (replicates + 1)
