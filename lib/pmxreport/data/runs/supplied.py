"""The keys that a run supplies: its subject, time, observation, random effects and simulations."""

import posixpath
import re
from dataclasses import replace
from typing import Any, TypeVar

import msgspec

from pmxreport.data.runs.comments import caption_of
from pmxreport.data.runs.files import RunFiles, beside
from pmxreport.data.runs.find import open_runs
from pmxreport.data.runs.monolix import MonolixRun
from pmxreport.data.runs.monolix_records import ENDPOINT, INDIVIDUAL, OBSERVATION
from pmxreport.data.runs.nonmem import NonmemRun
from pmxreport.data.runs.run import Run
from pmxreport.data.runs.tables import columns_of, found_tables
from pmxreport.faults import Refusal
from pmxreport.params.measured import FROM_RUN, Measured

P = TypeVar("P", bound=Measured)
MOST_EFFECTS = 30


def supplied_by_run(params: P) -> P:
    """The parameters with their runs opened, and with what those say of the keys that were left open."""
    assert params.run
    files = RunFiles(params.folder, f"{params.origin}, run")
    runs = open_runs(params.run, params.folder, files.place, params.problem)
    for run in (run for run in runs if not isinstance(run, NonmemRun | MonolixRun)):
        raise Refusal(
            f"{files.place}: {run.path} has estimates, but no records. Name a table as data instead."
        )
    given, last = msgspec.structs.asdict(params), runs[-1]
    prefix = f"{last.label}." if isinstance(params.run, dict) else ""
    effects = {prefix + name: found for name, found in _effects(last, files).items()}
    offered = {key: None for key, value in given.items() if value == FROM_RUN and key != "data"} | _columns(
        last
    )
    offered["etas"] = {name: variance for name, (variance, _) in effects.items()} or None
    if given.get("simulations") == FROM_RUN:
        offered["simulations"] = _simulations(last, files, len(runs))
    supplied = {
        key: value for key, value in offered.items() if key in given and given[key] in (None, FROM_RUN)
    }
    if isinstance(listed := given.get("etas"), tuple) and listed and set(listed) <= set(effects):
        supplied["etas"] = {name: effects[name][0] for name in listed}
    labels = {name: label for name, (_, label) in effects.items() if label}
    own = set(map(str.casefold, params.names or ()))
    supplied["names"] = {n: label for n, label in labels.items() if n.casefold() not in own} | (
        params.names or {}
    )
    checked = params.within(replace(params.context, runs=runs, given=params), given | supplied)
    # The other values stay the very objects that a notebook's calls pass, as in `by=params.subgroups`.
    return msgspec.structs.replace(params, **{key: getattr(checked, key) for key in supplied})._in(
        checked.context
    )


def _columns(run: Run) -> dict[str, Any]:
    if isinstance(run, NonmemRun):
        items = {
            name.upper(): name
            for names in run.listing.problem.inputs
            if "DROP" not in names
            for name in names
        }
        return {"subject": items.get("ID"), "time": items.get("TIME"), "observation": items.get("DV", "DV")}
    assert isinstance(run, MonolixRun)
    subject, *others, observation = run.predictions[0].leading if run.predictions else ["id", OBSERVATION]
    keys = {"subject": subject, "time": others[-1] if others else None, "observation": observation}
    return keys | ({"observation": OBSERVATION, "endpoint": ENDPOINT} if len(run.predictions) > 1 else {})


def _effects(run: Run, files: RunFiles) -> dict[str, tuple[float, str]]:
    """The variance and the label of each random effect between subjects that the run's tables have."""
    if isinstance(run, NonmemRun):
        columns = [name for entry, _ in found_tables(run.listing, files) for name in columns_of(entry, run)]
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
    unique = {name: (value, label * (labels.count(label) == 1)) for name, (value, label) in effects.items()}
    return dict(list(unique.items())[:MOST_EFFECTS])


def _effect_label(comment: str) -> str:
    """The comment names a variance, and a figure shows the effect itself.

    >>> [_effect_label(text) for text in ("iiv CL", "IIV of volume", "BSV.KA", "ETA_v", "IIV")]
    ['Random effect on CL', 'Random effect on volume', 'Random effect on KA', 'Random effect on v', 'IIV']
    """
    return re.sub(
        r"(?i)^(?:IIV|BSV|ETA)[ ._-]+(?:(?:of|on|in) )?(?=\w)", "Random effect on ", caption_of(comment)
    )


def simulation_table(run: Run, files: RunFiles) -> str | None:
    """The table with DV of the first problem that simulates after the estimation."""
    if not isinstance(run, NonmemRun):
        return None
    later = (problem for problem in run.listing.control[run.listing.index + 1 :] if problem.all("SIMULATION"))
    tables = (
        table for problem in later for table in problem.tables if "DV" in table.items and table.rows == "all"
    )
    return files.first(*(beside(run.path, table.file) for table in tables))


def _simulations(run: Run, files: RunFiles, runs: int) -> str:
    if runs > 1:
        raise Refusal(f"{files.place}: a predictive check is of one run. Give each a chapter of its own.")
    if not (path := simulation_table(run, files)):
        raise Refusal(
            f"{files.place}: no table of simulations from {run.path} is beside it.",
            "Simulate from the model, and name that table as simulations.",
        )
    return path
