"""The subjects of a calibration chapter: their follow-up, status and predicted risks."""

from dataclasses import dataclass

import numpy as np

from pmxreport.data.groups import Grouping, group
from pmxreport.data.load import load
from pmxreport.data.subjects import subjects_of
from pmxreport.data.table import Floats, Mask, Table
from pmxreport.data.where import filtered
from pmxreport.faults import Refusal, counted, listed
from pmxreport.params.calibration import Calibration
from pmxreport.params.coerce import number_text


@dataclass(frozen=True)
class FollowUp:
    """The rows that pass `where`. Every array has an entry for each of them."""

    table: Table
    landmark: float
    horizon: float
    time: Floats
    event: Mask
    risks: dict[str, Floats]
    """By prediction column, as risks whatever the column holds; NaN where there is none."""
    pooled: Grouping
    groupings: list[Grouping]

    def evaluated(self, prediction: str) -> Mask:
        return (self.time > self.landmark) & ~np.isnan(self.risks[prediction])


def read_follow_up(params: Calibration) -> FollowUp:
    table = load(params, numbers=[params.time], labels=[params.event])
    kept = filtered(table, params.where, params.origin)
    _refuse_outcome_subgroups(table, params)
    if params.subject:
        _refuse_repeats(table, params.subject, kept)
    time = table.numbers(params.time, kept)
    _refuse(table, params.time, kept & ~np.isfinite(time), "no follow-up time", "Fill it in, or use where.")
    _refuse(table, params.time, kept & (time < 0), "a negative follow-up time", "Correct the data.")
    horizon = params.landmark + (params.window or 0) if params.horizon is None else params.horizon
    landmark, horizon = tidy(np.array([params.landmark, horizon], dtype=float)).tolist()
    follow_up = FollowUp(
        table,
        landmark,
        horizon,
        tidy(time[kept]),
        _events(table, params, kept)[kept],
        {column: _risks(table, column, params, kept)[kept] for column in params.predictions},
        Grouping.pooled(int(kept.sum())),
        [group(table, variable, kept, params.origin) for variable in params.variables],
    )
    if not any(follow_up.evaluated(column).any() for column in params.predictions):
        raise Refusal(
            f"{table.name}: no subject can be evaluated. Of {counted(len(table), 'row')}, {kept.sum():,} pass where, "
            f"and none of those has a prediction and follow-up beyond the landmark ({number_text(landmark)}).",
            "Check where, landmark and the unit of time.",
        )
    return follow_up


def tidy(times: Floats) -> Floats:
    """Times rounded to 12 significant digits, so that they can be compared exactly: 0.7 + 0.1 is 0.8."""
    magnitude = np.floor(np.log10(np.abs(times), where=times != 0, out=np.zeros_like(times)))
    scale = 10.0 ** np.clip(11 - magnitude, 0, 22)  # powers of ten are exact up to here
    return np.asarray(np.rint(times * scale) / scale)


def _refuse(table: Table, column: str, faulty: Mask, fault: str, remedy: str) -> None:
    if (rows := np.flatnonzero(faulty)).size:
        raise Refusal(f"{table.place(column, rows[0])}: {fault} ({counted(rows.size, 'such row')}).", remedy)


def _refuse_outcome_subgroups(table: Table, params: Calibration) -> None:
    outcome = {table.resolve(params.time), table.resolve(params.event)}
    for variable in params.variables:
        if table.resolve(variable.column) in outcome:
            raise Refusal(
                f"{params.origin}, subgroups: {variable.column} is part of the outcome, which is not known when "
                "the prediction is made. Define a subgroup by what is known at the landmark."
            )


def _refuse_repeats(table: Table, column: str, kept: Mask) -> None:
    subjects = subjects_of(table, column, kept)[kept]
    repeated = np.zeros(len(table), dtype=bool)
    repeated[kept] = np.bincount(subjects)[subjects] > 1
    if repeated.any():
        labels = table.labels(column)
        fault = f"subject {labels.text(labels.codes[repeated][0])} has more than one row"
        _refuse(table, column, repeated, fault, "Keep one row a subject, or pick one landmark with where.")


def _events(table: Table, params: Calibration, kept: Mask) -> Mask:
    status = table.labels(params.event)
    _refuse(table, params.event, kept & (status.codes < 0), "no status", "Fill it in, or use where.")
    events, censored = (
        [code for code in map(status.code_of, codes) if code is not None]
        for codes in (params.event_codes, params.censored_codes)
    )
    if both := sorted(set(events) & set(censored)):
        raise Refusal(
            f"{params.origin}: the code {status.text(both[0])} is in both event_codes and censored_codes "
            "(which is [0] unless given). Give each code one meaning."
        )
    if (unknown := kept & ~np.isin(status.codes, events + censored)).any():
        code = status.codes[unknown][0]
        remedy = (
            f"{params.origin} lists only {listed(params.event_codes)} (event_codes) and "
            f"{listed(params.censored_codes) or 'nothing'} (censored_codes). Add {status.text(code)} to one of them."
        )
        _refuse(
            table, params.event, unknown & (status.codes == code), f"the code {status.text(code)}", remedy
        )
    return np.isin(status.codes, events)


def _risks(table: Table, column: str, params: Calibration, kept: Mask) -> Floats:
    values = table.numbers(column, kept)
    if (outside := kept & ((values < 0) | (values > 1))).any():
        fault = f"{number_text(values[outside][0])} is not a probability between 0 and 1"
        _refuse(table, column, outside, fault, "Is the column in percent? Then divide it by 100.")
    return 1 - values if params.predicts == "survival" else values
