"""The chapter's numbers: each run's record and estimates, and its change from the first run."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pmxreport.chapters.model.declared import Named, named_parameters
from pmxreport.chapters.model.params import Runs
from pmxreport.data.dataset import Input
from pmxreport.data.runs.find import open_runs
from pmxreport.data.runs.fitted import FittedValues
from pmxreport.data.runs.run import Parameter, Run
from pmxreport.results.groups import AnyResult, GroupResult
from pmxreport.stats.values import NotEstimable, Statistics, Value, Z, missing

Estimate = GroupResult[Named]
_LARGEST_EXPONENT = 700
_RANGES = {"variance": (0, math.inf), "sd": (0, math.inf), "correlation": (-1, 1)}
_LIMITS = ("estimate_lower", "estimate_upper")


@dataclass(frozen=True)
class Fitted:
    """One run with its numbers."""

    run: Run
    record: AnyResult
    estimates: list[Estimate]


class ModelResults:
    """All the numbers of a model chapter. Making it reads the runs."""

    def __init__(self, params: Runs) -> None:
        place = f"{params.origin}, runs"
        self.params, runs = params, open_runs(params.runs, params.folder, place, params.problem)
        named, values = named_parameters(runs, params), FittedValues(params.folder, place)
        self.runs = [
            Fitted(run, _record(run, runs[0], values), _estimates(run, named[run.label])) for run in runs
        ]
        self.last = self.runs[-1]
        self.data_sets: list[Input] = values.inputs
        """Those that were read to see whether two runs fitted the same observations."""

    @cached_property
    def correlations(self) -> list[GroupResult[tuple[Named, Named]]]:
        """Of the last run's estimates: the highest pair, and all that are high, in descending order."""
        run, named = self.last.run, {row.detail.parameter.name: row.detail for row in self.last.estimates}
        pairs = [(pair, value) for pair, value in (run.correlations or {}).items() if set(pair) <= set(named)]
        pairs.sort(key=lambda pair: -abs(pair[1]))
        return [
            GroupResult(
                {"correlation": value},
                detail=(named[a], named[b]),
                keys={"analysis": "estimate_correlations", "run": run.label, "parameter": a, "reference": b},
            )
            for i, ((a, b), value) in enumerate(pairs)
            if not i or abs(value) >= self.params.high_correlation
        ]


def _known(value: float | str | None, reason: str) -> Value:
    """A run gives a number, or its own reason for none, or nothing."""
    return NotEstimable(value or reason) if isinstance(value, str | None) else float(value)


def _record(run: Run, first: Run, values: FittedValues) -> AnyResult:
    unsaid = "the run's files do not give it"
    statistics: Statistics = {
        "observations": _known(run.observations, unsaid),
        "subjects": _known(run.subjects, unsaid),
        "estimated_parameters": _known(
            run.estimated, "the run's files do not tell which parameters are fixed"
        ),
        "converged": _known(run.converged, unsaid),
        "ofv": _known(run.ofv, unsaid),
        "condition_number": _known(run.condition_number, unsaid),
    }
    if run is not first:
        more = None if run.estimated is None or first.estimated is None else run.estimated - first.estimated
        statistics["delta_ofv"] = _delta_ofv(run, first, values)
        statistics["delta_parameters"] = _known(more, "the number of parameters is not known for both runs")
    return GroupResult(statistics, keys={"analysis": "run", "run": run.label})


def _delta_ofv(run: Run, first: Run, values: FittedValues) -> Value:
    if isinstance(run.ofv, str):
        return NotEstimable(run.ofv)
    if isinstance(first.ofv, str):
        return NotEstimable("the first run has no objective function value")
    if run.ofv_method != first.ofv_method:
        return NotEstimable("its objective function is by another method than the first run's")
    if (doubt := values.difference(run, first)) is not None:
        return NotEstimable(doubt)
    return run.ofv - first.ofv


