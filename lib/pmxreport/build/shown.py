"""Executed notebooks are passed on with the report, so they are stored with only what it shows."""

import re
from dataclasses import replace
from typing import Any

import nbformat

from pmxreport.compare.stored import visible_html
from pmxreport.document import blocks
from pmxreport.export import pandoc
from pmxreport.export.cells import NotebookCell
from pmxreport.export.compose import cells_of
from pmxreport.export.parts import ChapterSource
from pmxreport.faults import Fault

_FRAME = re.compile(r"NotebookCell In\s?\[\d+\], line \d+|File .+?:\d+")


def keep_only_what_is_shown(chapter: ChapterSource, notebook: Any) -> None:
    notebook.metadata.pop("widgets", None)
    for cell in cells_of(chapter, notebook):
        if cell.hidden:
            cell.node.pop("attachments", None)
        if "outputs" in cell.node:
            cell.node.outputs = [output for output in cell.node.outputs if _trim(output, cell)]


def _trim(output: Any, cell: NotebookCell) -> bool:
    """Returns whether anything is left of the output."""
    if output.output_type == "error":  # its words may quote records, so only the places stay
        frames = (_FRAME.match(re.sub(r"\x1b\[[\d;]*m", "", entry)) for entry in output.traceback)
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
