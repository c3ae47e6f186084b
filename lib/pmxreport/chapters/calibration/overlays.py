"""What shares a panel: the models of one group, or for a single model the levels of one variable."""

from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes

from pmxreport.chapters.calibration.captions import EVERYONE, RiskView, group_name
from pmxreport.chapters.calibration.results import Evaluation, Risk
from pmxreport.data.groups import Grouping
from pmxreport.exhibits.drawing import SERIES
from pmxreport.exhibits.panels import Key, Style
from pmxreport.exhibits.view import pages
from pmxreport.results.groups import levels_of
from pmxreport.stats.values import Floats
from pmxreport.wording import number_text


@dataclass(frozen=True)
class Overlay:
    """The series of one panel. Each has a name, a style, and a result for each period."""

    title: str
    series: list[tuple[str, Style, list[Risk]]]

    @property
    def key(self) -> Key:
        return [(name, style) for name, style, _ in self.series if name]

    @property
    def rows(self) -> list[Risk]:
        return [row for *_, rows in self.series for row in rows]

    def titled(self, *parts: str) -> "Overlay":
        """The same, with further parts in its title."""
        return Overlay(", ".join(filter(None, [self.title, *parts])), self.series)


def columns_for(panels: int, periods: int = 1) -> int:
    """How many panels a row holds: the periods of one variable, where they fit."""
    if periods in (2, 3):
        return periods
    return 2 if panels in (1, 2, 4) else 3


def mark_times(axes: Axes, times: Floats) -> None:
    """Put the x axis's ticks at some times, labelled to four digits."""
    axes.set_xticks(times, [number_text(float(f"{time:.4g}")) for time in times])


def series_style(number: int) -> Style:
    """The style of a series. Past the last colour, the colours come again with other markers and lines."""
    turn, place = divmod(number, len(SERIES))
    return SERIES[(place + turn) % len(SERIES)] | {"color": SERIES[place]["color"]}


def overlays(view: RiskView, evaluations: Sequence[Evaluation], grouping: Grouping) -> list[Overlay]:
    if view.several_models:
        return of_models(view, evaluations, grouping)
    return of_levels(view, evaluations, grouping)


def of_models(view: RiskView, evaluations: Sequence[Evaluation], grouping: Grouping) -> list[Overlay]:
    return [
        Overlay(
            group_name(rows[0]),
            [
                (model, series_style(i), own)
                for i, model in enumerate(view.models)
                if (own := [row for row in rows if view.model(row) == model])
            ],
        )
        for rows in _by_level(evaluations, grouping)
    ]


def of_levels(view: RiskView, evaluations: Sequence[Evaluation], grouping: Grouping) -> list[Overlay]:
    levels = _by_level(evaluations, grouping)
    if levels and levels[0][0].pooled:
        return [Overlay(EVERYONE, [("", series_style(0), levels[0])])]
    return [
        Overlay(grouping.heading, [(rows[0].label, series_style(i), rows) for i, rows in enumerate(some)])
        for some in pages(levels, len(SERIES))
    ]


def _by_level(evaluations: Sequence[Evaluation], grouping: Grouping) -> list[list[Risk]]:
    return [list(rows) for rows in zip(*(levels_of(rows, grouping) for rows in evaluations), strict=True)]
