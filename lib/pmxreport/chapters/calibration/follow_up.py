"""The rows of a calibration chapter: each a subject's follow-up, and the risks predicted at one landmark."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pmxreport.chapters.calibration.params import MOST_MODELS, Calibration, days_in
from pmxreport.data.dataset import Dataset, Floats, Ints, Labels, Mask
from pmxreport.data.dates import DAY, Dates, holds_dates, readings_of
from pmxreport.data.groups import Grouping, group, require_shared
from pmxreport.data.load import load
from pmxreport.data.subjects import subjects_of
from pmxreport.data.where import columns_in, filtered
from pmxreport.faults import Refusal
from pmxreport.wording import counted, listed, number_text

MOST_PERIODS, MOST_CATEGORIES = 60, 30
_YEAR_FIRST = "Save the dates with the year first, as in 2023-12-31."


@dataclass(frozen=True)
class Period:
    """A landmark with a horizon, the positions of the rows that have them, and the predictions that are for them."""

    landmark: float
    horizon: float
    rows: Ints
    predictions: list[str]


@dataclass(frozen=True)
class FollowUp:
    """The `kept` rows of `table`: those that pass `where`, once each. The arrays have an entry for each.

    A binary outcome is held as follow-up from 0 that ends, for everyone, at a horizon of 1.
    """

    table: Dataset
    kept: Mask
    filtered: int
    """How many rows do not pass `where`."""
    landmark: Floats
    time: Floats
    event: Mask
    competing: Mask
    given: dict[str, Floats]
    """By prediction, as the file has them, or their means over repeats; NaN where there is none."""
    risks: dict[str, Floats]
    """The same as risks from 0 to 1."""
    models: dict[str, str]
    """The label of each prediction. A model has several predictions if it has a column for each horizon."""
    validations: dict[str, str]
    """By the model's label."""
    repeats: int
    covariates: Floats | None
    """The censoring covariates, with a row for each number and each category; NaN where missing."""
    subjects: Ints | None
    """Their numbers, if `subject` is given."""
    periods: list[Period]
    pooled: Grouping
    groupings: list[Grouping]
    filtered_by_outcome: list[str]
    """The columns of the outcome that `where` uses."""

    def evaluated(self, prediction: str) -> Mask:
        return (self.time > self.landmark) & ~np.isnan(self.risks[prediction])


def read_follow_up(params: Calibration) -> FollowUp:
    """Read the data, and find each row's times, status, predicted risks and groups."""
    table = _load(params)
    kept = passed = filtered(table, params.where, params.origin)
    _refuse_use_of_outcome(table, params)
    time = _follow_up_times(table, params, kept)
    landmark = _times_in(table, params.landmark, kept, "landmark")
    if params.time_from == "landmark":
        time = tidy(landmark + time)
    given = {column: _predicted(table, column, params, kept) for column in params.predictions}
    horizons = {column: _horizons(table, params, column, kept, landmark) for column in given}
    event, competing = _statuses(table, params, kept)
    horizon, models, repeats = np.max([*horizons.values()], axis=0), params.prediction_labels, 1
    if params.stacking and kept.any():
        kept, given, repeats = _unstack(table, params, kept, landmark, horizon, given)
        if params.model_column:
            horizons, models = dict.fromkeys(given, horizon), {name: params.label_of(name) for name in given}
    periods = _periods(landmark[kept], {name: ends[kept] for name, ends in horizons.items()}, params.origin)
    from_origin = params.time_from is not None or params.entry_date is not None
    subjects = None
    if params.subject:
        subjects = subjects_of(table, params, kept)[kept]
        from_origin |= _check_subjects(
            table, params, kept, np.array([landmark, horizon, time]), event | competing
        )
    if params.time and not from_origin:
        table.refuse(
            params.time,
            kept & (time < landmark) & ~np.isnan(list(given.values())).all(axis=0),
            "follow-up ends at {}, before the landmark, and yet the subject has a prediction",
            "If follow-up is counted from the landmark, write `time_from: landmark`. "
            "If it is counted from the study's origin, write `time_from: origin`, and such subjects are left out.",
        )
    follow_up = FollowUp(
        table=table,
        kept=kept,
        filtered=int(np.count_nonzero(~passed)),
        landmark=landmark[kept],
        time=time[kept],
        event=event[kept],
        competing=competing[kept],
        given={name: values[kept] for name, values in given.items()},
        risks={name: _as_risk(values[kept], params) for name, values in given.items()},
        models=models,
        validations=_validations(params, models),
        repeats=repeats,
        covariates=_covariates(table, params, kept),
        subjects=subjects,
        periods=periods,
        pooled=Grouping.pooled(int(kept.sum())),
        groupings=[group(table, variable, kept, params) for variable in params.variables],
        filtered_by_outcome=sorted(
            {*map(table.resolve, _of_outcome(table, params, columns_in(params.where)))}
        ),
    )
    if not any(follow_up.evaluated(name).any() for name in given):
        raise Refusal(
            f"{table.name}: no subject can be evaluated. Of {counted(len(table), 'row')}, {passed.sum():,} pass where, "
            "and none of those has a prediction and follow-up beyond the landmark.",
            "Check where, predictions, landmark and the unit of time.",
        )
    for period in periods:
        if len({models[name] for name in period.predictions}) < len(period.predictions):
            raise Refusal(
                f"{params.origin}, predictions: of {listed(period.predictions)}, some have the same label and "
                "horizon. Give each model a label of its own."
            )
    return follow_up


