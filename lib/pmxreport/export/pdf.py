"""The report as a PDF, set by Typst.

Its parts become the pieces that pages are filled with, whose content is what the template draws. A table's rows are
pieces of their own, and those that share a page are drawn together.

All breaks are chosen together, as Knuth and Plass choose those of a paragraph: each page and each break has a cost,
and the cheapest sequence wins. A figure that does not fit may wait for the next page, while what follows moves up.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from pmxreport import __version__
from pmxreport.document import layout
from pmxreport.document.blocks import CONTINUED, Figure, Table
from pmxreport.document.layout import MARGIN, PAPERS
from pmxreport.export.exporter import ReportExporter
from pmxreport.export.parts import Contents, Document, Heading, Listing, Picture, Placed, Prose, sheets
from pmxreport.export.typesetter import Typesetter, typesetter

_LEAST_SHRINK = 0.6
_ESCAPE_CODE_OR_FORMULA = re.compile(r"\\.|(`+).*?\1|(?P<formula>\$(?:\\.|[^$\\])*\$)", re.DOTALL)
APART = 16
"""Points above and below an exhibit."""
ROW = {"edge": 6.3, "leading": 4.5, "pad": 3.4, "heading": 2, "again": 15}
"""Points: a row's letters, the space between its lines and around them, more above a group's heading, and the
line that continues a table. Rows are too many to have Typst measure each."""
UPRIGHT_MARGIN = 60
"""Points above and below the text of an upright page. Its head and foot stay 3/8 in from the edge."""
LENGTHS = {"margin": MARGIN, "upright": UPRIGHT_MARGIN, "size": layout.SIZE, "inset": layout.INSET, **ROW}
_MOST_BOOKMARK_LEVELS = 4
_PARAGRAPHS_APART, _SPARE = 11.4, 2  # points
NEVER = 10_000
"""The cost of a break that is made only if there is no other. A page that is a third empty costs about 10."""
_HOPELESS = 250
"""A place is given up if one further on was reached for so much less."""
_WAITING, _POINTING = 14, 50
"""The costs of a figure's waiting for a page, and of its leaving a section with only a line that points to it."""
_MOST_WAITING = 3
_LEAST_START, _LOST = 60, 50
"""Points: the room that a piece needs to run over a page's end, and what it may lose there."""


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


@dataclass
class Sheet:
    """A run of pages that are all upright or all turned, with the width and height of their text."""

    turned: bool
    width: float
    height: float
    pieces: list[Piece] = field(default_factory=list)
    grids: list["Grid"] = field(default_factory=list)


class PDFReport(ReportExporter):
    """`jupyter nbconvert --to pmxreport-pdf`"""

    file_extension = ".pdf"
    output_mimetype = "application/pdf"
    export_from_notebook = "Study report (PDF)"

    def write(self, document: Document) -> bytes:
        front = document.study.front
        settings = {
            "title": document.title,
            "front": front,
            "facts": document.facts,
            "signers": front.signers,
            "running_title": document.running_title,
            "version": __version__,
            "paper": PAPERS[front.paper],
            "lengths": LENGTHS,
        }
        markups = {key: _with_formulas_mended(markup) for key, markup in document.written("typst").items()}
        sheets = list(sheets_of(document, markups))
        with typesetter("report.typ", document.study) as setter:
            filled = []
            for sheet in sheets:
                _set_heights(sheet, setter, settings)
                pages = paged(sheet.pieces, sheet.height, ends_report=sheet is sheets[-1])
                filled.append({"turned": sheet.turned, "pages": list(map(drawn, pages))})
            return setter.pdf(settings | {"sheets": filled}, front.issued)


def _set_heights(sheet: Sheet, setter: Typesetter, settings: dict[str, Any]) -> None:
    """Ask Typst how high the words and the picture of each piece are."""
    asked = [piece for piece in sheet.pieces if "row" not in piece.content]
    asked += [piece.pointer for piece in asked if piece.pointer]
    heights = setter.ask(settings | {"measure": [(piece.content, sheet.width) for piece in asked]})
    for piece, (words, picture) in zip(asked, heights, strict=True):
        if picture and words + picture > sheet.height:
            piece.content["shrink"] = max((sheet.height - words - 1) / picture, _LEAST_SHRINK if words else 0)
        piece.height = words + picture * piece.content.get("shrink", 1)
    for piece in sheet.pieces:
        piece.flows = piece.height > sheet.height * (1 if "svg" in piece.content else 0.4)
    for grid in sheet.grids:
        grid.measured()


