"""Typst, with the same fonts on every machine. It sets the PDF, and draws the figures for Word."""

import datetime
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import typst

from pmxreport.document import typeface
from pmxreport.export.parts import StudyFacts
from pmxreport.faults import Fault, Refusal
from pmxreport.wording import listed

TEMPLATES = Path(__file__).parent / "templates"
PPI = 300


@dataclass(frozen=True)
class Typesetter:
    arguments: dict[str, Any]

    def pdf(self, date: datetime.datetime | None = None) -> bytes:
        """As PDF/A, which makes a character that no font has an error and not an empty box. It needs a date."""
        try:
            pdf, warnings = typst.compile_with_warnings(
                **self.arguments, pdf_standards="a-2b", timestamp=date or 0
            )
        except typst.TypstError as error:
            raise _explained(error) from None
        if warnings:
            raise Fault("The document would not be as intended:", *(warning.message for warning in warnings))
        assert isinstance(pdf, bytes)
        return pdf

    def pngs(self) -> list[bytes]:
        """A picture of each page."""
        self.pdf()  # for its check of the characters
        pages = typst.compile(**self.arguments, format="png", ppi=PPI)
        assert pages
        return pages if isinstance(pages, list) else [pages]


@contextmanager
def typesetter(template: str, content: dict[str, Any], study: StudyFacts) -> Iterator[Typesetter]:
    """Users' text reaches the fixed template as JSON, never as markup. The template can read no file."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        families = []
        if "font" in study.attached:
            # Typst takes folders, and the font's neighbours must not count.
            Path(folder, "font.ttf").write_bytes(study.attached["font"])
            families = sorted(typst.Fonts(False, False, [folder]).families())
            if not families:
                raise Refusal(
                    f"font: {study.front.font} cannot be read. Give a TrueType or OpenType font file."
                )
        yield Typesetter(
            {
                "input": (TEMPLATES / template).read_bytes(),
                "root": folder,
                "font_paths": typst.Fonts(False, True, [str(typeface.FOLDER), folder]),
                "sys_inputs": {"content": msgspec.json.encode(content | {"fonts": families}).decode()},
            }
        )


def _explained(error: typst.TypstError) -> Fault:
    lacking = dict.fromkeys(re.findall(r'the text `"(.+?)"` could not be displayed', error.diagnostic))
    if not lacking:
        return Fault(f"The document could not be typeset: {error.message}", *error.hints)
    return Refusal(
        f"The report has characters that its fonts lack, and would print empty boxes: {listed(lacking, most=20)}.",
        "Name a font file that has them under the key font of the parameter file that you build, as in "
        "`font: NotoSansCJK-Regular.ttc`, or change the text (labels renames a subgroup's levels).",
    )
