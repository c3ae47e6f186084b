"""What a notebook's `parameters` cell may set beside a parameter file."""

from collections.abc import Collection, Mapping
from typing import Any

from pmxreport.faults import Refusal, nearest
from pmxreport.params.model import Coercion, Model
from pmxreport.wording import listed

_LITERAL = (str, float, int, list, tuple, dict)


def refuse_overridden(
    model: type[Model], cell: Mapping[str, Any], values: Mapping[str, Any], origin: str
) -> None:
    """A shipped notebook has no defaults, so a value that was typed into its cell is meant to count."""
    if not runs_own_notebook(values):
        refuse_differing(model, cell, values, origin)


def refuse_differing(
    model: type[Model], cell: Mapping[str, Any], values: Mapping[str, Any], origin: str
) -> None:
    if keys := differing(model, cell, values):
        raise Refusal(
            f"{origin}: the parameter file and the notebook's parameters cell set {listed(keys)} differently.",
            "Keep the value that you want in the file, and remove it from the notebook.",
        )


def differing(model: type[Model], cell: Mapping[str, Any], values: Mapping[str, Any]) -> list[str]:
    filed = {key.lower(): value for key, value in values.items()}
    read = Coercion("").value
    return [
        key
        for key, entry in model.fields().items()
        if cell.get(key) is not None
        and filed.get(key) is not None
        and read(cell[key], entry.type, key) != read(filed[key], entry.type, key)
    ]


def refuse_near_misses(
    model: type[Model], variables: Mapping[str, Any], given: Collection[str], place: str = ""
) -> None:
    """papermill injects a misspelt key with only a warning, and the real one would keep its default."""
    unset = [key for key in model.fields() if key not in given]
    for name, value in variables.items():
        candidate = name not in model.fields() and name[0] != "_" and isinstance(value, _LITERAL)
        if candidate and (meant := nearest(name, unset, cutoff=0.85)):
            raise Refusal(f"{place}{name} is not a known parameter. Did you mean {meant}? If not, rename it.")


def runs_own_notebook(values: Mapping[str, Any]) -> bool:
    """Whether parameters do not ask for a shipped notebook by its name."""
    name = next((value for key, value in values.items() if key.lower() == "notebook"), None)
    return name is None or str(name).lower().endswith(".ipynb")
