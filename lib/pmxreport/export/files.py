"""The files of a report folder that are made from the document."""

from concurrent.futures import ThreadPoolExecutor
from html import escape

from pmxreport.document.blocks import Table
from pmxreport.document.html import exhibit_html, style
from pmxreport.export.exporter import ReportExporter
from pmxreport.export.html import HTMLReport
from pmxreport.export.parts import Document
from pmxreport.export.pdf import PDFReport
from pmxreport.export.results import results_csv

EXPORTERS: dict[str, type[ReportExporter]] = {"pdf": PDFReport, "html": HTMLReport}


def report_files(document: Document, formats: list[str]) -> dict[str, bytes]:
    """By their paths in the folder. The exporters run side by side, since pandoc and Typst leave Python free."""
    with ThreadPoolExecutor() as pool:
        writing = {
            name: pool.submit(exporter().write, document)
            for name, exporter in EXPORTERS.items()
            if name in formats
        }
        files: dict[str, str | bytes] = {"results.csv": results_csv(document)}
        for placed in document.exhibits:
            if isinstance(placed.exhibit, Table):
                files[f"tables/{placed.anchor}.html"] = (
                    f'<!DOCTYPE html>\n<html lang="en"><meta charset="utf-8"><title>{escape(placed.label)}</title>\n'
                    f"<style>{style()}</style>\n{exhibit_html(placed.exhibit, placed.label, source=placed.source)}</html>\n"
                )
            else:
                files[f"figures/{placed.anchor}.svg"] = placed.exhibit.svg
        files |= {f"report.{name}": future.result() for name, future in writing.items()}
    return {
        path: content.encode() if isinstance(content, str) else content for path, content in files.items()
    }
