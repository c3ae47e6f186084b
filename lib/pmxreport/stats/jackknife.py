"""Uncertainty by leaving out one subject at a time. The formulas are in `document/methods/error-intervals.md`."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import stdtr, stdtrit

from pmxreport.stats.values import Floats, Ints

FEWEST = 3
"""Subjects, below which there is no interval."""
NOISE = 1e-9
"""A standard error below this share of the statistic's size is rounding error, and counts as 0."""

Bounds = tuple[float, float]


@dataclass(frozen=True)
class Jackknife:
    """A statistic, and how far it moves when each subject is left out."""

    value: float
    subjects: Ints
    """Their codes, ascending."""
    shifts: Floats
    df: int
    size: float
    """The magnitude of what it was computed from, which sets that of its rounding error."""

    @classmethod
    def of(cls, value: float, subjects: Ints, without: Floats) -> "Jackknife":
        shifts = without - value
        return cls(value, subjects, shifts, subjects.size - 1, abs(value) + float(np.abs(shifts).max()))

    @cached_property
    def se(self) -> float:
        """Centred on the statistic, not on the mean of the shifted ones. NaN if one of those is undefined."""
        g = self.subjects.size
        se = math.sqrt((g - 1) / g * float(np.square(self.shifts).sum()))
        return 0.0 if se <= NOISE * self.size < math.inf else se

    @cached_property
    def t(self) -> float:
        return float(stdtrit(self.df, 0.975))

    def minus(self, other: "Jackknife") -> "Jackknife":
        """The difference. A subject who is in both leaves both at once, which makes it a paired one."""
        value, df, size = self.value - other.value, min(self.df, other.df), self.size + other.size
        if np.array_equal(self.subjects, other.subjects):
            return Jackknife(value, self.subjects, self.shifts - other.shifts, df, size)
        shifts = np.zeros(max(self.subjects[-1], other.subjects[-1]) + 1)
        either = np.zeros(shifts.size, dtype=bool)
        shifts[self.subjects] = self.shifts
        shifts[other.subjects] -= other.shifts
        either[self.subjects] = either[other.subjects] = True
        return Jackknife(value, np.flatnonzero(either), shifts[either], df, size)

    def rescaled(self, value: float, factor: float) -> "Jackknife":
        """That of a statistic which moves `factor` times as far as this one."""
        return replace(self, value=value, shifts=self.shifts * factor, size=self.size * abs(factor))

    def p(self) -> float:
        """Of the two-sided t test against 0."""
        return float(2 * stdtr(self.df, -abs(self.value) / self.se))

    def symmetric(self) -> Bounds:
        half = self.t * self.se
        return self.value - half, self.value + half

    def logarithmic(self) -> Bounds:
        """Symmetric on the log scale, for a statistic that cannot be negative."""
        factor = float(np.exp(self.t * self.se / self.value)) if self.value else 1.0
        return self.value / factor, self.value * factor

    def wilson(self, records: int) -> Bounds:
        """For a percentage, with the number of independent records that would give the same standard error."""
        q, variance, t = self.value / 100, (self.se / 100) ** 2, self.t
        effective = min(records, q * (1 - q) / variance) if variance else records
        m = self.subjects.size if q in (0, 1) else effective
        centre, half = q + t**2 / (2 * m), t * math.sqrt(q * (1 - q) / m + t**2 / (4 * m**2))
        lower, upper = (100 * (centre + side * half) / (1 + t**2 / m) for side in (-1, 1))
        return 0.0 if q == 0 else lower, 100.0 if q == 1 else upper
