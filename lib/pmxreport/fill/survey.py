"""Find a document's marks and filled parts, and what the report has for each. Nothing is changed here.

A mark lives on in the code of an ADDIN field, as citations from reference managers do. Word never updates such a
field, and a copy of a sentence takes it along. Content controls would not do: their tags hold 64 characters, and
LibreOffice 7.4 drops them. A number is the result of its field. An exhibit runs from its caption to its source
line, which is the result of its field.
"""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain

import msgspec
from docx.oxml.ns import qn

from pmxreport.export.word.exhibits import FIGURE_NAME, pixels
from pmxreport.export.word.markup import Element, Styles, find
from pmxreport.faults import Refusal
from pmxreport.fill.layout import (
    PARAGRAPH,
    PICTURE,
    TABLE,
    Field,
    Outline,
    Paragraph,
    has_tracked_changes,
    must_turn,
    number_field,
    room_at,
    text_of,
)
from pmxreport.fill.marks import Exhibit, Marks, braced, digest
from pmxreport.fill.package import Package
from pmxreport.hashes import sha256
from pmxreport.wording import counted

CODE = "ADDIN pmxreport "
BOOKMARK, LABEL = "_PmxExhibit", "_PmxLabel"
"""Hidden bookmarks' names start so: one tells a caption as ours, and a continuation refers to the other."""
BOOKMARK_NAMES = ".//w:bookmarkStart/@w:name"
_ON = "[not(@w:val = '0' or @w:val = 'false' or @w:val = 'none' or @w:val = 'auto' or @w:val = '000000')]"
_EMPHASISED = (
    f".//w:r[w:rPr/*[self::w:b or self::w:i or self::w:u or self::w:strike or self::w:highlight or self::w:color]{_ON}]"
    "/w:t/text() | .//w:tc[w:tcPr/w:shd/@w:fill[. != 'auto' and . != 'FFFFFF']]//w:t/text()"
)
_OBJECTS = "count(.//w:drawing | .//w:pict | .//w:object | .//w:sym | .//m:oMath | .//a:srcRect[@*[. != 0]])"
_FIELDS_AND_BREAKS = "count(.//w:fldChar[@w:fldCharType = 'begin'] | .//w:fldSimple | .//w:sectPr)"
MOST_FAULTS = 20
_MARK = re.compile(r"\{\{((?:(?!\{\{|\}\}).){0,500})(\}\})?", re.DOTALL)
_CANDIDATES = ".//w:p[.//w:instrText or .//w:fldSimple or contains(., '{')]"
_IN_PLAIN_CONTROL = (
    "ancestor::w:sdt/w:sdtPr[w:text or w:dataBinding or w:date or w:comboBox or w:dropDownList]"
)
_ALT_TEXT = "w:tblPr/w:tblCaption/@w:val | @descr"
_DELETED = "ancestor::w:del | ancestor::w:moveFrom | self::w:tbl[not(.//w:t[not(ancestor::w:moveFrom)])]"


class Drawing(msgspec.Struct, array_like=True):
    """A picture's file, with its size in pixels."""

    digest: str
    width: int = 0
    height: int = 0

    def is_still(self, now: "Drawing") -> bool:
        """Whether a picture is this one. Word may lower its resolution as it saves."""
        distortion = abs(now.height * self.width - self.height * now.width)
        same_shape = distortion <= 2 * max(self.width, self.height)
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
    """The record in a field's code, or None for a field that is not ours."""
    if not field.code.startswith(CODE):
        return None
    if field.end is not None:
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(field.code.removeprefix(CODE), type=Record)
    raise Refusal("A filled part was split by a new paragraph, or its code was changed. Type its mark again.")


def exhibit_record(paragraph: Paragraph) -> Record | None:
    """The record in an exhibit's source line. Other paragraphs have none."""
    records = filter(None, map(record_of, paragraph.fields))
    return next((record for record in records if record.source), None)


def bookmark_stem(name: str) -> str:
    """The start of the name of the hidden bookmark in an exhibit's caption."""
    return f"{BOOKMARK}{zlib.crc32(name.encode()):08x}_"


