"""Write the example study's concentrations. They are simulated: there is no such drug and there are no patients.

The model looks right when all subjects are pooled, and is off in opposite directions in two subgroups:
it leaves out renal function, on which clearance truly depends. A second table holds replicates of the
study under that model, for the predictive check.

Run `python params/data/simulate_concentrations.py` to write them again.
"""

import gzip
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]

SEED = 20
DOSE, ABSORPTION = 400, 1.2  # mg; per hour
TIMES = np.array([0, 0.5, 1, 2, 4, 8, 12, 24])  # hours; the record at 0 is the dose
BETWEEN = np.array([0.33, 0.2])  # the model's SD of log clearance and log volume
RESIDUAL = 0.15  # SD of the log concentration
REPLICATES = 200


def concentration(time: Floats, clearance: Floats, volume: Floats) -> Floats:
    """One compartment with first-order absorption, in mg/L."""
    k = clearance / volume
    return DOSE / volume * ABSORPTION / (ABSORPTION - k) * (np.exp(-k * time) - np.exp(-ABSORPTION * time))


def typical_values(weight: Floats) -> list[Floats]:
    """The model's clearance in L/h and volume in L."""
    return [4 * (weight / 70) ** 0.75, 42 * weight / 70]


def pharmacokinetics(rng: np.random.Generator, n: int = 120) -> pd.DataFrame:
    """A NONMEM-style table. A row of each array is a subject, and a column is a sampling time."""
    weight = rng.normal(76, 14, (n, 1)).clip(45, 125).round()
    crcl = rng.lognormal(np.log(75), 0.36, (n, 1)).clip(25, 150).round()
    time = (TIMES * rng.uniform(0.92, 1.08, (n, TIMES.size))).round(2)
    typical = typical_values(weight)

    def log_curve(eta: Floats) -> Floats:
        return np.log(
            concentration(time[:, 1:], typical[0] * np.exp(eta[:, :1]), typical[1] * np.exp(eta[:, 1:]))
        )

    true_eta = rng.normal(0, [0.16, BETWEEN[1]], (n, 2)) + 0.8 * np.log(crcl / 75) * [1, 0]
    observed = log_curve(true_eta) + rng.normal(0, RESIDUAL, (n, TIMES.size - 1))

    # Each subject's most probable random effects under the model, by Gauss-Newton steps.
    eta = np.zeros((n, 2))
    for _ in range(20):
        slopes = np.stack(
            [(log_curve(eta + 1e-6 * unit) - log_curve(eta)) / 1e-6 for unit in np.eye(2)], axis=2
        )
        linearised = observed - log_curve(eta) + (slopes @ eta[..., None])[..., 0]
        covariance = slopes * BETWEEN**2 @ slopes.mT + RESIDUAL**2 * np.eye(TIMES.size - 1)
        eta = BETWEEN**2 * (slopes.mT @ np.linalg.solve(covariance, linearised[..., None]))[..., 0]
    cwres = np.linalg.solve(np.linalg.cholesky(covariance), linearised[..., None])[..., 0]

    def with_dose(values: Floats) -> Floats:
        return np.pad(values, [(0, 0), (1, 0)])

    columns = {
        "ID": np.arange(1, n + 1)[:, None],
        "TIME": time,
        "EVID": time == 0,
        "MDV": time == 0,
        "SEX": rng.integers(0, 2, (n, 1)),
        "WT": weight,
        "CRCL": crcl,
        "ETA1": eta[:, :1],
        "ETA2": eta[:, 1:],
        "IPRED": with_dose(np.exp(log_curve(eta))),
        "IWRES": with_dose((observed - log_curve(eta)) / RESIDUAL),
        "CWRES": with_dose(cwres),
        "DV": with_dose(np.exp(observed)),
        "PRED": with_dose(np.exp(log_curve(0 * eta))),
    }
    return pd.DataFrame(
        {name: np.broadcast_to(values, time.shape).ravel() for name, values in columns.items()}
    )


def replicates(rng: np.random.Generator, study: pd.DataFrame) -> pd.DataFrame:
    """The study's observations drawn again and again from the model, one replicate after another."""
    design = study[study.MDV == 0]
    eta = rng.normal(0, BETWEEN, (REPLICATES, design.ID.max(), 2))[:, design.ID - 1]
    clearance, volume = typical_values(design.WT.to_numpy())
    curve = concentration(
        design.TIME.to_numpy(), clearance * np.exp(eta[..., 0]), volume * np.exp(eta[..., 1])
    )
    simulated = curve * np.exp(rng.normal(0, RESIDUAL, curve.shape))
    return pd.DataFrame({"ID": np.tile(design.ID, REPLICATES), "DV": simulated.ravel()})


def write_nonmem(table: pd.DataFrame, path: Path) -> None:
    header = "TABLE NO.  1\n " + "".join(f"{name:<12}" for name in table.columns).rstrip()
    with path.open("w", encoding="ascii", newline="\n") as file:
        np.savetxt(file, table.astype(float), fmt="%12.4E", delimiter="", header=header, comments="")


def main(folder: Path) -> None:
    study = pharmacokinetics(np.random.default_rng([SEED, 1]))
    write_nonmem(study, folder / "simulated-sdtab")
    # To keep the file small, it has three digits and no times. A real one should have the time column too.
    text = replicates(np.random.default_rng([SEED, 3]), study).to_csv(
        index=False, float_format="%.3g", lineterminator="\n"
    )
    with gzip.GzipFile(folder / "simulated-replicates.csv.gz", "wb", mtime=0) as file:
        file.write(text.encode("ascii"))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)
