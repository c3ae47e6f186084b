"""A chapter's evaluated records as a DataFrame, for users' own tables and plots."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from pmxreport.data.follow_up import FollowUp
from pmxreport.data.groups import Grouping
from pmxreport.data.load import load
from pmxreport.data.measurements import Measurements
from pmxreport.data.table import Ints, Table
from pmxreport.faults import Refusal
from pmxreport.params.chapter import Chapter

_KEYS = ("endpoint", "landmark", "horizon", "window", "time", "event", "observation")


def records_of(params: Chapter, data: Measurements | FollowUp, more: Sequence[str]) -> pd.DataFrame:
    named = list(params.subject_columns)
    named += [name for key in _KEYS if isinstance(name := getattr(params, key, None), str)]
    named += [name for name in params.predictions if data.table.find(name)]
    named += [variable.column for variable in params.variables]
    table = _with_columns(params, data.table, more)
    frames = []
    for rows, groupings, subjects in _evaluated(params, data):
        columns = {table.resolve(name): _values(table, name, rows) for name in [*named, *more]}
        for each in groupings:
            name = f"{each.name} group" if table.find(each.name) else each.name
            columns[name] = pd.Series(
                pd.Categorical.from_codes(each.codes, pd.Index(each.levels), ordered=True)
            )
        if subjects is not None:
            columns["subject number"] = pd.Series(subjects + 1)
        frames.append(pd.DataFrame(columns))
    return pd.concat(frames, ignore_index=True)


def _with_columns(params: Chapter, table: Table, names: Sequence[str]) -> Table:
    """The table with further columns, for which its files are read again."""
    if all(table.find(name) in table.columns for name in names):
        return table
    again = load(params, names)
    if again.inputs != table.inputs:
        raise Refusal(
            f"{table.name}: the data have changed since they were read. Run the notebook from the top."
        )
    header = list(dict.fromkeys(table.header + again.header))
    return replace(table, header=header, columns=again.columns | table.columns)


def _evaluated(
    params: Chapter, data: Measurements | FollowUp
) -> Iterator[tuple[Ints, list[Grouping], Ints | None]]:
    """The table's rows that are evaluated for some prediction, with their groups and subjects."""
    if isinstance(data, FollowUp):
        kept = np.any([data.evaluated(name) for name in params.predictions], axis=0)
        yield np.flatnonzero(data.kept)[kept], [each.take(kept) for each in data.groupings], None
        return
    observation = getattr(params, "observation", "")
    for endpoint in data.endpoints:
        predictions = [name for name in params.predictions if data.table.find(name)] or [observation]
        kept = np.any([endpoint.evaluated(observation, name) for name in predictions], axis=0)
        subjects = None if endpoint.subjects is None else endpoint.subjects[kept]
        yield endpoint.rows[kept], [each.take(kept) for each in endpoint.groupings], subjects


def _values(table: Table, name: str, rows: Ints) -> "pd.Series":
    """Numbers where these rows hold only numbers, whatever doses or records below the limit hold."""
    needed = np.zeros(len(table), dtype=bool)
    needed[rows] = True
    labels = table.labels(name, needed).take(rows)
    _, is_text = table.column(name).parsed
    if labels.numeric or (is_text.any() and not is_text[rows].any()):
        return pd.Series(table.numbers(name, needed)[rows])
    return pd.Series(np.array([*labels.values, None])[labels.codes], dtype="str")