def _is_edited(blocks: list[Element], record: Record, package: Package) -> bool:
    now = drawings_of(blocks, package)
    same_pictures = len(now) == len(record.drawings) and all(map(Drawing.is_still, record.drawings, now))
    if same_pictures and fingerprint(blocks) == record.filled:
        return any(map(has_tracked_changes, _without_captions(blocks)))
    # Without the bookmark this may be an earlier caption, and what lies between the writer's own.
    if not any(name.startswith(bookmark_stem(record.mark)) for name in find(blocks[0], BOOKMARK_NAMES)):
        raise Refusal(
            "The caption that belongs to this source line cannot be found. Undo that edit, or delete what is "
            f"left of the exhibit and type {braced(record.mark)} again."
        )
    return True


def _refers_elsewhere(blocks: list[Element]) -> bool:
    """Whether a continuation repeats the number of another caption, as in a copy of the exhibit."""
    references = filter(None, map(_label_reference, blocks[1:]))
    return any(set(each.code.split()).isdisjoint(find(blocks[0], BOOKMARK_NAMES)) for each in references)


def _from_caption(source_line: Element) -> list[Element]:
    """The blocks from the nearest caption down to a source line, or that alone if another exhibit ends between."""
    blocks = [source_line]
    for block in source_line.itersiblings(preceding=True):
        blocks.append(block)
        if block.tag == PARAGRAPH:
            paragraph = Paragraph(block)
            if exhibit_record(paragraph):
                break
            if number_field(paragraph):
                return blocks[::-1]
    return [source_line]


def _label_reference(block: Element) -> Field | None:
    """The field by which a continuation's caption repeats the exhibit's number."""
    if block.tag != PARAGRAPH:
        return None
    return next((each for each in Paragraph(block).fields if LABEL in each.code), None)


def _without_captions(blocks: list[Element]) -> list[Element]:
    """The blocks other than captions, whose numbers Word rewrites with new formatting and as tracked changes."""
    return [block for block in blocks[1:] if not _label_reference(block)]


def title_of(caption: Element) -> str:
    """All that follows a caption's number, or the whole of another paragraph."""
    paragraph = Paragraph(caption)
    number = number_field(paragraph) or _label_reference(caption)
    return paragraph.text[number.end :] if number else paragraph.text


def pictures_of(blocks: list[Element]) -> list[str]:
    return [str(key) for block in blocks for key in find(block, ".//a:blip/@r:embed")]


def drawings_of(blocks: list[Element], package: Package) -> list[Drawing]:
    files = map(package.picture, pictures_of(blocks))
    return [Drawing(sha256(file)[:16], *pixels(file)) for file in files]


def fingerprint(blocks: list[Element]) -> str:
    """A hash of an exhibit's words, emphasis and objects. An edit changes it, and saving elsewhere does not."""
    words: list[object] = []
    for block in blocks:
        if block.tag == TABLE:
            for row in block.iter(qn("w:tr")):
                words.append([text_of(cell.iter(PARAGRAPH)) for cell in row.iter(qn("w:tc"))])
        else:
            words += filter(None, (" ".join(title_of(each).split()) for each in block.iter(PARAGRAPH)))
    content = _without_captions(blocks)
    emphasised = "".join("".join(text for block in content for text in find(block, _EMPHASISED)).split())
    wordless = sum(find(block, _OBJECTS) for block in blocks[1:])
    wordless += sum(find(block, _FIELDS_AND_BREAKS) for block in content[:-1])
    wordless += len(blocks[1:]) - len(content)  # one field for each continuation
    return sha256(msgspec.json.encode([words, emphasised, wordless]))[:16]


@dataclass(eq=False)
class NumberSlot:
    """A place for a number: a mark, or a number that was filled in before."""

    noun = "number"
    mark: str
    place: str
    paragraph: Element
    start: int
    end: int
    new: str
    old: str | None = None
    """What stands there, if it was filled before."""
    record: Record | None = None
    field: int = 0
    """Which of the paragraph's fields it is."""

    @property
    def edited(self) -> bool:
        return self.record is not None and self.old not in (self.record.filled, self.new)

    @property
    def current(self) -> bool:
        return self.record is not None and self.old == self.new


