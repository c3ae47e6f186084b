"""A NONMEM run, from its listing and its `.ext` file."""

import math
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from pmxreport.data.runs import ext
from pmxreport.data.runs.code import Code
from pmxreport.data.runs.control import Declared
from pmxreport.data.runs.files import RunFiles, beside
from pmxreport.data.runs.listing import Listing, Step, read_listing
from pmxreport.data.runs.run import Parameter, Run
from pmxreport.faults import Refusal
from pmxreport.wording import listed

NO_ERROR = 1e10  # what NONMEM writes for a standard error that it does not have
_ELEMENT = re.compile(r"(OMEGA|SIGMA)\((\d{1,4}),(\d{1,4})\)")
_ORDINARY = re.compile(r"MINIMIZATION SUCCESSFUL|.*(?<!NOT) COMPLETED|.*NOT TESTED.*")
_DOUBT = "HOWEVER|BOUNDARY|PROBLEMS|ERROR"
_SAME_VALUE = r" \((Evaluation|No Prior)\)|Objective Function Evaluation by | assisted by MAP Estimation"


@dataclass(frozen=True, kw_only=True)
class NonmemRun(Run):
    """A run of NONMEM, whose listing also leads to its data set and tables."""

    listing: Listing


def read_nonmem_run(files: RunFiles, path: str, text: str, label: str, problem: int | None) -> NonmemRun:
    listing = read_listing(text, path, problem)
    last, stem = listing.steps[-1], posixpath.splitext(path)[0]
    named = [beside(path, file) for r in listing.problem.all("ESTIMATION") if (file := r.option("FILE"))]
    if not (found := files.first(*named[-1:], f"{stem}.ext")):
        raise Refusal(
            f"{path}: its estimates are in {posixpath.basename(stem)}.ext, which is not beside it.",
            "Copy that file from the run's folder. PsN keeps it with -nm_output=ext,cov.",
        )
    estimates = ext.read_ext(files.text(found), last.table, found)
    if ext.ERRORS not in estimates.rows and "STANDARD ERROR OF ESTIMATE" in last.text:
        raise Refusal(f"{found}: it lacks the standard errors that the listing has. Copy it again, whole.")
    remarks = _compared_with_listing(estimates, listing, found)
    parameters = list(_parameters(estimates, listing))
    searched = next((step for step in reversed(listing.steps) if step.estimates), last)
    said = searched.ending + (last.ending if last is not searched else [])
    converged = _converged(searched)
    cautions = [text for text in said if re.search(_DOUBT, text) or not _ORDINARY.fullmatch(text)]
    matrices = [re.sub(r"\.\w+(\.(gz|zip|bz2|xz))?$", "", found), stem]
    correlations = _correlations(files, matrices, last, parameters)
    condition = next(iter(estimates.rows.get(ext.CONDITION, {}).values()), math.nan)
    method = re.sub(_SAME_VALUE, "", last.method)
    has_prior = bool(listing.problem.all("PRIOR")) and "No Prior" not in last.method
    constant = "OBJECTIVE FUNCTION CONTAINS" in last.text
    return NonmemRun(
        label=label,
        path=path,
        program=f"NONMEM {listing.version}",
        parameters=parameters,
        inputs=files.inputs,
        method=", then ".join(dict.fromkeys(step.method for step in (searched, last))),
        ending="; ".join(searched.ending) if searched.estimates else "",
        converged=converged,
        cautions=cautions,
        remarks=remarks,
        covariance=_covariance(listing, last, estimates),
        bayesian="Bayes" in last.method,
        ofv=_ofv(estimates),
        ofv_method=method + " with a prior" * has_prior + " with its constant" * constant,
        condition_number=condition if 0 < condition < math.inf else None,
        observations=listing.count("TOT. NO. OF OBS RECS"),
        subjects=listing.count("TOT. NO. OF INDIVIDUALS"),
        estimated=sum(not parameter.fixed for parameter in parameters),
        correlations=correlations,
        code=Code(listing.problem),
        listing=listing,
    )


def _converged(step: Step) -> bool | str:
    said = " ".join(step.ending)
    if not step.estimates:
        return "the run evaluated the model, and estimated nothing"
    if re.search("TERMINATED|NOT COMPLETED|INTERRUPT", said):
        return False
    if "NOT TESTED" in said or not re.search("SUCCESSFUL|COMPLETED", said):
        return "convergence was not tested"
    return True


def _ofv(estimates: ext.Estimates) -> float | str:
    value = estimates.rows[ext.FINAL][estimates.objective]
    if estimates.objective == "OBJ" and "OBJECTIVE FUNCTION" in estimates.title:
        return value if math.isfinite(value) else "the run's objective function value is no number"
    kinds = {"SAEMOBJ": "SAEM without an evaluation after it", "MCMCOBJ": "a Bayesian step"}
    return f"{kinds.get(estimates.objective, 'this method')} gives no value by which models can be compared"


def _covariance(listing: Listing, last: Step, estimates: ext.Estimates) -> str:
    if ext.ERRORS in estimates.rows:
        return "; ".join(["Completed", *last.covariance])
    if not any(record.name.startswith("COV") for record in listing.problem.records):
        return "Not run"
    return "; ".join(["Failed", *last.covariance])


