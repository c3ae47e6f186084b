"""The figures' one style, and their way into documents."""

import gc
import io
import re
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from pmxreport.document import typeface
from pmxreport.document.layout import SIZE

for _file in typeface.FILES:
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
    "font.family": [typeface.FAMILY, "DejaVu Sans"],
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


@contextmanager
def house_style() -> Iterator[None]:
    """Draw inside this, or decorate the drawing function with `@house_style()`."""
    collecting = gc.isenabled()
    gc.disable()  # or Python would search the many small parts of all figures so far for garbage, over and over
    differing = {
        key: value for key, value in _STYLE.items() if mpl.rcParams[key] != value
    }  # each is slow to set
    try:
        with mpl.rc_context(differing):
            yield
    finally:
        if collecting:
            gc.enable()


def width_of(text: str, bold: bool = False) -> float:
    """The width of a text's longest line, in inches."""
    return max(typeface.ems(line, bold) for line in text.split("\n")) * SIZE / 72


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


@house_style()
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
            f"'{typeface.FAMILY}', ", f"'{typeface.FAMILY}', Arial, "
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
    """A figure as SVG, with the same bytes on every run."""
    file = io.StringIO()
    undated = dict.fromkeys(["Date", "Creator", "Format", "Type"])
    figure.savefig(file, format="svg", dpi=200, metadata=undated, **options)
    with file:  # which the figure's texts would keep alive
        return "<svg" + file.getvalue().partition("<svg")[2]
