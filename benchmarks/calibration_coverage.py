"""How often the 95% intervals of the calibration chapter hold the truth.

Subjects are simulated, and go through the functions that make the report's numbers. Samples in which
follow-up does not reach the horizon have no estimate and are left out. A sample with an estimate but no
Wald interval (its standard error is 0) counts as a miss.

Run `python benchmarks/calibration_coverage.py [SAMPLES [PART...]]`. The parts are differences, weighted, scores,
curves, landmarks and centres. It exits with 1 if a scenario covers under 93%.
"""

import sys
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.optimize import brentq

from pmxreport.stats.calibration import Difference, Method, difference
from pmxreport.stats.calibration_contrasts import contrast, heterogeneity
from pmxreport.stats.incidence import Incidence, Outcomes
from pmxreport.stats.values import Floats, NotEstimable, number

SIZES, RISKS, CENSORING = (20, 50, 100, 300, 1000), (0.02, 0.05, 0.1, 0.25, 0.5), (0, 0.25, 0.5)
METHODS: tuple[Method, ...] = ("mover", "wald")
SEED, PAIRS, SETS, LEAST = 4, 1000, 100, 0.93
NORMAL = np.linspace(-8, 8, 4001)
DENSITY = np.exp(-(NORMAL**2) / 2) / np.exp(-(NORMAL**2) / 2).sum()

Errors = list[Difference | None]
"""For each sample of a scenario, the difference less the true one."""


@dataclass(frozen=True)
class Model:
    spread: float
    """The standard deviation of the log hazard between subjects."""
    factor: float = 1
    """The model's hazard over the true one."""
    related: bool = True


MODELS = (Model(1), Model(3), Model(1, factor=0.6))
SKEWED = (Model(3, factor=3), Model(3, factor=3, related=False), Model(3.5, factor=6))
"""Very skewed predictions that are too high: a small sample misses the few that make most of their mean."""


@dataclass(frozen=True)
class Scenario:
    """The horizon is 1, and all hazards are constant."""

    n: int
    risk: float
    censoring: float
    """The chance that the censoring time is before the horizon."""
    competing: float
    """The hazard of the competing event."""
    model: Model

    def risk_at(self, hazard: Floats) -> Floats:
        return hazard / (hazard + self.competing) * -np.expm1(-hazard - self.competing)

    def errors(
        self, samples: int, rng: np.random.Generator, methods: tuple[Method, ...] = METHODS
    ) -> dict[Method, Errors]:
        """Each sample's difference less the true one, by each method."""
        relative, shape = np.exp(self.model.spread * NORMAL), (samples, self.n)
        level = np.exp(brentq(lambda a: DENSITY @ self.risk_at(np.exp(a) * relative) - self.risk, -30, 10))
        truth = self.risk - DENSITY @ self.risk_at(self.model.factor * level * relative)
        hazard = level * rng.lognormal(0, self.model.spread, shape)
        seen = hazard if self.model.related else level * rng.lognormal(0, self.model.spread, shape)
        predicted = self.risk_at(self.model.factor * seen)
        with np.errstate(divide="ignore"):
            rates = (hazard, self.competing, abs(np.log1p(-self.censoring)))
            times = np.array([rng.exponential(size=shape) / rate for rate in rates])
        found: dict[Method, Errors] = {method: [] for method in methods}
        for time, cause, risk in zip(times.min(axis=0), times.argmin(axis=0), predicted, strict=True):
            outcomes = Outcomes.at(1, time, cause == 0, cause == 1)
            incidence = None if outcomes.why_not_estimable() else Incidence(outcomes)
            for method in methods:
                gap = incidence and difference(incidence, risk, method)
                found[method].append(gap and replace(gap, estimate=gap.estimate - truth))
        return found


def grid(*models: Model) -> list[Scenario]:
    return [Scenario(*settings) for settings in product(SIZES, RISKS, CENSORING, (0, 0.3), models)]


def coverage(errors: Errors) -> float:
    return float(
        np.mean(
            [
                not isinstance(gap.reach, NotEstimable) and -gap.reach[1] <= gap.estimate <= gap.reach[0]
                for gap in filter(None, errors)
            ]
        )
    )


def contrast_coverage(first: Errors, second: Errors) -> float:
    rows = (contrast(a, b) for a, b in zip(first, second, strict=True) if a and b)
    return float(
        np.mean([number(row, "contrast_lower") <= 0 <= number(row, "contrast_upper") for row in rows])
    )


def false_alarms(groups: list[Errors]) -> float:
    rows = (heterogeneity(levels) for levels in zip(*groups, strict=True) if all(levels))
    return float(np.mean([number(row, "heterogeneity_p") < 0.05 for row in rows]))


def width(errors: Errors) -> float:
    reaches = [gap.reach for gap in errors if gap and not isinstance(gap.reach, NotEstimable)]
    return float(np.mean(np.sum(reaches, axis=1)))


def summarise(title: str, first: list[Errors], others: list[Errors], rng: np.random.Generator) -> float:
    """Of one scenario from `first`, alone and compared with some from `others`. Returns the worst coverage."""

    def draw(groups: int) -> list[Errors]:
        one = first[rng.integers(len(first))]
        rest = [run for run in others if run is not one]
        return [one, *(rest[i] for i in rng.choice(len(rest), groups - 1, replace=False))]

    single = [coverage(run) for run in first]
    paired = [contrast_coverage(*draw(2)) for _ in range(PAIRS)]
    alarms = [false_alarms(draw(4)) for _ in range(SETS)]
    print(
        f"{title}\n  difference covered {np.mean(single):.1%}, at worst {min(single):.1%}\n"
        f"  contrast covered {np.mean(paired):.1%}, at worst {min(paired):.1%}\n"
        f"  heterogeneity found in {np.mean(alarms):.1%} of null samples, at most {max(alarms):.1%}",
        flush=True,
    )
    return min(*single, *paired)


def differences(samples: int, rng: np.random.Generator) -> float:
    scenarios = grid(*MODELS)
    print(
        f"{len(scenarios)} scenarios of {samples:,} samples; {PAIRS:,} pairs and {SETS} sets of four of them"
    )
    runs = [scenario.errors(samples, rng) for scenario in scenarios]
    mover, wald = ([run[method] for run in runs] for method in METHODS)
    summarise("wald", wald, wald, rng)
    worst = summarise("mover", mover, mover, rng)
    skewed = [scenario.errors(samples, rng, ("mover",))["mover"] for scenario in grid(*SKEWED)]
    worst = min(
        worst,
        summarise("mover, skewed predictions that are too high", skewed, skewed, rng),
        summarise("mover, one such group among ordinary ones", skewed, mover, rng),
    )
    for n in SIZES:
        ratios = [
            width(r["mover"]) / width(r["wald"]) for s, r in zip(scenarios, runs, strict=True) if s.n == n
        ]
        covered = [coverage(run) for s, run in zip(grid(*SKEWED), skewed, strict=True) if s.n == n]
        print(
            f"n = {n}: mover is wider by {np.median(ratios) - 1:.0%} (median); with skewed predictions that "
            f"are too high it covers {np.mean(covered):.1%}, at worst {min(covered):.1%}"
        )
    return worst


if __name__ == "__main__":
    from model_coverage import centres, curves, landmarks, scores, weighted

    parts = {part.__name__: part for part in (differences, weighted, scores, curves, landmarks, centres)}
    samples = int(sys.argv[1]) if sys.argv[1:] else 2000
    found = [parts[name](samples, np.random.default_rng(SEED)) for name in sys.argv[2:] or parts]
    sys.exit(int(min(found) < LEAST))
