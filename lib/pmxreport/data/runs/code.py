"""What the code of a NONMEM model says of its parameters and observations.

Code can say one thing in many ways, so it is not matched against patterns. Its arithmetic is worked through for a
few trial values, and what comes out shows how each variable depends on them.
"""

import ast
import math
import operator
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from pmxreport.data.runs.control import Problem

MOST_LINES = 2_000
TRIALS = (-0.9, 0.2, 0.8)
UNKNOWN = 1.37
"""The value of each data item and amount. Unlike 0 and 1, it hides no term."""
_RECORDS = ("PK", "PRE", "PRED", "DES", "ERR", "ERROR")
_OPERATIONS: dict[type | str, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
    "EXP": math.exp,
    "LOG": math.log,
    "LOG10": math.log10,
    "SQRT": math.sqrt,
    "ABS": abs,
    "MAX": max,
    "MIN": min,
}
_STATEMENT = re.compile(r"(?:(ELSE)?IF\((.*)\)(?=[A-Z]))?(?:THEN|(\w+(?:\(\w+\))?)=([\w.+\-*/(),]+))")
_EQUALS = re.compile(r"(\w+)(?:\.EQN?\.|==)(\d{1,6})(?:\.0*)?(?!\d)")
_PLUS_ONE = re.compile(r"\(1\.?0*(E0+)?\+|\+1\.?0*(E0+)?\)")
_PARAMETER = re.compile(r"\b(?:THETA|ETA|EPS)_\d+\b")
Values = dict[str, float]


@dataclass(frozen=True)
class _Test:
    """A condition, as far as it asks whether data items have certain values."""

    equals: list[tuple[str, str]]
    held: bool = True

    def passes(self, given: Values) -> bool:
        answers = [given[name] == int(value) for name, value in self.equals if name in given]
        return not answers or any(answers) == self.held


@dataclass(frozen=True)
class _Line:
    name: str
    text: str
    tests: list[_Test]
    of_error: bool

    @cached_property
    def tree(self) -> ast.expr:
        return ast.parse(self.text, mode="eval").body


class Code:
    """The assignments of one problem. Every branch is taken, but for those that the trial values rule out."""

    def __init__(self, problem: Problem) -> None:
        self._inputs = {name.upper() for names in problem.inputs if "DROP" not in names for name in names}
        self._lines = list(_lines(problem))[:MOST_LINES]

    def role(self, name: str) -> str:
        """The line that first has a parameter such as THETA_3, without the numbers that another run may have changed."""
        own = re.compile(rf"\b{name}\b")
        found = (f"{line.name}={own.sub('?', line.text)}" for line in self._lines if own.search(line.text))
        return re.sub(r"\b(THETA|ETA|EPS|MU)_\d+", r"\1", next(found, ""))

    def transform(self, name: str) -> str | None:
        """`log` or `logit` of a THETA, `lognormal` of an ETA, or `proportional` or `lognormal` of an EPS.

        It is empty if the code has the parameter in none of these ways, and None if the code does not have it.
        """
        if not self.role(name):
            return None
        if name.startswith("EPS"):
            return self._of_error(name)
        series = self._series([{name: value} for value in TRIALS])
        odds = (values for place, values in series.items() if _PLUS_ONE.search(self._lines[place].text))
        if any(_slope(values, lambda p: math.log(p / (1 - p))) == 1 for values in odds):
            return "logit" * name.startswith("THETA")
        logs = [place for place, values in series.items() if _slope(values, lambda x: math.log(abs(x))) == 1]
        if name.startswith("THETA"):
            return "log" * bool(logs)
        # EXP(ETA(1)) on its own is a step towards another distribution, such as Box and Cox's.
        return "lognormal" * any(abs(series[place][0] - math.exp(TRIALS[0])) > 1e-9 for place in logs)

    @cached_property
    def scale(self) -> str | None:
        """`log` or `log10`, if the observation is modelled as that logarithm of the predicted amount."""
        amounts = [1e4 * math.exp(value) for value in TRIALS]
        names = {"F", *(name for line in self._lines for name in re.findall(r"\bA_\d+", line.text))}
        series = self._series([dict.fromkeys(names, amount) for amount in amounts])
        slopes = {_slope(series[place], float, 2) for place in self._observations if place in series}
        return "log" if 1 in slopes else "log10" if round(1 / math.log(10), 2) in slopes else None

    @cached_property
    def endpoint(self) -> str | None:
        """The data item by which `$ERROR` chooses between different predictions."""
        asked = [pair for line in self._lines if line.of_error for test in line.tests for pair in test.equals]
        for item in list(dict.fromkeys(name for name, _ in asked if name in self._inputs))[:20]:
            values = list({float(value) for name, value in asked if name == item})[:20]
            amounts = {f"A_{n}": UNKNOWN + n for n in range(1, 100)}
            found = [self._worked({item: value, **amounts}) for value in (*values, -1)]
            last = [[each[place] for place in self._observations if place in each][-1:] for each in found]
            if len({f"{value:.9g}" for values in last for value in values if value}) > 1:
                return item
        return None

    @cached_property
    def _observations(self) -> list[int]:
        """The lines that give Y a residual error. Others may give it a likelihood."""
        random, places = set[str](), []
        for place, line in enumerate(self._lines):
            if any(name in random or name.startswith("EPS_") for name in re.findall(r"\w+", line.text)):
                random.add(line.name)
                places += [place] * (line.name == "Y")
        return places

    def _of_error(self, name: str) -> str:
        step = 1e-6
        series = self._series([{name: 0}, {name: step}])
        for plain, moved in (series[place] for place in self._observations if place in series):
            if math.isclose((moved - plain) / step, plain, rel_tol=1e-4):
                return "proportional"
            if self.scale == "log" and math.isclose((moved - plain) / step, 1, rel_tol=1e-4):
                return "lognormal"
        return ""

    def _series(self, trials: list[Values]) -> dict[int, list[float]]:
        """The value of each line in each trial."""
        worked = [self._worked(given) for given in trials]
        places = (place for place in worked[0] if all(place in each for each in worked))
        return {place: [each[place] for each in worked] for place in places}

    def _worked(self, given: Values) -> dict[int, float]:
        known, found = dict(given), {}
        for place, line in enumerate(self._lines):
            # Such as IF (F.LE.0) IPRED=0, which is not the model.
            guard = known.get(line.name) and not re.search(r"\b[A-Z]\w*\b(?!\()", line.text)
            if not (guard or line.name in given) and all(test.passes(given) for test in line.tests):
                with suppress(
                    ArithmeticError, LookupError, RecursionError, SyntaxError, TypeError, ValueError
                ):
                    found[place] = known[line.name] = _value(line.tree, known)
        return found


