"""Run a notebook through papermill, and store it with only what is to be kept."""

import json
import logging
import re
import sys
import tempfile
import textwrap
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import nbformat
import papermill
from nbclient.exceptions import DeadKernelError
from nbconvert.filters import strip_ansi
from papermill.engines import NBClientEngine, papermill_engines

from pmxreport import faults
from pmxreport.build.kernel.kernels import Clock, KernelDidNotStart, Kernels
from pmxreport.build.kernel.reads import Stamps
from pmxreport.build.plan import Notebook, read_notebook
from pmxreport.compare.stored import visible_html
from pmxreport.document import blocks
from pmxreport.document.blocks import InputFile
from pmxreport.export.cells import NotebookCell, cells_of, own_cells, shown_kind
from pmxreport.export.parts import ChapterSource

# It would warn of each parameter that it cannot see in the cell, and keys are checked before it runs.
logging.getLogger("papermill").setLevel(logging.CRITICAL)
_READING = threading.Lock()
"""nbformat compiles its schema at the first notebook, and would do so in each thread."""
_FRAME = re.compile(r"Cell In\s?\[\d+\], line \d+|File .+?:\d+")
_TEXTS = ("text/plain", "text/markdown", "text/latex")


class _Engine(NBClientEngine):  # type: ignore[misc]
    """Hands papermill nothing back. It would write the whole notebook out to nowhere, and add cells after an error."""

    @classmethod
    def execute_notebook(cls, *arguments: Any, **options: Any) -> Any:
        super().execute_notebook(*arguments, **options)
        return nbformat.v4.new_notebook()


papermill_engines.register("pmxreport", _Engine)


class CellFailed(faults.Fault):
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
    records: bytes = b""
    """Its evaluated records, if they were asked for."""


def execute(
    source: Notebook,
    parameters: dict[str, Any],
    folder: Path,
    kernels: Kernels,
    on_cell: Callable[[], object] = lambda: None,
    name: str = "",
) -> Run:
    """The notebook executed in `folder`, with nothing in it that differs from run to run.

    `name` tells it from other runs of the same notebook, should it take long.
    """
    path, begun = source.path, threading.Event()
    started: list[Any] = []

    def place() -> str:
        where = f"{name}, {path}" if name else str(path)
        if not begun.is_set():
            return f"{where}: the start of its Python kernel"
        number, cell = _last_started(started[0])
        return f"{where}, cell {number}: {textwrap.shorten(cell.source, 80, placeholder=' ...')}"

    def begin(**_: Any) -> None:
        begun.set()
        clock.next_cell()

    clock = Clock(place, kernels.timeout)

    def run(manager: object) -> None:
        with _READING:
            notebook = nbformat.reads(source.content.decode(), as_version=4)
        for cell in notebook.cells:  # papermill copies the notebook several times before it clears them
            cell.get("outputs", []).clear()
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
            on_notebook_start=lambda notebook: started.append(notebook),
            iopub_timeout=600,  # the stock 4 s for a finished cell's outputs are too few on a busy machine
            on_cell_execute=begin,
            on_cell_executed=lambda **_: on_cell(),
        )

    for last_attempt in (False, True):  # over TCP, another program can take a port before the kernel does
        try:
            modules, reads = kernels.use(run, [folder, path.parent], clock, source.has_own_code)
        except KernelDidNotStart:
            if clock.exceeded:
                raise faults.Fault(
                    f"{path}: the Python kernel did not start in {clock.exceeded} s."
                ) from None
            if not last_attempt:
                continue
            raise faults.Fault(f"{path}: the Python kernel did not start.") from None
        except DeadKernelError:
            cause = "the kernel died. It may have run out of memory."
            if clock.exceeded:
                cause = f"it was ended after {clock.exceeded} s. Give it longer with --timeout."
            raise CellFailed(started[0], f"{path}, cell {_last_started(started[0])[0]}: {cause}") from None
        break
    _require_success(started[0], str(path))
    return Run(_steady(started[0]), modules, reads)


def execute_with_records(source: Notebook, *arguments: Any) -> Run:
    """Execute a notebook with one more cell, which writes its records to a side file and is then taken out again.

    Only its owner can read that file. Windows deletes it when the last process closes it; elsewhere the kernel
    takes its name away before it writes. So not even a killed build leaves records behind.
    """
    with tempfile.NamedTemporaryFile(prefix="pmxqc", delete=sys.platform == "win32") as side:
        notebook = json.loads(source.content)
        code = f"from pmxreport.build.kernel.life import hand_over\nhand_over({side.name!a}, globals())"
        notebook["cells"].append(cell := nbformat.v4.new_code_cell(code))
        if "id" not in notebook["cells"][0]:  # as in older versions of the format
            del cell["id"]
        try:
            executed = execute(replace(source, content=json.dumps(notebook).encode()), *arguments)
        finally:
            if sys.platform != "win32":
                Path(side.name).unlink(missing_ok=True)
        del executed.notebook.cells[-1]
        return replace(executed, records=side.read())


def _last_started(notebook: Any) -> tuple[int, Any]:
    numbered = enumerate(own_cells(notebook), 1)
    return [(number, cell) for number, cell in numbered if cell.metadata.papermill.start_time][-1]


def _require_success(notebook: Any, path: str) -> None:
    """Name the cell that failed. That may be one that called sys.exit(0), which papermill takes for success."""
    if all(cell.metadata.papermill.status == "completed" for cell in own_cells(notebook)):
        return
    number, cell = _last_started(notebook)
    errors = [output for output in cell.get("outputs", ()) if output.output_type == "error"]
    if not errors:
        raise CellFailed(notebook, f"{path}, cell {number}: the cell failed.")
    error = errors[-1]
    if error.ename == faults.Refusal.__name__:
        raise faults.Refusal(error.evalue)
    place, code = f"{path}, cell {number}", []
    if found := re.search(
        rf"In\s?\[{cell.execution_count}\], line (\d+)", strip_ansi("\n".join(error.traceback))
    ):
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
    kind = shown_kind(output.get("data", {}))
    if cell.hidden or not kind:
        return False
    output.metadata = {name: size for name, size in output.metadata.items() if name == kind}
    if kind == "text/html":
        output.data = {kind: visible_html(output.data[kind])}
    elif kind != blocks.MIME_TYPE:  # each form of an exhibit is made from its block
        output.data = {kind: output.data[kind]}
    return True
