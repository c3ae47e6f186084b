"""A Word file under construction: the template's styles, page, headers and footers around our body."""

import copy
import io
import zipfile
from functools import cache
from itertools import count
from typing import Any

import docx
from docx.enum.section import WD_ORIENTATION
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.parts.numbering import NumberingPart
from docx.shared import Pt
from lxml.etree import XMLSyntaxError, tostring

from pmxreport.document.layout import MARGIN, PAPERS, TEXT_WIDTH
from pmxreport.export.parts import StudyFacts
from pmxreport.export.word import markup
from pmxreport.export.word.markup import Element, Styles
from pmxreport.faults import Refusal

_TEMPLATE_TYPE = b"application/vnd.openxmlformats-officedocument.wordprocessingml.template.main+xml"
_KEPT = {"officeDocument", "core-properties", "custom-properties", "classificationlabels", "customXml"}
_KEPT |= {
    "theme",
    "styles",
    "numbering",
    "settings",
    "fontTable",
    "header",
    "footer",
    "footnotes",
    "endnotes",
}
"""The parts of a template that are taken. The rest belongs to its body, or names its authors and folders."""
FIRST_PICTURE = 10_000
"""Pictures are numbered from here, clear of a logo in the header."""


class WordFile:
    """A Word document that is being written, on the report's styles or the user's template."""

    def __init__(self, study: StudyFacts) -> None:
        self.study = study
        self.document: Any = _opened(study)
        self.body: Element = self.document.element.body
        self._empty()
        self.styles = Styles(self.document.styles.element)
        for name in self.styles.ids:
            self.styles.add(name)
        self._pictures = count(1)
        self.section: Any = self.document.sections[0]
        self.turn(False)

    @property
    def room(self) -> tuple[float, float]:
        return markup.room(self.body.sectPr)

    def add(self, content: str | list[Element]) -> list[Element]:
        added = markup.elements(content) if isinstance(content, str) else content
        for element in added:
            markup.put_before(self.body.sectPr, self.styles.applied(element))
        return added

    def embed(self, png: bytes) -> tuple[str, int]:
        return self.document.part.get_or_add_image(io.BytesIO(png))[0], FIRST_PICTURE + next(self._pictures)

    def turn(self, turned: bool) -> None:
        """Go on with pages that are turned or upright."""
        page = self.section
        if turned == (page.page_width > page.page_height):
            return
        if len(self.body) > 1:
            self.body[-2].set_sectPr(copy.deepcopy(self.body[-1]))
            page.different_first_page_header_footer = False
        page.page_width, page.page_height = page.page_height, page.page_width
        page.orientation = WD_ORIENTATION.LANDSCAPE if turned else WD_ORIENTATION.PORTRAIT

    def add_lists(self, numbering: Element) -> int:
        """Add the lists of a numbering part. Returns the number that has been added to their ids."""
        part = self.document.part
        if not any(relation.reltype == RELATIONSHIP_TYPE.NUMBERING for relation in part.rels.values()):
            empty = parse_xml(f"<w:numbering {nsdecls('w')}/>")
            new = NumberingPart(
                PackURI("/word/numbering.xml"), CONTENT_TYPE.WML_NUMBERING, empty, part.package
            )
            part.relate_to(new, RELATIONSHIP_TYPE.NUMBERING)
        own = part.numbering_part.element
        offset = max(map(int, own.xpath("*/@w:abstractNumId | */@w:numId")), default=-1) + 1
        for number in numbering.xpath("*/@w:abstractNumId | */@w:numId | */w:abstractNumId/@w:val"):
            number.getparent().set(number.attrname, str(int(number) + offset))
        for element in list(numbering):  # Word wants all definitions before all lists
            later = ["w:num"] if element.tag == qn("w:abstractNum") else []
            own.insert_element_before(self.styles.applied(element), *later, "w:numIdMacAtCleanup")
        return offset

    def set_footnotes(self, footnotes: Element) -> None:
        """Put a part of footnotes in place of the template's."""
        part, content = self.document.part, tostring(self.styles.applied(footnotes))
        for key in [key for key, each in part.rels.items() if each.reltype == RELATIONSHIP_TYPE.FOOTNOTES]:
            del part.rels[key]
        new = Part(PackURI("/word/footnotes.xml"), CONTENT_TYPE.WML_FOOTNOTES, content, part.package)
        part.relate_to(new, RELATIONSHIP_TYPE.FOOTNOTES)
        markup.remove(self.document.settings.element, "w:footnotePr/w:footnote")  # the template's separators

    def saved(self, title: str) -> bytes:
        """The file, with no clock time or user name in it."""
        front, properties = self.study.front, self.document.core_properties
        del self.document.part.package.part_related_by(RELATIONSHIP_TYPE.CORE_PROPERTIES).element[:]
        properties.title = markup.legible(title)[:255]
        properties.author = markup.legible("; ".join(front.authors))[:255]
        if front.issued:
            properties.created = properties.modified = front.issued
        file = io.BytesIO()
        self.document.save(file)
        return zipped(unzipped(file.getvalue()))

    def _empty(self) -> None:
        """Leave only the last upright section, with the headers and footers that it takes from earlier ones."""
        chain = self.document.element.sectPr_lst
        if upright := [i for i, section in enumerate(chain) if not section.orientation]:
            chain = chain[: upright[-1] + 1]
        section = chain[-1] if chain else self.body.get_or_add_sectPr()
        references = {
            (reference.tag, reference.get(qn("w:type"))): reference
            for earlier in chain
            for reference in earlier.xpath("w:headerReference | w:footerReference")
        }
        # Printed page numbers are to equal the file's.
        markup.remove(section, "w:headerReference | w:footerReference | w:type | w:pgNumType | w:cols")
        section[:0] = references.values()
        self.body[:] = [section]
        page = self.document.sections[0]
        if not self.study.front.word_template or None in (page.page_width, page.left_margin):
            width, height = PAPERS[self.study.front.paper]
            page.page_width, page.page_height = Pt(width), Pt(height)
            page.left_margin = page.right_margin = Pt((width - 72 * TEXT_WIDTH) / 2)
            page.top_margin, page.bottom_margin = Pt(MARGIN + 10), Pt(MARGIN - 10)
            # A turned page is bound at the top, where 3/4 in stays clear of the header too.
            page.header_distance, page.footer_distance = Pt(54), Pt(36)
            page.gutter = Pt(0)
        part = self.document.part
        for owner in (part.package, part, part.part_related_by(RELATIONSHIP_TYPE.SETTINGS)):
            _keep_only(owner.rels, _KEPT)
        markup.remove(self.document.settings.element, "w:attachedTemplate | w:mailMerge")
        markup.remove(section, "w:printerSettings")


