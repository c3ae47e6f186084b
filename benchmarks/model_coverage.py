"""Parts of `calibration_coverage.py`: the weighted difference, the scores, the fits, landmarks together, and centres.

The horizon is 1, and hazards are constant unless they cross.
Each part prints where it falls short, and returns its worst coverage.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import product

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit, ndtr

from pmxreport.stats import censoring
from pmxreport.stats.calibration_contrasts import between_levels, contrast
from pmxreport.stats.discrimination import compare
from pmxreport.stats.incidence import Outcomes
from pmxreport.stats.recalibration import Curve, Recalibration, too_few
from pmxreport.stats.risk_group import RiskGroup, Together
from pmxreport.stats.values import Floats, NotEstimable, Statistics, number

STUDIES = ((100, 0.3), (100, 0.5), (300, 0.1), (1000, 0.03), (1000, 0.3))
"""Subjects and risks. With half of them censored, the first, third and fourth have a little over 20 events."""
DROPOUTS = {"none": (0, 0), "independent": (0.4, 0), "rising": (0.3, 1), "falling": (0.3, -1)}
"""The median hazard of dropout, and how its logarithm follows the marker."""
NODES, WEIGHTS = np.linspace(-6, 6, 241), np.exp(-(np.linspace(-6, 6, 241) ** 2) / 2)
WEIGHTS /= WEIGHTS.sum()


def risk_of(hazard: Floats, competing: float) -> Floats:
    return hazard / (hazard + competing) * -np.expm1(-hazard - competing)


def level_for(risk: float, spread: float, competing: float = 0) -> float:
    """The median hazard that gives a mean risk, if the log hazard has this SD."""
    return float(
        np.exp(brentq(lambda a: WEIGHTS @ risk_of(np.exp(a + spread * NODES), competing) - risk, -30, 10))
    )


def followed(
    rng: np.random.Generator, hazard: Floats, dropout: Floats | float, competing: float = 0
) -> Outcomes:
    rates = np.array(np.broadcast_arrays(hazard, competing, dropout))
    times = rng.exponential(size=rates.shape) / np.maximum(rates, 1e-12)
    return Outcomes.at(1, times.min(axis=0), times.argmin(axis=0) == 0, times.argmin(axis=0) == 1)


class Tally:
    """For each statistic and each scenario, whether each sample's interval held the truth."""

    def __init__(self) -> None:
        self.lines: dict[str, dict[object, list[float]]] = defaultdict(lambda: defaultdict(list))

    def add(self, line: str, scenario: object, held: float) -> None:
        self.lines[line][scenario].append(held)

    def interval(self, scenario: object, row: Statistics, name: str, truth: float, line: str = "") -> None:
        if not isinstance(row[f"{name}_lower"], NotEstimable):
            self.add(
                line or name, scenario, number(row, f"{name}_lower") <= truth <= number(row, f"{name}_upper")
            )

    def report(self, title: str, judged: Iterable[str] = ()) -> float:
        print(title)
        worst = {}
        for line, scenarios in self.lines.items():
            most = max(
                map(len, scenarios.values())
            )  # a scenario with under a quarter of that says too little
            shares = sorted(
                (float(np.mean(held)), str(name)) for name, held in scenarios.items() if 4 * len(held) >= most
            )
            worst[line], short = (
                shares[0][0],
                [f"{share:.1%}: {name}" for share, name in shares if share < 0.93],
            )
            mean = np.mean([share for share, _ in shares])
            print(
                f"  {line}: covered {mean:.1%}, at worst {worst[line]:.1%}; under 93% in {len(short)} of {len(shares)}"
            )
            print(*(f"      {each}\n" for each in short[:12]), sep="", end="", flush=True)
        return min(worst[line] for line in judged or worst)


def weighted(samples: int, rng: np.random.Generator) -> float:
    """A true model, with a log-hazard SD of 1. The log hazard of dropout is a multiple of the event's."""
    tally = Tally()
    for (n, risk), relation, leaving, competing in product(STUDIES, (-1, 0.6, 1.2), (0.2, 0.4), (0, 0.3)):
        scenario = f"n {n}, risk {risk}, relation {relation}, dropout {leaving}, competing {competing}"
        level, dropout = level_for(risk, 1, competing), level_for(leaving, abs(relation))
        for x in rng.normal(size=(samples, n)):
            hazard = level * np.exp(x)
            group = RiskGroup(
                followed(rng, hazard, dropout * np.exp(relation * x), competing), risk_of(hazard, competing)
            )
            if isinstance(group.difference, NotEstimable):
                continue
            tally.interval(scenario, group.row, "difference", 0, "unweighted")
            tally.interval(scenario, group.weighted_row, "difference_weighted", 0, "weighted")
            chosen = (
                group.guarded if censoring.matters([(group.difference, group.weighted)]) else group.difference
            )
            assert not isinstance(chosen, NotEstimable)
            tally.interval(scenario, chosen.statistics(), "difference", 0, "as the findings choose")
    return tally.report("The difference, under dropout that follows the risk", ["weighted"])


