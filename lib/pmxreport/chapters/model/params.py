"""The parameters of the model chapter."""

from typing import Annotated, ClassVar, Literal

from pmxreport.params.chapter import Chapter
from pmxreport.params.measured import MOST_RUNS, Problem
from pmxreport.params.model import Faults, Model, about
from pmxreport.params.options import declared_beside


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


class Runs(Chapter, frozen=True, kw_only=True):
    """The parameters of `notebooks/model.ipynb`. Make them with `from_notebook`, `from_file` or `from_values`.

    >>> list(params.runs), params.parameters["THETA1"].unit
    (['base', 'final'], 'L/h')
    """

    EXHIBITS: ClassVar = declared_beside(__file__)

    runs: Annotated[
        tuple[str, ...] | dict[str, str],
        about(
            "A list of runs, or a map from label to run. The first is the reference, and the last is reported."
        ),
    ]
    problem: Problem = None
    parameters: Annotated[
        dict[str, Declaration] | None,
        about("A map from THETA3, OMEGA(1,1) or V_pop to its label, unit, transform and group."),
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