def _keep_only(relations: Any, kinds: set[str]) -> None:
    for key, relation in list(relations.items()):
        if relation.reltype.rsplit("/")[-1] not in kinds:
            del relations[key]


def _opened(study: StudyFacts) -> Any:
    if not study.front.word_template:
        return docx.Document(io.BytesIO(_blank()))
    try:
        parts = unzipped(study.attached[study.front.word_template])
        types = parts["[Content_Types].xml"].replace(_TEMPLATE_TYPE, CONTENT_TYPE.WML_DOCUMENT_MAIN.encode())
        return docx.Document(io.BytesIO(zipped(parts | {"[Content_Types].xml": types})))
    except (zipfile.BadZipFile, KeyError, ValueError, XMLSyntaxError):
        raise Refusal(
            f"word_template: {study.front.word_template} cannot be read as a Word file.",
            "Open it in Word, and save it as a Word Document (.docx) without a password or macros.",
        ) from None


@cache
def _blank() -> bytes:
    """python-docx's empty document, with our styles and settings in place of its own."""
    document: Any = docx.Document()
    _keep_only(document.part.rels, {"styles", "settings"})
    document.styles.element[:] = list(markup.template("word-styles.xml"))
    document.settings.element[:] = markup.elements(
        '<w:compat><w:compatSetting w:name="compatibilityMode" w:uri="http://schemas.microsoft.com/office/word"'
        ' w:val="15"/></w:compat>'
    )
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def unzipped(content: bytes) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(content)) as package:
        return {name: package.read(name) for name in package.namelist()}


def zipped(parts: dict[str, bytes]) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as package:
        for name, content in parts.items():
            entry = zipfile.ZipInfo(name)  # dated 1980
            entry.create_system = 0
            package.writestr(
                entry, content, zipfile.ZIP_STORED if name.endswith(".png") else zipfile.ZIP_DEFLATED
            )
    return file.getvalue()
