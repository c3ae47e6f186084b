"""Add the columns that the key `derive` computes from others."""

from dataclasses import replace

import numpy as np

from pmxreport.data.cells import Cells, clean
from pmxreport.data.dataset import Dataset, Floats
from pmxreport.data.where import columns_in, computed
from pmxreport.faults import Refusal
from pmxreport.params.records import Parameters

DIGITS = 10
"""So that `72.1 % 24` is 0.1, and falls on the same side of a cut point as the 0.1 of a file."""


def with_derived(table: Dataset, params: Parameters) -> Dataset:
    """The table with its derived columns, none of which may hide one of its own."""
    if not params.derive:
        return table
    for name in params.derive:
        if alike := table.alike(clean(name)):
            raise Refusal(
                f"{params.origin}, derive: the data already have a column {alike[0]}. "
                "Give the derived one another name."
            )
    table = replace(table, header=[*table.header, *map(clean, params.derive)], columns=dict(table.columns))
    compute(table, params)
    return table


def compute(table: Dataset, params: Parameters) -> None:
    """Fill in the derived columns in their order, from the present values of the others."""
    for name, expression in (params.derive or {}).items():
        place, used = f"{params.origin}, derive, {name}", columns_in(expression)
        try:
            table.require(*used)
        except Refusal as refusal:
            raise Refusal(f"{place}: it cannot be computed.", str(refusal)) from None
        first = table.column(used[0])
        if expression.strip("`") == used[0]:  # another name for a column, which may hold text
            table.columns[clean(name)] = first
        else:
            values = _rounded(computed(table, expression, place))
            table.columns[clean(name)] = Cells(values, first.lines, first.where)


def _rounded(values: Floats) -> Floats:
    """Whole numbers, such as a long identifier, keep all their digits."""
    size = np.abs(np.nan_to_num(values))
    magnitude = np.floor(np.log10(size, where=size > 0, out=np.zeros_like(size)))
    scale = 10.0 ** np.clip(DIGITS - 1 - magnitude, 0, 22)  # powers of ten are exact up to here
    return np.asarray(np.where(size < 1e-12, values, np.rint(values * scale) / scale))
