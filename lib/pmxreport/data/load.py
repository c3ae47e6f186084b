"""Read the table that a chapter's parameters name, and join the others to it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from pmxreport import vocabulary
from pmxreport.data.dataset import Dataset
from pmxreport.data.join import Roles, joined
from pmxreport.data.read import read_file
from pmxreport.data.where import columns_in, with_derived
from pmxreport.params.measured import Measured
from pmxreport.params.records import Parameters

if TYPE_CHECKING:
    import pandas as pd

P = TypeVar("P", bound=Parameters)


def with_run(params: P) -> P:
    """The parameters with the keys that their `run` supplies, if they name one. `load` needs them so."""
    if not (isinstance(params, Measured) and params.run) or params.context.runs:
        return params
    from pmxreport.data.runs.records import supplied_by_run

    return supplied_by_run(params)


def load(params: Parameters, columns: Iterable[str | None] = ()) -> Dataset:
    """The chapter's table, with only these `columns` and those of the keys that every chapter has.

    A name may be a pattern, such as `ETA*`. One that the table lacks is refused only when it is asked for.
    """
    return load_with_unjoined(params, columns)[0]


def load_with_unjoined(
    params: Parameters, columns: Iterable[str | None], marks: Sequence[list[str]] = ()
) -> tuple[Dataset, list[Dataset]]:
    """As `load`, and the rows of joined tables whose key no record has.

    `marks` are the columns of each rule that tells observations from other records: see `Roles`.
    """
    compared = [name for key in ("time", "observation") if (name := getattr(params, key, None))]
    spelt = {
        *params.predictions,
        *params.subgroup_columns,
        *(params.covariates or ()),
        *(name for expression in (params.derive or {}).values() for name in columns_in(expression)),
        *columns_in(params.where),
        *(name for join in params.joins for name in join.key),
    }
    roles = Roles(params.subject_columns, [*params.subject_columns, *compared], marks, spelt)
    names = {*columns, *roles.compared, *vocabulary.STUDY, vocabulary.ID_REPEAT, *chain(*marks), *spelt}
    if isinstance(params, Measured) and params.run:
        from pmxreport.data.runs.records import records_of_runs

        table, unjoined = records_of_runs(params, names)
    else:
        table, unjoined = read_file(params, params.data, names, "data", params.part), []
    for join in params.joins:
        # Whatever take leaves behind, the rows that no record has may be samples that the run ignored.
        wanted: list[str | None] = [*join.key.values(), *(join.take or ())]
        if join.take is None or (join.key and marks):
            wanted += names
        other = read_file(params, join.file, wanted, "join", join)
        table, rest = joined(table, other, join, roles)
        if len(rest):
            unjoined.append(rest)
    return with_derived(table, params), unjoined


def whole_frame(params: Parameters) -> "pd.DataFrame":
    """A whole file as a DataFrame, with nothing lost that the rules for records would need.

    Blocks that repeat the same records are stacked and numbered. Of other blocks, one must be chosen.
    """
    import pandas as pd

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
    return np.array_equal(codes, np.tile(codes[: len(table) // table.blocks], table.blocks))


def _series(table: Dataset, name: str) -> "pd.Series":
    import pandas as pd

    cells, rows = table.column(name), np.arange(len(table))
    # 1.1 and 1.10 are two subjects of site 1.
    if (
        vocabulary.SUBJECT.matches(name)
        and cells.written
        and len(cells.spellings.values) > len(cells.labels.values)
    ):
        return pd.Series(table.as_written(name, rows)).replace("", None)
    series = table.series(name, rows)
    whole = series.dtype == float and bool(((series % 1 == 0) & (series.abs() < 2**53)).all())
    return series.astype("int64") if whole else series
