"""Figures and real Word tables, with their caption fields and notes. Header rows repeat, and no row splits."""

import struct
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import pairwise

from docx.oxml.shape import CT_Inline
from docx.shared import Pt
from lxml import etree

from pmxreport.document import layout
from pmxreport.document.blocks import Figure, Table
from pmxreport.document.layout import ems
from pmxreport.export.parts import Part, Picture, Placed, StudyFacts
from pmxreport.export.typesetter import typesetter
from pmxreport.export.word import markup
from pmxreport.export.word.markup import BOLD, KEEP, RAISED, aligned, field, paragraph, quoted, run, twips
from pmxreport.params.study import Signature

Drawn = dict[str, bytes]
"""The PNG of each SVG. Not every Word shows an SVG, and none with our fonts."""
FIGURE_NAME = "pmxreport figure"
"""A figure's name in Word's selection pane, by which `fill` knows a copy of it."""
SPACER = paragraph("TableNote")
LONGEST_ALT_TEXT = 250


def drawn(parts: Iterable[Part], study: StudyFacts) -> Drawn:
    shown = [part.exhibit if isinstance(part, Placed) else part for part in parts]
    widths = {piece.svg: piece.width for piece in shown if isinstance(piece, Figure | Picture)}
    if not widths:
        return {}
    with typesetter("figures.typ", study) as setter:
        return dict(zip(widths, setter.pngs({"figures": list(widths.items())}), strict=True))


def pixels(png: bytes) -> tuple[int, int]:
    """A PNG's pixels across and down. A file of another kind has none."""
    if png[12:16] != b"IHDR" or len(png) <= 24:
        return 0, 0
    return struct.unpack_from(">II", png, 16)


@dataclass(frozen=True)
class Setting:
    """Where an exhibit goes: in a report of ours, or in a writer's own document."""

    room: tuple[float, float]
    """The width and height of the text, in points."""
    scale: float
    """The size of the file's table text over ours."""
    pngs: Drawn
    embed: Callable[[bytes], tuple[str, int]]
    """Puts a PNG into the file. Returns the id of its relationship, and a number that no other picture has."""


def captioned_xml(placed: Placed, setting: Setting) -> str:
    """A whole exhibit. Its number is a field, which a continuation refers to."""
    start, end = markup.bookmark(placed.anchor)
    label = run(f"{placed.kind} ") + field(rf"SEQ {placed.kind} \* ARABIC", placed.number)
    if placed.continues:
        label = field(rf"REF {markup.bookmark_name(placed.continues.anchor)} \h", placed.label)
    caption = paragraph("Caption", start + label + end + run(f". {placed.exhibit.title}"), KEEP)
    return caption + exhibit_xml(placed, placed.title, setting)


