"""Users' own tables, figures and sentences, numbered, captioned and rounded like the rest of the report."""

import numbers
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from pmxreport.document import blocks
from pmxreport.document.layout import TEXT_WIDTH, slug
from pmxreport.document.numbers import count, decimals_for, fixed, percent, significant
from pmxreport.exhibits import scatter
from pmxreport.exhibits.analysis import Analysis
from pmxreport.exhibits.drawing import RED, SERIES, has_place, house_style, in_house_type, own_svg
from pmxreport.exhibits.exhibit import Exhibit, Exhibits, link_key
from pmxreport.exhibits.table import Cell, TableBuilder
from pmxreport.exhibits.view import ExhibitText
from pmxreport.faults import Refusal, suggestion
from pmxreport.hashes import sha256_of_file
from pmxreport.params.setup_cell import SETUP
from pmxreport.results.groups import GroupResult
from pmxreport.stats.values import NotEstimable

if TYPE_CHECKING:
    from IPython.display import Markdown

MOST_ROWS = 2000
NOISE = 1e-14
"""What binary arithmetic can leave in place of 0, beside values near 1."""
NO_VALUE = NotEstimable("the notebook gave no value")
_HOUSE = "pmxreport"
"""The label of a figure that `subplots` made."""


def table(
    frame: "pd.DataFrame | pd.Series[Any]",
    title: str,
    caption: str = "",
    *,
    name: str | None = None,
    decimals: int | Mapping[str, int] | None = None,
    source: Analysis | None = None,
    files: Iterable[str | Path] = (),
) -> Exhibits:
    """A DataFrame as a numbered table, whose numbers also go into `results.csv`.

    Parameters:
        frame: A DataFrame or a Series. A named or labelled index gives the first columns.
        title: The table's title.
        caption: What a reader needs to understand it.
        name: What prose refers to it by; by default, the title.
        decimals: For all columns, or by column. By default whole numbers are printed in full, and other
            columns get enough to show every value to three digits.
        source: The analysis whose records it was made from. Its data files go into the source line.
        files: Other files that it was made from. They are hashed into the source line and the manifest.

    Returns:
        Exhibits. They go into the report if the cell ends with them.

    >>> table(pd.DataFrame({"Dose": ["Low", "High"], "Cmax": [2.675, 10.0]}), "Exposure")
    Exposure
    Dose   Cmax
    Low    2.68
    High  10.00
    """
    if not isinstance(frame, pd.DataFrame | pd.Series | dict):
        raise Refusal(
            f"The table {title} needs a DataFrame or a Series, not {type(frame).__name__}.",
            "Summarise groups first, as with .mean(). The numbers of an exhibit are its .numbers.",
        )
    frame = pd.DataFrame(frame)
    series = [frame.iloc[:, i] for i in range(frame.shape[1])]
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        levels = (frame.index.get_level_values(i) for i in range(frame.index.nlevels))
        series[:0] = [pd.Series([*map(_label, level)], name=level.name or "", dtype=str) for level in levels]
    if not series or len(frame) > MOST_ROWS:
        raise Refusal(
            f"The table {title} needs a column, and may have {MOST_ROWS:,} rows. It has {len(frame):,}."
        )
    heads = [
        [str(word) for word in (column.name if isinstance(column.name, tuple) else [column.name])]
        for column in series
    ]
    headers = [head[-1] for head in heads]
    places: Mapping[str, int | None] = (
        decimals if isinstance(decimals, Mapping) else dict.fromkeys(headers, decimals)
    )
    for column in places:
        if column not in headers:
            raise Refusal(f"The table {title} has no column {column}. {suggestion(column, headers)}")
    formats = list(map(_format, series, map(places.get, headers)))
    built = TableBuilder(
        [
            blocks.Column(head[-1], numeric=i > 0 and formatted is not None, spanner=", ".join(head[:-1]))
            for i, (head, formatted) in enumerate(zip(heads, formats, strict=True))
        ]
    )
    name, results = slug(name or title), []
    for number, row in enumerate(zip(*series, strict=True), 1):
        first, *cells = map(_cell, row, formats)
        label = first if isinstance(first, str) else ""
        built.row(label, cells)
        for head, value, formatted, shown in zip(heads, row, formats, [first, *cells], strict=True):
            if formatted:
                statistic = {" ".join(head): float(value) if isinstance(shown, str) else shown}
                keys = {"analysis": "own", "subgroup": name, "level": label, "bin": number}
                results.append(GroupResult[None](statistic, keys=keys))
                built.cell_of(results[-1], [*statistic], shown)
    made = built.finish(ExhibitText(name, title, caption, sources(source, files)), results)
    made._change(key=link_key(repr(made)))
    return Exhibits([made])


