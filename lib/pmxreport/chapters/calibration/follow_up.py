"""The rows of a calibration chapter: each a subject's follow-up, and the risks predicted at one landmark."""

from dataclasses import dataclass

import numpy as np

from pmxreport.chapters.calibration.params import Calibration
from pmxreport.data.dataset import Dataset, Floats, Ints, Labels, Mask
from pmxreport.data.groups import Grouping, group, require_shared
from pmxreport.data.load import load
from pmxreport.data.subjects import subjects_of
from pmxreport.data.where import columns_in, filtered
from pmxreport.faults import Refusal
from pmxreport.wording import counted, listed, number_text

MOST_PERIODS = 60
MOST_CATEGORIES = 30


@dataclass(frozen=True)
class Period:
    """A landmark with a horizon, and the positions of the rows that have them."""

    landmark: float
    horizon: float
    rows: Ints


@dataclass(frozen=True)
class FollowUp:
    """The rows of `table` that pass `where`, which are `kept`. The other arrays have an entry for each."""

    table: Dataset
    kept: Mask
    landmark: Floats
    horizon: Floats
    time: Floats
    event: Mask
    competing: Mask
    risks: dict[str, Floats]
    """By prediction column, as risks whatever the column holds; NaN where there is none."""
    covariates: Floats | None
    """The censoring covariates, with a column for each number and each category; NaN where missing."""
    periods: list[Period]
    pooled: Grouping
    groupings: list[Grouping]
    filtered_by_outcome: list[str]
    """The columns of the outcome that `where` uses."""

    def evaluated(self, prediction: str) -> Mask:
        return (self.time > self.landmark) & ~np.isnan(self.risks[prediction])

    @property
    def same_subjects(self) -> bool:
        """Whether all the predictions are evaluated on the same rows."""
        first, *others = map(self.evaluated, self.risks)
        return all(np.array_equal(first, other) for other in others)


def read_follow_up(params: Calibration) -> FollowUp:
    named = [given for given in (params.landmark, params.horizon, params.window) if isinstance(given, str)]
    table = load(params, [params.time, *named, params.event, *params.censoring_covariates])
    require_shared(table, params)
    table.require(params.time, params.event, *params.subject_columns, *named, *params.censoring_covariates)
    kept = filtered(table, params.where, params.origin)
    outcome = {
        table.resolve(name) for column in (params.time, params.event) for name in params.carriers(column)
    }
    _refuse_use_of_outcome(table, params, outcome)
    time = _times(table, params.time, kept, "follow-up time")
    landmark = _times(table, params.landmark, kept, "landmark")
    if params.time_from == "landmark":
        time = tidy(landmark + time)
    horizon = _horizons(table, params, kept, landmark)
    event, competing = _statuses(table, params, kept)
    risks = {column: _risks(table, column, params, kept) for column in params.predictions}
    periods = _periods(landmark[kept], horizon[kept], params.origin)
    from_origin = params.time_from is not None
    if params.subject:
        from_origin |= _check_subjects(
            table, params, kept, np.array([landmark, horizon, time]), event | competing
        )
    if not from_origin:
        table.refuse(
            params.time,
            kept & (time < landmark) & ~np.isnan(list(risks.values())).all(axis=0),
            "follow-up ends at {}, before the landmark, and yet the subject has a prediction",
            "If follow-up is counted from the landmark, write `time_from: landmark`. "
            "If it is counted from the study's origin, write `time_from: origin`, and such subjects are left out.",
        )
    follow_up = FollowUp(
        table=table,
        kept=kept,
        landmark=landmark[kept],
        horizon=horizon[kept],
        time=time[kept],
        event=event[kept],
        competing=competing[kept],
        risks={column: risk[kept] for column, risk in risks.items()},
        covariates=_covariates(table, params, kept),
        periods=periods,
        pooled=Grouping.pooled(int(kept.sum())),
        groupings=[group(table, variable, kept, params) for variable in params.variables],
        filtered_by_outcome=sorted(
            outcome & {table.resolve(name) for name in params.sources(*columns_in(params.where))}
        ),
    )
    if not any(follow_up.evaluated(column).any() for column in params.predictions):
        raise Refusal(
            f"{table.name}: no subject can be evaluated. Of {counted(len(table), 'row')}, {kept.sum():,} pass where, "
            "and none of those has a prediction and follow-up beyond the landmark.",
            "Check where, landmark and the unit of time.",
        )
    return follow_up


def tidy(times: Floats) -> Floats:
    """Times rounded to 12 significant digits, so that they can be compared exactly: 0.7 + 0.1 is 0.8."""
    magnitude = np.floor(np.log10(np.abs(times), where=times != 0, out=np.zeros_like(times)))
    scale = 10.0 ** np.clip(11 - magnitude, 0, 22)  # powers of ten are exact up to here
    return np.asarray(np.rint(times * scale) / scale)


def _refuse_use_of_outcome(table: Dataset, params: Calibration, outcome: set[str]) -> None:
    uses = {
        "subgroups": params.subgroup_columns,
        "censoring_covariates": list(params.censoring_covariates),
        "predictions": list(params.predictions),
    }
    for key, columns in uses.items():
        for column in params.sources(*columns):
            if table.resolve(column) in outcome:
                raise Refusal(
                    f"{params.origin}, {key}: {column} is part of the outcome, which is not known when "
                    "the prediction is made. Use only what is known at the landmark."
                )


def _times(table: Dataset, source: float | str, kept: Mask, what: str) -> Floats:
    """A column of times, or one time for every row."""
    if not isinstance(source, str):
        return tidy(np.array([source], dtype=float)).repeat(len(table))
    times = table.numbers(source, kept)
    table.refuse(source, kept & ~np.isfinite(times), f"no {what}", "Fill it in, or use where.")
    table.refuse(source, kept & (times < 0), f"{{}} is a negative {what}", "Correct the data.")
    return tidy(np.where(kept, times, 0))


