"""A whole file as a DataFrame, with nothing lost that the rules for records would need."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pmxreport import vocabulary
from pmxreport.data.dataset import Dataset
from pmxreport.data.load import load
from pmxreport.data.read import read_file
from pmxreport.params.records import Parameters


def whole_frame(params: Parameters) -> pd.DataFrame:
    """Blocks that repeat the same records are stacked and numbered. Of other blocks, one must be chosen."""
    table = None
    if params.part.block is None and not (params.join or params.columns or params.sheet):
        table = read_file(params, params.data, ["*"], "data")
    if table is None or not _blocks_repeat(table):
        table = load(params, ["*"])
    table, rows = replace(table, missing=()), np.arange(len(table))
    frame = pd.DataFrame({name: _series(table, name) for name in table.header if name in table.columns})
    block = rows // max(len(table) // table.blocks, 1)
    if table.blocks > 1 and "IREP" not in frame:
        frame["IREP"] = block + 1
    if table.nonmem and (name := table.find("ID")):
        runs = (frame[name] != frame[name].shift()).cumsum()
        if (repeat := runs.groupby([block, frame[name]]).rank(method="dense")).max() > 1:
            frame[vocabulary.ID_REPEAT] = repeat.astype("Int64")
    frame.attrs["nonmem"] = table.nonmem
    return frame


def _blocks_repeat(table: Dataset) -> bool:
    if table.blocks == 1:
        return True
    codes = table.column(table.find("ID") or table.header[0]).labels.codes
    return len(table) % table.blocks == 0 and bool(
        (codes.reshape(table.blocks, -1) == codes[: len(table) // table.blocks]).all()
    )


def _series(table: Dataset, name: str) -> "pd.Series":
    cells, rows = table.column(name), np.arange(len(table))
    if (
        vocabulary.SUBJECT.matches(name)
        and cells.written
        and len(cells.spellings.values) > len(cells.labels.values)
    ):
        return pd.Series(table.as_written(name, rows)).replace(
            "", None
        )  # 1.1 and 1.10 are two subjects of site 1
    series = table.series(name, rows)
    whole = series.dtype == float and bool(((series % 1 == 0) & (series.abs() < 2**53)).all())
    return series.astype("int64") if whole else series
