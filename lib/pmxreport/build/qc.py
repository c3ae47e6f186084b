"""Get the evaluated records out of a kernel for `qc.xlsx`, leaving no trace in the notebook or on the disk."""

import json
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from pmxreport.build.execute import Run, execute
from pmxreport.build.notebook import Notebook
from pmxreport.export import results


def execute_with_records(source: Notebook, *arguments: Any) -> Run:
    """Execute a notebook with one more cell, which writes the side file and is then taken out again.

    Only its owner can read that file. Windows deletes it when the last process closes it; elsewhere the kernel
    takes its name away before it writes. So not even a killed build leaves records behind.
    """
    with tempfile.NamedTemporaryFile(prefix="pmxqc", delete=sys.platform == "win32") as side:
        notebook = json.loads(source.content)
        code = f"from pmxreport.build.kernel.records import hand_over\nhand_over({side.name!a}, globals())"
        cell: dict[str, Any] = {
            "cell_type": "code",
            "source": code,
            "metadata": {},
            "outputs": [],
            "execution_count": None,
        }
        notebook["cells"].append(cell | ({"id": "pmxreport-qc"} if "id" in notebook["cells"][0] else {}))
        try:
            executed = execute(replace(source, content=json.dumps(notebook).encode()), *arguments)
        finally:
            if sys.platform != "win32":
                Path(side.name).unlink(missing_ok=True)
        del executed.notebook.cells[-1]
        return replace(executed, records=side.read())


def workbook_of(title: str, records: dict[str, bytes], files: dict[str, bytes]) -> bytes:
    """`records` has each chapter's side file. The reported numbers are read back from the report's own file."""
    from pmxreport.document.records import RecordSets
    from pmxreport.export.qc.workbook import workbook

    chapters = {name: msgspec.json.decode(content, type=RecordSets) for name, content in records.items()}
    return workbook(title, chapters, results.read_results(files[results.NAME], results.NAME))
