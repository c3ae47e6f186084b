"""Compare a column of dates with a date, or with another such column."""

import ast
from collections.abc import Callable
from typing import Any

import numpy as np

from pmxreport.data.cells import clean
from pmxreport.data.dataset import Dataset, Mask
from pmxreport.data.dates import DAY, Dates, readings, readings_of
from pmxreport.faults import Refusal

_YEAR_FIRST = "year first, as in 2023-12-31"
Comparison = Callable[[Any, Any], Any]


class DateComparison:
    """A filter's comparison of dates.

    Dates are compared as finely as both are written, so `<= '2023-12-31'` takes in all of that day.
    """

    def __init__(self, table: Dataset, place: str, among: Mask) -> None:
        self.table, self.place, self.among = table, place, among
        self.columns: dict[str, list[Dates]] = {}
        """The readings of each column that was compared."""

    def compare(self, name: str, op: Comparison, other: ast.Name | ast.Constant) -> Mask:
        """Where the order of day and month is open, every order must keep the same records."""
        results = []
        for ours in self._column(name):
            if isinstance(other, ast.Name):
                for theirs in self._column(other.id):
                    self._refuse_coarse(name, ours, op, theirs, DAY)
                    self._refuse_coarse(other.id, theirs, lambda a, b: op(-a, b), ours, DAY)
                    results.append(_holds(ours, op, theirs))
            else:
                for theirs in self._literal(clean(str(other.value)), name, ours.order):
                    self._refuse_coarse(name, ours, op, theirs, 0)
                    results.append(_holds(ours, op, theirs))
        if (differ := self.among & (np.any(results, axis=0) != np.all(results, axis=0))).any():
            fault = "could have the day, the month or the year first, and that decides which records pass"
            for column in (name, *([other.id] if isinstance(other, ast.Name) else [])):
                if len(self.columns[column]) > 1:
                    self.table.refuse(column, differ, f'"{{}}" {fault}', f"Save the dates {_YEAR_FIRST}.")
            raise Refusal(f"{self.place}: for {name}, {ast.unparse(other)} {fault}. Write it {_YEAR_FIRST}.")
        return results[0]

    def _column(self, name: str) -> list[Dates]:
        if name not in self.columns:
            self.columns[name] = readings_of(self.table.column(name))
            self.table.refuse(
                name,
                self.columns[name][0].unread & self.among,
                '"{}" cannot be read as a date along with the others',
                f"Save the dates {_YEAR_FIRST}. If this stands for no value, list it under missing.",
            )
        return self.columns[name]

    def _literal(self, text: str, name: str, order: str | None) -> list[Dates]:
        """A date in a filter has its column's `order`, if that makes a date of it."""
        found = readings([text])
        if np.isnan(found[0].first[0]):
            raise Refusal(
                f'{self.place}: {name} is compared with "{text}", which is no date. Write it {_YEAR_FIRST}.'
            )
        return [dates for dates in found if dates.order == order] or found

    def _refuse_coarse(self, name: str, ours: Dates, op: Comparison, theirs: Dates, longest: int) -> None:
        """A date that spans more than `longest` seconds must not lie on both sides of the other."""
        early, late = (_side(second, second, ours, theirs) for second in (ours.first, ours.last))
        straddles = (op(early, 0) != op(late, 0)) | (early * late < 0)
        self.table.refuse(
            name,
            self.among & straddles & (ours.last - ours.first >= longest),
            '"{}" is not exact enough to tell whether it passes the filter',
            "Complete the date, or compare it with a whole day, month or year, as in '2023-12'.",
        )


def _side(first: Any, last: Any, ours: Dates, theirs: Dates) -> Any:
    """-1 before `theirs`, 1 after, and 0 if they overlap. Zones count only if both have one."""
    ahead = np.nan_to_num(ours.zone - theirs.zone)
    return (first - ahead > theirs.last).astype(int) - (last - ahead < theirs.first)


def _holds(ours: Dates, op: Comparison, theirs: Dates) -> Mask:
    return np.asarray(
        op(_side(ours.first, ours.last, ours, theirs), 0) & ~np.isnan(ours.first + theirs.first)
    )