def _with_formulas_mended(markup: str) -> str:
    """Markup without the names of symbols that Typst has dropped, and with bars that it does not space out."""

    def mended(found: re.Match[str]) -> str:
        if not found["formula"]:
            return found[0]
        formula = re.sub(r"\b(times|dot|minus|plus)\.circle\b", r"\1.o", found["formula"])
        return re.sub(r"(?<!\\)\\\|", ' class("normal", bar.v)', formula)

    return _ESCAPE_CODE_OR_FORMULA.sub(mended, markup)


class Grid:
    """One panel of a table: its header and its rows."""

    def __init__(self, panel: layout.TablePart, label: str, first: bool) -> None:
        """Words that are too wide are broken here, since Typst would let them run over the next column."""
        table, widths = panel.table, panel.widths
        self.label = label
        self.header = Piece(
            {
                "kind": "grid",
                "widths": widths,
                "numeric": [column.numeric for column in table.columns],
                "spanners": layout.spanners(table),
                "headers": [
                    layout.broken(column.header, width, bold=True)
                    for column, width in zip(table.columns, widths, strict=True)
                ],
                "rows": [],
            },
            joined=bool(label) or not first,
        )
        if not (first and label):  # or it follows its caption
            self.header.above = APART
        if label:
            self.header.again = ROW["again"]
        if table.rows:
            self.header.hold = NEVER
        self.rows = list(self._rows(table, widths))

    def _rows(self, table: Table, widths: list[float]) -> Iterator[Piece]:
        group = None
        details = zip(table.rows, layout.paddings(table), layout.nesting(table), _holds(table), strict=True)
        for row, paddings, nested, hold in details:
            indent, bold = layout.INDENT if nested else 0, row.kind == "heading"
            rooms, ending, padding = [widths[0] - indent, *widths[1:]], row.marks, 2 * ROW["pad"]
            if bold:  # a group's heading, which may be said again as continued
                rooms, group = [sum(widths)], None
                ending += CONTINUED
                padding += ROW["heading"]
            cells = [layout.broken(*pair, bold) for pair in zip(row.cells, rooms, strict=True)]
            lines = layout.lines(cells[0] + ending, rooms[0], bold)
            for i in range(1, len(cells)):
                if not table.columns[i].numeric:
                    lines = max(lines, layout.lines(cells[i], rooms[i], bold))
            height = lines * ROW["edge"] + (lines - 1) * ROW["leading"] + padding
            content = {
                "kind": row.kind,
                "marks": row.marks,
                "indent": indent,
                "cells": cells,
                "paddings": paddings,
            }
            piece = Piece(
                {"row": content, "grid": self, "group": group}, height=height, hold=hold, joined=True
            )
            if bold:
                group = piece
            yield piece

    def measured(self) -> None:
        """Tell each row what stands above it at the top of a page, once the header has its height."""
        for row in self.rows:
            row.again = self.header.again + self.header.height
            if group := row.content["group"]:
                row.again += group.height


def _holds(table: Table) -> list[float]:
    """The cost of a break after each row. It is least between groups, and no page gets only a row or two."""
    kinds = [row.kind for row in table.rows]
    holds: list[float] = [0] * len(kinds)
    body = [i for i, kind in enumerate(kinds) if kind != "heading"]
    for i, (kind, following) in enumerate(pairwise(kinds)):
        above = bisect_right(body, i)
        if kind == "heading":
            holds[i] = NEVER
        elif min(above, len(body) - above) < layout.ROWS_TOGETHER:
            holds[i] = NEVER / 2
        else:
            holds[i] = 8 if following == "heading" or len(body) == len(kinds) else 18
            parts_a_few = "heading" in (*kinds[i - 2 : i], *kinds[i + 2 : i + 4]) or following == "total"
            if parts_a_few and following != "heading":
                holds[i] += 25
            if len(kinds) <= layout.MOST_UNBROKEN_ROWS:
                holds[i] += 150
    return holds


def drawn(page: list[Piece]) -> list[dict[str, Any]]:
    """What the template draws on a page: rows join their header, which is repeated if it stood on an earlier one."""
    items: list[dict[str, Any]] = []
    before = None
    for grid, run in groupby(page, lambda piece: piece.content.get("grid")):
        pieces = list(run)
        if grid is None:
            for piece in pieces:
                place = {"gap": gap(before, piece) if before else 0, "flows": piece.flows}
                items.append(piece.content | place)
                before = piece
            continue
        rows = [piece.content["row"] for piece in pieces]
        if before is not grid.header:
            items.append(grid.header.content | {"gap": 0, "again": grid.label})
            if group := pieces[0].content["group"]:
                heading = group.content["row"]
                rows.insert(0, heading | {"cells": [heading["cells"][0] + CONTINUED]})
        items[-1] |= {"rows": rows, "flows": True}
        if pieces[-1] is not grid.rows[-1]:
            items[-1]["more"] = grid.label
        before = pieces[-1]
    return items


