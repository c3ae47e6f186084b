"""Run one chapter's notebook through papermill."""

import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
import nbformat
import papermill
from nbclient.exceptions import DeadKernelError

from pmxreport import faults
from pmxreport.build.kernels import KernelDidNotStart, Kernels
from pmxreport.build.notebook import Notebook

# It would warn of each parameter that it cannot see in the cell, and keys are checked before it runs.
logging.getLogger("papermill").setLevel(logging.CRITICAL)


class CellFailed(faults.Fault):
    def __init__(self, notebook: Any, *lines: str) -> None:
        super().__init__(*lines)
        self.notebook = notebook
        """As far as it ran."""


def execute(
    source: Notebook,
    parameters: dict[str, Any],
    folder: Path,
    kernels: Kernels,
    on_cell: Callable[[], object] = lambda: None,
) -> Any:
    """The notebook executed in `folder`, with nothing in it that differs from run to run."""
    path = source.path
    started: list[Any] = []

    def run(manager: object) -> None:
        papermill.execute_notebook(
            nbformat.reads(source.content.decode(), as_version=4),
            None,
            parameters,
            kernel_name="python3",
            language="python",
            progress_bar=False,
            km=manager,
            resources={"metadata": {"path": str(folder.resolve())}},  # `cwd` would move every thread
            record_timing=False,
            on_notebook_start=lambda notebook: started.append(notebook),
            on_cell_executed=lambda **_: on_cell(),
        )

    for attempts_left in (1, 0):  # over TCP, another program can take a port before the kernel does
        try:
            kernels.use(run, [folder, path.parent])
        except KernelDidNotStart:
            if attempts_left:
                continue
            raise faults.Fault(f"{path}: the Python kernel did not start.") from None
        except DeadKernelError:
            place = f"{path}, cell {_last_started(started[0])[0]}"
            raise CellFailed(
                started[0], f"{place}: the kernel died. It may have run out of memory."
            ) from None
        except papermill.PapermillExecutionError:
            pass  # explained below, with a cell that called sys.exit(0), which papermill takes for success
        break
    _require_success(started[0], str(path))
    return _steady(started[0], parameters)


def as_bytes(notebook: Any) -> bytes:
    return msgspec.json.format(msgspec.json.encode(notebook, order="sorted"), indent=1) + b"\n"


def _own_cells(notebook: Any) -> list[Any]:
    added = {"injected-parameters", "papermill-error-cell-tag"}
    return [cell for cell in notebook.cells if not added & set(cell.metadata.get("tags", ()))]


def _last_started(notebook: Any) -> tuple[int, Any]:
    return [
        (i, cell) for i, cell in enumerate(_own_cells(notebook), 1) if cell.metadata.papermill.start_time
    ][-1]


def _require_success(notebook: Any, path: str) -> None:
    if all(cell.metadata.papermill.status == "completed" for cell in _own_cells(notebook)):
        return
    number, cell = _last_started(notebook)
    errors = [output for output in cell.get("outputs", ()) if output.output_type == "error"]
    name, value, traceback = (
        (errors[-1][key] for key in ("ename", "evalue", "traceback")) if errors else ("", "", [])
    )
    if name == faults.Refusal.__name__:
        raise faults.Refusal(value)
    plain = re.sub(r"\x1b\[[\d;]*m", "", "\n".join(traceback))
    found = re.search(rf"In\s?\[{cell.execution_count}\], line (\d+)", plain)
    lines = cell.source.splitlines()
    known = found is not None and int(found[1]) <= len(lines)
    raise CellFailed(
        notebook,
        f"{path}, cell {number}{f', line {found[1]}' if found else ''}: {name or 'the cell failed'}: {value}",
        f"    {lines[int(found[1]) - 1].strip()}" if found and known else "",
    )


def _steady(notebook: Any, parameters: dict[str, Any]) -> Any:
    """Take out clock times, paths and random ids."""
    notebook.metadata.papermill = nbformat.from_dict({"parameters": parameters})
    for i, cell in enumerate(notebook.cells):
        del cell.metadata["papermill"]
        cell.id = f"cell-{i}"
    return notebook
