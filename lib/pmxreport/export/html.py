"""The report as one HTML file that needs no network."""

import re
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path

import jinja2
from markupsafe import Markup

from pmxreport import __version__
from pmxreport.document.layout import TEXT_WIDTH
from pmxreport.document.render import exhibit_html, image_html, listing_html, style
from pmxreport.export import pandoc
from pmxreport.export.exporter import ReportExporter
from pmxreport.export.parts import Document, Heading, Listing, Part, Picture, Placed, Prose, sheets


class HTMLReport(ReportExporter):
    """`jupyter nbconvert --to pmxreport-html`"""

    file_extension = ".html"
    output_mimetype = "text/html"
    export_from_notebook = "Study report (HTML)"

    def write(self, document: Document) -> str:
        document = replace(document, parts=list(_with_footnotes_below(document.parts)))
        written = document.written("html")
        runs = sheets(document.parts, 72 * TEXT_WIDTH)
        return _template().render(
            document=document,
            front=document.study.front,
            sheets=[(turned, [_html(part, written) for part, _ in run]) for turned, run in runs],
            contents=[
                (part, Markup(re.sub(r"</?a\b[^>]*>", "", _heading(part, written))))
                for part in document.contents
            ],
            style=Markup(style()),
            version=__version__,
        )


def table_page(placed: Placed) -> str:
    """An exhibit as a page of its own."""
    return (
        f'<!DOCTYPE html>\n<html lang="en"><meta charset="utf-8"><title>{placed.label}</title>\n'
        f"<style>{style()}</style>\n{_exhibit(placed)}</html>\n"
    )


def _with_footnotes_below(parts: list[Part]) -> Iterator[Part]:
    """A screen has no foot, so each footnote follows its paragraph. They are numbered as in the other formats."""
    numbers = count(1)
    for part in parts:
        if isinstance(part, Prose) and pandoc.footnotes(part.blocks):
            part = deepcopy(part)
            for note, number in zip(pandoc.footnotes(part.blocks), numbers, strict=False):
                item = {"t": "OrderedList", "c": [[number, {"t": "Decimal"}, {"t": "Period"}], [note["c"]]]}
                part.blocks.append({"t": "Div", "c": [["", ["footnote"], []], [item]]})
                note.update(t="Superscript", c=pandoc.words(str(number)))
        yield part


def _html(part: Part, written: dict[int, str]) -> str | None:
    """A part as HTML. The contents are left to the template."""
    match part:
        case Heading():
            tag = f"h{min(part.level + 1, 6)}"
            return f'<{tag} id="{part.anchor}">{_heading(part, written)}</{tag}>'
        case Prose():
            return written[id(part)]
        case Placed():
            return _exhibit(part.in_report)
        case Listing():
            return listing_html(part.exhibit)
        case Picture():
            return f'<figure class="pmx">{image_html(part.svg, part.width, part.description)}</figure>'
    return None


def _heading(heading: Heading, written: dict[int, str]) -> str:
    if heading.number:
        return f'<span class="number">{heading.number}</span> {written[id(heading)]}'
    return written[id(heading)]


def _exhibit(placed: Placed) -> str:
    return exhibit_html(placed.exhibit, placed.label, placed.anchor, placed.source)


@cache
def _template() -> jinja2.Template:
    source = (Path(__file__).parent / "templates" / "report.html").read_text(encoding="utf-8")
    return jinja2.Template(source, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
