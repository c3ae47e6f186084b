"""What the code of a NONMEM model says of its parameters and observations.

Nothing here solves a model. A parameter's scale is read off its own line, and `$ERROR` is worked through with
made-up amounts only to see which way its conditions go.
"""

import ast
import re
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np

from pmxreport import vocabulary
from pmxreport.data.runs.control import Problem
from pmxreport.vocabulary import LIKELIHOOD

MOST_LINES, LONGEST_LINE, DEEPEST_BLOCK = 5_000, 1_000, 50
_AT_ESTIMATION = {"ICALL": 2, "COMACT": 0, "NPDE_MODE": 0, LIKELIHOOD: 0}
_SPELLINGS = {
    **{".EQ.": "==", ".EQN.": "==", ".NE.": "!=", ".NEN.": "!=", "/=": "!=", ".GT.": ">", ".GE.": ">="},
    **{".LT.": "<", ".LE.": "<=", ".AND.": " and ", ".OR.": " or ", ".NOT.": " not "},
}
_OPERATIONS: dict[type | str, Callable[..., Any]] = {
    **{ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide, ast.Pow: np.power},
    **{ast.USub: np.negative, ast.UAdd: np.positive, ast.And: np.minimum, ast.Or: np.maximum},
    **{ast.Eq: np.equal, ast.NotEq: np.not_equal, ast.Gt: np.greater, ast.GtE: np.greater_equal},
    **{ast.Lt: np.less, ast.LtE: np.less_equal, ast.Not: lambda truth: 1 - truth},
    **{"EXP": np.exp, "LOG": np.log, "LOG10": np.log10, "SQRT": np.sqrt, "ABS": np.abs},
}
_ASSIGNMENT = re.compile(r"(?:IF(\(.*\)))?([A-Z]\w*(?:\(\w+\))?)=([^=]+)")
_BRANCH = re.compile(r"(?:ELSE)?IF(\(.*\))THEN|ELSE")
_LOGITS = re.compile(
    r"EXP\((.+)\)/\((?:1\+EXP\(\1\)|EXP\(\1\)\+1)\)|1/\(1\+(?:EXP\(-(\w+|\(.+\))\)|1/EXP\((.+)\))\)"
)
_ODDS = re.compile(r"(?:(\w+)|\b1)/\((?:1\+(\w+)|(\w+)\+1)\)")
Values = Mapping[str, Any]


@dataclass(frozen=True)
class _Line:
    """One assignment, in capitals and with THETA(1) as THETA_1."""

    name: str
    text: str
    conditions: tuple[str, ...]
    """All of these must hold for it to be carried out."""
    record: str

    @cached_property
    def tree(self) -> ast.expr:
        return _parsed(self.text)

    @cached_property
    def condition(self) -> ast.expr:
        return _parsed(" and ".join(self.conditions) or "1")

    @cached_property
    def names(self) -> set[str]:
        """The variables on its right side."""
        return _names_in(self.text)


