"""The chapter's numbers: each run's record and its change from its parent, and its estimates under their labels."""

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from pmxreport.chapters.model.params import Declaration, Runs
from pmxreport.chapters.model.samples import Samples, read_samples
from pmxreport.data.dataset import Input
from pmxreport.data.runs.comments import caption_of, key_of, part_of
from pmxreport.data.runs.find import open_runs
from pmxreport.data.runs.records import FittedValues
from pmxreport.data.runs.run import Parameter, Part, Run
from pmxreport.faults import Refusal, suggestion
from pmxreport.results.groups import AnyResult, GroupResult
from pmxreport.stats.values import Floats, NotEstimable, Statistics, Value, Z, missing
from pmxreport.wording import with_unit

Place = tuple[str, str]
"""A run's label, and the name of one of its parameters."""
Leaders = dict[Place, tuple[Place, str]]
Vectors = Mapping[str, Floats]
"""Some parameter vectors, as an array for each parameter."""
Formula = Callable[[Vectors], Floats]
_KINDS_TRANSFORMED = {
    "log": ["effect"],
    "logit": ["effect"],
    "lognormal": ["variance", "sd"],
    "proportional": ["variance", "sd", "effect"],
}
_OTHER_SCALES = {"variance": r"(?i)\b(SD|STD|CV|standard dev)", "covariance": r"(?i)\bcor(r|\b)"}
"""Labels that promise another number than the estimate, as the comments of `$OMEGA SD CORRELATION` do."""
_BACK: dict[str | None, Callable[[Any], Any]] = {
    "log": np.exp,
    "logit": lambda x: np.exp(-np.logaddexp(0, -x)),
}
STEP = 1e-4
"""Of the delta method's differences, in standard errors."""
_RANGES = {"variance": (0, math.inf), "sd": (0, math.inf), "correlation": (-1, 1)}
SAMPLED = ("sample_median", "sample_lower", "sample_upper")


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
        keys = _unique(run, [key_of(p.comment) for p in run.parameters])
        roles = _unique(run, [p.symbol and run.code.role(p.symbol) for p in run.parameters])
        own = [
            _Known((run.label, p.name), p, key, role)
            for p, key, role in zip(run.parameters, keys, roles, strict=True)
        ]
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


def _unique(run: Run, texts: list[str]) -> list[str]:
    """A text for each of the run's parameters, emptied where another parameter of its kind has the same."""
    pairs = [(parameter.kind, text) for parameter, text in zip(run.parameters, texts, strict=True)]
    times = Counter(pairs)
    return [text if times[kind, text] == 1 else "" for kind, text in pairs]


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
    parent: Run | None
    record: AnyResult
    estimates: list[Estimate]
    samples: Samples | None


class ModelResults:
    """All the numbers of a model chapter. Making it reads the runs."""

    def __init__(self, params: Runs) -> None:
        place = f"{params.origin}, runs"
        self.params, runs = params, open_runs(params.runs, params.folder, place, params.problem)
        named, values = named_parameters(runs, params), FittedValues(params.folder, place)
        self.samples = None
        if params.samples:
            self.samples = read_samples(params.samples, runs[-1], params.folder, f"{params.origin}, samples")
        self.runs: list[Fitted] = []
        for run, parent in zip(runs, _parents(runs, params), strict=True):
            samples = self.samples if run is runs[-1] else None
            estimates = [_estimate(entry, run, samples) for entry in named[run.label]]
            self.runs.append(Fitted(run, parent, _record(run, parent, values), estimates, samples))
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


def _parents(runs: list[Run], params: Runs) -> list[Run | None]:
    """Each run's parent: as the key says, or else the first run."""
    labelled, given = {run.label: run for run in runs}, params.parents or {}
    for key, labels in (("parents", [*given, *given.values()]), ("descriptions", params.descriptions or {})):
        if unknown := [label for label in labels if label not in labelled]:
            hint = suggestion(unknown[0], labelled)
            raise Refusal(f"{params.origin}, {key}: {unknown[0]} is not among the runs. {hint}")
    parents = [labelled[given.get(run.label, runs[0].label)] for run in runs]
    return [None if parent is run else parent for run, parent in zip(runs, parents, strict=True)]


