"""Assign records to the levels of a subgroup variable, and say in words how that was done."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
from msgspec.structs import replace as changed

from pmxreport.data.cells import NO_NUMBER
from pmxreport.data.dataset import Dataset, Floats, Ints, Labels, Mask
from pmxreport.data.subjects import subject_codes
from pmxreport.faults import Refusal, suggestion
from pmxreport.params.records import Parameters
from pmxreport.params.subgroup import MOST_LEVELS, Subgroup
from pmxreport.wording import counted, listed, number_text, sentences

OVERALL, ALL, MISSING, PLACEBO = "Overall", "All", "Missing", "Placebo"
_QUANTILES = {2: "median", 3: "tertiles", 4: "quartiles", 5: "quintiles", 10: "deciles"}
_LIKE_MISSING = (*NO_NUMBER, "n.a.", "missing", "(missing)")  # never the reference, unless it is named


@dataclass(frozen=True)
class Grouping:
    """The levels of one subgroup variable. Every record is in exactly one level: `codes` index `levels`."""

    name: str
    levels: list[str]
    codes: Ints
    """Of 16 bits, to save memory: widen them before multiplying."""
    column: str | None = None
    """As the table spells it; None for the pooled row and for a crossed variable."""
    reference: int = 0
    definition: str = ""
    """Sentences for captions, where the levels do not speak for themselves."""
    words: dict[str, str] = field(default_factory=dict)
    """What documents print for those levels that `results.csv` spells otherwise, such as `<60 kg`."""
    title: str = ""
    """What documents call the variable, where that is not its `name`."""
    variable: Subgroup | None = None
    """Its entry under `subgroups`, with the cuts that the data gave if it asks for quantiles."""
    parts: tuple["Grouping", ...] = ()
    """The variables that it crosses, without their records."""
    aliases: dict[str, int] = field(default_factory=dict)
    """The further names by which parameters may mean a level, such as its value in the data."""

    @property
    def columns(self) -> list[str]:
        """The columns that its groups are made from."""
        return [part.column for part in self.parts or [self] if part.column]

    def code_of(self, name: str, place: str, role: str = "") -> int:
        """The level that a parameter names, by its label or its value."""
        names = self.aliases | {level: i for i, level in enumerate(self.levels)}
        if name not in names:
            raise Refusal(
                f"{place}: {role}{name} is not a level of {self.name}. {suggestion(name, self.levels)}"
            )
        return names[name]

    def found_cuts(self, level: str) -> dict[str, float]:
        """The ends of a level's interval, if the data gave them."""
        if not (self.variable and self.variable.quantiles) or level == MISSING:
            return {}
        ends = (None, *self.variable.cuts, None)[self.levels.index(level) :]
        return {name: end for name, end in zip(("cut_from", "cut_to"), ends, strict=False) if end is not None}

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

    def compared(self) -> list[int]:
        """The levels that are set against the reference."""
        return [i for i, level in enumerate(self.levels) if i != self.reference and level != MISSING]


def intervals_of(variable: Subgroup, values: Floats) -> Ints:
    """The interval between the variable's cuts that each value is in, from 0; -1 for NaN."""
    intervals = np.digitize(values, variable.cuts, right=variable.closed == "right")
    return np.where(np.isnan(values), -1, intervals)


def require_shared(table: Dataset, params: Parameters) -> None:
    """A study's subgroup is never dropped for want of its column: the chapter must say that it does without."""
    if params.definitions_from:
        table.require(
            *params.subgroup_columns,
            remedy=f"{params.origin} takes subgroups from {params.definitions_from}. Join the column, or list under "
            "the chapter's own subgroups the names of those that it has ([] for none).",
        )


