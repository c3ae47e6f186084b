"""Samples below the limit that a run ignored: they are in its data set, and in none of its tables."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from pmxreport import vocabulary
from pmxreport.data.dataset import Dataset, Ints, Mask
from pmxreport.data.join import common_codes
from pmxreport.data.limits import Censoring
from pmxreport.data.observations import RecordKinds, doses
from pmxreport.data.where import columns_in, filtered
from pmxreport.params.measured import Measured
from pmxreport.wording import counted


def ignored_below_limit(table: Dataset, unjoined: Dataset, params: Measured, records: Mask) -> Ints:
    """The `unjoined` rows of a data set that are samples below the limit, of one endpoint's `records`.

    Each is given as the position among those records of one that is of its subject, or as −1.
    They count if they are of the table's subjects and of this endpoint, and pass `where`. Where the data set
    lacks a column of that filter, they must be of a subject who has one of the `records`.
    """
    below, positions = _below_limit(table, unjoined, params, records, params.where)
    return positions[below]


def with_ignored_samples(table: Dataset, ignored: Dataset, params: Measured) -> Dataset:
    """A run's records with the samples below the limit that it ignored, each in its place in the data set.

    A predictive check and the screen need them. They have no value in the columns that the run computed.
    """
    below, _ = _below_limit(table, ignored, params, ~doses(table), None)
    if not (rows := np.flatnonzero(below)).size:
        return table
    lines = [part.column(params.observation).lines for part in (table, ignored)]
    order = np.argsort(np.concatenate([lines[0], lines[1][rows]]))
    columns = {}
    for name, column in table.columns.items():
        other = ignored.columns.get(name)
        if other and other.where == column.where and column.written:
            other = other.take(rows)
            both = pa.concat_arrays([column.cells, other.cells]), np.concatenate([column.lines, other.lines])
            columns[name] = replace(column, cells=both[0], lines=both[1]).take(order)
        else:
            columns[name] = column.take(np.where(order < len(table), order, -1))
    left_out = {"other filters": sum((table.left_out or {}).values()) - rows.size}
    table.remark(
        f"The records read include {counted(rows.size, 'sample')} below the limit that the run ignored."
    )
    return replace(table, columns=columns, records=order.size, left_out=left_out, restored=rows.size)


def _below_limit(
    table: Dataset, unjoined: Dataset, params: Measured, records: Mask, where: str | None
) -> tuple[Mask, Ints]:
    """Which of the `unjoined` rows are such samples, and for each row the position of a record of its subject."""
    needed = [params.observation, *params.subject_columns]
    limits = [name for name in (params.lloq, params.uloq, params.blq) if isinstance(name, str)]
    if not all(unjoined.find(name) in unjoined.columns for name in needed + limits):
        return np.zeros(len(unjoined), dtype=bool), np.full(len(unjoined), -1)
    samples = ~doses(unjoined)
    kinds = RecordKinds(np.zeros_like(samples), "", samples, doses_known=not samples.all())
    below = Censoring(unjoined, params, kinds).below.records
    can_filter = all(unjoined.find(name) in unjoined.columns for name in columns_in(where))
    if can_filter:
        below &= filtered(unjoined, where, params.origin, below)
    alike = dict.fromkeys(params.subject_columns, np.ones_like(records) if can_filter else records)
    outcomes = [params.endpoint, *table.present(vocabulary.ENDPOINT), *table.present(vocabulary.SPECIMEN)]
    alike |= {name: records for name in outcomes if name and unjoined.find(name) in unjoined.columns}
    subjects = np.zeros(len(table) + len(unjoined), dtype=np.intp)
    for name, among in alike.items():
        ours, theirs = np.split(
            codes := common_codes(table.column(name), unjoined.column(name)), [len(table)]
        )
        if name in params.subject_columns:
            subjects = np.unique(subjects * (codes.max() + 2) + codes + 1, return_inverse=True)[1]
        below &= np.isin(theirs, ours[among])
    position = np.full(subjects.max() + 1, -1)
    position[subjects[: len(table)][records]] = np.arange(records.sum())
    return below, position[subjects[len(table) :]]
