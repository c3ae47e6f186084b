"""What a fill changes, old beside new, in the words of the terminal."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from pmxreport.compare.changes import Change, changed_cells
from pmxreport.compare.definitions import changed_lines, sentences
from pmxreport.compare.diff import aligned
from pmxreport.compare.stored import unused
from pmxreport.export.word.markup import Element
from pmxreport.fill.filled import labelled_rows, pictures_of, title_of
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
            taken: set[str] = set()
            for row in (row for row in labelled_rows(table) if len(row.cells) > 1 and not row.is_header):
                taken.add(label := unused(row.label, taken))
                texts = cells.setdefault(label, {})  # a table in panels has each row several times
                for column, cell in list(row.cells.items())[1:]:
                    texts[column] = text_of(cell.iter(PARAGRAPH))
                if row.marks:
                    texts["footnote"] = row.marks
        lines = [" ".join(title_of(block).lstrip(".:").split()) for block in blocks if block.tag == PARAGRAPH]
        return cls(cells, sentences(*lines), [package.picture(key) for key in pictures_of(blocks)])


def exhibit_lines(old: Content, new: Content, everything: bool) -> Iterator[str]:
    changes = [
        *changed_cells("", old.cells, new.cells),
        *(Change("", "Text", *pair) for pair in changed_lines(old.sentences, new.sentences)),
    ]
    if old.pictures != new.pictures:
        yield "  The figure is drawn differently."
    elif not changes:
        yield "  Only its layout, its fields or its tracked changes differ."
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
