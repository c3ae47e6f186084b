"""A Monolix run and its records, from its results folder."""

import csv
import math
import posixpath
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pyarrow as pa

from pmxreport import vocabulary
from pmxreport.data.cells import TEXT, Cells, clean
from pmxreport.data.dataset import Dataset
from pmxreport.data.formats.files import Request
from pmxreport.data.join import Roles, joined
from pmxreport.data.read import read_table
from pmxreport.data.runs.run import (
    Kind,
    Parameter,
    Part,
    Records,
    Run,
    RunFiles,
    count_estimated,
    number,
    positive,
)
from pmxreport.faults import Refusal
from pmxreport.params.measured import Measured
from pmxreport.params.records import FilePart, Join
from pmxreport.wording import counted, listed

ESTIMATES = "populationParameters.txt"
OBSERVATION, ENDPOINT = "DV", "ENDPOINT"
"""The columns that tell several files of predictions apart once they are stacked."""
INDIVIDUAL = [
    f"IndividualParameters/estimated{kind}.txt" for kind in ("RandomEffects", "IndividualParameters")
]
_COMPUTED = re.compile(r"popPred.*|.+_(SAEM|mean|mode|sd)|NPDE?|p?wRes.*")
_METHODS = {"sa": "stochastic approximation", "lin": "linearisation"}
_FILE_ENDINGS = {"sa": "SA", "lin": "Lin"}
_LIKELIHOODS = {"importanceSampling": "importance sampling", "linearization": "linearisation"}
_KINDS: dict[str, tuple[Kind, Part]] = {
    r".+_pop": ("effect", "structural"),
    r"(omega|gamma\d*)2_.+": ("variance", "variability"),
    r"(omega|gamma\d*)_.+": ("sd", "variability"),
    r"corr\d*_.+": ("correlation", "variability"),
    r"beta_.+": ("effect", "covariate"),
    r"[abcr](\d.*|_.+|[A-Z].*)?": ("effect", "residual"),
    r".*": ("effect", "structural"),
}
_WORDS = {
    r"(.+)_pop": r"\1",
    r"omega2?_(.+)": r"IIV of \1",
    r"gamma2?_(.+)": r"IOV of \1",
    r"a(\d.*|_.+|)": r"Constant error \1",
    r"b(\d.*|_.+|)": r"Proportional error \1",
}


@dataclass(frozen=True)
class Predictions:
    """One endpoint's file of predictions."""

    path: str
    keys: list[str]
    """Its columns before the observation: the subject, any occasion, and the time."""
    observation: str
    subjects: list[str]
    """That of each record."""


@dataclass(frozen=True, kw_only=True)
class MonolixRun(Run):
    """A run of Monolix. Its summary counts the whole data set, so the counts are those of its predictions."""

    predictions: list[Predictions]


def read_monolix_run(files: RunFiles, folder: str, label: str) -> MonolixRun:
    def text(name: str) -> str:
        path = files.first(posixpath.join(folder, name))
        return files.text(path) if path else ""

    rows = _rows(text(ESTIMATES), posixpath.join(folder, ESTIMATES))
    method = next((kind for kind in _METHODS if rows and f"se_{kind}" in rows[0]), None)
    structural = [name[:-4] for row in rows if (name := row.get("parameter", "")).endswith("_pop")]
    parameters = [_parameter(row, method, structural, posixpath.join(folder, ESTIMATES)) for row in rows]
    if not parameters:
        raise Refusal(f"{folder}: its {ESTIMATES} has no estimates. Let the run finish.")
    summary = text("summary.txt")
    version = re.findall(r"(?i)Monolix version *: *(\S+)", summary)
    phases = [" ".join(line.split()) for line in re.findall(r"(?m)^\w+ phase iterations.*", summary)]
    condition, *_ = re.findall(r"Eigen ?values *: *\S+ +\S+ +(\S+)", summary.rpartition("max/min")[2]) or [""]
    ofv, penalty, likelihood = _likelihood(_rows(text("LogLikelihood/logLikelihood.txt"), folder))
    _refuse_other_summary(summary, parameters, ofv, folder)
    names = sorted(path.name for path in (files.folder / folder).glob("predictions*.txt"))
    predictions = [_predictions(files, posixpath.join(folder, name), summary) for name in names]
    ids = [subject for file in predictions for subject in file.subjects]
    matrix = text(f"FisherInformation/correlationEstimates{_FILE_ENDINGS.get(method or '')}.txt")
    estimated = count_estimated(parameters)
    if math.isfinite(penalty):  # AIC adds 2 for each parameter
        estimated = round(penalty / 2)
    converged = _converged(phases)
    return MonolixRun(
        label=label,
        path=folder,
        program=" ".join(["Monolix", *version[:1]]),
        parameters=parameters,
        inputs=files.inputs,
        method="SAEM" + (f", then the likelihood by {likelihood}" if likelihood else ""),
        ending="; ".join(phases),
        converged=converged,
        cautions=[phase for phase in phases if converged is False and "Autostop" not in phase],
        covariance=f"Completed, by {_METHODS[method]}" if method else "Not run",
        ofv=ofv,
        ofv_method=f"Monolix, {likelihood}",
        condition_number=positive(number(condition)),
        observations=len(ids) or None,
        subjects=len({name.partition("#")[0] for name in ids}) or None,
        estimated=estimated,
        correlations=_correlations(matrix),
        predictions=predictions,
    )


