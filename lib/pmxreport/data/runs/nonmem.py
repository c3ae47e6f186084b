"""A NONMEM run, from its listing, its `.ext` file, and the matrices in `.cov` and `.cor`."""

import math
import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import combinations

from pmxreport.data.runs.code import Code
from pmxreport.data.runs.control import Declared
from pmxreport.data.runs.listing import Listing, Step, read_listing
from pmxreport.data.runs.run import Parameter, Part, Run, RunFiles, beside, count_estimated, number, positive
from pmxreport.faults import Refusal
from pmxreport.wording import listed

NO_ERROR = 1e10  # what NONMEM writes for a standard error that it does not have
NEAR = 3  # standard errors by which a random method, run again, may move an estimate
FINAL, ERRORS = "FINAL PARAMETER ESTIMATE", "STANDARD ERROR OF ESTIMATE"
FINAL_ROW, ERROR_ROW, CONDITION_ROW, FIXED_ROW = "0", "1", "3", "6"
"""The last digit of the special rows of an `.ext` file, from iteration −1000000000 on."""
_SPECIAL_ROW = re.compile(r"\n[ \t]*-100000000(\d)(?=[\s,;])(.*)")
_FIELD = re.compile(r"(?:\(\d+,\d+\)|[^\s,;])+")
_ELEMENT = re.compile(r"(OMEGA|SIGMA)\((\d{1,4}),(\d{1,4})\)")
_ORDINARY = re.compile(r"MINIMIZATION SUCCESSFUL|.*(?<!NOT) COMPLETED|.*NOT TESTED.*")
_DOUBT = "HOWEVER|BOUNDARY|PROBLEMS|ERROR"
_SAME_VALUE = r" \((Evaluation|No Prior)\)|Objective Function Evaluation by | assisted by MAP Estimation"
_THREE_DIGITS = "The run's .ext file is not at hand, so the estimates have the listing's three digits."


@dataclass(frozen=True, kw_only=True)
class NonmemRun(Run):
    """A run of NONMEM, whose listing also leads to its data set and tables."""

    listing: Listing


@dataclass(frozen=True)
class _Estimates:
    """What one step estimated, by the parameters' names."""

    final: dict[str, float]
    errors: dict[str, float]
    fixed: dict[str, float]
    """1 for a fixed parameter. It is empty where the files have no such flags."""
    objective: float
    condition_number: float


def read_nonmem_run(files: RunFiles, path: str, text: str, label: str, problem: int | None) -> NonmemRun:
    listing = read_listing(text, path, problem)
    last = listing.steps[-1]
    searched = next((step for step in reversed(listing.steps) if step.estimates), last)
    ext_path = _ext_path(listing, files)
    ext_text = files.text(ext_path) if ext_path else ""
    estimates = _estimates(last, listing, ext_path, ext_text)
    with_errors = last
    if not last.has_errors and searched.has_errors:  # an evaluation leaves the estimates as they were
        errors = _estimates(searched, listing, ext_path, ext_text)
        estimates = replace(estimates, errors=errors.errors, condition_number=errors.condition_number)
        with_errors = searched
    parameters = list(_parameters(estimates, listing))
    messages = dict.fromkeys(searched.ending + last.ending)
    stems = [re.sub(r"\.\w+(\.(gz|zip|bz2|xz))?$", "", file) for file in (ext_path or path, path)]
    correlations = _correlations(files, stems, with_errors, parameters)
    return NonmemRun(
        label=label,
        path=path,
        program=f"NONMEM {listing.version}",
        parameters=parameters,
        inputs=files.inputs,
        method=", then ".join(dict.fromkeys(step.method for step in (searched, last))),
        ending="; ".join(searched.ending) if searched.estimates else "",
        converged=_converged(searched),
        cautions=[text for text in messages if re.search(_DOUBT, text) or not _ORDINARY.fullmatch(text)],
        remarks=_compared_with_listing(estimates, listing, ext_path or path),
        digits="" if ext_path else _THREE_DIGITS,
        covariance=_covariance(with_errors, estimates),
        bayesian="Bayes" in last.method,
        ofv=_ofv(last, estimates.objective),
        ofv_method=_ofv_method(listing),
        condition_number=positive(estimates.condition_number),
        observations=listing.count("observation"),
        subjects=listing.count("individual"),
        estimated=count_estimated(parameters),
        correlations=correlations,
        code=Code(listing.problem),
        listing=listing,
    )


