"""The figures' one style, their frames, and their way into documents."""

import io
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator, ScalarFormatter
from matplotlib.transforms import blended_transform_factory

from pmxreport.document import blocks, typeface
from pmxreport.document.layout import TEXT_WIDTH
from pmxreport.exhibits.exhibit import Exhibit

for _file in typeface.FILES:
    font_manager.fontManager.addfont(_file)

# Okabe and Ito's blue and vermilion, which colour-blind readers tell apart. Dashes and markers differ too.
BLUE, RED, GREY = "#0072b2", "#d55e00", "#555555"
REFERENCE: dict[str, Any] = {"color": "black", "linewidth": 0.7, "linestyle": (0, (4, 2))}

_STYLE: dict[Any, Any] = {
    # A user's matplotlibrc must not change a report.
    **{key: value for key, value in mpl.rcParamsDefault.items() if key not in ("backend", "interactive")},
    "svg.fonttype": "none",
    "svg.hashsalt": "pmxreport",
    "font.family": [typeface.FAMILY, "DejaVu Sans"],
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # fixed, since finding room for a title draws the axes again
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
}


@contextmanager
def house_style() -> Iterator[None]:
    """Draw inside this, or decorate the drawing function with `@house_style()`."""
    with mpl.rc_context(_STYLE):
        yield


def tick_labels(values: Sequence[float], plain: Sequence[str]) -> list[str]:
    """The `plain` labels if they fit the margin, and else with exponents.

    >>> tick_labels([-0.00025, 0, 0.001], ["−0.00025", "0.00000", "0.00100"])
    ['−2.5e−4', '0', '1e−3']
    """
    if max(map(len, plain), default=0) <= 6:
        return list(plain)
    texts = (
        np.format_float_scientific(value, 8, trim="-", exp_digits=1) if value else "0" for value in values
    )
    short = [text.replace("+", "").replace("-", "−") for text in texts]
    return min(list(plain), short, key=lambda labels: max(map(len, labels)))


class _Ticks(ScalarFormatter):
    """With no factor set apart above the axis, where the panel's title is."""

    def __init__(self) -> None:
        super().__init__(useOffset=False)
        self.set_scientific(False)

    def format_ticks(self, values: list[float]) -> list[str]:
        return tick_labels(values, super().format_ticks(values))


def plain_ticks(axis: Axis, most: int = 5) -> None:
    """Ticks at round values, whose labels each say their whole value."""
    axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(_Ticks())


def panels(
    count: int,
    columns: int,
    height: float,
    *,
    square: bool = False,
    left: float = 0.7,
    gap: float = 0.75,
    top: float = 0.25,
) -> tuple[Figure, list[Axes]]:
    """A figure as wide as the text, with `count` panels of a height in inches, filled row by row.

    Margins are fixed, because a layout engine would draw everything twice.
    """
    bottom, right = 0.5, 0.12
    width = (TEXT_WIDTH - left - right - gap * (columns - 1)) / columns
    if square:
        width = height = min(width, height)
    pitch = top + height + bottom
    total = pitch * -(-count // columns)
    figure = Figure(figsize=(TEXT_WIDTH, total))
    axes = []
    for i in range(count):
        row, column = divmod(i, columns)
        x, y = left + column * (width + gap), total - (row + 1) * pitch + bottom
        panel = figure.add_axes((x / TEXT_WIDTH, y / total, width / TEXT_WIDTH, height / total))
        panel.xaxis.set_label_coords(0.5, -0.27 / height)
        panel.yaxis.set_label_coords(-0.5 / width, 0.5)
        for axis in (panel.xaxis, panel.yaxis):
            plain_ticks(axis)
        axes.append(panel)
    return figure, axes


MOST_ROWS = 34


def pages_of_rows(rows: Sequence[tuple[str, bool]]) -> Iterator[list[int]]:
    """Positions in a list of (label, is a heading), as many as fit a page; a heading is repeated to go on."""
    page: list[int] = []
    heading = 0
    for i, (_, is_heading) in enumerate(rows):
        heading = i if is_heading else heading
        if sum(len(_lines(rows[j][0])) for j in page) >= MOST_ROWS - 2 * is_heading:
            yield page
            page = [] if is_heading else [heading]
        page.append(i)
    yield page


def row_panels(
    rows: Sequence[tuple[str, bool]], columns: int, top: float = 0.25
) -> tuple[Figure, list[Axes], list[float]]:
    """Panels side by side with labelled rows, as in a forest plot, and the y of each row."""
    labels = [_lines(label) for label, _ in rows]
    heights = np.array([0.25 + 0.75 * len(lines) for lines in labels])
    ys, total, inch = np.cumsum(heights) - heights / 2, float(heights.sum()), 0.19
    left = 0.3 + 0.068 * max(len(line) for lines in labels for line in lines)
    figure, axes = panels(columns, columns, total * inch, left=left, gap=0.25, top=top)
    for panel in axes:
        panel.set_ylim(total, 0)
        panel.yaxis.set_visible(False)
        panel.spines["left"].set_visible(False)
    place = blended_transform_factory(figure.transFigure, axes[0].transData)
    for lines, (_, is_heading), y in zip(labels, rows, ys, strict=True):
        x, weight = (0.002, "bold") if is_heading else (0.02, "normal")
        figure.text(x, y, "\n".join(lines), transform=place, va="center_baseline", weight=weight)
    return figure, axes, ys.tolist()


def _lines(label: str) -> list[str]:
    return textwrap.wrap(label, 36) or [""]


def figure_exhibit(
    figure: Figure,
    name: str,
    title: str,
    caption: str,
    inputs: list[blocks.InputFile],
    notes: Iterable[str] = (),
    results: Iterable[blocks.Result] = (),
    methods: Iterable[str] = (),
) -> Exhibit:
    for text in _texts(figure):
        text.set_parse_math(False)  # labels come from users: `$5 to $10` is no formula
    block = blocks.Figure(
        name=name,
        title=title,
        caption=caption,
        notes=[blocks.Note(text) for text in notes if text],
        inputs=inputs,
        methods=list(methods),
        results=list(results),
    )
    return Exhibit(block, figure)


def _texts(figure: Figure) -> list[Text]:
    return [text for text in figure.findobj(Text) if "$" in text.get_text()]


def as_svg(figure: Figure) -> str:
    """The figure with its text as text, and the same bytes on every run."""
    with house_style(), warnings.catch_warnings():
        # The text is set later, with more fonts, and a character that none has stops the PDF.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        return _saved(figure).replace(f"'{typeface.FAMILY}', ", f"'{typeface.FAMILY}', Arial, ")


def own_svg(figure: Figure) -> tuple[str, float, float]:
    """A user's figure as Jupyter would show it, with its size in inches. Its text is outlines, in its own fonts."""
    for axes in figure.axes:
        for line in axes.lines:
            line.set_rasterized(line.get_rasterized() or np.size(line.get_xydata()) > 2000)
        for points in axes.collections:
            points.set_rasterized(points.get_rasterized() or np.size(points.get_offsets()) > 2000)
    box = figure.get_tightbbox().padded(0.05)
    with mpl.rc_context({"svg.fonttype": "path", "svg.hashsalt": "pmxreport"}):
        return _saved(figure, bbox_inches=box), float(box.width), float(box.height)


def _saved(figure: Figure, **options: Any) -> str:
    file = io.StringIO()
    undated = dict.fromkeys(["Date", "Creator", "Format", "Type"])
    figure.savefig(file, format="svg", dpi=200, metadata=undated, **options)
    return "<svg" + file.getvalue().partition("<svg")[2]
