"""Read a report's parameters and data without a kernel, and say what a build would evaluate."""

import io
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pmxreport
from pmxreport.build.plan import ChapterPlan, plans
from pmxreport.document.blocks import Column, Note, Row, Table
from pmxreport.document.text import as_text
from pmxreport.faults import Fault

if TYPE_CHECKING:
    from pmxreport.data.groups import Grouping

ANALYSES = {
    "Diagnostics": "PredictionErrors",
    "Calibration": "RiskCalibration",
    "PredictiveCheck": "SimulationChecks",
}
"""By the type of a chapter's parameters, what its notebook makes of them."""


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
    analysis = getattr(pmxreport, ANALYSES[type(chapter.params).__name__])(chapter.params)
    ledgers = analysis.ledger()
    inputs = dict.fromkeys((each.path, each.sha256) for ledger in ledgers for each in ledger.block.inputs)
    yield "\n".join(f"Read {path} (SHA-256 {sha256[:12]})" for path, sha256 in inputs)
    yield repr(ledgers)
    yield from (_groups(title, groupings) for title, groupings in _groupings(analysis.data) if groupings)


def _groupings(data: Any) -> list[tuple[str, "list[Grouping]"]]:
    if hasattr(data, "endpoints"):
        return [
            ("" if each.value is None else f", endpoint {each.value}", each.groupings)
            for each in data.endpoints
        ]
    return [("", data.groupings)]


def _groups(title: str, groupings: "list[Grouping]") -> str:
    rows = []
    for grouping in groupings:
        rows.append(Row([grouping.name], "heading"))
        for level, members in zip(grouping.levels, grouping.members(), strict=True):
            rows.append(Row([f"  {level}", f"{members.size:,}"]))
    return as_text(
        Table(
            name="groups",
            title=f"Groups{title}",
            caption="The records assigned to each level, some of which the ledger may still leave out.",
            columns=[Column("Level", numeric=False), Column("Records")],
            rows=rows,
            notes=[Note(grouping.definition) for grouping in groupings if grouping.definition],
        )
    )
