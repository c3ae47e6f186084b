"""The records of the runs that the key `run` names, as one table."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from pmxreport import vocabulary
from pmxreport.data.dataset import Dataset, Floats
from pmxreport.data.observations import flagged_as_other
from pmxreport.data.read import without_codes
from pmxreport.data.runs.data_set import without
from pmxreport.data.runs.files import RunFiles
from pmxreport.data.runs.monolix import MonolixRun
from pmxreport.data.runs.monolix_records import monolix_records
from pmxreport.data.runs.nonmem import NonmemRun
from pmxreport.data.runs.run import Records, Run
from pmxreport.data.runs.tables import found_tables, nonmem_records
from pmxreport.faults import Refusal
from pmxreport.params.measured import Measured
from pmxreport.wording import counted


def records_of_runs(params: Measured, names: Iterable[str | None]) -> tuple[Dataset, list[Dataset]]:
    """The records that the runs read, and those of the data set that they ignored.

    Under a map of runs, what each of them computed has its label in front, as in `base.PRED`.
    """
    runs: list[Run] = params.context.runs
    wanted = [*filter(None, [*names, *(run.code.endpoint for run in runs)]), *vocabulary.MISSING_FLAG]
    found = [records_of(run, params, [_unlabelled(name, run) for name in wanted]) for run in runs]
    table = found[0].table
    if isinstance(params.run, dict):
        table = without(table, list(found[0].own))
        for run, records in zip(runs, found, strict=True):
            _refuse_shared_tables(run, runs, params)
            _refuse_other_records(found[0].table, records.table, params)
            table = _beside(table, records, run.label)
    ignored = [without_codes(rest, params.missing) for rest in [found[0].ignored] if rest]
    return without_codes(table, params.missing), ignored


def records_of(run: Run, params: Measured, names: list[str]) -> Records:
    if isinstance(run, NonmemRun):
        return nonmem_records(run, params, names)
    assert isinstance(run, MonolixRun)
    return monolix_records(run, params, names)


def _unlabelled(name: str, run: Run) -> str:
    return name.casefold().removeprefix(f"{run.label.casefold()}.")


def _beside(table: Dataset, records: Records, label: str) -> Dataset:
    """With one more run's own columns, and those of its data set that are new."""
    other = records.table
    names = {
        name: f"{label}.{name}" if name in records.own else name
        for name in other.header
        if name in records.own or not table.alike(name)
    }
    return replace(
        table,
        header=[*table.header, *names.values()],
        columns=table.columns
        | {new: other.columns[old] for old, new in names.items() if old in other.columns},
        inputs=list(dict.fromkeys(table.inputs + other.inputs)),
        remarks=list(dict.fromkeys(table.remarks + other.remarks)),
    )


def _refuse_shared_tables(run: Run, runs: list[Run], params: Measured) -> None:
    def tables(run: Run) -> dict[Path, str]:
        found = found_tables(run.listing, RunFiles(params.folder, "")) if isinstance(run, NonmemRun) else ()
        return {(params.folder / file).resolve(): file for _, file in found}

    for other in (other for other in runs if other.path != run.path):
        for path in sorted(tables(run).keys() & tables(other).keys()):
            raise Refusal(
                f"{tables(run)[path]}: both {run.path} and {other.path} write this table, so it is of one alone.",
                "Give each run's $TABLE a file of its own, and run them again.",
            )


def _refuse_other_records(first: Dataset, other: Dataset, params: Measured) -> None:
    remedy = "Runs stand side by side only on the same records. Give each a chapter of its own."
    if len(first) != len(other):
        raise Refusal(
            f"{other.name}: it has {counted(len(other), 'record')}, and {first.name} has {len(first):,}.",
            remedy,
        )
    differing = {"which records are observations": flagged_as_other(first) != flagged_as_other(other)}
    for name in filter(None, (*params.subject_columns, params.time, params.observation)):
        if first.find(name) in first.columns:
            differing[name] = ~np.isclose(_values(first, name), _values(other, name), rtol=1e-4, atol=0)
    for what, differs in differing.items():
        if differs.any():
            raise Refusal(
                f"{other.name}: it differs from {first.name} in {what}, first at record {differs.argmax() + 1:,}.",
                remedy,
            )


def _values(table: Dataset, name: str) -> Floats:
    column = table.column(name)
    return np.nan_to_num(column.parsed[0]) if column.numeric else column.labels.codes.astype(float)
