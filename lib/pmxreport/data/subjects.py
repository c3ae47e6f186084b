"""Which subject each record belongs to."""

import numpy as np

from pmxreport.data.join import WIDER
from pmxreport.data.table import Ints, Mask, Table
from pmxreport.faults import counted


def subjects_of(table: Table, column: str, needed: Mask) -> Ints:
    """A code from 0 for each record. For NONMEM, a new individual starts wherever its ID changes."""
    labels = table.labels(column, needed)
    table.refuse(
        column,
        needed & (labels.codes < 0),
        "the subject is missing",
        "Fill it in, since subjects are counted.",
    )
    table.refuse(
        column,
        needed & table.column(column).merged(),
        "{} has too few digits to tell one subject from the next",
        f"{WIDER}, or join the data set, which has them.",
    )
    if (
        labels.numeric
        and table.column(column).written
        and not table.nonmem
        and (labels.values != labels.values.round()).any()
    ):
        return table.column(column).spellings.codes  # 1.1 and 1.10 are two subjects of site 1
    # A subject column beside ID is the modeller's own, and may well span several of NONMEM's individuals.
    if not table.nonmem or (column.upper() != "ID" and table.find("ID")):
        return labels.codes
    runs = np.cumsum(np.diff(labels.codes, prepend=labels.codes[:1]) != 0, dtype=np.int32)
    if (individuals := runs[-1] + 1) > len(labels.values) + (labels.codes.min() < 0):
        table.remark(
            f"{counted(individuals, 'individual')} share {counted(len(labels.values), 'value')} of {column}: "
            "as in NONMEM, a new one starts wherever the value changes."
        )
    return runs