def _estimates(run: Run, named: list[Named]) -> list[Estimate]:
    variances = {entry.parameter.name: entry.parameter.estimate for entry in named}
    keys = {"analysis": "parameters", "run": run.label}
    return [
        GroupResult(
            _estimate(entry) | _spread(entry, variances),
            detail=entry,
            keys=keys | {"parameter": entry.parameter.name, "variable": entry.label or None},
        )
        for entry in named
    ]


def _estimate(named: Named) -> Statistics:
    """The estimate with its SE, RSE and interval, transformed back where that is declared."""
    parameter = named.parameter
    value, se = parameter.estimate, parameter.se
    none = NotEstimable("the parameter is fixed" if parameter.fixed else "the run gives no standard error")
    row: Statistics = {"estimate": value} | dict.fromkeys(("estimate_se", *_LIMITS, "rse"), none)
    if se:
        row["estimate_se"] = se
        row |= dict(zip(_LIMITS, _interval(parameter, se), strict=True))
        row["rse"] = 100 * se / abs(value) if value else NotEstimable("the estimate is 0")
    if back := {"log": _exponential, "logit": _inverse_logit}.get(named.transform or ""):
        ends = {name: row[name] for name in ("estimate", *_LIMITS)}
        row |= {name: back(end) for name, end in ends.items() if not isinstance(end, NotEstimable)}
        row |= missing(f"it was estimated on the {named.transform} scale", "estimate_se")
        row |= {"raw_estimate": value, "raw_estimate_se": se or none}
        if se and named.transform == "log":
            row["rse"] = _lognormal_cv(se * se)
        elif se:
            row["rse"] = 100 * _inverse_logit(-value) * se
    return row | {"fixed": _known(parameter.fixed, "the run's files do not tell")}


def _interval(parameter: Parameter, se: float) -> list[Value]:
    """The program's own interval, or else ± 1.96 SE. There is none where that reaches a value that cannot be."""
    lower, upper = parameter.interval or (parameter.estimate - Z * se, parameter.estimate + Z * se)
    least, most = _RANGES.get(parameter.kind, (-math.inf, math.inf))
    if lower < least or upper > most:
        return [NotEstimable("± 1.96 SE reaches beyond the values that the parameter can have")] * 2
    return [lower, upper]


def _lognormal_cv(variance: float) -> Value:
    if not 0 <= variance < _LARGEST_EXPONENT:
        return NotEstimable("the variance is extreme")
    return 100 * math.sqrt(math.expm1(variance))


def _exponential(value: float) -> Value:
    return math.exp(value) if value < _LARGEST_EXPONENT else NotEstimable("it is too large to be a logarithm")


def _inverse_logit(value: float) -> float:
    return float(np.exp(-np.logaddexp(0, -value)))


def _spread(named: Named, variances: dict[str, float]) -> Statistics:
    """What follows from a variance, an SD or a covariance."""
    parameter: Parameter = named.parameter
    if parameter.kind == "correlation":
        return {"correlation": parameter.estimate}
    if parameter.between:
        product = math.prod(math.sqrt(max(variances.get(name, 0), 0)) for name in parameter.between)
        return {"correlation": _known(parameter.estimate / product if product else None, "a variance is 0")}
    if (
        parameter.kind == "effect" and named.transform == "proportional"
    ):  # an SD that is a THETA, or Monolix's b
        return {"cv": 100 * abs(parameter.estimate)}
    if parameter.kind not in ("variance", "sd"):
        return {}
    variance = parameter.variance
    row: Statistics = {
        "sd": _known(math.sqrt(variance) if variance >= 0 else None, "the variance is negative")
    }
    if named.transform == "lognormal":
        row["cv"] = _lognormal_cv(variance)
    elif named.transform == "proportional":
        row["cv"] = sd if isinstance(sd := row["sd"], NotEstimable) else 100 * sd
    if len(parameter.shrinkage) == 1:
        row["shrinkage"] = parameter.shrinkage[0]
    elif parameter.shrinkage:
        row |= {"shrinkage_min": min(parameter.shrinkage), "shrinkage_max": max(parameter.shrinkage)}
    return row
