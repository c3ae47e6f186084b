"""What our nbconvert exporters share: the document of one notebook that ran in Jupyter or under stock papermill."""

import re
from pathlib import Path
from typing import Any

from msgspec import structs
from nbconvert.exporters.exporter import Exporter
from traitlets.config import Application

from pmxreport.export.cells import UNASKED, NotebookCell, cells_of
from pmxreport.export.compose import compose
from pmxreport.export.parts import ChapterSource, Document, StudyFacts
from pmxreport.faults import Fault, Refusal
from pmxreport.params.chapter import first_report
from pmxreport.params.setup_cell import KERNEL, SOURCES, literals
from pmxreport.params.shared import KEY as SHARED_KEY
from pmxreport.params.shared import texts_in
from pmxreport.params.study import FrontMatter
from pmxreport.wording import listed


class ReportExporter(Exporter):
    """Writes one executed notebook for `jupyter nbconvert`, or the joined notebooks of a study for a build."""

    file_extension: Any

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


def compose_one(notebook: Any, resources: dict[str, Any]) -> Document:
    run, file = notebook.metadata.get("papermill", {}), resources.get("metadata", {})
    source = Path(
        run.get("input_path") or Path(file.get("path") or "", f"{file.get('name', 'notebook')}.ipynb")
    )
    chapter = ChapterSource(source.stem, None, source.name, str(source.parent))
    cells = cells_of(chapter, notebook)
    _require_one_run(cells)
    parameters, origin, folder = run.get("parameters", {}), "the notebook's parameters", Path()
    path = Path(parameters.get("parameter_file") or source.parent / _typed_parameter_file(cells))
    if path.is_file() and SOURCES.isdisjoint(parameters):
        parameters, origin, folder = first_report(path) | parameters, str(path), path.parent
    front = FrontMatter.among(parameters, origin)
    if path.is_file() and _belongs_to_draft(path):
        front = structs.replace(front, draft=True)
    return compose([(chapter, notebook)], str(parameters.get("title") or ""), StudyFacts(front, folder))


def _typed_parameter_file(cells: list[NotebookCell]) -> str:
    for cell in cells:
        if "parameters" in cell.tags:
            return (literals(cell.node.source) or {}).get("parameter_file") or ""
    return ""


def _belongs_to_draft(chapter: Path) -> bool:
    """Whether a study that lists the chapter is a draft: one in its folder, or the one that it takes definitions from."""
    files = list(chapter.parent.glob("*.y*ml"))
    if named := first_report(chapter).get(SHARED_KEY):
        files.append(chapter.parent / named)
    for file in files:
        try:
            values = {key.lower(): value for key, value in first_report(file).items()}
        except Refusal:  # it is no parameter file
            continue
        chapters = [(file.parent / name).resolve() for name in texts_in(values.get("chapters"))]
        if chapter.resolve() in chapters and FrontMatter.among(values, str(file)).draft:
            return True
    return False


def _require_one_run(cells: list[NotebookCell]) -> None:
    """Refuse a notebook unless one kernel ran all its cells, from top to bottom. Others may mix old and new numbers."""
    for cell in cells:
        cell.require_success()  # a failed cell is why those below it have not run
    remedy = "Choose Run All, save, and export again."
    last, kernels = 0, set()
    for cell in cells:
        node = cell.node
        if node.cell_type != "code" or not node.source.strip():
            continue
        if UNASKED in cell.tags and node.execution_count is None:
            continue
        shown = [set(output.data) for output in cell.outputs("display_data")]
        only_text = {"text/plain"} in shown and "display" not in node.source  # as `refresh` stores it
        if node.execution_count is None or (only_text and not cell.hidden):
            raise Refusal(f"{cell.origin} has no output to export.", remedy)
        if node.execution_count <= last:
            raise Refusal(f"{cell.origin} ran before a cell above it, so it may show old numbers.", remedy)
        kernels |= {
            output.metadata[KERNEL] for output in node.outputs if KERNEL in output.get("metadata", ())
        }
        if len(kernels) > 1:
            raise Refusal(
                f"{cell.origin} ran in another kernel than those above it, so it may show old numbers.",
                remedy,
            )
        last = node.execution_count
