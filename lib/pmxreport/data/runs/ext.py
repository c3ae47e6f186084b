"""NONMEM's files of estimates: the `.ext` file, and the matrices in `.cov` and `.cor`."""

import math
import re
from dataclasses import dataclass
from itertools import combinations

from pmxreport.data.runs.run import number
from pmxreport.faults import Refusal

FINAL, ERRORS, CONDITION, FIXED = 0, 1, 3, 6
"""The last digit of the special rows, from iteration −1000000000 on."""
_FIELD = re.compile(r"(?:\(\d+,\d+\)|[^\s,;])+")
_SPECIAL = re.compile(r"-100000000(\d)(?=[\s,;])([^\n]*)")


@dataclass(frozen=True)
class Estimates:
    """What one step estimated, by the parameters' names."""

    final: dict[str, float]
    errors: dict[str, float]
    fixed: dict[str, float]
    """1 for a fixed parameter. It is empty where the files have no such flags."""
    objective: float
    condition_number: float


def _table(text: str, wanted: int | None) -> str:
    """The table of that number, from its title on. Without a number, the last."""
    _, *tables = text.split("TABLE NO.")
    titled = (table for table in reversed(tables) if wanted is None or re.match(rf" *{wanted}\b", table))
    return next(titled, "")


def read_ext(text: str, wanted: int | None, path: str) -> Estimates:
    _, header, body = f"{_table(text, wanted)}\n\n".split("\n", 2)
    first, *names = _FIELD.findall(header) or [""]
    rows = {}
    for found in _SPECIAL.finditer(body):
        if body[body.rfind("\n", 0, found.start()) + 1 : found.start()].strip():
            continue
        values = _FIELD.findall(found[2])
        if len(values) != len(names):
            raise Refusal(f"{path}: a row of estimates is cut short or damaged. Copy the file again, whole.")
        rows[int(found[1])] = dict(zip(names, map(number, values), strict=True))
    if first != "ITERATION" or FINAL not in rows or len(names) < 2:
        raise Refusal(
            f"{path}: it has no final estimates of the listing's last step.",
            "Copy it from the same run. Or remove it, and the listing's three digits are used.",
        )
    objective = rows[FINAL].pop(names[-1])
    condition = rows.get(CONDITION, {}).get(names[0], math.nan)
    return Estimates(rows[FINAL], rows.get(ERRORS, {}), rows.get(FIXED, {}), objective, condition)


def read_matrix(text: str, wanted: int | None) -> dict[str, dict[str, float]]:
    """One step's matrix, by row and column. It is empty if the file has none that is whole."""
    _, header, *lines = f"{_table(text, wanted)}\n".split("\n")
    names = _FIELD.findall(header)[1:]
    rows = [fields for line in lines if (fields := _FIELD.findall(line))]
    if [row[0] for row in rows] != names or any(len(row) != len(names) + 1 for row in rows):
        return {}
    # Most rows of a large model are of elements that it does not have.
    used = [(i, row) for i, row in enumerate(rows, 1) if number(row[i]) > 0]
    return {row[0]: {other[0]: number(row[j]) for j, other in used} for _, row in used}


def correlations(matrix: dict[str, dict[str, float]]) -> dict[tuple[str, str], float]:
    """The correlation of each pair, from a covariance matrix."""
    sd = {name: math.sqrt(row[name]) for name, row in matrix.items()}
    return {(a, b): matrix[a][b] / sd[a] / sd[b] for a, b in combinations(matrix, 2)}


def covariances(matrix: dict[str, dict[str, float]]) -> dict[str, dict[str, float]]:
    """The covariance matrix, from that of a `.cor` file, which has the standard errors on its diagonal."""
    return {
        a: {b: value * row[a] * matrix[b][b] for b, value in row.items()} | {a: row[a] * row[a]}
        for a, row in matrix.items()
    }