def results_folder(project: str, path: str) -> str:
    """The folder that a `.mlxtran` file names, or else the one of its own name."""
    named = re.search(r"(?im)^\s*exportpath\s*=\s*(?:'([^'\n]*)'|\"([^\"\n]*)\"|(\S+))", project)
    own = posixpath.splitext(posixpath.basename(path))[0]
    return next(filter(None, named.groups()), own) if named else own


def _refuse_other_summary(summary: str, parameters: list[Parameter], ofv: float | str, folder: str) -> None:
    """It prints the estimates to three digits, and the objective value by each method to two decimals."""
    printed = dict(reversed(re.findall(r"(?m)^(\w+) *: +(\S+)", summary.partition("INDIVIDUAL PARAM")[0])))
    differing = [
        f"{p.name} is {p.estimate:.3g}, but {printed[p.name]}"
        for p in parameters
        if abs(number(printed.get(p.name, "")) - p.estimate) > 0.0051 * abs(p.estimate) + 1e-9
    ]
    values = " ".join(re.findall(r"-2 x log-likelihood[^:\n]*:(.*)", summary)).split()
    if values and not isinstance(ofv, str) and all(abs(number(value) - ofv) > 0.011 for value in values):
        differing.append(f"the objective value is {ofv:.2f}, but {listed(values, 'or')}")
    if differing:
        raise Refusal(
            f"{folder}: its files are not all of one run: {differing[0]} in summary.txt.",
            "Restore the files of that run, or run the project again.",
        )


def _predictions(files: RunFiles, path: str, summary: str) -> Predictions:
    header, _, body = files.text(path).partition("\n")
    names = [clean(name).strip('"') for name in re.split(f"{_separator(header)}+", header)]
    if not (observation := vocabulary.monolix_observation(names)):
        raise Refusal(
            f"{path}: it lacks Monolix's columns id, time and popPred. Copy the folder again, whole."
        )
    subjects = re.findall(r"(?m)^[^,;\s]+", body)
    counts = [int(n) for n in re.findall(r"Number of observations[^\n]*: *(\d{1,12})", summary)]
    if counts and len(subjects) not in counts:
        raise Refusal(
            f"{path}: it has {counted(len(subjects), 'record')}, but summary.txt counts "
            f"{listed((f'{n:,}' for n in counts), 'or')}. It has changed since the run.",
            "Restore the files of that run, or run the project again.",
        )
    return Predictions(path, names[: names.index(observation)], observation, subjects)


def _separator(header: str) -> str:
    """Monolix can be set to write its results with commas, semicolons, tabs or spaces."""
    return next((mark for mark in ",;\t" if mark in header), " ")


def _rows(text: str, path: str) -> list[dict[str, str]]:
    separator = _separator(text.partition("\n")[0])
    try:  # the row of a fixed parameter ends before the standard errors
        rows = list(csv.DictReader(text.split("\n"), delimiter=separator, restval="", strict=True))
    except csv.Error:
        rows = [{None: None}]
    if any(None in row for row in rows):
        raise Refusal(f"{path}: a row of its results is cut short or damaged. Copy the folder again, whole.")
    return rows


def _parameter(row: dict[str, str], method: str | None, structural: list[str], path: str) -> Parameter:
    name, value = row.get("parameter", ""), number(row.get("value", ""))
    if not (name and math.isfinite(value)):
        raise Refusal(f"{path}: {name or 'a row'} has no value. Let the run finish, or copy the file again.")
    kind, part = next(found for pattern, found in _KINDS.items() if re.fullmatch(pattern, name, re.S))
    error = row.get(f"se_{method}", "").strip()  # empty for a fixed parameter, and nan where it failed
    lower, upper = (number(row.get(f"P{percent}_{method}", "")) for percent in ("2.5", "97.5"))
    effect = name.partition("_")[2]
    between_subjects = part == "variability" and name.startswith("omega")
    return Parameter(
        name,
        kind,
        value,
        positive(number(error)),
        interval=(lower, upper) if math.isfinite(lower + upper) else None,
        fixed=not error if method else None,
        part=part,
        comment=_in_words(name, structural),
        columns=tuple(f"eta_{effect}_{how}" for how in ("mode", "mean", "SAEM") if between_subjects),
        lognormal=part == "variability" and kind != "correlation" and _has_lognormal_cv(row, kind, value),
    )


