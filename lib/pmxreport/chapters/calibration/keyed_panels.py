"""Panels on one scale that each hold a few series, under a title and a key, on as many figures as they need."""

import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pmxreport.document.layout import TEXT_WIDTH
from pmxreport.document.typeface import ems
from pmxreport.exhibits.drawing import house_style
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.panels import TALLEST, add_panel
from pmxreport.exhibits.view import ExhibitText, pages
from pmxreport.results.groups import AnyResult

LINE, LEFT, RIGHT, TICKS, LABEL, HANDLE = 0.15, 0.55, 0.2, 0.22, 0.2, 0.33  # inches
Style = dict[str, Any]
Key = list[tuple[str, Style]]


@dataclass(frozen=True)
class Place:
    """Where one panel with its trimmings is drawn: its left edge, its top and its width, in inches."""

    figure: Figure
    x: float
    y: float
    width: float
    last: bool
    """Whether no panel is beneath it, so that it labels the x axis for its column."""

    @property
    def first(self) -> bool:
        """Whether it starts a row, and so labels the y axis for all."""
        return self.x == LEFT

    def panel(self, down: float, height: float, xlabel: str, ylabel: str) -> Axes:
        panel = add_panel(self.figure, self.x, self.y - down - height, self.width, height, small=True)
        panel.set(xlabel=xlabel if self.last else "", ylabel=ylabel if self.first else "")
        panel.yaxis.set_tick_params(labelleft=self.first)
        return panel

    def text(self, across: float, down: float, text: str, **style: Any) -> None:
        inches = self.figure.dpi_scale_trans
        self.figure.text(
            self.x + across, self.y - down, text, transform=inches, va="center_baseline", **style
        )

    def handle(self, across: float, down: float, style: Style) -> None:
        xs = [self.x + across + step for step in (0, 0.14, 0.28)]
        inches = self.figure.dpi_scale_trans
        self.figure.add_artist(Line2D(xs, [self.y - down] * 3, transform=inches, markevery=[1], **style))


@dataclass(frozen=True)
class KeyedPanel:
    """A panel with a title, and a key to the series that it shows."""

    title: str
    key: Key
    draw: Callable[[Place], Iterable[AnyResult]]
    """Draws it, and gives the results that it shows."""
    height: Callable[[float], float]
    """From its width, with all that it puts beneath itself but the label of its x axis."""


def columns_for(panels: int, periods: int = 1) -> int:
    """A row holds the periods of one variable, where they fit."""
    return periods if periods in (2, 3) else min(panels, 2) if panels in (1, 2, 4) else 3


def keyed_figures(
    text: ExhibitText, panels: list[KeyedPanel], columns: int, gap: float = 0.3, widest: float = TEXT_WIDTH
) -> Iterator[Exhibit]:
    width = min((TEXT_WIDTH - LEFT - RIGHT - gap * (columns - 1)) / columns, widest)
    filled: list[list[_Row]] = [[]]
    for some in pages(panels, columns):
        row = _Row(some, width, gap, filled[-1][-1].panels[-1].key if filled[-1] else [])
        if filled[-1] and sum(each.height for each in filled[-1]) + row.height + LABEL > TALLEST:
            filled.append([])
            row = _Row(some, width, gap, [])
        filled[-1].append(row)
    for page in filled:
        results, top = list[AnyResult](), sum(row.height for row in page) + LABEL
        with house_style():
            figure = Figure(figsize=(LEFT + columns * (width + gap) - gap + RIGHT, top))
            for row, beneath in zip(page, [*(len(row.panels) for row in page[1:]), 0], strict=True):
                results += row.draw(figure, top, beneath)
                top -= row.height
        yield text.figure(figure, results)


class _Row:
    """Panels side by side. A key that they share is written once above them, unless the row before has it."""

    def __init__(self, panels: Sequence[KeyedPanel], width: float, gap: float, key_above: Key) -> None:
        self.panels, self._width, self._pitch = panels, width, width + gap
        shared = all(panel.key == panels[0].key for panel in panels)
        room = max(len(panels) * self._pitch - gap, width)
        self._shared = _flowed(panels[0].key, room) if shared and panels[0].key != key_above else []
        self._titles = [textwrap.wrap(panel.title, int((width + RIGHT) * 15)) for panel in panels]
        self._keys = [[] if shared else _flowed(panel.key, width + RIGHT - 0.05) for panel in panels]
        lines = max(len(title) + len(key) for title, key in zip(self._titles, self._keys, strict=True))
        self._head = 0.12 + LINE * (len(self._shared) + lines) + 0.05 * bool(self._shared)
        self.height = self._head + max(panel.height(width) for panel in panels)

    def draw(self, figure: Figure, top: float, beneath: int) -> Iterator[AnyResult]:
        for i, (panel, title, key) in enumerate(zip(self.panels, self._titles, self._keys, strict=True)):
            place = Place(figure, LEFT + i * self._pitch, top - self._head, self._width, i >= beneath)
            if not i:
                _write(place, 0.12 - self._head, self._shared)
            down = 0.12 - self._head + LINE * len(self._shared) + 0.05 * bool(self._shared)
            for j, line in enumerate(title):
                place.text(0, down + j * LINE, line, weight="bold")
            _write(place, down + LINE * len(title), key)
            yield from panel.draw(place)


_Lines = list[list[tuple[float, str, Style | None]]]


def _flowed(key: Key, room: float) -> _Lines:
    """The entries in lines of a width, each with its distance from the left. A long one takes several lines."""
    lines: _Lines = []
    used = room
    for label, style in key:
        for i, part in enumerate(textwrap.wrap(label, int((room - HANDLE) * 16)) or [""]):
            needed = HANDLE + ems(part) * 9 / 72
            if i or used + needed > room:
                lines.append([])
                used = 0
            lines[-1].append((used, part, None if i else style))
            used += needed + 0.15
    return lines


def _write(place: Place, down: float, lines: _Lines) -> None:
    for i, line in enumerate(lines):
        for across, label, style in line:
            place.text(across + HANDLE, down + i * LINE, label)
            if style:
                place.handle(across, down + i * LINE, style)