def text(markdown: str, *, finding: Any = False, **values: Any) -> "Markdown":
    """Markdown that quotes computed values, so that it stays true when the report is made again.

    Parameters:
        markdown: `{name}` stands for the value of that name; other braces, as in formulas, are left alone.
            `{name:.2f}`, `{name:.1%}` and `{name:d}` set a number's format, always by the report's rounding rule.
        finding: `True` adds it to the chapter's findings, which open the report.
        values: A number has three significant digits, unless that would round a whole number. An exhibit becomes
            a reference such as "Table 3". Text is printed as it is.

    Returns:
        Markdown, which goes into the report if the cell ends with it.

    >>> text("The mean error is {me:.2f} mg/L in {n:d} records.", me=-0.125, n=1200.0).data
    'The mean error is −0.13 mg/L in 1,200 records.'
    """
    from IPython.display import Markdown

    SETUP.require()
    field = re.compile(r"\{(\w+)(?::([^{}]*))?\}")
    if "finding" in (found[1] for found in field.finditer(markdown)) and not isinstance(finding, bool):
        values, finding = values | {"finding": finding}, False
    if unused := set(values) - {found[1] for found in field.finditer(markdown)}:
        raise Refusal(
            f"The text has no {{{min(unused)}}} for that value. Check the spelling, and use no f-string."
        )
    for name, style in field.findall(markdown):
        if name not in values and re.fullmatch(r"\.\d+[f%]", style):
            raise Refusal(f"The text has no value for {{{name}:{style}}}. Give one, as in {name}=1.5.")

    def quoted(found: re.Match[str]) -> str:
        if found[1] not in values:
            return found[0]
        return _quoted(values[found[1]], found[2] or "")

    filled = field.sub(quoted, markdown)
    return Markdown(blocks.FINDING + filled if finding else filled)


def _quoted(value: Any, style: str) -> str:
    if isinstance(value, Exhibit | Exhibits):
        shown = [exhibit.block for exhibit in value._captioned()]
        links = [
            f'[{type(block).__name__}](#{block.name} "{blocks.KEY}{block.key}")'
            for block in shown
            if isinstance(block, blocks.Captioned)
        ]
        if not links:
            raise Refusal("The text refers to an exhibit that is not shown. Add it to exhibits.")
        return ", ".join(links)
    if not isinstance(value, numbers.Real):
        if style or isinstance(value, pd.Series | pd.DataFrame | np.ndarray):
            raise Refusal(
                f"The text needs one number, not {type(value).__name__}. Pick one, as with .item()."
            )
        return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", str(value))
    number = float(value)
    if not np.isfinite(number):
        return "not estimable"
    whole = isinstance(value, numbers.Integral) or (number.is_integer() and abs(number) >= 1000)
    if style == "d" or (not style and whole):
        return count(number) if number.is_integer() and number >= 0 else fixed(number, 0)
    if given := re.fullmatch(r"\.(\d+)f", style):
        return fixed(number, int(given[1]))
    if given := re.fullmatch(r"\.(\d+)%", style):
        return f"{percent(number, int(given[1]))}%"
    if style:
        raise Refusal(
            f"{style} is not a number format of reports. Use .2f, .1% or d, with any number of decimals."
        )
    return significant(number)


def _label(value: Any) -> str:
    if isinstance(value, float) and np.isfinite(value):
        return f"{value:.12g}"
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    return str(value)


def _format(column: "pd.Series[Any]", decimals: int | None) -> Callable[[float], str] | None:
    """How a column's numbers are printed, or None for text."""
    column = column.infer_objects()
    if not pd.api.types.is_any_real_numeric_dtype(column):
        return None
    sizes = np.abs(column.to_numpy(dtype=float, na_value=np.nan))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    if decimals is not None or not (sizes % 1).any():
        return partial(fixed, decimals=decimals or 0)
    small, noise = sizes.max() / 1000, NOISE * min(sizes.max(), 1)
    shared = max(decimals_for(sizes[sizes >= small].min()), 0)

    def formatted(value: float) -> str:
        if noise < abs(value) < small:  # far below the others, which it should not lengthen
            return fixed(value, max(decimals_for(value), shared))
        return fixed(value, shared)

    return formatted


def _cell(value: Any, formatted: Callable[[float], str] | None) -> Cell:
    if formatted is None:
        return _label(value)
    if pd.isna(value) or np.isinf(value):
        return NO_VALUE
    return formatted(float(value))


def sources(source: Analysis | None, files: Iterable[str | Path]) -> list[blocks.InputFile]:
    """The files of an exhibit's source line."""
    if not isinstance(source, Analysis | None):
        raise Refusal("source takes an analysis, as in source=analysis. Give the paths of files as files.")
    paths = [Path(files)] if isinstance(files, str | Path) else map(Path, files)
    own = [blocks.InputFile(path.as_posix(), sha256_of_file(path)) for path in paths]
    return source._inputs + own if source else own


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
    scatter.trend_line(ax, x[drawn], y[drawn], color)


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

    first = np.array(plot, dtype=object).flat[0]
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
