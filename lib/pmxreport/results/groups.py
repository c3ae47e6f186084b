"""The one type of result: a group of records and its statistics."""

import math
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

import numpy as np

from pmxreport.data.groups import ALL, OVERALL, Grouping
from pmxreport.document.blocks import Result
from pmxreport.faults import SelfCheckFailed
from pmxreport.stats.values import Ints, NotEstimable, Statistics, Value, number

if TYPE_CHECKING:
    import pandas as pd

Detail = TypeVar("Detail")
Variable = TypeVar("Variable")
Found = TypeVar("Found")
MANY_RECORDS = 50_000
"""With more, two variables are summarised at a time: NumPy lets two threads run on long arrays."""
FEWEST_SHOWN = 3
"""Summaries of fewer subjects' values would be those values, which a report does not publish."""
WITHHELD = f"it would show the values of fewer than {FEWEST_SHOWN} subjects"


@dataclass(frozen=True, eq=False)
class GroupResult(Generic[Detail]):
    """One level of one subgroup variable, or all records pooled: a row of a table."""

    statistics: Statistics
    flags: Sequence[str] = ()
    """Cautions about this group, which become footnotes."""
    detail: Detail = field(default=None, repr=False)  # type: ignore[assignment]
    """What a figure or a further statistic needs, such as the group's curve."""
    keys: dict[str, Any] = field(default_factory=dict)
    """Its columns in `results.csv`, such as `analysis`, `prediction`, `subgroup` and `level`."""
    grouping: Grouping | None = field(default=None, repr=False)
    """The variable that it is a level of, which knows the words for both."""
    borrowed: "dict[str, tuple[GroupResult[Any], str]]" = field(default_factory=dict, repr=False)
    """For each statistic that came by `beside`: whose it is, and its name there."""

    def __getitem__(self, statistic: str) -> Value:
        return self.statistics[statistic]

    def number(self, statistic: str) -> float:
        """A statistic for arithmetic or drawing: NaN where it is not estimable."""
        return number(self.statistics, statistic)

    def has(self, statistic: str) -> bool:
        """Whether it has a number for a statistic."""
        return statistic in self.statistics and not isinstance(self[statistic], NotEstimable)

    @property
    def prediction(self) -> str:
        return self.keys["prediction"]

    @property
    def subgroup(self) -> str:
        return self.keys["subgroup"]

    @property
    def level(self) -> str:
        return self.keys["level"]

    @property
    def heading(self) -> str:
        """Its subgroup variable, as documents name it."""
        return self.grouping.heading if self.grouping else self.subgroup

    @property
    def label(self) -> str:
        """Its level, as documents print it."""
        return self._in_words(self.level)

    @property
    def reference_label(self) -> str:
        return self._in_words(self.keys["reference"])

    def _in_words(self, level: str) -> str:
        return self.grouping.words.get(level, level) if self.grouping else level

    @property
    def pooled(self) -> bool:
        return (self.keys.get("subgroup"), self.keys.get("level")) == (OVERALL, ALL)

    def with_keys(self, **keys: Any) -> Self:
        return replace(self, keys=self.keys | keys)

    def with_statistics(self, statistics: Statistics) -> Self:
        """The same group with further statistics."""
        return replace(self, statistics=self.statistics | statistics)

    def only(self, names: Iterable[str]) -> Self:
        return replace(self, statistics={name: self[name] for name in names})

    def beside(self, other: "GroupResult[Any]", prefix: str) -> Self:
        """With another result's statistics under a prefix, so that one row can show both."""
        borrowed = {prefix + name: other.borrowed.get(name, (other, name)) for name in other.statistics}
        both = self.with_statistics({prefix + name: value for name, value in other.statistics.items()})
        return replace(both, borrowed=self.borrowed | borrowed)


AnyResult = GroupResult[Any]
R = TypeVar("R", bound=AnyResult)


