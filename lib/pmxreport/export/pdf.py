"""The report as a PDF, set by Typst."""

import re
from collections.abc import Callable
from typing import Any

from traitlets import default

from pmxreport import __version__
from pmxreport.document import columns
from pmxreport.export import pandoc
from pmxreport.export.breaks import gap, paged
from pmxreport.export.exporter import ReportExporter
from pmxreport.export.grids import ROW, drawn
from pmxreport.export.pages import MARGIN, PAPERS
from pmxreport.export.parts import Document
from pmxreport.export.pieces import Sheet, sheets_of
from pmxreport.export.typesetter import typesetter

_Measure = Callable[[list[tuple[dict[str, Any], float]]], list[list[float]]]
"""For each content at its width, the heights of its words and of its picture."""
_FINDINGS_SIZES = (11, 10)
_LEAST_SHRINK = 0.6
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
        settings = {
            "title": document.title,
            "front": front,
            "facts": document.facts,
            "signers": front.signers,
            "running_title": document.running_title,
            "version": __version__,
            "paper": PAPERS[front.paper],
            "lengths": {"margin": MARGIN, "size": columns.SIZE, "inset": columns.INSET, **ROW},
        }
        written = pandoc.write_each([(prose.origin, prose.blocks) for prose in document.prose], "typst")
        markups = dict(zip(map(id, document.prose), map(_with_formulas_mended, written), strict=True))
        sheets = list(sheets_of(document, markups))
        with typesetter("report.typ", document.study) as setter:

            def measure(items: list[tuple[dict[str, Any], float]]) -> Any:
                return setter.ask(settings | {"measure": items})

            for sheet in sheets:
                _set_heights(sheet, measure)
                _fit_opening(sheet, measure)
            filled = [
                {
                    "turned": sheet.turned,
                    "pages": list(map(drawn, paged(sheet.pieces, sheet.height, sheet is sheets[-1]))),
                }
                for sheet in sheets
            ]
            return _with_bookmarks_open(setter.pdf(settings | {"sheets": filled}, front.issued))


def _set_heights(sheet: Sheet, measure: _Measure) -> None:
    asked = [
        piece
        for each in sheet.pieces
        for piece in (each, each.pointer)
        if piece and "row" not in piece.content
    ]
    for piece, (words, picture) in zip(
        asked, measure([(piece.content, sheet.width) for piece in asked]), strict=True
    ):
        if picture and words + picture > sheet.height:
            piece.content["shrink"] = max((sheet.height - words - 1) / picture, _LEAST_SHRINK if words else 0)
        piece.height = words + picture * piece.content.get("shrink", 1)
    for piece in sheet.pieces:
        piece.flows = piece.height > sheet.height * (1 if "svg" in piece.content else 0.4)
    for grid in sheet.grids:
        grid.measured()


def _fit_opening(sheet: Sheet, measure: _Measure) -> None:
    """Findings are set smaller than other prose, if that keeps the summary on one page."""
    findings = [piece for piece in sheet.opening if piece.content["kind"] == "prose"]
    for size in _FINDINGS_SIZES:
        if (
            sum(piece.height for piece in sheet.opening) + sum(map(gap, sheet.opening, sheet.opening[1:]))
            <= sheet.height
        ):
            return
        for piece in findings:
            piece.content["size"] = size
        for piece, (height, _) in zip(
            findings, measure([(each.content, sheet.width) for each in findings]), strict=True
        ):
            piece.height = height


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
