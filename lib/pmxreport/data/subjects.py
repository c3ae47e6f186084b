"""Which subject each record belongs to."""

import numpy as np

from pmxreport.data.table import Ints, Mask, Table
from pmxreport.faults import Refusal, counted


def subjects_of(table: Table, column: str, needed: Mask) -> Ints:
    """A code from 0 for each record. For NONMEM, a new individual starts wherever the column changes."""
    codes = table.labels(column).codes
    if (unnamed := np.flatnonzero((codes < 0) & needed)).size:
        raise Refusal(
            f"{table.place(column, unnamed[0])}: the subject is missing ({counted(unnamed.size, 'such record')}).",
            "Fill it in, since subjects are counted.",
        )
    return np.cumsum(np.diff(codes, prepend=codes[:1]) != 0) if table.nonmem else codes
