"""What a fill changes, old beside new, in the words of the terminal."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from docx.oxml.ns import qn

from pmxreport.compare.changes import Change, changed_cells
from pmxreport.compare.definitions import changed_lines, sentences
from pmxreport.compare.diff import aligned
from pmxreport.compare.stored import unused
from pmxreport.export.word.markup import Element, find
from pmxreport.fill.filled import pictures_of, title_of
from pmxreport.fill.package import Package
from pmxreport.fill.paragraphs import PARAGRAPH, TABLE, Paragraph, text_of
from pmxreport.fill.survey import NumberSlot
from pmxreport.wording import counted

MOST_SHOWN = 12
"""Of the changes to one exhibit."""


@dataclass(frozen=True)
class Content:
    """What an exhibit in the document says."""

    cells: dict[str, dict[str, str]]
    """By row and column."""
    sentences: list[str]
    pictures: list[bytes]

    @classmethod
    def of(cls, blocks: list[Element], package: Package) -> "Content":
        cells: dict[str, dict[str, str]] = {}
        for table in (block for block in blocks if block.tag == TABLE):
            for row, found in _cells(table).items():
                cells.setdefault(row, {}).update(found)  # a table in panels
        texts = [" ".join(title_of(block).lstrip(".:").split()) for block in blocks if block.tag == PARAGRAPH]
        return cls(cells, sentences(*texts), [package.picture(key) for key in pictures_of(blocks)])


def exhibit_lines(old: Content, new: Content, everything: bool) -> Iterator[str]:
    changes = [
        *changed_cells("", old.cells, new.cells),
        *(Change("", "Text", *pair) for pair in changed_lines(old.sentences, new.sentences)),
    ]
    if old.pictures != new.pictures:
        yield "  The figure is drawn differently."
    elif not changes:
        yield "  Only its formatting or tracked changes differ."
    shown = changes if everything else changes[:MOST_SHOWN]
    yield from aligned(shown)
    if len(shown) < len(changes):
        yield f"  and {counted(len(changes) - len(shown), 'more change')}, which --all lists"


def sentence_lines(slots: list[NumberSlot]) -> Iterator[str]:
    """Each sentence that has some of these numbers, as it stands, with [old -> new] in their places."""
    for place, here in groupby(slots, lambda slot: slot.place):
        yield place
        for element, found in groupby(here, lambda slot: slot.paragraph):
            own, text = sorted(found, key=lambda slot: slot.start), Paragraph(element).text
            for slot in reversed(own):
                text = f"{text[: slot.start]}\0{text[slot.end :]}"
            waiting = iter(own)
            for sentence in re.split(r"(?<=[.!?])\s+(?=[^\sa-z0-9(])", text):
                first, *rest = sentence.split("\0")
                if within := [(next(waiting), after) for after in rest]:
                    line = first + "".join(f"[{slot.old} -> {slot.new}]{after}" for slot, after in within)
                    # Alone in a table's cell, a number does not say what it is.
                    named = "" if re.search(r"[^\W\d]{3}", sentence) else f"  ({within[0][0].mark})"
                    yield f"  {' '.join(line.split())}{named}"


def _cells(table: Element) -> dict[str, dict[str, str]]:
    headers: dict[int, list[str]] = {}
    rows: dict[str, dict[str, str]] = {}
    heading = ""
    for row in table.iterchildren(qn("w:tr")):
        cells = list(row.iterchildren(qn("w:tc")))
        texts = [text_of(cell.iter(PARAGRAPH)) for cell in cells]
        if not cells:
            continue
        if find(row, "w:trPr/w:tblHeader"):
            spread = [text for cell, text in zip(cells, texts, strict=True) for _ in range(cell.grid_span)]
            for i, text in enumerate(spread):
                headers.setdefault(i, []).append(text)
            continue
        marks = "".join(find(cells[0], ".//w:r[w:rPr/w:vertAlign]/w:t/text()"))
        label = texts[0].removesuffix(marks)
        if cells[0].grid_span > 1:
            heading = f"{label}, "
            continue
        named = rows[unused(heading + label, rows)] = {}
        for i, text in enumerate(texts[1:], 1):
            named[unused(", ".join(filter(None, headers.get(i, ()))) or f"column {i + 1}", named)] = text
        named |= {"footnote": marks} if marks else {}
    return rows
