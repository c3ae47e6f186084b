"""Pieces of WordprocessingML, and our styles among those of a Word file. Every piece of text is escaped here."""

import math
import re
import zlib
from functools import cache
from html import escape
from typing import Any

from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, nsmap, qn
from lxml import etree

from pmxreport.document import layout
from pmxreport.export.typesetter import TEMPLATES

Element = Any
"""An lxml element."""

KEEP = "<w:keepNext/>"
NEW_PAGE = "<w:pageBreakBefore/>"
BOLD = "<w:b/>"
RAISED = '<w:vertAlign w:val="superscript"/>'
TAB = "<w:r><w:tab/></w:r>"
_INCH = 1440  # twentieths of a point
_REFERENCES = [qn(f"w:{name}") for name in ("pStyle", "rStyle", "tblStyle", "basedOn", "next")]


def elements(xml: str) -> list[Element]:
    return list(parse_xml(f"<w:body {nsdecls('w', 'r')}>{xml}</w:body>"))


def find(element: Element, path: str) -> Any:
    """What an XPath with Word's usual prefixes gives."""
    return _compiled(path)(element)


@cache
def _compiled(path: str) -> Any:
    return etree.XPath(path, namespaces=nsmap)


def put_before(place: Element, element: Element) -> None:
    """lxml takes quadratic time to move a large element from another tree, so a table goes row by row."""
    inside = list(element)
    del element[:]
    place.addprevious(element)
    element.extend(inside)


def twips(points: float) -> int:
    return round(20 * points)


def legible(text: str) -> str:
    """XML cannot hold control characters, so they become the sign for an unknown one."""
    return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", "\ufffd", text)


def quoted(text: str) -> str:
    return escape(legible(text))


def run(text: str, properties: str = "") -> str:
    if not text:
        return ""
    content = quoted(text).replace("\n", '</w:t><w:br/><w:t xml:space="preserve">')
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{content}</w:t></w:r>'


def paragraph(style: str, content: str = "", properties: str = "") -> str:
    return f'<w:p><w:pPr><w:pStyle w:val="{style}"/>{properties}</w:pPr>{content}</w:p>'


def aligned(right: bool) -> str:
    return f'<w:jc w:val="{"right" if right else "left"}"/>'


def field_start(instruction: str) -> str:
    code = f'<w:r><w:instrText xml:space="preserve"> {instruction} </w:instrText></w:r>'
    return (
        f'<w:r><w:fldChar w:fldCharType="begin"/></w:r>{code}<w:r><w:fldChar w:fldCharType="separate"/></w:r>'
    )


FIELD_END = '<w:r><w:fldChar w:fldCharType="end"/></w:r>'


def field(instruction: str, shown: str = "") -> str:
    """Text that Word works out, and what stands there until it does."""
    return field_start(instruction) + run(shown) + FIELD_END


def bookmark_name(anchor: str) -> str:
    """In the form of Word's own cross-references. An anchor may be longer than a name can be."""
    return f"_Ref{_number(anchor)}"


def bookmark(anchor: str) -> tuple[str, str]:
    """What goes before and after the marked content."""
    number = _number(anchor)
    return (
        f'<w:bookmarkStart w:id="{number}" w:name="{bookmark_name(anchor)}"/>',
        f'<w:bookmarkEnd w:id="{number}"/>',
    )


def _number(anchor: str) -> int:
    return zlib.crc32(anchor.encode()) >> 1


def template(name: str) -> Element:
    return parse_xml((TEMPLATES / name).read_bytes())


def remove(element: Element, path: str) -> None:
    for found in find(element, path):
        found.getparent().remove(found)


def room(section: Element, turned: bool = False) -> tuple[float, float]:
    """The width and height of a section's text, in points, on the page as it is or turned."""

    def twentieths(path: str, usual: float) -> float:
        if section is None or math.isnan(value := find(section, f"number({path})")):
            return usual
        return abs(value)

    width, height = twentieths("w:pgSz/@w:w", 8.5 * _INCH), twentieths("w:pgSz/@w:h", 11 * _INCH)
    if turned:
        width, height = height, width
    left, right, top, bottom = (
        twentieths(f"w:pgMar/@w:{side}", _INCH) for side in ("left", "right", "top", "bottom")
    )
    width -= left + right + twentieths("w:pgMar/@w:gutter", 0)
    across = max(twentieths("w:cols/@w:num", 1), 1)
    width = (width - (across - 1) * twentieths("w:cols/@w:space", _INCH / 2)) / across
    return width / 20, (height - top - bottom) / 20


class Styles:
    """The styles of a file. Their ids depend on Word's language, so ours are matched by name."""

    def __init__(self, root: Element) -> None:
        self._root = root
        self._own = {style.styleId: style for style in root.style_lst}
        named = {(style.name_val or "").casefold(): style.styleId for style in root.style_lst}
        ours = template("word-styles.xml").style_lst
        self._lacking = {style.styleId: style for style in ours if style.name_val.casefold() not in named}
        self.ids = {}
        """What the file calls each of our styles."""
        for style in ours:
            free = f"{style.styleId}Pmx" if style.styleId in self._own else style.styleId
            self.ids[style.styleId] = named.get(style.name_val.casefold()) or free

    def add(self, ours: str) -> None:
        """Add one of our styles, if the file lacks it."""
        if (style := self._lacking.pop(ours, None)) is not None:
            style.styleId = self.ids[ours]
            self._own[style.styleId] = style
            self._root.append(self.applied(style))

    def applied(self, element: Element) -> Element:
        """The element with our styles called as the file calls them, which gets those that it lacks."""
        for reference in element.iter(_REFERENCES):
            name = reference.get(qn("w:val"))
            self.add(name)
            reference.set(qn("w:val"), self.ids.get(name, name))
        return element

    def parsed(self, xml: str) -> Element:
        return self.applied(*elements(xml))

    def __getitem__(self, ours: str) -> Element:
        self.add(ours)
        return self._own[self.ids[ours]]

    def setting(self, style_id: str | None, path: str) -> str | None:
        """What a style of the file says at an XPath, or else the style that it is based on."""
        seen = set()
        while style_id in self._own and style_id not in seen:
            if found := find(self._own[style_id], path):
                return str(found[0])
            seen.add(style_id)
            style_id = self._own[style_id].basedOn_val
        return None

    @property
    def scale(self) -> float:
        """The size of the file's table text, over the size that columns are measured in."""
        own = self.setting(self["TableText"].styleId, "w:rPr/w:sz/@w:val")
        half_points = own or find(self._root, "string(w:docDefaults//w:sz/@w:val)")
        return (int(half_points) if half_points.isdecimal() else 22) / 2 / layout.SIZE
