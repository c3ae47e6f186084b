"""How often the findings name a variable under a true model, and how often they find a misfit, in simulated studies.

The model is that of `bias_metrics.py`: one compartment and first-order absorption, log-normal clearance and volume
(SD 0.2), and 7 samples a subject, here with a log-normal residual error (SD 0.2). The screen has time, the dose and 12
covariates: 8 log-normal ones (SD 0.35) and 4 of categories. The subgroups are the dose and two of the covariates.

Usage: python benchmarks/findings.py [STUDIES [SEED]]
"""

import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd

import pmxreport as pmx
from pmxreport.chapters.diagnostics.findings import ErrorFindings, screens
from pmxreport.chapters.diagnostics.results import DiagnosticResults
from pmxreport.stats.values import Floats

TIMES = np.array([0.5, 1, 2, 4, 8, 12, 24])
CATEGORIES = {"THIRD": 3, "HALF": 2, "QUARTER": 4, "SIXTH": 6}
NUMBERS = [f"X{i}" for i in range(1, 9)]
KEYS = {
    "subject": "ID",
    "time": "TIME",
    "observation": "DV",
    "predictions": ["PRED"],
    "metrics": ["mdpe"],
    "covariates": ["DOSE", *CATEGORIES, *NUMBERS],
    "subgroups": ["DOSE", "THIRD", {"column": "X1", "quantiles": 2}],
}


@dataclass(frozen=True)
class Design:
    """A simulated study. `misfit` is the variable on which the truth depends and the prediction does not."""

    subjects: int = 120
    sd: float = 0.3
    doses: tuple[int, ...] = (100,)
    samples: int = TIMES.size
    lloq: float | None = None
    misfit: str | None = None


DOSES = (10, 30, 100, 300)
TRUE_MODELS = {
    "120 subjects": Design(),
    "30 subjects": Design(subjects=30),
    "SD 0.6": Design(sd=0.6),
    "600 subjects, SD 0.6": Design(subjects=600, sd=0.6),
    "2 samples a subject": Design(samples=2),
    "four doses": Design(doses=DOSES),
    "a limit": Design(lloq=0.3),
    "four doses and a limit": Design(doses=DOSES, lloq=0.12),
    "four doses and a limit, 2 samples, 600 subjects": Design(600, doses=DOSES, samples=2, lloq=0.12),
}
MISFITS = {
    "X1": "clearance proportional to a covariate",
    "THIRD": "clearance × 0.55 in a third",
    "TIME": "last sample × 1.6",
}
SIZES = ((30, 0.3), (120, 0.3), (120, 0.6))


def concentration(dose: Floats, clearance: Floats | float, volume: Floats | float, time: Floats) -> Floats:
    k = clearance / volume
    return dose * 1.5 / volume / (1.5 - k) * (np.exp(-k * time) - np.exp(-1.5 * time))


def simulate(rng: np.random.Generator, design: Design) -> pd.DataFrame:
    size = design.subjects
    columns = {name: rng.permutation(size) % count for name, count in CATEGORIES.items()}
    columns |= {name: rng.lognormal(0, 0.35, size) for name in NUMBERS}
    columns |= {"ID": np.arange(size), "DOSE": np.resize(design.doses, size)}
    clearance, volume = 4 * rng.lognormal(0, design.sd, size), 40 * rng.lognormal(0, 0.2, size)
    if design.misfit == "X1":
        clearance *= columns["X1"]
    if design.misfit == "THIRD":
        clearance[columns["THIRD"] == 0] *= 0.55
    subject = np.repeat(np.arange(size), design.samples)
    time = np.sort(rng.permuted(np.tile(TIMES, (size, 1)), axis=1)[:, : design.samples]).ravel()
    dose = columns["DOSE"][subject]
    observed = concentration(dose, clearance[subject], volume[subject], time) * rng.lognormal(
        0, 0.2, time.size
    )
    if design.misfit == "TIME":
        observed[time == TIMES[-1]] *= 1.6
    records = {name: values[subject] for name, values in columns.items()}
    return pd.DataFrame(records | {"TIME": time, "DV": observed, "PRED": concentration(dose, 4, 40, time)})


def named(data: pd.DataFrame, design: Design) -> tuple[list[str], list[str]]:
    """The variables that differ: in the screen, and among the subgroups."""
    params = pmx.Diagnostics.from_values(data=data, lloq=design.lloq, **KEYS)
    results = DiagnosticResults(params)
    subgroups = ErrorFindings(params, results.fits[0].errors["PRED"]).of_subgroups()
    return (
        [row.keys["variable"] for row in screens(results)[None, "PRED"] if row["differs"]],
        [row.subgroup for row in subgroups if row["differs"]],
    )


def main(studies: int = 400, seed: int = 2027) -> None:
    rng = np.random.default_rng(seed)
    print(
        "| true model | below the limit | the screen names something | a subgroup differs |\n|---|---|---|---|"
    )
    rates = []
    for name, design in TRUE_MODELS.items():
        data = [simulate(rng, design) for _ in range(studies)]
        below = np.mean([np.mean((design.lloq or 0) > each.DV) for each in data])
        screen, subgroups = np.mean([list(map(any, named(each, design))) for each in data], axis=0)
        print(f"| {name} | {below:.0%} | {screen:.1%} | {subgroups:.1%} |", flush=True)
        rates.append((screen, subgroups))
    print("| all | | {:.1%} | {:.1%} |".format(*np.mean(rates, axis=0)))
    print(f"\n| subjects | SD of log clearance | {' | '.join(MISFITS.values())} |\n|---|---|---|---|---|")
    for subjects, sd in SIZES:
        shares = []
        for misfit in MISFITS:
            design = Design(subjects, sd, misfit=misfit)
            shares.append(
                np.mean([misfit in named(simulate(rng, design), design)[0] for _ in range(studies)])
            )
        print(f"| {subjects} | {sd} | {' | '.join(f'{share:.0%}' for share in shares)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
