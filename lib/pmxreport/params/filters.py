"""The syntax of filters and formulas, which is checked with the other parameters, before any data are read."""

import ast
import re
import warnings
from collections.abc import Mapping

from pmxreport.params.model import Faults

MOST_CHARACTERS = 10_000
MOST_DEPTH = 50
MOST_DERIVED = 100
_ALLOWED = (
    *(ast.BoolOp, ast.And, ast.Or, ast.UnaryOp, ast.Not, ast.Invert, ast.USub, ast.UAdd),
    *(ast.Compare, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.In, ast.NotIn),
    *(ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow),
    *(ast.Name, ast.Load, ast.Constant, ast.List, ast.Tuple, ast.Set),
)
FUNCTIONS = ("exp", "log", "sqrt")
_TOKEN = re.compile(
    r"""  "[^"]*" | '[^']*' | `[^`]+` | \b(?i:exp|log|sqrt)\s*\( | &&? | \|\|? | [#\s≥≤≠⩾⩽−–] | \b[^\W\d]\w*
        | [‘’‚] (?P<single>.*?) [‘’'] (?!\w) | [“”„] (?P<double>.*?) [“”"]  # as a word processor sets quotes
        | (?<![\w.]) (?P<date> (19|20)\d\d ([-/]\d\d?){2} | (\d\d?[-/]){2} (19|20)\d\d ) (?![\w.])
    """,
    re.VERBOSE,
)
_SIGNS = {"≥": ">=", "⩾": ">=", "≤": "<=", "⩽": "<=", "≠": "!=", "−": "-", "–": "-"}
_SIGNS |= {"&": " and ", "&&": " and ", "|": " or ", "||": " or ", "#": "?"}  # to Python, # starts a comment
_WORDS = ("and", "or", "not", "in", "AND", "OR", "NOT", "IN")


class Filter:
    """A filter's syntax tree, of only columns, literals, comparisons, arithmetic and boolean operators."""

    def __init__(self, expression: str) -> None:
        """Raises `SyntaxError` with the cause, if it is no filter."""
        if len(expression) > MOST_CHARACTERS:
            raise SyntaxError(f"it is longer than {MOST_CHARACTERS:,} characters")
        self.columns: list[str] = []
        try:
            with warnings.catch_warnings(action="ignore"):
                self.tree = ast.parse(_TOKEN.sub(self._as_python, expression).strip(), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise SyntaxError("it is not well formed") from None
        self._check(self.tree, 0)
        if not self.columns:
            raise SyntaxError("it names no column")

    def _as_python(self, match: re.Match[str]) -> str:
        """As in pandas, & and | bind like `and` and `or`, and backticks hold any name."""
        token = match[0]
        if match.lastgroup:  # text. Without quotes, 2023-12-31 would be the number 1980
            return repr(match[match.lastgroup])
        if token in _SIGNS:
            return _SIGNS[token]
        if token.isspace():
            return " "
        if token[0] in "\"'":
            return token
        if token in _WORDS or token.endswith("("):
            return token.lower()
        if token.lower() in ("true", "false"):
            return token.capitalize()
        self.columns.append(token.strip("`"))
        return f" _{len(self.columns) - 1} "

    def _check(self, node: ast.AST, depth: int) -> None:
        if depth > MOST_DEPTH:
            raise SyntaxError(f"it is nested more than {MOST_DEPTH} deep")
        match node:
            case ast.Call(ast.Name(function), [argument], []) if function in FUNCTIONS:
                self._check(argument, depth + 1)
                return
        if not isinstance(node, _ALLOWED):
            raise SyntaxError(
                "it may hold only columns, values, comparisons, arithmetic, exp, log, sqrt, in, and, or and not"
            )
        if isinstance(node, ast.Name):
            if not re.fullmatch(r"_\d+", node.id):
                raise SyntaxError("it is not well formed")
            node.id = self.columns[int(node.id[1:])]
        for child in ast.iter_child_nodes(node):
            self._check(child, depth + 1)


def formula_faults(formulas: Mapping[str, str]) -> Faults:
    """What is wrong with the key `derive`. A formula may use the columns that are derived above it."""
    names = [name.casefold() for name in formulas]
    if len(names) > MOST_DERIVED:
        yield "derive", f"there may be {MOST_DERIVED} derived columns. Add the others to the data."
        return
    for i, (name, formula) in enumerate(formulas.items()):
        try:
            used = Filter(formula).columns
        except SyntaxError as error:
            fault = f"{name}: {formula[:200]} is not a formula: {error.msg}."
            yield "derive", f"{fault} Write it like `TIME // 24 + 1`, `WT / (HT / 100) ** 2` or `AGE >= 65`."
            continue
        if names[i] in names[:i]:
            yield "derive", f"{name} is derived twice. Keep one."
        elif names[i] in map(str.casefold, used):
            yield "derive", f"{name} is made from itself. Give the derived column another name."
        elif later := [column for column in used if column.casefold() in names[i:]]:
            yield "derive", f"{name} uses {later[0]}, which is derived below it. Put {later[0]} first."


def filter_faults(key: str, expression: str | None) -> Faults:
    if not expression:
        return
    try:
        Filter(expression)
    except SyntaxError as error:
        example = "DOSE >= 100 and SEX == 'F' and `Study no.` in [1, 2]"
        if re.search(r"%in%|!(?!=)", expression):
            example += " (R's %in% c(1, 2) is in [1, 2], and ! is not)."
        yield key, f"{expression[:200]} is not a filter: {error.msg}. Write it like: {example}"
