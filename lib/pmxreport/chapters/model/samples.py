"""The parameter vectors of a bootstrap, of SIR or of a posterior, from PsN's results or from a table."""

import csv
import posixpath
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from pmxreport.data.dataset import Input
from pmxreport.data.read import read_whole
from pmxreport.data.runs.nonmem import NonmemRun
from pmxreport.data.runs.run import Run, RunFiles, beside, number
from pmxreport.faults import Refusal
from pmxreport.stats.values import Floats, Mask, Statistics, missing
from pmxreport.wording import counted, listed

FEWEST = 39
"""With fewer vectors, the 2.5th percentile would lie below the smallest."""
SAME_FIT = 1
"""By how much the objective value of PsN's original fit may differ from the run's."""
_RULES: dict[int, Literal["averaged_inverted_cdf", "weibull", "linear"]] = {
    2: "averaged_inverted_cdf",
    6: "weibull",
    7: "linear",
}
# PsN's options for leaving out a fit: the default, the column and its value that say so, and the reason in words.
_SKIPS = {
    "minimization_terminated": ("1", "minimization_successful", 0, "whose minimisation was terminated"),
    "covariance_step_terminated": ("0", "covariance_step_successful", 0, "whose covariance step failed"),
    "with_covstep_warnings": ("0", "covariance_step_warnings", 1, "whose covariance step gave warnings"),
    "estimate_near_boundary": ("1", "estimate_near_boundary", 1, "with an estimate near a boundary"),
}
_NO_ESTIMATES = "that lack an estimate"
_NAME_THE_RUNS = "Name the samples of the last run under runs."


@dataclass(frozen=True)
class Samples:
    """The vectors that are used, as an array for each parameter that they have."""

    values: dict[str, Floats]
    source: str
    """Such as Bootstrap, for a column's heading."""
    rule: int
    """The type of quantile, as Hyndman and Fan number them. It is PsN's own for PsN's results."""
    account: str
    """A sentence on the vectors that were read, used and left out."""
    inputs: list[Input]

    def percentiles(self, values: Floats, median: str, lower: str, upper: str) -> Statistics:
        """The 50th, 2.5th and 97.5th percentiles of a value of each vector, under those names."""
        if not np.isfinite(values).all():
            return missing("the samples do not all give it", median, lower, upper)
        middle, low, high = np.quantile(values, [0.5, 0.025, 0.975], method=_RULES[self.rule]).tolist()
        if values.size < FEWEST:
            return {median: middle} | missing(f"there are fewer than {FEWEST} samples", lower, upper)
        return {median: middle, lower: low, upper: high}


@dataclass(frozen=True)
class _Vectors:
    """All the vectors of a file."""

    values: dict[str, Floats]
    left_out: dict[str, Mask]
    """By the reason. A vector counts under the first that it has."""
    source: str = "Samples"
    rule: int = 7


def read_samples(path: str, run: Run, folder: Path, place: str) -> Samples:
    files, path = RunFiles(folder, place), path.replace("\\", "/")
    if (folder / path).is_dir() or posixpath.basename(path) in ("bootstrap_results.csv", "sir_results.csv"):
        path = _raw_results(
            folder, path.removesuffix("bootstrap_results.csv").removesuffix("sir_results.csv")
        )
    if re.search(r'\bsubproblem"?,.*\bofv"?,', files.start(path).partition("\n")[0]):
        vectors = _of_psn(files, path, run)
    else:
        vectors = _of_table(files, path, run)
    used = np.isfinite(list(vectors.values.values())).all(axis=0)
    reasons = {_NO_ESTIMATES: np.count_nonzero(~used)}
    for reason, rows in vectors.left_out.items():
        reasons[reason] = np.count_nonzero(used & rows)
        used &= ~rows
    account = f"{np.count_nonzero(used):,} of {counted(used.size, 'parameter vector')} are used"
    if left_out := listed(f"{n:,} {reason}" for reason, n in reasons.items() if n):
        account += f", leaving out {left_out}"
    if not used.any():
        raise Refusal(f"{path}: {account}.", "Name samples that have estimates.")
    values = {name: column[used] for name, column in vectors.values.items()}
    _refuse_far_from(run, values, path)
    for parameter in run.parameters:  # a table need not have the fixed ones
        values.setdefault(
            parameter.name, np.full(used.sum(), parameter.estimate if parameter.fixed else np.nan)
        )
    return Samples(values, vectors.source, vectors.rule, f"{account}.", files.inputs)


def _raw_results(folder: Path, path: str) -> str:
    """The file of a folder of PsN that has the final vectors."""
    names = [
        file.name
        for file in sorted((folder / path).glob("raw_results*.csv*"))
        if not re.search(r"_dofv\.|_sir_iteration", file.name)
    ]
    if len(names) != 1:
        raise Refusal(
            f"{path or '.'}: this folder has {counted(len(names), 'file')} of PsN's raw_results, where one is needed.",
            "Name the file of the samples. From bbr, save bootstrap_estimates() with write.csv.",
        )
    return posixpath.join(path, names[0])


