"""What NONMEM printed in its listing: the counts of each problem, and how each of its steps ended."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from itertools import count

from pmxreport.data.cells import CLOCK
from pmxreport.data.dates import hours_of
from pmxreport.data.runs.control import Problem, problems_of
from pmxreport.data.runs.run import number
from pmxreport.faults import Refusal
from pmxreport.wording import listed

LAST = -1
LISTINGS = (".lst", ".res", ".out")
BANNER = "NONLINEAR MIXED EFFECTS MODEL PROGRAM (NONMEM)"
_PROBLEM = re.compile(r"\n PROBLEM NO\.: +(\d{1,6}) *\n")
_VALUE = r"[-+]?\d\.\d+(?:E[-+]\d+|[-+]\d{3})|NaN"
_NO_NEWS = re.compile(
    r"^NO\. OF|CUMULATIVE|ELAPSED|#CPUT|IS OUTPUT|REGARD THE|AFTER CHECKING|THIS MUST BE|^TOTAL|CONSTANT|^STOP TIME"
)
_COUNTS = {
    "record": "NO. OF DATA RECS IN DATA SET",
    "observation": "TOT. NO. OF OBS RECS",
    "individual": "TOT. NO. OF INDIVIDUALS",
}
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_INHERITED = ("INPUT", "DATA", "PK", "PRED", "ERROR", "THETAR")
_RANDOM = ("Stochastic", "Importance", "Bayes", "Monte Carlo")


@dataclass(frozen=True)
class Step:
    """One `$ESTIMATION` step, from its `#METH` line on."""

    text: str
    table: int | None
    """Its table's number in the `.ext` file."""

    @cached_property
    def method(self) -> str:
        return " ".join(self.text[:300].partition("\n")[0].split())

    @property
    def estimates(self) -> bool:
        return not re.search("Evaluation|Chain Method", self.method)

    @property
    def random(self) -> bool:
        return any(word in self.method for word in _RANDOM)

    @cached_property
    def _report(self) -> str:
        """From the end of the search to the objective value."""
        return self.text.partition("#TERM:")[2].partition("#OBJT")[0]

    @cached_property
    def ending(self) -> list[str]:
        """NONMEM's messages on how the search ended."""
        return _messages(re.split(r"ETABAR|SHRINK|shrink|#TERE", self._report, maxsplit=1)[0])

    @cached_property
    def covariance(self) -> list[str]:
        """Its messages on the covariance step."""
        return _messages(self._report.partition("#TERE:")[2].partition("\n1")[0])

    @property
    def has_errors(self) -> bool:
        return "STANDARD ERROR OF ESTIMATE" in self.text

    @property
    def objective(self) -> str:
        """The title of the objective value, which tells an objective function from SAEM's or a sampler's value."""
        return self.text.partition("#OBJT:")[2].partition("\n")[0]

    @property
    def eigenvalues(self) -> list[float]:
        """Those of the estimates' correlation matrix, if they were printed."""
        printed = re.findall(r"EIGENVALUES OF COR MATRIX[^\n]*((?:\n[-+*\d.E ]*(?=\n))+)", self.text)
        return [number(text) for text in re.findall(_VALUE, "".join(printed[:1]))]

    def rows(self, label: str) -> list[list[float]]:
        """The values after a label such as `ETABAR:`. Long rows wrap, and a mixture has a row for each component."""
        rows = re.findall(rf"\n (?:{label})((?:\s+(?:{_VALUE}|\d+(?=\s)))+)", self._report)
        return [[number(text) for text in row.split()] for row in rows]

    def shrinkage(self, effect: str) -> list[list[float]]:
        return self.rows(rf"{effect}(?:SHRINKSD\(%\)|shrink\(%\)):?")

    def printed(self, title: str) -> dict[str, float]:
        """The values under FINAL PARAMETER ESTIMATE or STANDARD ERROR OF ESTIMATE, by the `.ext` file's names.

        They have three digits. A row of dots, which stands for no value, is NaN.
        """
        section = self.text.partition(title)[2]
        section = re.split("STANDARD ERROR OF|COVARIANCE MATRIX OF|NONPARAMETRIC EST", section, maxsplit=1)[0]
        values: dict[str, float] = {}
        for kind in ("THETA", "OMEGA", "SIGMA"):
            parts = re.findall(
                rf"\n {kind} - (?:VECTOR|COV)(.*?)(?=\n (?:OMEGA|SIGMA) - |\n \*{{20}}|\Z)", section, re.S
            )
            texts = re.findall(rf"{_VALUE}|\.{{9}}", "".join(parts[:1]))
            values |= dict(zip(_names(kind), map(number, texts), strict=False))
        return values

    @property
    def printed_ofv(self) -> float:
        return number("".join(re.findall(r"#OBJV:\*+ *(\S*?) *\*", self.text)[:1]))


