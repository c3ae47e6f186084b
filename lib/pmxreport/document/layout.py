"""What every writer needs to lay a table out: the typeface, and the widths of columns on paper.

A table is turned or split to fit, and never shrunk. The typeface has Arial's widths, so either can stand in for the other.
"""

import re
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import accumulate, groupby, pairwise
from pathlib import Path, PureWindowsPath
from unicodedata import east_asian_width

from msgspec.structs import replace
from PIL import ImageFont

from pmxreport.document.blocks import InputFile, Table

FAMILY = "Liberation Sans"
FONT_FOLDER = Path(__file__).parent / "fonts"
"""Also holds DejaVu Sans, for the symbols and scripts that the family lacks."""
FONT_FILES = sorted(FONT_FOLDER.glob("Liberation*.ttf"))
PAPERS = {"letter": (612, 792), "a4": (595.28, 841.89)}  # points
MARGIN = 72
TEXT_WIDTH = 6.5  # inches: fits both Letter and A4
SIZE = 9  # points: of tables, captions and notes, and the smallest in a report
# All lengths are in points.
INSET, INDENT = 3, 7
MOST_UNBROKEN_ROWS = 12
"""A longer table may run over pages."""
ROWS_TOGETHER = 3
"""The fewest of its rows on one page."""
_MARGINS = 2 * INSET + 0.5
_MOST_BETWEEN_WORDS = 24
_PHRASE = 80
"""Text up to this width stays on one line."""
_WORD_IN_FIRST_COLUMN, _WORD = 140, 325
"""The widest unbroken words. A SHA-256 must fit the other columns."""


@lru_cache(20_000)
def ems(text: str, bold: bool = False) -> float:
    """The width of a text in em: exact where the family has its characters, and else a generous guess.

    >>> ems("−1.5")
    1.974
    """
    return sum(_advance(character, bold) for character in text) / 1000


@cache
def _advance(character: str, bold: bool) -> float:
    """The width of a character, in thousandths of an em."""
    if east_asian_width(character) in "WF":
        return 1000
    return _font(bold).getlength(character)


@cache
def _font(bold: bool) -> ImageFont.FreeTypeFont:
    file = FONT_FOLDER / ("LiberationSans-Bold.ttf" if bold else "LiberationSans-Regular.ttf")
    return ImageFont.truetype(file, 1000, layout_engine=ImageFont.Layout.BASIC)


def slug(*parts: object) -> str:
    """A name that is safe as a file name and as an anchor.

    >>> slug("errors", None, "Body weight (kg)")
    'errors-body-weight-kg'
    """
    words = re.findall(r"[a-z0-9]+", " ".join(str(part) for part in parts if part is not None).lower())
    return "-".join(words)[:80].rstrip("-")


def letters(number: int) -> str:
    """The name of an appendix or a footnote, counted from 1. Past Z the letter is repeated, as Word does.

    >>> [letters(number) for number in (1, 26, 27, 28)]
    ['A', 'Z', 'AA', 'BB']
    """
    repeats, letter = divmod(number - 1, 26)
    return chr(ord("A") + letter) * (repeats + 1)


def paddings(table: Table) -> list[list[float]]:
    """For each cell, the space in em to leave on its right, so that right-aligned numbers line up.

    Numbers line up on the decimal point, and intervals on the word "to".
    """
    tails = [
        [
            _tail(cell) if column.numeric else 0.0
            for cell, column in zip(row.cells, table.columns, strict=False)
        ]
        for row in table.rows
    ]
    widest = [max((row[i] for row in tails if i < len(row)), default=0) for i in range(len(table.columns))]
    return [[round(widest[i] - tail, 3) for i, tail in enumerate(row)] for row in tails]


def spanners(table: Table) -> list[tuple[str, int]]:
    """The upper header row as text and number of columns; empty where there is none."""
    runs = [(text, len(list(run))) for text, run in groupby(column.spanner for column in table.columns)]
    return runs if any(text for text, _ in runs) else []


def nesting(table: Table) -> list[bool]:
    """Whether each row stands under a heading, and is indented. A total after a heading's rows is not one of them."""
    seen = accumulate((row.kind == "heading" for row in table.rows), max)
    kinds = pairwise(["", *(row.kind for row in table.rows)])
    return [
        under and (kind == "body" or (before, kind) == ("heading", "total"))
        for under, (before, kind) in zip(seen, kinds, strict=True)
    ]


def file_name(path: str) -> str:
    """A path without its folders, which may name a user. Either kind of slash separates them."""
    return PureWindowsPath(path).name


def source_line(inputs: list[InputFile], notebook: str, own_file: str) -> str:
    """As much as fits on one line. The provenance appendix has every file, with its hash.

    >>> source_line([InputFile("data/sdtab", "0094ee82b7")], "errors.ipynb", "errors-ledger")
    'Source: sdtab; errors.ipynb. File: errors-ledger.'
    """
    files = [file_name(file.path) for file in inputs]
    data = [", ".join(files)]
    data += [f"{', '.join(files[:n])} and {len(files) - n} more" for n in range(len(files) - 1, 0, -1)]
    sources = [*("; ".join(filter(None, [text, notebook])) for text in data), *filter(None, data)]
    lines = [f"Source: {text}. File: {own_file}." for text in sources]
    return next((line for line in lines if SIZE * ems(line) <= 72 * TEXT_WIDTH), lines[-1])


def _tail(cell: str) -> float:
    match = re.search(r" to .*", cell) or re.search(r"\.\d*$", cell)
    return ems(match[0]) if match else 0.0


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
        if ems(line, bold) <= room:
            continue
        for word in line.split(" "):
            if used and used + ems(word, bold) > room:
                used, count = 0, count + 1
            used += ems(f"{word} ", bold)
    return max(count, 1)


def _needs(table: Table) -> list[list[float]]:
    """The widths of the columns: the least, those at which only headers wrap, and those at which nothing does."""
    rows = [
        (row, pads) for row, pads in zip(table.rows, paddings(table), strict=True) if row.kind != "heading"
    ]
    indent = INDENT if len(rows) < len(table.rows) else 0
    least, unwrapped, natural = [], [], []
    for i, column in enumerate(table.columns):
        texts, around, widest_word = [row.cells[i] for row, _ in rows], _MARGINS, _WORD
        if i == 0:
            texts = [row.cells[0] + row.marks for row, _ in rows]
            around, widest_word = _MARGINS + indent, _WORD_IN_FIRST_COLUMN
        whole = SIZE * max(
            (ems(text) + pads[i] for text, (_, pads) in zip(texts, rows, strict=True)), default=0
        )
        word = SIZE * max(_longest_word(" ".join(texts)), _longest_word(column.header, bold=True))
        needed = max(whole if column.numeric else min(whole, _PHRASE), min(word, widest_word))
        least.append(needed + around)
        unwrapped.append(max(needed, whole) + around)
        natural.append(max(needed, whole, SIZE * ems(column.header, bold=True)) + around)
    for spanner, members in groupby(range(len(least)), lambda i: table.columns[i].spanner):
        run = list(members)
        for widths, width in (least, _longest_word(spanner, bold=True)), (natural, ems(spanner, bold=True)):
            lack = min(SIZE * width, _WORD) + _MARGINS - sum(widths[i] for i in run)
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
