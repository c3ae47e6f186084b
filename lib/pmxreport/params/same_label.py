"""Find one label that two chapters of a study give to differently defined groups."""

from collections.abc import Iterator, Mapping
from itertools import combinations, product

from pmxreport.params.records import Parameters
from pmxreport.params.subgroup import Subgroup


def clashes(chapters: Mapping[str, Parameters]) -> Iterator[str]:
    """A sentence on each such subgroup variable. The chapters go by their files' names."""
    for (first, ours), (second, theirs) in combinations(chapters.items(), 2):
        for one, other in product(ours.variables, theirs.variables):
            heading = ours.heading_of(one)
            if heading.casefold() == theirs.heading_of(other).casefold() and (
                what := _difference(ours, one, theirs, other)
            ):
                yield (
                    f"{first} and {second} both have groups by {heading}, but with other {what}. "
                    "Define them once, under subgroups in the study file, or give each a name of its own."
                )


def _difference(ours: Parameters, one: Subgroup, theirs: Parameters, other: Subgroup) -> str | None:
    """Other data may well spell a column or code its values otherwise, so those are compared only within one file."""
    if one.cross or other.cross:
        if list(map(ours.heading_of, one.parts)) != list(map(theirs.heading_of, other.parts)):
            return "parts"
        return None  # a part that has a definition is an entry too
    same_data = _file(ours) == _file(theirs)
    if same_data and one.column.casefold() != other.column.casefold():
        return "columns"
    formulas = _formulas(ours, one), _formulas(theirs, other)
    if formulas[0] != formulas[1] and (same_data or all(formulas)):
        return "formulas"
    if (one.cuts, one.quantiles, one.is_cut and one.closed) != (
        other.cuts,
        other.quantiles,
        other.is_cut and other.closed,
    ):
        # Without a name or labels, the groups go by their intervals, which tell them apart.
        named = one.name or other.name or (one.labels and other.labels)
        return "cut points" if named and (same_data or (one.is_cut and other.is_cut)) else None
    meanings = _meanings(one), _meanings(other)
    differing = any(meanings[1].get(label, values) != values for label, values in meanings[0].items())
    return "labels" if differing and (same_data or one.is_cut) else None


def _file(params: Parameters) -> tuple[object, ...]:
    """What tells one chapter's data from another's."""
    source = str(params.data or getattr(params, "run", "")).replace("\\", "/")
    return (params.folder / source).resolve(), params.sheet


def _formulas(params: Parameters, variable: Subgroup) -> list[str]:
    formulas = filter(None, map(params.formula_of, params.sources(variable.column)))
    return ["".join(formula.split()).casefold() for formula in formulas]


def _meanings(variable: Subgroup) -> dict[str, set[object]]:
    """The values or intervals that each label stands for."""
    pairs = variable.labels.items() if isinstance(variable.labels, dict) else enumerate(variable.labels or ())
    found: dict[str, set[object]] = {}
    for value, label in pairs:
        found.setdefault(label.casefold(), set()).add(value)
    return found