def _in_words(name: str, structural: list[str]) -> str:
    """A label for one of Monolix's names, or an empty one.

    >>> [_in_words(name, ["V", "V_2"]) for name in ("V_pop", "beta_V_2_SEX_F", "omega_V", "b2_Cm")]
    ['V', 'SEX_F on V_2', 'IIV of V', 'Proportional error 2_Cm']
    """
    for target in sorted(structural, key=len, reverse=True):
        if name.startswith(f"beta_{target}_"):
            return f"{name.removeprefix(f'beta_{target}_')} on {target}"
    for pattern, words in _WORDS.items():
        if found := re.fullmatch(pattern, name):
            return found.expand(words).strip()
    return ""


def _has_lognormal_cv(row: dict[str, str], kind: Kind, value: float) -> bool:
    variance = Parameter("", kind, min(abs(value), 20)).variance
    return math.isclose(number(row.get("CV", "")), 100 * math.sqrt(math.expm1(variance)), rel_tol=1e-4)


def _likelihood(rows: list[dict[str, str]]) -> tuple[float | str, float, str]:
    """The objective value, what AIC adds to it, and its method. Importance sampling is the more exact."""
    for column, method in _LIKELIHOODS.items():
        values = {row.get("criteria"): number(row.get(column, "")) for row in rows}
        if math.isfinite(ofv := values.get("OFV", values.get("-2LL", math.nan))):
            return ofv, values.get("AIC", math.nan) - ofv, method
    return "the run did not estimate the likelihood", math.nan, ""


def _converged(phases: list[str]) -> bool | str:
    if any(re.search("(?i)maximum|not been reached", phase) for phase in phases):
        return False
    if phases and all("Autostop" in phase for phase in phases):
        return True
    return "the run's summary tells of no test of convergence"


def _correlations(text: str) -> dict[tuple[str, str], float] | None:
    rows = [re.split(r"[,;\s]+", line.strip()) for line in text.split("\n") if line.strip()]
    names = [row[0] for row in rows]
    if not rows or any(len(row) != len(names) + 1 for row in rows):
        return None
    matrix = {row[0]: dict(zip(names, map(number, row[1:]), strict=True)) for row in rows}
    return {(a, b): matrix[a][b] for a, b in combinations(matrix, 2) if abs(matrix[a][b]) <= 1}


def monolix_records(run: MonolixRun, params: Measured, names: Collection[str]) -> Records:
    files = RunFiles(params.folder, f"{params.origin}, run")

    def read(path: str, wanted: Collection[str]) -> Dataset:
        request = Request(path, frozenset(map(str.casefold, wanted)), FilePart(encoding=params.encoding))
        return read_table(params.folder / path, request, files.place)

    if not run.predictions:
        raise Refusal(
            f"{run.path}: it has no predictions.txt. Run Monolix's task for the individual estimates."
        )
    if (params.lloq, params.uloq, params.blq) == (None, None, None):
        _refuse_censoring(run, files)
    parts = [read(file.path, [*names, *file.keys, file.observation]) for file in run.predictions]
    table = parts[0] if len(parts) == 1 else _stacked(parts, [file.observation for file in run.predictions])
    table = replace(table, inputs=list(dict.fromkeys(run.inputs + table.inputs)))
    keys = run.predictions[0].keys
    for path in filter(None, (files.first(posixpath.join(run.path, name)) for name in INDIVIDUAL)):
        other = read(path, [*names, *keys])
        join = Join(file=path, by=tuple(name for name in keys if name in other.header) or (keys[0],))
        table, _ = joined(table, other, join, Roles((), [], (), ()))
    return Records(replace(table, name=run.path), set(filter(_COMPUTED.fullmatch, table.header)), None)


def _refuse_censoring(run: MonolixRun, files: RunFiles) -> None:
    """The predictions do not mark censored records. Only a project beside the results shows that there may be some."""
    folder = (files.folder / run.path).resolve()
    for project in sorted(folder.parent.glob("*.mlxtran")):
        text = RunFiles(folder.parent, files.place).start(project.name)
        column = re.search(r"(\w+) *= *\{ *use *= *censored", text)
        if column and results_folder(text, project.name) == folder.name:
            raise Refusal(
                f"{run.path}: {project.name} reads {column[1]} as censoring, which Monolix's predictions do not mark.",
                f"Join the data set and write `blq: {column[1]}`, or give as lloq a number just above the limit, "
                "which such records hold. If no record is censored, write `blq: false`.",
            )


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
