"""The document of one notebook that was run by stock papermill or in Jupyter."""

import ast
from contextlib import suppress
from pathlib import Path
from typing import Any

from pmxreport.export.cells import NotebookCell
from pmxreport.export.compose import cells_of, compose
from pmxreport.export.parts import ChapterSource, Document, StudyFacts
from pmxreport.faults import Fault
from pmxreport.params.chapter import first_report
from pmxreport.params.front_matter import FrontMatter
from pmxreport.params.variables import literals


def compose_one(notebook: Any, resources: dict[str, Any]) -> Document:
    run, file = notebook.metadata.get("papermill", {}), resources.get("metadata", {})
    source = Path(
        run.get("input_path") or Path(file.get("path") or "", f"{file.get('name', 'notebook')}.ipynb")
    )
    chapter = ChapterSource(source.stem, None, source.name, str(source.parent))
    parameters, origin, folder = run.get("parameters", {}), "the notebook's parameters", Path()
    if not run:
        cells = cells_of(chapter, notebook)
        _require_outputs(cells)
        if (name := _parameter_file(cells)) and (path := source.parent / name).is_file():
            parameters, origin, folder = first_report(path), str(path), path.parent
    title = None if parameters.get("title") is None else str(parameters["title"])
    return compose([(chapter, notebook)], title, StudyFacts(FrontMatter.among(parameters, origin), folder))


def _parameter_file(cells: list[NotebookCell]) -> str | None:
    for cell in cells:
        if "parameters" in cell.tags:
            with suppress(SyntaxError):
                return (literals(ast.parse(cell.node.source).body) or {}).get("parameter_file")
    return None


def _require_outputs(cells: list[NotebookCell]) -> None:
    """The exhibits of a cell that has not run, or whose text alone `refresh` stored, would be missing."""
    for cell in cells:
        cell.printed()  # names a failed cell, which is why those below it have not run
    for cell in cells:
        node = cell.node
        if node.cell_type == "code" and node.source.strip() and not cell.hidden:
            shown = [set(output.data) for output in node.outputs if output.output_type == "display_data"]
            if node.execution_count is None or ({"text/plain"} in shown and "display" not in node.source):
                raise Fault(f"{cell.origin} has no output to export. Choose Run All, save, and export again.")
