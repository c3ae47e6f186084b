"""The times of a calibration chapter's rows: follow-up, from numbers or dates; landmarks; and horizons."""

from dataclasses import dataclass

import numpy as np

from pmxreport.chapters.calibration.params import Calibration, Target, days_in
from pmxreport.data.dataset import Dataset, Floats, Ints, Mask
from pmxreport.data.dates import DAY, Dates, holds_dates, readings_of
from pmxreport.faults import Refusal
from pmxreport.wording import number_text

MOST_PERIODS = 60
_YEAR_FIRST = "Save the dates with the year first, as in 2023-12-31."


@dataclass(frozen=True)
class Period:
    """A landmark with a horizon, the positions of the rows that have them, and the predictions that are for them."""

    landmark: float
    horizon: float
    rows: Ints
    predictions: list[str]


def tidy(times: Floats) -> Floats:
    """Times rounded to 12 significant digits, so that they can be compared exactly: 0.7 + 0.1 is 0.8."""
    magnitude = np.floor(np.log10(np.abs(times), where=times != 0, out=np.zeros_like(times)))
    scale = 10.0 ** np.clip(11 - magnitude, 0, 22)  # powers of ten are exact up to here
    return np.asarray(np.rint(times * scale) / scale)


def times_in(table: Dataset, source: float | str, kept: Mask, what: str) -> Floats:
    """A column of times, or one time for every row."""
    if not isinstance(source, str):
        return tidy(np.array([source], dtype=float)).repeat(len(table))
    times = table.numbers(source, kept)
    table.refuse(source, kept & ~np.isfinite(times), f"no {what}", "Fill it in, or use where.")
    table.refuse(source, kept & (times < 0), f"{{}} is a negative {what}", "Correct the data.")
    return tidy(np.where(kept, times, 0))


def follow_up_times(table: Dataset, params: Calibration, kept: Mask) -> Floats:
    if params.entry_date is None:
        if holds_dates(table.column(params.time)):
            table.refuse(
                params.time, kept, '"{}" is a date', "Name the column of the dates of entry as entry_date."
            )
        return times_in(table, params.time, kept, "follow-up time")
    starts, ends = (_dates(table, name, kept) for name in (params.entry_date, params.time))
    # One file has one order of day and month, so either column can settle it for both.
    pairs = [(a, b) for a in starts for b in ends if a.order == b.order or None in (a.order, b.order)]
    if not pairs:
        raise Refusal(
            f"{table.name}: {params.entry_date} and {params.time} have day and month in different orders. {_YEAR_FIRST}"
        )
    days, *others = (np.where(kept, end.first // DAY - start.first // DAY, 0) for start, end in pairs)
    for other in others:
        fault = 'with "{}", follow-up depends on whether the day, the month or the year comes first'
        table.refuse(params.time, days != other, fault, _YEAR_FIRST)
    table.refuse(params.time, days < 0, f'"{{}}" is before {params.entry_date}', "Correct the data.")
    return tidy(days / (days_in(params.time_unit) or 1))


def _dates(table: Dataset, name: str, kept: Mask) -> list[Dates]:
    readings = readings_of(table.column(name))
    dates = readings[0]
    table.refuse(
        name, kept & dates.unread, '"{}" cannot be read as a date along with the others', _YEAR_FIRST
    )
    table.refuse(name, kept & np.isnan(dates.first), "no date", "Fill it in, or use where.")
    table.refuse(name, kept & (dates.last - dates.first >= DAY), '"{}" has no day', "Complete the date.")
    return readings


def horizons_of(
    table: Dataset, params: Calibration, target: Target, needed: Mask, landmark: Floats
) -> Floats:
    if target.horizon is None:
        horizon = tidy(landmark + times_in(table, target.window or 0, needed, "window"))
    else:
        horizon = times_in(table, target.horizon, needed, "horizon")
    if (early := needed & (horizon <= landmark)).any():
        times = [number_text(moment[early][0]) for moment in (horizon, landmark)]
        columns = (target.horizon, target.window, params.landmark, params.time)
        table.refuse(
            next(column for column in columns if isinstance(column, str)),
            early,
            f"the horizon {times[0]} is not later than the landmark {times[1]}",
            "A horizon is a time on the study's axis. Give a length of time as window, or use where.",
        )
    return horizon


def periods_of(landmark: Floats, horizons: dict[str, Floats], origin: str) -> list[Period]:
    """Each pair of landmark and horizon that some prediction has, in order."""
    periods: dict[tuple[float, float], Period] = {}
    for prediction, horizon in horizons.items():
        order = np.lexsort((horizon, landmark))
        starts = np.flatnonzero((np.diff(landmark[order]) != 0) | (np.diff(horizon[order]) != 0)) + 1
        for rows in np.split(order, starts[:MOST_PERIODS]) if order.size else ():
            if (span := (float(landmark[rows[0]]), float(horizon[rows[0]])))[0] < span[1]:
                periods.setdefault(span, Period(*span, rows, [])).predictions.append(prediction)
        if (found := max(len(periods), starts.size + 1)) > MOST_PERIODS:
            raise Refusal(
                f"{origin}, landmark: the data have {found:,} pairs of landmark and horizon. Each is an "
                f"analysis of its own, and a chapter may have {MOST_PERIODS}.",
                "Predict at landmarks that the subjects share, such as the planned visits, or pick some with where.",
            )
    return [periods[span] for span in sorted(periods)]
