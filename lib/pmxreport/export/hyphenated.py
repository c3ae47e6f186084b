"""The exporters under their names with a hyphen, such as `pmxreport-pdf`.

Jupyter Server lists every enabled exporter in the File menu, but has no address for a name with a hyphen.
There they give way to the names with an underscore.
"""

from traitlets import default

from pmxreport.export.exporter import ReportExporter, in_jupyter_server
from pmxreport.export.html import HTMLReport
from pmxreport.export.pdf import PDFReport
from pmxreport.export.word.report import WordReport


class Hyphenated(ReportExporter):
    @default("enabled")
    def _outside_the_server(self) -> bool:
        return not in_jupyter_server()


class HTML(Hyphenated, HTMLReport):
    pass


class PDF(Hyphenated, PDFReport):
    pass


class Word(Hyphenated, WordReport):
    pass
