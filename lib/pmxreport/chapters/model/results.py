"""The chapter's numbers: each run's record and its change from the first, and its estimates under their labels."""

import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pmxreport.chapters.model.params import Declaration, Runs
from pmxreport.data.dataset import Input
from pmxreport.data.runs.comments import caption_of, key_of, part_of
from pmxreport.data.runs.find import open_runs
from pmxreport.data.runs.records import FittedValues
from pmxreport.data.runs.run import Parameter, Part, Run
from pmxreport.faults import Refusal, suggestion
from pmxreport.results.groups import AnyResult, GroupResult
from pmxreport.stats.values import NotEstimable, Statistics, Value, Z, missing
from pmxreport.wording import with_unit

Place = tuple[str, str]
"""A run's label, and the name of one of its parameters."""
Leaders = dict[Place, tuple[Place, str]]
_KINDS_TRANSFORMED = {
    "log": ["effect"],
    "logit": ["effect"],
    "lognormal": ["variance", "sd"],
    "proportional": ["variance", "sd", "effect"],
}
_OTHER_SCALES = {"variance": r"(?i)\b(SD|STD|CV|standard dev)", "covariance": r"(?i)\bcor(r|\b)"}
"""Labels that promise another number than the estimate, as the comments of `$OMEGA SD CORRELATION` do."""
_LARGEST_EXPONENT = 700
_RANGES = {"variance": (0, math.inf), "sd": (0, math.inf), "correlation": (-1, 1)}
_LIMITS = ("estimate_lower", "estimate_upper")


@dataclass(frozen=True)
class Named:
    """A run's parameter as the report shows it."""

    parameter: Parameter
    label: str
    """With its unit. It is empty where nothing but the parameter's name is known."""
    part: Part | None
    transform: str | None

    @property
    def title(self) -> str:
        if self.label or not (element := re.fullmatch(r"(OMEGA|SIGMA)\((\d+),(\d+)\)", self.parameter.name)):
            return self.label or self.parameter.name
        last, first = (f"{'ETA' if element[1] == 'OMEGA' else 'EPS'}{element[i]}" for i in (2, 3))
        if first == last:
            return f"Variance of {first}"
        return f"Covariance of {first} and {last}"


Estimate = GroupResult[Named]


def named_parameters(runs: list[Run], params: Runs) -> dict[str, list[Named]]:
    """By the runs' labels. A declaration such as THETA3 is of the last run that has one, and of its counterparts."""
    leaders = _leaders(runs)
    shared: dict[tuple[str, str], Declaration] = {}
    own: dict[tuple[str, str], Declaration] = {}
    places = {_spelling(name): (label, name) for label, name in reversed(leaders)}
    labelled = {_spelling(f"{label}.{name}"): (label, name) for label, name in leaders}
    for key, declaration in (params.parameters or {}).items():
        exact = [place for place in leaders if place[1] == key]  # Monolix tells v_pop from V_pop
        if place := next(iter(exact), places.get(_spelling(key))):
            shared[leaders[place][0]] = declaration
        elif place := labelled.get(_spelling(key)):
            own[place] = declaration
        else:
            known = dict.fromkeys(name for _, name in leaders)
            raise Refusal(f"{params.origin}, parameters: no run has {key}. {suggestion(key, known)}")
    found: dict[str, list[Named]] = {run.label: [] for run in runs}
    apart = _scaled_apart(runs, leaders)
    for run in runs:
        for parameter in run.parameters:
            here = run.label, parameter.name
            leader, comment = leaders[here]
            if here in apart:
                leader, comment = here, parameter.comment
            declaration = own.get(here) or shared.get(leader) or Declaration()
            found[run.label].append(_named(parameter, declaration, comment, params.origin))
    return found


def transform_in_code(run: Run, parameter: Parameter) -> str | None:
    """The transform that the run's own files show. Only `init` writes it; a build never applies it unasked."""
    return "lognormal" if parameter.lognormal else run.code.transform(parameter.symbol)


def _scaled_apart(runs: list[Run], leaders: Leaders) -> set[Place]:
    """The parameters whose code has another scale than their counterpart's. They take none of its keys."""
    scales = {(run.label, p.name): run.code.transform(p.symbol) for run in runs for p in run.parameters}
    return {place for place, (leader, _) in leaders.items() if scales[place] != scales[leader]}


def on_other_scales(runs: list[Run]) -> list[tuple[Run, Parameter]]:
    """The earlier runs' parameters that need a transform which no parameter of the last run gives them."""
    leaders = _leaders(runs)
    apart = _scaled_apart(runs, leaders)
    return [
        (run, parameter)
        for run in runs[:-1]
        for parameter in run.parameters
        if transform_in_code(run, parameter)
        and ((here := (run.label, parameter.name)) in apart or leaders[here][0][0] != runs[-1].label)
    ]


def _spelling(name: str) -> str:
    """
    >>> _spelling("theta(3)"), _spelling("Omega(2, 1)")
    ('THETA3', 'OMEGA2,1')
    """
    return name.upper().translate(dict.fromkeys(map(ord, "() ")))


@dataclass(frozen=True)
class _Known:
    """A parameter with what tells it from the others of its run: its comment's `key`, and its line of code's `role`."""

    place: Place
    parameter: Parameter
    key: str
    role: str