def _lines(problem: Problem) -> Iterator[_Line]:
    """In capitals, and with THETA(1) as THETA_1."""
    replaced = re.findall(
        r"REPL\w*\s+(\w+(?:\(\w+\))?)\s*=\s*(\w+\(\d+\))", problem.code("ABBREVIATED").upper()
    )
    names = dict(replaced)
    for record in (record for record in problem.records if record.name in _RECORDS):
        blocks: list[list[_Test]] = []
        text = re.sub(r"&\n", "", re.sub(r";.*|[ \t]", "", record.text.upper()))
        for line in (line for line in text.split("\n") if len(line) < 500):
            line = re.sub(r"\w+\(\w+\)", lambda found: names.get(found[0], found[0]), line)
            line = re.sub(r"\w+", lambda found: names.get(found[0], found[0]), line)
            line = re.sub(r"\bETA\([A-Z]\w*\)", "0", line)  # that of the record's occasion
            line = re.sub(r"\b(THETA|ETA|EPS|A)\((\d+)\)", r"\1_\2", line.replace("ERR(", "EPS("))
            statement = _STATEMENT.fullmatch(re.sub(r"(?<![\w.])([\d.]+)D(?=[-+]?\d)", r"\1E", line))
            if blocks and line.startswith("ELSE"):
                blocks[-1] = [_Test(test.equals, held=False) for test in blocks[-1]]
            elif blocks and line == "ENDIF":
                blocks.pop()
            if not statement:
                continue
            tests = [_Test(_EQUALS.findall(statement[2] or ""))]
            if statement[3]:
                tests += [test for block in blocks[-20:] for test in block[-20:]]
                yield _Line(statement[3], statement[4], tests, record.name.startswith("ERR"))
            elif statement[1] and blocks:
                blocks[-1] += tests
            else:
                blocks.append(tests)


def _value(node: ast.expr, known: Values) -> float:
    match node:
        case ast.Constant(value=int() | float() as value):
            return float(value)
        case ast.Name(id=name) if name not in known and _PARAMETER.fullmatch(name):
            return 0.3 + int(name[6:]) / 1000 if name.startswith("THETA") else 0
        case ast.Name(id=name):
            return known.get(name, UNKNOWN)
        case ast.BinOp(left, op, right):
            return _OPERATIONS[type(op)](_value(left, known), _value(right, known))
        case ast.UnaryOp(op, operand):
            return _OPERATIONS[type(op)](_value(operand, known))
        case ast.Call(func=ast.Name(id=name), args=arguments):
            function = _OPERATIONS.get(name) or _OPERATIONS[name[1:]]  # as DEXP and PLOG
            return function(*(_value(argument, known) for argument in arguments))
    raise ValueError


def _slope(values: list[float], link: Callable[[float], float], decimals: int = 8) -> float | None:
    """Of the linked values against the trial values, if they lie on a straight line."""
    try:
        start, *linked = map(link, values)
    except (ArithmeticError, ValueError):
        return None
    slopes = {round((y - start) / (x - TRIALS[0]), decimals) for x, y in zip(TRIALS[1:], linked, strict=True)}
    return slopes.pop() if len(slopes) == 1 else None
