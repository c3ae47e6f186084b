"""The rows of a calibration chapter: each a subject's follow-up, and the risks predicted at one landmark."""

from dataclasses import dataclass

import numpy as np

from pmxreport.chapters.calibration.params import Calibration
from pmxreport.chapters.calibration.stacked import fold
from pmxreport.chapters.calibration.times import (
    Period,
    follow_up_times,
    horizons_of,
    periods_of,
    tidy,
    times_in,
)
from pmxreport.data.dataset import Dataset, Floats, Labels, Mask
from pmxreport.data.groups import Grouping, group, require_shared
from pmxreport.data.load import load
from pmxreport.data.subjects import subjects_of
from pmxreport.data.where import columns_in, filtered
from pmxreport.faults import Refusal
from pmxreport.wording import counted, listed

MOST_CATEGORIES = 30


@dataclass(frozen=True)
class FollowUp:
    """The `kept` rows of `table`: those that pass `where`, once each. The arrays have an entry for each."""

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
    repeats: int
    covariates: Floats | None
    """The censoring covariates, with a row for each number and each category; NaN where missing."""
    periods: list[Period]
    pooled: Grouping
    groupings: list[Grouping]
    filtered_by_outcome: list[str]
    """The columns of the outcome that `where` uses."""

    def evaluated(self, prediction: str) -> Mask:
        return (self.time > self.landmark) & ~np.isnan(self.risks[prediction])


def read_follow_up(params: Calibration) -> FollowUp:
    optional = (params.landmark, params.horizon, params.window, params.entry_date, *params.stacking)
    named = [*(given for given in optional if isinstance(given, str)), *params.censoring_covariates]
    table = load(params, [params.time, params.event, *named])
    require_shared(table, params)
    table.require(params.time, params.event, *params.subject_columns, *named)
    kept = passed = filtered(table, params.where, params.origin)
    outcome = {
        table.resolve(name) for column in (params.time, params.event) for name in params.carriers(column)
    }
    _refuse_use_of_outcome(table, params, outcome)
    time, landmark = follow_up_times(table, params, kept), times_in(table, params.landmark, kept, "landmark")
    if params.time_from == "landmark":
        time = tidy(landmark + time)
    given = {column: _predicted(table, column, params, kept) for column in params.predictions}
    horizons = {
        column: horizons_of(
            table, params, target, kept & ~(params.own_horizons & np.isnan(given[column])), landmark
        )
        for column, target in params.targets.items()
    }
    event, competing = _statuses(table, params, kept)
    horizon, models, repeats = np.max([*horizons.values()], axis=0), params.prediction_labels, 1
    if any(params.stacking) and kept.any():
        folded = fold(
            table, params, kept, [subjects_of(table, params, kept).astype(float), landmark, horizon], given
        )
        kept, given, repeats = folded.kept, folded.values, folded.repeats
        if params.model_column:
            horizons, models = dict.fromkeys(given, horizon), {name: params.label_of(name) for name in given}
    periods = periods_of(landmark[kept], {name: ends[kept] for name, ends in horizons.items()}, params.origin)
    from_origin = params.time_from is not None or params.entry_date is not None
    if params.subject:
        from_origin |= _check_subjects(
            table, params, kept, np.array([landmark, horizon, time]), event | competing
        )
    if not from_origin:
        table.refuse(
            params.time,
            kept & (time < landmark) & ~np.isnan(list(given.values())).all(axis=0),
            "follow-up ends at {}, before the landmark, and yet the subject has a prediction",
            "If follow-up is counted from the landmark, write `time_from: landmark`. "
            "If it is counted from the study's origin, write `time_from: origin`, and such subjects are left out.",
        )
    given = {name: values[kept] for name, values in given.items()}
    shares = {name: values / 100 if params.percent else values for name, values in given.items()}
    follow_up = FollowUp(
        table=table,
        kept=kept,
        filtered=int(np.count_nonzero(~passed)),
        landmark=landmark[kept],
        time=time[kept],
        event=event[kept],
        competing=competing[kept],
        given=given,
        risks={name: 1 - share if params.predicts == "survival" else share for name, share in shares.items()},
        models=models,
        repeats=repeats,
        covariates=_covariates(table, params, kept),
        periods=periods,
        pooled=Grouping.pooled(int(kept.sum())),
        groupings=[group(table, variable, kept, params) for variable in params.variables],
        filtered_by_outcome=sorted(
            outcome & {table.resolve(name) for name in params.sources(*columns_in(params.where))}
        ),
    )
    if not any(follow_up.evaluated(name).any() for name in given):
        raise Refusal(
            f"{table.name}: no subject can be evaluated. Of {counted(len(table), 'row')}, {passed.sum():,} pass where, "
            "and none of those has a prediction and follow-up beyond the landmark.",
            "Check where, landmark and the unit of time.",
        )
    for period in periods:
        if len({models[name] for name in period.predictions}) < len(period.predictions):
            raise Refusal(
                f"{params.origin}, predictions: of {listed(period.predictions)}, some have the same label and "
                "horizon. Give each model a label of its own."
            )
    return follow_up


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
        "Keep one. If the rows are predictions made at different times, name that column as landmark; "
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
