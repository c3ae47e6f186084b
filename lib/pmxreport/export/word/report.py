"""The Word exporter: the whole report, and each table and figure alone.

Pandoc writes the prose and the formulas as Word's own paragraphs and equations, which are then moved over.
"""

import copy
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from docx.enum.text import WD_TAB_ALIGNMENT, WD_TAB_LEADER
from docx.oxml import OxmlElement, parse_xml
from docx.oxml.ns import qn
from docx.shared import Pt

from pmxreport import __version__
from pmxreport.document.blocks import Table
from pmxreport.export import pandoc
from pmxreport.export.exporter import ReportExporter
from pmxreport.export.pandoc import Node, nodes, text_of
from pmxreport.export.parts import Contents, Document, Heading, Listing, Picture, Placed, sheets
from pmxreport.export.word import exhibits, markup
from pmxreport.export.word.exhibits import SPACER, Drawn, Setting, drawn
from pmxreport.export.word.file import WordFile, unzipped
from pmxreport.export.word.markup import BOLD, KEEP, NEW_PAGE, TAB, Element, field, find, paragraph, run
from pmxreport.faults import Fault

_LEVELS = 6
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


class WordReport(ReportExporter):
    """`jupyter nbconvert --to pmxreport-docx`"""

    file_extension = ".docx"
    output_mimetype = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
    export_from_notebook = "Study report (Word)"

    def write(self, document: Document) -> bytes:
        return _report(document, drawn(document.parts, document.study))

    def files(self, document: Document) -> dict[str, str | bytes]:
        pngs = drawn(document.parts, document.study)
        files: dict[str, str | bytes] = {"report.docx": _report(document, pngs)}
        for placed in document.exhibits:
            files[placed.file("docx")] = _alone(placed, document, pngs)
            if not isinstance(placed.exhibit, Table):
                files[placed.file("png")] = pngs[placed.exhibit.svg]
        return files


def _report(document: Document, pngs: Drawn) -> bytes:
    file = WordFile(document.study)
    add_header_and_footer(document, file)
    add_front(document, file)
    (chapters, appendices), prose = _heading_lists(file), iter(converted(document, file))
    for turned, sheet in sheets(document.parts, file.room[0] / file.styles.scale):
        file.turn(turned)
        setting = Setting(file.room, file.styles.scale, pngs, file.embed)
        for part, leads in sheet:
            if isinstance(part, Placed):
                file.add(exhibits.captioned_xml(part.in_report, setting))
            elif isinstance(part, Contents):
                add_contents(document, file)
            elif isinstance(part, Listing):
                file.add(exhibits.tables(part.exhibit, "", setting, has_notes=False) + SPACER)
            elif isinstance(part, Picture):
                file.add(exhibits.picture_xml(part, setting))
            elif isinstance(part, Heading):
                _add_heading(file, part, next(prose), appendices if part.number[:1].isalpha() else chapters)
            else:
                _add_prose(file, next(prose), leads)
    return file.saved(document.title)


def _alone(placed: Placed, document: Document, pngs: Drawn) -> bytes:
    file = WordFile(document.study)
    [(turned, _)] = sheets([placed], file.room[0] / file.styles.scale)
    file.turn(turned)
    add_header_and_footer(document, file)
    setting = Setting(file.room, file.styles.scale, pngs, file.embed)
    file.add(exhibits.captioned_xml(replace(placed, continues=None), setting))
    return file.saved(placed.title)


def _add_prose(file: WordFile, elements: list[Element], leads: bool) -> None:
    for element in file.add(elements):
        if element.tag.endswith("}tbl"):
            element.addnext(file.styles.parsed(SPACER))
        elif leads:
            element.get_or_add_pPr().keepNext_val = True


