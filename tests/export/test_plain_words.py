"""Titles and labels pass through pandoc, and stay text."""

import html
import io

import pypdf
import pytest

import pmxreport as pmx
from pmxreport.build.report import report_files
from pmxreport.export.compose import compose
from pmxreport.export.parts import ChapterSource, StudyFacts
from support import executed


@pytest.mark.parametrize("text", ["<script>a & b</script>", '= "A" - #b $5 \\ `c` ≥60'])
def test_a_chapters_title_is_printed_as_typed(text):
    notebook = executed(pmx.table({"a": [1]}, "A table"))
    document = compose([(ChapterSource("own", text, "own.ipynb", "."), notebook)], "Study", StudyFacts())
    files = report_files(document, ["html", "pdf"])
    assert html.escape(text, quote=False) in files["report.html"].decode().replace("&quot;", '"')
    pages = pypdf.PdfReader(io.BytesIO(files["report.pdf"])).pages
    assert text.replace(" ", "") in "".join(page.extract_text() for page in pages).replace(" ", "")