class Code:
    """The assignments in `$PK`, `$ERROR` and `$PRED` of one problem."""

    def __init__(self, problem: Problem) -> None:
        self._items = problem.items
        self._lines = list(_lines(problem))[:MOST_LINES]
        self._reports_other_thetas = bool(problem.all("THETAR"))

    def role(self, symbol: str) -> str:
        """The line that first has a parameter such as THETA_3, without the numbers that another run may have changed."""
        own = re.compile(rf"\b{symbol}\b")
        found = (f"{line.name}={own.sub('?', line.text)}" for line in self._lines if symbol in line.names)
        return re.sub(r"\b(THETA|ETA|EPS|MU)_\d+", r"\1", next(found, ""))

    def transform(self, symbol: str) -> str | None:
        """`log` or `logit` of a THETA, `lognormal` of an ETA, or `proportional` or `lognormal` of an EPS.

        It is None unless the parameter's own line has just that form, as `CL = EXP(MU_1 + ETA(1))` has.
        """
        if symbol.startswith("EPS"):
            return self._error_transform(symbol)
        if symbol.startswith("THETA") and self._reports_other_thetas:
            return None
        return self._transforms.get(symbol)

    @cached_property
    def _transforms(self) -> dict[str, str | None]:
        """A parameter is followed through the lines that only add to it. The next line that has it decides."""
        odds = {name for line in self._lines for found in _ODDS.findall(_plain(line.text)) for name in found}
        sums: dict[str, set[str]] = {}  # each variable's THETAs and ETAs that are terms of their own
        transforms: dict[str, str | None] = {}

        def terms_of(node: ast.expr) -> set[str]:
            names = [term.id for term in _parts(node, ast.Add) if isinstance(term, ast.Name)]
            own = {name for name in names if re.fullmatch(r"(TH)?ETA_\d+", name)}
            return own.union(*(sums.get(name, ()) for name in names))

        for line in self._lines:
            added = set() if line.conditions else terms_of(line.tree)
            if not line.conditions:
                for symbol, transform in _transforms_in(line, terms_of):
                    transforms.setdefault(symbol, None if line.name in odds else transform)
            for symbol in line.names.union(*(sums.get(name, ()) for name in line.names)) - added:
                transforms.setdefault(symbol, None)
            if not line.conditions:
                sums[line.name] = added
        return transforms

    def _error_transform(self, symbol: str) -> str | None:
        """Compare the slope of Y in an EPS with Y itself, on the line that has both.

        NONMEM estimates with that slope alone, so `Y = F * EXP(EPS(1))` is a proportional error too.
        """
        same: dict[str, Any] = {}  # variables that only repeat another, as in W = IPRED
        for line in self._lines:
            if line.name == "Y" and symbol in line.names:
                plain, moved = (_value(line.tree, same | {symbol: step}, _made_up) for step in (0, 1e-6))
                if np.isclose((moved - plain) / 1e-6, plain, rtol=1e-4):
                    return "proportional"
                if np.isclose((moved - plain) / 1e-6, 1, rtol=1e-4) and self.scale == "log":
                    return "lognormal"
                return None
            if isinstance(line.tree, ast.Name):
                same[line.name] = _value(line.tree, same, _made_up)
            elif line.names:
                same.pop(line.name, None)
        return None

    @cached_property
    def scale(self) -> str | None:
        """`log` or `log10` if Y is always that logarithm plus an error, `mixed` if it may be, and else None."""
        wanted, kinds = {"Y"}, set[str]()
        assigned = {line.name for line in self._of_observations}
        for line in reversed(self._of_observations):
            if line.name not in wanted or not line.names:  # a constant only guards against LOG(0)
                continue
            if line.name == "Y" and not line.names & self._random:  # a likelihood
                continue
            if not line.conditions:
                wanted.remove(line.name)
            for term in _parts(line.tree, ast.Add):
                if any(name.startswith("EPS_") for name in _names_in(ast.unparse(term))):
                    continue
                for factor in _parts(term, ast.Mult, ast.Div):
                    if isinstance(factor, ast.Name) and factor.id in assigned:
                        wanted.add(factor.id)
                    elif not isinstance(factor, ast.Constant):
                        kinds.add(_scale_of(factor, term))
        if kinds <= {"linear"}:
            return None
        return kinds.pop() if len(kinds) == 1 else "mixed"

    @cached_property
    def _of_observations(self) -> list[_Line]:
        return [line for line in self._lines if line.record != "PK"]

    @cached_property
    def _random(self) -> set[str]:
        """Each EPS, and the variables that have one in them."""
        random = {name for line in self._lines for name in line.names if name.startswith("EPS_")}
        for line in self._lines:
            if line.names & random:
                random.add(line.name)
        return random

    @cached_property
    def switches(self) -> list[str]:
        """The data items by which the code may choose between outcomes, as `$INPUT` spells them.

        They are those that `$ERROR` has, or the lines of `$PRED` that give Y or IPRED, but for the usual covariates.
        """
        lines = [
            line for line in self._lines if line.record == "ERROR" or re.fullmatch(r"Y|IPRED?", line.name)
        ]
        names = _names_in(" ".join(text for line in lines for text in (line.text, *line.conditions)))
        roles = vocabulary.COVARIATE, vocabulary.CATEGORY, vocabulary.LIMIT_FLAG, vocabulary.LOWER_LIMIT
        others = ("ID", "DV", "MDV", "EVID", "AMT")
        return [
            spelt
            for name, spelt in self._items.items()
            if name in names and name not in others and not any(role.matches(name) for role in roles)
        ]

    @cached_property
    def tested(self) -> set[str]:
        """The data items that the code has, in capitals."""
        texts = (text for line in self._lines for text in (line.text, *line.conditions))
        return _names_in(" ".join(texts)).intersection(self._items)

    def typical(self, variable: str, thetas: Values, items: Mapping[str, float | str]) -> float:
        """A variable's value with every random effect at 0. It is NaN where more than these data items decides."""
        if self._reports_other_thetas:
            return np.nan
        known = {name.upper(): float(value) for name, value in items.items() if not isinstance(value, str)}
        known |= {name: 0 for line in self._lines for name in line.names if name.startswith("ETA_")}
        return float(
            _carried_out(self._lines, known | {**thetas}, lambda name: np.nan).get(variable.upper(), np.nan)
        )

    def typical_formulas(self) -> dict[str, list[str]]:
        """Each parameter's formula, made from its own lines with the random effects at 0.

        A parameter is a variable whose line has a THETA or ETA, and which no such line uses. A variable that is
        set under a condition stays in the formula by name, and its lines follow.
        """
        formulas: dict[str, str] = {}
        branches: dict[str, list[str]] = {}
        uses: dict[str, set[str]] = {}
        parameters: set[str] = set()

        def expanded(text: str) -> str:
            text = re.sub(r"\b[A-Z]\w*\b", lambda found: formulas.get(found[0], found[0]), text)
            return re.sub(r"\*EXP\(ETA_\w+\)|\+ETA_\w+\b(?![*/])", "", text)[:LONGEST_LINE]

        for line in (line for line in self._lines if line.record != "ERROR"):
            if isinstance(line.tree, ast.Name) and line.text.startswith("ETA_"):  # as for each occasion
                formulas[line.name] = line.text
            elif line.conditions:
                earlier = [f"{line.name} = {formulas.pop(line.name)}"] if line.name in formulas else []
                condition = expanded(" and ".join(part for part in line.conditions if part != "1"))
                branches.setdefault(line.name, earlier).append(
                    f"if {condition}: {line.name} = {expanded(line.text)}"
                )
            else:
                formulas[line.name] = f"({expanded(line.text)})"
            uses[line.name] = line.names.union(*(uses.get(name, ()) for name in line.names))
            if any("ETA_" in name for name in line.names):
                parameters = parameters - uses[line.name] | {line.name}
        found = {}
        for name in dict.fromkeys(line.name for line in self._lines if line.name in parameters):
            formula = ast.unparse(_parsed(re.sub(r"\bETA_\w+", "0", formulas.get(name, name))))
            found[name] = [
                formula,
                *(text for used in sorted(_names_in(formula)) for text in branches.get(used, ())),
            ]
        return found

    def separates(self, item: str, values: np.ndarray, record: Values) -> bool:
        """Whether a record's prediction depends on which of these values a data item has."""
        found = _carried_out(self._of_observations, {**record, item.upper(): values}, _made_up)
        predictions, flags, _ = np.broadcast_arrays(found.get("Y", 0), found[LIKELIHOOD], values)
        predictions = predictions[(flags == 0) & (predictions != _made_up("Y"))]
        return not np.allclose(predictions, predictions[:1], rtol=1e-9, atol=0, equal_nan=True)

    @property
    def has_likelihoods(self) -> bool:
        """Whether Y may be a likelihood in some records."""
        return any(line.name == LIKELIHOOD and line.text.strip("0.") for line in self._lines)

    @property
    def censors(self) -> bool:
        """Whether the code has the normal distribution function, with which M3 fits samples below the limit."""
        return any("PHI(" in line.text for line in self._lines)

    def likelihood_flags(self, items: Values) -> Any:
        """F_FLAG in each record, from the records' data items. It is NaN where more than those decides."""
        return _carried_out(self._lines, items, lambda name: np.nan)[LIKELIHOOD]


