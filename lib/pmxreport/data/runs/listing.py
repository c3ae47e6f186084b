"""What NONMEM printed in its listing: the counts of each problem, and how each of its steps ended."""

import re
from dataclasses import dataclass
from functools import cached_property

from pmxreport.data.runs.control import Problem, problems_of
from pmxreport.data.runs.files import number
from pmxreport.faults import Refusal
from pmxreport.wording import listed

BANNER = "NONLINEAR MIXED EFFECTS MODEL PROGRAM (NONMEM)"
_PROBLEM = re.compile(r"\n PROBLEM NO\.: +(\d{1,6}) *\n")
_VALUE = r"[-+]?\d\.\d+(?:E[-+]\d+|[-+]\d{3})|NaN"
_NO_NEWS = re.compile(
    r"^NO\. OF|CUMULATIVE|ELAPSED|#CPUT|IS OUTPUT|REGARD THE|AFTER CHECKING|THIS MUST BE|^TOTAL|CONSTANT|^STOP TIME"
)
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

    @property
    def finished(self) -> bool:
        return "#OBJV:" in self.text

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
    def last_words(self) -> str:
        """Of a step that broke off: its last message."""
        said = re.findall(r"\n0([A-Z][^\n]*)", self.text[-20_000:])
        return next(
            (f' Its last message is "{text.strip()}".' for text in said[-1:] if "ITERATION NO" not in text),
            "",
        )

    def rows(self, label: str) -> list[list[float]]:
        """The values after a label such as `ETABAR:`. Long rows wrap, and a mixture has a row for each component."""
        rows = re.findall(rf"\n (?:{label})((?:\s+(?:{_VALUE}|\d+(?=\s)))+)", self._report)
        return [[number(text) for text in row.split()] for row in rows]

    def shrinkage(self, effect: str) -> list[list[float]]:
        return self.rows(rf"{effect}(?:SHRINKSD\(%\)|shrink\(%\)):?")

    def printed(self, kind: str) -> list[float]:
        """The final THETAs, or the lower triangle of OMEGA or SIGMA, to the three digits that the listing has."""
        final = self.text.partition("FINAL PARAMETER ESTIMATE")[2].partition("STANDARD ERROR OF")[0]
        part = re.search(
            rf"\n {kind} - (?:VECTOR|COV)(.*?)(?=\n (?:OMEGA|SIGMA) - |\n \*{{20}}|\Z)", final, re.S
        )
        return [number(text) for text in re.findall(_VALUE, part[1])] if part else []

    @property
    def printed_ofv(self) -> float:
        found = re.search(r"#OBJV:\*+ *(\S*?) *\*", self.text)
        return number(found[1] if found else "")


@dataclass(frozen=True)
class Listing:
    """A listing, with the problem whose estimates are meant."""

    path: str
    version: str
    control: list[Problem]
    index: int
    """That problem's position, from 0."""
    text: str
    """Its output."""

    @property
    def problem(self) -> Problem:
        """Without `$INPUT` or `$DATA` of its own, it has those of the problem before."""
        own = self.control[self.index]
        for earlier in reversed(self.control[: self.index]):
            lacking = [name for name in ("INPUT", "DATA") if not own.all(name)]
            own = Problem(own.records + [record for record in earlier.records if record.name in lacking])
        return own

    def count(self, words: str) -> int:
        if not (found := re.search(rf"{re.escape(words)}: *(\d{{1,12}})", self.text)):
            raise Refusal(f'{self.path}: the line "{words}" is missing. Copy the listing again, whole.')
        return int(found[1])

    @cached_property
    def steps(self) -> list[Step]:
        parts = self.text.split("#METH:")
        numbers = (re.findall(r"#TBLN: *(\d{1,9})", before[-200:]) for before in parts)
        return [Step(text, int(n[-1]) if n else None) for text, n in zip(parts[1:], numbers, strict=False)]


def read_listing(text: str, path: str, chosen: int | None) -> Listing:
    """The listing of a run that got as far as its estimates. `chosen` is a problem's number, from 1."""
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
    listing = Listing(path, version, control, n - 1, output)
    if not (last := listing.steps[-1]).finished:
        raise Refusal(
            f"{path}: the run did not finish, and printed no final estimates.{last.last_words}",
            "Let it finish, or correct the model and run it again.",
        )
    return listing


def _never_started(head: str, path: str) -> str:
    if not problems_of(head):
        return f"{path}: this is not a NONMEM listing, nor the results of Monolix."
    error = re.search(r"(?i)AN ERROR WAS FOUND[^\n]*|[^\n]{0,80}\berror\b(?! *[$;])[:#][^\n]{0,80}", head)
    said = f' It says "{" ".join(error[0].split())}".' if error else ""
    return f"{path}: NONMEM never started, as happens when the model fails to translate or compile.{said}"


def _no_estimates(control: list[Problem], version: str, path: str) -> tuple[str, str]:
    if not any(problem.all("ESTIMATION") for problem in control):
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
        said = " ".join(line.removeprefix("0").split())
        if not said.isupper() or _NO_NEWS.search(said):
            continue
        if messages and re.match(r"(DUE|BUT|AND|AT|BECAUSE|INTERPRET)\b", said):
            messages[-1] += f" {said}"
        else:
            messages.append(said)
    return [message.rstrip(".") for message in messages]