def _parameters(estimates: ext.Estimates, listing: Listing) -> Iterator[Parameter]:
    """THETA, OMEGA and SIGMA in turn. Elements that the model lacks, or that repeat a block, are left out."""
    final, errors = estimates.rows[ext.FINAL], estimates.rows.get(ext.ERRORS, {})
    flags = estimates.rows.get(ext.FIXED)

    def parameter(name: str, declared: Declared) -> Parameter:
        fixed = bool(flags[name]) if flags else declared.fixed
        se = errors.get(name, 0)
        known = se if 0 < se < math.inf and se != NO_ERROR and not fixed else None
        return Parameter(name, "effect", final[name], known, fixed, comment=declared.comment)

    names = [name for name in final if name.startswith("THETA")]
    thetas = listing.problem.thetas()
    for i, name in enumerate(names):  # priors may declare more than were estimated
        theta = parameter(name, thetas[i] if len(thetas) >= len(names) else Declared())
        yield replace(theta, symbol=f"THETA_{i + 1}")
    for matrix, effect in (("OMEGA", "ETA"), ("SIGMA", "EPS")):
        found = (match for name in final if (match := _ELEMENT.fullmatch(name)) and match[1] == matrix)
        places = {(max(pair), min(pair)): m[0] for m in found for pair in [(int(m[2]), int(m[3]))]}
        declared = listing.problem.matrix(matrix)
        if not all(place in declared for place in places if place[0] == place[1]):
            declared = _repeats({place: parameter(name, Declared()) for place, name in places.items()})
        sharing: dict[tuple[int, int], list[int]] = {}
        for place in places:
            sharing.setdefault(declared.get(place, Declared()).same_as or place, []).append(place[0])
        shrinkages = listing.steps[-1].shrinkage(effect)
        for (i, j), rows in sorted(sharing.items()):
            element = parameter(places[i, j], declared.get((i, j), Declared(fixed=not final[places[i, j]])))
            element = replace(
                element, part="variability" if matrix == "OMEGA" else "residual", shared_by=len(rows)
            )
            if i == j:
                shrinkage = (
                    row[k - 1] for row in shrinkages for k in rows if k <= len(row) and element.estimate
                )
                columns = listing.problem.eta_names(i) if matrix == "OMEGA" else ()
                known = tuple(filter(math.isfinite, shrinkage))
                yield replace(
                    element, kind="variance", shrinkage=known, columns=columns, symbol=f"{effect}_{i}"
                )
            elif (element.estimate or not element.fixed) and (i, i) in places and (j, j) in places:
                yield replace(element, kind="covariance", between=(places[j, j], places[i, i]))


def _repeats(elements: dict[tuple[int, int], Parameter]) -> dict[tuple[int, int], Declared]:
    """Where estimates start from a model specification file, SAME shows as a fixed copy of an estimated element."""
    estimated = {element.estimate: place for place, element in elements.items() if not element.fixed}
    return {
        place: Declared(same_as=estimated[element.estimate])
        for place, element in elements.items()
        if element.fixed and element.estimate and element.estimate in estimated
    }


def _compared_with_listing(estimates: ext.Estimates, listing: Listing, path: str) -> list[str]:
    """Refuse the estimates of another run. Those of a random method, run again, may be near the listing's."""
    last, final, errors = listing.steps[-1], estimates.rows[ext.FINAL], estimates.rows.get(ext.ERRORS, {})
    pairs, whole = list[tuple[str, float]](), True
    for kind in ("THETA", "OMEGA", "SIGMA"):
        names, printed = [name for name in final if name.startswith(kind)], last.printed(kind)
        if kind != "THETA":
            places = {n: sorted(map(int, re.findall(r"\d{1,4}", n)), reverse=True) for n in names}
            names.sort(key=places.__getitem__)
        if len(names) == len(printed):
            pairs += zip(names, printed, strict=True)
        whole &= kind != "THETA" or len(names) == len(printed) or not printed
    moved = [(name, value) for name, value in pairs if abs(final[name] - value) > _rounding(value)]
    ofv, printed_ofv = final[estimates.objective], last.printed_ofv
    if whole and not moved and not abs(ofv - printed_ofv) > 0.001 + 1e-5 * abs(ofv):
        return []
    differences = [f"{name} is {final[name]:.3g} against {value:.3g}" for name, value in moved[:1]]
    differences.append(f"the objective value is {ofv:.3f} against {printed_ofv:.3f}")
    near = all(abs(final[name] - value) < 3 * errors.get(name, 0) < NO_ERROR for name, value in moved)
    if whole and near and last.random:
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
    return 0.00501 * 10.0 ** math.floor(math.log10(abs(printed))) if 0 < abs(printed) < math.inf else 1e-99


def _correlations(
    files: RunFiles, stems: list[str], last: Step, parameters: list[Parameter]
) -> dict[tuple[str, str], float] | None:
    errors = {parameter.name: parameter.se for parameter in parameters if parameter.se}
    path = files.first(*(f"{stem}.{kind}" for kind in ("cov", "cor") for stem in stems))
    if not (path and errors):
        return None
    whole = ext.read_matrix(files.text(path), last.table)
    matrix = {name: whole[name] for name in errors if name in whole}
    covariances = ".cov" in path[-8:]
    own = {name: row[name] ** (0.5 if covariances else 1) for name, row in matrix.items()}
    found = ext.correlations(matrix, covariances)
    alike = all(math.isclose(own.get(name, 0), se, rel_tol=0.01) for name, se in errors.items())
    if not (alike and all(abs(value) < 1.001 for value in found.values())):
        raise Refusal(
            f"{path}: it does not give the standard errors of the run's .ext file.",
            "It is of another run, or damaged. Copy it from the same run, or delete it.",
        )
    return found
