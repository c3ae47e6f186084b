"""Run a chapter's notebook: pass over the cells that would show nothing, and share slow ones among free cores.

Both are done only where all the code is as it was shipped, so that an exhibit's cell depends on the setup alone.
A further kernel then runs the same notebook, and each exhibit falls to the kernel that comes to it first.
"""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from pmxreport.build.execute import Run, execute
from pmxreport.build.kernel.pool import Kernels
from pmxreport.build.plan import ChapterPlan
from pmxreport.export.cells import own_cells

QUICK = 0.5
"""Seconds. Data that take longer to read are too large to hold twice, and exhibits that take less need no help."""
MOST_BYTES = 5_000_000
"""With larger files the time goes to statistics that exhibits share, which each helper would compute again."""
MOST_HELPERS, FEWEST_LEFT = 3, 4


def run_chapter(
    chapter: ChapterPlan, kernels: Kernels, on_cell: Callable[[], object], name: str, with_records: bool
) -> Run:
    """The executed notebook, which is the same however many kernels have worked on it."""
    asked = chapter.asked_cells
    is_small = sum(found.size for found in chapter.named_files().values() if found) < MOST_BYTES
    kernel_of: dict[int, int] = {}
    """By a cell's position. The first kernel is 0."""
    began: dict[str, float] = {}
    helpers: list[Future[Run]] = []
    pool = ThreadPoolExecutor(MOST_HELPERS)

    def run(kernel: int) -> Run:
        source, folder, runs_here = chapter.notebook, chapter.file.path.parent, partial(takes, kernel)
        return execute(source, chapter.injected, folder, kernels, runs_here, name, with_records)

    def takes(kernel: int, position: int) -> bool:
        """Whether this kernel runs the code cell that it has come to."""
        now = time.monotonic()
        began.setdefault("setup", now)
        if kernel == 0:
            on_cell()
        if position not in asked:
            return True
        began.setdefault("exhibits", now)
        if kernel == 0 and is_small and needs_help(now):
            helpers.append(pool.submit(run, len(helpers) + 1))
        return asked[position] and kernel_of.setdefault(position, kernel) == kernel

    def needs_help(now: float) -> bool:
        is_slow = began["exhibits"] - began["setup"] < QUICK < now - began["exhibits"]
        left = [position for position in asked if asked[position] and position not in kernel_of]
        return is_slow and len(left) >= FEWEST_LEFT and len(helpers) < MOST_HELPERS and kernels.has_room()

    try:
        whole = run(0)
    finally:  # nothing is left for a helper that comes late
        for position in asked:
            kernel_of.setdefault(position, 0)
        pool.shutdown(wait=False)
    cells = own_cells(whole.notebook)
    for position, kernel in kernel_of.items():
        if kernel != 0:
            part = helpers[kernel - 1].result()
            cells[position].update(own_cells(part.notebook)[position])
            whole = replace(whole, reads=part.reads | whole.reads)
    if helpers:
        ran = [cell for cell in whole.notebook.cells if cell.get("execution_count")]
        for count, cell in enumerate(ran, 1):
            cell.execution_count = count
    return whole
