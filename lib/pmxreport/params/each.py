"""The key `for_each`, which makes several reports of one parameter file."""

import math
import re
from collections.abc import Mapping
from itertools import product
from typing import Annotated, Any

from pmxreport.params.model import Faults, Model, about
from pmxreport.params.yaml_file import Typed

KEY = "for_each"
MOST_REPORTS = 1000


class Each(Model, frozen=True, kw_only=True):
    for_each: Annotated[
        dict[str, tuple[str, ...]],
        about("Names with their values. Each combination makes a report, with {name} replaced by the value."),
    ] = {}  # noqa: RUF012 (msgspec copies it)

    def faults(self) -> Faults:
        for name, values in self.for_each.items():
            if not values or not name.isidentifier():
                yield KEY, f"{name} must be one word with a list of values, as in `run: [001, 002]`."
        if math.prod(map(len, self.for_each.values())) > MOST_REPORTS:
            yield KEY, f"it makes more than {MOST_REPORTS:,} reports. Split the file."


def combinations(values: Mapping[str, Any], origin: str) -> list[dict[str, str]]:
    """A value for each name, for each report. A file without the key makes one report."""
    lists = Each.convert({key: value for key, value in values.items() if key.lower() == KEY}, origin).for_each
    return [dict(zip(lists, chosen, strict=True)) for chosen in product(*lists.values())]


def filled(values: Mapping[str, Any], each: Mapping[str, str]) -> dict[str, Any]:
    """The parameters of one report."""

    def fill(value: Any) -> Any:
        if isinstance(value, dict):
            if len(value) == 1 and value.keys() <= each.keys() and [*value.values()] == [None]:
                return fill(
                    _like(next(iter(value)), f"{{{next(iter(value))}}}")
                )  # YAML reads a bare {run} as a map
            return {fill(key): fill(item) for key, item in value.items()}
        if isinstance(value, list):
            return [fill(item) for item in value]
        if not isinstance(value, Typed):
            return value
        text = _like(value, re.sub(r"\{(\w+)\}", lambda found: each.get(found[1], found[0]), value))
        text.quoted &= value[1:-1] not in each  # these quotes were only there to hide the braces from YAML
        return text

    return {key: fill(value) for key, value in values.items() if key.lower() != KEY}


def _like(model: Typed, text: str) -> Typed:
    typed = Typed(text)
    typed.line, typed.quoted = model.line, model.quoted
    return typed
