"""A run, whichever program made it, and the reading of its files."""

import posixpath
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pmxreport.data.dataset import Dataset, Input
from pmxreport.data.formats.files import Content, content_of
from pmxreport.data.read import UNREADABLE, read_hashed
from pmxreport.data.runs.code import Code
from pmxreport.data.runs.control import Problem
from pmxreport.faults import Refusal

MOST_TEXT = 500_000_000  # bytes of a listing, or of a file of estimates
_PACKED = ("", ".gz", ".zip", ".bz2", ".xz")
_FORTRAN = re.compile(r"(?<=[\d.])(?:[dD]|(?=[-+]\d))")  # an exponent of three digits loses its E

Kind = Literal["effect", "variance", "covariance", "sd", "correlation"]
Part = Literal["structural", "covariate", "variability", "residual"]


@dataclass(frozen=True)
class Parameter:
    """One population parameter, on the scale on which the run gives it."""

    name: str
    kind: Kind
    estimate: float
    se: float | None = None
    interval: tuple[float, float] | None = None
    """The 95% interval, where the program gives its own."""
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
    digits: str = ""
    """A sentence on the estimates' digits, where these are few."""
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
    def thetas(self) -> dict[str, float]:
        """The fixed effects, by what the model's code calls them."""
        return {p.symbol: p.estimate for p in self.parameters if p.kind == "effect"}

    @property
    def name(self) -> str:
        """The run's name as a sentence has it."""
        if self.label.lower() == "run":
            return "the run"
        if self.label.lower().startswith("run"):
            return self.label
        return f"run {self.label}"


@dataclass(frozen=True)
class Records:
    """The records that a run read, with what it computed for them."""

    table: Dataset
    own: set[str]
    """The columns that the run computed. The others are its data."""
    ignored: Dataset | None
    """The rest of its data set."""


@dataclass
class RunFiles:
    """Reads files by their paths from the parameter file's folder, and notes each with its hash."""

    folder: Path
    place: str
    """The parameter file and its key, for messages."""
    inputs: list[Input] = field(default_factory=list)

    def first(self, *paths: str) -> str | None:
        """The first of the paths that leads to a file, be it packed or named in another letter case."""
        for path in (path + ending for path in paths for ending in _PACKED):
            if (self.folder / path).is_file():
                return path
        for folder, name in map(posixpath.split, paths):
            alike = [file for file in (self.folder / folder).glob("*") if file.name.lower() == name.lower()]
            if len(alike) == 1 and alike[0].is_file():
                return posixpath.join(folder, alike[0].name)
        return None

    def start(self, path: str) -> str:
        """The first lines of a file, which is not noted. They are empty if it cannot be read."""
        with suppress(Refusal, *UNREADABLE), content_of(self.folder / path, path) as content:
            return content.start[:200_000].decode("latin-1").replace("\r\n", "\n")
        return ""

    def text(self, path: str) -> str:
        def whole(content: Content) -> str:
            pieces, size = [], 0
            for piece in content.pieces():
                if (size := size + len(piece)) > MOST_TEXT:
                    raise Refusal(f"{path}: a run's listing or estimates may have {MOST_TEXT // 10**6} MB.")
                pieces.append(piece)
            return b"".join(pieces).decode()

        text, file = read_hashed(self.folder / path, path, self.place, whole)
        self.inputs.append(file)
        return text


def beside(file: str, name: str) -> str:
    """Where a path that stands in a file leads.

    >>> beside("runs/1/1.lst", "..\\\\data.csv"), beside("1.lst", "sdtab")
    ('runs/1/../data.csv', 'sdtab')
    """
    name = name.replace("\\", "/").removeprefix("./")
    return name if re.match(r"[A-Za-z]:/", name) else posixpath.join(posixpath.dirname(file), name)


def count_estimated(parameters: list[Parameter]) -> int | None:
    """How many parameters are not fixed, if that is known of each."""
    flags = [parameter.fixed for parameter in parameters]
    if None in flags:
        return None
    return flags.count(False)


def positive(value: float) -> float | None:
    """A standard error or a condition number, or None for what a program prints in place of one."""
    if 0 < value < float("inf"):
        return value
    return None


def number(text: str) -> float:
    """A number as Fortran prints it, or NaN.

    >>> number("1.5D+01"), number("2.0-100"), number("*****")
    (15.0, 2e-100, nan)
    """
    try:
        return float(_FORTRAN.sub("E", text, count=1))
    except ValueError:
        return float("nan")
