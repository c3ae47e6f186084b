"""What our nbconvert exporters share."""

from typing import Any

from nbconvert.exporters.exporter import Exporter

from pmxreport.export.compose import compose_one
from pmxreport.export.parts import Document


class ReportExporter(Exporter):
    """Writes one executed notebook for `jupyter nbconvert`, or the joined notebooks of a study for a build."""

    def from_notebook_node(self, nb: Any, resources: Any = None, **kw: Any) -> tuple[Any, dict[str, Any]]:
        nb, resources = super().from_notebook_node(nb, resources, **kw)
        return self.write(compose_one(nb, resources)), resources

    def write(self, document: Document) -> str | bytes:
        raise NotImplementedError

    def files(self, document: Document) -> dict[str, str | bytes]:
        """What a build writes in this format, by path in the report's folder."""
        return {f"report{self.file_extension}": self.write(document)}