def _ext_path(listing: Listing, files: RunFiles) -> str | None:
    """The file of estimates, if the run wrote one with titles and labels. That of METHOD=CHAIN has initial values."""
    records = [r for r in listing.problem.all("ESTIMATION") if (r.option(r"MET\w*") or "").upper() != "CHAIN"]
    if any(record.option("NO(?:TITLE|LABEL)") == "1" for record in records):
        return None
    named = [beside(listing.path, file) for record in records if (file := record.option("FILE"))]
    return files.first(*named[-1:], f"{posixpath.splitext(listing.path)[0]}.ext")


def _estimates(step: Step, listing: Listing, ext_path: str | None, ext_text: str) -> _Estimates:
    """A step's estimates: those of the `.ext` file, or without one those that the listing prints."""
    if ext_path:
        estimates = _read_ext(_table(ext_text, step.table), ext_path)
    else:
        eigenvalues, condition = step.eigenvalues, math.nan
        if min(eigenvalues, default=0) > 0:
            condition = max(eigenvalues) / min(eigenvalues)
        estimates = _Estimates(step.printed(FINAL), step.printed(ERRORS), {}, step.printed_ofv, condition)
        _refuse_cut_short(estimates, listing)
    path = ext_path or listing.path
    if step.has_errors and not estimates.errors:
        raise Refusal(f"{path}: it lacks the standard errors that the listing has. Copy it again, whole.")
    if lost := [name for name, value in estimates.final.items() if not math.isfinite(value)]:
        raise Refusal(
            f"{path}: the final estimate of {lost[0]} is no number, so the run failed. Run it again."
        )
    return estimates


def _table(text: str, wanted: int | None) -> str:
    """A file's table of that number, from its labels on. Without a number, the last."""
    _, *tables = text.split("TABLE NO.")
    titled = (table for table in reversed(tables) if wanted is None or re.match(rf" *{wanted}\b", table))
    return next(titled, "").partition("\n")[2]


def _read_ext(table: str, path: str) -> _Estimates:
    first, *names = _FIELD.findall(table.partition("\n")[0]) or [""]
    rows = {}
    for row, text in _SPECIAL_ROW.findall(table):
        values = _FIELD.findall(text)
        if len(values) != len(names):
            raise Refusal(f"{path}: a row of estimates is cut short or damaged. Copy the file again, whole.")
        rows[row] = dict(zip(names, map(number, values), strict=True))
    if first != "ITERATION" or FINAL_ROW not in rows or len(names) < 2:
        raise Refusal(
            f"{path}: it has no final estimates of the listing's last step.",
            "Copy it from the same run. Or remove it, and the listing's three digits are used.",
        )
    objective = rows[FINAL_ROW].pop(names[-1])
    condition = rows.get(CONDITION_ROW, {}).get(names[0], math.nan)
    return _Estimates(rows[FINAL_ROW], rows.get(ERROR_ROW, {}), rows.get(FIXED_ROW, {}), objective, condition)


def _elements(estimates: _Estimates, matrix: str) -> dict[tuple[int, int], str]:
    """The names of the elements of OMEGA or SIGMA, by their row and column in the lower triangle."""
    names = {}
    for found in map(_ELEMENT.fullmatch, estimates.final):
        if found and found[1] == matrix:
            column, row = sorted([int(found[2]), int(found[3])])
            names[row, column] = found[0]
    return names


def _refuse_cut_short(estimates: _Estimates, listing: Listing) -> None:
    """Refuse printed estimates that end in the middle of a matrix, or before one that the model has."""
    names = list(estimates.final)
    whole = bool(names) and (not estimates.errors or list(estimates.errors) == names)
    for matrix in ("OMEGA", "SIGMA"):
        if places := _elements(estimates, matrix):
            row, column = max(places)
            whole &= row == column
        elif listing.problem.all(matrix):
            whole = False
    if not whole:
        raise Refusal(
            f"{listing.path}: its printed estimates cannot be read whole, and no .ext file is beside it.",
            "Copy the listing and its .ext file from the run's folder.",
        )


