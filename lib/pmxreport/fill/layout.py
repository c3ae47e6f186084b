"""How a writer's document is built: its paragraphs and fields, its headings and captions, and its sections.

Word splits a paragraph's text over runs at will. Tracked deletions are no part of that text.
"""

import copy
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from docx.oxml.ns import qn

from pmxreport.compare.stored import unused
from pmxreport.document import layout
from pmxreport.document.blocks import SUB_ROW, Table
from pmxreport.export.parts import Placed
from pmxreport.export.word import markup
from pmxreport.export.word.markup import Element, Styles, field, find, quoted, run

PARAGRAPH, RUN, TEXT, TABLE = qn("w:p"), qn("w:r"), qn("w:t"), qn("w:tbl")
SECTION, PICTURE = qn("w:sectPr"), qn("wp:docPr")
_PROPERTIES, _SIMPLE, _CHARACTER, _CODE = qn("w:rPr"), qn("w:fldSimple"), qn("w:fldChar"), qn("w:instrText")
_SKIPPED = {qn("w:pPr"), qn("w:del"), qn("w:moveFrom"), qn("w:sdtPr")}
_SIGNS = {qn("w:tab"): "\t", qn("w:noBreakHyphen"): "-", qn("w:cr"): "\n", qn("w:br"): "\n"}
_TRACKED = [
    qn(f"w:{name}") for name in ("ins", "del", "moveFrom", "moveTo", "cellIns", "cellDel", "cellMerge")
]
_TRACKED += [qn(f"w:{owner}PrChange") for owner in ("r", "p", "tc", "tr", "tbl")]
_TYPE, _KIND, _INSTRUCTION = qn("w:type"), qn("w:fldCharType"), qn("w:instr")
_LEVEL = "w:pPr/w:outlineLvl/@w:val"
_STYLE = "string(w:pPr/w:pStyle/@w:val)"
_HEADING_LEVELS = {str(level - 1): level for level in range(1, 10)}
SEQUENCES = {
    "Table": "table tabelle tableau tabla tabella tabela tabel tabell taulukko таблица 表 표",
    "Figure": "figure fig. abbildung figura figuur figur ilustración kuva rysunek рисунок 図 图 그림",
}
"""Word's languages have these words for the two kinds."""
_LONGEST_LABEL = 30
_BREAK = (
    '<w:p><w:pPr><w:spacing w:before="0" w:after="0" w:line="20" w:lineRule="exact"/>'
    '<w:rPr><w:sz w:val="2"/></w:rPr></w:pPr><w:r><w:t xml:space="preserve"> </w:t></w:r></w:p>'
)
"""LibreOffice would join an empty paragraph's break to the paragraph above."""
_NO_CONTENT = "self::w:rPr or self::w:t or self::w:lastRenderedPageBreak"
_CELL_MARGINS = 11  # points


@dataclass(eq=False)
class Field:
    """A field, in either of the two forms that Word saves."""

    start: int
    """This and `end` are the place of its result in the paragraph's text."""
    codes: list[Element]
    end: int | None = None
    """It has no end if it goes on in another paragraph."""
    last: Element = None
    """The element that it ends with."""

    @property
    def code(self) -> str:
        return "".join(each.get(_INSTRUCTION) or each.text or "" for each in self.codes).strip()