def _transforms_in(line: _Line, terms_of: Callable[[ast.expr], set[str]]) -> Iterator[tuple[str, str]]:
    """The parameters that one line has on the log or logit scale. A sum of several THETAs has none of them so."""
    if logit := _LOGITS.fullmatch(_plain(line.text)):
        thetas = [name for name in terms_of(_parsed(max(logit.groups(""), key=len))) if "THETA" in name]
        if len(thetas) == 1:
            yield thetas[0], "logit"
        return
    factors = _parts(line.tree, ast.Mult)
    for factor in factors:
        match factor:
            case ast.Call(func=ast.Name(id="EXP"), args=[exponent]):
                terms = terms_of(exponent)
                thetas = [name for name in terms if "THETA" in name]
                if len(thetas) == 1 and factor is factors[0]:
                    yield thetas[0], "log"
                # EXP(ETA(1)) on its own is a step towards another distribution, such as Box and Cox's.
                if len(factors) > 1 or thetas or not isinstance(exponent, ast.Name):
                    yield from ((name, "lognormal") for name in terms.difference(thetas))


def _scale_of(factor: ast.expr, term: ast.expr) -> str:
    match factor:
        case ast.Call(func=ast.Name(id="LOG" | "LOG10" as function)):
            is_odds = "/(1-" in _plain(ast.unparse(factor))
            return function.lower() if factor is term and not is_odds else "mixed"
    return "linear"


def _parts(node: ast.expr, *operations: type) -> list[ast.expr]:
    """The terms of a sum, or the factors of a product."""
    parts, rest = [], [node]
    while rest:
        part = rest.pop()
        if isinstance(part, ast.BinOp) and isinstance(part.op, operations):
            rest += [part.right, part.left]
        else:
            parts.append(part)
    return parts