def _true_scores(risk: Floats, predicted: Floats, weights: Floats) -> dict[str, float]:
    """By quadrature, where the prediction rises along the first axis and does not vary along the others."""
    cases, controls = (weights * risk).sum(axis=1), (weights * (1 - risk)).sum(axis=1)
    brier, mean = cases @ (1 - predicted) ** 2 + controls @ predicted**2, cases.sum()
    return {
        "auc": cases @ (controls.cumsum() - controls / 2) / (mean * (1 - mean)),
        "brier": brier,
        "ipa": 1 - brier / (mean * (1 - mean)),
        "": mean - predicted @ (cases + controls),
    }


def scores(samples: int, rng: np.random.Generator) -> float:
    """Three models know 50%, 90% and all of the log hazard's variance. The first's hazard is also 40% too high."""
    tally, known, factors = Tally(), np.array([0.5, 0.9, 1]), np.array([[1.4], [1], [1]])
    for (n, risk), spread, leaving, competing in product(STUDIES, (0.7, 1.4, 2.5), (0, 0.5), (0, 0.3)):
        scenario = f"n {n}, risk {risk}, SD {spread}, censoring {leaving}, competing {competing}"
        level, sds = level_for(risk, spread, competing), spread * np.sqrt([known, 1 - known]).T
        truths = [
            _true_scores(
                risk_of(level * np.exp(np.add.outer(seen * NODES, unseen * NODES)), competing),
                risk_of(factor * level * np.exp(seen * NODES), competing),
                np.outer(WEIGHTS, WEIGHTS),
            )
            for (seen, unseen), factor in zip(sds, factors, strict=True)
        ]
        for _ in range(samples):
            markers = rng.normal(size=(3, n)) * spread * np.sqrt(np.diff(known, prepend=0))[:, None]
            hazards = level * np.exp(markers.cumsum(axis=0))
            outcomes = followed(rng, hazards[-1], -np.log1p(-leaving), competing)
            if too_few(outcomes) or outcomes.why_not_estimable():  # documents print no score
                continue
            groups = [RiskGroup(outcomes, predicted) for predicted in risk_of(factors * hazards, competing)]
            for i in (0, 2):
                row = groups[i].scores()
                for name in ("auc", "brier", "ipa"):
                    tally.interval(f"{scenario}, model {i + 1}", row, name, truths[i][name])
            for i in (0, 1):
                row = compare(groups[2].scored, groups[i].scored, groups[i].predicted - groups[2].predicted)
                for name in ("auc", "brier", ""):
                    truth = truths[2][name] - truths[i][name]
                    tally.interval(f"{scenario}, 3 less {i + 1}", row, f"{name}_contrast".lstrip("_"), truth)
    return tally.report("Scores and their contrasts between models")


def curves(samples: int, rng: np.random.Generator) -> float:
    """The logistic fits, of a true model and of one whose log odds are 1.5 times too far from their median.

    Hazards that cross are Weibull's. A sample counts if a report would print its fits.
    """
    tally = Tally()
    courses = {"proportional": (0, 0), "competing": (0.3, 0), "crossing": (0, 0.4)}
    for (n, risk), spread, course, dropout in product((*STUDIES, (5000, 0.3)), (0.5, 1), courses, DROPOUTS):
        (competing, crossing), (leaving, relation) = courses[course], DROPOUTS[dropout]
        level = level_for(risk, spread, competing)
        nodes = logit(risk_of(level * np.exp(spread * NODES), competing).clip(max=1 - 1e-9))
        for x in rng.normal(size=(samples, n)):
            rates = level * np.exp(spread * x), competing + 1e-12, leaving * np.exp(relation * x) + 1e-12
            times = rng.exponential(size=(3, n)) / np.array(np.broadcast_arrays(*rates))
            times[0] **= np.exp(crossing * x)  # which leaves the risk at 1 as it is
            outcomes = Outcomes.at(1, times.min(axis=0), times.argmin(axis=0) == 0, times.argmin(axis=0) == 1)
            for factor in (1, 1.5):
                stretched = np.median(nodes) + factor * (nodes - np.median(nodes))
                group = RiskGroup(outcomes, expit(np.interp(x, NODES, stretched)))
                kind = "dropout by risk" if relation else "independent or no dropout"
                scenario = f"n {n}, risk {risk}, SD {spread}, {course}, dropout {dropout}, factor {factor}"
                if relation:
                    _add_fits(
                        tally, scenario, f"{kind}, printed or not", group.recalibration, stretched, nodes
                    )
                if not (censoring.matters([(group.difference, group.weighted)]) or group.slope_is_biased(1)):
                    _add_fits(tally, scenario, kind, group.recalibration, stretched, nodes)
    return tally.report("The logistic fits", [line for line in tally.lines if "printed or not" not in line])


