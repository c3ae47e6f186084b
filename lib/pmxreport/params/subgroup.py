"""The definition of a subgroup variable."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Literal

import msgspec

from pmxreport.params.model import Faults, Model, about
from pmxreport.wording import number_text

MOST_LEVELS = 200
MOST_CROSSED = 4
_INTERVAL_WORDS = {"left": ("<{}", "{} to <{}", "≥{}"), "right": ("≤{}", ">{} to {}", ">{}")}


class Subgroup(Model, frozen=True, kw_only=True, dict=True):
    """A subgroup variable: a column, with any cut points and labels, or several variables crossed."""

    column: Annotated[str, about("The column whose values make the groups.")] = ""
    cuts: Annotated[tuple[float, ...], about("Inner cut points; the outer intervals are open-ended.")] = ()
    quantiles: Annotated[int | None, about("In place of cuts: so many groups of about equal size.")] = None
    placebo: Annotated[bool, about("With quantiles: whether the value 0 is a group apart, Placebo.")] = False
    cross: Annotated[
        tuple[str, ...], about("In place of column: the columns or other entries whose levels are combined.")
    ] = ()
    closed: Annotated[Literal["left", "right"], about("The end of an interval that holds its cut.")] = "left"
    labels: Annotated[
        tuple[str, ...] | dict[str, str] | None,
        about("A list with a label for each interval, or a map from each category's value to its label."),
    ] = None
    name: Annotated[str | None, about("The variable's name in the report; by default its column.")] = None
    unit: Annotated[str | None, about("The unit of the cut points.")] = None
    reference: Annotated[
        str | None,
        about("The level that contrasts subtract, by label or value; by default the first that is not NA."),
    ] = None

    @property
    def title(self) -> str:
        return self.name or self.column or " x ".join(self.cross)

    @property
    def parts(self) -> list["Subgroup"]:
        """The variables that it crosses, as `variables_of` has found them; or else itself."""
        return self.__dict__.get("parts") or [Subgroup(column=name) for name in self.cross] or [self]

    @property
    def columns(self) -> list[str]:
        return [part.column for part in self.parts]

    @property
    def is_cut(self) -> bool:
        """Whether its levels are intervals of a number."""
        return bool(self.cuts or self.quantiles)

    def intervals(self) -> list[str]:
        """The intervals that the cuts make.

        >>> Subgroup(column="WT", cuts=(60, 90)).intervals()
        ['(-inf, 60)', '[60, 90)', '[90, inf)']
        """
        opening, closing = "[)" if self.closed == "left" else "(]"
        cuts = [number_text(cut) for cut in self.cuts]
        starts = ["(-inf", *(opening + cut for cut in cuts)]
        ends = [*(cut + closing for cut in cuts), "inf)"]
        return [f"{start}, {end}" for start, end in zip(starts, ends, strict=True)]

    def intervals_in_words(self) -> list[str]:
        """The same, as documents print them.

        >>> Subgroup(column="WT", cuts=(60, 90), unit="kg").intervals_in_words()
        ['<60 kg', '60 to <90 kg', '≥90 kg']
        """
        cuts = [number_text(cut).replace("-", "−") for cut in self.cuts]
        first, inner, last = _INTERVAL_WORDS[self.closed]
        between = [inner.format(*ends) for ends in pairwise(cuts)]
        words = [first.format(cuts[0]), *between, last.format(cuts[-1])]
        return [f"{text} {self.unit}" if self.unit else text for text in words]

    def faults(self) -> Faults:
        if self.cross:
            yield from self._crossing_faults()
            return
        if not self.column:
            yield "column", "an entry needs column, as in {column: WT, cuts: [60]}, or else cross."
            return
        if self.quantiles is not None and (self.cuts or self.quantiles < 2):
            yield "quantiles", f"give {self.column} either cuts, or quantiles of 2 or more (4 for quartiles)."
            return
        if self.placebo and not self.quantiles:
            yield "placebo", f"placebo goes with quantiles. With cuts, give {self.column} a cut just above 0."
        if self.placebo and "Placebo" in (self.labels or ()):
            yield (
                "labels",
                f"Placebo has its label already. List only those of the quantiles of {self.column}.",
            )
        needed = self.quantiles or len(self.cuts) + 1
        if max(needed, len(self.labels or ())) > MOST_LEVELS:
            yield "cuts", f"{self.column} has too many: a subgroup may have {MOST_LEVELS} levels."
        if any(low >= high for low, high in pairwise(self.cuts)):
            cuts = ", ".join(map(number_text, self.cuts))
            yield "cuts", f"the cuts of {self.column} ({cuts}) do not increase. List them in ascending order."
        if self.is_cut and self.labels is not None:
            if isinstance(self.labels, dict) or len(set(self.labels)) != needed or len(self.labels) != needed:
                yield "labels", f"{self.column} has {needed} intervals. List {needed} different labels."
        elif isinstance(self.labels, tuple):
            yield "labels", f"{self.column} has no cuts, so give a map, as in {{0: Male, 1: Female}}."

    def _crossing_faults(self) -> Faults:
        if self != Subgroup(cross=self.cross, name=self.name, reference=self.reference):
            remedy = "Give cuts and labels in entries of their own, and cross their names."
            yield "cross", f"{self.title} is crossed, so it takes only name and reference. {remedy}"
        repeats = len(set(map(str.casefold, self.cross))) < len(self.cross)
        if repeats or not 2 <= len(self.cross) <= MOST_CROSSED:
            yield "cross", f"cross takes 2 to {MOST_CROSSED} different columns or names, as in [SEX, DOSE]."
        if nested := [part.title for part in self.parts if part.cross]:
            yield "cross", f"{nested[0]} is itself crossed. List its parts in {self.title}."


def variables_of(entries: Sequence[str | Subgroup]) -> list[Subgroup]:
    """The entries of `subgroups` as full definitions. A crossed one keeps its parts, wherever it goes."""
    variables = [Subgroup(column=entry) if isinstance(entry, str) else entry for entry in entries]
    called = {variable.title: variable for variable in variables}
    for i, variable in enumerate(variables):
        if variable.cross and "parts" not in variable.__dict__:
            variables[i] = crossed = msgspec.structs.replace(variable)
            crossed.__dict__["parts"] = [called.get(part.column, part) for part in variable.parts]
    return variables


def subgroup_faults(entries: Sequence[str | Subgroup]) -> Faults:
    variables = variables_of(entries)
    yield from (("subgroups", message) for variable in variables for _, message in variable.faults())
    for name, times in Counter(variable.title for variable in variables).items():
        if times > 1 and name:
            yield "subgroups", f"{times} entries are called {name}. Give each a name of its own."
