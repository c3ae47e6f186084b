"""A trend line for scatter plots, in time that grows only linearly with the points."""

import numpy as np

from pmxreport.stats.values import Floats

SPAN = 2 / 3
BINS, POINTS, FEWEST = 400, 60, 10


def smooth(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Local linear regression with tricube weights over the nearest two thirds of the points.

    The points are first averaged in 400 equal bins of x, which is finer than a plot shows.
    With fewer than 10 points, or one value of x, the line is empty.
    """
    if x.size < FEWEST or x.min() == x.max():
        return np.empty(0), np.empty(0)
    bins = ((x - x.min()) / np.ptp(x) * (BINS - 1)).astype(np.intp)
    counts = np.bincount(bins)
    used = counts > 0
    n = counts[used]
    mean_x, mean_y = np.bincount(bins, x)[used] / n, np.bincount(bins, y)[used] / n
    at = mean_x[np.unique(np.linspace(0, n.size - 1, POINTS).round().astype(np.intp))]
    offset = mean_x - at[:, None]
    distance = np.abs(offset)
    order = np.argsort(distance, axis=1)
    reach = np.maximum((np.cumsum(n[order], axis=1) < SPAN * x.size).sum(axis=1), 1)
    rows = np.arange(at.size)
    bandwidth = distance[rows, order[rows, reach]]
    weight = n * np.clip(1 - (distance / bandwidth[:, None]) ** 3, 0, None) ** 3
    weight /= weight.sum(axis=1, keepdims=True)
    centre_x, centre_y = (weight * offset).sum(axis=1), weight @ mean_y
    deviation = offset - centre_x[:, None]
    spread = (weight * deviation**2).sum(axis=1)
    flat = spread <= (1e-6 * bandwidth) ** 2
    slope = np.where(flat, 0, (weight * deviation) @ mean_y / np.where(flat, 1, spread))
    return at, centre_y - slope * centre_x
