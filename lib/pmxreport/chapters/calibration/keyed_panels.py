"""Small panels that each hold a few levels, under a title and a key, on as many figures as they need."""

import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pmxreport.document.layout import TEXT_WIDTH
from pmxreport.exhibits.drawing import SERIES, house_style
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.panels import add_panel
from pmxreport.exhibits.view import ExhibitText, pages
from pmxreport.results.groups import AnyResult

LINE, LEFT, RIGHT, TALLEST = 0.14, 0.55, 0.16, 7.3  # inches
LEVELS_PER_PANEL = len(SERIES)


@dataclass(frozen=True)
class Place:
    """Where one panel with its trimmings is drawn: its left edge, its top and its width, in inches."""

    figure: Figure
    x: float
    y: float
    width: float

    def panel(self, down: float, height: float, xlabel: str, ylabel: str, width: float = 0) -> Axes:
        panel = add_panel(
            self.figure, self.x, self.y - down - height, width or self.width, height, small=True
        )
        panel.set(xlabel=xlabel, ylabel=ylabel)
        return panel

    def text(self, across: float, down: float, text: str, **style: Any) -> None:
        self.figure.text(
            self.x + across,
            self.y - down,
            text,
            transform=self.figure.dpi_scale_trans,
            size=8,
            va="center_baseline",
            **style,
        )

    def key(self, down: float, style: dict[str, Any]) -> None:
        xs = [self.x + 0.08 - LEFT + step for step in (0, 0.12, 0.24)]
        self.figure.add_artist(
            Line2D(xs, [self.y - down] * 3, transform=self.figure.dpi_scale_trans, markevery=[1], **style)
        )


@dataclass(frozen=True)
class KeyedPanel:
    """A small panel with a title, and a key to the levels that it shows."""

    title: str
    keys: list[str]
    """The labels of its series, in the order of `SERIES`."""
    height: float
    draw: Callable[[Place], Iterable[AnyResult]]
    """Draws it, and gives the results that it shows."""

    @classmethod
    def of(
        cls,
        levels: Sequence[AnyResult],
        about: Sequence[str],
        height: float,
        draw: Callable[[Place], Iterable[AnyResult]],
        remarks: Sequence[str] = (),
    ) -> "KeyedPanel":
        """The panel of some levels of one variable, each with a remark if any are given."""
        remarks = remarks or [""] * len(levels)
        if levels[0].pooled:
            return cls(", ".join(["All subjects", *about]) + remarks[0], [], height, draw)
        keys = [row.level + remark for row, remark in zip(levels, remarks, strict=True)]
        return cls(", ".join([levels[0].subgroup, *about]), keys, height, draw)

    def head(self, width: float) -> list[tuple[str, int | None, bool]]:
        """Its lines above the panel: the text, the series whose key starts there, and whether it is the title."""
        lines: list[tuple[str, int | None, bool]] = [
            (line, None, True) for line in textwrap.wrap(self.title, int(width * 15.5))
        ]
        for i, key in enumerate(self.keys):
            lines += [
                (line, None if j else i, False)
                for j, line in enumerate(textwrap.wrap(key, int((width - 0.3) * 16)))
            ]
        return lines


def columns_for(panels: int) -> int:
    return 2 if panels in (1, 2, 4) else 3


def keyed_figures(text: ExhibitText, panels: list[KeyedPanel], columns: int) -> Iterator[Exhibit]:
    width = TEXT_WIDTH / columns
    filled: list[list[tuple[Sequence[KeyedPanel], float, float]]] = [[]]
    for row in pages(panels, columns):
        head = 0.14 + LINE * max(len(panel.head(width - 0.2)) for panel in row)
        height = head + max(panel.height for panel in row)
        if filled[-1] and sum(tall for *_, tall in filled[-1]) + height > TALLEST:
            filled.append([])
        filled[-1].append((row, head, height))
    for page in filled:
        results, top = list[AnyResult](), sum(tall for *_, tall in page)
        with house_style():
            figure = Figure(figsize=(width * len(page[0][0]), top))
            for row, head, height in page:
                for i, panel in enumerate(row):
                    place = Place(figure, i * width + LEFT, top - head, width - LEFT - RIGHT)
                    for j, (line, series, is_title) in enumerate(panel.head(width - 0.2)):
                        down = 0.12 + j * LINE - head
                        place.text(
                            (0.08 if is_title else 0.38) - LEFT,
                            down,
                            line,
                            weight="bold" if is_title else "normal",
                        )
                        if series is not None:
                            place.key(down, SERIES[series])
                    results += panel.draw(place)
                top -= height
        yield text.figure(figure, results)
