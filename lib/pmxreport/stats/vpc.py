"""The numbers of a visual predictive check. The formulas are in `chapters/predictive_check/methods/vpc.md`."""

from collections.abc import Sequence

import numpy as np

from pmxreport.stats.quantiles import quantiles, simulated_range
from pmxreport.stats.values import Floats, Ints, Mask, NotEstimable, Statistics, missing
from pmxreport.wording import number_text

EMPTY = "no records in the bin"


def equal_count_edges(time: Floats, bins: int) -> Floats:
    """The quantiles of the times at 0, 1/bins, ..., 1. Equal edges merge, so equal times are never split."""
    edges = np.unique(quantiles(time, range(bins + 1), bins))
    return edges if edges.size > 1 else edges.repeat(2)


def default_edges(time: Floats) -> Floats:
    """A bin for each time where there are up to 12; else up to 8 bins of about equal counts, 40 or more."""
    distinct = np.unique(time)
    if distinct.size <= 12:
        return np.concatenate([distinct[:1], (distinct[:-1] + distinct[1:]) / 2, distinct[-1:]])
    return equal_count_edges(time, min(max(time.size // 40, 2), 8))


def bins_of(time: Floats, edges: Floats) -> Ints:
    """Each record's bin from 0, or -1 if it has none. A bin holds its lower edge, and the last holds both.

    >>> bins_of(np.array([0, 1, 2, 3, 4, np.nan]), np.array([1, 2, 3])).tolist()
    [-1, 0, 1, 1, -1, -1]
    """
    inside = (edges[0] <= time) & (time <= edges[-1])
    return np.where(inside, np.searchsorted(edges[1:-1], time, side="right"), -1)


def corrected(values: Floats, predicted: Floats, logarithms: bool) -> Floats:
    """One bin's values, as if each record had the bin's median prediction. Logarithms are shifted."""
    typical = quantiles(predicted, [50])
    return values + (typical - predicted) if logarithms else values * (typical / predicted)


def name_of(percent: float) -> str:
    """A percentile in the names of statistics, such as `p2.5`."""
    return f"p{number_text(percent)}"


def percentiles(observed: Floats, simulated: Floats, percents: Sequence[float]) -> Statistics:
    """A bin's observed percentiles, and the range of the same percentiles taken within each replicate.

    `simulated` has a row for each replicate. A value that is left out is NaN, and one that is only known to
    rank lowest or highest is -inf or inf.
    """
    reason = "no value above the quantification limit" if observed.size else EMPTY
    sides = " or ".join(side for side, rank in (("below", -np.inf), ("above", np.inf)) if rank in observed)
    censored = f"it rests on a record {sides} the quantification limit" if sides else reason
    row: Statistics = {}
    for percent, seen, replicates in zip(
        percents, quantiles(observed, percents), quantiles(simulated, percents).T, strict=True
    ):
        row[f"observed_{name_of(percent)}"] = NotEstimable(censored) if np.isnan(seen) else float(seen)
        row |= simulated_range(f"simulated_{name_of(percent)}", replicates, reason)
    return row


def shares_below(observed: Mask, simulated: Mask | None) -> Statistics:
    """The fraction of a bin's records below the limit, and its range over the replicates, a row for each."""
    names = "simulated_blq", "simulated_blq_lower", "simulated_blq_upper"
    if observed.size == 0:
        return missing(EMPTY, "observed_blq", *names)
    row: Statistics = {"observed_blq": float(observed.mean())}
    if simulated is None:
        return row | missing("the limit was not given as lloq", *names)
    return row | simulated_range(names[0], simulated.mean(axis=1), EMPTY)
