"""Dates and clock times: read them, and compare them in filters."""

import ast
import calendar
import datetime
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pmxreport.data.cells import CLOCK, NO_NUMBER, SAMPLE, Cells, Floats, Ints, Mask, clean, matches
from pmxreport.data.dataset import Dataset
from pmxreport.faults import Refusal

DAY = 86_400
ORDERS = ("dmy", "mdy", "ymd")  # of a date such as 05/12/23
SAS_ORIGIN = datetime.date(1960, 1, 1).toordinal() * DAY
_MONTHS = "january february march april may june july august september october november december"
_MONTH_OF = {name[:n]: i for i, name in enumerate(_MONTHS.split(), 1) for n in (3, 4, 9)}
_TIME = rf"((T|:|,? ){CLOCK} ?(?P<zone>Z|UTC|[-+]\d\d(:?\d\d)?)?)?"
_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        r"(?P<y>\d{4})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)" + _TIME,
        r"(?P<d>\d\d?)\.?[-/ ]?(?P<m>[^\W\d]{3,9})\.?[-/ ]?(?P<y>\d{4}|\d\d)" + _TIME,
        r"(?P<m>[^\W\d]{3,9})\.?[- ](?P<d>\d\d?),?[- ](?P<y>\d{4})" + _TIME,
        r"(?P<one>\d\d?)[-/.](?P<two>\d\d?)[-/.](?P<three>\d{4}|\d\d)" + _TIME,
        r"(?P<y>(19|20)\d\d)(-(?P<m>\d\d))?",  # CDISC leaves out what is not known
        rf"(?P<m>{'|'.join(_MONTH_OF)}|\d\d(?=/))[-/ ]?(?P<y>(19|20)\d\d)",
    )
]
_Fields = dict[str, str | None]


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


def hours_of(clock: _Fields) -> float:
    """The hours in what `CLOCK` matched."""
    hour = int(clock["hour"] or 0)
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"].upper() == "P" else 0)
    return hour + int(clock["minute"] or 0) / 60 + float((clock["second"] or "0").replace(",", ".")) / 3600


def clock_text(duration: datetime.timedelta) -> str:
    """
    >>> clock_text(datetime.timedelta(days=1, minutes=5))
    '24:05:00'
    """
    minutes, seconds = divmod(abs(round(duration.total_seconds())), 60)
    return f"{'-' if duration.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def looks_like_date(text: str) -> bool:
    return not text.isdigit() and _fields(text) is not None


