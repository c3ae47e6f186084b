"""Write the example study's concentrations, and two runs on them. All is simulated: there is no such drug.

NONMEM did not make these runs. This script fits both models by the first-order conditional method, on the
logarithms of the concentrations, and writes the parts of NONMEM's files that pmxreport reads.

The final model has body weight, and the base model has not. Both leave out renal function, on which clearance truly
depends. So the final model looks right when all subjects are pooled, and is off in opposite directions in two
subgroups. Its run also simulates replicates of the study, for the predictive check.

Run `python params/data/simulate_runs.py` to write them again.
"""

import gzip
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import minimize

Floats = NDArray[np.float64]

SEED, SUBJECTS, REPLICATES, DOSE = 20, 120, 200, 400  # the dose is in mg
TIMES = np.array([0, 0.5, 1, 2, 4, 8, 12, 24])  # hours; the record at 0 is the dose
NAMES = ["THETA1", "THETA2", "THETA3", "THETA4", "THETA5", "SIGMA(1,1)", "OMEGA(1,1)", "OMEGA(2,2)"]
TRUTH = np.array([4, 42, 1.2, 0.75, 1, 0.15**2, 0.16**2, 0.2**2])
COMMENTS = [
    "Clearance (L/h)",
    "Volume (L)",
    "Absorption rate (1/h)",
    "Weight on clearance",
    "Weight on volume",
]
METHOD = "First Order Conditional Estimation"
TABLE_AND_SIMULATION = f"""\
$TABLE ID TIME EVID MDV SEX WT CRCL ETA1 ETA2 IPRED IWRES CWRES DV PRED NOAPPEND ONEHEADER FILE=simulated-sdtab
$PROBLEM Replicates of the study
$SIMULATION ({SEED}) ONLYSIM NSUB={REPLICATES}
$TABLE ID DV NOAPPEND FILE=simulated-replicates.csv"""


def log_curve(values: Floats, weight: Floats, time: Floats, eta: Floats) -> Floats:
    """One compartment with first-order absorption, in mg/L. A row is a subject, and a column a sampling time."""
    clearance, volume = (
        values[i] * (weight / 70) ** values[3 + i] * np.exp(eta[..., i, None]) for i in (0, 1)
    )
    k, ka = clearance / volume, values[2]
    return np.log(DOSE / volume * ka / (ka - k) * (np.exp(-k * time) - np.exp(-ka * time)))


@dataclass
class Study:
    """The subjects, and the logarithms of their concentrations."""

    weight: Floats
    crcl: Floats
    time: Floats
    observed: Floats
    sex: Floats

    @classmethod
    def drawn(cls, rng: np.random.Generator, n: int = SUBJECTS) -> "Study":
        weight = rng.normal(76, 14, (n, 1)).clip(45, 125).round()
        crcl = rng.lognormal(np.log(75), 0.36, (n, 1)).clip(25, 150).round()
        time = (TIMES * rng.uniform(0.92, 1.08, (n, TIMES.size))).round(2)[:, 1:]
        eta = rng.normal(0, np.sqrt(TRUTH[6:]), (n, 2)) + 0.8 * np.log(crcl / 75) * [1, 0]
        observed = log_curve(TRUTH, weight, time, eta) + rng.normal(0, np.sqrt(TRUTH[5]), time.shape)
        return cls(weight, crcl, time, observed, rng.integers(0, 2, (n, 1)).astype(float))

    def curve(self, values: Floats, eta: Floats) -> Floats:
        return log_curve(values, self.weight, self.time, eta)

    def conditional(self, values: Floats) -> tuple[float, Floats, Floats]:
        """The objective value, each subject's most probable random effects by Gauss-Newton steps, and CWRES."""
        eta = np.zeros((len(self.time), 2))
        for _ in range(10):
            ups, downs = (
                [self.curve(values, eta + side * step) for step in np.eye(2)] for side in (1e-4, -1e-4)
            )
            slopes = np.stack(ups, axis=2) / 2e-4 - np.stack(downs, axis=2) / 2e-4
            linearised = (self.observed - self.curve(values, eta))[..., None] + slopes @ eta[..., None]
            covariance = slopes * values[6:] @ slopes.mT + values[5] * np.eye(self.time.shape[1])
            eta = values[6:] * (slopes.mT @ np.linalg.solve(covariance, linearised))[..., 0]
        cwres = np.linalg.solve(np.linalg.cholesky(covariance), linearised)[..., 0]
        return float(np.linalg.slogdet(covariance)[1].sum() + (cwres**2).sum()), eta, cwres

    def records(self, **columns: Floats) -> pd.DataFrame:
        """A row for each dose and sample. Further `columns` have a value for each sample, or for each subject."""
        time = np.pad(self.time, [(0, 0), (1, 0)])
        design = {
            "ID": np.arange(1, len(time) + 1)[:, None],
            "TIME": time,
            "EVID": time == 0,
            "MDV": time == 0,
        }
        design |= {"SEX": self.sex, "WT": self.weight, "CRCL": self.crcl}
        padded = {name: np.pad(v, [(0, 0), (int(v.shape[1] > 1), 0)]) for name, v in columns.items()}
        return pd.DataFrame({n: np.broadcast_to(v, time.shape).ravel() for n, v in (design | padded).items()})