def _record(run: Run, parent: Run | None, values: FittedValues) -> AnyResult:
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
    if parent:
        statistics["delta_ofv"] = _delta_ofv(run, parent, values)
        if run.estimated is None or parent.estimated is None:
            statistics |= missing("the number of parameters is not known for both runs", "delta_parameters")
        else:
            statistics["delta_parameters"] = run.estimated - parent.estimated
    return GroupResult(statistics, keys={"analysis": "run", "run": run.label})


def _delta_ofv(run: Run, parent: Run, values: FittedValues) -> Value:
    if isinstance(run.ofv, str):
        return NotEstimable(run.ofv)
    if isinstance(parent.ofv, str):
        return NotEstimable(f"{parent.name} has no objective function value")
    if run.ofv_method != parent.ofv_method:
        return NotEstimable(f"its objective function is by another method than that of {parent.name}")
    if (doubt := values.difference(run, parent)) is not None:
        return NotEstimable(doubt)
    return run.ofv - parent.ofv


def vector_of(parameters: Sequence[Parameter], copies: int = 1) -> Vectors:
    return {parameter.name: np.full(copies, float(parameter.estimate)) for parameter in parameters}


def _finite(value: float, reason: str = "it is too large to be transformed") -> Value:
    return float(value) if np.isfinite(value) else NotEstimable(reason)


@np.errstate(all="ignore")
def _estimate(named: Named, run: Run, samples: Samples | None) -> Estimate:
    """The estimate with its SE, RSE and interval, transformed back where that is declared, and what follows from it."""
    parameter, back = named.parameter, _BACK.get(named.transform, np.asarray)
    value, se = parameter.estimate, parameter.se
    none = NotEstimable("the parameter is fixed" if parameter.fixed else "the run gives no standard error")
    row: Statistics = {"estimate": _finite(back(value))}
    row |= missing(none.reason, "estimate_se", "estimate_lower", "estimate_upper", "rse")
    if se:
        row["estimate_se"] = se
        row |= _interval("estimate", back(_limits(parameter)), parameter.kind)
        row["rse"] = _finite(np.divide(100 * se, abs(value)), "the estimate is 0")
    if named.transform in _BACK:
        row |= missing(f"it was estimated on the {named.transform} scale", "estimate_se")
        row |= {"raw_estimate": value, "raw_estimate_se": se or none}
        if se and named.transform == "log":
            row["rse"] = _finite(100 * np.sqrt(np.expm1(se * se)))
        elif se:
            row["rse"] = 100 * back(-value) * se
    row["fixed"] = _known(parameter.fixed, "the run's files do not tell")
    if samples and not parameter.fixed:
        row |= samples.percentiles(back(samples.values[parameter.name]), *SAMPLED)
    for name, formula in _rescaled(named).items():
        row |= _on_its_scale(name, formula, parameter, run)
        if samples and not parameter.fixed:
            row |= samples.percentiles(formula(samples.values), *(f"{name}_{end}" for end in SAMPLED))
    if len(parameter.shrinkage) == 1:
        row["shrinkage"] = parameter.shrinkage[0]
    elif parameter.shrinkage:
        row |= {"shrinkage_min": min(parameter.shrinkage), "shrinkage_max": max(parameter.shrinkage)}
    keys = {"analysis": "parameters", "run": run.label, "parameter": parameter.name}
    return GroupResult(row, detail=named, keys=keys | {"variable": named.label or None})


def _limits(parameter: Parameter) -> Floats:
    """The program's own interval, or else ± 1.96 SE."""
    return np.array(parameter.interval or parameter.estimate + np.array([-Z, Z]) * (parameter.se or np.nan))


