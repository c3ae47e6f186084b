"""How often each scale-free measure of bias calls a true model biased, in simulated studies.

The model has one compartment and first-order absorption, with log-normal clearance and volume (SD 0.3 and 0.2) and
7 samples a subject. The observations are simulated from it, and set against its population prediction, and then
against each subject's true curve, which leaves only the residual error. A study calls
the model biased if the 95% interval excludes no bias, which should happen in 5% of them.

Usage: python benchmarks/bias_metrics.py [STUDIES]
"""

import sys
from collections.abc import Callable
from itertools import product

import numpy as np

from pmxreport.stats.errors import ErrorSample, error_metrics
from pmxreport.stats.metrics import Deviations
from pmxreport.stats.values import Floats, Statistics, number

TIMES, SUBJECTS = np.array([0.5, 1, 2, 4, 8, 12, 24]), (30, 120, 500)
UNBIASED = {"mpe": 0, "afe": 1, "mdpe": 0}
Residual = Callable[[Floats, Floats], Floats]
RESIDUALS: dict[str, Residual] = {
    "log-normal, SD 0.3": lambda value, z: value * np.exp(0.3 * z),
    "proportional, 15%": lambda value, z: value * (1 + 0.15 * z),
    "proportional, 30%": lambda value, z: value * (1 + 0.3 * z),
    "proportional, 20%, and additive": lambda value, z: value + np.hypot(0.2 * value, 0.2) * z,
}


def concentration(clearance: Floats, volume: Floats) -> Floats:
    k = (clearance / volume)[:, None]
    return (450 / volume[:, None] / (1.5 - k) * (np.exp(-k * TIMES) - np.exp(-1.5 * TIMES))).ravel()


def study(rng: np.random.Generator, residual: Residual, size: int, typical: bool) -> Statistics:
    individual = concentration(rng.lognormal(np.log(4), 0.3, size), rng.lognormal(np.log(40), 0.2, size))
    observed = residual(individual, rng.normal(size=individual.size))
    predicted = concentration(np.full(size, 4.0), np.full(size, 40.0)) if typical else individual
    return error_metrics(
        ErrorSample(Deviations.of(observed, predicted), np.repeat(np.arange(size), TIMES.size))
    )


def main(studies: int) -> None:
    print(
        f"| prediction | residual error | {' | '.join(f'`{name}`' for name in UNBIASED)} |\n|---|---|---|---|---|"
    )
    for typical, (title, residual) in product((True, False), RESIDUALS.items()):
        rng, cells = np.random.default_rng(1), []
        truth = study(rng, residual, 200_000, typical)
        samples = [[study(rng, residual, size, typical) for _ in range(studies)] for size in SUBJECTS]
        for name, none in UNBIASED.items():
            shares = (
                np.mean(
                    [not number(row, f"{name}_lower") <= none <= number(row, f"{name}_upper") for row in rows]
                )
                for rows in samples
            )
            bias = 100 * (number(truth, name) - 1) if none else number(truth, name)
            cells.append(f"{bias:+.1f}%: " + ", ".join(f"{100 * share:.0f}" for share in shares))
        print(f"| {'population' if typical else 'true curve'} | {title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