def holds_dates(column: Cells) -> bool:
    """Whether most of a column's values are spelt like dates."""
    if column.numeric:
        return column.sas_tick > 0
    texts = [
        text for text in column.labels.values[:: len(column.labels.values) // 100 + 1] if _is_given(text)
    ]
    return 2 * sum(_fields(text) is not None for text in texts) > len(texts)


def readings_of(column: Cells) -> list[Dates]:
    """A column as dates, in each order that its values allow."""
    if column.sas_tick:
        first = SAS_ORIGIN + np.floor(column.parsed[0]) * column.sas_tick
        zone, unread = np.full_like(first, np.nan), np.zeros(len(first), dtype=bool)
        return [Dates(first, first + column.sas_tick - 1, zone, unread)]
    labels = column.labels
    texts = [*map(labels.text, range(len(labels.values))), ""]  # the last serves the missing code, -1
    return [dates.take(labels.codes) for dates in readings(texts)]


def readings(texts: Sequence[str]) -> list[Dates]:
    """The texts as dates, in each of the orders that make a date of most of them."""
    fields = list(map(_fields, texts))
    given = np.array(list(map(_is_given, texts)))
    found = []
    for order in ORDERS if any(parts and "one" in parts for parts in fields) else [None]:
        first, last, zone = np.array([_span(parts, order) for parts in fields]).T
        found.append(Dates(first, last, zone, given & np.isnan(first), order))
    fewest = min(dates.unread.sum() for dates in found)
    return [dates for dates in found if dates.unread.sum() == fewest]


def _is_given(text: str) -> bool:
    return text.lower() not in ("", "nat", *NO_NUMBER)


def _fields(text: str) -> _Fields | None:
    return next((found.groupdict() for form in _FORMS if (found := form.fullmatch(text))), None)


def _span(fields: _Fields | None, order: str | None) -> tuple[float, float, float]:
    """The first second, the last one and the zone. All are NaN if there is no such date."""
    if fields is None:
        return np.nan, np.nan, np.nan
    if "one" in fields:
        fields = fields | dict(zip(order or "", (fields["one"], fields["two"], fields["three"]), strict=True))
    try:
        year, month = _year(fields["y"] or ""), fields["m"] or "1"
        start = datetime.date(year, _MONTH_OF.get(month.lower()) or int(month), int(fields.get("d") or 1))
    except ValueError:
        return np.nan, np.nan, np.nan
    first = start.toordinal() * DAY
    if fields.get("hour"):
        first += int(hours_of(fields) * 3600 + 1e-6)
        return first, first + (0 if fields["second"] else 59), _zone(fields["zone"])
    if fields.get("d"):
        return first, first + DAY - 1, np.nan
    days = calendar.monthrange(year, start.month)[1] if fields["m"] else 365 + calendar.isleap(year)
    return first, first + days * DAY - 1, np.nan


def _year(text: str) -> int:
    """Programs agree on the century of two digits only outside 30 to 49."""
    year = int(text)
    if len(text) == 1 or 30 <= year < 50:
        raise ValueError(text)
    return year if len(text) == 4 else year + (2000 if year < 30 else 1900)


def _zone(text: str | None) -> float:
    if text is None or text.isalpha():
        return np.nan if text is None else 0
    minutes = int(text[1:3]) * 60 + int(text[3:].lstrip(":") or 0)
    return minutes * (-60 if text[0] == "-" else 60)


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


DATES = ("DATE", "DAT1", "DAT2", "DAT3")
MORNING = 5  # times that start later than this, and never reach 24, are taken for times of day


def clock_hours(text: str) -> float | None:
    """
    >>> clock_hours("26:15"), clock_hours("1:30 PM"), clock_hours("1:5")
    (26.25, 13.5, None)
    """
    return hours_of(found.groupdict()) if (found := re.fullmatch(CLOCK, text, re.IGNORECASE)) else None


def written_hours(column: Cells) -> Floats | None:
    """The hours as they are written, if the column has clock times, and else only numbers."""
    if not column.written or not matches(column.cells[:SAMPLE], rf"\s*{CLOCK}\s*").any():
        return None
    values, text = column.parsed
    labels = column.spellings
    hours = np.array([*map(clock_hours, labels.values), None], dtype=float)[labels.codes]
    return None if np.isnan(hours[text]).any() else np.where(text, hours, values)


def read_clocks(
    table: Dataset, name: str, subject: str, read: Callable[[list[str]], Dataset], joined: bool
) -> None:
    """Give the column `name` its hours, if it has clock times that settle them. `read` reads more columns.

    Otherwise it stays text, which is refused where a number is needed. So do times of day in a file that is
    `joined` and has no doses: 8:00 must not find the record that the main table has at 8 hours.
    """
    if (hours := written_hours(column := table.columns[name])) is None:
        return
    design = read([subject, "ID", "AMT", *DATES])
    named = design.find(subject) or design.find("ID")
    subjects = design.column(named).labels.codes if named else np.zeros(len(table), dtype=int)
    rows = np.flatnonzero(~np.isnan(hours))
    rows = rows[np.argsort(subjects[rows], kind="stable")]
    starts = np.append(True, np.diff(subjects[rows]) != 0)
    within_day = hours[rows].max() <= 24
    days = [day[rows] for day in _days(design)] if within_day else [np.zeros(rows.size)]
    if name.upper() == "TIME" and design.find("AMT") and (design.column("AMT").parsed[0] > 0).any():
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


def _days(design: Dataset) -> list[Floats]:
    """Each record's day, in every way that its date can be read. NONMEM also takes the days' numbers."""
    for name in filter(design.find, DATES):
        if holds_dates(column := design.column(name)):
            return [dates.first // DAY for dates in readings_of(column)]
        return [column.parsed[0]]
    return [np.zeros(len(design))]


def _since_first(readings: list[Floats], starts: Mask) -> Floats | None:
    """The hours since each subject's first record, if all readings in which time never runs back agree."""
    first = np.flatnonzero(starts)[np.cumsum(starts) - 1]
    forward = [times - times[first] for times in readings if (np.diff(times)[~starts[1:]] >= 0).all()]
    if not forward or not all(np.allclose(forward[0], other, rtol=0, atol=1e-6) for other in forward):
        return None
    return forward[0].round(6)
