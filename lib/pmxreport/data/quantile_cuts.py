"""Cut points that the data give."""

import numpy as np

from pmxreport.data.dataset import Floats, Ints
from pmxreport.wording import counted


def quantile_cuts(values: Floats, subjects: Ints | None, groups: int) -> tuple[Floats, str]:
    """The quantiles (type 7) that make so many groups, and what they are over, in words.

    Each subject counts once if none has two values, so that the number of its samples moves no cut point.

    >>> quantile_cuts(np.array([50.0, 50, 50, 60, 80]), np.array([0, 0, 0, 1, 2]), 2)
    (array([60.]), '3 subjects')
    """
    known, unit = np.isfinite(values), "record"
    values = values[known]
    if subjects is not None:
        _, first, own = np.unique(subjects[known], return_index=True, return_inverse=True)
        if (values == values[first][own]).all():
            values, unit = values[first], "subject"
    # The positions are whole numbers over `groups`, so a cut point that is one of the values is exactly that.
    below, part = np.divmod((values.size - 1) * np.arange(1, groups), groups)
    ordered = np.sort(values)
    low, high = ordered[below], ordered[np.minimum(below + 1, values.size - 1)]
    return low + (high - low) * part / groups, counted(values.size, unit)


def as_printed(cut: float, values: Floats, closed: str) -> float:
    """The cut point with the fewest digits, from 3, that leave every value on its side.

    >>> as_printed(23.4567, np.array([23.1, 23.47]), "left")
    23.46
    """
    below = np.less if closed == "left" else np.less_equal
    rounded = (float(f"{cut:.{digits}g}") for digits in range(3, 18))
    return next(short for short in rounded if below(values, short).sum() == below(values, cut).sum())
