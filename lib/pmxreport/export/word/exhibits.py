"""Tables and figures with their caption fields and notes."""

import struct
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from docx.oxml.shape import CT_Inline
from docx.shared import Pt
from lxml import etree

from pmxreport.document import columns
from pmxreport.document.blocks import Figure, Table
from pmxreport.document.typeface import ems
from pmxreport.export.parts import Part, Picture, Placed, StudyFacts
from pmxreport.export.typesetter import typesetter
from pmxreport.export.word import markup
from pmxreport.export.word.markup import KEEP, RAISED, field, paragraph, run
from pmxreport.export.word.tables import tables

Drawn = dict[str, bytes]
"""The PNG of each SVG. Not every Word shows an SVG, and none with our fonts."""
FIGURE_NAME = "pmxreport figure"
"""A figure's name in Word's selection pane, by which `fill` knows a copy of it."""


def drawn(parts: Iterable[Part], study: StudyFacts) -> Drawn:
    shown = [part.exhibit if isinstance(part, Placed) else part for part in parts]
    widths = {piece.svg: piece.width for piece in shown if isinstance(piece, Figure | Picture)}
    if not widths:
        return {}
    with typesetter("figures.typ", study) as setter:
        return dict(zip(widths, setter.pngs({"figures": list(widths.items())}), strict=True))


def pixels(png: bytes) -> tuple[int, int]:
    """Across and down, or none in a file of another kind."""
    return struct.unpack_from(">II", png, 16) if png[12:16] == b"IHDR" and len(png) > 24 else (0, 0)


@dataclass(frozen=True)
class Setting:
    """Where an exhibit goes: in a report of ours, or in a writer's own document."""

    room: tuple[float, float]
    """The width and height of the text, in points."""
    scale: float
    pngs: Drawn
    embed: Callable[[bytes], tuple[str, int]]
    """Puts a PNG into the file. Returns the id of its relationship, and a number that no other picture has."""


def caption_xml(placed: Placed) -> str:
    kind, number = placed.label.split()
    start, end = markup.bookmark(placed.anchor)
    label = run(f"{kind} ") + field(rf"SEQ {kind} \* ARABIC", number)
    if placed.continues:
        label = field(rf"REF {markup.bookmark_name(placed.continues.anchor)} \h", placed.label)
    return paragraph("Caption", start + label + end + run(f". {placed.exhibit.title}"), KEEP)


def exhibit_xml(placed: Placed, name: str, setting: Setting) -> str:
    """All that stands under the caption, down to the source line. `name` is for screen readers."""
    exhibit, (width, height) = placed.exhibit, setting.room
    xml = paragraph("CaptionText", run(exhibit.caption), KEEP) if exhibit.caption else ""
    if isinstance(exhibit, Table):
        xml += tables(exhibit, name, width, setting.scale, has_notes=True)
    else:
        texts = [name, exhibit.caption, placed.source, *(note.text for note in exhibit.notes)]
        lines = sum(1.5 + ems(text) * columns.SIZE // width for text in texts)
        left = replace(setting, room=(width, max(height - 11 * lines - 20, height / 2)))
        xml += picture_xml(Picture(exhibit.svg, exhibit.width, name), left, is_figure=True)
    for note in exhibit.notes:
        xml += paragraph(
            "TableNote", run(f"{note.mark} " if note.mark else "", RAISED) + run(note.text), KEEP
        )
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
