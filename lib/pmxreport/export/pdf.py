"""The report as a PDF, set by Typst. Users' text reaches the fixed template as JSON, never as markup."""

import re
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import typst
from traitlets import default

from pmxreport import __version__
from pmxreport.document import layout, typeface
from pmxreport.document.blocks import Table, Text
from pmxreport.export import pandoc
from pmxreport.export.exporter import ReportExporter
from pmxreport.export.parts import Document, Heading, Picture, Placed
from pmxreport.faults import Fault

TEMPLATE = Path(__file__).parent / "templates" / "report.typ"


class PDFReport(ReportExporter):
    """`jupyter nbconvert --to pmxreport-pdf`"""

    output_mimetype = "application/pdf"
    export_from_notebook = "Study report (PDF)"

    @default("file_extension")
    def _default_extension(self) -> str:
        return ".pdf"

    def write(self, document: Document) -> bytes:
        prose = iter(pandoc.write_each([(each.origin, each.blocks) for each in document.prose], "typst"))
        parts: list[Any] = []
        for part in document.parts:
            if isinstance(part, Placed):
                parts.append(_exhibit(part))
            elif isinstance(part, Text):
                parts.append(part)
            elif isinstance(part, Picture):
                parts.append({"kind": "picture", **vars(part)})
            elif isinstance(part, Heading):
                parts.append(
                    {"kind": "heading", **vars(part), "blocks": None, "markup": _modern(next(prose))}
                )
            else:
                parts.append({"kind": "prose", "markup": _modern(next(prose))})
        report = {
            "title": document.title,
            "data": document.data_files,
            "version": __version__,
            "parts": parts,
        }
        try:
            # PDF/A makes a character that no font has an error, not an empty box. It needs a date: a fixed one.
            pdf, warnings = typst.compile_with_warnings(
                TEMPLATE.read_bytes(),
                font_paths=_fonts(),
                sys_inputs={"report": msgspec.json.encode(report).decode()},
                pdf_standards="a-2b",
                timestamp=0,
            )
        except typst.TypstError as error:
            raise Fault(f"The PDF could not be typeset: {error.message}", *error.hints) from None
        if warnings:
            raise Fault("The PDF would not be as intended:", *(warning.message for warning in warnings))
        assert isinstance(pdf, bytes)
        return pdf


def _exhibit(placed: Placed) -> dict[str, Any]:
    exhibit = placed.exhibit
    fields: dict[str, Any] = msgspec.to_builtins(msgspec.structs.replace(exhibit, results=[]))
    fields |= {"label": placed.label, "anchor": placed.anchor, "source": placed.source}
    if isinstance(exhibit, Table):
        fields |= {"paddings": layout.paddings(exhibit), "spanners": layout.spanners(exhibit)}
    return fields


def _modern(markup: str) -> str:
    """Pandoc writes some symbols by names that Typst has dropped."""
    return re.sub(r"\b(times|dot|minus|plus)\.circle\b", r"\1.o", markup)


@cache
def _fonts() -> typst.Fonts:
    """The same fonts on every machine."""
    return typst.Fonts(include_system_fonts=False, font_paths=[typeface.FOLDER])
