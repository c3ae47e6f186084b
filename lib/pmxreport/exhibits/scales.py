"""The axes of a panel: their ranges, and ticks whose labels fit. Lengths are in inches."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import Locator, LogLocator, MaxNLocator, ScalarFormatter

from pmxreport.document.numbers import MINUS
from pmxreport.exhibits.drawing import LINE, width_of
from pmxreport.faults import Refusal
from pmxreport.stats.values import Floats, Mask

Limits = tuple[float, float]
MARGIN = 0.04
"""The share of the values' range that is added at each end of an axis."""


@dataclass(frozen=True)
class Scale:
    """One axis of a panel, with its ends in the unit of the values."""

    name: str
    ends: Limits
    log: bool = False

    @classmethod
    def around(cls, name: str, *arrays: Floats, log: bool = False) -> "Scale":
        """An axis that holds every value that it can show, with a margin."""
        extremes = []
        for values in arrays:
            placed = has_place(values, log)
            if placed.any():
                shown = values if placed.all() else values[placed]
                extremes += [float(shown.min()), float(shown.max())]
        low, high = min(extremes, default=1), max(extremes, default=1)
        if log:
            factor = max(high / low, 1.1) ** MARGIN
            return cls(name, (low / factor, high * factor), log)
        margin = MARGIN * ((high - low) or abs(high) or 1)
        return cls(name, (low - margin, high + margin))

    def limited(self, option: str, ends: Sequence[float] | None) -> "Scale":
        """The axis with the ends that an option gives, if it gives any."""
        if ends is None:
            return self
        if self.log and ends[0] <= 0:
            raise Refusal(f"{option}: a logarithmic axis must start above 0.")
        return Scale(self.name, (float(ends[0]), float(ends[1])), self.log)

    @property
    def label(self) -> str:
        if self.log:
            return f"{self.name}, log scale"
        return self.name

    def holds(self, values: Floats) -> Mask:
        return (values >= self.ends[0]) & (values <= self.ends[1])

    def widest_tick(self, length: float, upright: bool) -> float:
        """The width of the longest tick label on an axis of this length."""
        values = _round_values(*self.ends, self.log, length, upright)
        return max(map(width_of, _tick_labels(values, self.log)), default=0)

    def apply(self, axes: Axes, length: float, upright: bool) -> None:
        """Set the scale, ends and ticks of a panel's y axis if it is `upright`, and else of its x axis."""
        axis, letter = (axes.yaxis, "y") if upright else (axes.xaxis, "x")
        axes.update({f"{letter}lim": self.ends})
        if self.log:
            axes.update({f"{letter}scale": "log"})
            axis.minorticks_off()
        axis.set_major_locator(_RoundValues(self.log, length, upright))
        axis.set_major_formatter(_WholeValues(self.log))


def has_place(values: Floats, log: bool) -> Mask:
    """Which values an axis of this kind can show."""
    if log:
        return np.isfinite(values) & (values > 0)
    return np.isfinite(values)


@lru_cache(1000)
def _round_values(low: float, high: float, log: bool, length: float, upright: bool) -> Sequence[float]:
    """The finest set of round values between two ends whose labels have room."""
    low, high = sorted((low, high))
    most = 8 if length > 4 else 6
    locators: list[Locator]
    if log and high > 10 * low:
        locators = [LogLocator(subs=subs, numticks=99) for subs in ((1, 2, 5), (1, 3))]
        locators += [LogLocator(numticks=count) for count in (7, 5, 3)]
    else:
        locators = [MaxNLocator(count, steps=[1, 2, 5, 10]) for count in range(most - 1, 0, -1)]
    coarsest: list[float] = []
    for locator in locators:
        values = [float(value) for value in locator.tick_values(low, high) if low <= value <= high]
        if len(values) < 2:
            continue
        room = LINE if upright else max(map(width_of, _tick_labels(values, log)))
        if len(values) <= most and len(values) * (room + 0.07) <= length:
            return values
        coarsest = [values[0], values[-1]]
    return coarsest


def _tick_labels(values: Sequence[float], log: bool) -> list[str]:
    """Labels that each give their whole value, with exponents where those are needed to keep them short.

    >>> _tick_labels([0, 0.5, 1], False), _tick_labels([0.1, 1, 10], True)
    (['0.0', '0.5', '1.0'], ['0.1', '1', '10'])
    >>> _tick_labels([-0.00025, 0, 0.001], False)
    ['−2.5e−4', '0', '1e−3']
    """
    if not log:  # where a tick at 0 can carry a rounding error
        noise = 1e-9 * max(map(abs, values), default=0)
        values = [value if abs(value) > noise else 0 for value in values]
    labels = [np.format_float_positional(value, 12, fractional=False, trim="-") for value in values]
    if not log:
        decimals = max((len(label.partition(".")[2]) for label in labels), default=0)
        labels = [f"{value:.{decimals}f}" for value in values]
    longest = max(map(len, labels), default=0)
    if longest > 6:
        exponents = [np.format_float_scientific(value, 11, trim="-", exp_digits=1) for value in values]
        exponents = [label.replace("+", "").removesuffix("e0") for label in exponents]
        if max(map(len, exponents)) < longest:
            labels = exponents
    return [label.replace("-", MINUS) for label in labels]


class _RoundValues(Locator):
    """Ticks at round values. matplotlib's own locators also make ticks beyond the ends, which is slow."""

    def __init__(self, log: bool, length: float, upright: bool) -> None:
        self.log, self.length, self.upright = log, length, upright

    def __call__(self) -> Sequence[float]:
        assert self.axis is not None
        return self.tick_values(*self.axis.get_view_interval())

    def tick_values(self, vmin: float, vmax: float) -> Sequence[float]:
        return list(_round_values(vmin, vmax, self.log, self.length, self.upright))


class _WholeValues(ScalarFormatter):
    """Labels with no factor set apart above the axis, where the panel's title would hide it."""

    def __init__(self, log: bool) -> None:
        super().__init__(useOffset=False)
        self.log = log

    def format_ticks(self, values: list[float]) -> list[str]:
        return _tick_labels(values, self.log)
