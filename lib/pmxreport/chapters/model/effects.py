"""Covariate effects: a formula's value at some covariates, as a ratio to that of the reference subject."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from pmxreport.chapters.model.params import Effect, in_formula_syntax
from pmxreport.chapters.model.results import Formula, ModelResults, Vectors, standard_error, vector_of
from pmxreport.data.cells import TEXT, Cells
from pmxreport.data.dataset import Dataset
from pmxreport.data.runs.run import Parameter
from pmxreport.data.where import columns_in, computed
from pmxreport.faults import Refusal, suggestion
from pmxreport.results.groups import AnyResult, GroupResult
from pmxreport.stats.values import Floats, NotEstimable, Statistics, Z, missing
from pmxreport.wording import listed, number_text

AGREEMENT = 1e-3
"""The relative difference from the model's code that a constant with four digits could make."""
FIXED = NotEstimable("it depends on no estimated parameter")
Subject = Mapping[str, float | str]


@dataclass(frozen=True)
class Effects:
    """The numbers of one entry of `effects`."""

    name: str
    effect: Effect
    typical: AnyResult
    """Its value in the reference subject."""
    ratios: list[AnyResult]
    checked: bool
    """Whether the model's code has a variable of that name, and was seen to give the same values."""


def value_text(value: float | str) -> str:
    return value if isinstance(value, str) else number_text(value)


def effects_of(results: ModelResults, name: str, effect: Effect) -> Effects:
    run, place = results.last.run, f"{results.params.origin}, effects, {name}"
    formula = in_formula_syntax(effect.formula)
    _refuse_unknown_names(formula, effect, [parameter.name for parameter in run.parameters], place)
    used = [parameter for parameter in run.parameters if parameter.name in columns_in(formula)]
    if not used:
        raise Refusal(f"{place}: the formula has no parameter of the run. Write them by name, as in THETA1.")
    value_at = partial(_value, formula, place)
    moved = [(covariate, value) for covariate, values in effect.at.items() for value in values]
    subjects = [effect.reference, *({**effect.reference, covariate: value} for covariate, value in moved)]
    checked = True
    for subject in subjects:
        [value] = value_at(subject, vector_of(used))
        described = listed(f"{covariate} {value_text(at)}" for covariate, at in subject.items())
        if not value > 0:
            raise Refusal(f"{place}: the formula is not above 0 at {described}, so it has no ratio.")
        in_code = run.code.typical(effect.variable or name, run.thetas, subject)
        if abs(in_code - value) > AGREEMENT * value:
            raise Refusal(
                f"{place}: at {described} the formula gives {value:.4g}, but the code of {run.name} gives {in_code:.4g}.",
                "Correct the formula. If it is meant to be another quantity, give it another name.",
            )
        checked &= math.isfinite(in_code)
    if effect.variable and not checked:
        raise Refusal(
            f"{place}: the code of {run.name} gives no {effect.variable} for the reference subject.",
            "Check its spelling, and list under reference every data item that it depends on.",
        )

    def ratio(subject: Subject, vectors: Vectors) -> Floats:
        return value_at(subject, vectors) / value_at(effect.reference, vectors)

    keys = {"analysis": "effects", "run": run.label, "parameter": name}
    typical = _with_limits("typical", partial(value_at, effect.reference), used, results)
    ratios: list[AnyResult] = [
        GroupResult(
            _with_limits("ratio", partial(ratio, subject), used, results),
            keys=keys | {"variable": covariate, "level": value_text(value)},
        )
        for (covariate, value), subject in zip(moved, subjects[1:], strict=True)
    ]
    return Effects(name, effect, GroupResult(typical, keys=keys), ratios, checked)


def _refuse_unknown_names(formula: str, effect: Effect, parameters: list[str], place: str) -> None:
    used, known = columns_in(formula), [*effect.reference, *parameters]
    for name in used:
        if name not in known:
            remedy = "Give each covariate under reference."
            if re.fullmatch(r"ETA_?\d+", name):
                remedy = "Leave random effects out: the formula is of a typical subject."
            raise Refusal(f"{place}: {name} is no parameter of the run. {suggestion(name, known)}", remedy)
    for covariate in effect.at:
        if covariate not in used or covariate not in effect.reference:
            raise Refusal(f"{place}: {covariate} is under at, so the formula and reference must have it too.")


def _value(formula: str, place: str, subject: Subject, vectors: Vectors) -> Floats:
    """The formula for one subject, with each of some parameter vectors."""
    size = len(next(iter(vectors.values())))
    columns = {name: vectors[name] for name in columns_in(formula) if name in vectors}
    for name, value in subject.items():
        columns[name] = pa.array([value_text(value)] * size, TEXT)
    cells = {name: Cells(values, np.zeros(size, dtype=int), place) for name, values in columns.items()}
    return computed(Dataset(place, list(cells), cells, size, missing=()), formula, place)


def _with_limits(name: str, formula: Formula, used: list[Parameter], results: ModelResults) -> Statistics:
    """The value at the estimates, with percentiles of the samples, or else the delta method's limits on the log scale."""
    [value], ends = formula(vector_of(used)), (f"{name}_lower", f"{name}_upper")
    se = standard_error(formula, used, results.last.run)
    if se == 0:
        return {name: value} | dict.fromkeys(ends, FIXED)
    if samples := results.samples:
        return {name: value} | samples.percentiles(formula(samples.values), f"{name}_median", *ends)
    if isinstance(se, NotEstimable):
        return {name: value} | missing(se.reason, *ends)
    with np.errstate(over="ignore"):
        factor = np.exp(Z * se / value)
    if not np.isfinite(value * factor):
        return {name: value} | missing("its standard error is extreme", *ends)
    return {name: value, ends[0]: value / factor, ends[1]: value * factor}
