"""Which of a notebook's variables are its parameters.

A kernel keeps the variables of every cell that it ever ran, and knows no tags. Only `In`, the documented
list of its inputs, tells the variables of the `parameters` cell from papermill's, and from those of later cells.
"""

import ast
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

Statements = list[ast.stmt]
SOURCES = {"data", "run", "runs"}
"""The keys of which every chapter has one."""


@dataclass(frozen=True)
class Variables:
    """A notebook's variables, sorted by where they were set."""

    values: dict[str, Any]
    """As the setup cell would find them in a fresh kernel."""
    typed: dict[str, Any]
    """The values in the `parameters` cell."""
    injected: set[str]
    """The names that papermill set."""
    computed: set[str]
    """The names that code set between those and the setup."""


def literals(statements: Statements) -> dict[str, Any] | None:
    """The values in a cell of lines such as `name = literal value`, or None for any other cell."""
    values = {}
    for statement in statements:
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                try:
                    values[name] = ast.literal_eval(value)
                except (ValueError, TypeError):
                    return None
            case _:
                return None
    return values


def above_setup(variables: Mapping[str, Any], keys: Collection[str]) -> Variables:
    """Sort a notebook's `globals()`, while its setup cell runs."""
    sources = variables.get("In", ())
    if "_parameter_origin" in variables or not any(sources):
        # A build and nbval run each cell once, in a fresh kernel. The second keeps no history.
        return Variables(dict(variables), dict(variables), set(SOURCES), set())
    *earlier, current = map(_parsed, sources)
    start, end = _parameter_cells(sources[:-1], earlier, keys)
    typed = _typed(earlier[start]) if start < end else {}
    injected = _bound(earlier[start + 1 : end])
    calls = {ast.dump(statement) for statement in current if _sets_up(statement)}
    between = list(takewhile(lambda cell: calls.isdisjoint(map(ast.dump, cell)), earlier[end:]))
    opening = list(takewhile(lambda statement: not _sets_up(statement), current))
    computed = _bound([*between, opening, *([s] for s in current if _sets_up(s) and _is_compound(s))])
    computed |= _bound(earlier[start:end]) - {*typed, *injected}
    before = _bound(earlier[:start]) - {*typed, *injected}
    left_behind = (before | _bound(earlier[end + len(between) :])) - computed
    values = {name: value for name, value in variables.items() if name not in left_behind}
    for cell in earlier[start:end]:
        values |= {name: value for name, value in _typed(cell).items() if name in left_behind}
    return Variables(values, typed, injected, computed)


def _parameter_cells(sources: list[str], cells: list[Statements], keys: Collection[str]) -> tuple[int, int]:
    """The range of the history that holds the last run of the `parameters` cell, and papermill's after it."""
    start = end = 0
    for i, (source, cell) in enumerate(zip(sources, cells, strict=True)):
        names = set() if any(map(_sets_up, cell)) else set(_typed(cell))
        if source.startswith("# Parameters\n") and (start, end) == (i - 1, i):
            end += 1
        elif "parameter_file" in names or (
            SOURCES & names and len(names.intersection(keys)) > 1 and literals(cell) is not None
        ):
            start, end = i, i + 1
    return start, end


def _typed(cell: Statements) -> dict[str, Any]:
    return {name: value for statement in cell for name, value in (literals([statement]) or {}).items()}


def _parsed(source: str) -> Statements:
    with suppress(SyntaxError, ValueError):
        return ast.parse(source).body
    return []


def _sets_up(statement: ast.stmt) -> bool:
    return any(getattr(node, "attr", None) == "from_notebook" for node in ast.walk(statement))


def _is_compound(statement: ast.stmt) -> bool:
    """Whether a statement holds others. A loop, for one, may set a key on its way to the setup."""
    return hasattr(statement, "body")


def _bound(cells: Iterable[Statements]) -> set[str]:
    """The names that cells assign, import or define."""
    names = set()
    for node in (node for cell in cells for statement in cell for node in ast.walk(statement)):
        match node:
            case ast.Name(name, ast.Store()) | ast.FunctionDef(name) | ast.ClassDef(name):
                names.add(name)
            case ast.alias(name, alias):
                names.add(alias or name.partition(".")[0])
    return names
