"""Samples below the limit that a run ignored: they are in its data set, and in none of its tables."""

import numpy as np

from pmxreport import vocabulary
from pmxreport.data.dataset import Dataset, Ints, Mask
from pmxreport.data.join import common_codes
from pmxreport.data.limits import Censoring
from pmxreport.data.observations import RecordKinds, doses, present
from pmxreport.data.where import columns_in, filtered
from pmxreport.params.measured import Measured


def ignored_below_limit(table: Dataset, unjoined: Dataset, params: Measured, records: Mask) -> Ints:
    """The `unjoined` rows of a data set that are samples below the limit, of one endpoint's `records`.

    Each is given as the position among those records of one that is of its subject, or as −1.
    They count if they are of the table's subjects and of this endpoint, and pass `where`. Where the data set
    lacks a column of that filter, they must be of a subject who has one of the `records`.
    """
    needed = [params.observation, *params.subject_columns]
    limits = [name for name in (params.lloq, params.uloq, params.blq) if isinstance(name, str)]
    if not all(unjoined.find(name) in unjoined.columns for name in needed + limits):
        return np.arange(0)
    samples = ~doses(unjoined)
    kinds = RecordKinds(np.zeros_like(samples), "", samples, doses_known=not samples.all())
    below = Censoring(unjoined, params, kinds).below.records
    can_filter = all(unjoined.find(name) in unjoined.columns for name in columns_in(params.where))
    if can_filter:
        below &= filtered(unjoined, params.where, params.origin, below)
    alike = dict.fromkeys(params.subject_columns, np.ones_like(records) if can_filter else records)
    outcomes = [params.endpoint, *present(table, vocabulary.ENDPOINT), *present(table, vocabulary.SPECIMEN)]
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
    return position[subjects[len(table) :][below]]