def _add_fits(
    tally: Tally, scenario: str, kind: str, fit: Recalibration, given: Floats, true: Floats
) -> None:
    """`given` and `true` are the log odds at the nodes."""
    intercept = brentq(lambda a: WEIGHTS @ (expit(given + a) - expit(true)), -5, 5)
    ici = WEIGHTS @ np.abs(expit(given) - expit(true))
    for name, truth in (
        ("recal_intercept", intercept),
        ("recal_slope", np.ptp(true) / np.ptp(given)),
        ("ici", ici),
    ):
        tally.interval(scenario, fit.statistics, name, truth, f"{name}, {kind}")
    if isinstance(curve := fit.curve, Curve):
        risks = expit(np.interp(logit(curve.predicted), given, true))
        tally.add(f"band, {kind}", scenario, np.mean((curve.lower <= risks) & (risks <= curve.upper)))


def landmarks(samples: int, rng: np.random.Generator) -> float:
    """Landmarks half a window apart, in two levels between which subjects move. The model's risk is true, or 30% too low."""
    tally = Tally()
    studies = ((40, 0.3), (100, 0.1), (100, 0.3), (400, 0.1), (400, 0.3))
    for (n, risk), (count, competing), dropout, factor in product(
        studies, ((3, 0.3), (5, 0)), DROPOUTS, (1, 0.7)
    ):
        (leaving, relation), level, times = (
            DROPOUTS[dropout],
            level_for(risk, 1, competing),
            np.arange(count) / 2,
        )
        scenario = f"n {n}, risk {risk}, {count} landmarks, dropout {dropout}, factor {factor}"
        ending = level * np.exp(NODES) + competing + leaving * np.exp(relation * NODES)
        mix = WEIGHTS * np.exp(-np.outer(times, ending)).sum(axis=0) * ndtr([NODES / 2, -NODES / 2])
        truths = (1 - factor) * mix @ risk_of(level * np.exp(NODES), competing) / mix.sum(axis=1)
        for x in rng.normal(size=(samples, n)):
            rates = level * np.exp(x), competing + 1e-12, leaving * np.exp(relation * x) + 1e-12
            ends = rng.exponential(size=(3, n)) / np.array(np.broadcast_arrays(*rates))
            time, cause, predicted = (
                ends.min(axis=0),
                ends.argmin(axis=0),
                factor * risk_of(rates[0], competing),
            )
            high = x / 2 + rng.normal(0, 0.8, n) + rng.normal(0, 0.6, (count, n)) > 0
            groups: list[list[RiskGroup]] = [[], []]
            for (i, landmark), side in product(enumerate(times), (0, 1)):
                rows = np.flatnonzero((time > landmark) & (high[i] != side))
                outcomes = Outcomes.at(landmark + 1, time[rows], cause[rows] == 0, cause[rows] == 1)
                groups[side].append(RiskGroup(outcomes, predicted[rows], subjects=rows))
            weighted = censoring.matters(
                [(group.difference, group.weighted) for some in groups for group in some]
            )
            found = [each.guarded if weighted else each.difference for each in map(Together, groups)]
            kind = "dropout by risk" if relation else "independent or no dropout"
            for name, each, truth in zip(("high", "low"), found, truths, strict=True):
                if not isinstance(each, NotEstimable):
                    tally.interval(
                        f"{scenario}, {name}", each.statistics(), "difference", truth, f"difference, {kind}"
                    )
            tally.interval(scenario, contrast(*found), "contrast", truths[0] - truths[1], f"contrast, {kind}")
    return tally.report("Landmarks together, as the findings choose")


def centres(samples: int, rng: np.random.Generator) -> float:
    """Every centre has a predicted risk of 30%, and a true risk that is normal around it."""
    tally = Tally()
    for count, size, sd in product((9, 30), (20, 100), (0.02, 0.05, 0.1)):
        scenario = f"{count} centres of about {size}, SD {sd}"
        for _ in range(samples):
            sizes, risks = (
                rng.integers(size // 2, 3 * size // 2, count),
                rng.normal(0.3, sd, count).clip(0.001),
            )
            groups = [
                RiskGroup(followed(rng, np.full(n, -np.log1p(-risk)), 0.3), np.full(n, 0.3))
                for n, risk in zip(sizes, risks, strict=True)
            ]
            row = between_levels([(group.predicted.size, group.difference) for group in groups])
            tally.interval(scenario, row, "between_sd", sd)
            tally.interval(scenario, row, "new_level", rng.normal(0, sd))
    return tally.report("Variation between centres")
