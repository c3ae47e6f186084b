"""Run notebooks as they stand and store their outputs in them, for nbval to compare."""

from pathlib import Path

import nbformat

from pmxreport.build.execute import execute
from pmxreport.build.kernel.kernels import Kernels
from pmxreport.build.notebook import read_notebook

_KEPT = ("text/plain", "text/markdown", "text/latex")


def refresh(path: Path, timeout: int | None = None) -> None:
    """Only the text of each output is kept: it has the numbers, and it is small and diffs well."""
    source = read_notebook(path)
    with Kernels(1, timeout) as kernels:
        executed = execute(source, {}, path.parent, kernels).notebook
    stored = nbformat.reads(source.content.decode(), as_version=4)
    for cell, ran in zip(stored.cells, executed.cells, strict=True):
        if cell.cell_type == "code":
            cell.execution_count, cell.outputs = ran.execution_count, ran.outputs
            for output in (output for output in cell.outputs if "data" in output):
                output.data = {kind: text for kind, text in output.data.items() if kind in _KEPT}
                output.metadata = {}
    staged = path.with_name(f".{path.name}.new")
    staged.write_bytes(f"{nbformat.writes(stored)}\n".encode())
    staged.replace(path)
