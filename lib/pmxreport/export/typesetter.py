"""Typst, with the same fonts on every machine. It sets the PDF, and draws the figures for Word."""

import datetime
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import typst

from pmxreport.document import layout
from pmxreport.export.parts import StudyFacts
from pmxreport.faults import Fault, Refusal
from pmxreport.wording import listed

TEMPLATES = Path(__file__).parent / "templates"
PPI = 300


@dataclass(frozen=True)
class Typesetter:
    """A template with its fonts. Users' text reaches it as JSON, never as markup, and it can read no file."""

    compiler: typst.Compiler
    families: list[str]

    def pdf(self, content: dict[str, Any], date: datetime.datetime | None = None) -> bytes:
        """The content as PDF/A, in which a character that no font has is an error and not an empty box."""
        try:
            pdf, warnings = self.compiler.compile_with_warnings(
                sys_inputs=self._inputs(content), pdf_standards="a-2b", timestamp=date or 0
            )
        except typst.TypstError as error:
            raise _explained(error) from None
        if warnings:
            raise Fault("The document would not be as intended:", *(warning.message for warning in warnings))
        assert isinstance(pdf, bytes)
        return pdf

    def pngs(self, content: dict[str, Any]) -> list[bytes]:
        """A picture of each page."""
        self.pdf(content)  # for its check of the characters
        pages = self.compiler.compile(sys_inputs=self._inputs(content), format="png", ppi=PPI)
        assert pages
        return pages if isinstance(pages, list) else [pages]

    def ask(self, content: dict[str, Any]) -> Any:
        """The value that the template labels as its answer."""
        self.pdf(content)
        return msgspec.json.decode(self.compiler.query("<answer>", field="value", one=True))

    def _inputs(self, content: dict[str, Any]) -> dict[str, str]:
        return {"content": msgspec.json.encode(content | {"fonts": self.families}).decode()}


@contextmanager
def typesetter(template: str, study: StudyFacts) -> Iterator[Typesetter]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        families, fonts = [], _shipped_fonts()
        if study.front.font:
            # Typst takes folders, and the font's neighbours must not count.
            Path(folder, "font.ttf").write_bytes(study.attached[study.front.font])
            families = sorted(typst.Fonts(False, False, [folder]).families())
            if not families:
                raise Refusal(
                    f"font: {study.front.font} cannot be read. Give a TrueType or OpenType font file."
                )
            fonts = typst.Fonts(False, True, [str(layout.FONT_FOLDER), folder])
        yield Typesetter(
            typst.Compiler(shutil.copyfile(TEMPLATES / template, Path(folder, template)), folder, fonts),
            families,
        )


@cache
def _shipped_fonts() -> typst.Fonts:
    return typst.Fonts(False, True, [str(layout.FONT_FOLDER)])


def _explained(error: typst.TypstError) -> Fault:
    lacking = dict.fromkeys(re.findall(r'the text `"(.+?)"` could not be displayed', error.diagnostic))
    if not lacking:
        return Fault(f"The document could not be typeset: {error.message}", *error.hints)
    return Refusal(
        f"The report has characters that its fonts lack, and would print empty boxes: {listed(lacking, most=20)}.",
        "Name a font file that has them under the key font of the parameter file that you build, as in "
        "`font: NotoSansCJK-Regular.ttc`, or change the text (labels renames a subgroup's levels).",
    )
