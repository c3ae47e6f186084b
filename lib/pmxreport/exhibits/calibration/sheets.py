"""Small panels, each under its title and key, laid out in rows over as many figures as they need."""

import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pmxreport.document.blocks import Result
from pmxreport.document.layout import TEXT_WIDTH
from pmxreport.exhibits.calibration.estimates import Level
from pmxreport.exhibits.calibration.wording import Wording
from pmxreport.exhibits.drawing import BLUE, RED, figure_exhibit, house_style, plain_ticks
from pmxreport.exhibits.exhibit import Exhibit

LINE, LEFT, RIGHT, TALLEST = 0.14, 0.55, 0.16, 7.3  # inches
STYLES: list[dict[str, Any]] = [
    {"color": BLUE, "marker": "o", "linestyle": "-"},
    {"color": RED, "marker": "s", "linestyle": (0, (4, 1.2))},
    {"color": "#007f5f", "marker": "^", "linestyle": (0, (1.2, 1))},
    {"color": "#7a3e8e", "marker": "D", "linestyle": (0, (4, 1, 1, 1))},
]


def fours(levels: Sequence[Level]) -> list[Sequence[Level]]:
    """As many levels at a time as one panel can tell apart."""
    return [levels[i : i + len(STYLES)] for i in range(0, len(levels), len(STYLES))]


def columns_for(cells: int) -> int:
    return 2 if cells in (1, 2, 4) else 3


@dataclass(frozen=True)
class Place:
    """Where a cell is drawn: the left edge and the width of its panels, and their top, in inches."""

    figure: Figure
    x: float
    y: float
    width: float

    def panel(self, down: float, height: float, xlabel: str, ylabel: str, width: float = 0) -> Axes:
        (wide, tall), width = self.figure.get_size_inches(), width or self.width
        panel = self.figure.add_axes(
            (self.x / wide, (self.y - down - height) / tall, width / wide, height / tall)
        )
        panel.tick_params(labelsize=8, length=2.5, pad=2)
        panel.set_xlabel(xlabel, size=8)
        panel.set_ylabel(ylabel, size=8)
        panel.xaxis.set_label_coords(0.5, -0.2 / height)
        panel.yaxis.set_label_coords(-0.34 / width, 0.5)
        for axis in (panel.xaxis, panel.yaxis):
            plain_ticks(axis, 5 if height > 0.9 else 3)
        return panel

    def text(self, across: float, down: float, text: str, **style: Any) -> None:
        at = self.x + across, self.y - down
        self.figure.text(
            *at, text, transform=self.figure.dpi_scale_trans, size=8, va="center_baseline", **style
        )

    def key(self, across: float, down: float, style: dict[str, Any]) -> None:
        xs, ys = [self.x + across + step for step in (0, 0.12, 0.24)], [self.y - down] * 3
        self.figure.add_artist(Line2D(xs, ys, transform=self.figure.dpi_scale_trans, markevery=[1], **style))


@dataclass(frozen=True)
class Cell:
    title: str
    keys: list[str]
    """The labels of its series, in the order of `STYLES`."""
    height: float
    draw: Callable[[Place], Iterable[Result]]

    def head(self, width: float) -> list[tuple[str, int | None, bool]]:
        """Its lines above the panel: the text, the style of a key that starts there, and whether it is the title."""
        lines: list[tuple[str, int | None, bool]]
        lines = [(line, None, True) for line in textwrap.wrap(self.title, int(width * 15.5))]
        for i, key in enumerate(self.keys):
            wrapped = textwrap.wrap(key, int((width - 0.3) * 16))
            lines += [(line, None if j else i, False) for j, line in enumerate(wrapped)]
        return lines


def cell_of(
    words: Wording,
    levels: Sequence[Level],
    height: float,
    draw: Callable[[Place], Iterable[Result]],
    model: bool = True,
    remark: Callable[[Level], str] = lambda _: "",
) -> Cell:
    """A cell for some levels of one variable in one analysis."""
    first = levels[0]
    analysis = words.analysis(first.prediction, first.period)[: None if model else words.several_periods]
    title = ", ".join([first.grouping.name if first.grouping.column else first.name, *analysis])
    if not first.grouping.column:
        return Cell(title + remark(first), [], height, draw)
    return Cell(title, [level.label + remark(level) for level in levels], height, draw)


def sheets(
    words: Wording,
    cells: list[Cell],
    columns: int,
    name: str,
    title: str,
    caption: str,
    notes: Sequence[str] = (),
    methods: Sequence[str] = (),
) -> Iterator[Exhibit]:
    width = TEXT_WIDTH / columns
    pages: list[list[tuple[list[Cell], float, float]]] = [[]]
    for row in (cells[i : i + columns] for i in range(0, len(cells), columns)):
        head = 0.14 + LINE * max(len(cell.head(width - 0.2)) for cell in row)
        height = head + max(cell.height for cell in row)
        if pages[-1] and sum(each[2] for each in pages[-1]) + height > TALLEST:
            pages.append([])
        pages[-1].append((row, head, height))
    for number, page in enumerate(pages):
        results: list[Result] = []
        with house_style():
            top = sum(each[2] for each in page)
            figure = Figure(figsize=(width * len(page[0][0]), top))
            for row, head, height in page:
                for i, cell in enumerate(row):
                    place = Place(figure, i * width + LEFT, top - head, width - LEFT - RIGHT)
                    _draw_head(place, cell.head(width - 0.2), head)
                    results += cell.draw(place)
                top -= height
        more = " (continued)" * (number > 0)
        yield figure_exhibit(figure, name, title + more, caption, words.inputs, notes, results, methods)


def _draw_head(place: Place, lines: list[tuple[str, int | None, bool]], height: float) -> None:
    for i, (text, style, is_title) in enumerate(lines):
        down = 0.12 + i * LINE - height
        place.text(0.08 - LEFT + 0.3 * (not is_title), down, text, weight="bold" if is_title else "normal")
        if style is not None:
            place.key(0.08 - LEFT, down, STYLES[style])
