"""How often the simulated range holds the observed Kaplan-Meier estimate or share, when the model is right.

Run `python benchmarks/discrete_coverage.py`. With 200 replicates and no ties, 94.1% is ideal.
"""

from itertools import product

import numpy as np
from scipy.special import expit

from pmxreport.stats import vpc
from pmxreport.stats.values import Floats, Mask, Statistics, number

STUDIES, REPLICATES, SUBJECTS = 400, 200, (30, 150)
TIMES = np.linspace(0, 1, 9)[1:]
DROPOUT = {
    "none": (1e-9, 0),
    "at random": (0.7, 0),
    "rising with risk": (0.7, 1),
    "falling with risk": (0.7, -1),
}
"""The hazard of dropping out, and the power of the subject's relative risk that multiplies it."""
rng = np.random.default_rng(1)


def holds(row: Statistics, name: str) -> float:
    """1 or 0, or NaN where there is no range."""
    lower, upper = (number(row, f"simulated_{name}_{end}") for end in ("lower", "upper"))
    if np.isnan(lower):
        return np.nan
    return 1 if lower <= number(row, f"observed_{name}") <= upper else 0


def risks(subjects: int, dropout: str) -> tuple[Floats, Floats]:
    """Each subject's log relative risk and time of dropout, in the study and then in each replicate."""
    risk = 0.5 * (np.arange(subjects) % 2) + rng.normal(0, 0.8, (REPLICATES + 1, subjects))
    hazard, power = DROPOUT[dropout]
    return risk, rng.exponential(1 / (hazard * np.exp(power * risk)))


def events(subjects: int, dropout: str, simulated: bool = True) -> list[float]:
    """Weibull event times, followed to time 1."""
    risk, left = risks(subjects, dropout)
    if not simulated:
        left[1:] = np.inf
    onset, end = rng.exponential(1 / (0.8 * np.exp(risk))) ** (1 / 1.3), np.minimum(left, 1)
    trials = zip(np.minimum(onset, end), onset <= end, strict=True)
    curves = np.array([vpc.kaplan_meier(time, event, TIMES) for time, event in trials])
    return [holds(vpc.survival(at[0], at[1:]), "survival") for at in curves.T]


def shares(subjects: int, dropout: str) -> list[float]:
    """Four ordered grades at each visit. As in a simulation of the data's rows, only the study's dropout counts."""
    risk, left = risks(subjects, dropout)
    found = []
    for time in TIMES:
        stayed: Mask = left[0] >= time
        chances = expit(risk[:, stayed, None] + time - np.array([0, 1.2, 2.5]))
        grades = (rng.random(chances.shape[:2])[..., None] < chances).sum(axis=2)
        found += [holds(vpc.shares("share", grades[0] == k, grades[1:] == k), "share") for k in range(4)]
    return found


if __name__ == "__main__":
    checks = {
        "Kaplan-Meier": events,
        "Kaplan-Meier, dropout not simulated": lambda subjects, dropout: events(subjects, dropout, False),
        "share": shares,
    }
    print("| range | dropout |", " | ".join(f"{n} subjects" for n in SUBJECTS), "|")
    for (name, check), dropout in product(checks.items(), DROPOUT):
        covered = (np.nanmean([check(n, dropout) for _ in range(STUDIES)]) for n in SUBJECTS)
        print(f"| {name} | {dropout} |", " | ".join(f"{share:.1%}" for share in covered), "|", flush=True)
