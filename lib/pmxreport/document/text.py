"""A block as plain text: what terminals show and what nbval compares."""

import textwrap

from pmxreport.document.blocks import Block, Omitted, Table, Text

WIDTH = 110


def as_text(block: Block) -> str:
    if isinstance(block, Omitted):
        return "Not among the exhibits that the parameters ask for."
    if isinstance(block, Text):
        return "\n".join(_wrap(f"- {text}" if block.bullets else text) for text in block.paragraphs)
    grid = _grid(block) if isinstance(block, Table) else "(figure)"
    notes = [_wrap(f"[{note.mark}] {note.text}" if note.mark else note.text) for note in block.notes]
    return "\n".join(filter(None, [_wrap(block.title), _wrap(block.caption), grid, *notes]))


def _wrap(text: str) -> str:
    return textwrap.fill(text, WIDTH)


def _grid(table: Table) -> str:
    spanners = [column.spanner for column in table.columns]
    lines = [
        [text if text != before else "" for before, text in zip(["", *spanners], spanners, strict=False)]
    ]
    lines.append([column.header for column in table.columns])
    for row in table.rows:
        lines.append([row.cells[0] + (f" [{row.marks}]" if row.marks else ""), *row.cells[1:]])
    full = [line for line in lines if len(line) == len(table.columns)]
    widths = [max(map(len, cells)) for cells in zip(*full, strict=True)]
    return "\n".join(
        "  ".join(
            cell.rjust(width) if column.numeric else cell.ljust(width)
            for cell, width, column in zip(line, widths, table.columns, strict=False)
        ).rstrip()
        for line in lines
        if any(line)
    )