def _interval(name: str, ends: Floats, kind: str) -> Statistics:
    """The limits of a statistic. There are none where they reach a value that cannot be."""
    least, most = _RANGES.get(kind, (-math.inf, math.inf))
    if not least <= ends[0] <= ends[1] <= most:
        reason = "± 1.96 SE reaches beyond the values that the parameter can have"
        return missing(reason, f"{name}_lower", f"{name}_upper")
    return {f"{name}_lower": _finite(ends[0]), f"{name}_upper": _finite(ends[1])}


def _rescaled(named: Named) -> dict[str, Formula]:
    """The formulas of the correlation, SD or CV that follow from a parameter."""
    parameter, own = named.parameter, named.parameter.name
    if parameter.kind == "correlation":
        return {"correlation": lambda vectors: vectors[own]}

    def correlation(vectors: Vectors) -> Floats:
        variances = (vectors.get(name, np.nan) for name in parameter.between or ())
        return vectors[own] / np.sqrt(math.prod(variances))

    def sd(vectors: Vectors) -> Floats:
        """An effect is an SD here: a residual one that is a THETA, or Monolix's b."""
        return np.sqrt(vectors[own]) if parameter.kind == "variance" else np.abs(vectors[own])

    formulas: dict[str, Formula] = {}
    if parameter.between:
        formulas["correlation"] = correlation
    if parameter.kind in ("variance", "sd"):
        formulas["sd"] = sd
    if named.transform == "lognormal":
        formulas["cv"] = lambda vectors: 100 * np.sqrt(np.expm1(sd(vectors) ** 2))
    elif named.transform == "proportional":
        formulas["cv"] = lambda vectors: 100 * sd(vectors)
    return formulas


def _on_its_scale(name: str, formula: Formula, parameter: Parameter, run: Run) -> Statistics:
    """A correlation, SD or CV with its RSE and limits. Those of an SD or CV are the parameter's own, transformed."""
    used = [other for other in run.parameters if other.name in (parameter.name, *(parameter.between or ()))]
    [value] = formula(vector_of(used))
    row: Statistics = {name: _finite(value, "a variance is 0, negative or extreme")}
    if parameter.fixed or name == parameter.kind or not np.isfinite(value):
        return row
    se = standard_error(formula, used, run)
    if isinstance(se, NotEstimable):
        return row | missing(se.reason, f"{name}_rse", f"{name}_lower", f"{name}_upper")
    row[f"{name}_rse"] = _finite(100 * se / abs(value), "the estimate is 0")
    if name == "correlation":
        return row | _interval(name, value + np.array([-Z, Z]) * se, "correlation")
    ends = _limits(parameter)
    if ends[0] < 0 < ends[1]:
        return row | _interval(name, ends, "sd")
    return row | _interval(name, np.sort(formula({parameter.name: ends})), "sd")


@np.errstate(all="ignore")
def standard_error(formula: Formula, used: Sequence[Parameter], run: Run) -> Value:
    """That of a function of some estimates, by the delta method. It is 0 if no estimated parameter moves the function."""
    free = [parameter for parameter in used if not parameter.fixed]
    vectors = vector_of(used, 2 * len(free) + 1)
    for i, parameter in enumerate(free):
        vectors[parameter.name][2 * i : 2 * i + 2] += np.array([-STEP, STEP]) * (parameter.se or 1)
    *moved, value = formula(vectors)
    changes = (np.array(moved[1::2]) - moved[::2]) / (2 * STEP)  # for a change of one standard error
    terms = {
        p: change for p, change in zip(free, changes, strict=True) if not abs(change) <= 1e-9 * abs(value)
    }
    if not all(parameter.se for parameter in terms):
        return NotEstimable("the run gives no standard error")
    variance, known = sum(change**2 for change in terms.values()), run.correlations or {}
    for one, other in combinations(terms, 2):
        correlation = known.get((one.name, other.name), known.get((other.name, one.name)))
        if correlation is None:
            return NotEstimable(
                "it depends on several estimates, whose covariance the run's files do not give"
            )
        variance += 2 * correlation * terms[one] * terms[other]
    return _finite(np.sqrt(variance), "the delta method fails at these estimates")
