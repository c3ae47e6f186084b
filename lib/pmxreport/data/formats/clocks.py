"""Read a time column that is written as 1:30 or 12:30:00 as hours."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pmxreport.data.cells import SAMPLE, Cells, Floats, Mask, matches
from pmxreport.data.dataset import Dataset
from pmxreport.data.dates import CLOCK, DAY, holds_dates, hours_of, readings_of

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
