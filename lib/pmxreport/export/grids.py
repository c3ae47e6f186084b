"""A table in the PDF: its rows are pieces of their own, and those that share a page are drawn together."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from pmxreport.document import columns, layout
from pmxreport.document.blocks import CONTINUED, Table
from pmxreport.export.breaks import NEVER, Piece, gap

APART = 16
"""Points above and below an exhibit."""
ROW = {"edge": 6.3, "leading": 4.5, "pad": 3.4, "heading": 2, "again": 15}
"""Points: a row's letters, the space between its lines and around them, more above a group's heading, and the
line that continues a table. Rows are too many to have Typst measure each."""


class Grid:
    """One panel of a table: its header and its rows."""

    def __init__(self, panel: columns.TablePart, label: str, first: bool) -> None:
        """Typst lets a word that is too wide run over the next column, so such words are broken here."""
        table, widths = panel.table, panel.widths
        self.label = label
        self.header = Piece(
            {
                "kind": "grid",
                "widths": widths,
                "numeric": [column.numeric for column in table.columns],
                "spanners": layout.spanners(table),
                "headers": [
                    columns.broken(column.header, width, bold=True)
                    for column, width in zip(table.columns, widths, strict=True)
                ],
                "rows": [],
            },
            above=APART if not first or not label else 0,
            hold=NEVER if table.rows else 0,
            joined=bool(label) or not first,
            again=ROW["again"] * bool(label),
        )
        self.rows = list(self._rows(table, widths))

    def _rows(self, table: Table, widths: list[float]) -> Iterator[Piece]:
        group, worded = None, [i for i, column in enumerate(table.columns) if not (i and column.numeric)]
        details = zip(table.rows, layout.paddings(table), layout.nesting(table), _holds(table), strict=True)
        for row, paddings, nested, hold in details:
            indent, bold = columns.INDENT * nested, row.kind == "heading"
            rooms = [sum(widths)] if bold else [widths[0] - indent, *widths[1:]]
            cells = [columns.broken(*pair, bold) for pair in zip(row.cells, rooms, strict=True)]
            texts = [f"{cells[0]}{row.marks}{CONTINUED * bold}", *cells[1:]]
            lines = max(columns.lines(texts[i], rooms[i], bold) for i in worded if i < len(texts))
            height = (
                lines * ROW["edge"] + (lines - 1) * ROW["leading"] + 2 * ROW["pad"] + ROW["heading"] * bold
            )
            content = {
                "kind": row.kind,
                "marks": row.marks,
                "indent": indent,
                "cells": cells,
                "paddings": paddings,
            }
            piece = Piece(
                {"row": content, "grid": self, "group": None if bold else group}, height=height, hold=hold
            )
            piece.joined, group = True, piece if bold else group
            yield piece

    def measured(self) -> None:
        """Once the header has its height."""
        for row in self.rows:
            group = row.content["group"]
            row.again = self.header.again + self.header.height + (group.height if group else 0)


def _holds(table: Table) -> list[float]:
    """The cost of a break after each row. It is least between groups, and no page gets only a row or two."""
    kinds = [row.kind for row in table.rows]
    total, seen, holds = len(kinds) - kinds.count("heading"), 0, list[float]()
    for i, kind in enumerate(kinds[:-1]):
        seen += kind != "heading"
        if kind == "heading" or min(seen, total - seen) < columns.ROWS_TOGETHER:
            holds.append(NEVER if kind == "heading" else NEVER / 2)
            continue
        cost = 8 if kinds[i + 1] == "heading" or "heading" not in kinds else 18
        parts_a_few = "heading" in (*kinds[i - 2 : i], *kinds[i + 2 : i + 4]) or kinds[i + 1] == "total"
        short = len(kinds) <= columns.MOST_UNBROKEN_ROWS
        holds.append(cost + 25 * (parts_a_few and kinds[i + 1] != "heading") + 150 * short)
    return [*holds, 0][: len(kinds)]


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
            items.append(grid.header.content | {"gap": 0, "again": grid.label and grid.label + CONTINUED})
            if group := pieces[0].content["group"]:
                rows.insert(
                    0, group.content["row"] | {"cells": [group.content["row"]["cells"][0] + CONTINUED]}
                )
        items[-1] |= {"rows": rows, "flows": True}
        if pieces[-1] is not grid.rows[-1]:
            items[-1]["more"] = grid.label and f"{grid.label} continues on the next page."
        before = pieces[-1]
    return items