def fit(study: Study, free: list[int]) -> tuple[Floats, Floats]:
    """The estimates and their covariance, which is twice the inverse curvature. Other parameters are fixed to 0."""

    def values(logs: Floats) -> Floats:
        every = np.zeros(TRUTH.size)
        every[free] = TRUTH[free] * np.exp(logs)
        return every

    def objective(logs: Floats) -> float:
        return study.conditional(values(logs))[0]

    start = np.zeros(len(free))
    best = minimize(objective, start, method="L-BFGS-B", bounds=[(-1, 2)] * len(free), tol=1e-13).x
    steps, curvature = 0.01 * np.eye(len(free)), np.zeros((len(free), len(free)))
    for i, j in zip(*np.tril_indices(len(free)), strict=True):
        corners = (a * b * objective(best + a * steps[i] + b * steps[j]) for a in (1, -1) for b in (1, -1))
        curvature[i, j] = curvature[j, i] = sum(corners) / 0.02**2
    estimates, covariance = values(best), np.zeros((TRUTH.size, TRUTH.size))
    covariance[np.ix_(free, free)] = 2 * np.linalg.inv(curvature) * np.outer(estimates[free], estimates[free])
    return estimates, covariance


def row(start: object, values: Floats) -> str:
    return f" {start:>12}" + "".join(f"{value:13.5E}" for value in values)


def write_run(study: Study, estimates: Floats, covariance: Floats, stem: Path, further: str = "") -> None:
    """The listing, the `.ext` and the `.cov` file."""
    ofv, eta, _ = study.conditional(estimates)
    errors = np.sqrt(covariance.diagonal())
    free = np.flatnonzero(errors)
    eigenvalues = np.linalg.eigvalsh(covariance[np.ix_(free, free)] / np.outer(errors[free], errors[free]))
    special = {0: estimates, 1: np.where(errors, errors, 1e10), 6: (errors == 0) * 1.0}
    special[3] = np.pad([eigenvalues[-1] / eigenvalues[0], eigenvalues[0], eigenvalues[-1]], (0, 5))
    title, labels = (
        f"TABLE NO.     1: {METHOD}: Goal Function=MINIMUM VALUE OF OBJECTIVE FUNCTION",
        " ".join(NAMES),
    )
    rows = [f"{row(-1_000_000_000 - k, special[k])} {0 if k else ofv:.3f}" for k in sorted(special)]
    thetas = [f"  (0, {TRUTH[i]:g})" if i in free else "  0 FIX" for i in range(5)]
    iwres = (study.observed - study.curve(estimates, eta)) / np.sqrt(estimates[5])
    listing = f"""\
$PROBLEM Simulated. NONMEM did not make this run: simulate_runs.py did.
$INPUT ID TIME EVID MDV SEX WT CRCL DV AMT
$DATA simulated-data.csv IGNORE=@
$PRED
CL = THETA(1) * (WT / 70)**THETA(4) * EXP(ETA(1))
V = THETA(2) * (WT / 70)**THETA(5) * EXP(ETA(2))
KA = THETA(3)
IPRED = {DOSE} / V * KA / (KA - CL / V) * (EXP(-CL / V * TIME) - EXP(-KA * TIME))
Y = IPRED * EXP(EPS(1))
$THETA
{chr(10).join(f"{theta} ; {comment}" for theta, comment in zip(thetas, COMMENTS, strict=True))}
$OMEGA
  0.1 ; IIV of clearance
  0.1 ; IIV of volume
$SIGMA
  0.1 ; Exponential error
$ESTIMATION METHOD=1
$COVARIANCE PRINT=E
{further}
1NONLINEAR MIXED EFFECTS MODEL PROGRAM (NONMEM) VERSION 7 (imitated: the run is simulated)
 PROBLEM NO.:         1
 NO. OF DATA RECS IN DATA SET: {len(study.time) * TIMES.size}
 TOT. NO. OF OBS RECS: {study.observed.size}
 TOT. NO. OF INDIVIDUALS: {len(study.time)}
 #TBLN:      1
 #METH: {METHOD}
 #TERM:
0MINIMIZATION SUCCESSFUL
{row("ETABAR:     ", eta.mean(axis=0))}
{row("ETASHRINKSD(%)", 100 - 100 * eta.std(axis=0, ddof=1) / np.sqrt(estimates[6:]))}
{row("EPSSHRINKSD(%)", np.array([100 - 100 * iwres.std(ddof=1)]))}
 #TERE:
 #OBJT:************** MINIMUM VALUE OF OBJECTIVE FUNCTION **************
 #OBJV:************** {ofv:.3f} **************
 FINAL PARAMETER ESTIMATE
 THETA - VECTOR OF FIXED EFFECTS PARAMETERS
 {" ".join(f"{value:9.2E}" for value in estimates[:5])}"""
    matrix = [title, f" NAME {labels}", *map(row, NAMES, covariance)]
    for suffix, lines in {
        ".lst": [listing],
        ".ext": [title, f" ITERATION {labels} OBJ", *rows],
        ".cov": matrix,
    }.items():
        stem.with_suffix(suffix).write_text("\n".join(lines) + "\n", encoding="ascii", newline="\n")


