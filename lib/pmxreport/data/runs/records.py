"""The records of runs: as one table, with the keys that then need no value, and whether two runs have the same."""

import posixpath
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from pmxreport import vocabulary
from pmxreport.data.dataset import Dataset, Floats, Input
from pmxreport.data.guards import DISCRETE
from pmxreport.data.observations import flagged_as_other
from pmxreport.data.read import read_whole, without_codes
from pmxreport.data.runs.comments import caption_of
from pmxreport.data.runs.data_set import read_data_set
from pmxreport.data.runs.find import open_runs
from pmxreport.data.runs.monolix import ENDPOINT, INDIVIDUAL, OBSERVATION, MonolixRun, monolix_records
from pmxreport.data.runs.nonmem import NonmemRun
from pmxreport.data.runs.run import Records, Run, RunFiles, beside
from pmxreport.data.runs.tables import found_tables, nonmem_records, tabled_columns
from pmxreport.faults import Refusal
from pmxreport.params.measured import FROM_RUN, Measured
from pmxreport.wording import counted

P = TypeVar("P", bound=Measured)
MOST_EFFECTS = 30


def supplied_by_run(params: P) -> P:
    """The parameters with their runs opened, and with what those say of the keys that were left open."""
    assert params.run
    files = RunFiles(params.folder, f"{params.origin}, run")
    runs = open_runs(params.run, params.folder, files.place, params.problem)
    for run in runs:
        if not isinstance(run, NonmemRun | MonolixRun):
            raise Refusal(
                f"{files.place}: {run.path} has estimates, but no records. Name a table as data instead."
            )
    given, last = msgspec.structs.asdict(params), runs[-1]
    prefix = f"{last.label}." if isinstance(params.run, dict) else ""
    effects = {prefix + name: found for name, found in _effects(last, files).items()}
    offered: dict[str, Any] = {key: None for key in given if given[key] == FROM_RUN and key != "data"}
    offered |= _columns(last, files, params)
    offered["etas"] = {name: variance for name, (variance, _) in effects.items()} or None
    if given.get("simulations") == FROM_RUN:
        offered["simulations"] = _simulations(last, files, len(runs))
    supplied = {key: offered[key] for key in offered if key in given and given[key] in (None, FROM_RUN)}
    if isinstance(listed := given.get("etas"), tuple) and listed and set(listed) <= set(effects):
        supplied["etas"] = {name: effects[name][0] for name in listed}
    names = params.names or {}
    own = set(map(str.casefold, names))
    labels = {name: label for name, (_, label) in effects.items() if label and name.casefold() not in own}
    supplied["names"] = labels | names
    checked = params.within(replace(params.context, runs=runs, given=params), given | supplied)
    lacking = [key for key in supplied if getattr(checked, key) == FROM_RUN]
    if needed := [key for key in lacking if params.fields()[key].required]:
        raise Refusal(
            f"{files.place}: {last.path} has no column for {needed[0]}, which this chapter needs. Name one."
        )
    # The other values stay the very objects that a notebook's calls pass, as in `by=params.subgroups`.
    values = {key: getattr(checked, key) for key in supplied} | dict.fromkeys(lacking)
    return msgspec.structs.replace(params, **values)._in(checked.context)


def _columns(run: Run, files: RunFiles, params: Measured) -> dict[str, Any]:
    """The run's own names of the subject, the time and the observation."""
    if isinstance(run, NonmemRun):
        items = run.listing.problem.items
        if params.data_set is False:
            tabled = tabled_columns(run, files, only_whole=True)
            items = {name: spelt for name, spelt in items.items() if name in tabled}
        return {"subject": items.get("ID"), "time": items.get("TIME"), "observation": items.get("DV", "DV")}
    assert isinstance(run, MonolixRun)
    if not run.predictions:
        return {"subject": "id", "observation": OBSERVATION}
    first = run.predictions[0]
    keys = {"subject": first.keys[0], "time": next(reversed(first.keys[1:]), None)}
    if len(run.predictions) > 1:
        return keys | {"observation": OBSERVATION, "endpoint": ENDPOINT}
    return keys | {"observation": first.observation}


def _effects(run: Run, files: RunFiles) -> dict[str, tuple[float, str]]:
    """The variance and the label of each random effect between subjects that the run's tables have."""
    if isinstance(run, NonmemRun):
        columns = tabled_columns(run, files)
    else:
        path = files.first(posixpath.join(run.path, INDIVIDUAL[0]))
        header = files.text(path).partition("\n")[0] if path else ""
        columns = [name for parameter in run.parameters for name in parameter.columns if name in header]
    effects = {}
    for parameter in run.parameters:
        name = next((name for name in parameter.columns if name in columns), None)
        if name and parameter.variance > 0 and parameter.shared_by == 1:
            effects[name] = parameter.variance, _effect_label(parameter.comment)
    labels = [label for _, label in effects.values()]
    for name, (variance, label) in effects.items():
        if labels.count(label) > 1:
            effects[name] = variance, ""
    return dict(list(effects.items())[:MOST_EFFECTS])


def _effect_label(comment: str) -> str:
    """The comment names a variance, and a figure shows the effect itself.

    >>> [_effect_label(text) for text in ("iiv CL", "IIV of volume", "BSV.KA", "ETA_v", "IIV")]
    ['Random effect on CL', 'Random effect on volume', 'Random effect on KA', 'Random effect on v', 'IIV']
    """
    of_variance = r"(?i)^(?:IIV|BSV|ETA)[ ._-]+(?:(?:of|on|in) )?(?=\w)"
    return re.sub(of_variance, "Random effect on ", caption_of(comment))


