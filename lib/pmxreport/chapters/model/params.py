"""The parameters of the model chapter."""

import re
from typing import Annotated, ClassVar, Literal

from pmxreport.params.chapter import Chapter
from pmxreport.params.filters import Filter
from pmxreport.params.measured import MOST_RUNS, Problem
from pmxreport.params.model import Faults, Model, about
from pmxreport.params.options import declared_beside

MOST_EFFECT_VALUES = 500


class Declaration(Model, frozen=True, kw_only=True):
    """What a run's files cannot say of one of its parameters."""

    label: Annotated[str | None, about("Its name in the report; by default its comment.")] = None
    unit: Annotated[str | None, about("Its unit, after any transformation back.")] = None
    transform: Annotated[
        Literal["log", "logit", "lognormal", "proportional"] | None,
        about("log or logit, to transform a fixed effect back; lognormal or proportional, for a CV."),
    ] = None
    group: Annotated[
        Literal["structural", "covariate", "variability", "residual"] | None,
        about("Its part of the table; by default as its name or comment suggests."),
    ] = None


class Effect(Model, frozen=True, kw_only=True):
    """A parameter of the model as a formula of covariates, and the values at which to show it."""

    formula: Annotated[str, about("Its typical value, as in THETA1 * (WT / 70) ** THETA2.")]
    reference: Annotated[dict[str, float | str], about("The reference subject's covariates, as in {WT: 70}.")]
    at: Annotated[
        dict[str, tuple[float | str, ...]], about("The values to show of each, as in {WT: [50, 100]}.")
    ]
    unit: Annotated[str | None, about("Its unit.")] = None
    variable: Annotated[
        str | None,
        about("What the model's code calls it, if not by this name. The formula must agree with that."),
    ] = None


def in_formula_syntax(formula: str) -> str:
    """A formula with NONMEM's spellings of parameters as names.

    >>> in_formula_syntax("THETA(3) * exp(OMEGA(1, 1) / 2)")
    'THETA3 * exp(`OMEGA(1,1)` / 2)'
    """
    formula = re.sub(r"(?i)\bTHETA\( *(\d+) *\)", r"THETA\1", formula)
    return re.sub(r"(?<![\w`])(OMEGA|SIGMA)\( *(\d+), *(\d+) *\)", r"`\1(\2,\3)`", formula)


class Runs(Chapter, frozen=True, kw_only=True):
    """The parameters of `notebooks/model.ipynb`. Make them with `from_notebook`, `from_file` or `from_values`.

    >>> list(params.runs), params.parameters["THETA1"].unit
    (['base', 'final'], 'L/h')
    """

    EXHIBITS: ClassVar = declared_beside(__file__)

    runs: Annotated[
        tuple[str, ...] | dict[str, str],
        about("A list of runs, or a map from label to run. The last is reported."),
    ]
    parents: Annotated[
        dict[str, str] | None, about("A map from a run's label to its parent's; by default the first run.")
    ] = None
    descriptions: Annotated[dict[str, str] | None, about("A map from a run's label to a line of text.")] = (
        None
    )
    problem: Problem = None
    parameters: Annotated[
        dict[str, Declaration] | None,
        about("A map from THETA3, OMEGA(1,1) or V_pop to its label, unit, transform and group."),
    ] = None
    samples: Annotated[
        str | None, about("The last run's parameter vectors: a table, or PsN's folder of a bootstrap or SIR.")
    ] = None
    effects: Annotated[
        dict[str, Effect] | None,
        about("A map from a name to its formula, reference and at, for a forest plot."),
    ] = None
    effect_band: Annotated[
        tuple[float, ...] | None, about("The ratios to shade in the forest plot, as in [0.8, 1.25].")
    ] = None
    high_correlation: Annotated[float, about("The size from which a correlation of estimates is listed.")] = (
        0.9
    )

    def faults(self) -> Faults:
        yield from super().faults()
        if not 0 < len(self.runs) <= MOST_RUNS:
            yield "runs", f"name from 1 to {MOST_RUNS} runs."
        if not 0 < self.high_correlation <= 1:
            yield "high_correlation", "give a number above 0 and at most 1, such as 0.9."
        if (band := self.effect_band) is not None and not (len(band) == 2 and 0 < band[0] < band[1]):
            yield "effect_band", "give two ratios in ascending order, such as [0.8, 1.25]."
        effects = self.effects or {}
        shown = [value for effect in effects.values() for values in effect.at.values() for value in values]
        if len(shown) > MOST_EFFECT_VALUES:
            yield "effects", f"there may be {MOST_EFFECT_VALUES} values under at, in all."
        for name, effect in effects.items():
            try:
                Filter(in_formula_syntax(effect.formula))
            except SyntaxError as error:
                yield "effects", f"{name}: {error.msg}. Write it like `exp(THETA1) * (WT / 70) ** THETA2`."
            if any(len(set(values)) < len(values) for values in effect.at.values()):
                yield "effects", f"{name}: a value stands twice under at. Keep one."