class Paragraph:
    """A paragraph as it stood when this was made. A text box in it has paragraphs of its own."""

    def __init__(self, element: Element) -> None:
        self.element = element
        self.pieces: list[tuple[Element, str]] = []
        """What its runs hold that has text."""
        self.fields: list[Field] = []
        self._open: list[Field] = []
        self._length = 0
        self._read(element)
        self.text = "".join(text for _, text in self.pieces)

    def _read(self, parent: Element) -> None:
        for child in parent:
            tag = child.tag
            if tag == RUN:
                for node in child:
                    self._read_node(node)
            elif tag == _SIMPLE:
                self.fields.append(simple := Field(self._length, [child], last=child))
                self._read(child)
                simple.end = self._length
            elif tag not in _SKIPPED:
                self._read(child)

    def _read_node(self, node: Element) -> None:
        tag = node.tag
        if tag == TEXT or (tag in _SIGNS and node.get(_TYPE) in (None, "textWrapping")):
            if text := _SIGNS.get(tag, node.text):
                self.pieces.append((node, text))
                self._length += len(text)
        elif tag == _CODE and self._open:
            self._open[-1].codes.append(node)
        elif tag == _CHARACTER and node.get(_KIND) == "begin":
            self._open.append(Field(self._length, []))
            self.fields.append(self._open[-1])
        elif tag == _CHARACTER and node.get(_KIND) == "end" and self._open:
            ended = self._open.pop()
            ended.end, ended.last = self._length, node

    def result(self, of: Field) -> str:
        return self.text[of.start : of.end]

    def node_at(self, place: int) -> Element:
        for node, text in self.pieces:
            if (place := place - len(text)) < 0:
                return node
        return None


def replace_text(element: Element, start: int, end: int, xml: str, formatted: bool = True) -> None:
    """Put runs in place of a stretch of a paragraph's text, formatted as that began. Whatever has no text stays."""
    for place in end, start:
        _split_at(element, place)
    inside, place = [], 0
    for node, text in Paragraph(element).pieces:
        if start <= place < end:
            inside.append(node)
        place += len(text)
    first = run_of(inside[0])
    for new in markup.elements(xml):
        first.addprevious(_formatted(new, first) if formatted else new)
    for node in inside:
        _remove(node)


def rewrite(element: Element, field: Field, code: str, text: str) -> None:
    """Change a field's code, and what it shows. `field` must be of the paragraph as it now stands."""
    first, *others = field.codes
    if first.tag == _SIMPLE:
        first.set(_INSTRUCTION, f" {code} ")
    else:
        _set_text(first, f" {code} ")
    for each in others:
        _remove(each)
    assert field.end is not None
    if field.end > field.start:
        replace_text(element, field.start, field.end, run(text))
    elif field.last.tag == _SIMPLE:
        field.last.extend(markup.elements(run(text)))
    else:
        end = run_of(field.last)
        end.addprevious(_formatted(markup.elements(run(text))[0], end))


def text_of(paragraphs: Iterable[Element]) -> str:
    return " ".join(" ".join(Paragraph(each).text for each in paragraphs).split())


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
    heading = above = ""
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
        elif find(first, "string(.//w:t)").startswith(SUB_ROW):
            label = f"{above}, {label}"
        else:
            label = above = heading + label
        yield LabelledRow(label, marks, cells, is_header)


def has_tracked_changes(element: Element) -> bool:
    return next(element.iter(_TRACKED), None) is not None


def _formatted(run: Element, like: Element) -> Element:
    if run.tag == RUN:
        run[:] = [node for node in run if node.tag != _PROPERTIES]
        run[:0] = map(copy.deepcopy, like.findall(_PROPERTIES))
        markup.remove(run, "w:rPr/w:rPrChange")  # a tracked change, whose id must stay unique
    return run


def _split_at(element: Element, place: int) -> None:
    for node, text in Paragraph(element).pieces:
        if 0 < place < len(text):
            node.addnext(rest := copy.deepcopy(node))
            _set_text(node, text[:place])
            _set_text(rest, text[place:])
        place -= len(text)


def run_of(node: Element) -> Element:
    """The node's run, after all else in it has gone to runs on either side. One that is in no run stands for itself."""
    if (run := node.getparent()).tag != RUN:
        return node
    before = [each for each in node.itersiblings(preceding=True) if each.tag != _PROPERTIES][::-1]
    for nodes, put in (before, run.addprevious), (list(node.itersiblings()), run.addnext):
        if nodes:
            put(other := _formatted(run.makeelement(RUN, run.attrib), run))
            other.extend(nodes)
    return run


