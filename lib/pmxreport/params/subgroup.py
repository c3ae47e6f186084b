"""The definition of a subgroup variable."""

from itertools import pairwise
from typing import Annotated, Literal

from pmxreport.params.model import Faults, Model, about
from pmxreport.wording import counted, number_text

MOST_LEVELS = 200


class Subgroup(Model, frozen=True, kw_only=True):
    """A subgroup variable: a column, with any cut points and labels."""

    column: Annotated[str, about("The column whose values make the groups.")]
    cuts: Annotated[tuple[float, ...], about("Inner cut points; the outer intervals are open-ended.")] = ()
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
        return self.name or self.column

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
        first, inner, last = (
            ("<{}", "{} to <{}", "≥{}") if self.closed == "left" else ("≤{}", ">{} to {}", ">{}")
        )
        words = [
            first.format(cuts[0]),
            *(inner.format(*ends) for ends in pairwise(cuts)),
            last.format(cuts[-1]),
        ]
        return [f"{text} {self.unit}" if self.unit else text for text in words]

    def faults(self) -> Faults:
        if max(len(self.cuts) + 1, len(self.labels or ())) > MOST_LEVELS:
            yield (
                "cuts",
                f"{self.column} has too many cuts or labels: a subgroup may have {MOST_LEVELS} levels.",
            )
        if any(low >= high for low, high in pairwise(self.cuts)):
            cuts = ", ".join(map(number_text, self.cuts))
            yield "cuts", f"the cuts of {self.column} ({cuts}) do not increase. List them in ascending order."
        if self.cuts and self.labels is not None:
            needed = len(self.cuts) + 1
            if isinstance(self.labels, dict) or len(set(self.labels)) != needed or len(self.labels) != needed:
                made = counted(len(self.cuts), "cut makes", "cuts make")
                yield (
                    "labels",
                    f"for {self.column}, {made} {needed} intervals. List {needed} different labels.",
                )
        elif isinstance(self.labels, tuple):
            yield (
                "labels",
                f"{self.column} has no cuts, so its labels must be a map, as in {{0: Male, 1: Female}}.",
            )