def by_group(
    groupings: Sequence[Grouping], summarise: Callable[[Ints], GroupResult[Detail]], **keys: Any
) -> list[GroupResult[Detail]]:
    """A result for each level of each grouping. `summarise` gets the positions of the level's records."""

    def of_levels(grouping: Grouping) -> list[GroupResult[Detail]]:
        results = []
        for code, level in enumerate(grouping.levels):
            members = np.flatnonzero(grouping.codes == code)
            row = summarise(members).with_keys(**keys, subgroup=grouping.name, level=level)
            results.append(replace(row, grouping=grouping))
        return results

    records = groupings[0].codes.size if groupings else 0
    return [row for rows in for_each(of_levels, groupings, records) for row in rows]


def for_each(
    compute: Callable[[Variable], Found], variables: Sequence[Variable], records: int
) -> list[Found]:
    """What is computed of each variable, in their order."""
    if records <= MANY_RECORDS or len(variables) < 2:
        return list(map(compute, variables))
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(compute, variables))


def levels_of(rows: Iterable[R], *groupings: Grouping) -> list[R]:
    """The results of these groupings, in their order."""
    found: dict[str, list[R]] = {grouping.name: [] for grouping in groupings}
    for row in rows:
        if row.subgroup in found:
            found[row.subgroup].append(row)
    return [row for levels in found.values() for row in levels]


def by_variable(rows: Iterable[R]) -> list[list[R]]:
    """The results split where their subgroup variable changes."""
    return [list(levels) for _, levels in groupby(rows, lambda row: row.subgroup)]


def result_rows(groups: Iterable[AnyResult]) -> list[Result]:
    """The rows of `results.csv`: one for each statistic of each group."""
    rows = []
    for group in groups:
        rows += _cut_points(group)
        rows += [result_of(group.keys, name, value) for name, value in group.statistics.items()]
    return rows


def result_of(keys: dict[str, Any], name: str, value: Value) -> Result:
    if isinstance(value, NotEstimable):
        return Result(**keys, statistic=name, reason=value.reason)
    if not math.isfinite(value):
        raise SelfCheckFailed(
            f"{name} came out as {value} for {keys}.", "Are there extreme values in the data?"
        )
    return Result(**keys, statistic=name, value=float(value))


def _cut_points(group: AnyResult) -> list[Result]:
    """With a variable's first level go the cut points that the data gave it, or gave the variables that it crosses."""
    if not group.grouping or group.keys.get("level") not in group.grouping.levels[:1]:
        return []
    keys = {"analysis": "cut_points", "endpoint": group.keys.get("endpoint")}
    return [
        Result(**keys, subgroup=part.name, level=level, statistic=name, value=cut)  # type: ignore[arg-type]
        for part in group.grouping.parts or [group.grouping]
        for level in part.levels
        for name, cut in part.found_cuts(level).items()
    ]


def to_frame(groups: Sequence[AnyResult]) -> "pd.DataFrame":
    """A row for each group: its keys, a column for each statistic, the `reason` for any that is NaN, and any `caution`."""
    import pandas as pd

    keys = [
        name for name in Result.__struct_fields__[1:] if any(row.keys.get(name) is not None for row in groups)
    ]
    records = []
    for group in groups:
        lacking: dict[str, list[str]] = {}
        for name, value in group.statistics.items():
            if isinstance(value, NotEstimable):
                lacking.setdefault(value.reason, []).append(name)
        reason = "; ".join(f"{', '.join(names)}: {why}" for why, names in lacking.items())
        numbers = {name: group.number(name) for name in group.statistics}
        if group.grouping and group.level in group.grouping.levels:
            numbers |= group.grouping.found_cuts(group.level)
        remarks = {"reason": reason or None, "caution": " ".join(group.flags) or None}
        records.append({name: group.keys.get(name) for name in keys} | numbers | remarks)
    columns = dict.fromkeys(
        name for record in records for name in record if name not in ("reason", "caution")
    )
    return pd.DataFrame(records, columns=[*columns, "reason", "caution"])
