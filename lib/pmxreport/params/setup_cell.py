"""Setting a notebook up: which of its variables are parameters, what its cell may set, and whether that failed.

A kernel keeps the variables of every cell that it ever ran, and knows no tags. Only `In`, the documented
list of its inputs, tells the variables of the `parameters` cell from papermill's, and from those of later cells.
"""

import ast
import secrets
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from pmxreport.faults import Refusal, nearest
from pmxreport.params.model import Coercion, Model
from pmxreport.wording import listed

Statements = list[ast.stmt]
SOURCES = {"data", "run", "runs"}
"""The keys of which every chapter has one."""
_LITERAL = (str, float, int, list, tuple, dict)
KERNEL = "pmxreport_kernel"
"""The key of an output's metadata by which an export tells the outputs of one kernel from those of the next."""
_THIS_KERNEL = secrets.token_hex(4)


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


def literals(source: str) -> dict[str, Any] | None:
    """The values in a cell of lines such as `name = literal value`, or None for any other cell."""
    with suppress(SyntaxError, ValueError):
        cell = ast.parse(source).body
        if all(_typed([statement]) for statement in cell):
            return _typed(cell)
    return None


def _typed(cell: Statements) -> dict[str, Any]:
    """The values that its lines of that form give."""
    values = {}
    for statement in cell:
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                with suppress(ValueError, TypeError):
                    values[name] = ast.literal_eval(value)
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
    # A statement that holds others, such as a loop, may set a key on its way to the setup.
    opening += [statement for statement in current if _sets_up(statement) and hasattr(statement, "body")]
    computed = _bound([*between, opening])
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
        has_keys = SOURCES & names and len(names.intersection(keys)) > 1
        if source.startswith("# Parameters\n") and (start, end) == (i - 1, i):
            end += 1
        elif "parameter_file" in names or (has_keys and literals(source)):
            start, end = i, i + 1
    return start, end


def _parsed(source: str) -> Statements:
    with suppress(SyntaxError, ValueError):
        return ast.parse(source).body
    return []


def _sets_up(statement: ast.stmt) -> bool:
    return any(getattr(node, "attr", None) == "from_notebook" for node in ast.walk(statement))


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


def reconcile(
    model: type[Model],
    cell: Mapping[str, Any],
    values: Mapping[str, Any],
    origin: str,
    set_later: Collection[str] = (),
) -> list[str]:
    """The keys whose default in an own notebook's cell gives way to `values`. Any other contradiction is refused.

    A shipped notebook has no defaults, so a value that was typed into its cell is meant to count, as is one `set_later`.
    """
    filed = {key.lower(): value for key, value in values.items() if value is not None}
    read = Coercion("").value
    keys = [
        key
        for key, entry in model.fields().items()
        if cell.get(key) is not None
        and key in filed
        and read(cell[key], entry.type, key) != read(filed[key], entry.type, key)
    ]
    is_shipped = "notebook" in filed and not str(filed["notebook"]).lower().endswith(".ipynb")
    if refused := [key for key in keys if is_shipped or key in set_later]:
        raise Refusal(
            f"{origin}: the parameter file and the notebook's parameters cell set {listed(refused)} differently.",
            "Keep the value that you want in the file, and remove it from the notebook.",
        )
    return keys


def refuse_near_misses(
    model: type[Model], variables: Mapping[str, Any], given: Collection[str], place: str = ""
) -> None:
    """papermill injects a misspelt key with only a warning, and the real one would keep its default."""
    unset = [key for key in model.fields() if key not in given]
    for name, value in variables.items():
        candidate = name not in model.fields() and name[0] != "_" and isinstance(value, _LITERAL)
        if candidate and (meant := nearest(name, unset, cutoff=0.85)):
            raise Refusal(f"{place}{name} is not a known parameter. Did you mean {meant}? If not, rename it.")


@dataclass
class SetupCell:
    """The state of the cell that reads a notebook's parameters and data.

    After a failure, the variables still hold the numbers of the run before.
    """

    shell: Any = None
    """IPython's, once a notebook has asked for its parameters."""
    params: object = None
    """What it was last given."""
    running: bool = False
    failed: bool = False

    def attach(self, shell: Any) -> None:
        """Start afresh, as a notebook asks for its parameters."""
        if shell is not self.shell and hasattr(shell, "kernel"):
            shell.display_pub.register_hook(_with_kernel_named)
            shell.displayhook.register_hook(_with_kernel_named)
        self.shell, self.params = shell, None
        self.begin()

    def begin(self) -> None:
        """The cell that is running sets the notebook up, unless it fails."""
        if self.shell is not None:
            self.running, self.failed = True, False
            self.shell.events.register("post_run_cell", self._end)

    def _end(self, result: Any) -> None:
        """A setup cell can also fail before it comes to ask for its parameters."""
        if self.running:
            self.failed = not result.success
        elif result is not None and not result.success and ".from_notebook(" in result.info.raw_cell:
            self.failed = True
        self.running = False

    def require(self) -> None:
        if self.failed:
            raise Refusal(
                "The cell that reads the parameters and the data failed, so these would be the previous numbers.",
                "Mend what it says, and run it again.",
            )


def _with_kernel_named(message: dict[str, Any]) -> dict[str, Any]:
    content = message["content"]
    if "data" in content:
        content["metadata"] = {**content.get("metadata", {}), KERNEL: _THIS_KERNEL}
    return message


SETUP = SetupCell()
