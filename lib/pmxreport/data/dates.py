"""Dates and times as people and programs write them."""

import calendar
import datetime
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pmxreport.data.cells import NO_NUMBER, Cells, Floats, Ints, Mask

DAY = 86_400
ORDERS = ("dmy", "mdy", "ymd")  # of a date such as 05/12/23
SAS_ORIGIN = datetime.date(1960, 1, 1).toordinal() * DAY
CLOCK = r"(?P<hour>\d{1,5}):(?P<minute>[0-5]\d)(:(?P<second>[0-5]\d([.,]\d+)?))?( ?(?P<half>[AP])\.?M\.?)?"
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
