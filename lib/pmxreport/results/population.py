"""Who was studied: subjects and samples by group, and the subjects' covariates at baseline."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pmxreport import vocabulary
from pmxreport.data.dataset import Dataset
from pmxreport.data.groups import Grouping, group
from pmxreport.data.subjects import subject_codes
from pmxreport.params.records import Parameters
from pmxreport.params.subgroup import Subgroup
from pmxreport.results.groups import FEWEST_SHOWN, WITHHELD, AnyResult, GroupResult, by_group
from pmxreport.stats.values import Floats, Ints, Mask, NotEstimable, Statistics, missing

MOST_CODES = 5
"""A column of whole numbers with no more values than this, each of them shared, holds codes."""


@dataclass(frozen=True)
class BelowLimit:
    """The samples below the quantification limit."""

    records: Mask
    ignored: Ints
    """For each that the run ignored: the position of one of its subject's records, or −1."""


def described(values: Floats) -> Statistics:
    """The summaries of one value a subject. The SD has the divisor n − 1."""
    known = values[np.isfinite(values)]
    row: Statistics = {"n": known.size, "missing": values.size - known.size}
    if known.size < FEWEST_SHOWN:
        reason = WITHHELD if known.size else "no subject has a value"
        return row | missing(reason, "mean", "sd", "median", "min", "max")
    return row | {
        "mean": known.mean(),
        "sd": known.std(ddof=1),
        "median": np.median(known),
        "min": known.min(),
        "max": known.max(),
    }


def geometric(values: Floats) -> Statistics:
    """The geometric mean, and the CV in percent: 100 sqrt(exp(variance of the logarithms) − 1)."""
    known = values[np.isfinite(values)]
    if known.size < FEWEST_SHOWN:
        return missing(WITHHELD if known.size else "no subject has a value", "geometric_mean", "geometric_cv")
    if known.min() <= 0:
        return missing("a value is 0 or less", "geometric_mean", "geometric_cv")
    logs = np.log(known)
    return {"geometric_mean": np.exp(logs.mean()), "geometric_cv": 100 * np.sqrt(np.expm1(logs.var(ddof=1)))}