@dataclass(eq=False)
class ExhibitSlot:
    """A place for a table or figure."""

    noun = "exhibit"
    mark: str
    blocks: list[Element]
    """Its paragraphs and tables, from the caption to the source line; or the mark's paragraph, which becomes the caption."""
    new: Exhibit
    record: Record | None = None
    """That of its source line, if it was filled before."""
    edited: bool = False
    current: bool = False


Slot = NumberSlot | ExhibitSlot


class Survey:
    """All the places of a document, from the top down. It is refused if any of them cannot be filled."""

    def __init__(self, package: Package, marks: Marks) -> None:
        self.package, self.marks = package, marks
        self.styles = Styles(package.styles)
        self.outline = Outline(package.body, self.styles)
        self.numbers: list[NumberSlot] = []
        self.exhibits: list[ExhibitSlot] = []
        self.foreign: set[str] = set()
        """The text in double braces that is no mark, such as another tool's."""
        self._faults: list[str] = []
        self._in_exhibits: set[Element] = set()
        for story, root in [(None, package.body), *package.stories]:
            self._search(root, story)
        self.exhibits.sort(key=lambda slot: self.outline.position[slot.blocks[0]])
        if faults := list(dict.fromkeys(self._faults)):
            lines = faults[:MOST_FAULTS]
            if len(faults) > MOST_FAULTS:
                lines.append(f"There are {len(faults) - MOST_FAULTS:,} more.")
            raise Refusal(
                f"{package.path}: {counted(len(faults), 'mark')} cannot be filled, so nothing was written.",
                *lines,
                "pmxreport marks REPORT_DIR lists the marks to copy from.",
            )

    def _search(self, root: Element, story: str | None) -> None:
        """Find the filled exhibits first, so that their text is not taken for marks."""
        places = {Paragraph(each): story or self.outline.place[each] for each in find(root, _CANDIDATES)}
        for paragraph, place in places.items():
            with self._noting(place, _quote(paragraph.text)):
                if record := exhibit_record(paragraph):
                    self._filled_exhibit(paragraph.element, record, story)
        for paragraph, place in places.items():
            if paragraph.element not in self._in_exhibits:
                with self._noting(place, _quote(paragraph.text)):
                    _require_no_lost_field(paragraph)
                    self._filled_numbers(paragraph, place)
                    self._new_marks(paragraph, place, story)
        self._note_strays(root, story)
        self._note_marks_out_of_reach(root, story)

    def _filled_exhibit(self, source_line: Element, record: Record, story: str | None) -> None:
        blocks = _from_caption(source_line)
        edited = _is_edited(blocks, record, self.package)
        self._in_exhibits.update(each for block in blocks for each in block.iter(PARAGRAPH))
        _require_room_for_an_exhibit(source_line, story)
        new = self.marks.exhibit(record.mark)
        behind = record.source != digest(new) or _refers_elsewhere(blocks) or self._too_wide(blocks, new)
        mark = self.marks.renamed(record.mark)
        self.exhibits.append(ExhibitSlot(mark, blocks, new, record, edited, current=not (edited or behind)))

    def _too_wide(self, blocks: list[Element], new: Exhibit) -> bool:
        """Whether an exhibit was laid out for a landscape page, and now stands on an upright one."""
        caption, section = blocks[0], self.outline.section.get(blocks[0])
        widest = max(find(block, "sum(w:tblGrid/w:gridCol/@w:w) div 20") for block in blocks)
        sticks_out = widest > room_at(caption, section)[0] + 1
        return sticks_out and must_turn(new, caption, section, self.styles.scale)

    def _note_strays(self, root: Element, story: str | None) -> None:
        """Refuse our tables and figures that are in no exhibit, since nothing would keep them up to date."""
        for element in root.iter(TABLE, PICTURE):
            paragraph = next(chain(element.iter(PARAGRAPH), element.iterancestors(PARAGRAPH)), None)
            if paragraph is None or paragraph in self._in_exhibits or not self._is_made_here(element):
                continue
            words = element.get("descr") or text_of(element.iter(PARAGRAPH))
            with self._noting(story or self.outline.place[paragraph], _quote(words)):
                raise Refusal(
                    "This table or figure has no caption and source line to keep it up to date. Delete it, and type "
                    "its mark. To keep it as your own, give a table another style and other alt text, or insert a "
                    "figure from its file."
                )

    def _is_made_here(self, element: Element) -> bool:
        """Whether a table or picture is ours, by its alt text or else by its style or name. Either may be lost."""
        if find(element, _DELETED):
            return False
        if self.marks.titles.intersection(find(element, _ALT_TEXT)):
            return True
        if element.tag == PICTURE:
            return element.get("name", "").startswith(FIGURE_NAME)
        has_our_style = self.styles.ids["ReportTable"] in find(element, "w:tblPr/w:tblStyle/@w:val")
        return has_our_style and not find(element, "w:tr[not(w:trPr/w:cantSplit)]")

    def _note_marks_out_of_reach(self, root: Element, story: str | None) -> None:
        """Refuse marks in equations and drawings. An equation may have turned the braces into brackets."""
        for element in root.iter(qn("m:oMath"), qn("a:p")):
            text = "".join(find(element, ".//*[local-name() = 't'][not(ancestor::w:del)]/text()"))
            in_braces = any(self.marks.is_ours(found[1]) for found in _MARK.finditer(text))
            if in_braces or any(map(self.marks.names_an_exhibit, re.findall(r"([\w−–-]+)\s*:", text))):
                with self._noting(story or "In an equation or a drawing", _quote(text)):
                    raise Refusal("A number cannot be kept up to date there. Move it to the text beside it.")

    def _filled_numbers(self, paragraph: Paragraph, place: str) -> None:
        for i, field in enumerate(paragraph.fields):
            record = record_of(field)
            if record and not record.source:
                with self._noting(place, braced(record.mark)):
                    old, new = paragraph.result(field), self.marks.text(record.mark)
                    mark, span = self.marks.renamed(record.mark), (field.start, field.start + len(old))
                    self.numbers.append(
                        NumberSlot(mark, place, paragraph.element, *span, new, old, record, i)
                    )

    def _new_marks(self, paragraph: Paragraph, place: str, story: str | None) -> None:
        element = paragraph.element
        for found in _MARK.finditer(paragraph.text):
            mark = " ".join(found[1].split())
            if not self.marks.is_ours(mark):
                self.foreign.add(found[0][:60])
                continue
            with self._noting(place, found[0][:200]):
                if not found[2]:
                    raise Refusal("This mark does not end. Close it with }}.")
                if find(paragraph.node_at(found.start()), _IN_PLAIN_CONTROL):
                    raise Refusal("Its content control takes only plain text. Move it out of that.")
                if ":" in mark:
                    new, renamed = self.marks.text(mark, is_new=True), self.marks.renamed(mark)
                    self.numbers.append(NumberSlot(renamed, place, element, *found.span(), new))
                    continue
                name = self.marks.name(mark)
                if paragraph.text.strip() != found[0]:
                    raise Refusal("An exhibit needs a paragraph of its own. Cite it with Cross-reference.")
                _require_room_for_an_exhibit(element, story)
                if has_tracked_changes(element):
                    raise Refusal("This paragraph is a tracked change. Accept it first.")
                self.exhibits.append(ExhibitSlot(name, [element], self.marks.exhibit(name)))

    @contextmanager
    def _noting(self, place: str, what: str) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            self._faults.append(f"{place}, {what}\n  {refusal}")


def _require_room_for_an_exhibit(paragraph: Element, story: str | None) -> None:
    if story or find(paragraph, "ancestor::w:txbxContent"):
        raise Refusal("Word numbers tables and figures only in the main text. Move it there.")


def _quote(text: str) -> str:
    return f'"{text[:60]}"'


def _require_no_lost_field(paragraph: Paragraph) -> None:
    """Refuse a number or an exhibit that has lost its field, as it would silently go out of date."""
    if f"{CODE}{{" in paragraph.text:
        raise Refusal(
            "A filled part's field has become plain text, as happens in a content control that LibreOffice saves. "
            "Delete it with its number, and type its mark again outside the control."
        )
    ours = find(paragraph.element, f".//w:bookmarkStart[starts-with(@w:name, '{BOOKMARK}')]")
    if ours and number_field(paragraph):
        raise Refusal(
            "This exhibit has lost its source line, which keeps it up to date. Undo that edit, or delete the exhibit "
            "with its caption and type its mark again."
        )