def simulation_table(run: Run, files: RunFiles) -> str | None:
    """The table with DV of the first problem that simulates after the estimation."""
    if not isinstance(run, NonmemRun):
        return None
    later = (problem for problem in run.listing.control[run.listing.index + 1 :] if problem.all("SIMULATION"))
    tables = [table for problem in later for table in problem.tables if table.rows == "all"]
    return files.first(*(beside(run.path, table.file) for table in tables if "DV" in table.items))


def _simulations(run: Run, files: RunFiles, runs: int) -> str:
    if runs > 1:
        raise Refusal(f"{files.place}: a predictive check is of one run. Give each a chapter of its own.")
    if not (path := simulation_table(run, files)):
        raise Refusal(
            f"{files.place}: no table of simulations from {run.path} is beside it.",
            "Simulate from the model, and name that table as simulations.",
        )
    return path


def records_of_runs(params: Measured, names: Iterable[str | None]) -> tuple[Dataset, list[Dataset]]:
    """The records that the runs read, and those of the data set that they ignored.

    Under a map of runs, what each of them computed has its label in front, as in `base.PRED`.
    """
    runs: list[Run] = params.context.runs
    for run in runs:
        if isinstance(run, NonmemRun) and run.listing.problem.fits_likelihoods and not params.discrete:
            raise Refusal(
                f"{run.path}: its Y is a likelihood (LIKELIHOOD or -2LL), so PRED is no prediction of DV.",
                f"{DISCRETE} The chapter model reports the run's estimates.",
            )
    wanted, found = [name.casefold() for name in (*names, *vocabulary.MISSING_FLAG) if name], []
    for run in runs:
        unlabelled = [name.removeprefix(f"{run.label.casefold()}.") for name in wanted]
        found.append(records_of(run, params, unlabelled))
    table = found[0].table
    if isinstance(params.run, dict):
        _refuse_shared_tables(runs, params)
        table = table.without(found[0].own)
        for run, records in zip(runs, found, strict=True):
            _refuse_other_records(found[0].table, records.table, params)
            table = _beside(table, records, run.label)
    ignored = [without_codes(found[0].ignored, params.missing)] if found[0].ignored else []
    return without_codes(table, params.missing), ignored


def records_of(run: Run, params: Measured, names: list[str]) -> Records:
    if isinstance(run, NonmemRun):
        return nonmem_records(run, params, names)
    assert isinstance(run, MonolixRun)
    return monolix_records(run, params, names)


def _beside(table: Dataset, records: Records, label: str) -> Dataset:
    """With one more run's own columns, and those of its data set that are new."""
    other = records.table
    names = {
        name: f"{label}.{name}" if name in records.own else name
        for name in other.header
        if name in records.own or not table.alike(name)
    }
    columns = {new: other.columns[old] for old, new in names.items() if old in other.columns}
    table = table.beside(replace(other, header=list(names.values()), columns=columns))
    remarks = list(dict.fromkeys(table.remarks + other.remarks))
    return replace(table, switches=table.switches + other.switches, remarks=remarks)


def _refuse_shared_tables(runs: list[Run], params: Measured) -> None:
    writers: dict[Path, str] = {}
    for run in (run for run in runs if isinstance(run, NonmemRun)):
        for _, file in found_tables(run.listing, RunFiles(params.folder, "")):
            if (first := writers.setdefault((params.folder / file).resolve(), run.path)) != run.path:
                raise Refusal(
                    f"{file}: both {first} and {run.path} write this table, so it is of one alone.",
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
        if first.has(name):
            differing[name] = ~np.isclose(_values(first, name), _values(other, name), rtol=1e-4, atol=0)
    for what, differs in differing.items():
        if differs.any():
            raise Refusal(
                f"{other.name}: it differs from {first.name} in {what}, first at record {differs.argmax() + 1:,}.",
                remedy,
            )


def _values(table: Dataset, name: str) -> Floats:
    column = table.column(name)
    return np.nan_to_num(column.numbers) if column.numeric else column.labels.codes.astype(float)


class FittedValues:
    """Tells whether runs fitted the same observations, as they must have for their objective values to be compared.

    It reads each run's observed values once, and only where the counts leave a doubt.
    """

    def __init__(self, folder: Path, place: str) -> None:
        self.files = RunFiles(folder, place)
        self.inputs: list[Input] = []
        self._values: dict[str, Floats | None] = {}

    def difference(self, run: Run, parent: Run) -> str | None:
        """Why the runs cannot be taken to have the same observations, or None if they can."""
        other = f"it was fitted to other observations than {parent.name}"
        if (run.observations, run.subjects) != (parent.observations, parent.subjects):
            return other
        ours, theirs = self._of(run), self._of(parent)
        if ours is not None and theirs is not None:
            same = ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=1e-5, atol=0)
            return None if same else other
        if not (isinstance(run, NonmemRun) and isinstance(parent, NonmemRun)):
            return "without both runs' predictions, it is not known whether they have the same observations"
        if run.listing.problem.data_in_short != parent.listing.problem.data_in_short:
            return (
                f"its $DATA or DV is not that of {parent.name}, and the data sets are not at hand to compare"
            )
        return None

    def _of(self, run: Run) -> Floats | None:
        if run.label not in self._values:
            self._values[run.label] = None
            with suppress(Refusal):  # the estimates stand, whatever has become of the data
                if parts := self._read(run):
                    self._values[run.label] = np.sort(np.nan_to_num(np.concatenate(parts)))
        return self._values[run.label]

    def _read(self, run: Run) -> list[Floats]:
        if isinstance(run, NonmemRun):
            data = read_data_set(run.listing, self.files, None, ())
            self.inputs += data.kept.inputs
            return [data.kept.column("DV").numbers[data.observed]]
        files = run.predictions if isinstance(run, MonolixRun) else []
        return [read_whole(self.files.folder / file.path).column(file.observation).numbers for file in files]