def _names(kind: str) -> Iterator[str]:
    """THETA1, THETA2 and so on, or the lower triangle of a matrix, row by row."""
    for row in count(1):
        if kind == "THETA":
            yield f"THETA{row}"
        else:
            yield from (f"{kind}({row},{column})" for column in range(1, row + 1))


@dataclass(frozen=True)
class Listing:
    """A listing, with the problem whose estimates are meant."""

    path: str
    version: str
    head: str
    """What stands before NONMEM's own output: a date, the control stream, and NM-TRAN's messages."""
    control: list[Problem]
    index: int
    """That problem's position, from 0."""
    text: str
    """Its output."""
    estimating: int
    """How many of the listing's problems have estimates."""

    @cached_property
    def problem(self) -> Problem:
        """The problem's records. Where it has no data or code of its own, it has those of the problem before."""
        own = self.control[self.index]
        for earlier in reversed(self.control[: self.index]):
            lacking = [name for name in _INHERITED if not own.all(name)]
            own = Problem(own.records + [record for record in earlier.records if record.name in lacking])
        return own

    def count(self, noun: str) -> int:
        """How many the run had of each `record`, `observation` or `individual`."""
        words = _COUNTS[noun]
        if not (found := re.search(rf"{re.escape(words)}: *(\d{{1,12}})", self.text)):
            raise Refusal(f'{self.path}: the line "{words}" is missing. Copy the listing again, whole.')
        return int(found[1])

    @cached_property
    def steps(self) -> list[Step]:
        parts = self.text.split("#METH:")
        numbers = (map(int, re.findall(r"#TBLN: *(\d{1,9})", before[-200:])) for before in parts)
        return [Step(text, max(n, default=None)) for text, n in zip(parts[1:], numbers, strict=False)]


def start_of(text: str) -> datetime | None:
    """When a run began, from the head of its listing. A date in figures alone could be day or month first."""
    stamp = text.partition("$")[0].upper()
    clock = re.search(CLOCK, stamp)
    date = re.search(r"Current Date: *(?P<day>\d+) (?P<month>\w{3}) (?P<year>\d{4})", text) or re.search(
        r"(?P<month>\w{3}) +(?P<day>\d+) [\d:]+ (\S+ )?(?P<year>\d{4})", stamp
    )
    if not (clock and date):
        return None
    with suppress(ValueError, OverflowError):
        month = _MONTHS.index(date["month"]) + 1
        return datetime(int(date["year"]), month, int(date["day"])) + timedelta(hours=hours_of(clock))
    return None