def _add_heading(file: WordFile, heading: Heading, content: list[Element], list_id: int) -> None:
    level = min(heading.level, _LEVELS)
    properties = KEEP
    if heading.number:
        properties += f'<w:numPr><w:ilvl w:val="{level - 1}"/><w:numId w:val="{list_id}"/></w:numPr>'
    elif level == 1:
        properties += NEW_PAGE + UNNUMBERED
    else:  # in the opening summary, where the contents are not to list the chapters' titles again
        properties, level = properties + UNNUMBERED, 3
    [element] = file.add(paragraph(f"Heading{level}", "".join(markup.bookmark(heading.anchor)), properties))
    element[2:2] = [
        file.styles.applied(child) for element in content for child in element if child is not element.pPr
    ]


def _heading_lists(file: WordFile) -> tuple[int, int]:
    """The ids of the lists that number the chapters and the appendices, so that a new heading renumbers the rest.

    Chapters take the template's own numbering, where its headings have one.
    """
    numbering = markup.template("word-numbering.xml")
    if own := file.styles["Heading1"].xpath("w:pPr/w:numPr/w:numId/@w:val[. != '0']"):
        markup.remove(numbering, ".//w:pStyle")
        return int(own[0]), file.add_lists(numbering) + 2
    offset = file.add_lists(numbering)
    for level in range(_LEVELS):
        number = file.styles[f"Heading{level + 1}"].get_or_add_pPr().get_or_add_numPr()
        number.get_or_add_ilvl().val, number.get_or_add_numId().val = level, offset + 1
    return offset + 1, offset + 2


def add_front(document: Document, file: WordFile) -> None:
    front, (width, _) = document.study.front, file.room
    file.add(paragraph("Title", run(document.title)))
    for name, text in document.facts:
        file.add(paragraph("TitleFact", run(name, BOLD) + TAB + run(text)))
    if front.signers:
        file.add(paragraph("TitleFact", "", '<w:spacing w:before="1800"/>'))
        file.add(exhibits.signature_table(front.signers, width))


def add_contents(document: Document, file: WordFile) -> None:
    width, _ = file.room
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
    for kind, listed in document.lists.items():
        entries = [("TableofFigures", each.anchor, run(each.title)) for each in listed]
        file.add(paragraph("TOCHeading", run(f"{kind}s"), UNNUMBERED))
        file.add(_list(rf'TOC \h \z \c "{kind}"', entries))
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
    """Give the pages a header and a footer. A template's own stay as they are, but for the draft mark."""
    section, draft = file.section, document.study.front.draft
    right = markup.aligned(right=True)
    if _is_empty(section.footer):
        pages = run(f"pmxreport {__version__} · Page ") + field("PAGE", "1")
        pages += run(" of ") + field("NUMPAGES", "1")
        section.footer.part.element[:] = [file.styles.parsed(paragraph("Footer", pages, right))]
    headers = [
        (section.first_page_header, section.different_first_page_header_footer),
        (section.even_page_header, file.document.settings.odd_and_even_pages_header_footer),
        (section.header, not _is_empty(section.header)),
    ]
    if _is_empty(section.header):
        mark = run("DRAFT · ", BOLD) if draft else ""
        section.header.part.element[:] = [
            file.styles.parsed(paragraph("Header", mark + run(document.running_title)))
        ]
    for header, is_the_templates in headers:
        if draft and is_the_templates:
            header.part.element.insert(0, file.styles.parsed(paragraph("Header", run("DRAFT", BOLD), right)))


def _is_empty(story: Any) -> bool:
    return not story.part.element.xpath(".//w:r")


def _list(instruction: str, entries: list[tuple[str, str, str]], remark: str = "") -> str:
    """A field that Word rebuilds. Until then it has entries of style, anchor and text, and a remark above them.

    Where pages break depends on the program, its fonts and its printer, so no page number is guessed.
    """
    lines = [
        (style, f'<w:hyperlink w:anchor="{markup.bookmark_name(anchor)}">{text}</w:hyperlink>')
        for style, anchor, text in entries
    ]
    if remark:
        lines.insert(0, ("TableNote", run(remark)))
    xml = ""
    for n, (style, line) in enumerate(lines, 1):
        if n == 1:
            line = markup.field_start(instruction) + line
        if n == len(lines):
            line += markup.FIELD_END
        xml += paragraph(style, line, KEEP if n < min(4, len(lines)) else "")
    return xml


