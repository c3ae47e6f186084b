"""Users' own figures: in the house style if they wish, and numbered and captioned like the rest of the report."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from pmxreport.document import blocks
from pmxreport.document.layout import TEXT_WIDTH, slug
from pmxreport.exhibits import marks
from pmxreport.exhibits.analysis import Analysis
from pmxreport.exhibits.drawing import RED, SERIES, house_style, in_house_type, own_svg
from pmxreport.exhibits.exhibit import Exhibit, Exhibits, link_key
from pmxreport.exhibits.scales import has_place
from pmxreport.exhibits.user import sources
from pmxreport.faults import Refusal

_HOUSE = "pmxreport"
"""The label of a figure that `subplots` made."""


def subplots(
    rows: int = 1, columns: int = 1, *, size: tuple[float, float] | None = None, **shared: Any
) -> tuple[Figure, Any]:
    """A figure and its axes in the report's style, as from matplotlib's `subplots`. Finish it with `figure`.

    Parameters:
        rows, columns: How many panels it has.
        size: Its width and height in inches; by default as wide as the text.
        shared: Further arguments of matplotlib's, such as `sharey=True`.

    Returns:
        The figure, and its axes or an array of them.

    >>> _, ax = pmx.subplots()
    >>> ax.spines["top"].get_visible()
    False
    """
    with house_style():
        drawn = Figure(
            figsize=size or (TEXT_WIDTH, min(0.6 + 2 * rows, 7)), layout="constrained", label=_HOUSE
        )
        axes = drawn.subplots(rows, columns, **shared)
    for panel in drawn.axes:
        panel.set_prop_cycle(
            color=[style["color"] for style in SERIES] + ["#e69f00", "#56b4e9", "#cc79a7", "black"]
        )
    return drawn, axes


def smooth(ax: Axes, x: ArrayLike, y: ArrayLike, color: str = RED) -> None:
    """Draw the trend line of the report's own plots: a local linear smooth over two thirds of the points.

    Parameters:
        ax: The axes. If one of them is already logarithmic, the smooth is of the logarithms.
        x, y: The points, of which it needs 10. Those that lack a value are left out.
        color: The line's colour.

    >>> _, ax = pmx.subplots()
    >>> pmx.smooth(ax, range(20), range(20))
    >>> ax.lines[-1].get_xydata()[-1].round(6).tolist()
    [19.0, 19.0]
    """
    x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    drawn = has_place(x, ax.get_xscale() == "log") & has_place(y, ax.get_yscale() == "log")
    marks.trend_line(ax, x[drawn], y[drawn], color)


def figure(
    plot: Any,
    title: str,
    caption: str = "",
    *,
    name: str | None = None,
    source: Analysis | None = None,
    files: Iterable[str | Path] = (),
) -> Exhibits:
    """A finished matplotlib figure, or its axes, as a numbered figure.

    Parameters:
        plot: The figure, or its axes. `subplots` gives some in the report's style.
        title, caption, name, source, files: As for `table`.

    Returns:
        Exhibits. They go into the report if the cell ends with them.

    >>> _, axes = pmx.subplots(size=(4, 3))
    >>> _ = axes.plot([0, 1, 2], [0, 4, 2])
    >>> figure(axes, "A typical profile", "Simulated.")
    A typical profile
    Simulated.
    (figure)
    """
    from matplotlib import pyplot

    first = np.ravel(np.array(plot, dtype=object))[0] if isinstance(plot, list | np.ndarray) else plot
    if not hasattr(first, "get_figure"):
        raise Refusal(
            f"The figure {title} needs a matplotlib figure or axes, not {type(plot).__name__}.",
            "After drawing with plt, give plt.gcf(), and leave out plt.show().",
        )
    drawn = first.get_figure(root=True)
    if drawn.get_label() == _HOUSE:
        in_house_type(drawn)
    svg, width, height = own_svg(drawn)
    pyplot.close(drawn)  # or Jupyter would show it a second time
    width *= min(1, TEXT_WIDTH / width, 7 / height)
    block = blocks.Figure(
        name=slug(name or title),
        title=title,
        caption=caption,
        inputs=sources(source, files),
        key=link_key(title, caption),
        svg=svg,
        width=width,
    )
    return Exhibits([Exhibit(block)])
