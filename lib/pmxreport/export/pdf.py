"""The report as a PDF, set by Typst."""

import re
from collections.abc import Iterator
from typing import Any

from traitlets import default

from pmxreport import __version__
from pmxreport.document import columns, layout
from pmxreport.document.blocks import Figure, Text
from pmxreport.export import pandoc
from pmxreport.export.exporter import ReportExporter
from pmxreport.export.pages import MARGIN, PAPERS, sheets
from pmxreport.export.parts import Contents, Document, Heading, Listing, Part, Picture, Placed, Prose
from pmxreport.export.typesetter import typesetter

_MOST_BOOKMARK_LEVELS = 4
_ESCAPE_CODE_OR_FORMULA = re.compile(r"\\.|(`+).*?\1|(?P<formula>\$(?:\\.|[^$\\])*\$)", re.DOTALL)


class PDFReport(ReportExporter):
    """`jupyter nbconvert --to pmxreport-pdf`"""

    output_mimetype = "application/pdf"
    export_from_notebook = "StudyFacts report (PDF)"

    @default("file_extension")
    def _default_extension(self) -> str:
        return ".pdf"

    def write(self, document: Document) -> bytes:
        front = document.study.front
        content = {
            "title": document.title,
            "front": front,
            "facts": document.facts,
            "signers": front.signers,
            "running_title": document.running_title,
            "version": __version__,
            "paper": PAPERS[front.paper],
            "lengths": {"margin": MARGIN, "size": columns.SIZE, "inset": columns.INSET},
            "most_unbroken_rows": columns.MOST_UNBROKEN_ROWS,
            "sheets": list(_sheets(document)),
        }
        with typesetter("report.typ", content, document.study) as setter:
            return _with_bookmarks_open(setter.pdf(front.issued))


def _sheets(document: Document) -> Iterator[dict[str, Any]]:
    markup = iter(pandoc.write_each([(prose.origin, prose.blocks) for prose in document.prose], "typst"))
    rooms = (72 * layout.TEXT_WIDTH, PAPERS[document.study.front.paper][1] - 2 * MARGIN)
    level = 1
    for turned, run in sheets(document.parts, rooms[0]):
        parts = []
        for part, leads in run:
            level = part.level if isinstance(part, Heading) else level
            fields = _fields(part, rooms[turned]) | {"leads": leads}
            if isinstance(part, Prose):
                fields["markup"] = _with_formulas_mended(next(markup))
            elif isinstance(part, Placed):
                fields["level"] = min(level + 1, _MOST_BOOKMARK_LEVELS)
            parts.append(fields)
        yield {"turned": turned, "parts": parts}


def _fields(part: Part, room: float) -> dict[str, Any]:
    if isinstance(part, Heading):
        return {"kind": "heading", **vars(part), "blocks": None}
    if isinstance(part, Contents):
        return {"kind": "contents"}
    if isinstance(part, Prose):
        return {"kind": "prose"}
    if isinstance(part, Text):
        return {"kind": "text", "paragraphs": part.paragraphs, "bullets": part.bullets}
    if isinstance(part, Picture):
        return {"kind": "picture", **vars(part)}
    if isinstance(part, Listing):
        return {"kind": "listing", "panels": [_panel(piece) for piece in columns.panels(part.exhibit, room)]}
    exhibit = part.in_report.exhibit
    fields = {"label": part.label, "anchor": part.anchor, "source": part.source, "listed": not part.continues}
    fields |= {name: getattr(exhibit, name) for name in ("title", "caption", "notes")}
    if isinstance(exhibit, Figure):
        return {"kind": "figure", **fields, "svg": exhibit.svg, "width": exhibit.width}
    return {"kind": "table", **fields, "panels": [_panel(piece) for piece in columns.panels(exhibit, room)]}


def _panel(panel: columns.TablePart) -> dict[str, Any]:
    """Typst lets a word that is too wide run over the next column, so such words are broken here."""
    table, widths = panel.table, panel.widths
    rows = []
    for row, paddings, nested in zip(table.rows, layout.paddings(table), layout.nesting(table), strict=True):
        indent = columns.INDENT * nested
        rooms = [sum(widths)] if row.kind == "heading" else [widths[0] - indent, *widths[1:]]
        cells = [columns.broken(*pair, row.kind == "heading") for pair in zip(row.cells, rooms, strict=True)]
        rows.append(
            {"kind": row.kind, "marks": row.marks, "indent": indent, "cells": cells, "paddings": paddings}
        )
    return {
        "widths": widths,
        "numeric": [column.numeric for column in table.columns],
        "spanners": layout.spanners(table),
        "headers": [
            columns.broken(column.header, width, bold=True)
            for column, width in zip(table.columns, widths, strict=True)
        ],
        "rows": rows,
    }


def _with_formulas_mended(markup: str) -> str:
    """Pandoc writes some symbols by names that Typst has dropped, and bars so that Typst spaces them out."""

    def mended(found: re.Match[str]) -> str:
        if not found["formula"]:
            return found[0]
        formula = re.sub(r"\b(times|dot|minus|plus)\.circle\b", r"\1.o", found["formula"])
        return re.sub(r"(?<!\\)\\\|", ' class("normal", bar.v)', formula)

    return _ESCAPE_CODE_OR_FORMULA.sub(mended, markup)


def _with_bookmarks_open(pdf: bytes) -> bytes:
    """Typst has no setting for this. The catalogue is its last object, so only the index after it moves."""
    setting = b"/PageMode/UseOutlines"
    before, catalogue, rest = pdf.rpartition(b"<</Type/Catalog")
    rest, _, end = rest.rpartition(b"startxref\n")
    assert rest.count(b"\nendobj\n") == 1
    return b"%s%s%s%sstartxref\n%d\n%%%%EOF" % (
        before,
        catalogue,
        setting,
        rest,
        int(end.split()[0]) + len(setting),
    )
