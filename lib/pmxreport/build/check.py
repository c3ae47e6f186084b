"""Read a report's parameters and data without a kernel, and say what a build would evaluate."""

import io
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pmxreport.build.plan import ChapterPlan, plans
from pmxreport.chapters import CHAPTERS
from pmxreport.faults import Fault


def check(paths: list[Path]) -> int:
    """Print each chapter's account, or its faults. One that is refused does not stop the others."""
    statuses = [0]
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label may have letters that the terminal lacks
        sys.stdout.reconfigure(errors="backslashreplace")

    def report(fault: Fault) -> None:
        sys.stdout.flush()
        print(fault, file=sys.stderr)
        statuses.append(fault.exit_status)

    for path in paths:
        try:
            reports = plans(path)
        except Fault as fault:
            report(fault)
            continue
        for each, chapter in ((plan.each, chapter) for plan in reports for chapter in plan.chapters):
            try:
                print("\n\n".join(_account(chapter, each)), end="\n\n")
            except Fault as fault:
                report(fault)
    return max(statuses)


def _account(chapter: ChapterPlan, each: dict[str, str]) -> Iterator[str]:
    yield f"== {chapter.file.path} ({chapter.notebook.path.name})" + "".join(
        f", {name} {each[name]}" for name in each
    )
    if chapter.params is None:
        yield "The parameters are in order. This notebook reads its own data, so there is no ledger."
        return
    from pmxreport.exhibits.analysis import Analysis

    shipped = (
        entry.analysis_class for entry in CHAPTERS.values() if entry.params_class is type(chapter.params)
    )
    kind: Any = next(shipped, Analysis)
    tables = kind(chapter.params)._account()
    inputs = dict.fromkeys(file for table in tables for file in table.block.inputs)
    yield "\n".join(f"Read {file.path} (SHA-256 {file.sha256[:12]})" for file in inputs)
    yield from map(repr, tables)
