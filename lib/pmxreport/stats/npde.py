"""Normalised prediction distribution errors. The formulas are in `chapters/predictive_check/methods/npde.md`."""

import numpy as np
from scipy.special import ndtri

from pmxreport.stats.jackknife import FEWEST, Jackknife
from pmxreport.stats.shrinkage import moments
from pmxreport.stats.values import Floats, Ints, Mask, Statistics, missing

SINGULAR = 1e-12
"""The share of a record's variance that its subject's earlier records must leave. Less is rounding noise."""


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


def summary(values: Floats, subjects: Ints) -> Statistics:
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