def group(table: Dataset, variable: Subgroup, kept: Mask, params: Parameters) -> Grouping:
    """The levels of the `kept` records, whose codes are returned in the table's order."""
    place = f"{params.origin}, subgroups"
    if variable.cross:
        found = _crossed([group(table, part, kept, params) for part in variable.parts], variable, place)
    elif variable.quantiles:
        subjects = subject_codes(table, params, kept)[kept] if params.subject else None
        values = table.numbers(variable.column, kept)
        if variable.placebo:
            table.refuse(variable.column, kept & (values < 0), "{} is below placebo's 0", "Remove placebo.")
        found = _at_quantiles(values[kept], subjects, variable, place)
    elif variable.cuts:
        found = _at_cuts(table.numbers(variable.column, kept)[kept], variable)
    else:
        found = _categories(table.labels(variable.column, kept).take(kept), variable, place)
    reference = next((i for i, level in enumerate(found.levels) if level.lower() not in _LIKE_MISSING), 0)
    if variable.reference is not None:
        reference = found.code_of(variable.reference, place, "the reference ")
    # A real label must not pass for one of the report's own.
    levels = [f'"{level}"' if level in (ALL, MISSING) else level for level in found.levels]
    codes, definitions = found.codes, [*params.derivations([variable.column]), found.definition]
    if (codes < 0).any():
        codes, levels = np.where(codes < 0, len(levels), codes), [*levels, MISSING]
        if not variable.cross:
            definitions.append(f"{MISSING}: no value of {variable.column}.")
    return replace(
        found,
        levels=levels,
        codes=codes.astype(np.int16),
        column=None if variable.cross else table.resolve(variable.column),
        reference=reference,
        definition=sentences(*definitions),
        title=params.heading_of(variable),
        variable=found.variable or variable,
    )


def _at_cuts(values: Floats, variable: Subgroup) -> Grouping:
    """A level for each interval between the variable's cuts."""
    intervals, printed = variable.intervals(), variable.intervals_in_words()
    if variable.labels:
        definition, words = f"Groups of {variable.column}: {_legend(variable.labels, printed)}.", {}
    else:
        definition = f"{_named(variable)} is cut at {_cuts_in_words(variable)}."
        words = dict(zip(intervals, printed, strict=True))
    return _of_intervals(values, variable, [intervals, printed], definition, words)


def _at_quantiles(values: Floats, subjects: Ints | None, variable: Subgroup, place: str) -> Grouping:
    """A level for each interval between the quantiles of the values."""
    treated = np.where(values > 0, values, np.nan) if variable.placebo else values
    count, distinct = variable.quantiles or 0, np.unique(treated[np.isfinite(treated)])
    too_few = Refusal(
        f"{place}: {variable.column} has {counted(distinct.size, 'different value')} in the records that count, "
        f"which are too few or too often the same for {count} groups by quantiles: one would be empty.",
        "Ask for fewer, give cuts, or group by the values themselves.",
    )
    if distinct.size < count:
        raise too_few
    cuts, over = quantile_cuts(treated, subjects, count)
    variable = changed(variable, cuts=tuple(cuts.tolist()))
    if np.unique(intervals_of(variable, distinct)).size < count:
        raise too_few
    rounded = changed(variable, cuts=tuple(as_printed(cut, values, variable.closed) for cut in variable.cuts))
    numbered, printed = [f"Q{i + 1}" for i in range(count)], rounded.intervals_in_words()
    levels = list(variable.labels or numbered)
    source = f"its {_QUANTILES.get(count, f'{count}-quantiles')} over {over}"
    if variable.labels:
        definition = f"{_named(variable)} is cut at {source}: {_legend(levels, printed)}."
    else:
        definition = f"{_named(variable)} is cut at {_cuts_in_words(rounded)}, {source}."
    words = dict(zip(levels, printed, strict=True))
    if count > 2 or variable.labels:  # another set of records has another Q1
        words = {level: f"{level} ({interval})" for level, interval in words.items()}
    found = _of_intervals(values, variable, [numbered, printed], definition, words)
    if not variable.placebo:
        return found
    # Placebo is an interval of its own, so that all that reads the cuts finds the same groups.
    lowest = float(distinct[0]) if variable.closed == "left" else 0
    variable = changed(variable, cuts=(lowest, *variable.cuts))
    return replace(
        found,
        levels=[PLACEBO, *found.levels],
        codes=intervals_of(variable, values),
        definition=f"{definition} {PLACEBO}: {variable.column} is 0, which counts in no quantile.",
        variable=variable,
        aliases={name: code + 1 for name, code in found.aliases.items()},
    )


def _of_intervals(
    values: Floats, variable: Subgroup, names: list[list[str]], definition: str, words: dict[str, str]
) -> Grouping:
    """`names` are the ways of naming the intervals. The first serves where they have no labels."""
    levels, codes = list(variable.labels or names[0]), intervals_of(variable, values)
    aliases = {name: i for way in names for i, name in enumerate(way)}
    return Grouping(
        variable.title, levels, codes, definition=definition, words=words, variable=variable, aliases=aliases
    )


def _named(variable: Subgroup) -> str:
    """Its column, as it may start a sentence."""
    return f"The column {variable.column}" if variable.column[0].islower() else variable.column


def _cuts_in_words(variable: Subgroup) -> str:
    return f"{listed(map(number_text, variable.cuts))} {variable.unit or ''}".rstrip()