def sheets_of(document: Document, markups: dict[int, str]) -> Iterator[Sheet]:
    """The sheets of a report. `markups` has each heading and paragraph as Typst reads it, by its `id`."""
    across, down = PAPERS[document.study.front.paper]
    level = 1
    for turned, run in sheets(document.parts, 72 * layout.TEXT_WIDTH):
        sheet = Sheet(turned, 72 * layout.TEXT_WIDTH, down - 2 * UPRIGHT_MARGIN - _SPARE)
        if turned:
            sheet.width, sheet.height = down - 2 * MARGIN, across - 2 * MARGIN - _SPARE
        for part, leads in run:
            if isinstance(part, Heading):
                level = part.level
                _keep_closing_words(sheet.pieces)
                sheet.pieces.append(_heading(markups[id(part)], part.level, part.number, part.anchor))
            elif isinstance(part, Contents):
                sheet.pieces += _contents(document, markups)
            elif isinstance(part, Prose):
                content = {"kind": "prose", "markup": markups[id(part)]}
                sheet.pieces.append(Piece(content, below=_PARAGRAPHS_APART, hold=NEVER if leads else 0))
            elif isinstance(part, Placed | Listing | Picture):
                _add_exhibit(sheet, part, min(level + 1, _MOST_BOOKMARK_LEVELS))
        yield sheet


def _heading(markup: str, level: int, number: str = "", anchor: str = "") -> Piece:
    content = {"kind": "heading", "markup": markup, "level": level, "number": number, "anchor": anchor}
    if level > 1:
        return Piece(content, 18, 10, hold=NEVER, passing=20)
    if not number:
        return Piece(content, 30, 12, hold=NEVER, opens=25)
    return Piece(content, 30, 12, hold=NEVER, opens=4 if number[0].isalpha() else 12)


def _keep_closing_words(pieces: list[Piece]) -> None:
    """Discourage a page break before a section's last paragraph."""
    if len(pieces) > 1 and all(piece.content.get("kind") == "prose" for piece in pieces[-2:]):
        pieces[-2].hold += 15


def _contents(document: Document, markups: dict[int, str]) -> Iterator[Piece]:
    lists: dict[str, list[dict[str, Any]]] = {"Contents": []}
    for part in document.contents:
        entry = {"anchor": part.anchor, "number": part.number, "markup": markups[id(part)]}
        lists["Contents"].append(entry | {"bold": part.level == 1})
    for kind, exhibits in document.lists.items():
        lists[f"{kind}s"] = [
            {"anchor": each.anchor, "number": each.number, "title": each.exhibit.title, "bold": False}
            for each in exhibits
        ]
    for title, entries in lists.items():
        yield _heading(title, 1 if title == "Contents" else 2)
        for n, entry in enumerate(entries, 1):
            piece = Piece({"kind": "entry", **entry}, above=5, hold=5)
            if entry["bold"]:
                piece.above, piece.hold = 7, 30
            if n == len(entries):
                piece.hold = 0
            elif min(n, len(entries) - n) < layout.ROWS_TOGETHER:
                piece.hold = 200
            yield piece


def _add_exhibit(sheet: Sheet, part: Placed | Listing | Picture, level: int) -> None:
    """Add an exhibit's pieces to a sheet. `level` is that of its bookmark."""
    if isinstance(part, Picture):
        content = {"kind": "picture", "svg": part.svg, "width": part.width, "title": part.description}
        sheet.pieces.append(Piece(content, APART, APART))
        return
    words: dict[str, Any] = {}
    if isinstance(part, Placed):
        words = {name: getattr(part.in_report.exhibit, name) for name in ("title", "caption", "notes")}
        words |= {name: getattr(part, name) for name in ("label", "anchor", "source")}
        words |= {"level": level, "bookmarked": not part.continues}
    if isinstance(part.exhibit, Figure):
        content = {"kind": "figure", **words, "svg": part.exhibit.svg, "width": part.exhibit.width}
        pointer = Piece({"kind": "pointer", **words}, below=_PARAGRAPHS_APART, hold=40)
        sheet.pieces.append(Piece(content, APART, APART, pointer=pointer))
        return
    panels = layout.panels(part.exhibit, sheet.width)
    grids = [Grid(panel, words.get("label", ""), first=panel is panels[0]) for panel in panels]
    pieces = [piece for grid in grids for piece in (grid.header, *grid.rows)]
    if words:
        pieces[-1].hold = NEVER
        caption = Piece({"kind": "caption", **words}, APART, 8, hold=NEVER)
        pieces = [caption, *pieces, Piece({"kind": "notes", **words}, 6, joined=True)]
    pieces[-1].below = APART
    sheet.pieces += pieces
    sheet.grids += grids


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
