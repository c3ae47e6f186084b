"""How often the 95% intervals of observed minus predicted risk, and of its contrasts, hold the truth.

Subjects are simulated, and go through the functions that make the report's numbers. Samples in which
follow-up does not reach the horizon have no estimate and are left out. A sample with an estimate but no
Wald interval (its standard error is 0) counts as a miss.

Run `python benchmarks/calibration_coverage.py [SAMPLES]`. It exits with 1 if a scenario covers under 93%.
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


@dataclass(frozen=True)
class Model:
    spread: float
    """The standard deviation of the log hazard between subjects."""
    factor: float = 1
    """The model's hazard over the true one."""
    related: bool = True


MODELS = (Model(1), Model(3), Model(1, factor=0.6))
LIMIT = (Model(3, factor=3), Model(3, factor=3, related=False))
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

    def errors(self, samples: int, rng: np.random.Generator) -> dict[Method, list[Difference | None]]:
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
        found: dict[Method, list[Difference | None]] = {method: [] for method in METHODS}
        for time, cause, risk in zip(times.min(axis=0), times.argmin(axis=0), predicted, strict=True):
            outcomes = Outcomes.at(1, time, cause == 0, cause == 1)
            incidence = None if outcomes.obstacle() else Incidence(outcomes)
            for method in METHODS:
                each = incidence and difference(incidence, risk, method)
                found[method].append(each and replace(each, estimate=each.estimate - truth))
        return found


def grid(*models: Model) -> list[Scenario]:
    return [Scenario(*each) for each in product(SIZES, RISKS, CENSORING, (0, 0.3), models)]


def coverage(errors: list[Difference | None]) -> float:
    return float(
        np.mean(
            [
                not isinstance(each.reach, NotEstimable) and -each.reach[1] <= each.estimate <= each.reach[0]
                for each in filter(None, errors)
            ]
        )
    )


def contrast_coverage(first: list[Difference | None], second: list[Difference | None]) -> float:
    rows = (contrast(a, b) for a, b in zip(first, second, strict=True) if a and b)
    return float(
        np.mean([number(row, "contrast_lower") <= 0 <= number(row, "contrast_upper") for row in rows])
    )


def false_alarms(groups: list[list[Difference | None]]) -> float:
    rows = (heterogeneity(levels) for levels in zip(*groups, strict=True) if all(levels))
    return float(np.mean([number(row, "heterogeneity_p") < 0.05 for row in rows]))


def width(errors: list[Difference | None]) -> float:
    reaches = [each.reach for each in errors if each and not isinstance(each.reach, NotEstimable)]
    return float(np.mean(np.sum(reaches, axis=1)))


def main(samples: int) -> int:
    rng, scenarios = np.random.default_rng(SEED), grid(*MODELS)
    runs = [scenario.errors(samples, rng) for scenario in scenarios]
    pairs = [rng.choice(len(runs), 2, replace=False) for _ in range(PAIRS)]
    sets = [rng.choice(len(runs), 4, replace=False) for _ in range(SETS)]
    print(f"{len(runs)} scenarios of {samples:,} samples; {PAIRS:,} pairs and {SETS} sets of four of them")
    worst = {}
    for method in METHODS:
        single = [coverage(run[method]) for run in runs]
        paired = [contrast_coverage(runs[a][method], runs[b][method]) for a, b in pairs]
        alarms = [false_alarms([runs[i][method] for i in four]) for four in sets]
        print(f"{method}: difference covered {np.mean(single):.1%}, at worst {min(single):.1%}")
        print(f"{method}: contrast covered {np.mean(paired):.1%}, at worst {min(paired):.1%}")
        print(
            f"{method}: heterogeneity found in {np.mean(alarms):.1%} of null samples, at most {max(alarms):.1%}"
        )
        worst[method] = min(*single, *paired)
    for n in SIZES:
        ratios = [
            width(r["mover"]) / width(r["wald"]) for s, r in zip(scenarios, runs, strict=True) if s.n == n
        ]
        limit = [coverage(s.errors(samples, rng)["mover"]) for s in grid(*LIMIT) if s.n == n]
        print(
            f"n = {n}: mover is wider by {np.median(ratios) - 1:.0%} (median); with skewed predictions that "
            f"are too high it covers {np.mean(limit):.1%}, at worst {min(limit):.1%}"
        )
    return int(worst["mover"] < LEAST)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 2000))
