"""How often the 95% intervals of the error metrics hold the true value, in simulated studies.

Predictions are log-normal around 10 (SD 0.5 in logs). Observations differ from them by log-normal errors,
with an SD of 0.3 between subjects and 0.2 within, so errors are correlated and skewed. A subject has 1 to 30
records, 5 on average. The true values come from one study of 400,000 subjects.

Usage: python benchmarks/error_coverage.py [STUDIES]

The exit status is 1 if the mean error's interval covers less than 92% from 30 subjects up.
"""

import sys

import numpy as np
from scipy.special import stdtrit

from pmxreport.stats.errors import Sample, error_contrasts, error_metrics
from pmxreport.stats.metrics import METRICS, Deviations
from pmxreport.stats.values import Statistics, number

SUBJECTS = (8, 15, 30, 80, 200)
Intervals = dict[str, tuple[float, float, float]]


def study(rng: np.random.Generator, size: int) -> Intervals:
    """The estimate and the bounds of each statistic."""
    subjects = np.repeat(np.arange(size), rng.geometric(1 / 5, size).clip(max=30))
    n = subjects.size
    between = rng.normal(0, 0.3, size)[subjects]
    predicted = rng.lognormal(np.log(10), 0.5, n)
    observed = predicted * np.exp(between + rng.normal(0, 0.2, n))
    sample = Sample(Deviations.of(observed, predicted), subjects)
    better = Sample(Deviations.of(observed, predicted * np.exp(between / 2)), subjects)

    def of(row: Statistics, name: str) -> tuple[float, float, float]:
        return number(row, name), number(row, f"{name}_lower"), number(row, f"{name}_upper")

    def halves(first: np.ndarray) -> tuple[float, float, float]:
        return of(error_contrasts(sample.take(first), sample.take(~first)), "contrast")

    metrics, error = error_metrics(sample), sample.deviations.error
    mean, half = error.mean(), stdtrit(n - 1, 0.975) * error.std(ddof=1) / np.sqrt(n)
    return {
        "`mean_error`, records as independent": (mean, mean - half, mean + half),
        **{f"`{name}`": of(metrics, name) for name in METRICS},
        "`contrast`, shared subjects": halves(rng.random(n) < 0.5),
        "`contrast`, separate subjects": halves(subjects % 2 == 0),
        "`mae_contrast`, two models": of(error_contrasts(better, sample), "mae_contrast"),
    }


def coverage(truth: Intervals, size: int, studies: int) -> dict[str, float]:
    """In percent of the studies that have an interval."""
    rng = np.random.default_rng([1, size])
    bounds = np.array([list(study(rng, size).values()) for _ in range(studies)])
    true = np.array([value for value, *_ in truth.values()])
    held = (bounds[..., 1] <= true) & (true <= bounds[..., 2])
    return dict(zip(truth, 100 * held.sum(axis=0) / np.isfinite(bounds[..., 1]).sum(axis=0), strict=True))


def main(studies: int) -> int:
    truth = study(np.random.default_rng(0), 400_000)
    columns = {size: coverage(truth, size, studies) for size in SUBJECTS}
    print(f"| subjects | {' | '.join(map(str, SUBJECTS))} |\n|{'---|' * (len(SUBJECTS) + 1)}")
    for name in truth:
        print(f"| {name} | {' | '.join(f'{column[name]:.1f}' for column in columns.values())} |")
    return int(any(column["`mean_error`"] < 92 for size, column in columns.items() if size >= 30))


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 4000))
