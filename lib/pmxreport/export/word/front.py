"""The title page, the lists of contents, and the page's header and footer."""

from typing import Any

from docx.enum.text import WD_TAB_ALIGNMENT, WD_TAB_LEADER
from docx.oxml.ns import qn
from docx.shared import Pt

from pmxreport import __version__
from pmxreport.export.parts import Contents, Document
from pmxreport.export.prose import text_of
from pmxreport.export.word import markup
from pmxreport.export.word.file import WordFile
from pmxreport.export.word.markup import (
    BOLD,
    KEEP,
    NEW_PAGE,
    TAB,
    Element,
    aligned,
    field,
    find,
    paragraph,
    run,
)
from pmxreport.export.word.tables import signature_table

_AFTER_UPDATE_FIELDS = (
    *("w:hdrShapeDefaults", "w:footnotePr", "w:endnotePr", "w:compat", "w:docVars", "w:rsids", "m:mathPr"),
    *("w:themeFontLang", "w:clrSchemeMapping", "w:decimalSymbol"),
)
"""Word insists on the order of its settings."""
UNNUMBERED = '<w:numPr><w:numId w:val="0"/></w:numPr>'
"""A template's TOC Heading is usually based on Heading 1, and would take a chapter's number."""
_UNTIL_UPDATED = (
    "Each entry is a link. For page numbers, enable editing and update the fields (Ctrl+A, then F9)."
)


def add_front(document: Document, file: WordFile) -> None:
    front, (width, _) = document.study.front, file.room()
    file.add(paragraph("Title", run(document.title)))
    for name, text in document.facts:
        file.add(paragraph("TitleFact", run(name, BOLD) + TAB + run(text)))
    if front.signers:
        file.add(
            paragraph("TitleFact", "", '<w:spacing w:before="1800"/>') + signature_table(front.signers, width)
        )


def add_contents(document: Document, file: WordFile) -> None:
    width, _ = file.room()
    # They follow on from the summary, if there is one, so that a short one leaves no page half empty.
    start = NEW_PAGE if isinstance(document.parts[0], Contents) else ""
    file.add(paragraph("TOCHeading", run("Contents"), start + UNNUMBERED))
    headings = []
    for part in document.contents:
        text = run(text_of(part.blocks))
        if part.number:
            text = run(part.number) + TAB + text
        headings.append((f"TOC{part.level}", part.anchor, text))
    file.add(_list(r'TOC \o "1-2" \h \z', headings, _UNTIL_UPDATED))
    for kind, exhibits in document.lists.items():
        entries = [
            ("TableofFigures", each.anchor, run(f"{each.label}. {each.exhibit.title}")) for each in exhibits
        ]
        file.add(
            paragraph("TOCHeading", run(f"{kind}s"), UNNUMBERED) + _list(rf'TOC \h \z \c "{kind}"', entries)
        )
    for name in ("TOC1", "TOC2", "TableofFigures"):
        if not find(style := file.styles[name], "w:pPr/w:tabs/w:tab[@w:val='right']"):
            tabs = style.get_or_add_pPr().get_or_add_tabs()
            tabs.insert_tab_in_order(Pt(width), WD_TAB_ALIGNMENT.RIGHT, WD_TAB_LEADER.DOTS)
    # Only Word knows where its pages break, so it is asked to fill the page numbers in.
    settings = file.document.settings.element
    if settings.find(qn("w:updateFields")) is None:
        settings.insert_element_before(
            *markup.elements('<w:updateFields w:val="true"/>'), *_AFTER_UPDATE_FIELDS
        )


def add_header_and_footer(document: Document, file: WordFile) -> None:
    """A template's own stay as they are, but for the draft mark."""
    section = file.section
    pages = (
        run(f"pmxreport {__version__} · Page ") + field("PAGE", "1") + run(" of ") + field("NUMPAGES", "1")
    )
    if _is_empty(section.footer):
        section.footer.part.element[:] = _line(file, "Footer", pages, aligned(right=True))
    marked = [section.first_page_header] if section.different_first_page_header_footer else []
    marked += [section.even_page_header] if file.document.settings.odd_and_even_pages_header_footer else []
    draft = document.study.front.draft
    if _is_empty(section.header):
        section.header.part.element[:] = _line(
            file, "Header", run("DRAFT · " if draft else "", BOLD) + run(document.running_title)
        )
    else:
        marked.append(section.header)
    for header in marked if draft else ():
        header.part.element[:0] = _line(file, "Header", run("DRAFT", BOLD), aligned(right=True))


def _is_empty(story: Any) -> bool:
    return not story.part.element.xpath(".//w:r")


def _line(file: WordFile, style: str, content: str, properties: str = "") -> list[Element]:
    return [
        file.styles.applied(element) for element in markup.elements(paragraph(style, content, properties))
    ]


def _list(instruction: str, entries: list[tuple[str, str, str]], remark: str = "") -> str:
    """A field that Word rebuilds. Until then it has entries of style, anchor and text, and a remark above them.

    Where pages break depends on the program, its fonts and its printer, so no page number is guessed.
    """
    lines = [("TableNote", run(remark))] if remark else []
    lines += [
        (style, f'<w:hyperlink w:anchor="{markup.bookmark_name(anchor)}">{text}</w:hyperlink>')
        for style, anchor, text in entries
    ]
    xml = ""
    for n, (style, line) in enumerate(lines, 1):
        if n == 1:
            line = markup.field_start(instruction) + line
        if n == len(lines):
            line += markup.FIELD_END
        xml += paragraph(style, line, KEEP if n < min(4, len(lines)) else "")
    return xml