def run_table(study: Study, estimates: Floats) -> pd.DataFrame:
    _, eta, cwres = study.conditional(estimates)
    fitted = study.curve(estimates, eta)
    return study.records(
        ETA1=eta[:, :1],
        ETA2=eta[:, 1:],
        IPRED=np.exp(fitted),
        IWRES=(study.observed - fitted) / np.sqrt(estimates[5]),
        CWRES=cwres,
        DV=np.exp(study.observed),
        PRED=np.exp(study.curve(estimates, 0 * eta)),
    )


def write_table(table: pd.DataFrame, path: Path) -> None:
    header = "TABLE NO.  1\n " + "".join(f"{name:<12}" for name in table.columns).rstrip()
    with path.open("w", encoding="ascii", newline="\n") as file:
        np.savetxt(file, table.astype(float), fmt="%12.4E", delimiter="", header=header, comments="")


def write_replicates(study: Study, estimates: Floats, rng: np.random.Generator, path: Path) -> None:
    """The observations drawn again and again. To keep the file small it has no times, which a real one should."""
    curves = study.curve(estimates, rng.normal(0, np.sqrt(estimates[6:]), (REPLICATES, len(study.weight), 2)))
    simulated = np.exp(curves + rng.normal(0, np.sqrt(estimates[5]), curves.shape))
    ids = np.broadcast_to(np.arange(1, len(study.weight) + 1)[:, None], curves.shape)
    table = pd.DataFrame({"ID": ids.ravel(), "DV": simulated.ravel()})
    with gzip.GzipFile(path, "wb", mtime=0) as file:
        file.write(table.to_csv(index=False, float_format="%.3g", lineterminator="\n").encode("ascii"))


def write_samples(estimates: Floats, covariance: Floats, rng: np.random.Generator, path: Path) -> None:
    """Parameter vectors in place of a bootstrap's. They are drawn from the estimates' covariance, on the log scale."""
    spread = np.linalg.cholesky(covariance / np.outer(estimates, estimates))
    vectors = estimates * np.exp(rng.standard_normal((REPLICATES, estimates.size)) @ spread.T)
    pd.DataFrame(vectors, columns=NAMES).to_csv(path, index=False, float_format="%.3g", lineterminator="\n")


def write_data_set(study: Study, path: Path) -> None:
    data = study.records(DV=np.exp(study.observed)).astype(float).assign(AMT=lambda table: DOSE * table.EVID)
    data.to_csv(path, index=False, float_format="%.5g", lineterminator="\n")


def main(folder: Path) -> None:
    study = Study.drawn(np.random.default_rng([SEED, 1]))
    write_data_set(study, folder / "simulated-data.csv")
    write_run(study, *fit(study, [0, 1, 2, 5, 6, 7]), folder / "simulated-base")
    final, covariance = fit(study, list(range(TRUTH.size)))
    write_run(study, final, covariance, folder / "simulated-final", TABLE_AND_SIMULATION)
    write_samples(final, covariance, np.random.default_rng([SEED, 4]), folder / "simulated-samples.csv")
    write_table(run_table(study, final), folder / "simulated-sdtab")
    write_replicates(study, final, np.random.default_rng([SEED, 3]), folder / "simulated-replicates.csv.gz")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)
