"""Which parts of a report go on landscape pages, and where the PDF's pages end.

All breaks are chosen together, as Knuth and Plass choose those of a paragraph: each page and each break has a cost,
and the cheapest sequence wins. A figure that does not fit may wait for the next page, while what follows moves up.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from pmxreport.document import layout
from pmxreport.document.blocks import Table
from pmxreport.export.parts import Contents, Heading, Part, Prose
from pmxreport.export.prose import text_of

PAPERS = {"letter": (612, 792), "a4": (595.28, 841.89)}  # points
MARGIN = 72
_SHORT, _LINE = 800, 90  # characters
NEVER = 10_000
"""The cost of a break that is made only if there is no other. A page that is a third empty costs about 10."""
_HOPELESS = 250
"""A place is given up if one further on was reached for so much less."""
_WAITING, _POINTING = 14, 50
"""The costs of a figure's waiting for a page, and of its leaving a section with only a line that points to it."""
_MOST_WAITING = 3
_LEAST_START, _LOST = 60, 50
"""Points: the room that a piece needs to run over a page's end, and what it may lose there."""


def leads_in(parts: list[Part]) -> list[bool]:
    """Whether each part stays on the page of the next: a heading, or a short introduction to an exhibit."""
    leads = [False] * len(parts)
    before_exhibit, length = False, 0
    for i, part in reversed(list(enumerate(parts))):
        if isinstance(part, Heading):
            leads[i], before_exhibit = True, before_exhibit and part.level > 1
        elif isinstance(part, Prose):
            if before_exhibit:
                length += _LINE + len(text_of(part.blocks))
                leads[i] = before_exhibit = length < _SHORT
        else:
            before_exhibit, length = not isinstance(part, Contents), 0
    return leads


def sheets(parts: list[Part], room: float) -> list[tuple[bool, list[tuple[Part, bool]]]]:
    """Runs of parts, each part with whether it leads in to the next, and whether the run is turned.

    A wide table takes its introduction along. Tables between two wide ones of a chapter are turned too,
    since every turn leaves a page unfilled.
    """
    leads = leads_in(parts)
    turned = [False] * len(parts)
    start: int | None = None
    for i, part in enumerate(parts):
        table = getattr(part, "exhibit", None)
        if isinstance(table, Table) and not layout.fits(table, room):
            if start is None:
                start = i
            while start and leads[start - 1] and not turned[start - 1]:
                start -= 1
            turned[start : i + 1] = [True] * (i + 1 - start)
            start = i
        elif not (isinstance(table, Table) or leads[i]) or (isinstance(part, Heading) and part.level == 1):
            start = None
    return [
        (is_turned, [(parts[i], leads[i]) for i in run])
        for is_turned, run in groupby(range(len(parts)), turned.__getitem__)
    ]


@dataclass(eq=False)
class Piece:
    """A heading, a paragraph, a table's row or a whole figure. Lengths are in points."""

    content: dict[str, Any] = field(repr=False)
    above: float = 0
    below: float = 0
    height: float = 0
    hold: float = 0
    """The cost of ending a page after it."""
    opens: float | None = None
    """Of a chapter's heading, which no figure may pass: the cost of not starting a page with it."""
    passing: float = 0
    """Of a section's heading: the cost of its standing before a figure that belongs above it."""
    joined: bool = False
    """Whether it belongs to the table of the piece before it."""
    again: float = 0
    """The height of that table's number and header, which stand above it if it starts a page."""
    flows: bool = False
    """Whether it is so tall that it may run over pages by itself."""
    pointer: "Piece | None" = None
    """Of a figure that may wait: the line that says where it went, if its heading would be left with nothing."""


class _Place(NamedTuple):
    """How far the pages have got: the next piece, and the figures before it that still wait."""

    next: int
    waiting: tuple[int, ...] = ()


def gap(before: Piece, piece: Piece) -> float:
    return max(before.below, piece.above)


def paged(pieces: list[Piece], height: float, ends_report: bool) -> list[list[Piece]]:
    """The pieces on each page, whose text is so high."""
    end = _Place(len(pieces))
    best: dict[_Place, tuple[float, _Place, list[Piece], int]] = {_Place(0): (0, end, [], 0)}
    reached = {_Place(0)}
    while (start := min(reached, key=lambda place: (place.next, -len(place.waiting)))) != end:
        reached.remove(start)
        if any(best[further][0] + _HOPELESS < best[start][0] for further in reached):
            continue
        page: list[Piece] = []
        for place, used, cost in _endings(pieces, start, height, page):
            empty = max(1 - used / height, 0)
            cost += best[start][0] + _cost_of_emptiness(empty, last=ends_report and place == end)
            if place.next < len(pieces) and pieces[place.next].joined:
                cost += 60 * empty  # a table that goes on had better reach the foot of the page
            if place not in best or cost < best[place][0]:
                best[place] = cost, start, page, len(page)
                reached.add(place)
    pages = []
    while end != _Place(0):
        _, end, page, count = best[end]
        pages.append(page[:count])
    return pages[::-1]


def _cost_of_emptiness(empty: float, last: bool) -> float:
    """The cost of leaving this share of a page empty. The report's last page has only to hold more than a few lines."""
    if last:
        return 25 if empty > 0.7 else 0
    cost = 100 * empty**2 + 500 * max(empty - 0.38, 0)
    if empty > 0.48:
        cost += 200
    return cost


def _endings(
    pieces: list[Piece], start: _Place, height: float, page: list[Piece]
) -> Iterator[tuple[_Place, float, float]]:
    """Fill `page`. After each piece, give the place, the height used, and the cost of ending the page there."""
    (i, waiting), used, cost = start, 0.0, 0.0

    def height_with(piece: Piece) -> float:
        return used + piece.height + (gap(page[-1], piece) if page else piece.again)

    def fits(piece: Piece) -> bool:
        return not page or height_with(piece) <= height

    while True:
        if waiting and not (i < len(pieces) and pieces[i].joined) and fits(pieces[waiting[0]]):
            piece, waiting = pieces[waiting[0]], waiting[1:]
        elif i == len(pieces) or (waiting and pieces[i].opens is not None):
            return
        else:
            piece, i = pieces[i], i + 1
            if piece.pointer and (waiting or not fits(piece)):
                waiting += (i - 1,)
                if len(waiting) > _MOST_WAITING:
                    return
                if pieces[i - 2].hold < NEVER:
                    continue
                piece, cost = piece.pointer, cost + _POINTING
        if not fits(piece) and not (
            piece.flows and height_with(piece) - piece.height < height - _LEAST_START
        ):
            return
        used = height_with(piece)
        if page and piece.opens:
            cost += piece.opens
        if waiting:
            cost += piece.passing
        while piece.flows and used > height:
            used, cost = used - height + _LOST, cost + 5
        page.append(piece)
        yield _Place(i, waiting), used, cost + piece.hold + _WAITING * len(waiting)
