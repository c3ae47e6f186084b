"""What marks a filled part, so that it is found again and an edit to it shows.

The mark lives on in the code of an ADDIN field, as citations from reference managers do. Word never updates such a
field, and a copy of a sentence takes it along. Content controls would not do: their tags hold 64 characters, and
LibreOffice 7.4 drops them. A number is the result of its field. An exhibit runs from its caption to its source
line, which is the result of its field.
"""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import msgspec
from docx.oxml.ns import qn

from pmxreport.compare.stored import unused
from pmxreport.export.word.exhibits import pixels
from pmxreport.export.word.markup import Element, find
from pmxreport.faults import Refusal
from pmxreport.fill.captions import number_field
from pmxreport.fill.package import Package
from pmxreport.fill.paragraphs import PARAGRAPH, TABLE, Field, Paragraph, has_tracked_changes, text_of
from pmxreport.hashes import sha256

CODE = "ADDIN pmxreport "
BOOKMARK, LABEL = "_PmxExhibit", "_PmxLabel"
"""Start the names of hidden bookmarks: one that tells a caption as ours, and one that a continuation refers to."""
_ON = "[not(@w:val = '0' or @w:val = 'false' or @w:val = 'none' or @w:val = 'auto' or @w:val = '000000')]"
_EMPHASISED = (
    f".//w:r[w:rPr/*[self::w:b or self::w:i or self::w:u or self::w:strike or self::w:highlight or self::w:color]{_ON}]"
    "/w:t/text() | .//w:tc[w:tcPr/w:shd/@w:fill[. != 'auto' and . != 'FFFFFF']]//w:t/text()"
)
_OBJECTS = "count(.//w:drawing | .//w:pict | .//w:object | .//w:sym | .//m:oMath | .//a:srcRect[@*[. != 0]])"
_FIELDS_AND_BREAKS = "count(.//w:fldChar[@w:fldCharType = 'begin'] | .//w:fldSimple | .//w:sectPr)"


class Drawing(msgspec.Struct, array_like=True):
    """A picture's file, with its size in pixels."""

    digest: str
    width: int = 0
    height: int = 0

    def is_still(self, now: "Drawing") -> bool:
        """Word may lower a picture's resolution as it saves."""
        same_shape = abs(now.height * self.width - self.height * now.width) <= 2 * max(
            self.width, self.height
        )
        return now == self or (0 < now.width < self.width and same_shape)


class Record(msgspec.Struct, omit_defaults=True):
    """What the code of a filled part's field says. Documents are kept for years, so fields may only be added."""

    mark: str
    filled: str
    """A number's text, or an exhibit's fingerprint, as it was filled."""
    source: str = ""
    """The digest of the exhibit in the report."""
    separator: str = ""
    """What stands between an exhibit's number and its title."""
    drawings: list[Drawing] = []

    @property
    def code(self) -> str:
        return CODE + msgspec.json.encode(self).decode()


def record_of(field: Field) -> Record | None:
    """None for a field that is not ours."""
    if not field.code.startswith(CODE):
        return None
    try:
        if field.end is not None:
            return msgspec.json.decode(field.code.removeprefix(CODE), type=Record)
    except msgspec.DecodeError:
        pass
    raise Refusal(
        "A filled part was split by a new paragraph, or its field code was changed. Delete it, and type its mark again."
    )


def bookmark_stem(name: str) -> str:
    """Starts the name of the hidden bookmark in an exhibit's caption."""
    return f"{BOOKMARK}{zlib.crc32(name.encode()):08x}_"