def _horizons(table: Dataset, params: Calibration, kept: Mask, landmark: Floats) -> Floats:
    if params.horizon is None:
        horizon = tidy(landmark + _times(table, params.window or 0, kept, "window"))
    else:
        horizon = _times(table, params.horizon, kept, "horizon")
    if (early := kept & (horizon <= landmark)).any():
        times = [number_text(moment[early][0]) for moment in (horizon, landmark)]
        columns = (params.horizon, params.window, params.landmark, params.time)
        table.refuse(
            next(column for column in columns if isinstance(column, str)),
            early,
            f"the horizon {times[0]} is not later than the landmark {times[1]}",
            "A horizon is a time on the study's axis. Give a length of time as window, or use where.",
        )
    return horizon


def _periods(landmark: Floats, horizon: Floats, origin: str) -> list[Period]:
    order = np.lexsort((horizon, landmark))
    starts = np.flatnonzero((np.diff(landmark[order]) != 0) | (np.diff(horizon[order]) != 0)) + 1
    if starts.size >= MOST_PERIODS:
        raise Refusal(
            f"{origin}, landmark: the data have {starts.size + 1:,} pairs of landmark and horizon. Each is an "
            f"analysis of its own, and a chapter may have {MOST_PERIODS}.",
            "Predict at landmarks that the subjects share, such as the planned visits, or pick some with where.",
        )
    runs = (rows for rows in np.split(order, starts) if rows.size)
    return [Period(float(landmark[rows[0]]), float(horizon[rows[0]]), rows) for rows in runs]


def _check_subjects(table: Dataset, params: Calibration, kept: Mask, times: Floats, failed: Mask) -> bool:
    """Set each row against the one before it, in the order of subject, landmark and horizon.

    Returns whether some subject has one time at two landmarks, which shows that it is counted from the origin.
    """
    column, (landmark, horizon, time) = params.subject_columns[-1], times
    subject, rows = subjects_of(table, params, kept), np.flatnonzero(kept)
    rows = rows[np.lexsort((horizon[rows], landmark[rows], subject[rows]))]
    before = np.arange(len(table))
    before[rows[1:]] = rows[:-1]
    again = (subject == subject[before]) & (before != np.arange(len(table)))
    table.refuse(
        column,
        again & (landmark == landmark[before]) & (horizon == horizon[before]),
        "subject {} has more than one row for one landmark and horizon",
        "Keep one. If the rows are predictions made at different times, name that column as landmark.",
    )
    # Follow-up may be cut off at the horizon, and a later row may be about a later event. But it cannot shrink.
    table.refuse(
        column,
        again & (time < time[before]) & (failed | (time < horizon)),
        f"subject {{}} has a smaller {params.time} here than for an earlier landmark or horizon",
        "If follow-up is counted from the landmark, write `time_from: landmark`.",
    )
    same = again & (time == time[before]) & (landmark != landmark[before])
    if params.time_from == "landmark":
        typed = table.numbers(params.time, kept)
        table.refuse(
            column,
            again & failed & failed[before] & (typed == typed[before]) & (landmark != landmark[before]),
            f"subject {{}} has the event at the same {params.time} for two landmarks",
            "So follow-up is counted from the study's origin. Write `time_from: origin`.",
        )
    return bool(same.any())


def _statuses(table: Dataset, params: Calibration, kept: Mask) -> tuple[Mask, Mask]:
    status = table.labels(params.event, kept)
    table.refuse(params.event, kept & (status.codes < 0), "no status", "Fill it in, or use where.")
    kinds = [
        np.isin(status.codes, [code for code in map(status.code_of, codes) if code is not None])
        for codes in params.codes.values()
    ]
    meanings = np.sum(kinds, axis=0)
    lists = listed(f"{listed(codes) or 'nothing'} ({key})" for key, codes in params.codes.items())
    table.refuse(
        params.event,
        kept & (meanings > 1),
        "the code {} has two meanings",
        f"{params.origin} lists {lists}. Give each code one meaning.",
    )
    if (unknown := kept & (meanings == 0)).any():
        code = status.codes[unknown][0]
        remedy = f"{params.origin} lists only {lists}. Add {status.text(code)} to one of them."
        table.refuse(params.event, unknown & (status.codes == code), "the code {} is not declared", remedy)
    return kinds[0], kinds[1]


def _risks(table: Dataset, column: str, params: Calibration, kept: Mask) -> Floats:
    values = table.numbers(column, kept)
    outside, remedy = (values < 0) | (values > 1), "Is the column in percent? Then divide it by 100."
    table.refuse(column, kept & outside, "{} is not a probability between 0 and 1", remedy)
    return 1 - values if params.predicts == "survival" else values


def _covariates(table: Dataset, params: Calibration, kept: Mask) -> Floats | None:
    columns = [
        _terms(table.labels(name, kept).take(kept), f"{params.origin}, censoring_covariates: {name}")
        for name in params.censoring_covariates
    ]
    return np.column_stack(columns) if columns else None


def _terms(labels: Labels, place: str) -> Floats:
    """Numbers as they are, and text as an indicator for each value."""
    if labels.numeric:
        return np.append(labels.values, np.nan)[labels.codes]
    if len(present := labels.present()) > MOST_CATEGORIES:
        raise Refusal(
            f"{place} has text, so its values are categories. It has {len(present):,}, and may have {MOST_CATEGORIES}.",
            "If it is a number, correct the text or list it under missing. Otherwise join some categories.",
        )
    codes = labels.codes[:, None]
    return np.where(codes < 0, np.nan, codes == np.array(present or [0]))
