"""A run, whichever program made it."""

from dataclasses import dataclass, field
from typing import Literal

from pmxreport.data.dataset import Dataset, Input
from pmxreport.data.runs.code import Code
from pmxreport.data.runs.control import Problem

Kind = Literal["effect", "variance", "covariance", "sd", "correlation"]
Part = Literal["structural", "covariate", "variability", "residual"]


@dataclass(frozen=True)
class Parameter:
    """One population parameter, on the scale on which the run gives it."""

    name: str
    kind: Kind
    estimate: float
    se: float | None = None
    fixed: bool | None = False
    """None where the files do not tell."""
    part: Part | None = None
    """What the program's own name for it says of its place in the model."""
    comment: str = ""
    """What the control stream has beside it, or what Monolix's name for it means."""
    between: tuple[str, str] | None = None
    """For a covariance, the names of the two variances."""
    shrinkage: tuple[float, ...] = ()
    """In percent, as the run gives it: one value, or one for each occasion and each component of a mixture."""
    shared_by: int = 1
    """How many random effects have this variance, through SAME."""
    columns: tuple[str, ...] = ()
    """The names under which the run's tables may have its random effect."""
    lognormal: bool = False
    """Whether Monolix gives its random effect the CV of a log-normal parameter. Only `init` heeds it."""
    symbol: str = ""
    """What the model's code calls it, or its random effect."""

    @property
    def variance(self) -> float:
        return self.estimate**2 if self.kind == "sd" else self.estimate


@dataclass(frozen=True, kw_only=True)
class Run:
    """What a run estimated, and how it ended."""

    label: str
    path: str
    """The listing or the results folder, from the parameter file's folder."""
    program: str
    parameters: list[Parameter]
    inputs: list[Input]
    method: str = ""
    ending: str = ""
    """How the estimation ended, in the program's words."""
    converged: bool | str = "the run's files do not say how it ended"
    """Or the reason why that is not known."""
    cautions: list[str] = field(default_factory=list)
    """The program's further words that put the estimates in doubt, such as one at a boundary."""
    remarks: list[str] = field(default_factory=list)
    """Sentences on the run's files that a reader of its estimates must have."""
    covariance: str = ""
    """How the step that gives the standard errors ended."""
    bayesian: bool = False
    ofv: float | str = "the run's files have no objective function value"
    """Or the reason why there is none."""
    ofv_method: str = ""
    """Objective values are comparable only where this is the same."""
    condition_number: float | None = None
    observations: int | None = None
    subjects: int | None = None
    estimated: int | None = None
    """The number of parameters that are not fixed."""
    correlations: dict[tuple[str, str], float] | None = None
    """Between estimates, where the run has a file of them."""

    code: Code = field(default_factory=lambda: Code(Problem()))

    @property
    def name(self) -> str:
        """As a sentence has it."""
        if self.label.lower().startswith("run"):
            return self.label if self.label[3:] else "the run"
        return f"run {self.label}"


@dataclass(frozen=True)
class Records:
    """The records that a run read, with what it computed for them."""

    table: Dataset
    own: set[str]
    """The columns that the run computed. The others are its data."""
    ignored: Dataset | None
    """The rest of its data set."""
