"""Collect the evaluated records of a notebook's analyses for `qc.xlsx`. A build calls this only with `--qc`."""

import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from pmxreport.data.follow_up import FollowUp, Period
from pmxreport.data.groups import Grouping
from pmxreport.data.measurements import Endpoint
from pmxreport.data.subjects import subject_names
from pmxreport.data.table import Floats, Ints, Mask, Table
from pmxreport.document import records
from pmxreport.document.layout import file_name
from pmxreport.exhibits.calibration.chapter import RiskCalibration
from pmxreport.exhibits.diagnostics.chapter import PredictionErrors
from pmxreport.params.calibration import Calibration
from pmxreport.params.chapter import Chapter
from pmxreport.params.diagnostics import Diagnostics


@dataclass
class _Evaluated:
    """The evaluated records of one analysis, before it is known which of them the workbook has room for."""

    params: Chapter
    table: Table
    rows: Ints
    groupings: list[Grouping]
    """With the pooled one first, and a code for each of `rows`."""
    finish: Callable[..., records.Observations | records.FollowUps]
    """Takes the mask of the records to list, and the fields that all kinds share."""

    def __post_init__(self) -> None:
        definitions = [((), "left"), *((each.cuts, each.closed) for each in self.params.variables)]
        self.variables = []
        for grouping, (cuts, closed) in zip(self.groupings, definitions, strict=True):
            sizes = np.bincount(grouping.codes, minlength=len(grouping.levels)).tolist()
            levels = list(map(records.Level, grouping.levels, sizes))
            self.variables.append(records.Variable(grouping.name, levels, grouping.column, cuts, closed))
        self.listed = np.zeros(self.rows.size, dtype=bool)

    def texts(self, column: str | None, rows: Ints) -> list[str]:
        """A column's cells as the file has them."""
        if column is None:
            return []
        cells = self.table.column(column)
        labels = cells.spellings if cells.written else cells.labels
        return [labels.text(code) if code >= 0 else "" for code in labels.codes[rows].tolist()]

    def complete(self) -> records.Observations | records.FollowUps:
        rows = self.rows[self.listed]
        needed = np.isin(np.arange(len(self.table)), rows)
        for variable, grouping in zip(self.variables, self.groupings, strict=True):
            variable.codes = grouping.codes[self.listed].tolist()
            if variable.column and variable.cuts:  # infinity has no place in a cell
                values = self.table.numbers(variable.column, needed)[rows]
                variable.values = np.clip(values, -1e300, 1e300).tolist()
            else:
                variable.values = [*self.texts(variable.column, rows)]
        return self.finish(
            self.listed, variables=self.variables, subjects=subject_names(self.table, self.params, rows)
        )


def hand_over(path: str, variables: dict[str, Any]) -> None:
    """Write to the empty file that the command holds open, which is gone whenever the command ends."""
    content = msgspec.json.encode(collect(variables))
    if sys.platform == "win32":
        descriptor = os.open(path, os.O_WRONLY | os.O_BINARY | os.O_TEMPORARY)
    else:
        descriptor = os.open(path, os.O_WRONLY)
        Path(path).unlink()
    with os.fdopen(descriptor, "wb") as file:
        file.write(content)


def collect(variables: dict[str, Any]) -> records.RecordSets:
    """The records of each analysis among a notebook's variables."""
    found: list[_Evaluated] = []
    for value in {id(value): value for value in variables.values()}.values():
        if isinstance(value, PredictionErrors):
            for endpoint in value.data.endpoints:
                found += (
                    _observations(value.params, endpoint, column) for column in value.params.predictions
                )
        elif isinstance(value, RiskCalibration):
            found += _follow_ups(value.params, value.data)
    _cover(found)
    return [each.complete() for each in found]


