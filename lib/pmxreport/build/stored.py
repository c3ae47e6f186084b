"""Executed notebooks as they are stored: in a report with only what it shows, and by `refresh` with only their text."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import nbformat
from nbconvert.filters import strip_ansi

from pmxreport.build.execute import execute
from pmxreport.build.kernel.kernels import Kernels
from pmxreport.build.notebook import read_notebook
from pmxreport.compare.stored import visible_html
from pmxreport.document import blocks
from pmxreport.export import pandoc
from pmxreport.export.cells import NotebookCell, cells_of
from pmxreport.export.parts import ChapterSource
from pmxreport.faults import Fault

_FRAME = re.compile(r"Cell In\s?\[\d+\], line \d+|File .+?:\d+")
_TEXTS = ("text/plain", "text/markdown", "text/latex")


def refresh(path: Path, timeout: int | None = None) -> None:
    """Run a notebook and store the text of its outputs for nbval. That has the numbers, is small and diffs well."""
    source = read_notebook(path)
    with Kernels(1, timeout) as kernels:
        executed = execute(source, {}, path.parent, kernels).notebook
    stored = nbformat.reads(source.content.decode(), as_version=4)
    for cell, ran in zip(stored.cells, executed.cells, strict=True):
        if cell.cell_type == "code":
            cell.execution_count, cell.outputs = ran.execution_count, ran.outputs
            for output in (output for output in cell.outputs if "data" in output):
                output.data = {kind: text for kind, text in output.data.items() if kind in _TEXTS}
                output.metadata = {}
    staged = path.with_name(f".{path.name}.new")
    staged.write_bytes(f"{nbformat.writes(stored)}\n".encode())
    staged.replace(path)


def as_bytes(notebook: Any) -> bytes:
    return msgspec.json.format(msgspec.json.encode(notebook, order="sorted"), indent=1) + b"\n"


def keep_only_what_is_shown(chapter: ChapterSource, notebook: Any) -> None:
    notebook.metadata.pop("widgets", None)
    for cell in cells_of(chapter, notebook):
        if cell.hidden:
            cell.node.pop("attachments", None)
        if "outputs" in cell.node:
            cell.node.outputs = [output for output in cell.node.outputs if _trim(output, cell)]


def _trim(output: Any, cell: NotebookCell) -> bool:
    """Cut an output down to what the report shows, and return whether anything is left."""
    if output.output_type == "error":  # its words may quote records, so only the places stay
        frames = (_FRAME.match(strip_ansi(entry)) for entry in output.traceback)
        output.evalue, output.traceback = "", [*(frame[0] for frame in frames if frame), output.ename]
        return True
    if cell.hidden or "data" not in output:
        return False
    if blocks.MIME_TYPE in output.data:  # each form of an exhibit is made from its block
        output.metadata = {}
        return True
    if not (shown := _parts(output.data, cell)):
        return False
    kinds = [kind for kind in output.data if kind != "text/plain"]
    if len(kinds) > 1:
        kinds = [kind for kind in kinds if _parts({kind: output.data[kind]}, cell) == shown][:1]
    output.data = {kind: output.data[kind] for kind in kinds}
    output.metadata = {kind: size for kind, size in output.metadata.items() if kind in kinds}
    if "text/html" in kinds:
        output.data["text/html"] = visible_html(output.data["text/html"])
    return True


def _parts(bundle: dict[str, Any], cell: NotebookCell) -> list[Any]:
    """What the cell would put into the report if this were its one output."""
    output = {"output_type": "display_data", "data": bundle, "metadata": {}}
    alone = replace(cell, node=nbformat.from_dict({**cell.node, "outputs": [output]}))
    try:
        return list(alone.parts(iter(pandoc.read_each(alone.markdown())), []))
    except Fault:
        return []
