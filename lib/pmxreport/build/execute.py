"""Run a notebook through papermill, in a kernel of this interpreter, whatever else Jupyter has been told about."""

import logging
import re
import textwrap
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
import papermill
from nbclient.exceptions import DeadKernelError
from nbconvert.filters import strip_ansi
from papermill.engines import NBClientEngine, papermill_engines

from pmxreport.build.kernel.pool import Clock, KernelDidNotStart, Kernels, Manager
from pmxreport.build.kernel.reads import Stamps
from pmxreport.build.plan import Notebook, read_notebook
from pmxreport.document.blocks import InputFile
from pmxreport.export.cells import UNASKED, own_cells
from pmxreport.faults import Fault, Refusal

LEAST_FOR_START = 300  # a limit that is meant for cells must not end a start from a slow network drive
# It would warn of each parameter that it cannot see in the cell, and keys are checked before it runs.
logging.getLogger("papermill").setLevel(logging.CRITICAL)
_READING = threading.Lock()
"""nbformat compiles its schema at the first notebook, and would do so in each thread."""
_TEXTS = ("text/plain", "text/markdown", "text/latex")
_SHOW_RECORDS = """import IPython.display, msgspec, pmxreport.exhibits.analysis as module
IPython.display.display_pretty(msgspec.json.encode(module.records_among(globals())).decode(), raw=True)"""
"""A last cell for `--qc`. The records come as its output, so that no file holds them even if the build is killed."""


class _Engine(NBClientEngine):  # type: ignore[misc]
    """Hands papermill nothing back. It would write the whole notebook out to nowhere, and add cells after an error."""

    @classmethod
    def execute_notebook(cls, *arguments: Any, **options: Any) -> Any:
        super().execute_notebook(*arguments, **options)
        return nbformat.v4.new_notebook()


papermill_engines.register("pmxreport", _Engine)


class CellFailed(Fault):
    """A cell of a notebook raised an error, or ran out of time."""

    def __init__(self, notebook: Any, *lines: str) -> None:
        super().__init__(*lines)
        self.notebook = _steady(notebook)
        """As far as it ran."""


@dataclass(frozen=True)
class Run:
    """An executed notebook, with what its kernel told the build."""

    notebook: Any
    modules: list[InputFile]
    """The user's own that it imported, by their full paths."""
    reads: Stamps
    """The files that it read, if the kernels note them."""
    records: str
    """Its evaluated records, if they were asked for."""


def execute(
    source: Notebook,
    parameters: dict[str, Any],
    folder: Path,
    kernels: Kernels,
    runs: Callable[[int], bool] = lambda position: True,
    name: str = "",
    with_records: bool = False,
) -> Run:
    """The notebook executed in `folder`, with nothing in it that differs from run to run.

    `runs` is asked before each code cell, with its position. `name` tells it from other runs of the same
    notebook, should it take long.
    """
    path, timeout, clock = source.path, kernels.timeout, Clock()
    where = f"{name}, {path}" if name else path
    started: list[Any] = []

    def begin_cell(cell: Any, **_: Any) -> None:
        numbers = [n for n, own in enumerate(own_cells(started[0]), 1) if own is cell]
        if cell.cell_type != "code" or not numbers:
            return
        [number] = numbers
        if not runs(number - 1):
            cell.metadata.tags = [*cell.metadata.tags, UNASKED]
        code = textwrap.shorten(cell.source, 80, placeholder=" ...")
        clock.begin(f"{where}, cell {number}: {code}", timeout)

    def run(manager: Manager) -> None:
        clock.begin(f"{where}: the start of its Python kernel", timeout and max(timeout, LEAST_FOR_START))
        with _READING:
            notebook = nbformat.reads(source.content.decode(), as_version=4)
        for cell in notebook.cells:  # papermill copies the notebook several times before it clears them
            cell.get("outputs", []).clear()
        if with_records:
            notebook.cells.append(nbformat.v4.new_code_cell(_SHOW_RECORDS))
            if "id" not in notebook.cells[0]:  # as in older versions of the format
                del notebook.cells[-1]["id"]
        papermill.execute_notebook(
            notebook,
            None,
            parameters,
            engine_name="pmxreport",
            kernel_name="python3",
            language="python",
            progress_bar=False,
            km=manager,
            record_timing=False,
            skip_cells_with_tag=UNASKED,
            on_notebook_start=lambda notebook: started.append(notebook),
            iopub_timeout=600,  # the stock 4 s for a finished cell's outputs are too few on a busy machine
            on_cell_start=begin_cell,
        )

    for _ in range(2):  # over TCP, another program can take a port before the kernel does
        try:
            modules, reads = kernels.use(run, [folder, path.parent], clock, source.has_own_code)
        except KernelDidNotStart:
            if clock.exceeded:
                break
        except DeadKernelError:
            cause = "the kernel died. It may have run out of memory."
            if clock.exceeded:
                cause = f"it was ended after {timeout} s. Give it longer with --timeout."
            raise CellFailed(started[0], f"{path}, cell {_last_started(started[0])[0]}: {cause}") from None
        else:
            _require_success(started[0], path)
            outputs = started[0].cells.pop().outputs if with_records else []
            records = "".join(output.data["text/plain"] for output in outputs if "data" in output)
            return Run(_steady(started[0]), modules, reads, records)
    raise Fault(f"{path}: the Python kernel did not start.")


def _last_started(notebook: Any) -> tuple[int, Any]:
    numbered = enumerate(own_cells(notebook), 1)
    return [(number, cell) for number, cell in numbered if cell.metadata.papermill.start_time][-1]


def _require_success(notebook: Any, path: Path) -> None:
    """Name the cell that failed. That may be one that called sys.exit(0), which papermill takes for success."""
    if all(cell.metadata.papermill.status == "completed" for cell in own_cells(notebook)):
        return
    number, cell = _last_started(notebook)
    errors = [output for output in cell.get("outputs", ()) if output.output_type == "error"]
    if not errors:
        raise CellFailed(notebook, f"{path}, cell {number}: the cell failed.")
    error = errors[-1]
    if error.ename == Refusal.__name__:
        raise Refusal(error.evalue)
    place, code, traceback = f"{path}, cell {number}", [], strip_ansi("\n".join(error.traceback))
    if found := re.search(rf"In\s?\[{cell.execution_count}\], line (\d+)", traceback):
        line = int(found[1])
        place += f", line {line}"
        code = [f"    {text.strip()}" for text in cell.source.splitlines()[line - 1 : line]]
    raise CellFailed(notebook, f"{place}: {error.ename}: {error.evalue}", *code)


def _steady(notebook: Any) -> Any:
    """Take out clock times, paths, random ids, and papermill's copy of the notebook as it was saved."""
    notebook.metadata.papermill = nbformat.from_dict(
        {"parameters": notebook.metadata.papermill.get("parameters", {})}
    )
    for i, cell in enumerate(notebook.cells):
        del cell.metadata["papermill"]
        cell.id = f"cell-{i}"
    return notebook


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
