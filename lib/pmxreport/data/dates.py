"""Dates and clock times: read them, and compare them in filters."""

import ast
import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pmxreport.data.cells import CLOCK, NO_NUMBER, SAMPLE, Cells, Floats, Ints, Mask, clean, matches
from pmxreport.data.dataset import Dataset
from pmxreport.faults import Refusal
from pmxreport.params.model import NUMBER

DAY = 86_400
SAS_ORIGIN = -3653 * DAY  # 1960, in seconds from 1970
DATES = ("DATE", "DAT1", "DAT2", "DAT3")
MORNING = 5  # times that start later than this, and never reach 24, are taken for times of day
_YEAR_FIRST = "year first, as in 2023-12-31"
_MONTHS = "january|february|march|april|may|june|july|august|sept|september|october|november|december"
_ZONE = r"(?P<zone>Z|UTC|(?P<sign>[-+])(?P<zone_hours>\d\d)(:?(?P<zone_minutes>\d\d))?)"
_SHAPE = re.compile(
    r"(?P<date>\d{4}([-/.]\d\d?){2}|(?P<open>(\d\d?[-/.]){2}\d\d(\d\d)?)"
    r"|\d\d?\.?[-/ ]?[^\W\d]{3,9}\.?[-/ ]?\d\d(\d\d)?|[^\W\d]{3,9}\.?[- ]\d\d?,?[- ]\d{4})"
    rf"((T|:|,? ){CLOCK} ?{_ZONE}?)?"
    rf"|(({_MONTHS}|jan|feb|mar|apr|jun|jul|aug|sep|oct|nov|dec)[-/ ]?|\d\d/)?(19|20)\d\d(-\d\d)?",
    re.IGNORECASE,
)
"""What may be a date. Text of no such shape is never given to pandas, which takes long to import."""
_FORMATS = ("%Y_%m_%d", "%d_%b_%Y", "%d_%b_%y", "%b_%d_%Y", "%Y_%m", "%m_%Y", "%b_%Y", "%Y")
_ORDERS = {"dmy": ("%d_%m_%Y", "%d_%m_%y"), "mdy": ("%m_%d_%Y", "%m_%d_%y"), "ymd": ("%y_%m_%d",)}
"""The formats of a date such as 05/12/23. Without one, pandas would swap day and month wherever it must."""
Comparison = Callable[[Any, Any], Any]


@dataclass(frozen=True)
class Dates:
    """Each date's `first` and `last` second, as it may be a month, a day or a minute. NaN is no date."""

    first: Floats
    last: Floats
    zone: Floats
    """Seconds ahead of UTC, or NaN where that is not written."""
    unread: Mask
    """Which cells hold something else."""
    order: str | None = None
    """How day, month and year were taken to follow each other, where the spelling does not say."""

    def take(self, rows: Ints) -> "Dates":
        return Dates(self.first[rows], self.last[rows], self.zone[rows], self.unread[rows], self.order)


def hours_of(clock: re.Match[str]) -> float:
    """The hours in what `CLOCK` matched: 26:15 is 26.25, and 1:30 PM is 13.5."""
    hour = int(clock["hour"])
    if clock["half"]:
        hour = hour % 12 + {"A": 0, "P": 12}[clock["half"].upper()]
    return hour + int(clock["minute"]) / 60 + float((clock["second"] or "0").replace(",", ".")) / 3600


def _looks_like_date(text: str) -> bool:
    return not text.isdigit() and _SHAPE.fullmatch(text) is not None


