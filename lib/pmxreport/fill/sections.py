"""The room at a place in the document, and a landscape section for a wide table."""

import copy

from docx.oxml.ns import qn

from pmxreport.document import columns
from pmxreport.document.blocks import Table
from pmxreport.export.parts import Placed
from pmxreport.export.word import markup
from pmxreport.export.word.markup import Element, find
from pmxreport.fill.outline import Outline
from pmxreport.fill.paragraphs import PARAGRAPH

_BREAK = (
    '<w:p><w:pPr><w:spacing w:before="0" w:after="0" w:line="20" w:lineRule="exact"/>'
    '<w:rPr><w:sz w:val="2"/></w:rPr></w:pPr><w:r><w:t xml:space="preserve"> </w:t></w:r></w:p>'
)
"""LibreOffice would join an empty paragraph's break to the paragraph above."""
_NO_CONTENT = "self::w:rPr or self::w:t or self::w:lastRenderedPageBreak"
_CELL_MARGINS = 11  # points


def room_at(paragraph: Element, section: Element, turned: bool = False) -> tuple[float, float]:
    """The width and height of the text, in points, on the page as it is or turned."""

    def points(path: str, usual: float) -> float:
        value = find(section, f"number({path})") if section is not None else usual * 20
        return usual if value != value else abs(value) / 20

    width, height = [points("w:pgSz/@w:w", 612), points("w:pgSz/@w:h", 792)][:: -1 if turned else 1]
    width -= points("w:pgMar/@w:left", 72) + points("w:pgMar/@w:right", 72) + points("w:pgMar/@w:gutter", 0)
    across = max(20 * points("w:cols/@w:num", 0), 1)
    width = (width - (across - 1) * points("w:cols/@w:space", 36)) / across
    for cell in find(paragraph, "ancestor::w:tc[1]"):
        width = min(width, _width_of(cell) or width)
    return max(width, 36), max(height - points("w:pgMar/@w:top", 72) - points("w:pgMar/@w:bottom", 72), 36)


def must_turn(exhibit: list[Placed], paragraph: Element, section: Element, scale: float) -> bool:
    """Whether a table is too wide for the upright page at this place. A table's cell cannot turn."""
    if (
        section is None
        or not find(section, "w:pgSz[@w:w < @w:h]")
        or paragraph.getparent().tag != qn("w:body")
    ):
        return False
    width = room_at(paragraph, section)[0] / scale
    return any(
        isinstance(piece.exhibit, Table) and not columns.fits(piece.exhibit, width) for piece in exhibit
    )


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
        if _break_in(above) is not None or not (
            _is_empty(above) or (above.tag == PARAGRAPH and outline.level(above))
        ):
            break
        first = above
    if (above := first.getprevious()) is not None and _break_in(above) is None:
        add_break(above, _split_off(section))
    for below in last.itersiblings():
        if below is not section and not _is_empty(below):
            section = _split_off(section)
            add_break(last, section)
            break
        if _break_in(below) is not None:
            break
    size = section.find(qn("w:pgSz"))
    turned = {"w:w": size.get(qn("w:h")), "w:h": size.get(qn("w:w")), "w:orient": "landscape"}
    size.attrib.update({qn(name): value for name, value in turned.items()})


def _split_off(section: Element) -> Element:
    """The settings for the first part of a section. Its own become those of the rest."""
    start = copy.deepcopy(section)
    for history in find(start, "w:sectPrChange"):
        start.remove(history)
    for setting in find(section, "w:type | w:titlePg"):
        section.remove(setting)
    for numbering in find(section, "w:pgNumType[@w:start]"):
        del numbering.attrib[qn("w:start")]
    return start


def _break_in(block: Element) -> Element:
    return next(iter(find(block, "w:pPr/w:sectPr")), None)


def _is_empty(block: Element) -> bool:
    if block.tag == PARAGRAPH:
        return not find(block, f"normalize-space() or .//w:r/*[not({_NO_CONTENT})]")
    return block.tag in (qn("w:bookmarkStart"), qn("w:bookmarkEnd"))


def _width_of(cell: Element) -> float | None:
    """By the table's grid, which is in points however the cell's own width is given."""
    start = sum(each.grid_span for each in cell.itersiblings(qn("w:tc"), preceding=True))
    grid = find(cell, "ancestor::w:tbl[1]/w:tblGrid/w:gridCol")[start : start + cell.grid_span]
    width = sum(find(column, "number(@w:w)") for column in grid) / 20
    return width - _CELL_MARGINS if width > 0 else None