def _load(params: Calibration) -> Dataset:
    optional = (params.time, params.event, params.landmark, params.horizon, params.window, params.entry_date)
    named = [given for given in optional if isinstance(given, str)]
    named += [*params.stacking, *params.censoring_covariates]
    table = load(params, named)
    require_shared(table, params)
    table.require(*named, *params.subject_columns)
    return table


def _validations(params: Calibration, models: dict[str, str]) -> dict[str, str]:
    """The key may name each model, by its label or by its prediction."""
    if isinstance(params.validation, str):
        return dict.fromkeys(models.values(), params.validation)
    found = {models.get(name, name): str(kind) for name, kind in params.validation.items()}
    if len(found) < len(params.validation) or not found.keys() >= set(models.values()):
        raise Refusal(
            f"{params.origin}, validation: give it once for each of {listed(dict.fromkeys(models.values()))}."
        )
    return found


def _as_risk(predicted: Floats, params: Calibration) -> Floats:
    if params.percent:
        predicted = predicted / 100
    return 1 - predicted if params.predicts == "survival" else predicted


def tidy(times: Floats) -> Floats:
    """Times rounded to 12 significant digits, so that they can be compared exactly: 0.7 + 0.1 is 0.8."""
    magnitude = np.floor(np.log10(np.abs(times), where=times != 0, out=np.zeros_like(times)))
    scale = 10.0 ** np.clip(11 - magnitude, 0, 22)  # powers of ten are exact up to here
    return np.asarray(np.rint(times * scale) / scale)


def _times_in(table: Dataset, source: float | str, kept: Mask, what: str) -> Floats:
    """A column of times, or one time for every row."""
    if not isinstance(source, str):
        return tidy(np.array([source], dtype=float)).repeat(len(table))
    times = table.numbers(source, kept)
    table.refuse(source, kept & ~np.isfinite(times), f"no {what}", "Fill it in, or use where.")
    table.refuse(source, kept & (times < 0), f"{{}} is a negative {what}", "Correct the data.")
    return tidy(np.where(kept, times, 0))


def _follow_up_times(table: Dataset, params: Calibration, kept: Mask) -> Floats:
    if not params.time:
        return np.ones(len(table))
    if params.entry_date is None:
        if holds_dates(table.column(params.time)):
            table.refuse(
                params.time, kept, '"{}" is a date', "Name the column of the dates of entry as entry_date."
            )
        return _times_in(table, params.time, kept, "follow-up time")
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


def _horizons(table: Dataset, params: Calibration, prediction: str, kept: Mask, landmark: Floats) -> Floats:
    """The time that each row's prediction is for. A column with a horizon of its own needs it only where it has values."""
    if not params.time:
        return np.ones(len(table))
    target, needed = params.target_of(prediction), kept
    if params.own_horizons:
        needed = kept & ~np.isnan(table.numbers(prediction, kept))
    if target.horizon is None:
        horizon = tidy(landmark + _times_in(table, target.window or 0, needed, "window"))
    else:
        horizon = _times_in(table, target.horizon, needed, "horizon")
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


def _periods(landmark: Floats, horizons: dict[str, Floats], origin: str) -> list[Period]:
    """Each pair of landmark and horizon that some prediction has, in order."""
    periods: dict[tuple[float, float], Period] = {}
    for prediction, horizon in horizons.items():
        order = np.lexsort((horizon, landmark))
        starts = np.flatnonzero((np.diff(landmark[order]) != 0) | (np.diff(horizon[order]) != 0)) + 1
        for rows in filter(len, np.split(order, starts[:MOST_PERIODS])):
            start, end = float(landmark[rows[0]]), float(horizon[rows[0]])
            if start < end:
                periods.setdefault((start, end), Period(start, end, rows, [])).predictions.append(prediction)
        if (found := max(len(periods), starts.size + 1)) > MOST_PERIODS:
            raise Refusal(
                f"{origin}, landmark: the data have {found:,} pairs of landmark and horizon. Each is an "
                f"analysis of its own, and a chapter may have {MOST_PERIODS}.",
                "Predict at landmarks that the subjects share, such as the planned visits, or pick some with where.",
            )
    return [periods[span] for span in sorted(periods)]


