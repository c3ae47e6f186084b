"""What our nbconvert exporters share."""

import re
from typing import Any

from nbconvert.exporters.exporter import Exporter
from traitlets.config import Application

from pmxreport.export.parts import Document
from pmxreport.export.single import compose_one
from pmxreport.faults import Fault, Refusal
from pmxreport.wording import listed


class ReportExporter(Exporter):
    """Writes one executed notebook for `jupyter nbconvert`, or the joined notebooks of a study for a build."""

    def from_notebook_node(self, nb: Any, resources: Any = None, **kw: Any) -> tuple[Any, dict[str, Any]]:
        nb, resources = super().from_notebook_node(nb, resources, **kw)
        try:
            document = compose_one(nb, resources)
            refuse_boxes_in_plots(document)
            return self.write(document), resources
        except Fault as fault:
            if not in_jupyter_server():
                raise
            # The server would call any exception an internal error of its own.
            self.output_mimetype, resources["output_extension"] = "text/plain", "-NOT-EXPORTED.txt"
            return f"The notebook was not exported.\n\n{fault}\n", resources

    def write(self, document: Document) -> str | bytes:
        raise NotImplementedError

    def files(self, document: Document) -> dict[str, str | bytes]:
        """What a build writes in this format, by path in the report's folder."""
        return {f"report{self.file_extension}": self.write(document)}


def in_jupyter_server() -> bool:
    return Application.initialized() and Application.instance().name == "jupyter-server"


def refuse_boxes_in_plots(document: Document) -> None:
    """A user's plot arrives already drawn, so matplotlib's warning is the only sign of a missing character."""
    for message in document.messages:
        if codes := re.findall(r"Glyph (\d+) \(.*\) missing from", message):
            lacking = listed(dict.fromkeys(chr(int(code)) for code in codes), most=20)
            raise Refusal(
                f"{message.partition(': ')[0]}: the plot's font lacks {lacking}, and would print empty boxes.",
                'Choose an installed font that has them, as in `plt.rcParams["font.family"] = "Noto Sans CJK JP"`.',
            )
