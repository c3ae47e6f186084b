"""The report as one HTML file that needs no network."""

import re
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup
from traitlets import default

from pmxreport import __version__
from pmxreport.document.blocks import Text
from pmxreport.document.layout import TEXT_WIDTH
from pmxreport.document.render import exhibit_html, image_html, listing_html, style, text_html
from pmxreport.export import pandoc
from pmxreport.export.exporter import ReportExporter
from pmxreport.export.pages import sheets
from pmxreport.export.parts import Contents, Document, Heading, Listing, Picture, Placed, Prose


class HTMLReport(ReportExporter):
    """`jupyter nbconvert --to pmxreport-html`"""

    output_mimetype = "text/html"
    export_from_notebook = "Study report (HTML)"

    @default("file_extension")
    def _default_extension(self) -> str:
        return ".html"

    def write(self, document: Document) -> str:
        prose = iter(pandoc.write_each([(prose.origin, prose.blocks) for prose in document.prose], "html"))
        bodies: list[list[str]] = [[]]
        contents, listed = [], set(map(id, document.contents))
        for turned, run in sheets(document.parts, 72 * TEXT_WIDTH):
            bodies[-1].append('<div class="turned">' if turned else "<div>")
            for part, _ in run:
                if isinstance(part, Contents):
                    bodies[-1].append("</div>")
                    bodies.append(["<div>"])
                elif isinstance(part, Heading):
                    text = next(prose)
                    if part.number:
                        text = f'<span class="number">{part.number}</span> {text}'
                    tag = f"h{min(part.level + 1, 6)}"
                    bodies[-1].append(f'<{tag} id="{part.anchor}">{text}</{tag}>')
                    if id(part) in listed:
                        contents.append((part, Markup(re.sub(r"</?a\b[^>]*>", "", text))))
                elif isinstance(part, Prose):
                    bodies[-1].append(next(prose))
                else:
                    bodies[-1].append(_html(part.in_report if isinstance(part, Placed) else part))
            bodies[-1].append("</div>")
        opening, body = (Markup("\n".join(lines)) for lines in bodies)
        return _template().render(
            document=document,
            front=document.study.front,
            opening=opening,
            body=body,
            contents=contents,
            style=Markup(style()),
            version=__version__,
        )


def table_page(placed: Placed) -> str:
    """An exhibit as a page of its own."""
    return (
        f'<!DOCTYPE html>\n<html lang="en"><meta charset="utf-8"><title>{placed.label}</title>\n'
        f"<style>{style()}</style>\n{_html(placed)}</html>\n"
    )


def _html(part: Placed | Listing | Picture | Text) -> str:
    if isinstance(part, Placed):
        return exhibit_html(part.exhibit, part.label, part.anchor, part.source)
    if isinstance(part, Listing):
        return listing_html(part.exhibit)
    if isinstance(part, Picture):
        return f'<figure class="pmx">{image_html(part.svg, part.width, part.description)}</figure>'
    return text_html(part)


@cache
def _template() -> jinja2.Template:
    source = (Path(__file__).parent / "templates" / "report.html").read_text(encoding="utf-8")
    return jinja2.Template(source, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
