"""Open the run that a path names: a listing, a control file, a Monolix project, a folder or a table of estimates."""

import posixpath
from pathlib import Path

from pmxreport.data.read import read_whole
from pmxreport.data.runs.control import problems_of
from pmxreport.data.runs.files import RunFiles, beside
from pmxreport.data.runs.listing import BANNER
from pmxreport.data.runs.monolix import ESTIMATES, read_monolix_run, results_folder
from pmxreport.data.runs.nonmem import read_nonmem_run
from pmxreport.data.runs.plain import read_plain_run
from pmxreport.data.runs.run import Run
from pmxreport.faults import Refusal
from pmxreport.wording import listed

LISTINGS = (".lst", ".res", ".out", ".LST", ".RES", ".OUT")
CONTROL_FILES = (".mod", ".ctl", ".con", ".nmctl")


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
        if BANNER in text or problems_of(text) or path.endswith(LISTINGS):
            return read_nonmem_run(files, path, text, label, problem)
    return read_plain_run(read_whole(folder / path, path), path, label)


def _only_run(folder: Path, path: str) -> str:
    files = [file for file in sorted((folder / path).iterdir()) if file.is_file()]
    names = [f.name for f in files if f.suffix == ".mlxtran" or (f.suffix in LISTINGS and names_a_run(f))]
    if len(names) != 1:
        holds = f"the runs {listed(names, most=6)}. Name one of them" if names else "no run"
        remedy = "" if names else f"Name a NONMEM listing, or the Monolix folder that has {ESTIMATES}."
        raise Refusal(f"{path}: this folder holds {holds}.", remedy)
    return posixpath.join(path, names[0]).removeprefix("./")