def read_listing(text: str, path: str, chosen: int | None) -> Listing:
    """The listing of a run that got as far as its estimates.

    `chosen` is a problem's number, from 1, or `LAST`.
    """
    head, banner, body = text.partition(BANNER)
    control = problems_of(head)
    if not banner:
        raise Refusal(_never_started(head, path), "Correct the model, run it again, and name its listing.")
    if not control:
        raise Refusal(
            f"{path}: the listing does not start with its control stream. Use the one that nmfe wrote."
        )
    version = " ".join(body[:200].partition("\n")[0].split()).removeprefix("VERSION ")
    _, *parts = _PROBLEM.split(body)
    outputs = list(zip(map(int, parts[::2]), parts[1::2], strict=True))
    estimating = [(n, output) for n, output in outputs if "#METH:" in output and 0 < n <= len(control)]
    if not estimating:
        raise Refusal(*_no_estimates(control, version, path))
    numbers = [str(n) for n, _ in estimating]
    if chosen == LAST:
        chosen = estimating[-1][0]
    if len(estimating) > 1:
        estimating = [(n, output) for n, output in estimating if n == chosen]
        if not estimating:
            raise Refusal(
                f"{path}: problems {listed(numbers, most=8)} each have estimates.",
                f"Say which is meant, as in `problem: {numbers[-1]}`.",
            )
    n, output = estimating[0]
    if len(estimating) > 1 or "#METH:" in "".join(output.split("SUBPROBLEM NO.:", 2)[2:]):
        raise Refusal(
            f"{path}: problem {n} is estimated several times, on subproblems or in a loop.",
            "Name a run that estimates once.",
        )
    listing = Listing(path, version, head, control, n - 1, output, len(numbers))
    last = listing.steps[-1]
    if "#OBJV:" not in last.text:
        fault = f"{path}: the run did not finish, and printed no final estimates."
        messages = re.findall(r"\n0([A-Z][^\n]*)", last.text[-20_000:])
        if messages and "ITERATION NO" not in messages[-1]:
            fault += f' Its last message is "{messages[-1].strip()}".'
        raise Refusal(fault, "Let it finish, or correct the model and run it again.")
    if "OPTIMALITY" in last.method:
        raise Refusal(
            f"{path}: this run evaluates a design ($DESIGN). Its parameters are assumed, and it has no observations.",
            "Name the run that estimated the model.",
        )
    records = listing.problem.all("ESTIMATION")
    asked = [record for record in records if not re.search(r"(?i)\bOMIT", record.code)]
    if len(listing.steps) < len(asked):
        raise Refusal(
            f"{path}: the run did not finish. The listing ends after {len(listing.steps)} of its {len(asked)} "
            "$ESTIMATION steps.",
            "Let it finish, or copy the listing again.",
        )
    return listing


def _never_started(head: str, path: str) -> str:
    if not problems_of(head):
        return f"{path}: this is not a NONMEM listing, nor the results of Monolix."
    error = re.search(r"(?i)AN ERROR WAS FOUND[^\n]*|[^\n]{0,80}\berror\b(?! *[$;])[:#][^\n]{0,80}", head)
    fault = f"{path}: NONMEM never started, as happens when the model fails to translate or compile."
    if error:
        fault += f' It says "{" ".join(error[0].split())}".'
    return fault


def _no_estimates(control: list[Problem], version: str, path: str) -> tuple[str, str]:
    fitting = [problem for problem in control if "ONLY" not in problem.code("SIMULATION").upper()]
    if not any(problem.all("ESTIMATION") for problem in fitting):
        does = "only simulates" if any(p.all("SIMULATION") for p in control) else "has no $ESTIMATION"
        return f"{path}: this run {does}, so it has no estimates.", "Name the run that estimated the model."
    if not re.match(r"[7-9]|\d\d", version):
        return f"{path}: this is a listing of NONMEM {version}.", "Run the model with NONMEM 7."
    return (
        f"{path}: the run stopped before its estimation began, so it has no estimates.",
        "Let it finish, or see the end of the listing for the cause.",
    )


def _messages(text: str) -> list[str]:
    """A message goes on in the lines below it that begin as the rest of a sentence does."""
    messages: list[str] = []
    for line in text.split("\n"):
        message = " ".join(line.removeprefix("0").split())
        if not message.isupper() or _NO_NEWS.search(message):
            continue
        if messages and re.match(r"(DUE|BUT|AND|AT|BECAUSE|INTERPRET)\b", message):
            messages[-1] += f" {message}"
        else:
            messages.append(message)
    return [message.rstrip(".") for message in messages]
