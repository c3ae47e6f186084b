"""Find a document's marks and filled parts, and what the report has for each. Nothing is changed here."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain

from docx.oxml.ns import qn

from pmxreport.export.word.exhibits import FIGURE_NAME
from pmxreport.export.word.markup import Element, find
from pmxreport.export.word.styles import Styles
from pmxreport.faults import Refusal
from pmxreport.fill import sections
from pmxreport.fill.captions import number_field
from pmxreport.fill.filled import BOOKMARK, CODE, FilledExhibit, Record, record_of
from pmxreport.fill.marks import Marks
from pmxreport.fill.outline import Outline
from pmxreport.fill.package import Package
from pmxreport.fill.paragraphs import PARAGRAPH, PICTURE, TABLE, Paragraph, has_tracked_changes, text_of
from pmxreport.fill.report import Exhibit, digest
from pmxreport.wording import counted

MOST_FAULTS = 20
_MARK = re.compile(r"\{\{((?:(?!\{\{|\}\}).){0,500})(\}\})?", re.DOTALL)
_STORIES = {
    "header": "In a header",
    "footer": "In a footer",
    "footnotes": "In a footnote",
    "endnotes": "In an endnote",
    "chart": "In a chart",
    "diagramData": "In a SmartArt diagram",
}
_CANDIDATES = ".//w:p[.//w:instrText or .//w:fldSimple or contains(., '{')]"
_ALT_TEXT = "w:tblPr/w:tblCaption/@w:val | @descr"
_DELETED = "ancestor::w:del | ancestor::w:moveFrom | self::w:tbl[not(.//w:t[not(ancestor::w:moveFrom)])]"


@dataclass(eq=False)
class NumberSlot:
    """A place for a number: a mark, or a number that was filled in before."""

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

    mark: str
    place: str
    paragraph: Element
    """The mark's, which becomes the caption."""
    new: Exhibit
    old: FilledExhibit | None = None
    too_wide: bool = False
    """Whether it was laid out for a landscape page, and now stands on an upright one."""

    @property
    def edited(self) -> bool:
        return self.old is not None and self.old.edited

    @property
    def current(self) -> bool:
        if self.old is None or self.old.edited or self.old.refers_elsewhere or self.too_wide:
            return False
        return self.old.record.source == digest(self.new)


Slot = NumberSlot | ExhibitSlot


