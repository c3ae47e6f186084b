"""The files of a report folder that are made from the document."""

import contextlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from pmxreport.document.blocks import Table
from pmxreport.export import pandoc
from pmxreport.export.appendices import METHODS, method_parts
from pmxreport.export.exporter import ReportExporter, refuse_boxes_in_plots
from pmxreport.export.html import HTMLReport, table_page
from pmxreport.export.parts import Document, Prose
from pmxreport.export.pdf import PDFReport
from pmxreport.export.prose import Cleaner
from pmxreport.export.results import results_csv
from pmxreport.faults import Fault

_SYNTAXES = {"html": "html", "pdf": "typst"}


def report_files(document: Document, formats: list[str]) -> dict[str, bytes]:
    """The files by their paths in the folder. Exporters run side by side, since pandoc and Typst leave Python free."""
    if formats:
        refuse_boxes_in_plots(document)
    with ThreadPoolExecutor() as pool:
        writing = [pool.submit(exporter(name)().files, document) for name in sorted(formats, reverse=True)]
        files: dict[str, str | bytes] = {"results.csv": results_csv(document)}
        for placed in document.exhibits:
            if isinstance(placed.exhibit, Table):
                files[placed.file("html")] = table_page(placed)
            else:
                files[placed.file("svg")] = placed.exhibit.svg
        for future in writing:
            files |= future.result()
    return {
        path: content.encode() if isinstance(content, str) else content for path, content in files.items()
    }


def exporter(name: str) -> Callable[[], ReportExporter]:
    if name == "docx":
        from pmxreport.export.word.report import WordReport

        return WordReport
    return {"html": HTMLReport, "pdf": PDFReport}[name]


@cache
def rehearse(markdown: tuple[str, ...], formats: tuple[str, ...]) -> None:
    """Have pandoc convert the fixed prose while the notebooks run. A fault is left for the pass that knows its cell."""
    cleaner = Cleaner("")
    with contextlib.suppress(Fault):
        methods = [file.read_text(encoding="utf-8") for file in METHODS.values()]
        read = pandoc.read_each([*markdown, *methods])[: len(markdown)]  # in one call
        parts = [part for blocks in read for part in cleaner.parts(blocks)]
        parts += method_parts(list(METHODS))
        for syntax in filter(None, map(_SYNTAXES.get, formats)):
            pandoc.write_all([part.blocks for part in parts if isinstance(part, Prose)], syntax)
