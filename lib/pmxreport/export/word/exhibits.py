"""Tables and figures with their caption fields and notes."""

import io

from docx.shared import Inches
from docx.text.paragraph import Paragraph

from pmxreport.document import columns
from pmxreport.document.blocks import Figure, Table
from pmxreport.document.typeface import ems
from pmxreport.export.parts import Document, Picture, Placed
from pmxreport.export.typesetter import typesetter
from pmxreport.export.word import markup
from pmxreport.export.word.file import WordFile
from pmxreport.export.word.markup import KEEP, RAISED, field, paragraph, run
from pmxreport.export.word.tables import tables

Drawn = dict[str, bytes]
"""The PNG of each SVG. Not every Word shows an SVG, and none with our fonts."""


def drawn(document: Document) -> Drawn:
    shown = [part.exhibit if isinstance(part, Placed) else part for part in document.parts]
    widths = {piece.svg: piece.width for piece in shown if isinstance(piece, Figure | Picture)}
    if not widths:
        return {}
    with typesetter("figures.typ", {"figures": list(widths.items())}, document.study) as setter:
        return dict(zip(widths, setter.pngs(), strict=True))


def add_exhibit(file: WordFile, placed: Placed, pngs: Drawn, turned: bool) -> None:
    exhibit, (width, height) = placed.exhibit, file.room(turned)
    kind, number = placed.label.split()
    start, end = markup.bookmark(placed.anchor)
    label = start + run(f"{kind} ") + field(rf"SEQ {kind} \* ARABIC", number) + end
    file.add(paragraph("Caption", label + run(f". {exhibit.title}"), KEEP))
    if exhibit.caption:
        file.add(paragraph("CaptionText", run(exhibit.caption), KEEP))
    name = f"{placed.label}. {exhibit.title}"
    notes = [run(f"{note.mark} " if note.mark else "", RAISED) + run(note.text) for note in exhibit.notes]
    if isinstance(exhibit, Table):
        file.add(tables(exhibit, name, width, file.scale, has_notes=True))
    else:
        texts = [name, exhibit.caption, placed.source, *(note.text for note in exhibit.notes)]
        lines = sum(1.5 + ems(text) * columns.SIZE // width for text in texts)
        room = (width, max(height - 11 * lines - 20, height / 2))
        add_picture(file, Picture(exhibit.svg, exhibit.width, name), pngs, room, KEEP)
    file.add("".join(paragraph("TableNote", note, KEEP) for note in notes))
    file.add(paragraph("TableNote", run(placed.source), '<w:spacing w:after="240"/>'))


def add_picture(
    file: WordFile, picture: Picture, pngs: Drawn, room: tuple[float, float], keep: str = ""
) -> None:
    [element] = file.add(paragraph("Figure", "", keep))
    shape = (
        Paragraph(element, file.document)
        .add_run()
        .add_picture(io.BytesIO(pngs[picture.svg]), Inches(picture.width))
    )
    shrink = min(1, room[0] / shape.width.pt, room[1] / shape.height.pt)
    shape.width, shape.height = Inches(shape.width.inches * shrink), Inches(shape.height.inches * shrink)
    shape._inline.docPr.set("descr", markup.legible(picture.description))
