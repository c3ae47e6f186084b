"""How often the 95% intervals of the error metrics hold the true value, in simulated studies.

Predictions are log-normal around 10 (SD 0.5 in logs). In the usual design, observations differ from them by
log-normal errors, with an SD of 0.3 between subjects and 0.2 within, so errors are correlated and skewed. A
subject has 1 to 30 records, 5 on average. Four other designs change that, and get half as many studies. The true
values come from one study of 400,000 subjects.

Usage: python benchmarks/error_coverage.py [STUDIES]

The exit status is 1 if, in the usual design, a metric's interval covers less than 92% from 30 subjects up.
"""

import sys
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from pmxreport.stats.errors import CONTRASTS, ErrorSample, error_contrasts, error_metrics
from pmxreport.stats.metrics import METRICS, Deviations
from pmxreport.stats.values import Statistics, number

SUBJECTS, OTHER_SUBJECTS = (8, 15, 30, 80, 200), (15, 30, 80)
Intervals = dict[str, tuple[float, float, float]]


@dataclass(frozen=True)
class Design:
    between: float = 0.3
    within: float = 0.2
    records: float = 5
    proportional: bool = False
    """Whether the error within subjects is proportional, with the tails of Student's t on 5 degrees of freedom."""


USUAL = Design()
OTHERS = {
    "one record a subject": Design(records=1),
    "twelve records a subject": Design(records=12),
    "twice the SD between subjects": Design(between=0.6),
    "proportional errors with heavy tails": Design(proportional=True),
}


def study(rng: np.random.Generator, design: Design, size: int) -> Intervals:
    """The estimate and the bounds of each statistic."""
    subjects = np.repeat(np.arange(size), rng.geometric(1 / design.records, size).clip(max=30))
    n = subjects.size
    between = rng.normal(0, design.between, size)[subjects]
    predicted = rng.lognormal(np.log(10), 0.5, n)
    if design.proportional:
        within = 1 + design.within * np.sqrt(3 / 5) * rng.standard_t(5, n)
    else:
        within = rng.lognormal(0, design.within, n)
    observed = predicted * np.exp(between) * within
    sample, better, biased = (
        ErrorSample(Deviations.of(observed, predicted * factor), subjects)
        for factor in (1, np.exp(between / 2), 1.5)
    )

    def of(row: Statistics, name: str) -> tuple[float, float, float]:
        return number(row, name), number(row, f"{name}_lower"), number(row, f"{name}_upper")

    half_of_records, half_of_subjects, third = rng.random(n) < 0.5, subjects % 2 == 0, subjects % 3 == 0
    contrasts = {
        "levels that share subjects": error_contrasts(
            sample.take(half_of_records), sample.take(~half_of_records)
        ),
        "separate levels": error_contrasts(sample.take(half_of_subjects), sample.take(~half_of_subjects)),
        "a biased level": error_contrasts(biased.take(third), sample.take(~third)),
        "two models": error_contrasts(better, sample),
    }
    metrics, error = error_metrics(sample), sample.deviations.error
    mean, half = error.mean(), stdtrit(n - 1, 0.975) * error.std(ddof=1) / np.sqrt(n)
    return {
        "`mean_error`, records as independent": (mean, mean - half, mean + half),
        **{f"`{name}`": of(metrics, name) for name in METRICS},
        **{
            f"`{name}`, {kind}": of(row, name)
            for name in CONTRASTS.values()
            for kind, row in contrasts.items()
        },
    }


def coverage(design: Design, sizes: tuple[int, ...], studies: int) -> dict[str, list[float]]:
    """For each statistic and size, in percent of the studies that have an interval."""
    truth, columns = study(np.random.default_rng(0), design, 400_000), []
    true = np.array([value for value, *_ in truth.values()])
    for size in sizes:
        rng = np.random.default_rng([1, size])
        bounds = np.array([list(study(rng, design, size).values()) for _ in range(studies)])
        held = (bounds[..., 1] <= true) & (true <= bounds[..., 2])
        columns.append(100 * held.sum(axis=0) / np.isfinite(bounds[..., 1]).sum(axis=0))
    return dict(zip(truth, np.transpose(columns).tolist(), strict=True))


def show(title: str, sizes: tuple[int, ...], rows: dict[str, list[float]]) -> None:
    print(f"\n{title}\n\n| subjects | {' | '.join(map(str, sizes))} |\n|{'---|' * (len(sizes) + 1)}")
    for name, row in rows.items():
        print(f"| {name} | {' | '.join(f'{percent:.1f}' for percent in row)} |", flush=True)


def main(studies: int) -> int:
    usual = coverage(USUAL, SUBJECTS, studies)
    show("the usual design", SUBJECTS, usual)
    for title, design in OTHERS.items():
        show(title, OTHER_SUBJECTS, coverage(design, OTHER_SUBJECTS, studies // 2))
    return int(any(min(usual[f"`{name}`"][SUBJECTS.index(30) :]) < 92 for name in METRICS))


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 4000))