def _set_text(node: Element, text: str) -> None:
    node.text = text
    node.set(qn("xml:space"), "preserve")


def _remove(node: Element) -> None:
    """With its run, and the tracked insertion around that, if nothing else is in them."""
    parent = node.getparent()
    parent.remove(node)
    if parent.tag in (RUN, qn("w:ins")) and all(each.tag == _PROPERTIES for each in parent):
        _remove(parent)


class Outline:
    """Where each of the body's paragraphs stood when this was made."""

    def __init__(self, body: Element, styles: Styles) -> None:
        self._level_of_style = cache(lambda style: styles.setting(style, _LEVEL))
        self.position: dict[Element, int] = {}
        self.chapter: dict[Element, int] = {}
        self.section: dict[Element, Element] = {}
        self.place: dict[Element, str] = {}
        """In words, for a message."""
        chapter, place = 0, "Before the first heading"
        in_section: list[Element] = []
        for position, element in enumerate(body.iter(PARAGRAPH, SECTION)):
            if element.tag == SECTION:  # a section's settings stand at its end
                self.section |= dict.fromkeys(in_section, element)
                in_section.clear()
                continue
            if level := self.level(element):
                place = f'Under "{text_of([element])}"'
            if level == 1:
                chapter += 1
            self.position[element], self.chapter[element], self.place[element] = position, chapter, place
            in_section.append(element)

    def level(self, paragraph: Element) -> int | None:
        """A heading's level, from 1. Other paragraphs have none."""
        level = find(paragraph, f"string({_LEVEL})") or self._level_of_style(find(paragraph, _STYLE))
        return _HEADING_LEVELS.get(level or "")


def number_field(paragraph: Paragraph) -> Field | None:
    """The field that numbers a caption. One that repeats the number before it does not."""
    for each in paragraph.fields:
        words = each.code.split()
        if len(words) > 1 and words[0].upper() == "SEQ" and each.end is not None:
            return each if r"\c" not in words else None
    return None


class Captions:
    """The captions of one kind that a document had before it was filled, and those added from the top down."""

    def __init__(self, kind: str, body: Element, outline: Outline) -> None:
        self._kind, self._outline = kind, outline
        self._positions: list[int] = []
        self._chapters: list[int] = []
        self._models: list[tuple[Paragraph, Field]] = []
        path = ".//w:p[.//w:instrText or .//w:fldSimple][not(ancestor::*[local-name() = 'Fallback'])]"
        for paragraph in map(Paragraph, find(body, path)):
            number = number_field(paragraph)
            if number and number.code.split()[1].casefold() in SEQUENCES[kind].split():
                self._positions.append(outline.position[paragraph.element])
                self._chapters.append(outline.chapter[paragraph.element])
                # It is no model if it stands in the middle of a sentence, or restarts or hides the number.
                if number.start <= _LONGEST_LABEL and not re.search(r"\\[rh]\b", number.code):
                    self._models.append((paragraph, number))

    def add(self, element: Element) -> tuple[str, str, str]:
        """The label, separator and style of a caption here, modelled on the nearest one above, or else below."""
        outline = self._outline
        position, chapter = outline.position[element], outline.chapter[element]
        before = bisect_left(self._positions, position)
        self._positions.insert(before, position)
        self._chapters.insert(before, chapter)
        if not self._models:
            return run(f"{self._kind} ") + field(rf"SEQ {self._kind} \* ARABIC", str(before + 1)), ". ", ""
        above = bisect_left(self._models, position, key=lambda model: outline.position[model[0].element])
        model, number = self._models[max(above - 1, 0)]
        if r"\s" in number.code:  # the numbers start again in each chapter
            before -= bisect_left(self._chapters, chapter)
        xml, place = "", 0
        for each in model.fields[: model.fields.index(number) + 1]:
            is_numbering = each.code.upper().startswith(("SEQ", "STYLEREF"))
            if each.start < place or each.end is None or not is_numbering:
                continue
            shown = model.result(each)
            if each is number:
                shown = str(before + 1)
            elif shown.isdecimal():  # the chapter's number
                shown = str(int(shown) + chapter - outline.chapter[model.element])
            xml += run(model.text[place : each.start]) + field(quoted(each.code), shown)
            place = each.end
        separator = re.match(r"[\s.:：–—-]+", model.text[place:])
        return xml, separator[0] if separator else ". ", find(model.element, _STYLE)


