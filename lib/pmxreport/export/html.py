"""The report as one HTML file that needs no network."""

from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup
from traitlets import default

from pmxreport import __version__
from pmxreport.document.blocks import Text
from pmxreport.document.html import exhibit_html, image_html, style, text_html
from pmxreport.export import pandoc
from pmxreport.export.exporter import ReportExporter
from pmxreport.export.parts import Document, Heading, Picture, Placed


class HTMLReport(ReportExporter):
    """`jupyter nbconvert --to pmxreport-html`"""

    output_mimetype = "text/html"
    export_from_notebook = "Study report (HTML)"

    @default("file_extension")
    def _default_extension(self) -> str:
        return ".html"

    def write(self, document: Document) -> str:
        prose = iter(
            pandoc.write_each([(each.origin, each.blocks) for each in document.prose], "html", "--mathml")
        )
        body, contents = [], []
        for part in document.parts:
            if isinstance(part, Placed):
                body.append(exhibit_html(part.exhibit, part.label, part.anchor, part.source))
            elif isinstance(part, Text):
                body.append(text_html(part))
            elif isinstance(part, Picture):
                body.append(
                    f'<figure class="pmx">{image_html(part.svg, part.width, part.description)}</figure>'
                )
            elif isinstance(part, Heading):
                text, tag = (
                    f'<span class="number">{part.number}</span> {next(prose)}',
                    f"h{min(part.level + 1, 6)}",
                )
                body.append(f'<{tag} id="{part.anchor}">{text}</{tag}>')
                contents.append((part, Markup(text)))
            else:
                body.append(next(prose))
        return _template().render(
            document=document,
            body=Markup("\n".join(body)),
            contents=contents,
            style=Markup(style()),
            version=__version__,
        )


@cache
def _template() -> jinja2.Template:
    source = (Path(__file__).parent / "templates" / "report.html").read_text(encoding="utf-8")
    return jinja2.Template(source, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
