"""List the evaluated records of a notebook's analyses for `qc.xlsx`. A build does so only with `--qc`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pmxreport.data.dataset import Dataset, Ints
from pmxreport.data.groups import Grouping
from pmxreport.data.subjects import subject_names
from pmxreport.document import blocks
from pmxreport.document.blocks import Observations
from pmxreport.document.layout import file_name
from pmxreport.params.records import Parameters
from pmxreport.results.errors import Errors
from pmxreport.stats.values import Mask


@dataclass
class Evaluated:
    """The evaluated records of one prediction, before it is known which of them the workbook has room for."""

    params: Parameters
    table: Dataset
    rows: Ints
    groupings: list[Grouping]
    """With the pooled one first, and a code for each of `rows`."""
    cited: str
    """The column whose lines in the file are given."""
    finish: Callable[..., blocks.Observations | blocks.FollowUps]
    """Takes the mask of the records to list, and the fields that all kinds share."""

    def __post_init__(self) -> None:
        self.variables = []
        for grouping in self.groupings:
            cuts, closed = (entry.cuts, entry.closed) if (entry := grouping.variable) else ((), "left")
            sizes = np.bincount(grouping.codes, minlength=len(grouping.levels)).tolist()
            levels = list(map(blocks.Level, grouping.levels, sizes))
            self.variables.append(blocks.Variable(grouping.name, levels, grouping.column, cuts, closed))
        self.listed = np.zeros(self.rows.size, dtype=bool)

    def complete(self) -> blocks.Observations | blocks.FollowUps:
        table, rows = self.table, self.rows[self.listed]
        for variable, grouping in zip(self.variables, self.groupings, strict=True):
            variable.codes = grouping.codes[self.listed].tolist()
            if variable.column and variable.cuts:  # infinity has no place in a cell
                variable.values = np.clip(table.numbers_at(variable.column, rows), -1e300, 1e300).tolist()
            elif variable.column:
                variable.values = [*table.as_written(variable.column, rows)]
        cited = table.column(self.cited)
        shared: dict[str, Any] = {"source": file_name(cited.where), "lines": cited.lines[rows].tolist()}
        shared |= {"variables": self.variables, "subjects": subject_names(table, self.params, rows)}
        return self.finish(self.listed, **shared)


def listed_records(found: list[Evaluated]) -> blocks.RecordSets:
    """The records of whole rows of the tables, the smallest first, until there is no room for the next."""
    rows = [
        (level, evaluated, grouping, code)
        for evaluated in found
        for variable, grouping in zip(evaluated.variables, evaluated.groupings, strict=True)
        for code, level in enumerate(variable.levels)
    ]
    listed = in_rows = 0
    for level, evaluated, grouping, code in sorted(rows, key=lambda row: row[0].records):
        members = grouping.codes == code
        most = blocks.MOST_RECORDS if listed else blocks.MOST_IN_ONE_ROW
        listed, in_rows = listed + int((members & ~evaluated.listed).sum()), in_rows + level.records
        if listed > most or in_rows > blocks.MOST_IN_ALL_ROWS:
            break
        level.covered = True
        evaluated.listed |= members
    return [evaluated.complete() for evaluated in found]


def error_records(errors: Errors, metrics: tuple[str, ...]) -> Evaluated:
    """The records of one prediction. Each level names the subject with the largest sum of squared errors."""
    params, endpoint, chosen = errors.params, errors.endpoint, np.flatnonzero(errors.evaluated)
    if endpoint.subjects is not None:
        chosen = chosen[np.argsort(endpoint.subjects[chosen], kind="stable")]
    observed, predicted = (
        endpoint.numbers(column)[chosen] for column in (params.observation, errors.prediction)
    )
    subjects = None if endpoint.subjects is None else endpoint.subjects[chosen]

    def finish(listed: Mask, **shared: Any) -> Observations:
        return Observations(
            **shared,
            prediction=errors.prediction,
            predicted=predicted[listed].tolist(),
            endpoint=endpoint.value,
            observation=params.observation,
            sign=params.sign,
            scale=params.stated_scale,
            metrics=metrics,
            observed=observed[listed].tolist(),
            individuals=[] if subjects is None else subjects[listed].tolist(),
        )

    groupings = [grouping.take(chosen) for grouping in endpoint.all_groupings]
    found = Evaluated(params, endpoint.table, endpoint.rows[chosen], groupings, params.observation, finish)
    squares = (predicted - observed) ** 2
    for variable, grouping in zip(found.variables, groupings, strict=True):
        for level, members in zip(variable.levels, grouping.members(), strict=True):
            if subjects is not None and squares[members].any():
                largest = members[
                    subjects[members] == np.bincount(subjects[members], squares[members]).argmax()
                ]
                [level.largest_subject] = subject_names(endpoint.table, params, found.rows[largest[:1]])
    return found