def _unstack(
    table: Dataset,
    params: Calibration,
    kept: Mask,
    landmark: Floats,
    horizon: Floats,
    values: dict[str, Floats],
) -> tuple[Mask, dict[str, Floats], int]:
    """Join the rows that repeat a subject, landmark and horizon for several models or repeats of cross-validation.

    Returns the rows that stay, each model's mean prediction in them, and the most predictions that were averaged.
    """
    rows, together = np.flatnonzero(kept), np.zeros(np.count_nonzero(kept), dtype=np.int64)
    for part in (subjects_of(table, params, kept).astype(float), landmark, horizon):
        distinct, codes = np.unique(part[rows], return_inverse=True)
        _, first, together = np.unique(
            together * distinct.size + codes, return_index=True, return_inverse=True
        )
    model, models = _codes(table, params.model_column, kept)
    repeat, repeats = _codes(table, params.repeat_column, kept)
    if len(models) > MOST_MODELS:
        raise Refusal(
            f"{params.origin}, model_column: {params.model_column} has {len(models):,} values, "
            f"and a chapter may compare {MOST_MODELS} models. Pick some with where."
        )
    once = np.unique((together * len(models) + model) * len(repeats) + repeat, return_index=True)[1]
    stacking = listed(params.stacking)
    table.refuse(
        params.subject_columns[-1],
        kept & ~table.mask(rows[once]),
        f"subject {{}} has more than one row for one landmark, horizon and {stacking}",
        "Keep one. If the rows are of several models or repeats, name both model_column and repeat_column.",
    )
    shared = [params.time, params.event, params.entry_date, *params.censoring_covariates]
    for name in filter(None, [*shared, *params.subgroup_columns]):
        codes = table.labels(name, kept).codes[rows]
        table.refuse(
            name,
            table.mask(rows[codes != codes[first][together]]),
            f"{{}} differs from this subject's value for another {stacking}",
            "Only the prediction may differ between a subject's rows for one landmark and horizon.",
        )
    folded, most = {}, 1
    for column, given in values.items():
        for code, name in enumerate(models):
            used = (model == code) & ~np.isnan(given[rows])
            sums, counts = (
                np.bincount(together[used], each, first.size) for each in (given[rows][used], None)
            )
            folded[name or column] = means = np.full(len(table), np.nan)
            means[rows[first]] = sums / np.where(counts, counts, np.nan)
            most = max(most, int(counts.max()))
    return table.mask(rows[first]), folded, most


def _codes(table: Dataset, column: str | None, kept: Mask) -> tuple[Ints, list[str]]:
    """The values of a column in the order in which they first come, and each kept row's place among them."""
    if column is None:
        return np.zeros(np.count_nonzero(kept), dtype=np.int64), [""]
    labels = table.labels(column, kept)
    table.refuse(column, kept & (labels.codes < 0), "no value", "Fill it in, or use where.")
    present, first, codes = np.unique(labels.codes[kept], return_index=True, return_inverse=True)
    order = np.argsort(first)
    return np.argsort(order)[codes], [labels.text(code) for code in present[order]]


def _of_outcome(table: Dataset, params: Calibration, columns: Iterable[str]) -> list[str]:
    """Those of some columns, or of the columns that they are derived from, which hold the time or the status."""
    outcome = {
        table.resolve(name) for key in (params.time, params.event) if key for name in params.carriers(key)
    }
    return [name for name in params.sources(*columns) if table.resolve(name) in outcome]


def _refuse_use_of_outcome(table: Dataset, params: Calibration) -> None:
    uses: dict[str, Iterable[str]] = {
        "subgroups": params.subgroup_columns,
        "censoring_covariates": params.censoring_covariates,
        "predictions": params.predictions,
    }
    for key, columns in uses.items():
        if found := _of_outcome(table, params, columns):
            raise Refusal(
                f"{params.origin}, {key}: {found[0]} is part of the outcome, which is not known when "
                "the prediction is made. Use only what is known at the landmark."
            )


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
        "subject {} has more than one row" + (" for one landmark and horizon" if params.time else ""),
        "Keep one. If the rows are predictions made at different times, name that column as landmark, and give time; "
        "if they are of several models or repeats of cross-validation, as model_column or repeat_column.",
    )
    # Follow-up may be cut off at the horizon, and a later row may be about a later event. But it cannot shrink.
    table.refuse(
        column,
        again & (time < time[before]) & (failed | (time < horizon)),
        f"subject {{}} has a smaller {params.time} here than for an earlier landmark or horizon",
        "If follow-up is counted from the landmark, write `time_from: landmark`.",
    )
    same = again & (time == time[before]) & (landmark != landmark[before])
    if params.time and params.time_from == "landmark":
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


def _predicted(table: Dataset, column: str, params: Calibration, kept: Mask) -> Floats:
    values = table.numbers(column, kept)
    if params.percent:
        outside = (values < 0) | (values > 100)
        table.refuse(column, kept & outside, "{} is not a percentage between 0 and 100", "Correct the data.")
    else:
        outside, remedy = (values < 0) | (values > 1), "Is the column in percent? Then write `percent: true`."
        table.refuse(column, kept & outside, "{} is not a probability between 0 and 1", remedy)
    return values


def _covariates(table: Dataset, params: Calibration, kept: Mask) -> Floats | None:
    columns = [
        _terms(table.labels(name, kept).take(kept), f"{params.origin}, censoring_covariates: {name}")
        for name in params.censoring_covariates
    ]
    return np.ascontiguousarray(np.column_stack(columns).T) if columns else None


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
