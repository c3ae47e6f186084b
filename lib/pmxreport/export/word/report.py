"""The Word exporter: the whole report, and each table and figure alone."""

from dataclasses import replace
from itertools import takewhile

from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from traitlets import default

from pmxreport.document import columns
from pmxreport.document.blocks import Table
from pmxreport.export.exporter import ReportExporter
from pmxreport.export.pages import sheets
from pmxreport.export.parts import Contents, Document, Heading, Listing, Picture, Placed
from pmxreport.export.word import markup
from pmxreport.export.word.exhibits import Drawn, Setting, caption_xml, drawn, exhibit_xml, picture_xml
from pmxreport.export.word.file import WordFile
from pmxreport.export.word.front import UNNUMBERED, add_contents, add_front, add_header_and_footer
from pmxreport.export.word.markup import KEEP, NEW_PAGE, Element, paragraph
from pmxreport.export.word.prose import converted
from pmxreport.export.word.tables import SPACER, tables

_LEVELS = 6


class WordReport(ReportExporter):
    """`jupyter nbconvert --to pmxreport-docx`"""

    output_mimetype = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
    export_from_notebook = "Study report (Word)"

    @default("file_extension")
    def _default_extension(self) -> str:
        return ".docx"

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
    file.turn(False)
    add_header_and_footer(document, file)
    add_front(document, file)
    lists, prose = _heading_lists(file), iter(converted(document, file))
    opening = takewhile(lambda part: not isinstance(part, Contents), document.parts)
    findings = set(map(id, opening if len(document.chapters) > 1 else ()))
    for turned, run in sheets(document.parts, file.room()[0] / file.styles.scale):
        file.turn(turned)
        setting = Setting(file.room(turned), file.styles.scale, pngs, file.embed)
        for part, leads in run:
            if isinstance(part, Placed):
                _add_exhibit(file, part.in_report, setting)
            elif isinstance(part, Contents):
                add_contents(document, file)
            elif isinstance(part, Listing):
                file.add(tables(part.exhibit, "", setting.room[0], setting.scale, has_notes=False) + SPACER)
            elif isinstance(part, Picture):
                file.add(picture_xml(part, setting))
            elif isinstance(part, Heading):
                _add_heading(file, part, next(prose), lists[part.number[:1].isalpha()])
            else:
                _add_prose(file, next(prose), leads, small=id(part) in findings)
    return file.saved(document.title)


def _alone(placed: Placed, document: Document, pngs: Drawn) -> bytes:
    file = WordFile(document.study)
    turned = isinstance(placed.exhibit, Table) and not columns.fits(
        placed.exhibit, file.room()[0] / file.styles.scale
    )
    file.turn(turned)
    add_header_and_footer(document, file)
    alone = replace(placed, continues=None)
    _add_exhibit(file, alone, Setting(file.room(turned), file.styles.scale, pngs, file.embed))
    return file.saved(f"{placed.label}. {placed.exhibit.title}")


def _add_exhibit(file: WordFile, placed: Placed, setting: Setting) -> None:
    file.add(caption_xml(placed) + exhibit_xml(placed, f"{placed.label}. {placed.exhibit.title}", setting))


def _add_prose(file: WordFile, elements: list[Element], leads: bool, small: bool) -> None:
    """A study's findings are `small`, to keep them on one page."""
    for element in elements:
        if small and element.tag.endswith("}p"):
            element.style = "Finding"
    for element in file.add(elements):
        if element.tag.endswith("}tbl"):
            element.addnext(file.styles.applied(*markup.elements(SPACER)))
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
    own = file.styles["Heading1"].xpath("w:pPr/w:numPr/w:numId/@w:val[. != '0']")
    definitions = "".join(
        f'<w:abstractNum w:abstractNumId="{i}"><w:multiLevelType w:val="multilevel"/>'
        + "".join(_level(level, first, linked=i == 1 and not own) for level in range(_LEVELS))
        + "</w:abstractNum>"
        for i, first in ((1, "decimal"), (2, "upperLetter"))
    )
    lists = "".join(f'<w:num w:numId="{i}"><w:abstractNumId w:val="{i}"/></w:num>' for i in (1, 2))
    offset = file.add_lists(parse_xml(f"<w:numbering {nsdecls('w')}>{definitions}{lists}</w:numbering>"))
    for level in () if own else range(_LEVELS):
        number = file.styles[f"Heading{level + 1}"].get_or_add_pPr().get_or_add_numPr()
        number.get_or_add_ilvl().val, number.get_or_add_numId().val = level, offset + 1
    return int(own[0]) if own else offset + 1, offset + 2


def _level(level: int, first: str, linked: bool) -> str:
    """One level of a list of headings. `first` is the kind of number that the top level has."""
    style = f'<w:pStyle w:val="Heading{level + 1}"/>' if linked else ""
    pattern = ".".join(f"%{i + 1}" for i in range(level + 1))
    return (
        f'<w:lvl w:ilvl="{level}"><w:start w:val="1"/><w:numFmt w:val="{"decimal" if level else first}"/>{style}'
        f'<w:suff w:val="space"/><w:lvlText w:val="{pattern}"/></w:lvl>'
    )
