"""Prose and formulas as Word's own paragraphs and equations: pandoc writes them, and they are moved over."""

import copy
import io
import zipfile

from docx.oxml import OxmlElement, parse_xml
from docx.oxml.ns import qn

from pmxreport.document.blocks import Text
from pmxreport.export import pandoc
from pmxreport.export.pandoc import Node
from pmxreport.export.parts import Document, Heading, Prose
from pmxreport.export.prose import nodes, plain, text_of, words
from pmxreport.export.word import markup
from pmxreport.export.word.file import WordFile
from pmxreport.export.word.markup import Element
from pmxreport.faults import Fault


def converted(document: Document, file: WordFile) -> list[list[Element]]:
    """The paragraphs and tables of each part that is prose, a heading or generated text, in turn."""
    labels = {placed.anchor: placed.label for placed in document.exhibits}
    labels |= {
        prose.anchor: f"Section {prose.number}" for prose in document.prose if isinstance(prose, Heading)
    }
    blocks: list[Node] = []
    for part in document.parts:
        if isinstance(part, Prose | Text):
            blocks += [
                *(copy.deepcopy(part.blocks) if isinstance(part, Prose) else _blocks(part)),
                pandoc.BETWEEN,
            ]
    for link in [node for node in nodes(blocks) if node["t"] == "Link"]:
        link.update(t="Span", c=[["", [], []], _linked(link["c"][1], link["c"][2][0], labels, file)])
    try:
        package = zipfile.ZipFile(io.BytesIO(pandoc.convert(blocks, "--to=docx", "--output=-")))
    except Fault:
        pandoc.write_each(
            [(prose.origin, prose.blocks) for prose in document.prose], "html"
        )  # names the cell
        raise
    body = parse_xml(package.read("word/document.xml")).find(qn("w:body"))
    _restyle(body)
    _mend_formulas(body)
    offset = file.add_lists(parse_xml(package.read("word/numbering.xml")))
    for number in body.iter(qn("w:numId")):
        number.set(qn("w:val"), str(int(number.get(qn("w:val"))) + offset))
    pieces: list[list[Element]] = [[]]
    for element in body.xpath("w:p | w:tbl"):
        if element.text == text_of(pandoc.BETWEEN):
            pieces.append([])
        else:
            pieces[-1].append(element)
    return pieces[:-1]


def _blocks(text: Text) -> list[Node]:
    items = [words(markup.legible(sentence)) for sentence in text.paragraphs]
    if text.bullets:
        return [{"t": "BulletList", "c": [plain(item) for item in items]}]
    return [{"t": "Para", "c": item} for item in items]


def _linked(inlines: list[Node], target: str, labels: dict[str, str], file: WordFile) -> list[Node]:
    """A link that reads "Table 3" or "Section 1.2" becomes a cross-reference, which follows a renumbering."""
    if not target.startswith("#"):
        return [_raw(f'<w:hyperlink r:id="{file.link(target)}">'), _blue(inlines), _raw("</w:hyperlink>")]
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


def _restyle(body: Element) -> None:
    """Pandoc's styles become ours."""
    for style in body.xpath(".//w:pStyle[@w:val='FirstParagraph']"):
        style.val = "BodyText"
    for table in body.xpath(".//w:tbl"):
        table.tblPr.style = "ReportTable"
        for paragraph in table.xpath(".//w:p"):
            paragraph.style = "TableText"
        for paragraph in table.xpath("w:tr[w:trPr/w:tblHeader]//w:p"):
            paragraph.style = "TableHeading"


def _mend_formulas(body: Element) -> None:
    """LibreOffice takes a bracket or bar that is not marked as literal for its own syntax, and misdraws a mean."""
    for properties in body.xpath(".//m:r[contains('()[]{}|*#', m:t)]/m:rPr[not(m:nor)]"):
        properties.insert(0, OxmlElement("m:lit"))
    for accent in body.xpath(".//m:accPr/m:chr[@m:val = '\u203e']"):
        accent.set(qn("m:val"), "\u0305")
