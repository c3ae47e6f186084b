"""The document of one notebook that was run by stock papermill or in Jupyter."""

import ast
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import structs

from pmxreport.export.cells import NotebookCell, cells_of
from pmxreport.export.compose import compose
from pmxreport.export.parts import ChapterSource, Document, StudyFacts
from pmxreport.faults import Refusal
from pmxreport.params.chapter import first_report
from pmxreport.params.front_matter import FrontMatter
from pmxreport.params.setup_cell import KERNEL
from pmxreport.params.shared import KEY as SHARED_KEY
from pmxreport.params.shared import texts_in
from pmxreport.params.variables import SOURCES, literals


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
            with suppress(SyntaxError):
                return (literals(ast.parse(cell.node.source).body) or {}).get("parameter_file") or ""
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
        cell.printed()  # names a failed cell, which is why those below it have not run
    remedy = "Choose Run All, save, and export again."
    last, kernels = 0, set()
    for cell in cells:
        node = cell.node
        if node.cell_type != "code" or not node.source.strip():
            continue
        shown = [set(output.data) for output in node.outputs if output.output_type == "display_data"]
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
