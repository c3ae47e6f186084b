"""The figures' one style, their axes and ticks, and their way into documents. Lengths are in inches."""

import io
import re
import textwrap
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text
from matplotlib.ticker import Locator, LogLocator, MaxNLocator, ScalarFormatter
from matplotlib.transforms import Bbox

from pmxreport.document import layout
from pmxreport.document.layout import SIZE
from pmxreport.document.numbers import MINUS
from pmxreport.faults import Refusal
from pmxreport.stats.values import Floats, Mask

for _file in layout.FONT_FILES:
    font_manager.fontManager.addfont(_file)

LINE = 0.15
"""The height of a line of text, in inches."""

# Okabe and Ito's blue and vermilion, which colour-blind readers tell apart. Dashes and markers differ too.
BLUE, RED, GREY = "#0072b2", "#d55e00", "#555555"
REFERENCE: dict[str, Any] = {"color": "black", "linewidth": 0.7, "linestyle": (0, (4, 2))}

SERIES: list[dict[str, Any]] = [
    {"color": BLUE, "marker": "o", "linestyle": "-"},
    {"color": RED, "marker": "s", "linestyle": (0, (4, 1.2))},
    {"color": "#007f5f", "marker": "^", "linestyle": (0, (1.2, 1))},
    {"color": "#7a3e8e", "marker": "D", "linestyle": (0, (4, 1, 1, 1))},
]

_STYLE: dict[Any, Any] = {
    # A user's matplotlibrc must not change a report.
    **{key: value for key, value in mpl.rcParamsDefault.items() if key not in ("backend", "interactive")},
    "svg.fonttype": "none",
    "svg.hashsalt": "pmxreport",
    "font.family": [layout.FAMILY, "DejaVu Sans"],
    "font.size": SIZE,
    "axes.titlesize": SIZE,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # fixed, since finding room for a title draws the axes again
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "legend.frameon": False,
    "legend.borderpad": 0,
    "legend.borderaxespad": 0,
    "legend.labelspacing": 0.2,
    "legend.columnspacing": 1,
    "legend.handletextpad": 0.4,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
}
Limits = tuple[float, float]
MARGIN = 0.04
"""The share of the values' range that is added at each end of an axis."""


def house_style() -> AbstractContextManager[None]:
    """Draw inside this."""
    return mpl.rc_context(_STYLE)


def width_of(text: str, bold: bool = False) -> float:
    """The width of a text's longest line, in inches."""
    return max(layout.ems(line, bold) for line in text.split("\n")) * SIZE / 72


def height_of(text: str) -> float:
    return LINE * len(text.splitlines())


def wrapped(text: str, width: float, bold: bool = False) -> str:
    """A text in lines of at most so many inches. Nothing is cut from it.

    >>> wrapped("Random effect on clearance", 1).splitlines()
    ['Random effect on', 'clearance']
    """
    paragraphs, most_letters = text.split("\n"), int(25 * width)
    while width_of(text, bold) > width and most_letters:
        text = "\n".join(textwrap.fill(paragraph, most_letters) for paragraph in paragraphs)
        most_letters -= 1
    return text


def finish(figure: Figure) -> Figure:
    """Mark a figure as complete. Its labels come from users, so `$5 to $10` is no formula."""
    for text in figure.findobj(Text):
        if "$" in text.get_text():
            text.set_parse_math(False)
    figure.stale = False  # matplotlib sets this again if a user changes anything
    return figure


def in_house_type(figure: Figure) -> None:
    """Set the text that a user added outside `house_style`, such as a legend, like the rest."""
    for legend in figure.findobj(Legend):
        legend.set_frame_on(False)
    for text in figure.findobj(Text):
        if text.get_fontfamily() == mpl.rcParams["font.family"]:
            text.set_fontfamily(_STYLE["font.family"])
        if text.get_fontsize() in (mpl.rcParams["font.size"], 1.2 * mpl.rcParams["font.size"]):
            text.set_fontsize(_STYLE["font.size"])


def as_svg(figure: Figure) -> str:
    """An exhibit's figure with its text as text. If a user has changed it, its frame grows to hold the changes."""
    with house_style(), warnings.catch_warnings():
        # The text is set later, with more fonts, and a character that none has stops the PDF.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        frame = None
        if figure.stale:
            drawn = figure.get_tightbbox()
            if figure.bbox_inches.count_contains(drawn.corners()) < 4:
                frame = Bbox.union([figure.bbox_inches, drawn.padded(0.04)])
        return _saved(figure, bbox_inches=frame).replace(
            f"'{layout.FAMILY}', ", f"'{layout.FAMILY}', Arial, "
        )


def own_svg(figure: Figure) -> tuple[str, float, float]:
    """A user's figure as Jupyter would show it, with its size in inches. Its text is outlines, in its own fonts."""
    for axes in figure.axes:
        for line in axes.lines:
            line.set_rasterized(line.get_rasterized() or np.size(line.get_xydata()) > 2000)
        for points in axes.collections:
            points.set_rasterized(points.get_rasterized() or np.size(points.get_offsets()) > 2000)
    with mpl.rc_context({"svg.fonttype": "path", "svg.hashsalt": "pmxreport"}):
        svg = _saved(figure, bbox_inches="tight", pad_inches=0.04)  # measured after any layout engine has run
    [(width, height)] = re.findall(r'width="([\d.]+)pt" height="([\d.]+)pt"', svg.partition(">")[0])
    return svg, float(width) / 72, float(height) / 72


def _saved(figure: Figure, **options: Any) -> str:
    with io.BytesIO() as file:  # which the figure's texts would keep alive
        figure.savefig(file, format="svg", dpi=200, backend="module://pmxreport.exhibits.svg", **options)
        return "<svg" + file.getvalue().decode().partition("<svg")[2]


@dataclass(frozen=True)
class Scale:
    """One axis of a panel, with its ends in the unit of the values."""

    name: str
    ends: Limits
    log: bool = False

    @classmethod
    def around(cls, name: str, *arrays: Floats, log: bool = False) -> "Scale":
        """An axis that holds every value that it can show, with a margin."""
        ends = [float(end) for values in arrays for end in extremes(values, log)]
        low, high = min(ends, default=1), max(ends, default=1)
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


def extremes(values: Floats, log: bool = False) -> Floats:
    """The least and the greatest value that an axis can show; or none."""
    if not (shown := has_place(values, log)).all():
        values = values[shown]
    if not values.size:
        return values
    return np.array([values.min(), values.max()])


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