def _of_table(files: RunFiles, path: str, run: Run) -> _Vectors:
    table = read_whole(files.folder / path, path)
    files.inputs += table.inputs
    if table.find("ITERATION") and (table.numbers("ITERATION") < 0).any():
        raise Refusal(f"{path}: it has NONMEM's burn-in or summary rows.", "Save the posterior's rows alone.")
    spelt = {re.sub(r"[\W_]", "", column).upper(): column for column in table.header}  # R writes OMEGA.1.1.
    columns = {p.name: table.find(p.name) or spelt.get(re.sub(r"[\W_]", "", p.name)) for p in run.parameters}
    if not any(columns.values()):
        raise Refusal(f"{path}: it needs a column for each parameter, such as {listed(columns, most=3)}.")
    if others := [name for name in spelt if re.fullmatch(r"THETA\d+", name) and name not in columns]:
        raise Refusal(f"{path}: it has {others[0]}, which {run.name} has not.", _NAME_THE_RUNS)
    return _Vectors({name: table.numbers(column) for name, column in columns.items() if column}, {})


def _of_psn(files: RunFiles, path: str, run: Run) -> _Vectors:
    """Its columns have the user's labels, which may repeat, so the estimates are found by position."""
    header, *lines = filter(None, csv.reader(files.text(path).splitlines()))
    cells = np.array([list(map(number, (line + [""] * len(header))[: len(header)])) for line in lines])
    cells = cells.reshape(len(lines), len(header))
    first = 1 + max(i for i, name in enumerate(header) if name in ("ofv", "deltaofv", "sample_order"))
    errors = [i for i, name in enumerate(header) if i > first and name == f"se{header[first]}"]
    names = _in_psn_order(run, min(errors, default=len(header)) - first, path)
    is_original = np.array([line[0] == "0" for line in lines], dtype=bool)
    _refuse_other_fit(run, cells[is_original, header.index("ofv")], path)
    cells = cells[~is_original]
    estimated = [parameter.name for parameter in run.parameters]
    values = {name: cells[:, i] for i, name in enumerate(names, first) if name in estimated}
    if "resamples" in header:
        return _Vectors(
            values, {"that were not resampled": cells[:, header.index("resamples")] != 1}, "SIR", 2
        )
    options = ""
    if file := files.first(beside(path, "version_and_option_info.txt")):
        options = files.text(file)
    chosen = dict(re.findall(r"(?m)^-skip_(\w+)=(\d)", options))
    left_out = {
        reason: cells[:, header.index(column)] == value
        for option, (default, column, value, reason) in _SKIPS.items()
        if chosen.get(option, default) == "1" and column in header
    }
    return _Vectors(values, left_out, "Bootstrap", 6)


def _in_psn_order(run: Run, count: int, path: str) -> list[str]:
    """The names of PsN's columns of estimates. These may have elements that repeat a block, or that are 0."""
    reported = [parameter.name for parameter in run.parameters]
    declared = [name for name in reported if name.startswith("THETA")]
    if isinstance(run, NonmemRun):
        for matrix in ("OMEGA", "SIGMA"):
            declared += [f"{matrix}({i},{j})" for i, j in sorted(run.listing.problem.matrix(matrix))]
    for names in (declared, reported):
        if len(names) == count:
            return names
    raise Refusal(
        f"{path}: it has {counted(count, 'parameter')}, and {run.name} has {len(reported)}.", _NAME_THE_RUNS
    )


def _refuse_other_fit(run: Run, original: Floats, path: str) -> None:
    """A random method gives another objective value each time, so it cannot be checked."""
    if not isinstance(run, NonmemRun) or run.listing.steps[-1].random or isinstance(run.ofv, str):
        return
    if (abs(original - run.ofv) > SAME_FIT).any():
        raise Refusal(
            f"{path}: its original fit has the objective value {original[0]:.2f}, and {run.name} has {run.ofv:.2f}.",
            f"{_NAME_THE_RUNS} If these are they, save their estimates as a table with the columns THETA1 and so on.",
        )


def _refuse_far_from(run: Run, values: dict[str, Floats], path: str) -> None:
    """Refuse a median that is further from the estimate than the samples' whole range, if they are enough to tell."""
    for parameter in run.parameters:
        column = values.get(parameter.name, np.empty(0))
        if column.size < FEWEST:
            continue
        median, rounding = np.median(column), 0.01 * abs(parameter.estimate)
        if abs(median - parameter.estimate) > np.ptp(column) + rounding:
            raise Refusal(
                f"{path}: the median of {parameter.name} is {median:.3g}, "
                f"far from the {parameter.estimate:.3g} of {run.name}.",
                f"{_NAME_THE_RUNS} They must be on the run's own scale.",
            )
