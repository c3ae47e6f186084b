"""Open the run that a path names: a listing, a control file, a Monolix project, a folder or a table of estimates."""

import posixpath
from pathlib import Path
from typing import get_args

import numpy as np

from pmxreport.data.dataset import Dataset
from pmxreport.data.read import read_whole
from pmxreport.data.runs.control import CONTROL_FILES, problems_of
from pmxreport.data.runs.listing import BANNER, LISTINGS
from pmxreport.data.runs.monolix import ESTIMATES, read_monolix_run, results_folder
from pmxreport.data.runs.nonmem import read_nonmem_run
from pmxreport.data.runs.run import Kind, Parameter, Run, RunFiles, beside, count_estimated
from pmxreport.faults import Refusal
from pmxreport.vocabulary import Role
from pmxreport.wording import listed

_NAME, _ESTIMATE = Role("name parameter term"), Role("estimate value est est.")
_ERROR = Role("se", r"(std|standard)[ ._]*err(or)?")
MOST_PARAMETERS = 2_000


def names_a_run(path: Path) -> bool:
    """Whether a path is that of a run and not of a table, as `.res` and `.out` could be either."""
    if path.is_dir() or path.suffix.lower() in (*CONTROL_FILES, ".lst", ".mlxtran") or path.name == ESTIMATES:
        return True
    with path.open("rb") as file:
        return bool(problems_of(file.read(100_000).decode("latin-1").replace("\r", "\n")))


def open_runs(
    runs: str | tuple[str, ...] | dict[str, str], folder: Path, place: str, problem: int | None = None
) -> list[Run]:
    """The runs that a key names, under their labels or else the names of their files."""
    if isinstance(runs, dict):
        return [open_run(path, folder, place, problem, label) for label, path in runs.items()]
    opened = [open_run(path, folder, place, problem) for path in ((runs,) if isinstance(runs, str) else runs)]
    labels = [run.label for run in opened]
    if twice := next((label for label in labels if labels.count(label) > 1), None):
        raise Refusal(f"{place}: two runs are called {twice}. Label each, as in {{base: ..., final: ...}}.")
    return opened


def open_run(path: str, folder: Path, place: str, problem: int | None = None, label: str = "") -> Run:
    files, path = RunFiles(folder, place), path.replace("\\", "/").rstrip("/") or "/"
    stem, suffix = posixpath.splitext(path)
    if posixpath.basename(path) == ESTIMATES:
        path = posixpath.dirname(path) or "."
    elif suffix.lower() == ".mlxtran" and not (folder / path).is_dir():
        project, path = path, beside(path, results_folder(files.text(path), path))
        if not files.first(posixpath.join(path, ESTIMATES)):
            raise Refusal(f"{project}: its results folder {path} has no {ESTIMATES}. Run the project first.")
    elif suffix.lower() in (*CONTROL_FILES, ".ext") and not (folder / path).is_dir():
        within = posixpath.join(stem, posixpath.basename(stem))  # bbr runs a model in a folder of its name
        if not (found := files.first(*(start + ending for start in (stem, within) for ending in LISTINGS))):
            raise Refusal(f"{place}: no listing of {path} is beside it. Run the model, or name its listing.")
        path = found
    if (folder / path).is_dir():
        if files.first(posixpath.join(path, ESTIMATES)):
            return read_monolix_run(files, path, label or (folder / path).resolve().name)
        return open_run(_only_run(folder, path), folder, place, problem, label)
    label = label or posixpath.basename(path).rsplit(".", 1)[0]
    if suffix.lower() not in (".xlsx", ".xls", ".ods", ".parquet"):
        text = files.text(path)
        if BANNER in text or problems_of(text) or suffix.lower() in LISTINGS:
            return read_nonmem_run(files, path, text, label, problem)
    return read_plain_run(read_whole(folder / path, path), path, label)


def _only_run(folder: Path, path: str) -> str:
    files = [file for file in sorted((folder / path).iterdir()) if file.is_file()]
    names = [
        f.name for f in files if f.suffix == ".mlxtran" or (f.suffix.lower() in LISTINGS and names_a_run(f))
    ]
    if not names:
        raise Refusal(
            f"{path}: this folder holds no run.",
            f"Name a NONMEM listing, or the Monolix folder that has {ESTIMATES}.",
        )
    if len(names) > 1:
        raise Refusal(f"{path}: this folder holds the runs {listed(names, most=6)}. Name one of them.")
    return posixpath.join(path, names[0]).removeprefix("./")


def is_table_of_estimates(table: Dataset) -> bool:
    return bool(_NAME.among(table.header) and _ESTIMATE.among(table.header))


def read_plain_run(table: Dataset, path: str, label: str) -> Run:
    """The estimates of any other program, from a table of name, estimate and standard error."""
    if not is_table_of_estimates(table) or len(table) > MOST_PARAMETERS:
        raise Refusal(
            f"{path}: this is not a NONMEM listing, the results of Monolix, or a table of estimates.",
            f"Such a table has the columns name, estimate and se, and at most {MOST_PARAMETERS:,} rows.",
        )
    rows = np.arange(len(table))
    name, estimate = _NAME.among(table.header)[0], _ESTIMATE.among(table.header)[0]
    names, values = np.array(table.as_written(name, rows)), table.numbers(estimate)
    table.refuse(name, names == "", "the name is missing", "Give every parameter a name.")
    first = np.isin(rows, np.unique(names, return_index=True)[1])
    table.refuse(name, ~first, "{} is listed twice", "Give every parameter a name of its own.")
    table.refuse(estimate, ~np.isfinite(values), "the estimate is {}", "Give a number, or delete the row.")
    errors = np.full(len(table), np.nan)
    for column in _ERROR.among(table.header)[:1]:
        errors = table.numbers(column)
        table.refuse(column, (errors < 0) | np.isinf(errors), "{} cannot be a standard error", "Correct it.")
    fixed: list[bool | None] = [False if se > 0 else None for se in errors]
    if table.find("fixed"):
        fixed = table.flags("fixed").tolist()
    known: dict[str, Kind] = {kind: kind for kind in get_args(Kind)}
    kinds = ["effect"] * len(table)
    if table.find("kind"):
        kinds = [text.lower() or "effect" for text in table.as_written("kind", rows)]
        remedy = f"Give {listed(known, 'or')}."
        table.refuse("kind", np.array([kind not in known for kind in kinds]), "{} is not known", remedy)
    parameters = [
        Parameter(
            str(names[i]),
            known[kinds[i]],
            float(values[i]),
            float(errors[i]) if errors[i] > 0 and not fixed[i] else None,
            fixed=fixed[i],
            part=None if known[kinds[i]] == "effect" else "variability",
        )
        for i in rows
    ]
    estimated = count_estimated(parameters)
    return Run(
        label=label, path=path, program="", parameters=parameters, inputs=table.inputs, estimated=estimated
    )
