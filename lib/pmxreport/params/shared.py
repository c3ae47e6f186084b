"""The subgroups, names and derived columns that a study defines once, and labels that its chapters define twice."""

import re
from collections.abc import Collection, Iterator, Mapping
from itertools import combinations, product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pmxreport.faults import Refusal
from pmxreport.params.filters import formula_faults
from pmxreport.params.model import Faults, Model, about
from pmxreport.params.subgroup import Subgroup, subgroup_faults, variables_of
from pmxreport.params.yaml_file import filled, read_yaml

if TYPE_CHECKING:
    from pmxreport.params.records import Parameters

KEY = "definitions_from"
_ONLY_WORDS = ("title", "names", KEY)
Subgroups = Annotated[
    tuple[str | Subgroup, ...], about("Subgroups for all chapters, each of which may choose some by name.")
]
Names = Annotated[dict[str, str] | None, about("What all chapters call columns.")]
Formulas = Annotated[dict[str, str] | None, about("New columns, for the chapters that name them.")]


class Shared(Model, frozen=True, kw_only=True):
    subgroups: Subgroups = ()
    names: Names = None
    derive: Formulas = None

    def faults(self) -> Faults:
        yield from subgroup_faults(self.subgroups)
        yield from formula_faults(self.derive or {})


def with_shared(
    values: Mapping[str, Any], keys: Collection[str], folder: Path, origin: str, each: Mapping[str, str]
) -> tuple[Mapping[str, Any], list[str]]:
    """A chapter's values, completed from the file that `definitions_from` names, and in words what came from there.

    `keys` are those that the chapter takes.
    """
    given = {str(key).lower(): value for key, value in values.items() if value is not None}
    if not isinstance(file := given.get(KEY), str | Path):
        return values, []
    path = folder / str(file).replace("\\", "/")
    if not path.is_file():
        raise Refusal(f"{origin}, {KEY}: there is no file {file}. Give its path from the parameter file.")
    study = Shared.among(filled(read_yaml(path), each), str(path))
    own = Shared.among(values, origin)
    merged: dict[str, Any] = {"names": _names(study, own)}
    if "subgroups" in keys:
        listed = own.subgroups if "subgroups" in given else variables_of(study.subgroups)
        merged["subgroups"] = _subgroups(study, listed, f"{origin}, subgroups", path.name)
        used = " ".join(
            texts_in([value for key, value in (given | merged).items() if key not in _ONLY_WORDS])
        )
        merged["derive"] = _derived(study, own, used, f"{origin}, derive", path.name)
    defined = [entry for entry in variables_of(study.subgroups) if entry not in own.subgroups]
    taken = [
        *(f"the subgroup {entry.title}" for entry in merged.get("subgroups", ()) if entry in defined),
        *(f"the name of {column}" for column in merged["names"] or () if column not in (own.names or ())),
        *(f"the formula of {name}" for name in merged.get("derive") or () if name in (study.derive or ())),
    ]
    return {key: value for key, value in values.items() if str(key).lower() not in merged} | merged, taken


def _names(study: Shared, own: Shared) -> dict[str, str] | None:
    """A chapter's own word wins: DV may be a concentration in one, and a score in the next."""
    taken = {column.casefold() for column in own.names or {}}
    others = {column: name for column, name in (study.names or {}).items() if column.casefold() not in taken}
    return others | (own.names or {}) or None


def _subgroups(study: Shared, listed: Collection[str | Subgroup], place: str, file: str) -> list[Subgroup]:
    """A bare name stands for the study's entry of that name, or else for its only entry on that column.

    A crossed variable brings the entries that define its parts.
    """
    defined = variables_of(study.subgroups)
    called = {entry.title.casefold(): entry for entry in defined}
    chosen = []
    for entry in listed:
        if isinstance(entry, str):
            on_column = [other for other in defined if other.column.casefold() == entry.casefold()]
            if entry.casefold() not in called and len(on_column) > 1:
                raise Refusal(
                    f"{place}: {file} has several entries on {entry}. Choose by name, as in {on_column[0].title}."
                )
            entry = called.get(entry.casefold()) or next(iter(on_column), Subgroup(column=entry))
        chosen.append(entry)
    crossed = {name for entry in chosen for name in entry.cross} - {entry.title for entry in chosen}
    return [*(entry for entry in defined if entry.title in crossed), *chosen]


def _derived(study: Shared, own: Shared, used: str, place: str, file: str) -> dict[str, str] | None:
    """The chapter's formulas, after those of the study that it needs: its data may not allow the others."""
    mine, needed = {name.casefold(): formula for name, formula in (own.derive or {}).items()}, {}
    for name, formula in reversed((study.derive or {}).items()):
        if "".join(mine.get(name.casefold(), formula).split()) != "".join(formula.split()):
            raise Refusal(
                f"{place}: {name} is derived in {file}, and here in another way.",
                "Remove this one, or give it a name of its own.",
            )
        if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", used, re.IGNORECASE):
            needed[name], used = formula, f"{used} {formula}"
    taken = set(map(str.casefold, needed))
    others = {name: formula for name, formula in (own.derive or {}).items() if name.casefold() not in taken}
    return dict(reversed(needed.items())) | others or None


def texts_in(value: Any) -> Iterator[str]:
    """Every text in the value of a key, at any depth."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Subgroup):
        yield from (value.column, *value.cross)
    elif isinstance(value, dict):
        yield from texts_in(list(value.items()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from texts_in(item)


def clashes(chapters: Mapping[str, "Parameters"]) -> Iterator[str]:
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


def _difference(ours: "Parameters", one: Subgroup, theirs: "Parameters", other: Subgroup) -> str | None:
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
    other_end = one.is_cut and one.closed != other.closed
    if (one.cuts, one.quantiles, one.placebo) != (other.cuts, other.quantiles, other.placebo) or other_end:
        # Without a name or labels, the groups go by their intervals, which tell them apart.
        named = one.name or other.name or (one.labels and other.labels)
        return "cut points" if named and (same_data or (one.is_cut and other.is_cut)) else None
    meanings = _meanings(one), _meanings(other)
    differing = any(meanings[1].get(label, values) != values for label, values in meanings[0].items())
    return "labels" if differing and (same_data or one.is_cut) else None


def _file(params: "Parameters") -> tuple[object, ...]:
    """What tells one chapter's data from another's."""
    source = str(params.data or getattr(params, "run", "")).replace("\\", "/")
    return (params.folder / source).resolve(), params.sheet


def _formulas(params: "Parameters", variable: Subgroup) -> list[str]:
    formulas = filter(None, map(params.formula_of, params.sources(variable.column)))
    return ["".join(formula.split()).casefold() for formula in formulas]


def _meanings(variable: Subgroup) -> dict[str, set[object]]:
    """The values or intervals that each label stands for."""
    pairs = variable.labels.items() if isinstance(variable.labels, dict) else enumerate(variable.labels or ())
    found: dict[str, set[object]] = {}
    for value, label in pairs:
        found.setdefault(label.casefold(), set()).add(value)
    return found