def _legend(labels: Iterable[str], intervals: list[str]) -> str:
    return "; ".join(f"{label}, {interval}" for label, interval in zip(labels, intervals, strict=True))


def _crossed(parts: list[Grouping], variable: Subgroup, place: str) -> Grouping:
    """A level for each combination that occurs. A record that lacks one of the parts has none."""
    sizes = [len(part.levels) for part in parts]
    cells = np.ravel_multi_index([part.codes for part in parts], sizes)
    known = np.all([np.array(part.levels)[part.codes] != MISSING for part in parts], axis=0)
    present = np.unique(cells[known])
    if present.size > MOST_LEVELS:
        raise Refusal(
            f"{place}: {variable.title} has {present.size:,} combinations, and a subgroup may have {MOST_LEVELS}.",
            "Give its parts cut points in entries of their own, and cross their names.",
        )
    words = {}
    for codes in zip(*np.unravel_index(present, sizes), strict=True):
        chosen = [(part.levels[code], part.labels[code]) for part, code in zip(parts, codes, strict=True)]
        level, label = map(", ".join, zip(*chosen, strict=True))
        if level in words:
            raise Refusal(
                f"{place}: two levels of {variable.title} read {level}. Give labels without commas."
            )
        words[level] = label
    crosses = None
    if variable.name:
        crosses = f"{variable.name} crosses {listed(part.heading for part in parts)}, in that order."
    return Grouping(
        variable.title,
        list(words),
        np.where(known, np.searchsorted(present, cells), -1),
        definition=sentences(crosses, *(part.definition for part in parts)),
        words=words,
        parts=tuple(replace(part, codes=part.codes[:0]) for part in parts),
    )


def _categories(labels: Labels, variable: Subgroup, place: str) -> Grouping:
    """Values that share a label are one level."""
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
    level_of = np.full(len(labels.values) + 1, -1, np.int16)  # the last entry serves the missing code, -1
    for code in present:
        level_of[code] = levels.index(label_of.get(code) or labels.text(code))
    aliases = {value: levels.index(label) for value, label in given.items()}
    renamed = "; ".join(f"{value}, {label}" for value, label in given.items() if value != label)
    definition = f"Values of {variable.column}: {renamed}." if renamed else ""
    return Grouping(variable.title, levels, level_of[labels.codes], definition=definition, aliases=aliases)


def _refuse_spellings(values: list[str], unlabelled: list[str], column: str, place: str) -> None:
    """`Male` and `male` may be one group typed twice, but the genotypes `AA` and `Aa` are two."""
    seen: dict[str, str] = {}
    for value in values:
        first = seen.setdefault(unicodedata.normalize("NFKC", value).casefold().rstrip("."), value)
        if first != value and (first in unlabelled or value in unlabelled):
            raise Refusal(
                f'{place}: {column} has both "{first}" and "{value}", which may be two spellings of one value.',
                f"Correct the data, or give each a label (the same one, to join them), as in "
                f'{{column: {column}, labels: {{"{first}": "{first}", "{value}": "{first}"}}}}.',
            )


def quantile_cuts(values: Floats, subjects: Ints | None, groups: int) -> tuple[Floats, str]:
    """The quantiles (type 7) that make so many groups, and what they are over, in words.

    Each subject counts once if none has two values, so that the number of its samples moves no cut point.

    >>> quantile_cuts(np.array([50.0, 50, 50, 60, 80]), np.array([0, 0, 0, 1, 2]), 2)
    (array([60.]), '3 subjects')
    """
    known, unit = np.isfinite(values), "record"
    values = values[known]
    if subjects is not None:
        _, first, whose = np.unique(subjects[known], return_index=True, return_inverse=True)
        if (values == values[first][whose]).all():
            values, unit = values[first], "subject"
    # The positions are whole numbers over `groups`, so a cut point that is one of the values is exactly that.
    below, part = np.divmod((values.size - 1) * np.arange(1, groups), groups)
    ordered = np.sort(values)
    low, high = ordered[below], ordered[np.minimum(below + 1, values.size - 1)]
    return low + (high - low) * part / groups, counted(values.size, unit)


def as_printed(cut: float, values: Floats, closed: str) -> float:
    """The cut point with the fewest digits, from 3, that leave every value on its side.

    >>> as_printed(23.4567, np.array([23.1, 23.47]), "left")
    23.46
    """
    below = np.less if closed == "left" else np.less_equal
    rounded = (float(f"{cut:.{digits}g}") for digits in range(3, 18))
    return next(short for short in rounded if below(values, short).sum() == below(values, cut).sum())