def _cover(found: list[_Evaluated]) -> None:
    """List whole rows of the tables, the smallest first, until there is no room for the next."""
    rows = [
        (level, each, grouping, code)
        for each in found
        for variable, grouping in zip(each.variables, each.groupings, strict=True)
        for code, level in enumerate(variable.levels)
    ]
    listed = in_rows = 0
    for level, each, grouping, code in sorted(rows, key=lambda row: row[0].records):
        members = grouping.codes == code
        most = records.MOST_RECORDS if listed else records.MOST_IN_ONE_ROW
        listed, in_rows = listed + int((members & ~each.listed).sum()), in_rows + level.records
        if listed > most or in_rows > records.MOST_IN_ALL_ROWS:
            return
        level.covered = True
        each.listed |= members


def _observations(params: Diagnostics, endpoint: Endpoint, prediction: str) -> _Evaluated:
    chosen = np.flatnonzero(endpoint.evaluated(params.observation, prediction))
    if endpoint.subjects is not None:
        chosen = chosen[np.argsort(endpoint.subjects[chosen], kind="stable")]
    observed, predicted = (endpoint.numbers(column)[chosen] for column in (params.observation, prediction))
    rows = endpoint.rows[chosen]

    def finish(listed: Mask, **shared: Any) -> records.Observations:
        return records.Observations(
            **shared,
            **_places(endpoint.table, params.observation, rows[listed]),
            prediction=prediction,
            predicted=predicted[listed].tolist(),
            endpoint=endpoint.value,
            observation=params.observation,
            sign=params.sign,
            scale=params.stated_scale,
            metrics=params.metrics,
            observed=observed[listed].tolist(),
            individuals=[] if endpoint.subjects is None else endpoint.subjects[chosen[listed]].tolist(),
        )

    groupings = [each.take(chosen) for each in (endpoint.pooled, *endpoint.groupings)]
    evaluated = _Evaluated(params, endpoint.table, rows, groupings, finish)
    if endpoint.subjects is not None:
        _name_largest(evaluated, endpoint.subjects[chosen], (predicted - observed) ** 2)
    return evaluated


def _name_largest(evaluated: _Evaluated, subjects: Ints, squares: Floats) -> None:
    for variable, grouping in zip(evaluated.variables, evaluated.groupings, strict=True):
        for level, members in zip(variable.levels, grouping.members(), strict=True):
            if squares[members].any():
                own = members[subjects[members] == np.bincount(subjects[members], squares[members]).argmax()]
                [level.largest_subject] = subject_names(
                    evaluated.table, evaluated.params, evaluated.rows[own[:1]]
                )


def _follow_ups(params: Calibration, data: FollowUp) -> Iterator[_Evaluated]:
    kept = np.flatnonzero(data.kept)

    def finish(
        chosen: Ints, prediction: str, period: Period, listed: Mask, **shared: Any
    ) -> records.FollowUps:
        chosen = chosen[listed]
        return records.FollowUps(
            **shared,
            **_places(data.table, params.time, kept[chosen]),
            prediction=prediction,
            predicted=data.table.numbers(prediction, data.kept)[kept[chosen]].tolist(),
            landmark=period.landmark,
            horizon=period.horizon,
            predicts=params.predicts,
            time_column=params.time,
            event_column=params.event,
            times=data.time[chosen].tolist(),
            codes=list(map(data.table.column(params.event).text, kept[chosen])),
            statuses=np.select(
                [data.event[chosen], data.competing[chosen]], ["event", "competing"], "censored"
            ).tolist(),
        )

    for prediction in params.predictions:
        evaluated = data.evaluated(prediction)
        for period in data.periods:
            chosen = period.rows[evaluated[period.rows]]
            chosen = chosen[np.argsort(data.time[chosen], kind="stable")]
            groupings = [each.take(chosen) for each in (data.pooled, *data.groupings)]
            yield _Evaluated(
                params, data.table, kept[chosen], groupings, partial(finish, chosen, prediction, period)
            )


def _places(table: Table, name: str, rows: Ints) -> dict[str, Any]:
    column = table.column(name)
    return {"source": file_name(column.where), "lines": column.lines[rows].tolist()}
