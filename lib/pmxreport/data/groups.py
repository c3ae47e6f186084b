"""Assign records to the levels of a subgroup variable, and say in words how that was done."""

import unicodedata
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from pmxreport.data.cells import NO_NUMBER
from pmxreport.data.dataset import Dataset, Floats, Ints, Labels, Mask
from pmxreport.faults import Refusal, suggestion
from pmxreport.params.subgroup import MOST_LEVELS, Subgroup
from pmxreport.wording import listed, number_text

OVERALL, ALL, MISSING = "Overall", "All", "Missing"
_LIKE_MISSING = (*NO_NUMBER, "n.a.", "missing", "(missing)")  # never the reference, unless it is named


@dataclass(frozen=True)
class Grouping:
    """The levels of one subgroup variable. Every record is in exactly one level: `codes` index `levels`."""

    name: str
    levels: list[str]
    codes: Ints
    """Of 16 bits, to save memory: widen them before multiplying."""
    column: str | None = None
    """As the table spells it; None for the pooled row."""
    reference: int = 0
    definition: str = ""
    """Sentences for captions, where the levels do not speak for themselves."""
    words: dict[str, str] = field(default_factory=dict)
    """What documents print for those levels that `results.csv` spells otherwise, such as `<60 kg`."""
    title: str = ""
    """What documents call the variable, where that is not its `name`."""

    @property
    def heading(self) -> str:
        return self.title or self.name

    @property
    def labels(self) -> list[str]:
        """The levels as documents print them."""
        return [self.words.get(level, level) for level in self.levels]

    @classmethod
    def pooled(cls, records: int) -> "Grouping":
        return cls(OVERALL, [ALL], np.zeros(records, dtype=np.int16))

    def take(self, rows: Ints | Mask) -> "Grouping":
        """The same levels for some of the records."""
        return replace(self, codes=self.codes[rows])

    def members(self) -> list[Ints]:
        """The positions of each level's records, in their order."""
        order = np.argsort(self.codes, kind="stable")  # a radix sort
        return np.split(order, np.cumsum(np.bincount(self.codes, minlength=len(self.levels)))[:-1])

    def level_name(self, level: str) -> str:
        return level_name(self.name, level)

    def compared(self) -> list[int]:
        """The levels that are set against the reference."""
        return [i for i, level in enumerate(self.levels) if i != self.reference and level != MISSING]


def level_name(subgroup: str, level: str) -> str:
    """A level on its own. A code or an interval says nothing without its variable."""
    return level if level[0].isalpha() and len(level) > 3 and level != MISSING else f"{subgroup} {level}"


def intervals_of(variable: Subgroup, values: Floats) -> Ints:
    """The interval between the variable's cuts that each value is in, from 0; -1 for NaN."""
    side: Literal["left", "right"] = "right" if variable.closed == "left" else "left"
    return np.where(np.isnan(values), -1, np.searchsorted(variable.cuts, values, side=side))


def group(table: Dataset, variable: Subgroup, kept: Mask, origin: str) -> Grouping:
    """The levels of the `kept` records, whose codes are returned in the table's order."""
    place = f"{origin}, subgroups"
    if variable.cuts:
        codes = intervals_of(variable, table.numbers(variable.column, kept)[kept])
        levels = list(variable.labels or variable.intervals())
        aliases = {interval: i for i, interval in enumerate(variable.intervals())}
        definition = _intervals_in_words(variable)
    else:
        codes, levels, aliases, definition = _categories(
            table.labels(variable.column, kept).take(kept), variable, place
        )
    names = aliases | {level: i for i, level in enumerate(levels)}
    if variable.reference is not None and variable.reference not in names:
        raise Refusal(
            f"{place}: the reference {variable.reference} is not a level of {variable.title}. "
            f"{suggestion(variable.reference, levels)}"
        )
    known = (i for i, level in enumerate(levels) if level.lower() not in _LIKE_MISSING)
    reference = next(known, 0) if variable.reference is None else names[variable.reference]
    # A real label must not pass for one of the report's own.
    levels = [f'"{level}"' if level in (ALL, MISSING) else level for level in levels]
    if (codes < 0).any():
        codes, levels = np.where(codes < 0, len(levels), codes), [*levels, MISSING]
        definition += f" {MISSING}: no value of {variable.column}."
    return Grouping(
        variable.title,
        levels,
        codes.astype(np.int16),
        table.resolve(variable.column),
        reference,
        definition.strip(),
        dict(zip(levels, variable.intervals_in_words(), strict=False))
        if variable.cuts and not variable.labels
        else {},
    )


def _intervals_in_words(variable: Subgroup) -> str:
    unit = f" {variable.unit}" if variable.unit else ""
    cuts = listed(map(number_text, variable.cuts))
    side = "above" if variable.closed == "left" else "below"
    subject = f"The column {variable.column}" if variable.column[0].islower() else variable.column
    text = f"{subject} is cut at {cuts}{unit}; a value on a cut point is in the interval {side} it"
    if variable.labels:
        pairs = zip(variable.labels, variable.intervals(), strict=True)
        text += ": " + "; ".join(f"{label}, {interval}" for label, interval in pairs)
    return text + "."


def _categories(
    labels: Labels, variable: Subgroup, place: str
) -> tuple[Ints, list[str], dict[str, int], str]:
    """Codes, levels, the level of each value, and a definition. Values that share a label are one level."""
    present = labels.present()
    if len(present) > MOST_LEVELS:
        raise Refusal(
            f"{place}: {variable.column} has {len(present):,} values, and a subgroup may have {MOST_LEVELS}.",
            f"Give cut points, as in {{column: {variable.column}, cuts: [...]}}.",
        )
    given = variable.labels if isinstance(variable.labels, dict) else {}
    label_of = {labels.code_of(value): label for value, label in given.items()}
    unlabelled = [labels.text(code) for code in present if code not in label_of]
    if given and present and (len(unlabelled) == len(present) or set(unlabelled) & set(given.values())):
        raise Refusal(
            f"{place}: the labels of {variable.column} are for {listed(given)}, "
            f"but the data have {listed(map(labels.text, present), most=10)}.",
            "Write each entry as `value in the data: label`.",
        )
    _refuse_spellings([labels.text(code) for code in present], unlabelled, variable.column, place)
    levels = list(dict.fromkeys([*given.values(), *unlabelled]))
    level_of = np.full(len(labels.values) + 1, -1)  # the last entry serves the missing code, -1
    for code in present:
        level_of[code] = levels.index(label_of.get(code) or labels.text(code))
    aliases = {value: levels.index(label) for value, label in given.items()}
    renamed = "; ".join(f"{value}, {label}" for value, label in given.items() if value != label)
    return (
        level_of[labels.codes],
        levels,
        aliases,
        f"Values of {variable.column}: {renamed}." if renamed else "",
    )


def _refuse_spellings(values: list[str], unlabelled: list[str], column: str, place: str) -> None:
    """`Male` and `male` may be one group typed twice, but the genotypes `AA` and `Aa` are two."""
    seen: dict[str, str] = {}
    for value in values:
        first = seen.setdefault(unicodedata.normalize("NFKC", value).casefold().rstrip("."), value)
        if first != value and (first in unlabelled or value in unlabelled):
            raise Refusal(
                f'{place}: {column} has both "{first}" and "{value}", '
                "which may be two spellings of one value.",
                f"Correct the data, or give each a label (the same one, to join them), as in "
                f'{{column: {column}, labels: {{"{first}": "{first}", "{value}": "{first}"}}}}.',
            )