def room_at(paragraph: Element, section: Element, turned: bool = False) -> tuple[float, float]:
    """The width and height, in points, that an exhibit has in this paragraph, on the page as it is or turned."""
    width, height = markup.room(section, turned)
    for cell in find(paragraph, "ancestor::w:tc[1]"):
        start = sum(each.grid_span for each in cell.itersiblings(qn("w:tc"), preceding=True))
        # The cell's own width may be in percent.
        grid = find(cell, "ancestor::w:tbl[1]/w:tblGrid/w:gridCol")[start : start + cell.grid_span]
        if (cell_width := sum(find(column, "number(@w:w) div 20") for column in grid)) > 0:
            width = min(width, cell_width - _CELL_MARGINS)
    return max(width, 36), max(height, 36)


def must_turn(exhibit: list[Placed], paragraph: Element, section: Element, scale: float) -> bool:
    """Whether a table is too wide for the upright page at this place. A table's cell cannot turn."""
    is_upright = section is not None and find(section, "w:pgSz[@w:w < @w:h]")
    if not is_upright or paragraph.getparent().tag != qn("w:body"):
        return False
    width = room_at(paragraph, section)[0] / scale
    tables = [piece.exhibit for piece in exhibit if isinstance(piece.exhibit, Table)]
    return not all(layout.fits(table, width) for table in tables)


def add_break(after: Element, section: Element) -> None:
    """End a section in a paragraph of its own, so that the break stays behind when the text above is moved."""
    [paragraph] = markup.elements(_BREAK)
    after.addnext(paragraph)
    paragraph.set_sectPr(section)


def turn(first: Element, last: Element, section: Element, outline: Outline) -> None:
    """Give these paragraphs, all between them and the headings above them a landscape section.

    The section that they stand in is split. How it starts, with a title page or a page number, stays with its start.
    """
    for above in first.itersiblings(preceding=True):
        is_heading = above.tag == PARAGRAPH and outline.level(above)
        if breaks_in(above) or not (is_heading or _is_empty(above)):
            break
        first = above
    if (above := first.getprevious()) is not None and not breaks_in(above):
        add_break(above, _split_off(section))
    for below in last.itersiblings():
        if below is not section and not _is_empty(below):
            section = _split_off(section)
            add_break(last, section)
            break
        if breaks_in(below):
            break
    size = section.find(qn("w:pgSz"))
    turned = {"w:w": size.get(qn("w:h")), "w:h": size.get(qn("w:w")), "w:orient": "landscape"}
    size.attrib.update({qn(name): value for name, value in turned.items()})


def _split_off(section: Element) -> Element:
    """The settings for the first part of a section. Its own become those of the rest."""
    start = copy.deepcopy(section)
    markup.remove(start, "w:sectPrChange")
    markup.remove(section, "w:type | w:titlePg")
    for numbering in find(section, "w:pgNumType[@w:start]"):
        del numbering.attrib[qn("w:start")]
    return start


def breaks_in(block: Element) -> list[Element]:
    return find(block, "w:pPr/w:sectPr")


def _is_empty(block: Element) -> bool:
    if block.tag == PARAGRAPH:
        return not find(block, f"normalize-space() or .//w:r/*[not({_NO_CONTENT})]")
    return block.tag in (qn("w:bookmarkStart"), qn("w:bookmarkEnd"))
