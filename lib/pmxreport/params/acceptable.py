"""The user's own limits of acceptability for a metric. The report draws them, and has none of its own."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from pmxreport.faults import suggestion
from pmxreport.glossary import METRIC_LABELS, UNBIASED
from pmxreport.wording import number_text

_SHARES = ("f20", "f30")


class Acceptable(NamedTuple):
    """The values of a metric that the user accepts, with both ends."""

    low: float
    high: float

    @classmethod
    def of(cls, metric: str, given: Sequence[float]) -> "Acceptable":
        """One number is the most for a size of error, the least for a share, and reaches both ways for a bias.

        >>> [str(Acceptable.of(*entry)) for entry in (("mdpe", [20]), ("afe", [1.25]), ("mae", [3]), ("f30", [50]))]
        ['−20 to 20', '0.8 to 1.25', '≤3', '≥50']
        """
        if len(given) == 2:
            return cls(*given)
        [limit] = given
        if metric in UNBIASED:
            return cls(1 / limit if UNBIASED[metric] else -limit, limit)
        return cls(limit, math.inf) if metric in _SHARES else cls(-math.inf, limit)

    def holds(self, *values: float) -> bool:
        """Whether all are within the limits. NaN is not."""
        return all(self.low <= float(f"{value:.12g}") <= self.high for value in values)

    def __str__(self) -> str:
        low, high = (number_text(float(f"{end:.6g}")).replace("-", "−") for end in self)
        if self.low == -math.inf:
            return f"≤{high}"
        return f"≥{low}" if self.high == math.inf else f"{low} to {high}"


def fault_of(metric: str, given: Sequence[float]) -> str | None:
    if metric not in METRIC_LABELS:
        return f"there is no metric called {metric}. {suggestion(metric, METRIC_LABELS)}"
    least = 1 if METRIC_LABELS[metric].unit == "fold" else 0
    if (len(given) == 1 and given[0] > least) or (len(given) == 2 and given[0] < given[1]):
        return None
    return f"give {metric} one limit above {least}, or two in ascending order."
