"""Read the table that a chapter's parameters name: a CSV file or a plain NONMEM table."""

import hashlib
import io
from collections.abc import Iterable

import numpy as np
import pandas as pd

from pmxreport.data.table import Input, Table
from pmxreport.faults import Refusal
from pmxreport.params.chapter import Chapter


def load(params: Chapter, numbers: Iterable[str | None] = (), labels: Iterable[str | None] = ()) -> Table:
    """The chapter's table.

    `numbers` and `labels` name the columns that will be asked for in each way, beside those of the keys that
    every chapter has. A name that the table lacks is refused only when it is asked for.
    """
    try:
        content = (params.folder / params.data).read_bytes()
    except OSError as error:
        raise Refusal(f"{params.origin}, data: cannot read {params.data} ({error.strerror}).") from None
    inputs = [Input(params.data, hashlib.sha256(content).hexdigest())]
    if content.startswith(b"TABLE NO."):
        header = content.split(b"\n", 2)[1].decode().split()
        frame = pd.DataFrame(np.loadtxt(io.BytesIO(content), skiprows=2, ndmin=2), columns=header)
        return Table(params.data, header, frame, True, inputs, lambda row: row + 3)
    frame = pd.read_csv(io.BytesIO(content), dtype="category", keep_default_na=False)
    return Table(params.data, list(frame.columns), frame, False, inputs, lambda row: row + 2)