def _converged(step: Step) -> bool | str:
    ending = " ".join(step.ending)
    if not step.estimates:
        return "the run evaluated the model, and estimated nothing"
    if re.search("TERMINATED|NOT COMPLETED|INTERRUPT", ending):
        return False
    if "NOT TESTED" in ending or not re.search("SUCCESSFUL|COMPLETED", ending):
        return "convergence was not tested"
    return True


def _ofv(step: Step, value: float) -> float | str:
    if "OBJECTIVE FUNCTION" not in step.objective:
        kind = "a Bayesian step" if "Bayes" in step.method else "SAEM without an evaluation after it"
        return f"{kind} gives no value by which models can be compared"
    if not math.isfinite(value):
        return "the run's objective function value is no number"
    return value


def _ofv_method(listing: Listing) -> str:
    last = listing.steps[-1]
    method = re.sub(_SAME_VALUE, "", last.method)
    if listing.problem.all("PRIOR") and "No Prior" not in last.method:
        method += " with a prior"
    if "OBJECTIVE FUNCTION CONTAINS" in last.text:
        method += " with its constant"
    return method


def _covariance(step: Step, estimates: _Estimates) -> str:
    """How the covariance step ended. NONMEM skips it in silence after a failed search, or with NOCOV."""
    if estimates.errors:
        return "; ".join(["Completed", *step.covariance])
    if any(re.search("MATRIX|COVARIANCE", message) for message in step.covariance):
        return "; ".join(["Failed", *step.covariance])
    return "Not run"


def _parameters(estimates: _Estimates, listing: Listing) -> Iterator[Parameter]:
    """THETA, OMEGA and SIGMA in turn."""
    names = [name for name in estimates.final if name.startswith("THETA")]
    thetas = listing.problem.thetas()
    if len(thetas) < len(names):  # priors may declare more than were estimated, but none declares fewer
        thetas = []
    declared = dict(zip(names, thetas, strict=False))
    for i, name in enumerate(names, 1):
        yield replace(_parameter(estimates, name, declared.get(name)), symbol=f"THETA_{i}")
    yield from _matrix(estimates, listing, "OMEGA", "ETA", "variability")
    yield from _matrix(estimates, listing, "SIGMA", "EPS", "residual")


def _parameter(estimates: _Estimates, name: str, declared: Declared | None) -> Parameter:
    value, se = estimates.final[name], estimates.errors.get(name, 0)
    has_error = 0 < se < math.inf and se != NO_ERROR
    fixed = None
    if estimates.fixed:
        fixed = bool(estimates.fixed[name])
    elif declared:
        fixed = declared.fixed
    elif estimates.errors or not value:
        fixed = not has_error
    error = se if has_error and not fixed else None
    return Parameter(name, "effect", value, error, fixed=fixed, comment=(declared or Declared()).comment)


def _matrix(
    estimates: _Estimates, listing: Listing, matrix: str, effect: str, part: Part
) -> Iterator[Parameter]:
    """The elements of OMEGA or SIGMA, without those that the model lacks or that repeat a block."""
    names = _elements(estimates, matrix)
    declared = listing.problem.matrix(matrix)
    if not all(place in declared for place in names if place[0] == place[1]):
        declared = _repeats({place: _parameter(estimates, name, None) for place, name in names.items()})
    sharing: dict[tuple[int, int], list[int]] = {}
    for place in names:
        sharing.setdefault(declared.get(place, Declared()).same_as or place, []).append(place[0])
    shrinkages = listing.steps[-1].shrinkage(effect)
    for (i, j), rows in sorted(sharing.items()):
        element = _parameter(estimates, names[i, j], declared.get((i, j)))
        element = replace(element, part=part, shared_by=len(rows))
        if i == j:
            shrinkage = (row[k - 1] for row in shrinkages for k in rows if k <= len(row) and element.estimate)
            yield replace(
                element,
                kind="variance",
                shrinkage=tuple(filter(math.isfinite, shrinkage)),
                columns=listing.problem.eta_names(i) if matrix == "OMEGA" else (),
                symbol=f"{effect}_{i}",
            )
        elif (element.estimate or element.se) and (i, i) in names and (j, j) in names:
            yield replace(element, kind="covariance", between=(names[j, j], names[i, i]))


