"""What every writer needs to lay a table out, decided once."""

import re
from functools import lru_cache
from itertools import accumulate, groupby, pairwise
from pathlib import PureWindowsPath

from pmxreport.document.blocks import InputFile, Table
from pmxreport.document.typeface import ems

TEXT_WIDTH = 6.5  # inches: fits both Letter and A4
SIZE = 9  # points: of tables, captions and notes, and the smallest in a report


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
    """As much as fits on one line. The provenance appendix has every file, with its whole hash.

    >>> source_line([InputFile("data/sdtab", "0094ee82b7")], "errors.ipynb", "errors-ledger")
    'Source: sdtab (0094ee82); errors.ipynb. File: errors-ledger.'
    """
    files = [f"{file_name(file.path)} ({file.sha256[:8]})" for file in inputs]
    data = [", ".join(files)]
    data += [f"{', '.join(files[:n])} and {len(files) - n} more" for n in range(len(files) - 1, 0, -1)]
    sources = [*("; ".join(filter(None, [text, notebook])) for text in data), *filter(None, data)]
    lines = [f"Source: {text}. File: {own_file}." for text in sources]
    return next((line for line in lines if SIZE * ems(line) <= 72 * TEXT_WIDTH), lines[-1])


@lru_cache(20_000)
def _tail(cell: str) -> float:
    match = re.search(r" to .*", cell) or re.search(r"\.\d*$", cell)
    return ems(match[0]) if match else 0.0
