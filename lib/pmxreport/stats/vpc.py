"""The numbers of visual predictive checks, and the NPDE. The formulas are in `chapters/predictive_check/methods/`."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from pmxreport.stats.incidence import Incidence, Outcomes
from pmxreport.stats.jackknife import FEWEST, Jackknife
from pmxreport.stats.quantiles import quantiles, simulated_range
from pmxreport.stats.shrinkage import moments
from pmxreport.stats.values import Floats, Ints, Mask, NotEstimable, Statistics, missing
from pmxreport.wording import number_text

EMPTY = "no records in the bin"
SINGULAR = 1e-12
"""The share of a record's variance that its subject's earlier records must leave. Less is rounding noise."""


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


def shares(name: str, observed: Mask, simulated: Mask | None) -> Statistics:
    """The fraction of a bin's records that are marked, and its range over the replicates, a row for each."""
    names = f"simulated_{name}", f"simulated_{name}_lower", f"simulated_{name}_upper"
    if observed.size == 0:
        return missing(EMPTY, f"observed_{name}", *names)
    row: Statistics = {f"observed_{name}": float(observed.mean())}
    if simulated is None:
        return row | missing("the limit was not given as lloq", *names)
    return row | simulated_range(names[0], simulated.mean(axis=1), EMPTY)


def kaplan_meier(time: Floats, event: Mask, at: Floats) -> Floats:
    """The chance of no event up to and including each of some times. After the last subject it is NaN, unless 0."""
    if time.size == 0:
        return np.full(at.size, np.nan)
    curve = Incidence(Outcomes(time, event, np.zeros_like(event), ~event))
    # Rounded, so that equal fractions are equal whatever the order of their factors.
    survival = curve.survival[np.searchsorted(curve.times, at, side="right")].round(12)
    return np.where((at > curve.times[-1]) & (survival > 0), np.nan, survival)


def survival(observed: float, simulated: Floats) -> Statistics:
    """The observed Kaplan-Meier estimate at one time, and the range of those of the replicates that have one."""
    replicates = int(np.count_nonzero(~np.isnan(simulated)))
    row: Statistics = {"observed_survival": float(observed), "replicates": replicates}
    ranges = simulated_range("simulated_survival", simulated, "")
    if np.isnan(observed):
        return row | missing("the observed follow-up has ended", "observed_survival", *ranges)
    if replicates < simulated.size / 2:
        return row | missing("follow-up has ended in most simulations", *ranges)
    return row | ranges


def npde(observed: Floats, simulated: Floats, subjects: Ints, usable: Mask) -> Floats:
    """The NPDE of each `usable` record, NaN where it has none. `simulated` has a row for each replicate.

    Records are decorrelated within a subject in the order given, by the Cholesky factor.
    """
    replicates = len(simulated)
    records = np.flatnonzero(usable & (simulated.min(axis=0) < simulated.max(axis=0)))
    records = records[np.argsort(subjects[records], kind="stable")]
    values = np.full(observed.size, np.nan)
    for own in np.split(records, np.flatnonzero(np.diff(subjects[records])) + 1):
        if 0 < own.size < replicates and (below := _below(observed[own], simulated[:, own])) is not None:
            values[own] = ndtri(below.clip(0.5, replicates - 0.5) / replicates)
    return values


def _below(observed: Floats, simulated: Floats) -> Ints | None:
    """How many decorrelated replicates lie strictly below each of one subject's decorrelated observations."""
    centred = simulated - simulated.mean(axis=0)
    spread = np.linalg.norm(centred, axis=0)
    centred /= spread  # a record's scale does not change its rank, and the correlations are safer to factor
    try:
        factor = np.linalg.cholesky(centred.T @ centred)
    except np.linalg.LinAlgError:
        return None
    if factor.diagonal().min() ** 2 < SINGULAR:
        return None
    # The mean cancels in the difference, and a tie stays exactly 0.
    differences = (simulated - observed) / spread @ np.tril(np.linalg.inv(factor)).T
    return np.count_nonzero(differences < 0, axis=0)


def npde_summary(values: Floats, subjects: Ints) -> Statistics:
    """Counts, and the mean and variance (n − 1) with 95% intervals that leave out one subject at a time."""
    known = ~np.isnan(values)
    values, (codes, own) = values[known], np.unique(subjects[known], return_inverse=True)
    n = values.size
    row: Statistics = {"n": n, "subjects": codes.size, "left_out": known.size - n}
    bounds = "mean_lower", "mean_upper", "variance_lower", "variance_upper"
    if n == 0:
        return row | missing("no record has an NPDE", "mean", "variance", *bounds)
    row |= {"mean": float(values.mean()), "variance": moments(values)["variance"]}
    if codes.size < FEWEST:
        return row | missing(f"an interval needs {FEWEST} subjects", *bounds)
    centred = values - values.mean()
    rest, sums, squares = ((each := np.bincount(own, centred**power)).sum() - each for power in (0, 1, 2))
    mean = Jackknife.of(values.mean(), codes, values.mean() + sums / rest)
    variance = Jackknife.of(values.var(ddof=1), codes, (squares - sums**2 / rest) / (rest - 1))
    return row | dict(zip(bounds, (*mean.symmetric(), *variance.logarithmic()), strict=True))