def _repeats(elements: dict[tuple[int, int], Parameter]) -> dict[tuple[int, int], Declared]:
    """Where estimates start from a model specification file, SAME shows as a fixed copy of an estimated element."""
    estimated = {element.estimate: place for place, element in elements.items() if not element.fixed}
    return {
        place: Declared(same_as=estimated[element.estimate])
        for place, element in elements.items()
        if element.fixed and element.estimate and element.estimate in estimated
    }


def _compared_with_listing(estimates: _Estimates, listing: Listing, path: str) -> list[str]:
    """Refuse the estimates of another run. Those of a random method, run again, may be near the listing's."""
    last, final = listing.steps[-1], estimates.final
    printed = last.printed(FINAL)
    ours, theirs = ({name for name in names if name.startswith("THETA")} for names in (final, printed))
    same_thetas = ours == theirs or not theirs
    moved = {n: value for n, value in printed.items() if abs(final.get(n, value) - value) > _rounding(value)}
    differences = [f"{name} is {final[name]:.4g} against {value:.3g}" for name, value in moved.items()][:1]
    if abs(estimates.objective - last.printed_ofv) > 0.001 + 1e-5 * abs(estimates.objective):
        differences.append(f"the objective value is {estimates.objective:.3f} against {last.printed_ofv:.3f}")
    if not same_thetas:
        differences.append(f"it has {len(ours)} THETAs against {len(theirs)}")
    if not differences:
        return []
    near = all(
        abs(final[n] - value) < NEAR * estimates.errors.get(n, 0) < NO_ERROR for n, value in moved.items()
    )
    if same_thetas and near and last.random:
        return [
            f"The .ext file comes from another execution than the listing: {listed(differences)}. "
            "Estimates are the .ext file's; the ending and shrinkage are the listing's."
        ]
    raise Refusal(
        f"{path}: these are not the estimates that {posixpath.basename(listing.path)} prints: {listed(differences)}.",
        "The model was run again, or one file was replaced. Copy both from the same run.",
    )


def _rounding(printed: float) -> float:
    """A little over half of the third digit."""
    if not 0 < abs(printed) < math.inf:
        return 1e-99
    return 0.00501 * 10.0 ** math.floor(math.log10(abs(printed)))


def _correlations(
    files: RunFiles, stems: list[str], step: Step, parameters: list[Parameter]
) -> dict[tuple[str, str], float] | None:
    errors = {parameter.name: parameter.se for parameter in parameters if parameter.se}
    path = files.first(*(f"{stem}.{kind}" for kind in ("cov", "cor") for stem in stems))
    if not (path and errors):
        return None
    matrix = _read_matrix(_table(files.text(path), step.table), errors)
    if ".cor" in path[-8:].lower():  # it has the standard errors on its diagonal
        sd = {name: matrix[name][name] for name in matrix}
        found = {(a, b): matrix[a][b] for a, b in combinations(matrix, 2)}
    else:
        sd = {name: math.sqrt(matrix[name][name]) for name in matrix}
        found = {(a, b): matrix[a][b] / sd[a] / sd[b] for a, b in combinations(matrix, 2)}
    alike = all(math.isclose(sd.get(name, 0), se, rel_tol=0.01) for name, se in errors.items())
    if not (alike and all(abs(value) < 1.001 for value in found.values())):
        raise Refusal(
            f"{path}: it does not give the standard errors of the run.",
            "It is of another run, or damaged. Copy it from the same run, or delete it.",
        )
    return found


def _read_matrix(table: str, wanted: Collection[str]) -> dict[str, dict[str, float]]:
    """The `wanted` rows and columns, but for those without a variance. It is empty if the table is not whole."""
    header, *lines = table.split("\n")
    names = _FIELD.findall(header)[1:]
    rows = [fields for fields in map(_FIELD.findall, lines) if fields]
    if [row[0] for row in rows] != names or any(len(row) != len(names) + 1 for row in rows):
        return {}
    cells = {name: dict(zip(names, values, strict=True)) for name, *values in rows if name in wanted}
    used = [name for name in wanted if name in cells and number(cells[name][name]) > 0]
    return {a: {b: number(cells[a][b]) for b in used} for a in used}
