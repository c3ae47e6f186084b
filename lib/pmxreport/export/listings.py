"""Users' DataFrames and plain Markdown tables as tables of our own, so that they are laid out alike."""

import re
from typing import Any

from pmxreport.document.blocks import Column, Row, Table, Text
from pmxreport.export.pandoc import Node
from pmxreport.export.parts import Listing, Part, Prose
from pmxreport.export.prose import nodes, text_of

_PLAIN = {"Plain", "Str", "Space", "SoftBreak"}
_NUMBER = re.compile(r"[-+−<>]?[\d,]*\.?\d+([eE][-+]?\d+)?%?|-?inf|NaN|<NA>|None|NE|\.\.\.|")


def with_listings(parts: list[Part]) -> list[Part]:
    """A table with formulas, links or emphasis in its cells stays prose."""
    done: list[Part] = []
    for part in parts:
        if type(part) is Prose and part.blocks[0]["t"] == "Table" and _is_plain(part.blocks[0]):
            if caption := text_of(part.blocks[0]["c"][1]):
                done.append(Text([caption]))
            done.append(Listing(_table(part.blocks[0])))
        else:
            done.append(part)
    return done


def _rows(table: Node) -> tuple[list[Any], list[Any]]:
    _, _, _, head, bodies, foot = table["c"]
    return head[1], [*(row for body in bodies for row in body[2] + body[3]), *foot[1]]


def _is_plain(table: Node) -> bool:
    head, body = _rows(table)
    cells = [cell[4] for row in head + body for cell in row[1]]
    return bool(head and cells) and {node["t"] for node in nodes(cells)} <= _PLAIN


def _table(table: Node) -> Table:
    alignments = [alignment["t"] for alignment, _ in table["c"][2]]
    head, body = (_grid(rows, len(alignments)) for rows in _rows(table))
    columns = []
    for i, alignment in enumerate(alignments):
        *upper, lower = [row[i] for row in head if row[i]] or [""]
        numbers = alignment == "AlignDefault" and all(_NUMBER.fullmatch(row[i]) for row in body)
        columns.append(Column(lower, i > 0 and (numbers or alignment == "AlignRight"), ", ".join(upper)))
    return Table(name="", title="", columns=columns, rows=[Row(cells) for cells in body])


def _grid(rows: list[Any], width: int) -> list[list[str]]:
    """The text at each position. A merged cell's is repeated, so that every row stands alone on any page."""
    texts: dict[tuple[int, int], str] = {}
    for y, (_, cells) in enumerate(rows):
        x = 0
        for _, _, down, across, blocks in cells:
            while (y, x) in texts:
                x += 1
            texts |= {(y + j, x + i): text_of(blocks) for j in range(down) for i in range(across)}
    return [[texts.get((y, x), "") for x in range(width)] for y in range(len(rows))]