def converted(document: Document, file: WordFile) -> list[list[Element]]:
    """The paragraphs and tables of each part that is prose or a heading, in turn."""
    labels = {placed.anchor: placed.label for placed in document.exhibits}
    labels |= {part.anchor: f"Section {part.number}" for part in document.parts if isinstance(part, Heading)}
    blocks = [node for prose in document.prose for node in (*copy.deepcopy(prose.blocks), pandoc.BETWEEN)]
    for link in [node for node in nodes(blocks) if node["t"] == "Link"]:
        link.update(t="Span", c=[pandoc.NO_ATTRIBUTES, _linked(link["c"][1], link["c"][2][0], labels)])
    try:
        package = unzipped(pandoc.convert(blocks, "--to=docx", "--output=-"))
    except Fault:
        document.written("html")  # which names the cell
        raise
    body = parse_xml(package["word/document.xml"]).find(qn("w:body"))
    notes = parse_xml(package["word/footnotes.xml"])
    offset = file.add_lists(parse_xml(package["word/numbering.xml"]))
    for story in (body, notes):
        _restyle(story)
        _mend_formulas(story)
        for number in story.iter(qn("w:numId")):
            number.set(qn("w:val"), str(int(number.get(qn("w:val"))) + offset))
    if find(body, ".//w:footnoteReference"):
        file.set_footnotes(notes)
    pieces: list[list[Element]] = [[]]
    for element in body.xpath("w:p | w:tbl"):
        if element.text == text_of(pandoc.BETWEEN):
            pieces.append([])
        else:
            pieces[-1].append(element)
    return pieces[:-1]


def _linked(inlines: list[Node], target: str, labels: dict[str, str]) -> list[Node]:
    """A link that reads "Table 3" or "Section 1.2" becomes a cross-reference, which follows a renumbering."""
    if not target.startswith("#"):
        address = markup.quoted(quote(target, safe=":/?#[]@!$&'()*+,;=%"))
        return [_raw(markup.field_start(f'HYPERLINK "{address}"')), _blue(inlines), _raw(markup.FIELD_END)]
    name, label = markup.bookmark_name(target[1:]), labels[target[1:]]
    if text_of(inlines) != label:
        return [_raw(f'<w:hyperlink w:anchor="{name}">'), _blue(inlines), _raw("</w:hyperlink>")]
    kind, number = label.split()
    if kind == "Section":
        return [_raw(markup.run("Section ") + markup.field(rf"REF {name} \r \h", number))]
    return [_raw(markup.field(rf"REF {name} \h", label))]


def _raw(xml: str) -> Node:
    return {"t": "RawInline", "c": ["openxml", xml]}


def _blue(inlines: list[Node]) -> Node:
    return {"t": "Span", "c": [["", [], [["custom-style", "Hyperlink"]]], inlines]}


def _restyle(story: Element) -> None:
    """Pandoc's styles become ours."""
    for style in find(story, ".//w:pStyle[@w:val='FirstParagraph']"):
        style.val = "BodyText"
    for table in find(story, ".//w:tbl"):
        table.tblPr.style = "ReportTable"
        for text in table.xpath(".//w:p"):
            text.style = "TableText"
        for text in table.xpath("w:tr[w:trPr/w:tblHeader]//w:p"):
            text.style = "TableHeading"


def _mend_formulas(story: Element) -> None:
    """LibreOffice takes a bracket or bar that is not marked as literal for its own syntax, and misdraws a mean."""
    for properties in find(story, ".//m:r[contains('()[]{}|*#', m:t)]/m:rPr[not(m:nor)]"):
        properties.insert(0, OxmlElement("m:lit"))
    for accent in find(story, ".//m:accPr/m:chr[@m:val = '\u203e']"):
        accent.set(qn("m:val"), "\u0305")
