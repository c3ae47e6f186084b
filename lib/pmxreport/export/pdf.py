"""The report as a PDF, set by Typst."""

import re
from collections.abc import Callable
from typing import Any

from traitlets import default

from pmxreport import __version__
from pmxreport.document import columns
from pmxreport.export import pandoc
from pmxreport.export.exporter import ReportExporter
from pmxreport.export.pages import MARGIN, PAPERS, gap, paged
from pmxreport.export.parts import Document
from pmxreport.export.pieces import ROW, UPRIGHT_MARGIN, Sheet, drawn, sheets_of
from pmxreport.export.typesetter import typesetter

_Measure = Callable[[list[tuple[dict[str, Any], float]]], list[list[float]]]
"""For each content at its width, the heights of its words and of its picture."""
_SETTINGS = [
    *({"size": size, "run_in": False} for size in (12, 11, 10, 9.5)),
    *({"size": size, "run_in": True} for size in (10, 9.5, 9)),
]
"""The settings of the findings: their size in points, and whether a chapter's make one paragraph in place of a list."""
_LEAST_SHRINK = 0.6
_ESCAPE_CODE_OR_FORMULA = re.compile(r"\\.|(`+).*?\1|(?P<formula>\$(?:\\.|[^$\\])*\$)", re.DOTALL)


class PDFReport(ReportExporter):
    """`jupyter nbconvert --to pmxreport-pdf`"""

    output_mimetype = "application/pdf"
    export_from_notebook = "Study report (PDF)"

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
            "lengths": {
                "margin": MARGIN,
                "upright": UPRIGHT_MARGIN,
                "size": columns.SIZE,
                "inset": columns.INSET,
                **ROW,
            },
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
            return setter.pdf(settings | {"sheets": filled}, front.issued)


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
    """Give the summary the roomiest setting that keeps it on one page, or else its findings without the figure."""
    findings = [piece for piece in sheet.opening if piece.content.get("kind") == "findings"]
    words = [piece for piece in sheet.opening if "svg" not in piece.content]
    tried = [(piece.content | setting, sheet.width) for setting in _SETTINGS for piece in findings]
    if not tried:
        return
    heights = [height for height, _ in measure(tried)]
    for pieces in (sheet.opening, words):
        for n, setting in enumerate(_SETTINGS):
            for piece, height in zip(findings, heights[n * len(findings) :], strict=False):
                piece.content, piece.height = piece.content | setting, height
            if sum(piece.height for piece in pieces) + sum(map(gap, pieces, pieces[1:])) <= sheet.height:
                return
    for piece, height in zip(findings, heights, strict=False):
        piece.content, piece.height = piece.content | _SETTINGS[0], height


def _with_formulas_mended(markup: str) -> str:
    """Markup without the names of symbols that Typst has dropped, and with bars that it does not space out."""

    def mended(found: re.Match[str]) -> str:
        if not found["formula"]:
            return found[0]
        formula = re.sub(r"\b(times|dot|minus|plus)\.circle\b", r"\1.o", found["formula"])
        return re.sub(r"(?<!\\)\\\|", ' class("normal", bar.v)', formula)

    return _ESCAPE_CODE_OR_FORMULA.sub(mended, markup)
