"""Find the data's records in a table of stacked replicates, and refuse one of another design."""

from dataclasses import dataclass

import numpy as np

from pmxreport.data.cells import Column
from pmxreport.data.table import Floats, Ints, Mask, Table
from pmxreport.faults import Refusal, counted, listed

TIME_TOLERANCE = 1e-4  # relative; NONMEM's tables have five digits
_LAYOUT = (
    "Stack whole replicates one after another, each with all the data's records or only its observations, "
    "in the data's order and before any filter."
)

Pair = tuple[str, str]
"""A column of the data, and the simulations' name for it."""


@dataclass(frozen=True)
class Stack:
    """A table whose replicates each repeat the same `rows` of the data."""

    table: Table
    rows: Ints

    @property
    def replicates(self) -> int:
        return len(self.table) // self.rows.size

    def positions(self, rows: Ints) -> Ints:
        """Where some observations of the data stand within a replicate."""
        return np.searchsorted(self.rows, rows)

    def values(self, column: str, rows: Ints, needed: Mask) -> Floats:
        """A column at some observations, with a row for each replicate. Text is refused where `needed`."""
        at = self.positions(rows)
        wanted = np.zeros((self.replicates, self.rows.size), dtype=bool)
        wanted[:, at[needed]] = True
        return self.table.numbers(column, wanted.ravel()).reshape(wanted.shape).take(at, axis=1)


def layout(data: Table, observed: Mask, simulations: Table, labels: list[Pair], times: list[Pair]) -> Ints:
    """The rows of the data that each replicate repeats: all of them, or the `observed` ones.

    Every replicate must agree with them in `labels`, of which the first is the subject, and in `times`.
    """
    layouts = [np.arange(len(data)), *([] if observed.all() else [np.flatnonzero(observed)])]
    whole = [rows for rows in layouts if len(simulations) % rows.size == 0]
    if not whole:
        sizes = zip(layouts, ("record", "observation"), strict=False)
        raise Refusal(
            f"{simulations.name}: its {counted(len(simulations), 'row is', 'rows are')} no multiple of the "
            f"{listed((counted(rows.size, noun) for rows, noun in sizes), 'or the')} of {data.name}.",
            f"Check that the simulation finished, and was run on these data. {_LAYOUT}",
        )
    found = [(_first_difference(data, rows, simulations, labels, times), rows) for rows in whole]
    agreeing = [rows for difference, rows in found if difference is None]
    if len(agreeing) > 1:
        raise Refusal(
            f"{simulations.name}: nothing shows whether its replicates hold the doses or only the observations.",
            "Add the time column to it.",
        )
    if agreeing:
        return agreeing[0]
    # The layout that holds longest is the one that was meant.
    (row, (ours, theirs)), rows = max(((at, rows) for at, rows in found if at), key=lambda each: each[0][0])
    replicate, record = divmod(row, rows.size)
    raise Refusal(
        f"{simulations.place(theirs, row)}: replicate {replicate + 1} has {simulations.column(theirs).text(row)}, "
        f"but the data have {data.column(ours).text(rows[record])} ({data.place(ours, rows[record])}).",
        f"Simulate the design that was observed. {_LAYOUT}",
    )


def _first_difference(
    data: Table, rows: Ints, simulations: Table, labels: list[Pair], times: list[Pair]
) -> tuple[int, Pair] | None:
    differences = []
    for pair in labels + times:
        ours, theirs = data.column(pair[0]), simulations.column(pair[1])
        differs = _times_differ(ours, rows, theirs) if pair in times else _labels_differ(ours, rows, theirs)
        if differs.any():
            differences.append((int(differs.argmax()), pair))
    return min(differences, key=lambda each: each[0], default=None)


def _times_differ(ours: Column, rows: Ints, theirs: Column) -> Mask:
    """A record without a time has none to compare: NONMEM writes 0 for it."""
    own = ours.parsed[0][rows]
    return ~np.isclose(theirs.parsed[0].reshape(-1, rows.size), own, TIME_TOLERANCE, 1e-12) & ~np.isnan(own)


def _labels_differ(ours: Column, rows: Ints, theirs: Column) -> Mask:
    """Against numbers, `010` is the number 10, and a number that a FORMAT rounded agrees to its digits."""
    known = ours.labels.codes[rows] >= 0
    if ours.numeric or not theirs.written or (not ours.parsed[1].any() and theirs.numeric):
        slack = (
            (theirs.rounding() * merged).reshape(-1, rows.size) if (merged := theirs.merged()).any() else 0
        )
        return ~(np.abs(theirs.parsed[0].reshape(-1, rows.size) - ours.parsed[0][rows]) <= slack) & known
    code_of = {value: code for code, value in enumerate(ours.labels.values)}
    codes = np.array(
        [*(code_of.get(theirs.labels.text(i), -1) for i in range(len(theirs.labels.values))), -1]
    )
    return (codes[theirs.labels.codes].reshape(-1, rows.size) != ours.labels.codes[rows]) & known
