"""A paragraph's text and fields, however Word has split them over runs. Tracked deletions are no part of either."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass, field

from docx.oxml.ns import qn

from pmxreport.export.word import markup
from pmxreport.export.word.markup import Element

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


@dataclass(eq=False)
class Field:
    """A field, in either of the two forms that Word saves."""

    start: int
    """This and `end` are the place of its result in the paragraph's text."""
    codes: list[Element] = field(default_factory=list)
    end: int | None = None
    """It has no end if it goes on in another paragraph."""
    last: Element = None
    """The element that it ends with."""

    @property
    def code(self) -> str:
        return "".join(each.get(_INSTRUCTION) or each.text or "" for each in self.codes).strip()

    def set_code(self, code: str) -> None:
        first, *others = self.codes
        if first.tag == _SIMPLE:
            first.set(_INSTRUCTION, f" {code} ")
        else:
            _set_text(first, f" {code} ")
        for each in others:
            _remove(each)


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
            self._open.append(Field(self._length))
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
    for run in markup.elements(xml):
        first.addprevious(_formatted(run, first) if formatted else run)
    for node in inside:
        _remove(node)


def set_result(element: Element, field: Field, text: str) -> None:
    """Change what a field shows. `field` must be of the paragraph as it now stands."""
    assert field.end is not None
    if field.end > field.start:
        replace_text(element, field.start, field.end, markup.run(text))
    elif field.last.tag == _SIMPLE:
        field.last.extend(markup.elements(markup.run(text)))
    else:
        end = run_of(field.last)
        end.addprevious(_formatted(markup.elements(markup.run(text))[0], end))


def text_of(paragraphs: Iterable[Element]) -> str:
    return " ".join(" ".join(Paragraph(each).text for each in paragraphs).split())


def has_tracked_changes(element: Element) -> bool:
    return next(element.iter(_TRACKED), None) is not None


def _formatted(run: Element, like: Element) -> Element:
    if run.tag == RUN:
        run[:] = [node for node in run if node.tag != _PROPERTIES]
        run[:0] = map(_without_history, like.findall(_PROPERTIES))
    return run


def _without_history(properties: Element) -> Element:
    """A copy of a run's format, without a tracked change, whose id must stay unique."""
    made = copy.deepcopy(properties)
    made[:] = [each for each in made if each.tag != qn("w:rPrChange")]
    return made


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
