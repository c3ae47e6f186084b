"""Find values that many records share though the rest are continuous, as imputed and censored values do."""

import numpy as np

from pmxreport import vocabulary
from pmxreport.data.cells import has_fractions
from pmxreport.data.dataset import Floats

FEWEST_IN_A_PILE, FEWEST_ZEROS = 5, 3
TIMES_AS_MANY = 3
"""A pile has at least this many times the records of any value that it is compared with."""
NEIGHBOURS = 5
MOST_SORTED = 50_000


def is_pile(records: int, beyond: Floats, fewest: int = FEWEST_IN_A_PILE) -> bool:
    """Whether so many equal values stand out from the next ones, which are the lowest of `beyond`.

    Rounding makes ties too, but about as many at each value.

    >>> is_pile(6, np.array([1.3, 1.4, 1.7])), is_pile(6, np.array([0.2, 0.2, 0.2, 0.3]))
    (True, False)
    """
    if records < fewest or not beyond.size:
        return False
    return bool(records >= TIMES_AS_MANY * np.unique(beyond, return_counts=True)[1][:NEIGHBOURS].max())


def piled_value(values: Floats, unit: str | None, logarithms: bool) -> float | None:
    """The value at which one endpoint's observations are piled, if no measurement of that kind would be.

    Counts, scores and percentages have floors of their own, so among those only a 0 far below all else counts.
    """
    if not values.size:
        return None
    lowest, highest = float(values.min()), float(values.max())
    above = values[values > lowest]
    at_bottom = is_pile(values.size - above.size, above, FEWEST_ZEROS if lowest == 0 else FEWEST_IN_A_PILE)
    continuous = (logarithms or lowest >= 0) and has_fractions(values)
    if not (vocabulary.is_concentration(unit) if unit else continuous):
        far_below = at_bottom and lowest == 0 and above.min() > highest / 4 and np.unique(above).size >= 10
        return lowest if far_below else None
    if at_bottom:
        return lowest
    below = values[values < highest]
    if unit and is_pile(values.size - below.size, -below):
        return highest
    return _piled_within(values[:: values.size // MOST_SORTED + 1]) if unit else None


def _piled_within(values: Floats) -> float | None:
    """A low value that is far more frequent than any other, as one study's limit is among those of others."""
    distinct, counts = np.unique(values, return_counts=True)
    if distinct.size < 2 * NEIGHBOURS:
        return None
    *_, second, first = np.argsort(counts)
    stands_out = counts[first] >= FEWEST_IN_A_PILE * max(counts[second], 2)
    return float(distinct[first]) if stands_out and 0 < distinct[first] < np.median(distinct) else None
