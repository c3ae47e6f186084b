"""A Monolix run's predictions, with each subject's covariates, parameters and random effects."""

import posixpath
import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pyarrow as pa

from pmxreport.data.cells import TEXT, Cells
from pmxreport.data.dataset import Dataset
from pmxreport.data.formats.request import Request
from pmxreport.data.join import Roles, joined
from pmxreport.data.read import read_table
from pmxreport.data.runs.files import RunFiles
from pmxreport.data.runs.monolix import MonolixRun
from pmxreport.data.runs.run import Records
from pmxreport.faults import Refusal
from pmxreport.params.measured import Measured
from pmxreport.params.records import FilePart, Join

OBSERVATION, ENDPOINT = "DV", "ENDPOINT"
"""The columns that tell several files of predictions apart once they are stacked."""
INDIVIDUAL = [
    f"IndividualParameters/estimated{kind}.txt" for kind in ("RandomEffects", "IndividualParameters")
]
_COMPUTED = re.compile(r"popPred.*|.+_(SAEM|mean|mode|sd)|NPDE?|p?wRes.*")


def monolix_records(run: MonolixRun, params: Measured, names: Collection[str]) -> Records:
    files = RunFiles(params.folder, f"{params.origin}, run")

    def read(path: str, wanted: Collection[str]) -> Dataset:
        request = Request(path, frozenset(map(str.casefold, wanted)), FilePart(encoding=params.encoding))
        return read_table(params.folder / path, request, files.place)

    if not run.predictions:
        raise Refusal(
            f"{run.path}: it has no predictions.txt. Run Monolix's task for the individual estimates."
        )
    parts = [read(file.path, [*names, *file.leading]) for file in run.predictions]
    table = parts[0] if len(parts) == 1 else _stacked(parts, [file.leading[-1] for file in run.predictions])
    table = replace(table, inputs=list(dict.fromkeys(run.inputs + table.inputs)))
    leading = run.predictions[0].leading[:-1]
    for path in filter(None, (files.first(posixpath.join(run.path, name)) for name in INDIVIDUAL)):
        other = read(path, [*names, *leading])
        join = Join(file=path, by=tuple(name for name in leading if name in other.header) or (leading[0],))
        table, _ = joined(table, other, join, Roles((), [], (), ()))
    return Records(replace(table, name=run.path), set(filter(_COMPUTED.fullmatch, table.header)), None)


def _stacked(parts: list[Dataset], observations: list[str]) -> Dataset:
    """One table of all endpoints, with the columns that all of them have."""
    shared = [name for name in parts[0].header if all(name in part.header for part in parts)]
    sources = {name: [name] * len(parts) for name in shared if name in parts[0].columns}
    columns = {}
    for name, spellings in (sources | {OBSERVATION: observations}).items():
        cells = [part.column(spelt) for part, spelt in zip(parts, spellings, strict=True)]
        texts = [part.cells if part.written else pa.array(part.cells).cast(TEXT) for part in cells]
        lines = np.concatenate([part.lines for part in cells])
        where = f"{posixpath.dirname(parts[0].name)}/predictions_*.txt, line"
        columns[name] = Cells(pa.concat_arrays(texts), lines, where)
    which = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    columns[ENDPOINT] = replace(columns[OBSERVATION], cells=pa.array(observations, TEXT).take(which))
    header, inputs = [*shared, OBSERVATION, ENDPOINT], [file for part in parts for file in part.inputs]
    return replace(parts[0], header=header, columns=columns, records=which.size, inputs=inputs)