def _plain(text: str) -> str:
    """An expression without spaces, and with 1.0 as 1."""
    return re.sub(r"(?<![\w.])1\.0*(E\+?0+)?(?![\w.])", "1", text.replace(" ", ""))


def _names_in(text: str) -> set[str]:
    return set(re.findall(r"(?<![\w.])[A-Z]\w*\b(?!\()", text))


def _parsed(text: str) -> ast.expr:
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        return ast.parse(text.strip(), mode="eval").body
    return ast.Constant(np.nan)


def _lines(problem: Problem) -> Iterator[_Line]:
    replaced = dict(
        re.findall(r"REPL\w*\s+(\w+(?:\(\w+\))?)\s*=\s*(\w+\(\d+\))", problem.code("ABBREVIATED").upper())
    )
    for record in (record for record in problem.records if record.name in ("PK", "ERROR", "PRED")):
        blocks: list[list[str]] = []  # for each open IF, the conditions of its branches so far
        text = re.sub(r"&\n", "", re.sub(r";.*|[ \t]", "", record.text.upper()))
        for line in (_respelt(line[:LONGEST_LINE], replaced) for line in text.split("\n")):
            if branch := _BRANCH.fullmatch(line):
                if not (blocks and line.startswith("ELSE")):
                    blocks.append([])
                blocks[-1].append(branch[1] or "1")
            elif line == "ENDIF":
                blocks = blocks[:-1]
            elif assignment := _ASSIGNMENT.fullmatch(line):
                conditions = [block[-1] for block in blocks] + list(filter(None, [assignment[1]]))
                conditions += [f"(not {failed})" for block in blocks for failed in block[:-1]]
                yield _Line(assignment[2], assignment[3], tuple(conditions[-DEEPEST_BLOCK:]), record.name)


def _respelt(line: str, replaced: dict[str, str]) -> str:
    """A line of Fortran as Python would parse it."""
    line = re.sub(r"\w+\(\w+\)", lambda found: replaced.get(found[0], found[0]), line)
    line = re.sub(r"\w+", lambda found: replaced.get(found[0], found[0]), line)
    line = re.sub(r"\.[A-Z]{2,3}\.|/=", lambda found: _SPELLINGS.get(found[0], found[0]), line)
    line = re.sub(r"\b(THETA|ETA|EPS|A)\((\w+)\)", r"\1_\2", re.sub(r"\bERR\(", "EPS(", line))
    line = re.sub(r"\b[DP](EXP|LOG|LOG10|SQRT|ABS)\(", r"\1(", line)
    return re.sub(r"(?<![\w.])([\d.]+)D(?=[-+]?\d)", r"\1E", line)


def _made_up(name: str) -> float:
    """A value of its own between 1 and 2 for each amount and parameter, and 0 for a residual error."""
    if name.startswith("EPS_"):
        return 0
    return 1 + zlib.crc32(name.encode()) / 2**32


def _carried_out(lines: list[_Line], items: Values, other: Callable[[str], float]) -> dict[str, Any]:
    """The variables after the lines, for all records at once. `other` gives those that have no value yet."""
    known = {**_AT_ESTIMATION, **items}
    for line in lines:
        holds, new = _value(line.condition, known, other), _value(line.tree, known, other)
        old = known.get(line.name, other(line.name))
        known[line.name] = np.select([holds == 1, (holds == 0) | (new == old)], [new, old], np.nan)
    return known


@np.errstate(all="ignore")
def _value(node: ast.expr, known: Values, other: Callable[[str], float]) -> Any:
    """An expression's value. A condition gives 1 or 0, and what cannot be worked out gives NaN."""

    def value(node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=int() | float() as number):
                return float(number)
            case ast.Name(id=name):
                return known.get(name, other(name))
            case ast.BinOp(left, operation, right):
                return _OPERATIONS[type(operation)](value(left), value(right))
            case ast.UnaryOp(operation, operand):
                return _OPERATIONS[type(operation)](value(operand))
            case ast.Compare(left, [operation], [right]):
                a, b = value(left), value(right)
                return np.where(np.isnan(a + b), np.nan, _OPERATIONS[type(operation)](a, b))
            case ast.BoolOp(operation, operands):
                # An unknown truth lies between false and true, so that false and unknown is false.
                truth = reduce(
                    _OPERATIONS[type(operation)], (np.nan_to_num(value(part), nan=0.5) for part in operands)
                )
                return np.where(truth == 0.5, np.nan, truth)
            case ast.Call(func=ast.Name(id=name), args=[argument]) if name in _OPERATIONS:
                return _OPERATIONS[name](value(argument))
        return other(ast.unparse(node))

    with suppress(KeyError, OverflowError, RecursionError):
        return value(node)
    return np.nan
