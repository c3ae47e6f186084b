"""Pieces of WordprocessingML. Every piece of text is escaped here."""

import re
import zlib
from functools import cache
from html import escape
from typing import Any

from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, nsmap
from lxml import etree

Element = Any
"""An lxml element."""

KEEP = "<w:keepNext/>"
NEW_PAGE = "<w:pageBreakBefore/>"
BOLD = "<w:b/>"
RAISED = '<w:vertAlign w:val="superscript"/>'
TAB = "<w:r><w:tab/></w:r>"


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
    content = quoted(text).replace("\n", '</w:t><w:br/><w:t xml:space="preserve">')
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{content}</w:t></w:r>' if text else ""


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