def _leaders(runs: list[Run]) -> Leaders:
    """For each run's parameter, from the last run back: its counterpart in the latest run, and that one's comment."""
    leaders: Leaders = {}
    later: list[_Known] = []
    for run in reversed(runs):
        keys = _unique(run, lambda p: key_of(p.comment))
        roles = _unique(run, lambda p, code=run.code: p.symbol and code.role(p.symbol))
        own = [_Known((run.label, p.name), p, keys[p.name], roles[p.name]) for p in run.parameters]
        for known in own:
            leader = _counterpart(known, own, later, leaders) or known
            leaders[known.place] = leader.place, leader.parameter.comment
        later += [known for known in own if leaders[known.place][0] == known.place]
    return leaders


def _counterpart(known: _Known, own: list[_Known], later: list[_Known], leaders: Leaders) -> _Known | None:
    """The later parameter with the same comment. If one has none, that with the same line of code, or else name."""
    parameter, run = known.parameter, known.place[0]
    alike = [it for it in later if (it.parameter.kind, it.parameter.part) == (parameter.kind, parameter.part)]
    if same_comment := [it for it in alike if it.key and it.key == known.key]:
        return same_comment[0]
    same_code = [it for it in alike if it.role and it.role == known.role]
    same_name = [it for it in later if it.parameter.name == parameter.name]
    other = next(iter(same_code + same_name), None)
    if other is None or other.parameter.kind != parameter.kind:
        return None
    if other.key and (known.key or other.key in [it.key for it in own]):
        return None  # the comments differ, or another parameter of this run has that one's
    if not same_code and other.role and other.role in [it.role for it in own]:
        return None
    for mine, theirs in zip(parameter.between or (), other.parameter.between or (), strict=False):
        if (run, mine) in leaders and leaders[run, mine][0][1] != theirs:
            return None  # a covariance of other effects
    return other


def _unique(run: Run, text_of: Callable[..., str]) -> dict[str, str]:
    """Each parameter's text, where no other parameter of its kind has the same."""
    texts = {p.name: (p.kind, text_of(p)) for p in run.parameters}
    times = Counter(texts.values())
    return dict.fromkeys(texts, "") | {name: text[1] for name, text in texts.items() if times[text] == 1}


def _named(parameter: Parameter, declaration: Declaration, comment: str, origin: str) -> Named:
    transform = declaration.transform
    if transform and parameter.kind not in _KINDS_TRANSFORMED[transform]:
        suits = "a fixed effect" if transform in ("log", "logit") else "a variance or an SD"
        raise Refusal(
            f"{origin}, parameters: the transform {transform} is for {suits}, and {parameter.name} is none.",
            "Remove it, or choose another. In a table of estimates, the column kind says what each row is.",
        )
    label = declaration.label or caption_of(comment)
    other_scale = _OTHER_SCALES.get(parameter.kind)
    if other_scale and re.search(other_scale, label) and parameter.kind not in label.lower():
        label += f" (as a {parameter.kind})"
    if declaration.unit:
        label = with_unit(label or parameter.name, declaration.unit)
    return Named(
        parameter, label, declaration.group or part_of(replace(parameter, comment=comment)), transform
    )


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
        """The pairs of the last run's estimates that are highly correlated, in descending order."""
        run, named = self.last.run, {row.detail.parameter.name: row.detail for row in self.last.estimates}
        pairs = [(pair, value) for pair, value in (run.correlations or {}).items() if set(pair) <= set(named)]
        pairs.sort(key=lambda pair: -abs(pair[1]))
        return [
            GroupResult(
                {"correlation": value},
                detail=(named[a], named[b]),
                keys={"analysis": "estimate_correlations", "run": run.label, "parameter": a, "reference": b},
            )
            for (a, b), value in pairs
            if abs(value) >= self.params.high_correlation
        ]


def _known(value: float | str | None, reason: str) -> Value:
    """A run gives a number, or its own reason for none, or nothing."""
    if isinstance(value, str | None):
        return NotEstimable(value or reason)
    return float(value)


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
        statistics["delta_ofv"] = _delta_ofv(run, first, values)
        if run.estimated is None or first.estimated is None:
            statistics |= missing("the number of parameters is not known for both runs", "delta_parameters")
        else:
            statistics["delta_parameters"] = run.estimated - first.estimated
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
    if value >= _LARGEST_EXPONENT:
        return NotEstimable("it is too large to be a logarithm")
    return math.exp(value)


def _inverse_logit(value: float) -> float:
    return float(np.exp(-np.logaddexp(0, -value)))


def _spread(named: Named, variances: dict[str, float]) -> Statistics:
    """What follows from a variance, an SD or a covariance."""
    parameter: Parameter = named.parameter
    if parameter.kind == "correlation":
        return {"correlation": parameter.estimate}
    if parameter.between:
        product = math.prod(math.sqrt(max(variances.get(name, 0), 0)) for name in parameter.between)
        if product == 0:
            return missing("a variance is 0", "correlation")
        return {"correlation": parameter.estimate / product}
    if parameter.kind == "effect" and named.transform == "proportional":
        return {"cv": 100 * abs(parameter.estimate)}  # an SD that is a THETA, or Monolix's b
    if parameter.kind not in ("variance", "sd"):
        return {}
    variance = parameter.variance
    sd = math.sqrt(variance) if variance >= 0 else NotEstimable("the variance is negative")
    row: Statistics = {"sd": sd}
    if named.transform == "lognormal":
        row["cv"] = _lognormal_cv(variance)
    elif named.transform == "proportional":
        row["cv"] = sd if isinstance(sd, NotEstimable) else 100 * sd
    if len(parameter.shrinkage) == 1:
        row["shrinkage"] = parameter.shrinkage[0]
    elif parameter.shrinkage:
        row |= {"shrinkage_min": min(parameter.shrinkage), "shrinkage_max": max(parameter.shrinkage)}
    return row