def exhibit_xml(placed: Placed, name: str, setting: Setting) -> str:
    """All that stands under the caption, down to the source line. `name` is for screen readers."""
    exhibit, (width, height) = placed.exhibit, setting.room
    xml = paragraph("CaptionText", run(exhibit.caption), KEEP) if exhibit.caption else ""
    if isinstance(exhibit, Table):
        xml += tables(exhibit, name, setting, has_notes=True)
    else:
        texts = [name, exhibit.caption, placed.source, *(note.text for note in exhibit.notes)]
        lines = sum(1.5 + ems(text) * layout.SIZE // width for text in texts)
        left = replace(setting, room=(width, max(height - 11 * lines - 20, height / 2)))
        xml += picture_xml(Picture(exhibit.svg, exhibit.width, name), left, is_figure=True)
    for note in exhibit.notes:
        mark = run(f"{note.mark} ", RAISED) if note.mark else ""
        xml += paragraph("TableNote", mark + run(note.text), KEEP)
    return xml + paragraph("TableNote", run(placed.source), '<w:spacing w:after="240"/>')


def picture_xml(picture: Picture, setting: Setting, is_figure: bool = False) -> str:
    png = setting.pngs[picture.svg]
    across, down = pixels(png)
    width = min(72 * picture.width, setting.room[0], setting.room[1] * across / down)
    relationship, number = setting.embed(png)
    inline = CT_Inline.new_pic_inline(number, relationship, "image.png", Pt(width), Pt(width * down / across))
    inline.docPr.set("descr", markup.legible(picture.description))
    keep = ""
    if is_figure:
        inline.docPr.set("name", f"{FIGURE_NAME} {number}")
        keep = KEEP
    return paragraph("Figure", f"<w:r><w:drawing>{etree.tostring(inline).decode()}</w:drawing></w:r>", keep)


def tables(table: Table, name: str, setting: Setting, has_notes: bool) -> str:
    """The table in as many panels as it needs."""
    panels = layout.panels(table, setting.room[0] / setting.scale)
    return SPACER.join(
        _panel(panel, name, setting.scale, has_notes and panel is panels[-1]) for panel in panels
    )


def signature_table(signers: list[Signature], room: float) -> str:
    widths = [share * room for share in (0.2, 0.26, 0.37, 0.17)]
    sides = _borders("top", "left", "bottom", "right")

    def cells(style: str, *texts: str) -> list[str]:
        contents = (paragraph(style, run(text)) for text in texts)
        return [_cell(*pair, borders=sides, place="center") for pair in zip(contents, widths, strict=True)]

    rows = [_row(cells("TableHeading", "Role", "Name", "Signature", "Date"), "<w:tblHeader/>")]
    for signer in signers:
        rows.append(
            _row(cells("TableText", signer.role, signer.name or "", "", ""), '<w:trHeight w:val="720"/>')
        )
    return _table(widths, rows, "Signatures")


def _panel(panel: layout.TablePart, name: str, scale: float, has_notes: bool) -> str:
    table, widths = panel.table, [width * scale for width in panel.widths]
    rows, breaks = _header(table, widths), _breaks(table)
    if not has_notes:
        breaks.add(len(table.rows))
    details = zip(table.rows, layout.paddings(table), layout.nesting(table), strict=True)
    for n, (row, paddings, nested) in enumerate(details, 1):
        keep = "" if n in breaks else KEEP
        marks = run(row.marks, RAISED)
        rule = _borders("top", colour="999999") if row.kind != "body" and n > 1 else ""
        if row.kind == "heading":
            text = paragraph(
                "TableText", run(row.cells[0], BOLD) + marks, f'{keep}<w:spacing w:before="80"/>'
            )
            rows.append(_row([_cell(text, sum(widths), len(widths), rule)]))
            continue
        indent = f'<w:ind w:left="{twips(layout.INDENT if nested else 0)}"/>'
        texts = [paragraph("TableText", run(row.cells[0]) + marks, keep + indent + aligned(right=False))]
        for cell, column, padding in list(zip(row.cells, table.columns, paddings, strict=True))[1:]:
            indent = f'<w:ind w:right="{twips(padding * layout.SIZE * scale)}"/>'
            texts.append(paragraph("TableText", run(cell), keep + indent + aligned(right=column.numeric)))
        rows.append(_row([_cell(*pair, borders=rule) for pair in zip(texts, widths, strict=True)]))
    return _table(widths, rows, name)


def _breaks(table: Table) -> set[int]:
    """After how many rows a page may end. Word cannot repeat a group's heading, so a short group stays whole."""
    count = len(table.rows)
    if count <= layout.MOST_UNBROKEN_ROWS:
        return set()
    starts = [i for i, row in enumerate(table.rows) if row.kind == "heading" and i > 0]
    breaks = set(starts)
    for start, end in pairwise([0, *starts, count]):
        if end - start > layout.MOST_UNBROKEN_ROWS:
            breaks.update(range(start + 1 + layout.ROWS_TOGETHER, end - layout.ROWS_TOGETHER + 1))
    kinds = [row.kind != "heading" for row in table.rows]
    return {n for n in breaks if min(sum(kinds[:n]), sum(kinds[n:])) >= layout.ROWS_TOGETHER}


def _header(table: Table, widths: list[float]) -> list[str]:
    upper, start = [], 0
    for text, span in layout.spanners(table):
        rule = f"<w:pBdr>{_borders('bottom')}</w:pBdr>" if text else ""
        content = paragraph("TableHeading", run(text), f'{KEEP}{rule}<w:jc w:val="center"/>')
        upper.append(_cell(content, sum(widths[start : start + span]), span, place="bottom"))
        start += span
    texts = [paragraph("TableHeading", run(c.header), KEEP + aligned(right=c.numeric)) for c in table.columns]
    lower = [
        _cell(*pair, borders=_borders("bottom"), place="bottom") for pair in zip(texts, widths, strict=True)
    ]
    return [_row(cells, "<w:tblHeader/>") for cells in (upper, lower) if cells]


def _borders(*sides: str, colour: str = "auto") -> str:
    return "".join(f'<w:{side} w:val="single" w:sz="4" w:space="0" w:color="{colour}"/>' for side in sides)


def _cell(content: str, width: float, span: int = 1, borders: str = "", place: str = "top") -> str:
    properties = f'<w:tcW w:w="{twips(width)}" w:type="dxa"/>'
    if span > 1:
        properties += f'<w:gridSpan w:val="{span}"/>'
    if borders:
        properties += f"<w:tcBorders>{borders}</w:tcBorders>"
    return f'<w:tc><w:tcPr>{properties}<w:vAlign w:val="{place}"/></w:tcPr>{content}</w:tc>'


def _row(cells: list[str], properties: str = "") -> str:
    return f"<w:tr><w:trPr><w:cantSplit/>{properties}</w:trPr>{''.join(cells)}</w:tr>"


def _table(widths: list[float], rows: list[str], name: str) -> str:
    grid = "".join(f'<w:gridCol w:w="{twips(width)}"/>' for width in widths)
    title = f'<w:tblCaption w:val="{quoted(name[:LONGEST_ALT_TEXT])}"/>' if name else ""
    return (
        f'<w:tbl><w:tblPr><w:tblStyle w:val="ReportTable"/><w:tblW w:w="{twips(sum(widths))}" w:type="dxa"/>'
        f'<w:tblLayout w:type="fixed"/>{title}</w:tblPr><w:tblGrid>{grid}</w:tblGrid>{"".join(rows)}</w:tbl>'
    )
