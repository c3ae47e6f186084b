"""The widths of a table's columns on paper. A table is turned or split to fit, and never shrunk."""

from dataclasses import dataclass
from itertools import groupby, pairwise

from msgspec.structs import replace

from pmxreport.document import layout
from pmxreport.document.blocks import Table
from pmxreport.document.typeface import ems

# All lengths are in points.
SIZE, INSET, INDENT = layout.SIZE, 3, 7
MOST_UNBROKEN_ROWS = 12
"""A longer table may run over pages."""
ROWS_TOGETHER = 3
"""The fewest of its rows on one page."""
_MARGINS = 2 * INSET + 0.5
_MOST_BETWEEN_WORDS = 24
_PHRASE = 80
"""Text up to this width stays on one line."""
_WORD = (140, 325)
"""The widest unbroken word of the first column and of the others, where a SHA-256 must fit."""


@dataclass(frozen=True)
class TablePart:
    """As many of a table's columns as fit side by side."""

    table: Table
    widths: list[float]


def fits(table: Table, room: float) -> bool:
    return sum(_needs(table)[0]) <= room


def panels(table: Table, room: float) -> list[TablePart]:
    """The table in one panel, or else in several that each repeat its first column."""
    needs = _needs(table)
    least = needs[0]
    runs, worded = [[0]], not any(column.numeric for column in table.columns)
    for i in range(1, len(least)):
        if len(runs[-1]) > 1 and sum(least[j] for j in runs[-1]) + least[i] > room:
            runs.append([0])
        runs[-1].append(i)
    return [
        TablePart(_select(table, run), _fitted([[widths[i] for i in run] for widths in needs], room, worded))
        for run in runs
    ]


def broken(text: str, width: float, bold: bool = False) -> str:
    """The text with line breaks inside those words that are wider than their column.

    >>> broken("an 0123456789", 40)
    'an 012345\\n6789'
    """
    room = (width - 2 * INSET) / SIZE
    if ems(text, bold) <= room:
        return text
    done, used = [], 0.0
    for character in text:
        used = 0 if character.isspace() else used + ems(character, bold)
        if used > room:
            done.append("\n")
            used = ems(character, bold)
        done.append(character)
    return "".join(done)


def lines(text: str, width: float, bold: bool = False) -> int:
    """How many lines a text takes in a column, at most.

    >>> lines("one two three", 45), lines("one", 45)
    (2, 1)
    """
    room, count = (width - 2 * INSET) / SIZE, 0
    for line in text.splitlines():
        used, count = 0.0, count + 1
        for word in line.split(" ") if ems(line, bold) > room else ():
            if used and used + ems(word, bold) > room:
                used, count = 0, count + 1
            used += ems(f"{word} ", bold)
    return max(count, 1)


def _needs(table: Table) -> list[list[float]]:
    """The widths of the columns: the least, those at which only headers wrap, and those at which nothing does."""
    rows = [
        (row, pads)
        for row, pads in zip(table.rows, layout.paddings(table), strict=True)
        if row.kind != "heading"
    ]
    indent = INDENT * (len(rows) < len(table.rows))
    least, unwrapped, natural = [], [], []
    for i, column in enumerate(table.columns):
        texts = [row.cells[i] + ("" if i else row.marks) for row, _ in rows]
        whole = SIZE * max(
            (ems(text) + pads[i] for text, (_, pads) in zip(texts, rows, strict=True)), default=0
        )
        word = SIZE * max(_longest_word(" ".join(texts)), _longest_word(column.header, bold=True))
        needed = max(whole if column.numeric else min(whole, _PHRASE), min(word, _WORD[i > 0]))
        around = _MARGINS + (0 if i else indent)
        least.append(needed + around)
        unwrapped.append(max(needed, whole) + around)
        natural.append(max(needed, whole, SIZE * ems(column.header, bold=True)) + around)
    for spanner, members in groupby(range(len(least)), lambda i: table.columns[i].spanner):
        run = list(members)
        for widths, width in (least, _longest_word(spanner, bold=True)), (natural, ems(spanner, bold=True)):
            lack = min(SIZE * width, _WORD[1]) + _MARGINS - sum(widths[i] for i in run)
            for i in run:
                widths[i] += max(lack, 0) / len(run)
    unwrapped = list(map(max, least, unwrapped))
    return [least, unwrapped, list(map(max, unwrapped, natural))]


def _longest_word(text: str, bold: bool = False) -> float:
    return max((ems(word, bold) for word in set(text.split())), default=0)


def _fitted(needs: list[list[float]], room: float, worded: bool) -> list[float]:
    """Each need is met before the next. Columns of words alone stay close, and the last takes what is left."""
    if sum(needs[0]) >= room:
        return [width * room / sum(needs[0]) for width in needs[0]]
    for less, more in pairwise(needs):
        if sum(more) > room:
            share = (room - sum(less)) / (sum(more) - sum(less))
            return [low + share * (high - low) for low, high in zip(less, more, strict=True)]
    each = min((room - sum(more)) / len(more), _MOST_BETWEEN_WORDS if worded else room)
    widths = [width + each for width in more[:-1]]
    return [*widths, room - sum(widths)]


def _select(table: Table, columns: list[int]) -> Table:
    rows = [
        row if row.kind == "heading" else replace(row, cells=[row.cells[i] for i in columns])
        for row in table.rows
    ]
    return replace(table, columns=[table.columns[i] for i in columns], rows=rows)