@dataclass
class Survey:
    """All the places of a document, from the top down."""

    package: Package
    marks: Marks
    styles: Styles
    outline: Outline
    numbers: list[NumberSlot] = field(default_factory=list)
    exhibits: list[ExhibitSlot] = field(default_factory=list)
    foreign: list[str] = field(default_factory=list)
    """The text in double braces that is no mark, such as another tool's."""
    _faults: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, package: Package, marks: Marks) -> "Survey":
        """Refuses a document with any mark that cannot be filled, and names them all."""
        styles = Styles(package.styles)
        survey = cls(package, marks, styles, Outline(package.body, styles))
        for kind, root in [("", package.body), *package.stories]:
            survey._search(root, _STORIES.get(kind))
        if faults := list(dict.fromkeys(survey._faults)):
            more = len(faults) - MOST_FAULTS
            raise Refusal(
                f"{package.path}: {counted(len(faults), 'mark')} cannot be filled, so nothing was written.",
                *faults[:MOST_FAULTS],
                f"There are {more:,} more." * (more > 0),
                "pmxreport marks REPORT_DIR lists the marks to copy from.",
            )
        return survey

    def _search(self, root: Element, story: str | None) -> None:
        """From the end, so that an exhibit is known before its text could be taken for marks."""
        numbers, exhibits, faults = len(self.numbers), len(self.exhibits), len(self._faults)
        inside: set[Element] = set()
        for element in reversed(find(root, _CANDIDATES)):
            if element in inside:
                continue
            paragraph, place = Paragraph(element), story or self.outline.place(element)
            with self._noting(place, f'"{paragraph.text[:60]}"'):
                records = {
                    i: record for i, each in enumerate(paragraph.fields) if (record := record_of(each))
                }
                if record := next((each for each in records.values() if each.source), None):
                    old = FilledExhibit.ending_with(element, record, self.package)
                    inside.update(each for block in old.blocks for each in block.iter(PARAGRAPH))
                    with self._noting(place, f"{{{{{record.mark}}}}}"):
                        _require_room_for_an_exhibit(element, story)
                        new = self.marks.exhibit(record.mark)
                        slot = ExhibitSlot(
                            record.mark, place, old.blocks[0], new, old, self._too_wide(old, new)
                        )
                        self.exhibits.append(slot)
                else:
                    _require_no_lost_field(paragraph)
                    self._filled_numbers(paragraph, records, place)
                    self._new_marks(paragraph, place, story)
        self.numbers[numbers:] = self.numbers[numbers:][::-1]
        self.exhibits[exhibits:] = self.exhibits[exhibits:][::-1]
        self._faults[faults:] = self._faults[faults:][::-1]
        self._note_strays(root, story, inside)
        self._note_marks_out_of_reach(root, story)

    def _too_wide(self, old: FilledExhibit, new: Exhibit) -> bool:
        caption = old.blocks[0]
        section = self.outline.section(caption)
        widest = max(find(block, "sum(w:tblGrid/w:gridCol/@w:w) div 20") for block in old.blocks)
        if widest <= sections.room_at(caption, section)[0] + 1:
            return False
        return sections.must_turn(new, caption, section, self.styles.scale)

    def _note_strays(self, root: Element, story: str | None, inside: set[Element]) -> None:
        """Refuse our tables and figures that are in no exhibit, since nothing would keep them up to date."""
        for element in root.iter(TABLE, PICTURE):
            paragraph = next(chain(element.iter(PARAGRAPH), element.iterancestors(PARAGRAPH)), None)
            if paragraph is None or paragraph in inside or not self._is_made_here(element):
                continue
            with self._noting(story or self.outline.place(paragraph), f'"{_words_of(element)[:60]}"'):
                raise Refusal(
                    "This table or figure has no caption and source line to keep it up to date. Delete it, and type "
                    "its mark. To keep it as your own, give a table another style and other alt text, or insert a "
                    "figure from its file."
                )

    def _is_made_here(self, element: Element) -> bool:
        """LibreOffice drops a table's alt text, and a writer may change that or the style, so either will do."""
        if element.tag == TABLE:
            style = find(element, "string(w:tblPr/w:tblStyle/@w:val)")
            known = style == self.styles.id_of("ReportTable") and not find(
                element, "w:tr[not(w:trPr/w:cantSplit)]"
            )
        else:
            known = element.get("name", "").startswith(FIGURE_NAME)
        known = known or not self.marks.titles.isdisjoint(find(element, _ALT_TEXT))
        return known and not find(element, _DELETED)

    def _note_marks_out_of_reach(self, root: Element, story: str | None) -> None:
        """Refuse marks in equations and drawings. An equation may have turned the braces into brackets."""
        for element in root.iter(qn("m:oMath"), qn("a:p")):
            text = "".join(find(element, ".//*[local-name() = 't'][not(ancestor::w:del)]/text()"))
            in_braces = any(self.marks.is_ours(found[1]) for found in _MARK.finditer(text))
            if in_braces or any(map(self.marks.names_an_exhibit, re.findall(r"([\w−–-]+)\s*:", text))):
                with self._noting(story or "In an equation or a drawing", f'"{text[:60]}"'):
                    raise Refusal("A number cannot be kept up to date there. Move it to the text beside it.")

    def _filled_numbers(self, paragraph: Paragraph, records: dict[int, Record], place: str) -> None:
        for i, record in reversed(records.items()):
            with self._noting(place, f"{{{{{record.mark}}}}}"):
                own, new = paragraph.fields[i], self.marks.text(record.mark)
                old = paragraph.result(own)
                span = own.start, own.start + len(old)
                self.numbers.append(
                    NumberSlot(record.mark, place, paragraph.element, *span, new, old, record, i)
                )

    def _new_marks(self, paragraph: Paragraph, place: str, story: str | None) -> None:
        element = paragraph.element
        for found in reversed(list(_MARK.finditer(paragraph.text))):
            mark = " ".join(found[1].split())
            if not self.marks.is_ours(mark):
                self.foreign.append(found[0][:60])
                continue
            with self._noting(place, found[0] if found[2] else found[0][:60]):
                if not found[2]:
                    raise Refusal("This mark does not end. Close it with }}.")
                _require_room_for_a_field(paragraph.node_at(found.start()))
                if ":" in mark:
                    self.numbers.append(
                        NumberSlot(mark, place, element, *found.span(), self.marks.text(mark, is_new=True))
                    )
                    continue
                name = self.marks.name(mark)
                if paragraph.text.strip() != found[0]:
                    raise Refusal(
                        "A table or figure needs a paragraph of its own. To refer to one, fill it first, and use "
                        "Word's Cross-reference."
                    )
                _require_room_for_an_exhibit(element, story)
                if has_tracked_changes(element):
                    raise Refusal("This paragraph is a tracked change. Accept it first.")
                self.exhibits.append(ExhibitSlot(name, place, element, self.marks.exhibit(name)))

    @contextmanager
    def _noting(self, place: str, what: str) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            self._faults.append(f"{place}, {what}\n  {refusal}")


def _require_room_for_a_field(node: Element) -> None:
    if find(
        node, "ancestor::w:sdt/w:sdtPr[w:text or w:dataBinding or w:date or w:comboBox or w:dropDownList]"
    ):
        raise Refusal("It stands in a content control that takes only plain text. Move it out of that.")


def _require_room_for_an_exhibit(paragraph: Element, story: str | None) -> None:
    if story or find(paragraph, "ancestor::w:txbxContent"):
        raise Refusal("Word numbers tables and figures only in the main text. Move it there.")


def _words_of(element: Element) -> str:
    return element.get("descr") or text_of(element.iter(PARAGRAPH))


def _require_no_lost_field(paragraph: Paragraph) -> None:
    """A number or an exhibit that has lost its field would silently go out of date."""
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