class Population:
    """The subjects who have some `rows` of a table. Without a subject column, each row is one.

    `order` is the column, such as the time, by which a subject's records follow each other.
    """

    def __init__(self, params: Parameters, table: Dataset, rows: Ints, order: str | None) -> None:
        self.params, self.table, self.rows = params, table, rows
        every = subject_codes(table, params, table.mask(rows)) if params.subject else np.arange(len(table))
        self.subjects: Ints = np.unique(every[rows], return_inverse=True)[1]
        """For each of the rows, from 0."""
        self.size = int(self.subjects.max(initial=-1)) + 1
        number_of = np.full(every.max() + 2, -1)
        number_of[every[rows]] = self.subjects
        self._every = number_of[every]
        times = table.column(order).parsed[0] if order else np.zeros(len(table))
        self._sorted = np.lexsort((times, self._every))

    def _first(self, usable: Mask) -> Ints:
        """The table's row of each subject's first usable record, or −1."""
        rows = self._sorted[(usable & (self._every >= 0))[self._sorted]]
        starts = np.flatnonzero(np.diff(self._every[rows], prepend=-1))
        first = np.full(self.size, -1)
        first[self._every[rows[starts]]] = rows[starts]
        return first

    @cached_property
    def first(self) -> Ints:
        """Of each subject's first row among the `rows`."""
        return self._first(self.table.mask(self.rows))

    def baseline(self, column: str) -> Ints:
        """The row of each subject's first value. A dose before the first sample may have it, unless `where` chooses."""
        if self.params.where:
            return self.first
        rank = np.empty_like(self._sorted)
        rank[self._sorted] = np.arange(rank.size)
        early = rank <= rank[self.first][self._every]
        found = self._first(early & (self.table.column(column).labels.codes >= 0))
        return np.where(found < 0, self.first, found)

    def groupings(self, variables: Sequence[Subgroup]) -> list[Grouping]:
        kept = self.table.mask(self.rows)
        return [group(self.table, variable, kept, self.params) for variable in variables]

    def groups_at(self, rows: Ints, groupings: Sequence[Grouping]) -> list[Grouping]:
        """The levels of some of the rows, such as each subject's first."""
        return [grouping.take(np.searchsorted(self.rows, rows)) for grouping in groupings]

    def is_category(self, column: str) -> bool:
        if self.params.is_continuous(column):
            return False
        for variable in self.params.variables:
            if variable.column.casefold() == column.casefold():
                return not variable.is_cut
        if not self.table.column(column).numeric:
            return bool(self.table.column(column).parsed[1][self.baseline(column)].mean() > 0.5)
        values = self.table.column(column).parsed[0][self.baseline(column)]
        codes = np.unique(values[np.isfinite(values)])
        few = codes.size <= min(MOST_CODES, self.size / 3) and not (codes % 1).any()
        return few or vocabulary.CATEGORY.matches(column)

    def category(self, column: str) -> Grouping:
        """Each of the rows in the level that its subject has at baseline."""
        rows = self.baseline(column)
        grouping = group(self.table, Subgroup(column=column), self.table.mask(rows), self.params)
        return grouping.take(np.argsort(np.argsort(rows))[self.subjects])

    def counts(self, groupings: Sequence[Grouping], below: BelowLimit | None, **keys: Any) -> list[AnyResult]:
        """The subjects who have a record in each group. With `below`, the records are samples, and counted too."""

        def of(members: Ints) -> AnyResult:
            subjects = int(np.count_nonzero(np.bincount(self.subjects[members])))
            row: Statistics = {"subjects": subjects, "subjects_percent": 100 * subjects / self.size}
            return GroupResult(row | (self._samples(members, below) if below else {}))

        return by_group([*groupings, Grouping.pooled(self.rows.size)], of, analysis="population", **keys)

    def _samples(self, members: Ints, below: BelowLimit) -> Statistics:
        """An ignored sample is in its subject's group, so it has none where the subject has several."""
        ignored = below.ignored.size
        if ignored and members.size < self.rows.size:
            whose = self.subjects[below.ignored[below.ignored >= 0]]
            here, all_theirs = (
                np.bincount(self.subjects[some], minlength=self.size)[whose] for some in (members, ...)
            )
            if ((here > 0) & (here < all_theirs)).any():
                reason = "the run ignored samples below the limit, of subjects who are in several groups"
                return missing(reason, "samples", "blq", "blq_percent")
            ignored = int(np.count_nonzero(here))
        samples, blq = members.size + ignored, int(below.records[members].sum()) + ignored
        share = 100 * blq / samples if samples else NotEstimable("the group has no samples")
        return {"samples": samples, "blq": blq, "blq_percent": share}

    def at_baseline(self, column: str) -> Floats:
        return self.table.numbers_at(column, self.baseline(column))

    def numbers(self, column: str, groupings: Sequence[Grouping]) -> list[AnyResult]:
        """A covariate at baseline, pooled and in the groups of the subjects' first records."""
        values = self.at_baseline(column)
        return by_group(
            [*self.groups_at(self.first, groupings), Grouping.pooled(self.size)],
            lambda members: GroupResult[Any](described(values[members])),
            analysis="population",
            variable=column,
        )

    def exposures(self, column: str, groupings: Sequence[Grouping], observations: Mask) -> list[AnyResult]:
        """A column at each subject's first row among the `observations`, pooled and in the groups of that row."""
        first = self._first(observations)
        first = first[first >= 0]
        values = self.table.numbers_at(column, first)
        return by_group(
            [Grouping.pooled(first.size), *self.groups_at(first, groupings)],
            lambda members: GroupResult[Any](described(values[members]) | geometric(values[members])),
            analysis="exposures",
            variable=column,
        )
