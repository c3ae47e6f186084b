"""Read a report's parameters and data without a kernel, and say what a build would evaluate."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pmxreport.build.plan import ChapterPlan, plans
from pmxreport.faults import Fault


def check(paths: list[Path]) -> int:
    """Print each chapter's account, or its faults. One that is refused does not stop the others."""
    statuses = [0]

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
    values = [f"{name} {value}" for name, value in each.items()]
    yield ", ".join([f"== {chapter.file.path} ({chapter.notebook.path.name})", *values])
    if chapter.params is None:
        yield "The parameters are in order. This notebook reads its own data, so there is no ledger."
        return
    from pmxreport.exhibits.analysis import Analysis

    kind: Any = Analysis
    if chapter.notebook.chapter:
        kind = chapter.notebook.chapter.analysis_class
    tables = kind(chapter.params)._account()
    inputs = dict.fromkeys(file for table in tables for file in table.block.inputs)
    yield "\n".join(f"Read {file.path} (SHA-256 {file.sha256[:12]})" for file in inputs)
    yield from map(repr, tables)