def holds_dates(column: Cells) -> bool:
    """Whether most of a column's values are spelt like dates."""
    if column.numeric:
        return column.sas_tick > 0
    values = column.labels.values
    texts = list(filter(_is_given, values[:: len(values) // 100 + 1]))
    return 2 * sum(_SHAPE.fullmatch(text) is not None for text in texts) > len(texts)


def readings_of(column: Cells) -> list[Dates]:
    """A column as dates, in each order that its values allow."""
    if column.sas_tick:
        first = SAS_ORIGIN + np.floor(column.numbers) * column.sas_tick
        zone, unread = np.full_like(first, np.nan), np.zeros(len(first), dtype=bool)
        return [Dates(first, first + column.sas_tick - 1, zone, unread)]
    labels = column.labels
    texts = [*map(labels.text, range(len(labels.values))), ""]  # the last serves the missing code, -1
    return [dates.take(labels.codes) for dates in readings(texts)]


def readings(texts: Sequence[str]) -> list[Dates]:
    """The texts as dates, in each of the orders that make a date of most of them."""
    shapes = [_SHAPE.fullmatch(text) for text in texts]
    given = np.array(list(map(_is_given, texts)))
    days = [_day_text(shape) for shape in shapes]
    second, length, zone = np.array([_time_of_day(shape) for shape in shapes]).T
    is_open = any(shape and shape["open"] for shape in shapes)
    found = []
    for order in _ORDERS if is_open else [None]:
        start, end = _periods(days, _FORMATS + _ORDERS.get(order or "", ()))
        last = np.where(length > 0, start + second + length, end) - 1
        found.append(Dates(start + second, last, zone, given & np.isnan(start), order))
    fewest = min(dates.unread.sum() for dates in found)
    return [dates for dates in found if dates.unread.sum() == fewest]


def _day_text(shape: re.Match[str] | None) -> str:
    """A date as the formats have it: `31 December, 2023` is `31_Dec_2023`."""
    if shape is None:
        return ""
    parts = re.findall(r"\d+|[^\W\d]+", shape["date"] or shape[0])
    return "_".join(part[:3] if re.fullmatch(_MONTHS, part.lower()) else part for part in parts)


def _periods(days: list[str], formats: Sequence[str]) -> tuple[Floats, Floats]:
    """The second at which each day, month or year starts, and that at which the next does. NaN is no date."""
    import pandas as pd

    codes, distinct = pd.factorize(pd.Series(days))
    edges = np.full((2, len(distinct)), np.nan)
    for form in formats:
        dates: Any = pd.to_datetime(distinct, format=form, errors="coerce")
        if "%y" in form:  # programs agree on the century of two digits only outside 30 to 49
            last_century = (dates - pd.DateOffset(years=100)).where(dates.year >= 2050)
            dates = dates.where(dates.year < 2030, last_century)
        unit = "YMD"[form.count("_")]  # a year has one part, a month two and a day three
        starts = dates.dropna().to_numpy().astype(f"datetime64[{unit}]")
        edges[:, dates.notna()] = np.array([starts, starts + 1]).astype("datetime64[s]").astype(float)
    return edges[0, codes], edges[1, codes]


def _time_of_day(shape: re.Match[str] | None) -> tuple[float, float, float]:
    """A date's second of the day; the seconds that its time spans, or 0 without one; and its zone."""
    if shape is None or not shape["hour"]:
        return 0, 0, np.nan
    zone = np.nan
    if shape["zone"]:
        zone = 3600 * int(shape["zone_hours"] or 0) + 60 * int(shape["zone_minutes"] or 0)
    if shape["sign"] == "-":
        zone = -zone
    return int(hours_of(shape) * 3600 + 1e-6), 1 if shape["second"] else 60, zone


def _is_given(text: str) -> bool:
    return text.lower() not in ("", "nat", *NO_NUMBER)


class DateComparison:
    """A filter's comparison of dates or of clock times.

    Dates are compared as finely as both are written, so `<= '2023-12-31'` takes in all of that day.
    """

    def __init__(self, table: Dataset, place: str, among: Mask) -> None:
        self.table, self.place, self.among = table, place, among
        self.columns: dict[str, list[Dates]] = {}
        """The readings of each column that was compared."""

    def compare(self, left: ast.expr, op: Comparison, right: ast.expr) -> Mask | None:
        """Which records pass, or None if these are neither dates nor clock times."""
        match left, right:
            case ast.Constant(), ast.Name():
                return self.compare(right, lambda a, b: op(b, a), left)
            case ast.Name(name), ast.Constant(str(text)) if clean(text):
                return self._with_text(name, op, clean(text))
            case ast.Name(name), ast.Name(other):
                return self._with_column(name, op, other)
        return None

    def _with_text(self, name: str, op: Comparison, text: str) -> Mask | None:
        column = self.table.column(name)
        clock = re.fullmatch(CLOCK, text, re.IGNORECASE)
        if clock and (hours := _written_hours(column)) is not None:
            return op(hours, hours_of(clock))
        if op is operator.eq:  # an ID such as 01-02-03 is found by its spelling
            dated = holds_dates(column) and _looks_like_date(text) and not _is_code(column, text)
        elif column.numeric:
            dated = holds_dates(column) and not NUMBER.fullmatch(text)
        else:
            dated = holds_dates(column) or _looks_like_date(text)
        return self._as_dates(name, op, ast.Constant(text)) if dated else None

    def _with_column(self, name: str, op: Comparison, other: str) -> Mask | None:
        columns = [self.table.column(name), self.table.column(other)]
        in_words = any(column.written and holds_dates(column) for column in columns)
        if all(map(holds_dates, columns)) or (in_words and op is not operator.eq):
            return self._as_dates(name, op, ast.Name(other))
        ours, theirs = map(_written_hours, columns)
        if ours is None or theirs is None:
            return None
        return op(ours, theirs)

    def _as_dates(self, name: str, op: Comparison, other: ast.Name | ast.Constant) -> Mask:
        """Where the order of day and month is open, every order must keep the same records."""
        results = []
        for ours in self._column(name):
            if isinstance(other, ast.Name):
                for theirs in self._column(other.id):
                    self._refuse_coarse(name, ours, op, theirs, DAY)
                    self._refuse_coarse(other.id, theirs, lambda a, b: op(-a, b), ours, DAY)
                    results.append(_holds(ours, op, theirs))
            else:
                for theirs in self._literal(str(other.value), name, ours.order):
                    self._refuse_coarse(name, ours, op, theirs, 0)
                    results.append(_holds(ours, op, theirs))
        if (differ := self.among & (np.any(results, axis=0) != np.all(results, axis=0))).any():
            fault = "could have the day, the month or the year first, and that decides which records pass"
            for column in (name, getattr(other, "id", name)):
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


def _is_code(column: Cells, text: str) -> bool:
    """Whether the text is no real date, or stands in its column among others that are none."""
    among_codes = column.labels.code_of(text) is not None and readings_of(column)[0].unread.any()
    return bool(among_codes or readings([text])[0].unread[0])


def _side(first: Any, last: Any, ours: Dates, theirs: Dates) -> Any:
    """-1 before `theirs`, 1 after, and 0 if they overlap. Zones count only if both have one."""
    ahead = np.nan_to_num(ours.zone - theirs.zone)
    return (first - ahead > theirs.last).astype(int) - (last - ahead < theirs.first)


def _holds(ours: Dates, op: Comparison, theirs: Dates) -> Mask:
    known = ~np.isnan(ours.first + theirs.first)
    return known & op(_side(ours.first, ours.last, ours, theirs), 0)


def _written_hours(column: Cells) -> Floats | None:
    """The hours as they are written, if the column has clock times, and else only numbers."""
    if not column.written or not matches(column.cells[:SAMPLE], rf"\s*{CLOCK}\s*").any():
        return None
    values, text = column.parsed
    labels = column.spellings
    clocks = (re.fullmatch(CLOCK, value, re.IGNORECASE) for value in labels.values)
    hours = labels.spread((hours_of(clock) if clock else np.nan for clock in clocks), np.nan)
    if np.isnan(hours[text]).any():
        return None
    return np.where(text, hours, values)


def read_clocks(
    table: Dataset, name: str, subject: str, read: Callable[[list[str]], Dataset], joined: bool
) -> None:
    """Give the column `name` its hours, if it has clock times that settle them. `read` reads more columns.

    Otherwise it stays text, which is refused where a number is needed. So do times of day in a file that is
    `joined` and has no doses: 8:00 must not find the record that the main table has at 8 hours.
    """
    column = table.columns[name]
    if (hours := _written_hours(column)) is None:
        return
    design = read([subject, "ID", "AMT", *DATES])
    named = design.find(subject) or design.find("ID")
    subjects = design.column(named).labels.codes if named else np.zeros(len(table), dtype=int)
    rows = np.flatnonzero(~np.isnan(hours))
    rows = rows[np.argsort(subjects[rows], kind="stable")]
    starts = np.append(True, np.diff(subjects[rows]) != 0)
    within_day = hours[rows].max() <= 24
    days = [np.zeros(rows.size)]
    if within_day and (dates := design.present(DATES)):
        days = [day[rows] for day in _days(design.column(dates[0]))]
    if name.upper() == "TIME" and design.find("AMT") and (design.column("AMT").numbers > 0).any():
        elapsed = _since_first([24 * day + hours[rows] for day in days], starts)
        if elapsed is None:
            return
        whole_minutes = np.allclose(hours[rows] * 60, np.round(hours[rows] * 60), rtol=0)
        hours[rows] = elapsed.round(2) if whole_minutes else elapsed  # as NM-TRAN keeps them
        meaning = "hours since the subject's first record, as NONMEM reads it"
    else:
        other_day = (np.diff(hours[rows]) < 0) | (np.abs(np.diff(days[0])) > 0)
        of_day = within_day and np.median(hours[rows][starts]) >= MORNING
        if of_day and (joined or (other_day & ~starts[1:]).any()):
            return
        meaning = "hours, so that 1:30 is 1.5"
    table.columns[name] = replace(column, hours=hours)
    table.remark(f"{name} has clock times, and is read as {meaning}.")


def _days(column: Cells) -> list[Floats]:
    """Each record's day, in every way that its date can be read. NONMEM also takes the days' numbers."""
    if holds_dates(column):
        return [dates.first // DAY for dates in readings_of(column)]
    return [column.numbers]


def _since_first(readings: list[Floats], starts: Mask) -> Floats | None:
    """The hours since each subject's first record, if all readings in which time never runs back agree."""
    first = np.flatnonzero(starts)[np.cumsum(starts) - 1]
    forward = [times - times[first] for times in readings if (np.diff(times)[~starts[1:]] >= 0).all()]
    if not forward or not all(np.allclose(forward[0], other, rtol=0, atol=1e-6) for other in forward):
        return None
    return forward[0].round(6)