@dataclass(eq=False)
class FilledExhibit:
    """An exhibit in the document."""

    record: Record
    blocks: list[Element]
    """From the caption to the source line."""
    edited: bool

    @property
    def refers_elsewhere(self) -> bool:
        """Whether a continuation repeats the number of another caption, as in a copy of the exhibit."""
        own = find(self.blocks[0], ".//w:bookmarkStart/@w:name")
        references = filter(None, map(_label_reference, self.blocks[1:]))
        return any(set(each.code.split()).isdisjoint(own) for each in references)

    @classmethod
    def ending_with(cls, last: Element, record: Record, package: Package) -> "FilledExhibit":
        blocks = [last]
        for block in last.itersiblings(preceding=True):
            blocks.append(block)
            if block.tag == PARAGRAPH and number_field(Paragraph(block)):
                blocks.reverse()
                now = drawings_of(blocks, package)
                intact = (fingerprint(blocks), len(now)) == (record.filled, len(record.drawings))
                intact &= all(map(Drawing.is_still, record.drawings, now))
                # Without the bookmark this may be an earlier caption, and what lies between the writer's own.
                names = find(block, ".//w:bookmarkStart/@w:name")
                if intact or any(name.startswith(bookmark_stem(record.mark)) for name in names):
                    tracked = any(map(has_tracked_changes, _without_captions(blocks)))
                    return cls(record, blocks, tracked or not intact)
                break
        raise Refusal(
            "The caption that belongs to this source line cannot be found. Undo that edit, or delete what is left "
            f"of the exhibit and type {{{{{record.mark}}}}} again."
        )


def _label_reference(block: Element) -> Field | None:
    """The field by which a continuation's caption repeats the exhibit's number."""
    if block.tag != PARAGRAPH:
        return None
    return next((each for each in Paragraph(block).fields if LABEL in each.code), None)


def _without_captions(blocks: list[Element]) -> list[Element]:
    """Word rewrites the captions' numbers, with their formatting and as tracked changes, so only their titles count."""
    return [block for block in blocks[1:] if not _label_reference(block)]


def title_of(caption: Element) -> str:
    """All that follows a caption's number, or the whole of another paragraph."""
    paragraph = Paragraph(caption)
    number = number_field(paragraph) or _label_reference(caption)
    return paragraph.text[number.end if number else 0 :]


def rows_of(table: Element) -> Iterator[list[str]]:
    for row in table.iter(qn("w:tr")):
        yield [text_of(cell.iter(PARAGRAPH)) for cell in row.iter(qn("w:tc"))]


@dataclass(frozen=True)
class LabelledRow:
    """A row of a filled table."""

    label: str
    """The heading above it, and the words of its first cell."""
    marks: str
    """The marks of the table's notes on it."""
    cells: dict[str, Element]
    """Its cells, by the heading of their column."""
    is_header: bool


def labelled_rows(table: Element) -> Iterator[LabelledRow]:
    headers: dict[int, str] = {}
    heading = ""
    for row in find(table, "w:tr[w:tc]"):
        is_header = bool(find(row, "w:trPr/w:tblHeader"))
        cells: dict[str, Element] = {}
        column = 0
        for cell in row.tc_lst:
            if is_header and (words := text_of(cell.iter(PARAGRAPH))):
                for i in range(column, column + cell.grid_span):
                    headers[i] = ", ".join(filter(None, [headers.get(i), words]))
            cells[unused(headers.get(column, f"column {column + 1}"), cells)] = cell
            column += cell.grid_span
        first = row.tc_lst[0]
        marks = "".join(find(first, ".//w:r[w:rPr/w:vertAlign]/w:t/text()"))
        label = text_of(first.iter(PARAGRAPH)).removesuffix(marks)
        if first.grid_span > 1 and not is_header:
            heading = f"{label}, "
        else:
            label = heading + label
        yield LabelledRow(label, marks, cells, is_header)


def pictures_of(blocks: list[Element]) -> list[str]:
    return [str(key) for block in blocks for key in find(block, ".//a:blip/@r:embed")]


def drawings_of(blocks: list[Element], package: Package) -> list[Drawing]:
    files = map(package.picture, pictures_of(blocks))
    return [Drawing(sha256(file)[:16], *pixels(file)) for file in files]


def fingerprint(blocks: list[Element]) -> str:
    """Of an exhibit's words, emphasis and objects: what an edit changes, and saving in another program does not."""
    words: list[object] = []
    for block in blocks:
        if block.tag == TABLE:
            words += rows_of(block)
        else:
            words += filter(None, (" ".join(title_of(each).split()) for each in block.iter(PARAGRAPH)))
    content = _without_captions(blocks)
    emphasised = "".join("".join(text for block in content for text in find(block, _EMPHASISED)).split())
    wordless = sum(find(block, _OBJECTS) for block in blocks[1:])
    wordless += sum(find(block, _FIELDS_AND_BREAKS) for block in content[:-1])
    wordless += len(blocks[1:]) - len(content)  # one field for each continuation
    return sha256(msgspec.json.encode([words, emphasised, wordless]))[:16]
